"""Seeded variants of images. Rotation, shift and elastic distortion are one bilinear resampling."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .. import pixels
from ..data import Array, Rows
from ..errors import UsageError
from ..threads import parallel_map
from .recipe import Augment

BATCH_PIXELS = 1 << 16  # fixed, so that the result does not depend on the source's blocks; fits the cache


def smoother(size: int, sigma: float) -> Array:
    """The matrix that blurs along one axis, as scipy.ndimage.gaussian_filter does in constant mode."""
    radius = int(4 * sigma + 0.5)
    distance = np.arange(size)[:, None] - np.arange(size)
    total = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2).sum()
    matrix: Array = np.exp(-0.5 * (distance / sigma) ** 2) * (np.abs(distance) <= radius) / total
    return matrix.astype("float32")


def origins(height: int, width: int, degrees: Array, shifts: Array) -> Array:
    """For each output pixel, its (row, column) in the input: shape (2, images, height * width)."""
    centre = np.array([height - 1, width - 1])[:, None] / 2
    grid = np.vstack([np.indices((height, width)).reshape(2, -1) - centre, np.ones(height * width)])
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    down, right = shifts.T
    to_row = [cos, sin, centre[0] - cos * down - sin * right]
    to_column = [-sin, cos, centre[1] + sin * down - cos * right]
    places: Array = np.array([to_row, to_column], "float32").transpose(0, 2, 1) @ grid.astype("float32")
    return places


def resample(images: Array, places: Array) -> Array:
    """Bilinear samples of (images, height, width, channels), which are 0 beyond their edges."""
    count, height, width, channels = images.shape
    padded = np.zeros((channels, count, height + 3, width + 3), np.result_type(images.dtype, "float32"))
    padded[:, :, 1:-2, 1:-2] = images.transpose(3, 0, 1, 2)
    down, right = places[0].clip(-1, height), places[1].clip(-1, width)
    row, column = np.floor(down), np.floor(right)
    down -= row
    right -= column
    stride = width + 3
    at = (row * stride + column).astype(np.intp)
    at += np.arange(count)[:, None] * ((height + 3) * stride) + stride + 1
    planes = []
    for plane in padded.reshape(channels, -1):
        upper, upper_right, lower, lower_right = (plane[o:].take(at, mode="clip") for o in (0, 1, stride, stride + 1))
        upper += (upper_right - upper) * right
        lower += (lower_right - lower) * right
        upper += (lower - upper) * down
        planes.append(upper)
    return np.stack(planes, axis=-1).reshape(images.shape)


def augment(source: Rows, settings: Augment, copies: int, seed: int, white: int | None) -> Rows:
    """Each image's `copies` variants, one after another, in the source's own type and layout."""
    if white is None:
        raise UsageError("--augment needs pixels from 0 to 255 or from 0 to 1", "augment before standardising")
    rows = pixels.channels_last(source)
    height, width, _ = rows.item
    blur = [smoother(size, settings.smoothness) for size in (height, width) if settings.elastic]
    step = max(1, BATCH_PIXELS // (height * width))

    def vary(numbered: tuple[int, Array]) -> Array:
        number, batch = numbered
        random, count = np.random.default_rng([seed, number]), len(batch)
        if settings.rotate or settings.shift or settings.elastic:
            degrees = random.uniform(-settings.rotate, settings.rotate, count)
            places = origins(height, width, degrees, random.uniform(-settings.shift, settings.shift, (count, 2)))
            if settings.elastic:
                field = random.random((2, count, height, width), "float32") * 2 - 1
                places += (blur[0] @ field @ blur[1]).reshape(places.shape) * settings.elastic
            batch = resample(batch, places)
        if settings.noise:
            batch = batch + random.standard_normal(batch.shape, "float32") * (settings.noise * white)
        batch = batch.clip(0, min(white, 127) if rows.dtype == "int8" else white)
        return (np.rint(batch) if "int" in rows.dtype else batch).astype(rows.dtype)

    def repeated() -> Iterator[Array]:
        for batch in rows.batches(max(1, step // copies)):
            for start in range(0, len(batch) * copies, step):
                yield batch[np.arange(start, min(start + step, len(batch) * copies)) // copies]

    shape = (len(rows) * copies, *rows.item)
    varied = replace(rows, shape=shape, blocks=lambda: parallel_map(vary, enumerate(repeated())))
    if len(source.item) == 3 and source.item != rows.item:
        return varied.map(lambda block: block.transpose(0, 3, 1, 2), source.item)
    return varied.reshape(source.item)
