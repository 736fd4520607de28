"""Separating the ink of a photo or a drawing from its background.

The paper's brightness is estimated by a morphological closing, which erases every mark narrower than a window. That
follows uneven light, and even the edge of a shadow. Whatever is darker than the estimate is ink. Specks are then told
from the writing by their size and place.

Images here are float32, (height, width), from 0 for black to 1 for white.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from ..data import Array
from . import morphology
from .morphology import bounding_box, dilated, window_max
from .paper import find_sheet

SMALL_SIDE = 128  # pixels; a larger image is at least halved, which averages away grain and JPEG artefacts
WORKING_SIDE = 512  # pixels; enough to keep the line of a fine pen

# Shares of the image's longer side
WIDEST_STROKE = 1 / 3  # anything wider is paper, or a shadow on it
SMALLEST_CHARACTER = 0.04  # anything smaller is dust

MIN_CONTRAST = 0.08  # ink is at least this much darker than its paper; faint pencil has about twice this
# Even a tight crop is one third bare paper. In Gaussian noise, these quantiles are about one standard deviation apart.
PAPER_QUANTILES = (0.05, 0.3)
NOISE_MARGIN = 7  # standard deviations of the paper's grain, which noise alone does not reach
EDGE_LEVEL = 0.35  # a mark ends where its ink falls to this share of the darkest ink

# Shares of the ink in the main mark
SPECK_SHARE = 0.02  # a mark with less than this is a speck
INNER_SHARE = 0.1  # a mark with this much is preferred to a heavier one that runs off the edge

# Shares of the main mark's size
LARGE_MARK = 0.6  # a mark of this size is writing wherever it is, and could be a character of its own
NEAR = 0.7  # a smaller mark is writing if it is within this distance, like the dot of an i

# Telling several characters from the strokes of one
JOINING_LEVEL = 0.15  # ink with this share of the darkest ink still joins two parts of a stroke
LINE_ASPECT = 0.35  # a mark that is narrower than this is a single stroke
MANY_SPAN = 3  # one character is never this many times the size of its largest mark
WIDEST_CHARACTER, TALLEST_CHARACTER = 1.4, 2.1  # aspect ratios, for a character that has two tall marks

Padding = Literal["edge", "constant"]


class Mark(NamedTuple):
    """A connected piece of ink."""

    cells: Array  # a mask on the grid
    weight: float  # the sum of its ink
    at_edge: bool


def find_writing(image: Array) -> Array | None:
    """How much ink each pixel of the writing has, and 0 for all other pixels. None if nothing is written."""
    for photo in (image, 1 - image):  # paper on a dark desk, or a blackboard on a light wall
        sheet = find_sheet(photo)
        if sheet is None:
            continue
        page, area = _shrunk(sheet.image), _shrunk(sheet.area.astype("float32")) > 0.5
        if sheet.is_certain:
            return _dark_writing(page, area, "edge")
        writing = _dark_writing(_with_dark_ink(page, area), area, "edge")
        if writing is not None and not _touches_edge(writing, area):
            return writing
    return _writing_on_page(_shrunk(image))


def is_several_characters(writing: Array) -> bool:
    """Whether the writing is too spread out to be the strokes of one character.

    Two narrow characters, such as 11 or 17, look just like the two halves of one, and are not detected.
    """
    inked = writing > JOINING_LEVEL * writing.max()
    cells = morphology.to_grid(inked[bounding_box(inked)]) > 0
    marks = list(morphology.components(cells))
    if _size(cells) >= MANY_SPAN * max(map(_size, marks)):
        return True
    heights = [mark.any(axis=1).sum() for mark in marks]
    tall = [mark for mark, height in zip(marks, heights, strict=True) if height >= LARGE_MARK * max(heights)]
    if len(tall) < 2 or all(map(_is_line, tall)):
        return False
    height, width = cells.shape
    return bool(width >= WIDEST_CHARACTER * height or height >= TALLEST_CHARACTER * width)


def _is_line(mask: Array) -> bool:
    across, along = np.linalg.eigvalsh(np.cov(np.nonzero(mask), bias=True))
    return bool(across <= LINE_ASPECT**2 * along)


def _shrunk(image: Array) -> Array:
    if max(image.shape) > SMALL_SIDE:
        image = morphology.scaled_to(image, min(max(image.shape) // 2, WORKING_SIDE))
    return image.clip(0, 1)


def _writing_on_page(image: Array) -> Array | None:
    """The writing in an image that is all paper, or nearly all."""
    area = np.ones(image.shape, bool)
    image = _with_dark_ink(image, area)
    writing = _dark_writing(image, area, "edge")
    if writing is not None and _touches_edge(writing, area):
        # The image is cropped tightly, so a stroke along its edge may have been taken for the desk.
        return _dark_writing(image, area, "constant")
    return writing


def _paper(image: Array, padding: Padding = "edge") -> Array:
    """The image without its dark strokes. Beyond the image, the "edge" pixels repeat or the "constant" is white."""
    radius = max(1, round(WIDEST_STROKE * max(image.shape) / 2))
    window = 2 * radius + 1
    padded = 1 - np.pad(1 - image, 2 * radius, padding)
    lightest = window_max(padded, window)  # this erases the strokes, but also shrinks the shadows
    paper: Array = -window_max(-lightest, window)  # this grows the shadows back
    return paper


def _with_dark_ink(image: Array, area: Array) -> Array:
    """The image, inverted if the narrow marks that stand out from their surroundings in the area are light.

    Narrowness alone is not enough, because the paper inside a loop is as narrow as a stroke.
    """
    page = np.where(area, image, np.median(image[area]))
    surroundings = _local_median(page)
    darkness = np.minimum(_paper(page), surroundings) - page
    lightness = page - np.maximum(1 - _paper(1 - page), surroundings)
    # Cubing lets a few pixels of real ink outweigh a whole page of grain.
    return 1 - image if (lightness[area].clip(0) ** 3).sum() > (darkness[area].clip(0) ** 3).sum() else image


def _local_median(image: Array, samples: int = 20, radius: int = 6) -> Array:
    """The typical brightness around each pixel, from `samples` by `samples` pixels of the image."""
    height, width = image.shape
    grid = np.asarray(Image.fromarray(image).resize((samples, samples), Image.Resampling.NEAREST))
    windows = sliding_window_view(np.pad(grid, radius, "symmetric"), (2 * radius + 1, 2 * radius + 1))
    medians = Image.fromarray(np.median(windows, axis=(2, 3)))
    return np.array(medians.resize((width, height), Image.Resampling.BILINEAR))


def _ink(image: Array, area: Array, padding: Padding) -> Array:
    """How much darker than its paper each pixel of the area is. All 0 if the differences are only noise."""
    paper = _paper(image, padding)
    darkness = paper - image
    # The estimate follows the brightest grain, so even bare paper is a little darker than the estimate.
    lightest, typical = np.quantile(darkness[area], PAPER_QUANTILES).tolist()
    darkness -= typical
    darkness[~area] = 0
    grain = typical - lightest
    if darkness.max() < max(MIN_CONTRAST, NOISE_MARGIN * grain):
        return np.zeros(darkness.shape, "float32")
    # Ink absorbs a share of the light, so dividing evens out shadows. The floor limits the noise in dark corners.
    floor = max(float(np.median(paper[area])) / 2, MIN_CONTRAST)
    return np.where(darkness > NOISE_MARGIN * grain / 2, darkness / np.maximum(paper, floor), 0)


def _dark_writing(image: Array, area: Array, padding: Padding) -> Array | None:
    """The ink of the area's main mark, and of the marks that belong with it."""
    ink = _ink(image, area, padding)
    weights = morphology.to_grid(np.where(ink > EDGE_LEVEL * ink.max(), ink, 0))
    edge = morphology.to_grid(_edge(area)) > 0
    marks = [Mark(cells, weights[cells].sum(), bool(edge[cells].any())) for cells in morphology.components(weights > 0)]
    if not marks:
        return None
    main = _main_mark(marks)
    if _size(main.cells) < SMALLEST_CHARACTER * max(weights.shape):
        return None
    kept = np.any([mark.cells for mark in marks if _belongs(mark, main)], axis=0)
    writing: Array = ink * morphology.from_grid(dilated(kept), ink.shape)  # dilating keeps the strokes' soft edges
    return writing


def _main_mark(marks: list[Mark]) -> Mark:
    heaviest = max(marks, key=lambda mark: mark.weight)
    inner = [mark for mark in marks if not mark.at_edge and mark.weight >= INNER_SHARE * heaviest.weight]
    return max(inner, key=lambda mark: mark.weight, default=heaviest)


def _size(mask: Array) -> int:
    """The longer side of the mask's bounding box."""
    return int(max(mask[bounding_box(mask)].shape))


def _belongs(mark: Mark, main: Mark) -> bool:
    if (mark.at_edge and not main.at_edge) or mark.weight < SPECK_SHARE * main.weight:
        return False
    sides = zip(bounding_box(mark.cells), bounding_box(main.cells), strict=True)
    gap = max(max(own.start - other.stop, other.start - own.stop) for own, other in sides)
    size = _size(main.cells)
    return bool(gap <= NEAR * size or _size(mark.cells) >= LARGE_MARK * size)


def _edge(area: Array) -> Array:
    """The outermost pixels of the area."""
    edge: Array = area & dilated(~area, outside=True)
    return edge


def _touches_edge(ink: Array, area: Array) -> bool:
    return bool((ink[_edge(area)] > EDGE_LEVEL * ink.max()).any())
