"""Exact statistics of each split, and remarks on what looks wrong."""

import hashlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .. import idx, pixels
from ..compare.items import Digester, Items
from ..compare.matching import Match, match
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
    leaks: list[Match] | None  # each split against each earlier one, if that was asked
    remarks: list[str]


def describe(
    data: Data, events: Events, duplicates: bool = False, near: bool = False, histograms: bool = False
) -> Stats:
    """Measure every split. Histograms need a second reading of images that are not bytes."""
    splits = {}
    digested: list[Items] = []
    official = True
    for split in data.splits:
        stats = SplitStats(split.count, labels=_count_labels(split))
        if split.images:
            stats = stats._replace(shape=split.images.item, dtype=split.images.dtype)
        if split.images and split.count:
            images = split.images.watched(f"reading {split.name}", events)
            digester = Digester(split, keep_pixels=near)
            summary, is_official = _measure(_tapped(images, digester.add) if duplicates else images, data)
            official = official and is_official
            stats = stats._replace(pixels=summary)
            if histograms:
                stats = stats._replace(histogram=_histogram(split.images, summary))
            if duplicates:
                digested.append(digester.finish())
                stats = stats._replace(duplicates=digested[-1].repeats)
        splits[split.name] = stats

    leaks = [match(later, earlier, events) for earlier, later in itertools.combinations(digested, 2)]
    name = data.dataset.name if data.dataset and official else None
    return Stats(
        data.source, name, data.class_names, splits, leaks if duplicates else None, list(_remarks(data, splits))
    )


def _measure(images: Rows, data: Data) -> tuple[Summary, bool]:
    """The statistics of the images, and whether they are the official images for the labels."""
    if not data.dataset or images.verified:
        return pixels.summarise(images), images.verified
    idx_hash = hashlib.sha256(idx.Header("uint8", images.shape).pack())
    summary = pixels.summarise(_tapped(images, idx_hash.update))
    return summary, idx_hash.hexdigest() in {file.unpacked_sha256 for file in data.dataset.files}


def _tapped(rows: Rows, see: Callable[[Any], None]) -> Rows:
    """The same rows, with each block passed to `see`, so that the images are read only once."""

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
    """Bins of equal width: from 0 to 255 for bytes, and otherwise from the lowest pixel to the highest."""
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
