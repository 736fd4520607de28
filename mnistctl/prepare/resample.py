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
CHUNK_PIXELS = 2**16 - 1  # padded pixels that `warp` handles at a time, so that an index fits in 16 bits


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
    matrices = _matrices(height, width, degrees, shifts)
    blend = _blend_bytes if images.dtype == np.uint8 else _blend_floats
    line = PAD_BEFORE + width + PAD_AFTER
    step = max(1, CHUNK_PIXELS // ((PAD_BEFORE + height + PAD_AFTER) * line))

    result = np.empty_like(images)
    for start in range(0, count, step):
        chunk = slice(start, start + step)
        coordinates = scratch("coordinates", (2, min(step, count - start), height * width), "float32")
        np.matmul(matrices[:, chunk], _pixel_grid(height, width), out=coordinates)
        if displacements is not None:
            displacements[:, chunk] *= ONE_PIXEL
            coordinates += displacements[:, chunk].reshape(coordinates.shape)
        points = _locate(coordinates, height, width)
        for channel in range(channels):
            padded = _padded(images[chunk, channel], PAD_BEFORE, PAD_AFTER)
            result[chunk, channel] = blend(padded.reshape(-1), line, points).reshape(-1, height, width)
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


@lru_cache(maxsize=4)
def _image_starts(count: int, pixels: int, padded_pixels: int) -> Array:
    """For each output pixel, the flat index at which its padded image starts. Adding a full array is the fastest."""
    starts = np.arange(count).repeat(pixels).reshape(count, pixels) * padded_pixels
    return starts.astype(np.min_scalar_type(count * padded_pixels))


def _matrices(height: int, width: int, degrees: Array, shifts: Array) -> Array:
    """The matrices that map the pixel grid to rows and columns of the padded input: (2, count, 3)."""
    radians = np.radians(degrees)
    cos, sin = np.cos(radians), np.sin(radians)
    down, right = shifts.T
    offset = PAD_BEFORE + 0.5 / ONE_PIXEL  # with half a step more, truncating rounds to the nearest step
    to_row = [cos, sin, (height - 1) / 2 + offset - cos * down - sin * right]
    to_column = [-sin, cos, (width - 1) / 2 + offset + sin * down - cos * right]
    matrices: Array = np.array([to_row, to_column], "float32").transpose(0, 2, 1) * ONE_PIXEL
    return matrices


def _locate(coordinates: Array, height: int, width: int) -> Points:
    """The points at these coordinates, which are overwritten. A point beyond the padding moves onto it."""
    _, count, pixels = coordinates.shape
    for values, side in zip(coordinates, (height, width), strict=True):
        values.clip(np.float32(0), np.float32((PAD_BEFORE + side) * ONE_PIXEL), out=values)

    line = PAD_BEFORE + width + PAD_AFTER
    starts = _image_starts(count, pixels, (PAD_BEFORE + height + PAD_AFTER) * line)
    dtype = np.promote_types(starts.dtype, np.min_scalar_type((PAD_BEFORE + max(height, width)) * ONE_PIXEL))
    fixed_point = scratch("fractions", coordinates.shape, dtype)
    fixed_point[...] = coordinates

    whole = np.right_shift(fixed_point, FRACTION_BITS, out=scratch("first", coordinates.shape, dtype))
    index = whole[0]
    index *= line
    index += whole[1]
    index += starts
    corner = scratch("coordinates", index.shape, np.intp)
    corner[...] = index

    fixed_point &= ONE_PIXEL - 1
    return Points(corner, fixed_point[0], fixed_point[1])


def _blend_bytes(padded: Array, line: int, points: Points) -> Array:
    """Blend 8-bit pixels. Looking pixels up is slow, so each one is fetched with its right neighbour, as 16 bits."""
    values = scratch("second", padded.shape, "uint16")
    values[...] = padded
    pairs = np.multiply(values[1:], 256, out=scratch("first", (len(padded) - 1,), "uint16"))
    pairs |= values[:-1]
    neighbours = scratch("second", (2, *points.corner.shape), "uint16")  # in the upper and the lower line
    pairs.take(points.corner, out=neighbours[0], mode="wrap")  # every index is in range, and this mode checks least
    pairs[line:].take(points.corner, out=neighbours[1], mode="wrap")

    left, right = _split_bytes(neighbours)
    across = _mix(left, right, points.right)

    # A second mix would overflow 16 bits, so the low and the high bytes are mixed separately.
    low, high = (_mix(half[0], half[1], points.down) for half in _split_bytes(across))
    low >>= 8
    high += low
    high += ONE_PIXEL // 2  # so that the division rounds
    high >>= FRACTION_BITS
    return high


def _split_bytes(values: Array) -> tuple[Array, Array]:
    """The low and the high bytes of 16-bit values. The high bytes overwrite `values`."""
    low = np.bitwise_and(values, 255, out=scratch("first", values.shape, "uint16"))
    values >>= 8
    return low, values


def _blend_floats(padded: Array, line: int, points: Points) -> Array:
    """Blend pixels of any other type."""
    dtype = np.result_type(padded.dtype, "float32")
    values = scratch("first", padded.shape, dtype)
    values[...] = padded
    neighbours = scratch("second", (4, *points.corner.shape), dtype)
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
    start *= ONE_PIXEL
    end += start
    return end
