"""Finding the one character in a photo or a drawing.

The paper is estimated by closing every mark narrower than a window, which follows uneven light and even
the edge of a shadow. What is darker than that paper is ink. Specks, and the table around the paper, are
then told from the character by their size and place.

Pictures here are float32, (height, width), from 0 for black to 1 for white.
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from ..data import Array

WIDEST_STROKE = 1 / 3  # of the picture's longer side: anything wider is paper, or a shadow on it
SMALLEST_CHARACTER = 0.04  # of the picture's longer side: anything smaller is dust
BLOT_FILL = 0.72  # of its box: more than even a fat 0 or 8 covers
OUTLINE = 0.25  # the level of ink that counts for a box
MIN_CONTRAST = 0.08  # how much darker than its paper ink is at least; faint pencil has about twice this
# Even a tight crop is a third bare paper. In normal noise, these two lie about one standard deviation apart.
PAPER_QUANTILES = (0.05, 0.3)
NOISE_MARGIN = 7  # standard deviations of the paper's grain, which noise alone does not reach
EDGE_LEVEL = 0.35  # a mark ends where its ink falls to this share of the darkest
GRID = 64  # marks are traced on a grid of about this many cells a side, which also bridges small gaps
# Shares of the ink of the character's main mark:
STROKE_SHARE = 0.3  # a mark with this much belongs to the character wherever it is
DOT_SHARE = 0.02  # and one with this much does if it is near, like the dot of an i
INNER_SHARE = 0.1  # a mark inside the picture with this much is preferred to one that runs off its edge


class Mark(NamedTuple):
    """Ink that hangs together."""

    cells: Array  # the (row, column) of each of its cells on the grid
    weight: float  # the sum of its ink
    at_edge: bool


def find_character(picture: Array) -> Array | None:
    """How much ink each pixel of the character has, with 0 everywhere else. None if there is no character."""
    if _has_light_ink(picture):
        picture = 1 - picture
    character = _find_dark_character(picture)
    if character is None or not _is_blot(character):
        return character
    # That may be a whole sheet on a table of another shade. Then the character is a hole in it.
    hole = _find_dark_character(1 - picture)
    if hole is not None and _solid(hole).size < _solid(character).size:
        return hole
    return character


def cropped(strokes: Array) -> Array:
    """The smallest box around the strokes, whose ink is from 0 to 1."""
    inked = strokes > OUTLINE
    rows, columns = np.flatnonzero(inked.any(axis=1)), np.flatnonzero(inked.any(axis=0))
    return strokes[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]


def stroke_width(strokes: Array) -> float:
    """The mean width of cropped strokes, as a share of the character's size."""
    # A stroke's area is its width times its length, and its outline is twice its length.
    outline = np.hypot(*np.gradient(np.pad(strokes, 2))).sum()
    return float(2 * strokes.sum() / outline / max(strokes.shape))


def _solid(ink: Array) -> Array:
    """The ink in its box: 1 where it is dark, else 0."""
    return cropped(ink > EDGE_LEVEL * ink.max()).astype("float32")


def _is_blot(ink: Array) -> bool:
    solid = _solid(ink)
    return bool(solid.mean() > BLOT_FILL and min(solid.shape) > max(solid.shape) / 2)


def _find_dark_character(picture: Array) -> Array | None:
    ink = _keep_character(_ink(picture, beyond_edge="edge"))
    if ink is not None and _touches_edge(ink):
        # In a tight crop, a stroke along the edge has passed for the table beside the paper.
        return _keep_character(_ink(picture, beyond_edge="constant"))
    return ink


def spread(values: Array, size: int) -> Array:
    """The maximum of each window of `size` by `size` that fits, so the result is `size - 1` smaller."""
    for _ in range(2):  # down, and then across
        covered = 1
        while covered < size:
            step = min(covered, size - covered)
            values = np.maximum(values[:-step], values[step:])
            covered += step
        values = values.T
    return values


def _paper(picture: Array, beyond_edge: Literal["edge", "constant"] = "edge") -> Array:
    """The picture without its dark strokes. Beyond its edges it is taken to go on alike, or to be white."""
    reach = max(1, round(WIDEST_STROKE * max(picture.shape) / 2))
    window = 2 * reach + 1
    framed = 1 - np.pad(1 - picture, 2 * reach, beyond_edge)
    lightest = spread(framed, window)  # this wipes the strokes out, but also shrinks the shadows
    paper: Array = -spread(-lightest, window)  # and the darkest of that grows the shadows back
    return paper


def _has_light_ink(picture: Array) -> bool:
    """Whether the narrow marks that stand out from their surroundings are light ones.

    Narrowness alone cannot tell, since the paper inside a loop is as narrow as a stroke.
    """
    surroundings = _local_median(picture)
    darkness = np.minimum(_paper(picture), surroundings) - picture
    lightness = picture - np.maximum(1 - _paper(1 - picture), surroundings)
    # Cubes let a few pixels of real ink outweigh a whole page of grain.
    return bool((lightness.clip(0) ** 3).sum() > (darkness.clip(0) ** 3).sum())


def _local_median(picture: Array, samples: int = 20, reach: int = 6) -> Array:
    """The typical brightness around each pixel, from a grid of `samples` a side."""
    height, width = picture.shape
    grid = np.asarray(Image.fromarray(picture).resize((samples, samples), Image.Resampling.NEAREST))
    windows = sliding_window_view(np.pad(grid, reach, "symmetric"), (2 * reach + 1, 2 * reach + 1))
    medians = Image.fromarray(np.median(windows, axis=(2, 3)))
    return np.array(medians.resize((width, height), Image.Resampling.BILINEAR))


def _ink(picture: Array, beyond_edge: Literal["edge", "constant"]) -> Array:
    """How much darker than its paper each pixel is, or 0 throughout if that is no more than noise."""
    paper = _paper(picture, beyond_edge)
    darkness = paper - picture
    # The paper follows the brightest grain, so even bare paper is a little darker than it.
    lightest, typical = np.quantile(darkness, PAPER_QUANTILES).tolist()
    darkness -= typical
    grain = typical - lightest
    if darkness.max() < max(MIN_CONTRAST, NOISE_MARGIN * grain):
        return np.zeros_like(darkness)
    # Ink takes a share of the light, so dividing evens out shadows. The floor keeps dark corners quiet.
    floor = max(float(np.median(paper)) / 2, MIN_CONTRAST)
    return np.where(darkness > NOISE_MARGIN * grain / 2, darkness / np.maximum(paper, floor), 0)


def _keep_character(ink: Array) -> Array | None:
    """The ink of the main mark and of those that belong with it."""
    cell = math.ceil(max(ink.shape) / GRID)
    strong = np.where(ink > EDGE_LEVEL * ink.max(), ink, 0)
    weights = np.asarray(Image.fromarray(strong).reduce(cell))
    marks = list(_marks(weights))
    if not marks:
        return None
    main = _main_mark(marks)
    if _size(main) < SMALLEST_CHARACTER * max(weights.shape):
        return None

    kept = np.zeros(weights.shape, bool)
    for mark in marks:
        if mark is main or _belongs(mark, main):
            kept[tuple(mark.cells.T)] = True
    kept = spread(np.pad(kept, 1), 3)  # one cell more, for the strokes' soft edges
    mask = kept.repeat(cell, axis=0).repeat(cell, axis=1)[: ink.shape[0], : ink.shape[1]]
    character: Array = ink * mask
    return character


def _marks(weights: Array) -> Iterator[Mark]:
    """The groups of inked cells that touch, by a side or a corner."""
    unvisited = {(row, column) for row, column in np.argwhere(weights > 0).tolist()}
    while unvisited:
        group = [unvisited.pop()]
        for row, column in group:  # it grows meanwhile
            around = {(row + down, column + right) for down in (-1, 0, 1) for right in (-1, 0, 1)}
            group += around & unvisited
            unvisited -= around
        cells = np.array(group)
        at_edge = (cells == 0).any() or (cells + 1 == weights.shape).any()
        yield Mark(cells, float(weights[tuple(cells.T)].sum()), bool(at_edge))


def _main_mark(marks: list[Mark]) -> Mark:
    heaviest = max(marks, key=lambda mark: mark.weight)
    inner = [mark for mark in marks if not mark.at_edge and mark.weight >= INNER_SHARE * heaviest.weight]
    return max(inner, key=lambda mark: mark.weight, default=heaviest)


def _size(mark: Mark) -> int:
    """The longer side of the mark's box, in cells."""
    return int(np.ptp(mark.cells, axis=0).max()) + 1


def _belongs(mark: Mark, main: Mark) -> bool:
    before = main.cells.min(axis=0) - mark.cells.max(axis=0)
    after = mark.cells.min(axis=0) - main.cells.max(axis=0)
    is_near = max(*before, *after) <= _size(main) / 2
    if mark.at_edge and not main.at_edge:
        return False
    return bool(mark.weight >= (DOT_SHARE if is_near else STROKE_SHARE) * main.weight)


def _touches_edge(ink: Array) -> bool:
    strong = ink > EDGE_LEVEL * ink.max()
    return bool(strong[[0, -1]].any() or strong[:, [0, -1]].any())
