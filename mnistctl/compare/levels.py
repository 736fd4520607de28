"""Putting pixels on the 0-255 scale, whether they were saved as bytes or divided by 255 or 256."""

from typing import NamedTuple

import numpy as np

from ..data import Array
from ..pixels import LEVEL_TOLERANCE, max_value

_BRIGHTEST = 255


class Levels(NamedTuple):
    """A block of flat images."""

    values: Array  # uint8; a row means nothing unless that image is exact
    is_exact: Array  # for each image, whether all its pixels are whole levels


class Scale:
    """The scale of one split. It is decided by the first block that has a value other than 0 and 1.

    Until then, the images are black and white, and 1 means white.
    """

    def __init__(self) -> None:
        self._factors = (255, 256, 1)  # the most likely first
        self._is_decided = False

    @property
    def factor(self) -> int:
        """What the pixels are multiplied by."""
        return self._factors[0]

    def levels(self, images: Array) -> Levels:
        """Each image is tried with every factor, because a split may have been joined from two sources."""
        if not self._is_decided and (images.max() > 1 or ((images != 0) & (images != 1)).any()):
            self._factors, self._is_decided = _likely_factors(images), True
        if images.dtype == np.uint8 and self.factor == 1:
            return Levels(images, np.ones(len(images), bool))
        values, is_exact = _rounded(images, self.factor)
        for factor in self._factors[1:]:
            [rest] = np.nonzero(~is_exact)
            values[rest], is_exact[rest] = _rounded(images[rest], factor)
        return Levels(values, is_exact)


def _likely_factors(images: Array) -> tuple[int, int, int]:
    if max_value(images.min(), images.max()) != 1:
        return 1, 255, 256
    by_255, by_256 = (np.abs(_scaled(images, factor) - _rounded(images, factor).values).max() for factor in (255, 256))
    return (256, 255, 1) if by_256 < min(by_255, LEVEL_TOLERANCE) else (255, 256, 1)


def _scaled(images: Array, factor: int) -> Array:
    with np.errstate(over="ignore"):
        scaled: Array = np.multiply(images, factor, dtype="float32")
    return scaled


def _rounded(images: Array, factor: int) -> Levels:
    scaled = _scaled(images, factor)
    levels = np.rint(scaled).clip(0, _BRIGHTEST)
    tolerance = _BRIGHTEST * np.finfo("float16").eps / 2 if images.dtype == np.float16 else LEVEL_TOLERANCE
    # Black must be exactly 0. Otherwise all images with very small values would be equal.
    is_level = np.abs(scaled - levels) <= np.minimum(levels, tolerance)
    return Levels(levels.astype("uint8"), is_level.all(axis=1))
