"""Finding the arrays in a MATLAB variable, which may be a struct or a cell array of other values."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import limits
from ...data import Array, Rows
from ...errors import DataError, Kind
from .. import ReadOptions
from ..contents import Content, Stored, Unusable, address, no_array

_MOST_PARTS = 10  # this many cells or fewer may be splits or classes; more cells are the items of one array
_MOST_LISTED_CELLS = 100
_SMALLEST_STACKED_IMAGE = 16 * 16


class NotRead:
    """Stands for a value in a version 7.3 file that cannot be loaded."""


class Lister:
    def __init__(self, name: str, options: ReadOptions) -> None:
        self._name, self._options = name, options

    def contents(self, key: str, value: Any) -> Iterator[Content]:
        if hasattr(value, "toarray"):
            value = self._dense(key, value)
        if isinstance(value, NotRead) or type(value).__name__ == "MatlabOpaque":
            message = f"{address(self._name, key)}: a MATLAB value that is not read, such as a string or a table"
            hint = "if it holds data, convert it in MATLAB with double, cellstr or table2array, and save with -v7"
            yield Unusable(key, DataError(message, hint, Kind.UNSUPPORTED))
        elif not isinstance(value, np.ndarray) or not value.size or type(value).__name__ == "MatlabFunction":
            yield no_array(self._name, key, "an empty value or a function")
        elif value.dtype.names:
            yield from self._fields(key, value)
        elif value.dtype.hasobject:
            yield from self._cells(key, list(value.ravel("F")))  # MATLAB counts cells down each column
        else:
            yield self._array(key, value)

    def _dense(self, key: str, sparse: Any) -> Any:
        size = math.prod(sparse.shape) * sparse.dtype.itemsize
        if size > limits.IN_MEMORY_BYTES:
            what = f"it is a sparse matrix of {size:,} bytes"
            raise limits.exceeded(address(self._name, key), what, limits.IN_MEMORY_BYTES)
        return sparse.toarray()

    def _array(self, key: str, array: Array) -> Content:
        if array.size == 1:
            return no_array(self._name, key, "a single value")
        if array.dtype.kind not in "biufU":
            return no_array(self._name, key, "an array of complex numbers", Kind.UNSUPPORTED)
        limits.check_shape(address(self._name, key), array.shape, array.itemsize)
        # MATLAB pads each row of text with blanks.
        return Stored(key, Rows.of(np.char.rstrip(array, " ") if array.dtype.kind == "U" else array))

    def _fields(self, key: str, struct: Array) -> Iterator[Content]:
        """In an array of structs, each field is read as a cell array."""
        for field in struct.dtype.names or ():
            cells = np.asarray(struct)[field]
            yield from self.contents(f"{key}/{field}", cells.flat[0] if cells.size == 1 else cells)

    def _cells(self, key: str, cells: list[Any]) -> Iterator[Content]:
        are_numbers = all(_holds(cell, "biuf") and cell.size for cell in cells)
        are_items = are_numbers and (len(cells) > _MOST_PARTS or all(cell.size == 1 for cell in cells))
        if all(_holds(cell, "U") and cell.size <= 1 for cell in cells):
            yield self._array(key, np.array([cell.item() if cell.size else "" for cell in cells], str))
        elif are_items and len({cell.shape for cell in cells}) == 1:
            yield self._array(key, np.stack([cell.squeeze() for cell in cells]))
        elif are_items and _are_images(cells):
            yield Stored(key, self._mixed_sizes(key, cells))
        elif len(cells) <= _MOST_LISTED_CELLS:
            for number, cell in enumerate(cells, 1):
                yield from self.contents(f"{key}/{number}", cell)
        else:
            yield no_array(self._name, key, "many cells that do not form one array", Kind.UNSUPPORTED)

    def _mixed_sizes(self, key: str, images: list[Array]) -> Rows:
        """Images that can be read only if the caller resizes them. Each block holds one image."""
        dtype = np.result_type(*{image.dtype for image in images}).name
        first = images[0].shape
        other = next(image.shape for image in images if image.shape != first)

        def blocks() -> Iterator[Array]:
            if not self._options.mixed_sizes:
                message = f"{address(self._name, key)}: its images have different sizes, such as {first} and {other}"
                raise DataError(message, "give all images one size with --resize HxW or --as-mnist", Kind.MISMATCH)
            return (np.ascontiguousarray(image[np.newaxis], dtype) for image in images)

        return Rows((len(images), *first), dtype, blocks)


def _holds(cell: Any, kinds: str) -> bool:
    return isinstance(cell, np.ndarray) and cell.dtype.kind in kinds


def _are_images(cells: list[Array]) -> bool:
    """Whether each cell is one image. Otherwise a cell may be a stack of images, such as all those of one class."""
    shapes = {cell.shape for cell in cells}
    if any(min(shape) == 1 or math.prod(shape[2:]) > limits.CHANNELS for shape in shapes):
        return False
    heights, widths = {shape[0] for shape in shapes}, {shape[1] for shape in shapes}
    are_flat_stacks = any(len(sizes) == 1 and min(sizes) >= _SMALLEST_STACKED_IMAGE for sizes in (heights, widths))
    return not are_flat_stacks
