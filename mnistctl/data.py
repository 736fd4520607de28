"""What flows from readers to consumers: arrays that arrive in blocks, paired into splits.

NumPy is imported only where a block is touched, because `verify` and a warm `fetch` never need it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from . import limits

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .catalog import Dataset
    from .events import Events

    Array: TypeAlias = NDArray[Any]
else:
    Array = Any

SMALLEST_IMAGE = 8 * 8  # values, for an item to be recognised as an image by its size alone
BLOCK_BYTES = 1 << 20  # large enough to hide Python's overhead, small enough to stay in cache


def rows_per_block(item_bytes: int) -> int:
    return max(1, BLOCK_BYTES // max(1, item_bytes))


def dtype_name(dtype: Any) -> str:
    """A type as `Rows` gives it: `uint8` for numbers, and `<U5` or `|S5` for text."""
    return str(dtype.name if dtype.kind in "biuf" else dtype.str)


def storable_text(text: str) -> str:
    """Text that any format can hold. A NUL, or a byte of a file's name that is not UTF-8, is spelled out."""
    return text.encode("utf-8", "backslashreplace").decode().replace("\0", "\\x00")


@dataclass(frozen=True)
class Rows:
    """An array that is read a block of items at a time, as often as needed.

    Blocks are C-contiguous, in native byte order, never empty, and not to be written to.
    """

    shape: tuple[int, ...]
    dtype: str
    blocks: Callable[[], Iterator[Array]]
    # Damage often shows only at the end of a stream, so only hash-checked rows may be left half read.
    verified: bool = False

    @classmethod
    def of(cls, array: Any) -> Rows:
        """Wrap anything that slices like an array: NumPy's, a memory map, an HDF5 dataset."""
        import numpy as np

        step = rows_per_block(math.prod(array.shape[1:]) * array.dtype.itemsize)
        dtype = array.dtype.newbyteorder("=")

        def blocks() -> Iterator[Array]:
            for start in range(0, len(array), step):
                yield np.ascontiguousarray(array[start : start + step], dtype)

        return cls(tuple(array.shape), dtype_name(dtype), blocks)

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    @property
    def item(self) -> tuple[int, ...]:
        return self.shape[1:]

    @property
    def holds_text(self) -> bool:
        return self.dtype[1] in "SU"

    @property
    def item_bytes(self) -> int:
        import numpy as np

        return math.prod(self.item) * np.dtype(self.dtype).itemsize

    def map(self, change: Callable[[Array], Array], item: tuple[int, ...] | None = None, dtype: str = "") -> Rows:
        """Apply `change` to each block; `item` and `dtype` say what it makes, if they differ."""
        import numpy as np

        shape = self.shape if item is None else (len(self), *item)
        dtype = dtype or self.dtype
        return replace(
            self,
            shape=shape,
            dtype=dtype,
            blocks=lambda: (np.ascontiguousarray(change(block), dtype) for block in self.blocks()),
        )

    def reshape(self, item: tuple[int, ...]) -> Rows:
        return self.map(lambda block: block.reshape(len(block), *item), item)

    def batches(self, size: int) -> Iterator[Array]:
        """The same items in blocks of exactly `size`, and a last one with what is left."""
        import numpy as np

        held: list[Array] = []
        room = size
        for block in self.blocks():
            while len(block) >= room:
                yield np.concatenate([*held, block[:room]]) if held else block[:room]
                block, held, room = block[room:], [], size
            if len(block):
                held.append(block)
                room -= len(block)
        if held:
            yield np.concatenate(held)

    def take(self, indices: Array) -> Rows:
        """The items at `indices`. Rising indices stream; any other order holds those items in memory."""
        import numpy as np

        def streamed() -> Iterator[Array]:
            start = 0
            for block in self.blocks():
                first, last = np.searchsorted(indices, [start, start + len(block)])
                if last > first:
                    yield block[indices[first:last] - start]
                if last == len(indices) and self.verified:
                    return
                start += len(block)

        @cache  # so that a second pass reads nothing
        def needed_items() -> tuple[Array, Array]:
            needed, places = np.unique(indices, return_inverse=True)
            return self.take(needed).read(), places

        def reordered() -> Iterator[Array]:
            held, places = needed_items()
            step = rows_per_block(self.item_bytes)
            for start in range(0, len(places), step):
                yield held.take(places[start : start + step], axis=0)

        rising = bool((indices[1:] > indices[:-1]).all())
        if rising and len(indices) == len(self):
            return self
        return replace(self, shape=(len(indices), *self.item), blocks=streamed if rising else reordered)

    def read(self) -> Array:
        """Everything as one writable array. Unchecked rows take memory only as their data arrives."""
        import numpy as np

        if not self.verified:
            grown = bytearray()
            for block in self.blocks():
                grown += raw(block)
            return np.frombuffer(grown, self.dtype).reshape(self.shape)
        whole, start = np.empty(self.shape, self.dtype), 0
        for block in self.blocks():
            whole[start : start + len(block)] = block
            start += len(block)
        return whole

    def shared(self) -> Array | None:
        """Everything as one read-only array that processes can share, if the rows come straight from the cache."""
        whole = getattr(self.blocks, "shared", None)
        return whole() if whole else None

    def watched(self, task: str, events: Events) -> Rows:
        """The same rows, reporting progress as they are read."""

        def blocks() -> Iterator[Array]:
            done = 0
            for block in self.blocks():
                yield block
                done += len(block)
                events.progress(task, done, len(self), "items")

        return replace(self, blocks=blocks)


def raw(block: Array) -> memoryview:
    """A contiguous block's bytes, without a copy."""
    return block.reshape(-1).view("uint8").data


class OneHot(NamedTuple):
    """The form of one-hot labels. They can be far larger than the images, so they are made a block at a time."""

    columns: int
    dtype: str

    def encode(self, classes: Array) -> Array:
        import numpy as np

        rows = np.zeros((len(classes), self.columns), self.dtype)
        rows[np.arange(len(classes)), classes] = 1
        return rows


@dataclass(frozen=True)
class Split:
    """Images and their labels; either may be absent. Labels are small, so they are in memory."""

    name: str
    images: Rows | None
    labels: Array | None
    one_hot: OneHot | None = None  # how `label_rows` encodes the labels

    @property
    def count(self) -> int:
        if self.images:
            return len(self.images)
        return 0 if self.labels is None else len(self.labels)

    @property
    def classes(self) -> Array | None:
        """Each item's class. In QMNIST's label table, that is the first column."""
        return self.labels[:, 0] if self.labels is not None and self.labels.ndim == 2 else self.labels

    def take(self, indices: Array) -> Split:
        labels = None if self.labels is None else self.labels[indices]
        return replace(self, images=self.images and self.images.take(indices), labels=labels)

    def label_rows(self) -> Rows | None:
        """The labels in the form that the user asked for."""
        if self.labels is None:
            return None
        rows, one_hot = Rows.of(self.labels), self.one_hot
        if one_hot is None:
            return rows
        small_blocks = replace(rows, blocks=lambda: rows.batches(rows_per_block(one_hot.columns)))
        return small_blocks.map(one_hot.encode, (one_hot.columns,), one_hot.dtype)

    def arrays(self) -> Iterator[tuple[str, Rows]]:
        """What there is, under the names `x_train`, `y_train` and so on."""
        if self.images:
            yield f"x_{self.name}", self.images
        if labels := self.label_rows():
            yield f"y_{self.name}", labels


@dataclass(frozen=True)
class Data:
    """A source, opened."""

    source: str  # the place that was read
    splits: tuple[Split, ...]
    dataset: Dataset | None = None  # whose labels these are; so are the images, if they are `checked`
    class_names: dict[int, str] = field(default_factory=dict)
    left_as_stored: Dataset | None = None  # the dataset, if its images were not turned upright
    labels_were_text: bool = False  # then `class_names` has that text
    paths: frozenset[str] = frozenset()  # the files behind it, which no output may replace
    whole: tuple[Split, ...] = ()  # every split as it was read, also those that were not asked for

    def arrays(self) -> list[tuple[str, Rows]]:
        return [array for split in self.splits for array in split.arrays()]

    def label_count(self) -> int:
        """How many label values there are, counting from 0 and including unused ones."""
        splits = (*self.splits, *self.whole)
        seen = [int(split.classes.max()) for split in splits if split.classes is not None and split.count]
        highest = max([*seen, *self.class_names], default=-1)
        if highest > limits.LABEL:
            raise limits.exceeded(self.source, f"it has the label {highest:,}", limits.LABEL)
        return highest + 1

    def name_list(self) -> list[str]:
        return [self.class_names.get(label, str(label)) for label in range(self.label_count())]
