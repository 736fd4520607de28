"""Epochs over a dataset, in batches.

An epoch depends only on the seed, the epoch's number and the shard. It uses no thread and no open file. So it can
go on in a forked process, and it leaves the other cores to the model.
"""

import math
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from ..data import Array
from ..errors import UsageError
from ..prepare.recipe import MAX_SEED
from .keywords import flag, number

EPOCHS_FOR_A_COPY = 1000


@dataclass
class EpochCount:
    next: int = 0
    copies: Counter[int] = field(default_factory=Counter)  # how often it was pickled at each count

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker's epochs are not counted here. So each further copy that is sent out starts far ahead."""
        start = self.next + EPOCHS_FOR_A_COPY * self.copies[self.next]
        self.copies[self.next] += 1
        return EpochCount, (start % MAX_SEED,)


@dataclass(frozen=True)
class Epochs:
    """What a dataset and its subsets remember about their loaders, so that none repeats another by accident."""

    seed: int  # for loaders that are given none
    count: EpochCount = field(default_factory=EpochCount)
    # Loaders that give the same batches in every epoch count apart, so that evaluating never changes training.
    fixed_count: EpochCount = field(default_factory=EpochCount)
    sharded: set[tuple[int, ...]] = field(default_factory=set)  # the items, seed and shard of each shuffled loader


class Batchable(Protocol):
    """What a loader needs from a dataset."""

    _epochs: Epochs
    _originals: Array

    @property
    def _varies(self) -> bool: ...

    def __len__(self) -> int: ...

    def _batches_at_once(self, size: int) -> int: ...

    def _make_batches(self, positions: Array, bounds: list[int], seed: list[int]) -> list[Any]: ...


class Loader:
    """The batches of a `Dataset`, from `Dataset.batches`. Each loop over the loader is the next epoch."""

    def __init__(
        self,
        dataset: Batchable,
        size: int,
        *,
        shuffle: bool,
        seed: int | None,
        epoch: int | None,
        drop_last: bool,
        shard: tuple[int, int],
    ) -> None:
        self.dataset = dataset
        epochs = dataset._epochs
        self._size = number("size", size, 1)
        self._shuffle = flag("shuffle", shuffle)
        self._seed = epochs.seed if seed is None else number("seed", seed, 0, MAX_SEED)
        self._rank, self._shards = (number("shard", value, 0) for value in shard)
        if self._rank >= self._shards:
            raise UsageError(f"there is no shard {shard}", "give (rank, count), with a rank from 0 to count - 1")
        self._bounds = _batch_bounds(len(dataset), self._size, self._rank, self._shards, flag("drop_last", drop_last))

        # A shard cannot follow the dataset's count: one process may have looked at a batch that the others did not.
        follows_dataset = seed is None and epoch is None and self._shards == 1
        self._dataset_count = epochs.count if self._shuffle or dataset._varies else epochs.fixed_count
        self._count = self._dataset_count if follows_dataset else EpochCount(number("epoch", epoch or 0, 0, MAX_SEED))
        if self._shuffle and self._shards > 1:
            self._refuse_repeat(epochs.sharded, has_epoch=epoch is not None)
        self._current_epoch = self._batches_given = 0
        self._is_resuming = False

    def _refuse_repeat(self, earlier: set[tuple[int, ...]], has_epoch: bool) -> None:
        own = (zlib.crc32(self.dataset._originals.tobytes()), self._seed, self._rank, self._shards)
        if own in earlier and not has_epoch:
            raise UsageError(
                "this sharded loader would repeat the epochs of an earlier one, because each starts at epoch 0",
                "pass epoch=epoch to batches(), or make one loader before the loop",
            )
        earlier.add(own)

    @property
    def epoch(self) -> int:
        """The number of the next epoch, from 0. Set it to resume training at the start of an epoch."""
        return self._current_epoch if self._is_resuming else self._count.next

    @epoch.setter
    def epoch(self, value: int) -> None:
        if value != self.epoch:
            self._count = EpochCount(number("epoch", value, 0, MAX_SEED))
            self._batches_given, self._is_resuming = 0, False

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __iter__(self) -> Iterator[Any]:
        # An epoch starts with its first batch, because frameworks make iterators that they never use.
        epoch, start = self.epoch, self._batches_given if self._is_resuming else 0
        self._is_resuming = False
        for count in (self._count, self._dataset_count, self.dataset._epochs.fixed_count):
            count.next = max(count.next, epoch + 1)
        for given, batch in enumerate(self._batches(epoch, start), start + 1):
            self._current_epoch, self._batches_given = epoch, given
            yield batch

    def repeat(self) -> Iterator[Any]:
        """Epoch after epoch without end, as a generator, which is what `keras.Model.fit` takes."""
        while len(self):
            yield from self

    def state_dict(self) -> dict[str, int]:
        """Where the loader is, for a checkpoint. All shards have the same state."""
        place = {"epoch": self._current_epoch, "batches_given": self._batches_given, "next_epoch": self._count.next}
        return place | self._settings()

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Go on from a `state_dict`. The next loop gives the rest of an unfinished epoch, or else the next epoch."""
        for name, own in self._settings().items():
            if state[name] != own:
                message = f"that state is from a loader with {name}={state[name]}, and this loader has {name}={own}"
                raise UsageError(message, "make the dataset and the loader as they were made before")
        self._current_epoch, self._batches_given = state["epoch"], state["batches_given"]
        self._count.next = state["next_epoch"]
        self._is_resuming = 0 < self._batches_given < len(self)

    def _settings(self) -> dict[str, int]:
        """What decides the batches of an epoch."""
        return {
            "items": len(self.dataset),
            "size": self._size,
            "shuffle": self._shuffle,
            "seed": self._seed,
            "shards": self._shards,
            "batches": len(self),
        }

    def _batches(self, epoch: int, start: int) -> Iterator[Any]:
        """The batches of an epoch, from the batch `start` on."""
        positions = np.arange(len(self.dataset))
        if self._shuffle:
            # Every shard finds the same order. NumPy keeps this older generator's numbers in every release.
            np.random.RandomState([self._seed, epoch]).shuffle(positions)
        positions = positions[self._rank :: self._shards]

        at_once = self.dataset._batches_at_once(self._size)
        for first in range(start - start % at_once, len(self), at_once):
            bounds = self._bounds[first : first + at_once + 1]
            batches = self.dataset._make_batches(
                positions[bounds[0] : bounds[-1]],
                [bound - bounds[0] for bound in bounds],
                [self._seed, epoch, self._rank, first],
            )
            yield from batches[max(0, start - first) :]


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
