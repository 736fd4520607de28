"""The steps that change pixel values: binarize, scale and their type.

`Scaler` works on one block at a time, so a file that streams and a training loop share it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import pixels
from ..data import Array, Data, Rows
from ..errors import DataError, Kind, UsageError
from ..events import Events
from .images import CHANNELS_FIRST
from .recipe import Recipe, flag_name


class Standardisation(NamedTuple):
    """The training pixels' mean and std on the 0-1 scale: numbers for grey, one for each channel for colour."""

    mean: float | tuple[float, ...]
    std: float | tuple[float, ...]


def find_white(whole: Data, recipe: Recipe, events: Events) -> int:
    """The value of white: 255, or 1 for pixels that are not to be divided.

    It is judged on the whole source, since a dark selection could pass for pixels on the 0-1 scale.
    """
    if recipe.as_mnist or not recipe.needing_white:
        return 255
    sources = {split.name: split.images for split in whole.splits if split.images}
    extents = {name: _extent(rows, whole) for name, rows in sources.items()}
    low = min((low for low, _ in extents.values()), default=0)
    high = max((high for _, high in extents.values()), default=255)
    white = pixels.white(low, high)
    if white is None:
        _refuse_unknown_scale(recipe, whole.source)
        return 1

    if white == 1:
        if recipe.scale == "unit":
            events.note(f"{whole.source}: its pixels are on the 0-1 scale already, and are not divided again")
        return white
    for name, (_, own_high) in extents.items():
        if "float" in sources[name].dtype and own_high and pixels.white(0, own_high) == 1:
            raise DataError(
                f"{whole.source}: its {name} pixels are on the 0-1 scale, and others are on the 0-255 scale",
                "convert the files or arrays of each split on their own with --scale unit, then use those",
                Kind.MISMATCH,
            )
    if high < pixels.BRIGHT:
        events.warn(f"{whole.source}: its brightest pixel is {high:g}, but white is taken to be 255")
    return white


def _extent(rows: Rows, whole: Data) -> tuple[float, float]:
    """The range of the pixels. That of a built-in dataset's bytes is known without reading them."""
    from_dataset_file = whole.dataset is not None and whole.dataset.origin is not None
    if rows.verified and rows.dtype == "uint8" and not from_dataset_file:
        return 0, 255
    return pixels.extent(rows)


def _refuse_unknown_scale(recipe: Recipe, source: str) -> None:
    """Only standardising works without knowing which value is white."""
    if others := [name for name in recipe.needing_white if name != "scale"]:
        message = f"{flag_name(others[0])} needs pixels from 0 to 255 or from 0 to 1"
        raise UsageError(message, "use it before standardising")
    if recipe.scale != "standard":
        raise UsageError(
            f"{source}: its pixels are outside 0 to 255: they are scaled already, or have more than 8 bits",
            "leave out --scale, or use --scale standard",
        )


def _before_scaling(block: Array, recipe: Recipe, white: int) -> Array:
    """The steps on values that come before `--scale`, and so count in its statistics."""
    return _binarized(block, white) if recipe.binarize else block


def _dtype_before_scaling(rows: Rows, recipe: Recipe, white: int) -> str:
    no_images = np.empty((0, *rows.item), rows.dtype)
    return _before_scaling(no_images, recipe, white).dtype.name


def _binarized(block: Array, white: int) -> Array:
    """White from half of white upwards, else 0."""
    half = white / 2 if block.dtype.kind == "f" else math.ceil(white / 2)
    wide_enough = np.result_type(block.dtype, "uint8")
    result: Array = np.multiply(block >= half, white, dtype=wide_enough)
    return result


def measure(rows: Rows, channel_axis: int | None, recipe: Recipe, white: int, source: str) -> Standardisation:
    """The statistics of these training images, as they will be when they are scaled."""
    dtype = _dtype_before_scaling(rows, recipe, white)
    rows = rows.map(lambda block: _before_scaling(block, recipe, white), dtype=dtype)
    if channel_axis == CHANNELS_FIRST:
        rows = rows.map(lambda block: block.transpose(0, 2, 3, 1), (*rows.item[1:], rows.item[0]))
    summary = pixels.summarise(rows)
    if not summary.std:
        raise UsageError(f"{source}: all its training pixels are equal, so they cannot be standardised")
    if not summary.channels:
        return Standardisation(summary.mean / white, summary.std / white)
    means = tuple(channel.mean / white for channel in summary.channels)
    # A channel that never changes, such as opaque alpha, becomes 0 whatever it is divided by.
    stds = tuple(channel.std / white or 1.0 for channel in summary.channels)
    return Standardisation(means, stds)


class Scaler:
    """Gives blocks of one split their final values, type and flatness."""

    def __init__(
        self, recipe: Recipe, white: int, standard: Standardisation | None, rows: Rows, channel_axis: int | None
    ) -> None:
        self._recipe = recipe
        self._white = white
        self._float_type = "float64" if recipe.dtype == "float64" else "float32"
        self.item = (math.prod(rows.item),) if recipe.shape == "flat" else rows.item
        self.dtype = recipe.dtype or self._natural_dtype(rows)
        if standard:
            # (x / white - mean) / std, as one subtraction and one multiplication.
            self._offset = self._for_each_pixel(np.multiply(standard.mean, white), rows.item, channel_axis)
            self._factor = self._for_each_pixel(1 / np.multiply(standard.std, white), rows.item, channel_axis)

    def _natural_dtype(self, rows: Rows) -> str:
        if self._recipe.scale:
            return "uint8" if self._recipe.scale == "byte" else self._float_type
        return _dtype_before_scaling(rows, self._recipe, self._white)

    def _for_each_pixel(self, values: Array, item: Sequence[int], channel_axis: int | None) -> Array:
        """A value for each channel, laid out as a whole image, because NumPy is slow along short axes."""
        if channel_axis == CHANNELS_FIRST:
            values = values.reshape(-1, 1, 1)
        if values.size == 1:
            return np.array(values.item(), self._float_type)
        return np.broadcast_to(values, item).astype(self._float_type, order="C")

    def apply(self, block: Array) -> Array:
        """The finished block. It shares memory with `block` only if no value or type changes."""
        block = _before_scaling(block, self._recipe, self._white)
        if self._recipe.scale:
            block = self._scaled(block)
        if block.dtype != self.dtype:
            hint = "choose a wider type; for pixels on the 0-1 scale, add --scale byte"
            block = pixels.cast(block, self.dtype, "pixel value", hint)
        return block.reshape(len(block), *self.item)

    def apply_to_all(self, rows: Rows) -> Rows:
        """The finished rows, as lazy as `rows`."""
        return rows.map(self.apply, self.item, self.dtype)

    def _scaled(self, block: Array) -> Array:
        if self._recipe.scale == "byte":
            levels = np.rint(np.multiply(block, 255 / self._white, dtype="float32"))
            return pixels.cast(levels, "uint8", "scaled value", "clip to 1")
        result = block.astype(self._float_type)
        if self._recipe.scale == "unit":
            result /= self._white
        else:
            result -= self._offset
            result *= self._factor
        return result
