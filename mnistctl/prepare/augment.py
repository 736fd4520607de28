"""Random augmentation of images, for output files and for training loops."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ..data import Array, Rows
from ..threads import parallel_map
from . import resample
from .images import CHANNELS_LAST
from .scratch import scratch
from .values import Augmentation

# How many pixels are augmented at a time: few enough for the processor's cache, and enough to hide NumPy's
# overhead. The number is fixed, so that the result does not depend on how a source is stored.
PIECE_PIXELS = 100 * 32 * 32
GAUSSIAN_RADIUS = 4  # standard deviations, as in scipy.ndimage


@dataclass(frozen=True)
class Augmenter:
    """Augments each image in a block. The result has the block's type and order of axes."""

    settings: Augmentation
    max_value: int  # of a pixel: 1 or 255
    item: tuple[int, ...]  # the shape of an image
    channel_axis: int | None  # the axis of a block that holds the channels, if there is one

    @property
    def piece_size(self) -> int:
        """How many images are augmented at a time."""
        channels = 1 if self.channel_axis is None else self.item[self.channel_axis - 1]
        return max(1, PIECE_PIXELS * channels // math.prod(self.item))

    def augment(self, block: Array, random: np.random.Generator) -> Array:
        """A new array with each image augmented."""
        size = self.piece_size
        if 0 < len(block) <= size:
            return self._augment_piece(block, random)
        result = np.empty_like(block)
        for start in range(0, len(block), size):
            result[start : start + size] = self._augment_piece(block[start : start + size], random)
        return result

    def augment_all(self, rows: Rows, copies: int, seed: int) -> Rows:
        """Augmented `copies` of each image, one after another. They are the same each time that they are read."""
        size = self.piece_size

        def repeated() -> Iterator[Array]:
            for block in rows.batches(max(1, size // copies)):
                originals = np.arange(len(block)).repeat(copies)
                for start in range(0, len(originals), size):
                    yield block[originals[start : start + size]]

        def augment_numbered(numbered: tuple[int, Array]) -> Array:
            number, block = numbered
            return self.augment(block, np.random.default_rng([seed, number]))

        def blocks() -> Iterator[Array]:
            return parallel_map(augment_numbered, enumerate(repeated()))

        return replace(rows, shape=(len(rows) * copies, *rows.item), blocks=blocks)

    def _augment_piece(self, block: Array, random: np.random.Generator) -> Array:
        settings = self.settings
        block = np.ascontiguousarray(block)
        result = self._warped(block, random) if settings.moves_pixels else block
        if settings.crop:
            offsets = random.integers(-settings.crop, settings.crop, (2, len(block)), endpoint=True)
            cropped = resample.crop(self._whole_pixels(result), offsets, settings.crop)
            result = cropped.view(block.dtype).reshape(block.shape)
        if result is block:
            result = block.copy()  # the remaining steps work in place
        if settings.noise:
            self._add_noise(self._channels_first(result), random)
        if settings.flip:
            images = self._whole_pixels(result)
            chosen = random.random(len(images)) < 0.5
            images[chosen] = images[chosen, ..., ::-1]
        return result

    def _channels_first(self, block: Array) -> Array:
        """A view of the block as (count, channels, height, width)."""
        if self.channel_axis == CHANNELS_LAST:
            return block.transpose(0, 3, 1, 2)
        return block.reshape(len(block), -1, *block.shape[-2:])

    def _whole_pixels(self, block: Array) -> Array:
        """The same view, but contiguous: the channels of a pixel that are stored together are one element."""
        if self.channel_axis == CHANNELS_LAST:
            block = block.view(f"V{block.shape[CHANNELS_LAST] * block.itemsize}")
        return self._channels_first(block)

    def _warped(self, block: Array, random: np.random.Generator) -> Array:
        """Rotation, shift and elastic distortion are one resampling, so that the image is blurred only once."""
        settings = self.settings
        images = self._channels_first(block)
        count, _, height, width = images.shape
        degrees = random.uniform(-settings.rotate, settings.rotate, (count,))
        shifts = random.uniform(-settings.shift, settings.shift, (count, 2))
        displacements = self._displacements((2, count, height, width), random) if settings.elastic else None
        warped = resample.warp(images, degrees, shifts, displacements)
        if self.channel_axis == CHANNELS_LAST:
            warped = warped.transpose(0, 2, 3, 1)
        return np.ascontiguousarray(warped).reshape(block.shape)

    def _displacements(self, shape: tuple[int, ...], random: np.random.Generator) -> Array:
        """How far elastic distortion moves each pixel: blurred uniform noise."""
        field, half_blurred = scratch("random", (2, *shape), "float32")
        random.random(dtype="float32", out=field)
        field *= 2
        field -= 1
        np.matmul(_blur_matrix(shape[-2], self.settings.smoothness), field, out=half_blurred)
        np.matmul(half_blurred, _blur_matrix(shape[-1], self.settings.smoothness), out=field)
        field *= self.settings.elastic
        displacements: Array = field
        return displacements

    def _add_noise(self, images: Array, random: np.random.Generator) -> None:
        noise = random.standard_normal(dtype="float32", out=scratch("random", images.shape, "float32"))
        noise *= self.settings.noise * self.max_value
        noisy = np.add(images, noise, out=scratch("first", images.shape, np.result_type(images, noise)))
        noisy.clip(0, min(self.max_value, 127) if images.dtype == np.int8 else self.max_value, out=noisy)
        images[...] = noisy if images.dtype.kind == "f" else np.rint(noisy, out=noisy)


@lru_cache(maxsize=2)
def _blur_matrix(size: int, sigma: float) -> Array:
    """The matrix that blurs along one axis, as scipy.ndimage.gaussian_filter does in constant mode."""
    radius = int(GAUSSIAN_RADIUS * sigma + 0.5)
    distance = np.arange(size)[:, None] - np.arange(size)
    weights = np.exp(-0.5 * (distance / sigma) ** 2) * (np.abs(distance) <= radius)
    total = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2).sum()
    matrix: Array = (weights / total).astype("float32")
    return matrix
