"""The steps that change pixel values: binarize, scale and their type.

`Scaler` works on one block at a time, so a file that streams and a training loop share it.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import NamedTuple

import numpy as np

from .. import pixels
from ..data import Array, Data, Rows
from ..errors import DataError, Kind, UsageError
from ..events import Events
from .images import CHANNELS_FIRST
from .recipe import Recipe, flag_name

SMALLEST_BUFFER = 16  # values
SCALE_NAMES = {1: "0-1", 255: "0-255", None: "outside 0-255"}


class Standardisation(NamedTuple):
    """The training pixels' mean and std on the 0-1 scale: numbers for grey, one for each channel for colour."""

    mean: float | tuple[float, ...]
    std: float | tuple[float, ...]


def find_maximum(whole: Data, recipe: Recipe, events: Events) -> int:
    """The maximum pixel value: 255, or 1 for pixels that must not be divided. All splits must agree on it.

    It is found from the whole source, because a dark selection could look like pixels on the 0-1 scale.
    """
    images = {split.name: split.images for split in whole.splits if split.images}
    if recipe.as_mnist or _are_built_in_bytes(images, whole):
        return 255
    if not recipe.needing_maximum:
        _warn_of_different_scales(images, whole.source, events)
        return 255

    ranges = {name: pixels.extent(rows) for name, rows in images.items()}
    if difference := _different_scales(ranges, whole.source):
        hint = "convert each split on its own with --scale unit, then use those files"
        raise DataError(difference, hint, Kind.MISMATCH)
    low = min((low for low, _ in ranges.values()), default=0)
    high = max((high for _, high in ranges.values()), default=255)
    maximum = pixels.max_value(low, high)
    if maximum is None:
        _refuse_unknown_scale(recipe, whole.source)
    elif maximum == 1 and recipe.scale == "unit":
        events.note(f"{whole.source}: its pixels are on the 0-1 scale already, and are not divided again")
    elif maximum == 255 and high < pixels.BRIGHT:
        events.warn(f"{whole.source}: its brightest pixel is {high:g}, but the scale is taken to be 0-255")
    return maximum or 1


def _are_built_in_bytes(images: Mapping[str, Rows], whole: Data) -> bool:
    """Whether these are a built-in dataset's own images, whose scale is known without reading them."""
    from_dataset_file = whole.dataset is not None and whole.dataset.origin is not None
    return not from_dataset_file and all(rows.verified and rows.dtype == "uint8" for rows in images.values())


def _different_scales(ranges: Mapping[str, tuple[float, float]], source: str) -> str | None:
    """A message, if the splits with these lowest and highest pixels are on different scales."""
    # A split that is all zeros fits every scale.
    scales = {name: pixels.max_value(low, high) for name, (low, high) in ranges.items() if low or high}
    if len(set(scales.values())) <= 1:
        return None
    found = ", ".join(f"{name} is {SCALE_NAMES[scale]}" for name, scale in scales.items())
    return f"{source}: its splits have different pixel scales: {found}"


def _warn_of_different_scales(images: Mapping[str, Rows], source: str, events: Events) -> None:
    """This looks at the first block of each split, so that a plain conversion does not read everything twice."""
    if len(images) > 1:
        blocks = {name: block for name, rows in images.items() for block in islice(rows.blocks(), 1)}
        ranges = {name: pixels.extent(Rows.of(block)) for name, block in blocks.items()}
        if difference := _different_scales(ranges, source):
            events.warn(difference)


def _refuse_unknown_scale(recipe: Recipe, source: str) -> None:
    """Only standardising works without knowing the maximum pixel value."""
    if others := [name for name in recipe.needing_maximum if name != "scale"]:
        message = f"{flag_name(others[0])} needs pixels from 0 to 255 or from 0 to 1"
        raise UsageError(message, "use it before standardising")
    if recipe.scale != "standard":
        raise UsageError(
            f"{source}: its pixels are outside 0 to 255: they are scaled already, or have more than 8 bits",
            "leave out --scale, or use --scale standard",
        )


def _before_scaling(block: Array, recipe: Recipe, maximum: int) -> Array:
    """The steps on values that come before `--scale`, and so count in its statistics."""
    return _binarized(block, maximum) if recipe.binarize else block


def _dtype_before_scaling(rows: Rows, recipe: Recipe, maximum: int) -> str:
    no_images = np.empty((0, *rows.item), rows.dtype)
    return _before_scaling(no_images, recipe, maximum).dtype.name


def _binarized(block: Array, maximum: int) -> Array:
    """Pixels of half the maximum or more become the maximum, and the rest become 0."""
    half = maximum / 2 if block.dtype.kind == "f" else math.ceil(maximum / 2)
    wide_enough = np.result_type(block.dtype, "uint8")
    result: Array = np.multiply(block >= half, maximum, dtype=wide_enough)
    return result


def given_standardisation(mean: Sequence[float], std: Sequence[float]) -> Standardisation:
    """What --mean and --std say."""
    return Standardisation(*(values[0] if len(values) == 1 else tuple(values) for values in (mean, std)))


def measure(rows: Rows, channel_axis: int | None, recipe: Recipe, maximum: int, source: str) -> Standardisation:
    """The statistics of these training images, as they will be when they are scaled."""
    dtype = _dtype_before_scaling(rows, recipe, maximum)
    rows = rows.map(lambda block: _before_scaling(block, recipe, maximum), dtype=dtype)
    if channel_axis == CHANNELS_FIRST:
        rows = rows.map(lambda block: block.transpose(0, 2, 3, 1), (*rows.item[1:], rows.item[0]))
    summary = pixels.summarise(rows)
    if not summary.std:
        raise UsageError(f"{source}: all its training pixels are equal, so they cannot be standardised")
    if not summary.channels:
        return Standardisation(summary.mean / maximum, summary.std / maximum)
    means = tuple(channel.mean / maximum for channel in summary.channels)
    # A channel that never changes, such as opaque alpha, becomes 0 whatever it is divided by.
    stds = tuple(channel.std / maximum or 1.0 for channel in summary.channels)
    return Standardisation(means, stds)


class Scaler:
    """Gives blocks of one split their final values, type and flatness."""

    def __init__(
        self, recipe: Recipe, maximum: int, standard: Standardisation | None, rows: Rows, channel_axis: int | None
    ) -> None:
        self._recipe = recipe
        self._maximum = maximum
        self._float_type = "float64" if recipe.dtype == "float64" else "float32"
        self.item = (math.prod(rows.item),) if recipe.shape == "flat" else rows.item
        self.dtype = recipe.dtype or self._natural_dtype(rows)
        if standard:
            # (x / maximum - mean) / std, as one subtraction and one multiplication.
            self._offset = self._for_each_pixel(np.multiply(standard.mean, maximum), rows.item, channel_axis)
            self._factor = self._for_each_pixel(1 / np.multiply(standard.std, maximum), rows.item, channel_axis)

    def _natural_dtype(self, rows: Rows) -> str:
        if self._recipe.scale:
            return "uint8" if self._recipe.scale == "byte" else self._float_type
        return _dtype_before_scaling(rows, self._recipe, self._maximum)

    def _for_each_pixel(self, values: Array, item: Sequence[int], channel_axis: int | None) -> Array:
        """A value for each channel, laid out as a whole image, because NumPy is slow along short axes."""
        channels = 1 if channel_axis is None else item[channel_axis - 1]
        if values.size not in (1, channels):
            message = f"--mean and --std have {values.size} values, but the number of channels is {channels}"
            raise UsageError(message, "give one value, or one for each channel")
        if channel_axis == CHANNELS_FIRST:
            values = values.reshape(-1, 1, 1)
        if values.size == 1:
            return np.array(values.item(), self._float_type)
        return np.broadcast_to(values, item).astype(self._float_type, order="C")

    def apply(self, block: Array) -> Array:
        """The finished block. It shares memory with `block` only if no value or type changes."""
        block = _before_scaling(block, self._recipe, self._maximum)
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
            levels = np.rint(np.multiply(block, 255 / self._maximum, dtype="float32"))
            return pixels.cast(levels, "uint8", "scaled value", "clip the pixels to the range 0 to 1 first")
        result = block.astype(self._float_type)
        if self._recipe.scale == "unit":
            result /= self._maximum
        else:
            with _unbuffered() if self._offset.ndim else nullcontext():
                result -= self._offset
                result *= self._factor
        return result


@contextmanager
def _unbuffered() -> Iterator[None]:
    """NumPy copies short rows through a buffer, which makes colour a quarter slower. The size is this thread's own."""
    usual_size = np.setbufsize(SMALLEST_BUFFER)
    try:
        yield
    finally:
        np.setbufsize(usual_size)
