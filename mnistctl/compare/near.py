"""Finding near copies, such as an image that was saved as JPEG.

Distances are Euclidean, between pixels on the 0-255 scale. All pairs are compared, but first in a projection to a few
dimensions. A projection never makes a distance longer, so it rules out most images and loses no near copy.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..data import Array, rows_per_block
from ..events import Events
from ..threads import parallel_map
from .items import Items

# One fixed distance does not suit all data. The limit is a share of the median distance to the tenth-nearest image.
_SHARE, _RANK = 1 / 5, 10
_LIMIT_SAMPLE = 512  # images that measure that median; with 128, it was off by up to 4%
_DIMENSIONS, _PROJECTION_SAMPLE = 48, 128
_QUERIES, _CANDIDATES = 256, 1024  # compared at a time, so that their distances stay in the processor's cache


class Neighbours(NamedTuple):
    """Some items of one split, each with a close image of another split."""

    items: Array
    closest: Array
    distances: Array
    limit: float  # of the distance to a near copy

    @property
    def is_near(self) -> Array:
        return self.distances < self.limit


def neighbours(a: Items, wanted: Array, b: Items, events: Events) -> Neighbours:
    """A close image in `b` for each `wanted` item of `a`. If the item has a near copy there, the image is one."""
    if a.pixels is None or b.pixels is None or a.pixels.shape[1] != b.pixels.shape[1] or not len(wanted):
        return Neighbours(np.empty(0, int), np.empty(0, int), np.empty(0), 0)
    pixels, distinct = a.pixels, np.sort(b.index.first)
    candidates = b.pixels[distinct] if b.repeats else b.pixels
    limit = _limit(candidates if len(candidates) >= len(a.index.first) else pixels[np.sort(a.index.first)])
    search = _Search(candidates, limit)
    found = []
    for result in parallel_map(lambda part: search.closest(pixels[part]), _parts(wanted, _QUERIES)):
        found.append(result)
        events.progress(
            f"comparing {a.name} with {b.name}", min(len(found) * _QUERIES, len(wanted)), len(wanted), "items"
        )
    closest, distances = map(np.concatenate, zip(*found, strict=True))
    return Neighbours(wanted, distinct[closest], distances, limit)


class _Search:
    def __init__(self, candidates: Array, limit: float) -> None:
        self._candidates, self._limit = candidates, limit
        sample = _sample(candidates, _PROJECTION_SAMPLE)
        self._mean = sample.mean(axis=0)
        self._directions = np.linalg.svd(sample - self._mean, full_matrices=False)[2][:_DIMENSIONS].T
        self._projected = np.concatenate([block @ self._directions for block in _centred(candidates, self._mean)])
        # With this last column, one product gives half of each squared distance, less a constant for each query.
        halved_norms = _squared_norms(self._projected) / 2
        self._blocks = [
            block.T.copy() for block in _parts(np.column_stack([-self._projected, halved_norms]), _CANDIDATES)
        ]

    def closest(self, images: Array) -> tuple[Array, Array]:
        """The index of a close candidate for each image, and the distance to it."""
        centred = images - self._mean
        projected = centred @ self._directions
        padded = np.column_stack([projected, np.ones(len(images), "float32")])
        best = _smallest(padded @ block for block in self._blocks)
        lower_bounds = _distances(projected, self._projected[best])
        # Where the closest in the projection is no near copy, another candidate may still be one.
        is_open = (lower_bounds < self._limit) & (_distances(images, self._candidates[best]) >= self._limit)
        if is_open.any():
            possible = np.union1d(self._not_ruled_out(padded[is_open]), best[is_open])
            blocks = _squared_distances(centred[is_open], self._candidates[possible], self._mean)
            best[is_open] = possible[_smallest(blocks)]
        return best, _distances(images, self._candidates[best])

    def _not_ruled_out(self, padded: Array) -> Array:
        """The candidates that are within the limit of any of these images, in the projection."""
        bounds = (self._limit**2 - _squared_norms(padded[:, :-1]))[:, None] / 2
        return np.flatnonzero(np.concatenate([(padded @ block < bounds).any(axis=0) for block in self._blocks]))


def _limit(images: Array) -> float:
    """The distance below which two images are near copies. `images` are distinct."""
    parts = _parts(_sample(images, _LIMIT_SAMPLE), _QUERIES)
    distances = parallel_map(lambda part: _distances_at_rank(part, images), parts)
    return _SHARE * float(np.median(np.concatenate(list(distances))))


def _distances_at_rank(sample: Array, images: Array) -> Array:
    mean = sample.mean(axis=0)
    rank = min(_RANK, len(images) - 1)  # each image of the sample is its own nearest, at rank 0
    nearest = np.empty((len(sample), 0), "float32")
    for squares in _squared_distances(sample - mean, images, mean):
        nearest = np.hstack([nearest, squares])
        nearest = np.partition(nearest, min(rank, nearest.shape[1] - 1), axis=1)[:, : rank + 1]
    distances: Array = np.sqrt(nearest[:, rank].clip(min=0))
    return distances


def _sample(images: Array, size: int) -> Array:
    chosen = np.linspace(0, len(images) - 1, min(size, len(images))).astype(int)
    sample: Array = images[chosen].astype("float32")
    return sample


def _parts(array: Array, size: int) -> Iterator[Array]:
    return (array[start : start + size] for start in range(0, len(array), size))


def _centred(images: Array, mean: Array) -> Iterator[Array]:
    """Blocks of float32. Without their mean, the products below lose less precision."""
    return (block - mean for block in _parts(images, rows_per_block(images.shape[1])))


def _squared_distances(centred: Array, images: Array, mean: Array) -> Iterator[Array]:
    """A row for each centred image, and a column for each of `images`, in blocks of columns."""
    norms = _squared_norms(centred)[:, None]
    return (norms + _squared_norms(block) - 2 * (centred @ block.T) for block in _centred(images, mean))


def _squared_norms(rows: Array) -> Array:
    norms: Array = np.einsum("ij,ij->i", rows, rows)
    return norms


def _distances(one: Array, other: Array) -> Array:
    distances: Array = np.sqrt(_squared_norms(np.subtract(one, other, dtype="float32")))
    return distances


def _smallest(blocks: Iterator[Array]) -> Array:
    """The column of each row's smallest value, in a table that arrives in blocks of columns."""
    columns, values, start = [], [], 0
    for block in blocks:
        rows, best = np.arange(len(block)), block.argmin(axis=1)
        columns.append(start + best)
        values.append(block[rows, best])
        start += block.shape[1]
    smallest: Array = np.array(columns)[np.argmin(values, axis=0), rows]
    return smallest
