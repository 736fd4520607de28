"""Bilinear resampling of a batch of images, which are 0 beyond their edges.

Images here are (count, channels, height, width), in any memory order. Coordinates are fixed-point
numbers, in 256ths of a pixel. That puts a result within two grey levels of the exact one, and lets
8-bit images be blended in integers, several times as fast as in floats.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..data import Array

FRACTION_BITS = 8
ONE_PIXEL = 1 << FRACTION_BITS
# Each image gets a frame of zeros: one line before it, and two after it, so that a point on the far
# side of the frame still has a neighbour to blend with.
FRAME_LINES = 3
EVEN_BYTES = 0x00FF00FF


class Points(NamedTuple):
    """Where each output pixel lies among the framed input's pixels. Each array is (count, height * width)."""

    corner: Array  # the flat index of the neighbour above and to the left
    down: Array  # how far below that neighbour, in 256ths
    right: Array  # and how far to its right


def warp(images: Array, degrees: Array, shifts: Array, displacements: Array | None = None) -> Array:
    """New images of the same type, each rotated anticlockwise about its centre and then shifted.

    `degrees` has an angle for each image, and `shifts` its (down, right) in pixels. `displacements`, of shape
    (2, count, height, width), moves the row and the column that each single pixel is taken from.
    """
    count, channels, height, width = images.shape
    coordinates = _source_coordinates(height, width, degrees, shifts)
    if displacements is not None:
        coordinates += displacements.reshape(coordinates.shape) * ONE_PIXEL
    points = _locate(coordinates, height, width)

    blend = _blend_bytes if images.dtype == np.uint8 else _blend_floats
    framed = np.zeros((count, height + FRAME_LINES, width + FRAME_LINES), images.dtype)
    result = np.empty_like(images)
    for channel in range(channels):
        framed[:, 1 : height + 1, 1 : width + 1] = images[:, channel]
        blended = blend(framed.reshape(-1), width + FRAME_LINES, points)
        result[:, channel] = blended.reshape(count, height, width)
    return result


@lru_cache(maxsize=1)
def _pixel_grid(height: int, width: int) -> Array:
    """A column for each pixel: its row and its column, counted from the centre, and a 1."""
    rows, columns = np.indices((height, width)).reshape(2, -1)
    return np.array([rows - (height - 1) / 2, columns - (width - 1) / 2, np.ones(height * width)], "float32")


def _source_coordinates(height: int, width: int, degrees: Array, shifts: Array) -> Array:
    """Each output pixel's row and column in the framed input, in 256ths: (2, count, height * width)."""
    radians = np.radians(degrees)
    cos, sin = np.cos(radians), np.sin(radians)
    down, right = shifts.T
    # One line for the frame, and half a step so that cutting off the fraction rounds to the nearest.
    offset = 1 + 0.5 / ONE_PIXEL
    to_row = [cos, sin, (height - 1) / 2 + offset - cos * down - sin * right]
    to_column = [-sin, cos, (width - 1) / 2 + offset + sin * down - cos * right]
    matrices = np.array([to_row, to_column], "float32").transpose(0, 2, 1) * ONE_PIXEL
    coordinates: Array = matrices @ _pixel_grid(height, width)
    return coordinates


def _locate(coordinates: Array, height: int, width: int) -> Points:
    """The neighbours and fractions for these coordinates. Points beyond the frame move onto it."""
    rows, columns = coordinates.astype("int32")
    rows.clip(np.int32(0), np.int32((height + 1) * ONE_PIXEL), out=rows)
    columns.clip(np.int32(0), np.int32((width + 1) * ONE_PIXEL), out=columns)

    line = width + FRAME_LINES
    image_starts = np.arange(len(rows), dtype="int32") * ((height + FRAME_LINES) * line)
    corner = rows >> FRACTION_BITS
    corner *= line
    corner += columns >> FRACTION_BITS
    corner += image_starts[:, None]

    rows &= ONE_PIXEL - 1
    columns &= ONE_PIXEL - 1
    return Points(corner.astype(np.intp), rows.view("uint32"), columns.view("uint32"))


def _blend_bytes(framed: Array, line: int, points: Points) -> Array:
    """Blend 8-bit pixels. Looking pixels up is the slow part, so all four neighbours are fetched at once.

    A 32-bit word holds them as bytes: upper left (the lowest), upper right, lower left and lower right.
    The steps work in place, so that their arrays stay in the processor's cache.
    """
    pairs = framed[1:].astype("uint16")
    pairs <<= 8
    pairs |= framed[:-1]
    words = pairs[line:].astype("uint32")
    words <<= 16
    words |= pairs[:-line]
    neighbours = words.take(points.corner, mode="wrap")  # all are in range, and this mode checks least

    # Both lines are blended from left to right at once, each in its own half of the word.
    left = neighbours & EVEN_BYTES
    neighbours >>= 8
    neighbours &= EVEN_BYTES
    lines = _mix(left, neighbours, points.right)

    upper = np.bitwise_and(lines, 0xFFFF, out=left)
    lines >>= 16
    blended = _mix(upper, lines, points.down)

    # Each mix multiplied by 256. Adding half of that factor first makes the division round.
    blended += ONE_PIXEL * ONE_PIXEL // 2
    blended >>= 2 * FRACTION_BITS
    return blended


def _mix(start: Array, end: Array, fraction: Array) -> Array:
    """`start * (256 - fraction) + end * fraction`, in the memory of `end`. It also overwrites `start`.

    The difference may wrap around, but the sum wraps back.
    """
    end -= start
    end *= fraction
    start <<= FRACTION_BITS
    end += start
    return end


def _blend_floats(framed: Array, line: int, points: Points) -> Array:
    """Blend pixels of any other type."""
    values = framed.astype(np.result_type(framed.dtype, "float32"), copy=False)
    right = points.right.astype("float32") / ONE_PIXEL
    down = points.down.astype("float32") / ONE_PIXEL

    def along_line(start: int) -> Array:
        left = values[start:].take(points.corner)
        blended: Array = left + (values[start + 1 :].take(points.corner) - left) * right
        return blended

    upper, lower = along_line(0), along_line(line)
    result: Array = upper + (lower - upper) * down
    return result if framed.dtype.kind == "f" else np.rint(result)
