"""Moving the pixels of a batch of images. Every image is 0 beyond its edges.

Images are (count, channels, height, width). `crop` shifts them by whole pixels, and `warp` resamples them bilinearly.
Coordinates are fixed-point numbers, in 256ths of a pixel. So a result is within two grey levels of the exact one, and
8-bit images are blended in integers, which is several times as fast as in floats.

The steps work in place on a few reused arrays, which stay in the processor's cache.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..data import Array
from .scratch import scratch

FRACTION_BITS = 8
ONE_PIXEL = 1 << FRACTION_BITS
# `warp` pads each image with zeros. It needs two lines after the image, so that a point on the first of them
# still has a neighbour to blend with.
PAD_BEFORE, PAD_AFTER = 1, 2
EVEN_BYTES = 0x00FF00FF


class Points(NamedTuple):
    """Where each output pixel lies in the padded input. Each array is (count, height * width)."""

    corner: Array  # the flat index of the neighbour above and to the left
    down: Array  # the distance below that neighbour, in 256ths of a pixel
    right: Array  # the distance to the right of that neighbour


def crop(images: Array, offsets: Array, padding: int) -> Array:
    """New images, cut from the padded ones. `offsets` is (2, count): rows and columns, from -padding to padding."""
    count, channels, height, width = images.shape
    if padding > max(height, width):  # a window that is further out is just as empty
        padding = max(height, width)
        offsets = offsets.clip(-padding, padding)
    padded = _padded(images, padding, padding)

    # A view of every possible window. Each row of a window is one element, which NumPy copies in one step.
    image_step, channel_step, row_step, column_step = padded.strides
    places = 2 * padding + 1
    windows: Array = np.ndarray(
        shape=(count, places, places, channels, height),
        dtype=_row_type(images),
        buffer=padded,
        strides=(image_step, row_step, column_step, channel_step, row_step),
    )
    tops, lefts = offsets + padding
    cropped: Array = np.ascontiguousarray(windows[np.arange(count), tops, lefts])
    return cropped.view(images.dtype).reshape(images.shape)


def warp(images: Array, degrees: Array, shifts: Array, displacements: Array | None = None) -> Array:
    """New images, each rotated anticlockwise about its centre and then shifted. They keep their memory order.

    `degrees` has an angle for each image, and `shifts` has its (down, right) in pixels. `displacements` is
    (2, count, height, width), and is overwritten. It is added to the row and the column that each pixel is read from.
    """
    count, channels, height, width = images.shape
    coordinates = _source_coordinates(height, width, degrees, shifts)
    if displacements is not None:
        displacements *= ONE_PIXEL
        coordinates += displacements.reshape(coordinates.shape)
    points = _locate(coordinates, height, width)

    blend = _blend_bytes if images.dtype == np.uint8 else _blend_floats
    result = np.empty_like(images)
    for channel in range(channels):
        padded = _padded(images[:, channel], PAD_BEFORE, PAD_AFTER)
        result[:, channel] = blend(padded.reshape(-1), padded.shape[-1], points).reshape(count, height, width)
    return result


def _row_type(images: Array) -> str:
    """The type whose one element is a whole row of pixels."""
    return f"V{images.shape[-1] * images.itemsize}"


def _padded(images: Array, before: int, after: int) -> Array:
    """The images with zeros around their last two axes, in a work array."""
    *outer, height, width = images.shape
    padded = scratch("padded", (*outer, before + height + after, before + width + after), images.dtype)
    padded.reshape(-1).view("uint8").fill(0)
    inside = padded[..., before : before + height, before : before + width]
    inside.view(_row_type(images))[...] = np.ascontiguousarray(images).view(_row_type(images))
    return padded


@lru_cache(maxsize=1)
def _pixel_grid(height: int, width: int) -> Array:
    """A column for each pixel: its row and its column, counted from the centre, and a 1."""
    rows, columns = np.indices((height, width)).reshape(2, -1)
    return np.array([rows - (height - 1) / 2, columns - (width - 1) / 2, np.ones(height * width)], "float32")


def _source_coordinates(height: int, width: int, degrees: Array, shifts: Array) -> Array:
    """Each output pixel's row and column in the padded input, in 256ths: (2, count, height * width)."""
    radians = np.radians(degrees)
    cos, sin = np.cos(radians), np.sin(radians)
    down, right = shifts.T
    offset = PAD_BEFORE + 0.5 / ONE_PIXEL  # with half a step more, truncating rounds to the nearest step
    to_row = [cos, sin, (height - 1) / 2 + offset - cos * down - sin * right]
    to_column = [-sin, cos, (width - 1) / 2 + offset + sin * down - cos * right]
    matrices = np.array([to_row, to_column], "float32").transpose(0, 2, 1) * ONE_PIXEL
    coordinates = scratch("coordinates", (2, len(degrees), height * width), "float32")
    np.matmul(matrices, _pixel_grid(height, width), out=coordinates)
    return coordinates


def _locate(coordinates: Array, height: int, width: int) -> Points:
    """The points at these coordinates, which are overwritten. A point beyond the padding moves onto it."""
    fixed_point = scratch("fractions", coordinates.shape, "int32")
    fixed_point[...] = coordinates
    rows, columns = fixed_point
    rows.clip(np.int32(0), np.int32((PAD_BEFORE + height) * ONE_PIXEL), out=rows)
    columns.clip(np.int32(0), np.int32((PAD_BEFORE + width) * ONE_PIXEL), out=columns)

    line = PAD_BEFORE + width + PAD_AFTER
    image_starts = np.arange(len(rows), dtype="int32") * ((PAD_BEFORE + height + PAD_AFTER) * line)
    index, whole_columns = np.right_shift(fixed_point, FRACTION_BITS, out=scratch("blend", fixed_point.shape, "int32"))
    index *= line
    index += whole_columns
    index += image_starts[:, None]
    corner = scratch("coordinates", index.shape, np.intp)
    corner[...] = index

    fixed_point &= ONE_PIXEL - 1
    return Points(corner, rows.view("uint32"), columns.view("uint32"))


def _blend_bytes(padded: Array, line: int, points: Points) -> Array:
    """Blend 8-bit pixels. Looking pixels up is the slow part, so all four neighbours are fetched at once.

    A 32-bit word holds them as bytes: upper left (the lowest), upper right, lower left and lower right.
    """
    words, shifted = scratch("blend", (2, len(padded)), "uint32")
    words[...] = padded
    words[:-1] |= np.left_shift(words[1:], 8, out=shifted[:-1])
    words[:-line] |= np.left_shift(words[line:], 16, out=shifted[:-line])
    neighbours, spare = (array[: points.corner.size].reshape(points.corner.shape) for array in (shifted, words))
    words.take(points.corner, out=neighbours, mode="wrap")  # every index is in range, and this mode checks least

    # The upper and the lower line are blended from left to right at once, each in its own half of the word.
    left = np.bitwise_and(neighbours, EVEN_BYTES, out=spare)
    halves = neighbours.view("uint16")
    halves >>= 8
    lines = _mix(left, neighbours, points.right)

    upper = np.bitwise_and(lines, 0xFFFF, out=spare)
    lines >>= 16
    blended = _mix(upper, lines, points.down)

    # Each mix multiplied by 256. Adding half of the total factor makes the division round.
    blended += ONE_PIXEL * ONE_PIXEL // 2
    blended >>= 2 * FRACTION_BITS
    return blended


def _blend_floats(padded: Array, line: int, points: Points) -> Array:
    """Blend pixels of any other type."""
    dtype = np.result_type(padded.dtype, "float32")
    values = scratch("values", padded.shape, dtype)
    values[...] = padded
    neighbours = scratch("blend", (4, *points.corner.shape), dtype)
    for neighbour, step in zip(neighbours, (0, line, 1, line + 1), strict=True):
        values[step:].take(points.corner, out=neighbour, mode="wrap")

    weight = scratch("weight", points.corner.shape, "float32")
    for fraction in (points.right, points.down):  # four neighbours become two, and then one
        np.divide(fraction, ONE_PIXEL, out=weight, dtype="float32")
        start, neighbours = np.split(neighbours, 2)
        neighbours -= start
        neighbours *= weight
        neighbours += start
    blended: Array = neighbours[0]
    return blended if padded.dtype.kind == "f" else np.rint(blended, out=blended)


def _mix(start: Array, end: Array, fraction: Array) -> Array:
    """`start * (256 - fraction) + end * fraction`, in the memory of `end`. It also overwrites `start`.

    The difference may wrap around, but the sum wraps back.
    """
    end -= start
    end *= fraction
    start <<= FRACTION_BITS
    end += start
    return end
