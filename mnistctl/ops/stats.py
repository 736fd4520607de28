"""Exact statistics of each split, and remarks on what looks wrong."""

import hashlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .. import idx, pixels
from ..data import Array, Data, Rows, Split
from ..events import Events
from ..pixels import Summary

BINS = 16
WIDEST_CLASS_RANGE = 1000  # labels that lie further apart are identifiers, so gaps between them mean nothing
MOST_LISTED = 20  # classes in one remark


class Bin(NamedTuple):
    low: float
    high: float
    size: int  # in pixels


class SplitStats(NamedTuple):
    items: int
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    labels: dict[int, int] | None = None  # how many items have each
    pixels: Summary | None = None
    histogram: tuple[Bin, ...] = ()  # if it was asked for
    duplicates: int | None = None  # images equal to an earlier one, if that was asked


class Stats(NamedTuple):
    source: str
    dataset: str | None  # its name, if the images are proven to be the official ones
    class_names: dict[int, str]
    splits: dict[str, SplitStats]
    overlap: int | None  # test images that are also in train
    remarks: list[str]


class _Measured(NamedTuple):
    """What one reading of a split's images gives."""

    summary: Summary
    official: bool
    fingerprints: Array | None


def describe(data: Data, events: Events, duplicates: bool = False, histograms: bool = False) -> Stats:
    """Measure every split. Histograms cost a second reading of images that are not bytes."""
    splits = {}
    fingerprints = {}
    official = True
    for split in data.splits:
        stats = SplitStats(split.count, labels=_count_labels(split))
        if split.images:
            stats = stats._replace(shape=split.images.item, dtype=split.images.dtype)
        if split.images and split.count:
            measured = _measure(split.images.watched(f"reading {split.name}", events), data, duplicates)
            official = official and measured.official
            stats = stats._replace(pixels=measured.summary)
            if histograms:
                stats = stats._replace(histogram=_histogram(split.images, measured.summary))
            if measured.fingerprints is not None:
                fingerprints[split.name] = measured.fingerprints
                stats = stats._replace(duplicates=split.count - len(np.unique(measured.fingerprints)))
        splits[split.name] = stats

    overlap = None
    if "train" in fingerprints and "test" in fingerprints:
        overlap = int(np.isin(fingerprints["test"], fingerprints["train"]).sum())
    name = data.dataset.name if data.dataset and official else None
    return Stats(data.source, name, data.class_names, splits, overlap, list(_remarks(data, splits)))


def _measure(images: Rows, data: Data, duplicates: bool) -> _Measured:
    rows = images
    # The labels have said which dataset this may be. Its images are that dataset's if they hash as its IDX file.
    idx_hash = hashlib.sha256()
    if data.dataset and not images.verified:
        idx_hash.update(idx.Header("uint8", images.shape).pack())
        rows = _tapped(rows, idx_hash.update)
    fingerprints: list[Array] = []
    if duplicates:
        shared_type = np.result_type(*(split.images.dtype for split in data.splits if split.images)).name
        rows = _tapped(rows, lambda block: fingerprints.append(pixels.fingerprints(block, shared_type)))

    summary = pixels.summarise(rows)

    pinned = {file.unpacked_sha256 for file in data.dataset.files} if data.dataset else set()
    official = images.verified or idx_hash.hexdigest() in pinned
    return _Measured(summary, official, np.concatenate(fingerprints) if duplicates else None)


def _tapped(rows: Rows, see: Callable[[Any], None]) -> Rows:
    """The same rows, with each block shown to `see`, so that one reading serves several ends."""

    def tap(block: Array) -> Array:
        see(block)
        return block

    return rows.map(tap)


def _count_labels(split: Split) -> dict[int, int] | None:
    if split.classes is None:
        return None
    labels, counts = np.unique(split.classes, return_counts=True)
    return dict(zip(labels.tolist(), counts.tolist(), strict=True))


def _histogram(rows: Rows, summary: Summary) -> tuple[Bin, ...]:
    """Equal bins over all the values of a byte, or else from the lowest pixel to the highest."""
    if summary.counts is not None:
        width = pixels.LEVELS // BINS
        starts = range(0, pixels.LEVELS, width)
        return tuple(Bin(low, low + width - 1, int(summary.counts[low : low + width].sum())) for low in starts)
    span = (summary.max - summary.min) or 1
    counts = np.zeros(BINS + 1, "int64")
    for block in rows.blocks():
        above_lowest = np.subtract(block, summary.min, dtype=np.result_type(block.dtype, "float32"))
        bin_numbers = (above_lowest * (BINS / span)).astype("uint8")
        counts += pixels.count_bytes(bin_numbers)[: BINS + 1]
    counts[BINS - 1] += counts[BINS]  # the highest value belongs to the last bin
    edges = [summary.min + span * number / BINS for number in range(BINS + 1)]
    return tuple(Bin(edges[number], edges[number + 1], int(counts[number])) for number in range(BINS))


def _remarks(data: Data, splits: dict[str, SplitStats]) -> Iterator[str]:
    classes_of = {name: set(stats.labels) for name, stats in splits.items() if stats.labels}
    if not classes_of:
        return
    present: set[int] = set().union(*classes_of.values())
    expected = set(data.class_names)
    if not expected and max(present) - min(present) < WIDEST_CLASS_RANGE:
        expected = set(range(min(present), max(present)))
    if absent := expected - present:
        yield f"No item has class {_listed(absent)}."
    for name, classes in classes_of.items():
        if absent := present - classes:
            yield f"The splits' classes differ: {name} has no class {_listed(absent)}."


def _listed(labels: set[int]) -> str:
    listed = ", ".join(str(label) for label in sorted(labels)[:MOST_LISTED])
    return f"{listed}, ..." if len(labels) > MOST_LISTED else listed
