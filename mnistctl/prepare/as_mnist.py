"""Making a photo or a drawing of one character look like an MNIST digit.

MNIST's digits are light on black, fitted to a box of 20x20 pixels, and placed in 28x28 so that their
centre of mass is in the middle. A model that was trained on them relies on all three.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .. import pixels
from ..data import Array, Rows
from ..errors import DataError, Kind
from ..pixels import LUMA, RGB, WITH_ALPHA
from . import ink
from .morphology import bounding_box, scaled_to, window_max

FRAME = 28
BOX = 20
CENTRE = 14  # the row and the column of MNIST's centres of mass
# Shares of the darkest ink. Ink up to FAINT becomes black, and ink from SOLID becomes white.
FAINT, SOLID = 0.1, 0.85
OUTLINE = 0.25  # the brightness from which a pixel counts for the character's bounding box
# Stroke widths, as shares of the character's size. MNIST's strokes are about 2.5 pixels in 20.
THIN_STROKE, USUAL_STROKE = 1.6 / BOX, 2.3 / BOX
THICKENING_SIDE = 8 * BOX  # pixels; the smallest size at which a stroke can be widened in fine steps
# The opaque part of a transparent image is a card, not ink, if it fills this much of its box and has this contrast.
CARD_FILL, CARD_CONTRAST = 0.75, 0.25


def as_mnist(rows: Rows, indices: Sequence[int], where: str) -> Rows:
    """The images as uint8, (28, 28, 1). `indices` and `where` name an image in an error."""

    def blocks() -> Iterator[Array]:
        numbers = iter(indices)
        for block in rows.blocks():
            digits = [_digit(image, f"{where}: image #{next(numbers)}") for image in pixels.block_channels_last(block)]
            yield np.stack(digits)[..., None]

    return replace(rows, shape=(len(rows), FRAME, FRAME, 1), dtype="uint8", blocks=blocks)


def _digit(image: Array, name: str) -> Array:
    writing = ink.find_writing(_grey(image))
    if writing is None:
        raise DataError(
            f"{name} has no ink that stands out from its background",
            "--as-mnist needs one character on plain paper: use a darker pen, or crop closer",
            Kind.NOT_DATA,
        )
    if ink.is_several_characters(writing):
        raise DataError(
            f"{name} seems to show several characters",
            "--as-mnist needs one character in each image: crop the image, or use --resize 28 to keep all of it",
            Kind.AMBIGUOUS,
        )
    strokes = ((writing / writing.max() - FAINT) / (SOLID - FAINT)).clip(0, 1)
    return _centred(_fitted(_thickened(strokes[bounding_box(strokes > OUTLINE)])))


def _grey(image: Array) -> Array:
    """An image of any type and channels as float32 from 0 to 1."""
    low, high = min(float(image.min()), 0), float(image.max())
    max_value = pixels.max_value(low, high) or high
    has_alpha = image.shape[2] in WITH_ALPHA
    colour = image[..., :-1] if has_alpha else image
    grey = colour @ LUMA if colour.shape[2] == RGB else colour[..., 0]
    grey = (grey.astype("float32", copy=False) - low) / ((max_value - low) or 1)
    if has_alpha:
        grey = _on_background(grey, image[..., -1].astype("float32") / (max_value or 1))
    return grey


def _on_background(grey: Array, opacity: Array) -> Array:
    """The image on a background that contrasts with its ink, whether the ink is dark or light."""
    visible = opacity > opacity.max() / 2
    if not visible.any():
        return np.zeros_like(grey)
    is_card = visible[bounding_box(visible)].mean() > CARD_FILL and np.ptp(grey[visible]) > CARD_CONTRAST
    if not is_card:
        return opacity
    flattened: Array = grey * opacity + np.median(grey[visible]) * (1 - opacity)
    return flattened


def _stroke_width(strokes: Array) -> float:
    """The mean width of cropped strokes, as a share of the character's size."""
    # A stroke's area is its width times its length, and its outline is twice its length.
    outline = np.hypot(*np.gradient(np.pad(strokes, 2))).sum()
    return float(2 * strokes.sum() / outline / max(strokes.shape))


def _thickened(strokes: Array) -> Array:
    """The strokes, widened to MNIST's width if they are so thin that they would fade when the character shrinks."""
    width = _stroke_width(strokes)
    if width >= THIN_STROKE:
        return strokes
    strokes = scaled_to(strokes, max(THICKENING_SIDE, *strokes.shape))
    extra = round((USUAL_STROKE - width) * max(strokes.shape))
    return window_max(np.pad(strokes, extra), extra + 1)


def _fitted(strokes: Array) -> Array:
    """The character in MNIST's box, as uint8 with a maximum of 255."""
    small = scaled_to(strokes, BOX).clip(0)
    levels: Array = np.rint(small * (255 / small.max())).astype("uint8")
    return levels


def _centred(digit: Array) -> Array:
    """The digit in MNIST's frame, with its centre of mass as near the middle as possible without losing ink."""
    height, width = digit.shape
    row = np.average(np.arange(height), weights=digit.sum(axis=1))
    column = np.average(np.arange(width), weights=digit.sum(axis=0))
    top = min(max(round(CENTRE - row), 0), FRAME - height)
    left = min(max(round(CENTRE - column), 0), FRAME - width)
    frame = np.zeros((FRAME, FRAME), "uint8")
    frame[top : top + height, left : left + width] = digit
    return frame
