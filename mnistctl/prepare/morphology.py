"""Operations on the shapes in one image, which is an array of (height, width)."""

import math
from collections.abc import Iterator

import numpy as np
from PIL import Image

from ..data import Array

GRID = 64  # shapes are traced on a grid of at most this many cells per side, which also bridges small gaps


def bounding_box(mask: Array) -> tuple[slice, slice]:
    """The rows and columns that hold all of a mask, which is not empty."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def window_max(values: Array, size: int) -> Array:
    """The maximum of each `size` by `size` window that fits in the image. The result is `size - 1` smaller."""
    for _ in range(2):  # down, and then across
        covered = 1
        while covered < size:
            step = min(covered, size - covered)
            values = np.maximum(values[:-step], values[step:])
            covered += step
        values = values.T
    return values


def dilated(mask: Array, outside: bool = False) -> Array:
    """The mask, grown by one pixel. `outside` is its value beyond the image."""
    return window_max(np.pad(mask, 1, constant_values=outside), 3)


def to_grid(image: Array) -> Array:
    """The mean of each cell of the grid."""
    return np.asarray(Image.fromarray(image.astype("float32", copy=False)).reduce(_cell_side(image.shape)))


def from_grid(cells: Array, shape: tuple[int, ...]) -> Array:
    """An image of this shape, in which each pixel has the value of its cell."""
    side = _cell_side(shape)
    return cells.repeat(side, axis=0).repeat(side, axis=1)[: shape[0], : shape[1]]


def _cell_side(shape: tuple[int, ...]) -> int:
    return math.ceil(max(shape) / GRID)


def components(mask: Array) -> Iterator[Array]:
    """A mask for each group of pixels that touch by a side or a corner."""
    padded = np.pad(mask, 1)  # so that a step sideways never reaches another row
    line = padded.shape[1]
    steps = [down + right for down in (-line, 0, line) for right in (-1, 0, 1)]
    unvisited = set(np.flatnonzero(padded).tolist())
    while unvisited:
        group = [unvisited.pop()]
        for place in group:  # the loop also visits the places that it appends
            found = unvisited.intersection([place + step for step in steps])
            group += found
            unvisited -= found
        component = np.zeros_like(padded)
        component.flat[group] = True
        yield component[1:-1, 1:-1]


def scaled_to(image: Array, longer_side: int) -> Array:
    """The image resized, with its aspect ratio kept."""
    scale = longer_side / max(image.shape)
    height, width = (max(1, round(side * scale)) for side in image.shape)
    resampling = Image.Resampling.HAMMING if scale < 1 else Image.Resampling.BILINEAR
    return np.asarray(Image.fromarray(image).resize((width, height), resampling))
