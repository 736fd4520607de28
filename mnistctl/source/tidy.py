"""One form for images and one for labels, whichever way they were saved. No value changes."""

import math
import string
from collections.abc import Iterable, Sequence

import numpy as np

from .. import idx, pixels
from ..data import SMALLEST_IMAGE, Array, Rows, raw
from ..errors import DataError, UsageError
from ..files.entry import sha256
from ..formats import Part

QMNIST_COLUMNS = 8


def images(part: Part, shape: tuple[int, ...] | None = None) -> Rows:
    """Flat squares get their sides back, and a single channel is dropped."""
    rows, size = part.rows, math.prod(part.rows.item)
    if np.dtype(rows.dtype).kind not in "biuf" or not size:
        raise DataError(f"{part.name}: holds {rows.dtype} of shape {rows.shape}, which has no pixels")
    side = math.isqrt(size)
    if shape and math.prod(shape) != size:
        raise UsageError(f"{part.name}: its items have {size:,} values, which --image-shape does not match")
    if not shape and len(rows.item) == 1 and side * side == size >= SMALLEST_IMAGE:
        shape = (side, side)
    elif not shape and len(rows.item) == 3 and rows.item.count(1) == 1 != rows.item[1]:
        shape = tuple(n for n in rows.item if n != 1)
    rows = rows.reshape(shape) if shape else rows
    if rows.dtype == "bool":
        return rows.map(lambda block: block, dtype="uint8")

    def finite(block: Array) -> Array:
        if not np.isfinite(block).all():
            raise DataError(f"{part.name}: has pixels that are NaN or infinite", "fill them in, or drop those rows")
        return block

    return rows.map(finite) if rows.dtype.startswith("float") else rows


def labels(part: Part) -> Array:
    """A whole number or a word for each item, or QMNIST's table."""
    values = part.rows.read()
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.dtype.kind in "SU" and values.ndim == 1:
        words, places = np.unique(values, return_inverse=True)
        texts = [word.decode(errors="replace") if isinstance(word, bytes) else word for word in words.tolist()]
        if not all(text.removeprefix("-").isdecimal() and len(text) < 16 for text in texts):
            return np.array(texts)[places]
        values = np.array(list(map(int, texts)), "float64")[places]
    if values.ndim == 2 and values.dtype.kind in "biuf" and pixels.is_one_hot(values):
        values = values.argmax(axis=1).astype(pixels.narrowest(0, values.shape[1] - 1))
    if values.dtype.kind not in "biuf" or values.shape[1:] not in ((), (QMNIST_COLUMNS,)):
        raise DataError(
            f"{part.name}: holds {values.dtype} of shape {values.shape}, which is neither labels nor one-hot rows",
            "save one whole number for each image",
        )
    if values.dtype.kind in "bf":
        whole = (values == np.rint(values)) & (np.abs(values.astype("float64")) < 2**53)
        if not whole.all():
            raise DataError(f"{part.name}: the label {values[~whole][0]} is not a whole number", "check that array")
        values = narrow(values)
    if values.ndim == 2 and values.max(initial=0) <= 1:
        raise DataError(f"{part.name}: some of its one-hot rows have no 1, or several", "correct those rows")
    return values


def narrow(values: Array) -> Array:
    return values.astype(pixels.narrowest(float(values.min(initial=0)), float(values.max(initial=0))))


def number_words(arrays: Iterable[Array]) -> dict[str, int]:
    """A number for each word. Letters take their place in the alphabet, so that separate files agree."""
    words = sorted({str(word) for values in arrays for word in np.unique(values)})
    for alphabet in (string.ascii_uppercase, string.ascii_lowercase):
        if set(words) <= set(alphabet):
            return {word: alphabet.index(word) for word in words}
    return {word: number for number, word in enumerate(words)}


def numbered(values: Array, numbers: dict[str, int]) -> Array:
    words, places = np.unique(values, return_inverse=True)
    table: Sequence[int] = [numbers[str(word)] for word in words]
    return np.array(table, pixels.narrowest(0, max(numbers.values())))[places]


def labels_hash(values: Array) -> str:
    if values.dtype.kind != "U":
        values = narrow(values) if values.ndim == 1 else values.astype("int32")
    return sha256(idx.encode(Rows.of(values)) if values.dtype.name in idx.TYPES.values() else [raw(values)])


def content_hash(part: Part) -> str:
    """The SHA-256 of the IDX file that a part amounts to, if it amounts to one. Reads all of it."""
    if part.role == "labels":
        return labels_hash(labels(part))
    rows = images(part)
    try:
        return sha256(idx.encode(pixels.grey_levels(rows)))
    except UsageError:
        return sha256(raw(block.astype("float64")) for block in rows.blocks())
