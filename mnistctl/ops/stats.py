"""Exact statistics of each split, and remarks on what looks wrong."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .. import catalog, idx, pixels
from ..data import Array, Data, Rows, Split
from ..events import Events

BINS = 16


@dataclass(frozen=True)
class SplitStats:
    count: int
    shape: tuple[int, ...] | None
    dtype: str | None
    labels: dict[int, int] | None
    pixels: pixels.Summary | None
    histogram: list[tuple[float, float, int]]  # each bin's lowest and highest value, and its count
    duplicates: int | None  # images equal to an earlier one


@dataclass(frozen=True)
class Stats:
    source: str
    dataset: str | None
    class_names: dict[int, str]
    splits: dict[str, SplitStats]
    overlap: int | None  # test images that are also in train
    remarks: list[str]


def describe(data: Data, duplicates: bool, events: Events) -> Stats:
    splits, prints, official = {}, {}, bool(data.dataset)
    for split in data.splits:
        summary, bins = None, []
        if split.images and split.count:
            rows = split.images.watched(f"reading {split.name}", events)
            digest, found = hashlib.sha256(idx.Header("uint8", rows.shape).pack()), bytearray()
            if official and not rows.verified:
                rows = _tapped(rows, digest.update)
            if duplicates:
                rows = _tapped(rows, partial(_fingerprint, found, data))
            summary = pixels.summarise(rows)
            bins = _histogram(split.images, summary)
            official = official and (rows.verified or bool(catalog.by_hash(digest.hexdigest())))
            if duplicates:
                prints[split.name] = np.frombuffer(found, "S16")
        repeats = split.count - len(np.unique(prints[split.name])) if split.name in prints else None
        shape, dtype = (split.images.item, split.images.dtype) if split.images else (None, None)
        splits[split.name] = SplitStats(split.count, shape, dtype, _counts(split), summary, bins, repeats)
    overlap = int(np.isin(prints["test"], prints["train"]).sum()) if {"train", "test"} <= prints.keys() else None
    name = data.dataset.name if data.dataset and official else None
    return Stats(data.source, name, data.class_names, splits, overlap, list(_remarks(data, splits)))


def _tapped(rows: Rows, see: Callable[[Any], None]) -> Rows:
    """The same rows, with each block shown to `see`, so that one reading serves several ends."""

    def tap(block: Array) -> Array:
        see(block)
        return block

    return rows.map(tap)


def _counts(split: Split) -> dict[int, int] | None:
    if split.classes is None:
        return None
    labels, counts = np.unique(split.classes, return_counts=True)
    return dict(zip(labels.tolist(), counts.tolist(), strict=True))


def _histogram(rows: Rows, summary: pixels.Summary) -> list[tuple[float, float, int]]:
    if summary.counts is not None:
        width = 256 // BINS
        return [(i, i + width - 1, int(summary.counts[i : i + width].sum())) for i in range(0, 256, width)]
    low, span = summary.min, (summary.max - summary.min) or 1
    counts = np.zeros(BINS + 1, "int64")
    for block in rows.blocks():
        bins = (np.subtract(block, low, dtype=np.result_type(block.dtype, "float32")) * (BINS / span)).astype("uint8")
        counts += pixels.count_bytes(bins)[: BINS + 1]
    counts[BINS - 1] += counts[BINS]  # the highest value belongs to the last bin
    return [(low + span * i / BINS, low + span * (i + 1) / BINS, int(counts[i])) for i in range(BINS)]


def _fingerprint(found: bytearray, data: Data, block: Array) -> None:
    """Add 128 bits of each image's hash, taken in a type that all the splits share."""
    zero = np.zeros(1, np.result_type(*(split.images.dtype for split in data.splits if split.images)))
    values = (block + zero).tobytes()  # which also turns -0.0 into 0.0
    size = len(values) // len(block)
    found += b"".join([hashlib.sha256(values[at : at + size]).digest()[:16] for at in range(0, len(values), size)])


def _remarks(data: Data, splits: dict[str, SplitStats]) -> Iterator[str]:
    present = {name: set(stats.labels) for name, stats in splits.items() if stats.labels}
    everywhere = set().union(*present.values())
    expected = set(data.class_names)
    if everywhere and not expected and max(everywhere) - min(everywhere) < 1000:
        expected = set(range(min(everywhere), max(everywhere)))
    if everywhere and (absent := expected - everywhere):
        yield f"No item has class {_listed(absent)}."
    for name, labels in present.items():
        if absent := everywhere - labels:
            yield f"The splits' classes differ: {name} has no class {_listed(absent)}."


def _listed(labels: set[int]) -> str:
    return ", ".join(map(str, sorted(labels)[:20])) + ", ..." * (len(labels) > 20)
