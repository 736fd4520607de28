"""Random variants of images, for files and for training loops alike."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ..data import Array, Rows
from ..threads import parallel_map
from . import resample
from .images import CHANNELS_LAST
from .values import Augmentation

# Pixels that are varied at a time: few enough for the processor's cache, and enough to hide NumPy's
# overheads. It is fixed, so that the variants do not depend on how a source is stored.
PIECE_PIXELS = 100 * 32 * 32
GAUSSIAN_REACH = 4  # standard deviations, as in scipy.ndimage


@dataclass(frozen=True)
class Augmenter:
    """Makes a variant of each image in a block, in the block's own type and order of axes."""

    settings: Augmentation
    white: int
    item: tuple[int, ...]  # the shape of an image
    channel_axis: int | None  # which axis of a block that is, if it has one

    @property
    def piece_size(self) -> int:
        """How many images are best varied at a time."""
        channels = 1 if self.channel_axis is None else self.item[self.channel_axis - 1]
        return max(1, PIECE_PIXELS * channels // math.prod(self.item))

    def vary(self, block: Array, random: np.random.Generator) -> Array:
        """A new array with a variant of each image."""
        size = self.piece_size
        if 0 < len(block) <= size:
            return self._vary_piece(block, random)
        variants = np.empty_like(block)
        for start in range(0, len(block), size):
            variants[start : start + size] = self._vary_piece(block[start : start + size], random)
        return variants

    def vary_all(self, rows: Rows, copies: int, seed: int) -> Rows:
        """Each image's `copies` variants, one after another. They are the same each time that they are read."""
        size = self.piece_size

        def repeated() -> Iterator[Array]:
            for block in rows.batches(max(1, size // copies)):
                originals = np.arange(len(block)).repeat(copies)
                for start in range(0, len(originals), size):
                    yield block[originals[start : start + size]]

        def vary_numbered(numbered: tuple[int, Array]) -> Array:
            number, block = numbered
            return self.vary(block, np.random.default_rng([seed, number]))

        def blocks() -> Iterator[Array]:
            return parallel_map(vary_numbered, enumerate(repeated()))

        return replace(rows, shape=(len(rows) * copies, *rows.item), blocks=blocks)

    def _vary_piece(self, block: Array, random: np.random.Generator) -> Array:
        images = self._channels_first(block)
        images = self._moved(images, random) if self.settings.moves_pixels else images.copy(order="K")
        if self.settings.noise:
            images[...] = self._noisy(images, random)
        if self.settings.flip:
            mirrored = random.random(len(images)) < 0.5
            images[mirrored] = images[mirrored, :, :, ::-1]

        if self.channel_axis == CHANNELS_LAST:
            images = images.transpose(0, 2, 3, 1)
        return np.ascontiguousarray(images).reshape(block.shape)

    def _channels_first(self, block: Array) -> Array:
        """A view of the block as (count, channels, height, width). The steps keep its order in memory."""
        if self.channel_axis == CHANNELS_LAST:
            return block.transpose(0, 3, 1, 2)
        return block.reshape(len(block), -1, *block.shape[-2:])

    def _moved(self, images: Array, random: np.random.Generator) -> Array:
        """Rotation, shift and elastic distortion are one resampling, so that the image is blurred only once."""
        settings = self.settings
        count, _, height, width = images.shape
        degrees = random.uniform(-settings.rotate, settings.rotate, (count,))
        shifts = random.uniform(-settings.shift, settings.shift, (count, 2))
        displacements = None
        if settings.elastic:
            field = random.random((2, count, height, width), "float32") * 2 - 1
            smooth = _blur_matrix(height, settings.smoothness) @ field @ _blur_matrix(width, settings.smoothness)
            displacements = smooth * settings.elastic
        return resample.warp(images, degrees, shifts, displacements)

    def _noisy(self, images: Array, random: np.random.Generator) -> Array:
        """The pixels plus noise, as floats that the images' own type can hold."""
        noise = random.standard_normal(images.shape, "float32") * (self.settings.noise * self.white)
        brightest = min(self.white, 127) if images.dtype == np.int8 else self.white
        noisy: Array = (images + noise).clip(0, brightest)
        return noisy if images.dtype.kind == "f" else np.rint(noisy)


@lru_cache(maxsize=2)
def _blur_matrix(size: int, sigma: float) -> Array:
    """The matrix that blurs along one axis, as scipy.ndimage.gaussian_filter does in constant mode."""
    radius = int(GAUSSIAN_REACH * sigma + 0.5)
    distance = np.arange(size)[:, None] - np.arange(size)
    weights = np.exp(-0.5 * (distance / sigma) ** 2) * (np.abs(distance) <= radius)
    total = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2).sum()
    matrix: Array = (weights / total).astype("float32")
    return matrix
