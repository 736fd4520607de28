"""What pixel values and image axes mean: their scale, exact statistics and lossless casts."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .data import Array, Rows, raw
from .errors import DataError, UsageError

# How far from a whole grey level a scaled pixel may lie and still be that level: four decimals' worth.
LEVEL_TOLERANCE = 0.02
BRIGHT = 64  # pictures on the 0-255 scale have some pixel above this


def white(low: float, high: float) -> int | None:
    """The value of white for pixels in this range: 1 or 255, or None if they are on neither scale.

    Resizing or noise takes pixels on the 0-1 scale a little past 1.
    """
    return None if low < 0 or high > 255 else 1 if high < 2 else 255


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
    fits = (t for t in ("uint8", "int16", "int32") if np.iinfo(t).min <= low and high <= np.iinfo(t).max)
    return next(fits, "int64")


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


def is_one_hot(values: Array) -> bool:
    """Whether each row is zeros and a single 1."""
    return bool(((values == 1).sum(axis=1) == 1).all() and np.count_nonzero(values) == len(values) and values.shape[1])


def channels_last(rows: Rows) -> Rows:
    """The images as (height, width, channels), whichever way they are stored."""
    item = rows.item
    if len(item) == 2:
        return rows.reshape((*item, 1))
    if len(item) == 3 and item[2] <= 4:
        return rows
    if len(item) == 3 and item[0] <= 4:
        return rows.map(lambda block: block.transpose(0, 2, 3, 1), (*item[1:], item[0]))
    raise UsageError(f"items of shape {item} are not pictures", "say what they are with --image-shape, such as 28x28")


@dataclass(frozen=True)
class Summary:
    min: float
    max: float
    mean: float
    std: float
    counts: Array | None  # of each value from 0 to 255, for uint8

    @property
    def white(self) -> int | None:
        return white(self.min, self.max)

    @property
    def unit_mean(self) -> float | None:
        return self.white and self.mean / self.white

    @property
    def unit_std(self) -> float | None:
        return self.white and self.std / self.white


def summarise(rows: Rows) -> Summary:
    """The statistics of at least one pixel, in one pass. The deviation is the population's."""
    if rows.dtype == "uint8":
        counts = sum(map(count_bytes, rows.blocks()), np.zeros(256, "int64"))
        # Python's integers keep the sums exact at any size.
        n, total, squares = (sum(int(c) * value**p for value, c in enumerate(counts)) for p in range(3))
        low, high = np.flatnonzero(counts)[[0, -1]].tolist()
        return Summary(low, high, total / n, math.sqrt((squares * n - total**2) / n**2), counts)
    parts: list[tuple[Any, ...]] = []
    with np.errstate(all="ignore"):
        for block in rows.blocks():
            centred = block.astype("float64").reshape(-1)
            centred -= (centre := centred.mean())
            parts.append((block.min().item(), block.max().item(), block.size, centre, centred @ centred))
        lows, highs, sizes, centres, spreads = zip(*parts, strict=True)
        mean = float(np.average(centres, weights=sizes))
        variance = (sum(spreads) + np.dot(sizes, (np.array(centres) - mean) ** 2)) / sum(sizes)
    if not math.isfinite(variance):
        raise DataError("the pixel values are too large to sum", "check the type that the file declares")
    return Summary(min(lows), max(highs), mean, math.sqrt(variance), None)


def count_bytes(block: Array) -> Array:
    # Pillow counts bytes three times as fast as np.bincount. Reading them as RGBA spreads the long
    # runs of zeros over four tables, so that increments do not wait for each other.
    from PIL import Image

    data = raw(block)
    quads = len(data) // 4
    counts = np.bincount(np.frombuffer(data[quads * 4 :], "uint8"), minlength=256)
    if quads:
        image = Image.frombuffer("RGBA", (quads, 1), data, "raw", "RGBA", 0, 1)  # type: ignore[arg-type]
        counts += np.reshape(image.histogram(), (4, 256)).sum(axis=0)
    return counts
