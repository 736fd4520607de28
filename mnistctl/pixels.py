"""Pixel values and image axes: their scale, their channels, exact statistics and lossless casts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from . import limits
from .data import Array, Rows, raw
from .errors import DataError, UsageError

# A scaled pixel counts as a whole grey level if it is this close to one. That allows for rounding to four decimals.
LEVEL_TOLERANCE = 0.02
BRIGHT = 64  # images on the 0-255 scale have some pixel above this
LEVELS = 256  # the values that a byte can take
MID_GREY = 128  # shown behind transparent pixels, because both dark and light ink stand out on it

# Numbers of channels
GREY, RGB = 1, 3
WITH_ALPHA = (2, 4)
LUMA = np.array([19595, 38470, 7471], "float32") / 65536  # from RGB to grey: ITU-R 601, rounded as Pillow does


def max_value(low: float, high: float) -> int | None:
    """The maximum pixel value of the scale that this range is on: 1 or 255, or None if it is on neither.

    Resizing or noise can take pixels on the 0-1 scale a little past 1.
    """
    if low < 0 or high > 255:
        return None
    return 1 if high < 2 else 255


def extent(rows: Rows) -> tuple[float, float]:
    """The lowest and the highest value, widened to include 0. For uint8, reading stops at the first bright pixel."""
    low = high = 0.0
    for block in rows.blocks():
        low, high = min(low, float(block.min())), max(high, float(block.max()))
        if rows.dtype == "uint8" and high >= BRIGHT:
            break
    return low, high


def narrowest(low: float, high: float) -> str:
    """The smallest of IDX's integer types that holds the range, or else int64."""
    for dtype in ("uint8", "int16", "int32"):
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return dtype
    return "int64"


def cast(values: Array, dtype: str, what: str, hint: str = "choose a wider type") -> Array:
    """`values` as `dtype`. A float may be rounded to a shorter float. Any other change raises `UsageError`."""
    with np.errstate(all="ignore"):
        result = values.astype(dtype, copy=False)
    if np.can_cast(values.dtype, dtype):
        return result
    rounding = values.dtype.kind == result.dtype.kind == "f"
    changed = np.isinf(result) if rounding else result != values
    if changed.any():
        raise UsageError(f"{dtype} cannot hold the {what} {values[changed][0]}", hint)
    return result


def grey_levels(rows: Rows) -> Rows:
    """The images as uint8 from 0 to 255. Reading them raises `UsageError` if that would change a pixel."""
    if rows.dtype == "uint8":
        return rows
    factor = 255 if rows.dtype.startswith("float") and max_value(*extent(rows)) == 1 else 1

    def to_levels(block: Array) -> Array:
        scaled = np.multiply(block, factor, dtype="float64")
        levels = np.rint(scaled).clip(0, 255)
        inexact = block[np.abs(scaled - levels) > LEVEL_TOLERANCE]
        if inexact.size:
            raise UsageError(
                f"the pixel value {inexact[0]} is not one of the 256 grey levels",
                "to keep such values, write npz, npy, hdf5 or csv",
            )
        return levels

    return rows.map(to_levels, dtype="uint8")


def displayable(block: Array) -> Array:
    """Images of any type and channels as 8-bit RGB, channels last. Pixels on an unknown scale are stretched."""
    values = block_channels_last(block).astype("float64")
    low, high = values.min(), values.max()
    top = max_value(low, high)
    black, span = (0, top) if top else (low, (high - low) or 1)
    levels = np.rint((values - black) * (255 / span)).clip(0, 255)
    if levels.shape[-1] in WITH_ALPHA:
        colour, opacity = levels[..., :-1], levels[..., -1:] / 255
        levels = MID_GREY + (colour - MID_GREY) * opacity
    rgb: Array = levels.astype("uint8").repeat(RGB // levels.shape[-1], axis=-1)
    return rgb


def channel_axis(item: tuple[int, ...]) -> int | None:
    """Which axis of an image of this shape holds its channels: 2, 0, or None if none does."""
    if len(item) != 3:
        return None
    if item[2] <= limits.CHANNELS:
        return 2
    return 0 if item[0] <= limits.CHANNELS else None


def channels_last(rows: Rows) -> Rows:
    """The images as (height, width, channels), whichever way they are stored."""
    item = rows.item
    if len(item) == 2:
        return rows.reshape((*item, 1))
    axis = channel_axis(item)
    if axis is None:
        raise UsageError(f"items of shape {item} are not images", "give their shape, such as --image-shape 28x28")
    if axis == 0:
        return rows.map(lambda block: block.transpose(0, 2, 3, 1), (*item[1:], item[0]))
    return rows


def block_channels_last(block: Array) -> Array:
    """One block as (count, height, width, channels). The blocks of a source of mixed image files can differ."""
    return channels_last(Rows.of(block)).read()


@dataclass(frozen=True)
class Summary:
    """Exact statistics of some pixels. `std` is the population standard deviation."""

    min: float
    max: float
    mean: float
    std: float
    counts: Array | None  # of each value from 0 to 255, for uint8
    max_value: int | None  # the scale's maximum, 1 or 255; a dark channel has the same one as the whole image
    channels: tuple["Summary", ...] = ()  # one for each channel of colour images; none for grey

    @property
    def unit_mean(self) -> float | None:
        """The mean on the 0-1 scale, or None if the pixels are on no known scale."""
        return None if self.max_value is None else self.mean / self.max_value

    @property
    def unit_std(self) -> float | None:
        """The standard deviation on the 0-1 scale, or None if the pixels are on no known scale."""
        return None if self.max_value is None else self.std / self.max_value


def summarise(rows: Rows) -> Summary:
    """The statistics of at least one pixel, overall and for each colour channel, in one pass."""
    whole, channels = _summarise_bytes(rows) if rows.dtype == "uint8" else _summarise_numbers(rows)
    if len(channels) == 1:
        return whole
    return replace(whole, channels=tuple(replace(channel, max_value=whole.max_value) for channel in channels))


def _planes(block: Array) -> list[Array]:
    """A block's pixels as one array for each channel. Grey images have one."""
    axis = channel_axis(block.shape[1:])
    return [block] if axis is None else list(np.moveaxis(block, axis + 1, 0))


def _summarise_bytes(rows: Rows) -> tuple[Summary, list[Summary]]:
    """The summaries of all pixels and of each channel, from a count of each of the 256 values."""
    counts = np.zeros(LEVELS, "int64")  # the first sum gives it a row for each channel
    for block in rows.blocks():
        counts = counts + [count_bytes(np.ascontiguousarray(plane)) for plane in _planes(block)]
    return _from_counts(counts.sum(axis=0)), [_from_counts(channel) for channel in counts]


def _from_counts(counts: Array) -> Summary:
    # Python's integers keep the sums exact at any size.
    tally = list(enumerate(counts.tolist()))
    size = sum(count for _, count in tally)
    total = sum(value * count for value, count in tally)
    squares = sum(value**2 * count for value, count in tally)
    variance = (squares * size - total**2) / size**2
    low, high = np.flatnonzero(counts)[[0, -1]].tolist()
    return Summary(low, high, total / size, math.sqrt(variance), counts, max_value(low, high))


class _Moments(NamedTuple):
    """The statistics of one block. Deviations are from the block's own mean, so a large offset costs no precision."""

    low: float
    high: float
    size: int
    mean: float
    squared_deviations: float

    @classmethod
    def of(cls, values: Array) -> "_Moments":
        centred = values.astype("float64", order="C").reshape(-1)
        mean = centred.mean()
        centred -= mean
        return cls(values.min().item(), values.max().item(), values.size, mean, float(centred @ centred))


def _summarise_numbers(rows: Rows) -> tuple[Summary, list[Summary]]:
    """The summaries of all pixels and of each channel, for any type of number."""
    with np.errstate(all="ignore"):
        by_block = [[_Moments.of(plane) for plane in _planes(block)] for block in rows.blocks()]
        whole = _from_moments([moments for block in by_block for moments in block])
        return whole, [_from_moments(channel) for channel in zip(*by_block, strict=True)]


def _from_moments(parts: Sequence[_Moments]) -> Summary:
    lows, highs, sizes, means, squared_deviations = zip(*parts, strict=True)
    mean = float(np.average(means, weights=sizes))
    between_parts = np.dot(sizes, (np.array(means) - mean) ** 2)
    variance = (sum(squared_deviations) + between_parts) / sum(sizes)
    if not math.isfinite(variance):
        raise DataError("the pixel values are too large to sum", "check the type that the file declares")
    low, high = min(lows), max(highs)
    return Summary(low, high, mean, math.sqrt(variance), None, max_value(low, high))


def count_bytes(block: Array) -> Array:
    """How often each of the 256 values occurs in a contiguous block of uint8."""
    # Pillow counts bytes three times as fast as np.bincount. Reading them as RGBA spreads the long
    # runs of zeros over four tables, so that increments do not wait for each other.
    from PIL import Image

    data = raw(block)
    quads = len(data) // 4
    left_over = np.frombuffer(data[quads * 4 :], "uint8")
    counts = np.bincount(left_over, minlength=LEVELS)
    if quads:
        image = Image.frombuffer("RGBA", (quads, 1), data, "raw", "RGBA", 0, 1)  # type: ignore[arg-type]
        counts += np.reshape(image.histogram(), (4, LEVELS)).sum(axis=0)
    return counts
