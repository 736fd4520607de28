"""A split as a digest and a label for each item.

A digest is the first 128 bits of the SHA-256 of an image's pixels, row by row, as bytes from 0 to 255. An image that
cannot be written as such bytes is hashed by its values. The catalog pins hashes of these digests, so they never change.
"""

import hashlib
import math
import struct
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data import Array, Split
from ..events import Events
from .levels import Scale

ABSENT = -1  # in place of an index
_SEARCHED_AT_ONCE = 8192  # digests, which keeps the temporary arrays small


class Index:
    """Finds digests in a list that is not empty. It is sorted by their first 64 bits, and a hit must match in all."""

    def __init__(self, digests: Array) -> None:
        order = np.argsort(digests[:, 0])
        keys = digests[order, 0]
        is_new = np.ones(len(keys), bool)
        is_new[1:] = keys[1:] != keys[:-1]
        self.first = np.minimum.reduceat(order, np.flatnonzero(is_new))  # where each distinct digest first occurs
        self._keys, self._digests = keys[is_new], digests

    def find(self, digests: Array) -> Array:
        """Where each of these digests first occurs, or ABSENT."""
        found = np.full(len(digests), ABSENT)
        for start in range(0, len(digests), _SEARCHED_AT_ONCE):
            order = start + np.argsort(digests[start : start + _SEARCHED_AT_ONCE, 0])  # searching in order is faster
            places = self.first[np.searchsorted(self._keys, digests[order, 0]).clip(max=len(self._keys) - 1)]
            found[order] = np.where((self._digests[places] == digests[order]).all(axis=1), places, ABSENT)
        return found


@dataclass(frozen=True, eq=False)
class Items:
    name: str  # of the split
    shape: tuple[int, ...]  # of one image
    digests: Array  # two uint64 for each item
    labels: Array | None
    factor: int  # what the stored pixels were multiplied by
    pixels: Array | None  # flat images on the 0-255 scale, if they were kept

    def __len__(self) -> int:
        return len(self.digests)

    @cached_property
    def index(self) -> Index:
        return Index(self.digests)

    def is_other_shape(self, other: "Items") -> bool:
        """Whether the images have as many pixels as the other's, but another height and width. Flat images fit any."""
        own, theirs = ([size for size in items.shape if size != 1] for items in (self, other))
        return len(own) > 1 and len(theirs) > 1 and own != theirs and math.prod(own) == math.prod(theirs)

    def find_in(self, other: "Items") -> Array:
        """Where each image first occurs among the other's, or ABSENT."""
        return np.full(len(self), ABSENT) if self.is_other_shape(other) else other.index.find(self.digests)

    @property
    def repeats(self) -> int:
        """How many images are identical to an earlier one."""
        return len(self) - len(self.index.first)


class Digester:
    """Takes a split's images block by block. Only the search for near copies needs `keep_pixels`."""

    def __init__(self, split: Split, keep_pixels: bool = False) -> None:
        self._split = split
        self._scale = Scale()
        self._digests = bytearray()
        self._pixels: list[Array] | None = [] if keep_pixels else None

    def add(self, block: Array) -> None:
        images = block.reshape(len(block), -1)
        values, is_exact = self._scale.levels(images)
        digests = _digests(values)
        if not is_exact.all():
            digests[~is_exact] = _digests(_comparable(images[~is_exact]))
        self._digests += digests.tobytes()
        if self._pixels is not None:
            if not is_exact.all():
                values = np.where(is_exact[:, None], values, images.astype("float32") * self._scale.factor)
            self._pixels.append(values)

    def finish(self) -> Items:
        split = self._split
        digests = np.frombuffer(self._digests, "<u8").reshape(-1, 2)
        pixels = np.concatenate(self._pixels) if self._pixels else None
        shape = split.images.item if split.images else ()
        return Items(split.name, shape, digests, split.classes, self._scale.factor, pixels)


def digest(split: Split, events: Events, keep_pixels: bool = False) -> Items:
    """Read a split's images once."""
    digester = Digester(split, keep_pixels)
    if split.images:
        for block in split.images.watched(f"reading {split.name}", events).blocks():
            digester.add(block)
    return digester.finish()


def _comparable(images: Array) -> Array:
    """Values in one type. Fractions are rounded to float32, so that a copy of lower precision still matches."""
    if images.dtype.kind == "f":
        with np.errstate(over="ignore"):
            images = images.astype("float32")
    comparable: Array = images.astype("<f8") + 0.0  # adding zero turns -0.0 into 0.0
    return comparable


def _digests(images: Array) -> Array:
    sha256 = hashlib.sha256
    hashes = [sha256(image).digest() for (image,) in struct.iter_unpack(f"{images[0].nbytes}s", images.data)]
    return np.frombuffer(b"".join(hashes), "<u8").reshape(-1, 4)[:, :2].copy()


def sequence_hash(digests: Array, labels: Array | None, in_order: bool) -> str:
    """The SHA-256 of the digests, each followed by its label as 8 little-endian bytes if there are labels.

    Unless `in_order` is set, these records are sorted first, so the result is the same for any order of the items.
    """
    records = digests if labels is None else np.column_stack([digests, labels.astype("<u8")])
    records = np.ascontiguousarray(records, "<u8").view(f"S{records[0].nbytes}").ravel()
    return hashlib.sha256((records if in_order else np.sort(records)).tobytes()).hexdigest()
