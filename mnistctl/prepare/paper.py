"""Finding a sheet of paper on a darker desk.

A sheet is the largest light area of the photo, if that area is nearly solid and nearly a rectangle. A light character
on a dark background is neither.
"""

from typing import NamedTuple

import numpy as np

from ..data import Array
from .morphology import bounding_box, components, dilated, from_grid, to_grid

MIN_CONTRAST = 0.08  # between the mean brightness of the paper and of the desk, from 0 to 1
MAX_COVER = 0.9  # of the photo; a larger sheet leaves too little desk to matter
MIN_SOLIDITY = 0.8  # the share of a sheet that is bare paper
MIN_RECTANGULARITY = 0.9  # the share of the smallest rectangle around it that a sheet fills; an ellipse fills 0.79
MIN_ASPECT = 0.45  # the short side divided by the long side; a narrower shape may be a thick 1
MIN_SIDE = 14  # cells of the grid; the shape of anything smaller cannot be judged
ANGLES = np.radians(np.arange(0, 90, 2))  # the rotations that are tried for the smallest rectangle
# A sheet is certain if the desk surrounds it, it covers at most this share of the photo,
CERTAIN_COVER = 0.5
# and it has this share of the light cells. Otherwise it may be the lit part of a page, or the inside of a character.
CERTAIN_SHARE = 0.8


class Sheet(NamedTuple):
    image: Array  # the part of the photo around the sheet
    area: Array  # a mask of the sheet in that part, without its edges
    is_certain: bool


def find_sheet(photo: Array) -> Sheet | None:
    """The sheet in a photo whose pixels are from 0 to 1, or None if there is no sheet."""
    cells = to_grid(photo)
    threshold = _otsu_threshold(cells)
    if sheet := _sheet_above(threshold, photo, cells):
        return sheet
    # On a pale or patterned desk, the first threshold may only divide the desk's own shades.
    return _sheet_above(_otsu_threshold(cells[cells > threshold]), photo, cells)


def _sheet_above(threshold: float, photo: Array, cells: Array) -> Sheet | None:
    light = cells > threshold
    if not 0 < light.mean() <= MAX_COVER:
        return None
    rough = _largest(light)
    is_surrounded = rough[1:-1, 1:-1].sum() == rough.sum()
    is_certain = is_surrounded and rough.mean() <= CERTAIN_COVER and rough.sum() >= CERTAIN_SHARE * light.sum()

    # A small sheet covers too few cells to show its shape, so look again more closely.
    image = photo[_with_margin(bounding_box(from_grid(rough, photo.shape)))]
    paper = _largest(to_grid(image) > threshold)
    sheet = _filled(paper)
    if sheet.mean() > MAX_COVER or paper.sum() <= MIN_SOLIDITY * sheet.sum() or not _is_rectangle(sheet):
        return None
    area = from_grid(~dilated(~sheet), image.shape)
    box = bounding_box(area)
    return Sheet(image[box], area[box], bool(is_certain))


def _largest(mask: Array) -> Array:
    return max(components(mask), key=np.sum, default=mask)


def _with_margin(box: tuple[slice, slice]) -> tuple[slice, ...]:
    margin = max(side.stop - side.start for side in box) // 4
    return tuple(slice(max(0, side.start - margin), side.stop + margin) for side in box)


def _otsu_threshold(cells: Array) -> float:
    """The brightness that best divides the cells into a dark and a light group. Infinite if the groups are alike."""
    values = np.sort(cells, axis=None).astype("float64")
    if len(values) < 2 or values[-1] - values[0] < MIN_CONTRAST:
        return np.inf
    dark_counts = np.arange(1, len(values))
    light_counts = dark_counts[::-1]
    dark_sums = values.cumsum()[:-1]
    contrasts = (values.sum() - dark_sums) / light_counts - dark_sums / dark_counts
    best = np.argmax(dark_counts * light_counts * contrasts**2)
    return float(values[best : best + 2].mean()) if contrasts[best] >= MIN_CONTRAST else np.inf


def _filled(mask: Array) -> Array:
    """The mask, and every cell that has some of the mask above, below, to its left and to its right."""
    filled = np.ones_like(mask)
    for turns in range(4):
        filled &= np.rot90(np.logical_or.accumulate(np.rot90(mask, turns)), -turns)
    return filled


def _is_rectangle(mask: Array) -> bool:
    """Whether the mask is a broad rectangle at some angle. The rectangle may run off the image."""
    rows, columns = np.indices(mask.shape).reshape(2, -1, 1)
    cos, sin = np.cos(ANGLES), np.sin(ANGLES)
    positions = np.array([rows * cos + columns * sin, columns * cos - rows * sin])  # (axis, cell, angle)
    own = positions[:, mask.reshape(-1)]
    starts, ends = own.min(axis=1, keepdims=True), own.max(axis=1, keepdims=True)
    areas = ((starts <= positions) & (positions <= ends)).all(axis=0).sum(axis=0)
    best = areas.argmin()
    short, long = np.sort((ends - starts)[:, 0, best]) + 1
    return bool(mask.sum() >= MIN_RECTANGULARITY * areas[best] and short >= max(MIN_SIDE, MIN_ASPECT * long))
