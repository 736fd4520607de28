"""Passes over a dataset, in batches.

A pass depends only on the seed, the epoch and the shard. It uses no thread and no open file, so it can go
on in a forked process, and it leaves the other cores to the model.
"""

import math
import operator
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import UsageError
from ..prepare import recipe

if TYPE_CHECKING:
    from .dataset import Dataset

# Small batches are made together, up to this many pixel values, so that they share NumPy's overheads.
# More would no longer fit the processor's cache.
GROUP_VALUES = 100 * 32 * 32


class Loader:
    """The batches of a `Dataset`, from `Dataset.batches`. Iterating over it makes the next pass."""

    epoch: int  # the number of the next pass, from 0; set it to resume training

    def __init__(
        self, dataset: "Dataset", size: int, *, shuffle: bool, seed: int, drop_last: bool, shard: tuple[int, int]
    ) -> None:
        if operator.index(size) < 1:
            raise UsageError("size is at least 1")
        self._rank, self._shards = map(operator.index, shard)
        if not 0 <= self._rank < self._shards:
            raise UsageError(f"there is no shard {shard}", "give (rank, count), with a rank from 0 to count - 1")
        self.dataset = dataset
        self.epoch = 0
        self._shuffle = shuffle
        self._seed = recipe.parse("seed", seed)
        self._bounds = _batch_bounds(len(dataset), size, self._rank, self._shards, drop_last)
        self._batches_per_group = max(1, GROUP_VALUES // max(1, size * math.prod(dataset._scaler.item)))

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __iter__(self) -> Iterator[Any]:
        self.epoch += 1
        return self._pass(self.epoch - 1)

    def repeat(self) -> Iterator[Any]:
        """Pass after pass without end, as a generator, which is what `keras.Model.fit` takes."""
        while len(self):
            yield from self

    def _pass(self, epoch: int) -> Iterator[Any]:
        rows = self.dataset._rows
        if self._shuffle:
            # Every shard finds the same order. NumPy keeps this older generator's numbers in every release.
            rows = np.random.RandomState([self._seed, epoch]).permutation(rows)
        rows = rows[self._rank :: self._shards]
        random = np.random.default_rng([self._seed, epoch, self._rank])

        for first in range(0, len(self), self._batches_per_group):
            bounds = self._bounds[first : first + self._batches_per_group + 1]
            images, labels = self.dataset._take(rows[bounds[0] : bounds[-1]], random)
            for start, stop in pairwise(bounds):
                batch = slice(start - bounds[0], stop - bounds[0])
                yield images[batch] if labels is None else (images[batch], labels[batch])


def _batch_bounds(total: int, size: int, rank: int, shards: int, drop_last: bool) -> list[int]:
    """Where each batch starts among one shard's items, and where the last one ends.

    All shards get the same number of batches, because processes that train together wait for each other.
    """
    smallest_shard, largest_shard = total // shards, math.ceil(total / shards)
    if drop_last:
        return list(range(0, smallest_shard + 1, size))
    batches = math.ceil(largest_shard / size)
    if smallest_shard < batches:
        raise UsageError(
            f"{total:,} items cannot give {shards} shards the same number of batches of {size}",
            "pass drop_last=True, or use larger batches or fewer shards",
        )
    own = len(range(rank, total, shards))
    # A shard that is one item short may have nothing left for its last batch, and then saves one for it.
    starts = [min(number * size, own - 1) for number in range(batches)]
    return [*starts, own]
