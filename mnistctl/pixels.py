"""What pixel values and image axes mean: their scale, exact statistics and lossless casts."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .data import Array, Rows, raw
from .errors import DataError, UsageError

# How far from a whole grey level a scaled pixel may lie and still be that level: four decimals' worth.
LEVEL_TOLERANCE = 0.02
BRIGHT = 64  # pictures on the 0-255 scale have some pixel above this
MAX_CHANNELS = 4  # red, green, blue and alpha; a longer axis is a height or a width
LEVELS = 256  # the values that a byte can take


def white(low: float, high: float) -> int | None:
    """The value of white for pixels in this range: 1 or 255, or None if they are on neither scale.

    Resizing or noise takes pixels on the 0-1 scale a little past 1.
    """
    if low < 0 or high > 255:
        return None
    return 1 if high < 2 else 255


def extent(rows: Rows) -> tuple[float, float]:
    """The range of the values, with 0 in it. Bytes are read only until one is bright."""
    low = high = 0.0
    for block in rows.blocks():
        low, high = min(low, float(block.min())), max(high, float(block.max()))
        if rows.dtype == "uint8" and high >= BRIGHT:
            break
    return low, high


def narrowest(low: float, high: float) -> str:
    """The first of IDX's integer types that holds the range, or int64."""
    for dtype in ("uint8", "int16", "int32"):
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return dtype
    return "int64"


def cast(values: Array, dtype: str, what: str, hint: str = "choose a wider type") -> Array:
    """`values` as `dtype`. Fractions may round to a shorter float; nothing may wrap or truncate."""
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
    """The images as uint8 from 0 to 255. Reading them raises `UsageError` if that would lose anything."""
    if rows.dtype == "uint8":
        return rows
    factor = 255 if rows.dtype.startswith("float") and white(*extent(rows)) == 1 else 1

    def level(block: Array) -> Array:
        scaled = np.multiply(block, factor, dtype="float64")
        levels = np.rint(scaled).clip(0, 255)
        if (off := np.abs(scaled - levels) > LEVEL_TOLERANCE).any():
            raise UsageError(
                f"the pixel value {block[off][0]} is not one of the 256 grey levels",
                "keep such values in npz, npy, hdf5 or csv",
            )
        return levels

    return rows.map(level, dtype="uint8")


def fingerprints(block: Array, dtype: str) -> Array:
    """128 bits of each image's hash. Equal images have equal ones, if they are taken in the same `dtype`."""
    values = (block + np.zeros(1, dtype)).tobytes()  # adding zero also turns -0.0 into 0.0
    size = len(values) // len(block)
    hashes = [hashlib.sha256(values[start : start + size]).digest()[:16] for start in range(0, len(values), size)]
    return np.frombuffer(b"".join(hashes), "S16")


def channel_axis(item: tuple[int, ...]) -> int | None:
    """Which axis of an image of this shape holds its channels: 2, 0, or None if none does."""
    if len(item) != 3:
        return None
    if item[2] <= MAX_CHANNELS:
        return 2
    return 0 if item[0] <= MAX_CHANNELS else None


def channels_last(rows: Rows) -> Rows:
    """The images as (height, width, channels), whichever way they are stored."""
    item = rows.item
    if len(item) == 2:
        return rows.reshape((*item, 1))
    axis = channel_axis(item)
    if axis is None:
        raise UsageError(
            f"items of shape {item} are not pictures", "say what they are with --image-shape, such as 28x28"
        )
    if axis == 0:
        return rows.map(lambda block: block.transpose(0, 2, 3, 1), (*item[1:], item[0]))
    return rows


@dataclass(frozen=True)
class Summary:
    """Exact statistics of some pixels. The standard deviation is the population's."""

    min: float
    max: float
    mean: float
    std: float
    counts: Array | None  # of each value from 0 to 255, for uint8
    white: int | None  # of the whole image: a dark channel is on the same scale as the others
    channels: tuple["Summary", ...] = ()  # one for each channel of colour images; none for grey

    @property
    def unit_mean(self) -> float | None:
        """The mean on the 0-1 scale, or None if the pixels are on no known scale."""
        return None if self.white is None else self.mean / self.white

    @property
    def unit_std(self) -> float | None:
        """The standard deviation on the 0-1 scale, or None if the pixels are on no known scale."""
        return None if self.white is None else self.std / self.white


def summarise(rows: Rows) -> Summary:
    """The statistics of at least one pixel, overall and for each colour channel, in one pass."""
    whole, channels = _summarise_bytes(rows) if rows.dtype == "uint8" else _summarise_numbers(rows)
    if len(channels) == 1:
        return whole
    return replace(whole, channels=tuple(replace(channel, white=whole.white) for channel in channels))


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
    return Summary(low, high, total / size, math.sqrt(variance), counts, white(low, high))


class _Moments(NamedTuple):
    """What is kept of one block's pixels. Sums about its own mean lose no precision to a large offset."""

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
    return Summary(low, high, mean, math.sqrt(variance), None, white(low, high))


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
