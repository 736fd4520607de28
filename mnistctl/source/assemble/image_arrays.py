"""Images in one form, whichever way they were saved: items, height, width, and channels if there are several."""

import math

import numpy as np

from ... import idx, pixels
from ...data import SMALLEST_IMAGE, Array, Rows, raw
from ...errors import DataError, Kind, UsageError
from ...files.entry import sha256
from ...layout import Binding

_CHANNELS = (3, 4)
_SHORTEST_SIDE = math.isqrt(SMALLEST_IMAGE)


def arrange(name: str, rows: Rows, binding: Binding, as_stored: bool = False) -> Rows:
    """The images in a stored array. With `as_stored`, each keeps the order of its axes and its range of values."""
    if rows.holds_text or not math.prod(rows.item) or not rows.item:
        message = f"{name}: holds {rows.dtype} of shape {rows.shape}, which has no pixels"
        raise DataError(message, "check that array", Kind.MISMATCH)
    if binding.axes:
        rows = _by_axes(name, rows, binding.axes, binding.shape, as_stored)
    else:
        rows = _by_shape(name, rows, binding.shape)
    if not binding.shape:
        rows = _without_single_channel(rows)
    if rows.dtype == "bool":
        return rows.map(lambda block: block, dtype="uint8")
    if rows.dtype.startswith("float"):
        rows = rows.map(lambda block: _finite(name, block))
    return _from_declared_range(name, rows, *binding.range) if binding.range and not as_stored else rows


def _check_size(name: str, rows: Rows, shape: tuple[int, ...]) -> None:
    if math.prod(shape) != math.prod(rows.item):
        given = "x".join(map(str, shape))
        raise UsageError(
            f"{name}: its items have {math.prod(rows.item):,} values, which --image-shape {given} does not match",
            "check the images' size; if the items do not lie along the first axis, give --axes",
        )


def _square(size: int, channels: int = 1) -> tuple[int, int] | None:
    side = math.isqrt(size // channels)
    return (side, side) if side * side * channels == size else None


def _by_shape(name: str, rows: Rows, shape: tuple[int, ...] | None) -> Rows:
    """Flat images are unfolded if they are square. Three or four channels are moved from first to last."""
    if shape:
        _check_size(name, rows, shape)
        rows = rows.reshape(shape)
    elif len(rows.item) == 1 and rows.item[0] >= SMALLEST_IMAGE and (square := _square(rows.item[0])):
        rows = rows.reshape(square)
    if len(rows.item) == 3 and rows.item[0] in _CHANNELS and min(rows.item[1:]) >= _SHORTEST_SIDE:
        return _reordered(rows, "chw")
    return rows


def _by_axes(name: str, rows: Rows, axes: str, shape: tuple[int, ...] | None, as_stored: bool) -> Rows:
    is_flat = len(rows.shape) == 2
    if not (len(rows.shape) == len(axes) or (is_flat and "n" in (axes[0], axes[-1]))):
        raise UsageError(
            f"{name}: has the shape {rows.shape}, which --axes {axes} does not fit", "give each axis a letter"
        )
    item_axis = min(axes.index("n"), len(rows.shape) - 1)
    if item_axis:
        from ...files.spool import transposed

        rows = transposed(rows, (item_axis, *(axis for axis in range(len(rows.shape)) if axis != item_axis)))
    order = axes.replace("n", "")
    if shape or is_flat:
        rows = _unfolded(name, rows, order, shape)
    return rows if as_stored or len(rows.item) == 1 else _reordered(rows, order)


def _unfolded(name: str, rows: Rows, order: str, shape: tuple[int, ...] | None) -> Rows:
    """Images with their axes in the stored `order`. `shape` is height, width and channels, whatever that order is."""
    size = math.prod(rows.item)
    if shape is None and "c" in order:
        shape = next(((*square, count) for count in (3, 1) if (square := _square(size, count))), None)
    elif shape is None:
        shape = _square(size)
    if shape is None:
        raise UsageError(f"{name}: items of {size:,} values make no square image", "give their size with --image-shape")
    if len(shape) != len(order):
        raise UsageError(
            f"{name}: --image-shape and --axes have different numbers of axes", "give c only with channels"
        )
    _check_size(name, rows, shape)
    sizes = dict(zip("hwc", shape, strict=False))
    return rows.reshape(tuple(sizes[letter] for letter in order))


def _reordered(rows: Rows, order: str) -> Rows:
    """Images whose axes are in `order`, as height, width and channels."""
    axes = [order.index(letter) for letter in "hwc" if letter in order]
    if axes == sorted(axes):
        return rows
    item = tuple(rows.item[axis] for axis in axes)
    return rows.map(lambda block: block.transpose(0, *(axis + 1 for axis in axes)), item)


def _without_single_channel(rows: Rows) -> Rows:
    item = rows.item
    if len(item) == 3 and item.count(1) == 1 and item[1] != 1:
        return rows.reshape(tuple(size for size in item if size != 1))
    return rows


def _finite(name: str, block: Array) -> Array:
    if not np.isfinite(block).all():
        raise DataError(f"{name}: has pixels that are NaN or infinite", "fill them in, or drop those rows")
    return block


def _from_declared_range(name: str, rows: Rows, low: float, high: float) -> Rows:
    """Values from `low` to `high` as uint8. They are rounded down, as torchvision does for USPS."""

    def levels(block: Array) -> Array:
        unit: Array = (block.astype("float32") - low) / (high - low)
        if unit.min() < 0 or unit.max() > 1:
            message = f"{name}: has pixels outside its declared range, {low} to {high}"
            raise DataError(message, "correct `range` in the dataset file", Kind.MISMATCH)
        return unit * 255

    return rows.map(levels, dtype="uint8")


def check_no_total_row(name: str, rows: Rows) -> None:
    """Refuse a table whose last row is the sum of the other rows, as a spreadsheet adds it."""
    total, last = np.zeros(rows.item), np.zeros(rows.item)
    for block in rows.blocks():
        total, last = total + block.sum(axis=0, dtype="float64"), block[-1].astype("float64")
    if len(rows) > 2 and last.any() and np.allclose(total, 2 * last, rtol=1e-3):
        raise DataError(f"{name}: its last row is the total of the other rows", "delete that row", Kind.MISMATCH)


def content_hash(rows: Rows) -> str:
    """The SHA-256 of these images as an IDX file of bytes, or else of their values. It reads all of them."""
    try:
        return sha256(idx.encode(pixels.grey_levels(rows)))
    except UsageError:
        return sha256(raw(block.astype("float64")) for block in rows.blocks())
