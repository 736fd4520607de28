"""Making a photo or a drawing of one character look like an MNIST digit.

MNIST's digits are light on black, fitted to a box of 20x20 pixels, and placed in 28x28 so that their
centre of mass is in the middle. A model that was trained on them relies on all three.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from .. import pixels
from ..data import Array, Rows
from ..errors import DataError, Kind
from ..pixels import LUMA, RGB, WITH_ALPHA
from . import ink

FRAME = 28
BOX = 20
CENTRE = 14  # the row and the column of MNIST's centres of mass
SMALL_SIDE = 128  # pixels: any larger picture is at least halved, which averages grain and JPEG's ripples away
WORKING_SIDE = 512  # pixels: enough to keep a fine pen's line
# Ink fades from black to white between these shares of its darkest.
FAINT, SOLID = 0.1, 0.85
# Widths of a stroke, as shares of the character's size. MNIST's are about 2.5 pixels in 20.
THIN_STROKE, USUAL_STROKE = 1.6 / BOX, 2.3 / BOX
THICKENING_SIDE = 8 * BOX  # pixels: the least size at which a stroke can be widened in fine steps
# What is opaque is a sheet of paper, not ink, if it fills this much of its box and has this much contrast.
SHEET_FILL, SHEET_CONTRAST = 0.75, 0.25


def as_mnist(rows: Rows, indices: Sequence[int], where: str) -> Rows:
    """The pictures as uint8, (28, 28, 1). `indices` and `where` name a picture that has no character."""

    def blocks() -> Iterator[Array]:
        numbers = iter(indices)
        for block in rows.blocks():
            digits = [_digit(picture, next(numbers), where) for picture in pixels.block_channels_last(block)]
            yield np.stack(digits)[..., None]

    return replace(rows, shape=(len(rows), FRAME, FRAME, 1), dtype="uint8", blocks=blocks)


def _digit(picture: Array, index: int, where: str) -> Array:
    character = ink.find_character(_grey(picture))
    if character is None:
        raise DataError(
            f"{where}: picture #{index} has no ink that stands out from its background",
            "--as-mnist needs one character on plain paper: use a darker pen, or crop closer",
            Kind.NOT_DATA,
        )
    strokes = ((character / character.max() - FAINT) / (SOLID - FAINT)).clip(0, 1)
    return _centred(_fitted(_thickened(ink.cropped(strokes))))


def _grey(picture: Array) -> Array:
    """A picture of any type and channels as float32 from 0 to 1, at most `WORKING_SIDE` a side."""
    low, high = min(float(picture.min()), 0), float(picture.max())
    white = pixels.white(low, high) or high
    has_alpha = picture.shape[2] in WITH_ALPHA
    colour = picture[..., :-1] if has_alpha else picture
    grey = colour @ LUMA if colour.shape[2] == RGB else colour[..., 0]
    grey = (grey.astype("float32", copy=False) - low) / ((white - low) or 1)
    if has_alpha:
        grey = _on_background(grey, picture[..., -1].astype("float32") / (white or 1))
    if max(grey.shape) > SMALL_SIDE:
        grey = _scaled_to(grey, min(max(grey.shape) // 2, WORKING_SIDE))
    return grey.clip(0, 1)


def _on_background(grey: Array, opacity: Array) -> Array:
    """The picture over a background that shows its ink, whichever colour that has."""
    visible = opacity > opacity.max() / 2
    if not visible.any():
        return np.zeros_like(grey)
    is_sheet = ink.cropped(visible).mean() > SHEET_FILL and np.ptp(grey[visible]) > SHEET_CONTRAST
    if not is_sheet:
        return opacity
    flattened: Array = grey * opacity + np.median(grey[visible]) * (1 - opacity)
    return flattened


def _scaled_to(picture: Array, longer_side: int) -> Array:
    """The picture resampled with its proportions kept."""
    scale = longer_side / max(picture.shape)
    height, width = (max(1, round(side * scale)) for side in picture.shape)
    resampling = Image.Resampling.HAMMING if scale < 1 else Image.Resampling.BILINEAR
    return np.asarray(Image.fromarray(picture).resize((width, height), resampling))


def _thickened(strokes: Array) -> Array:
    """The strokes, widened to MNIST's if they are so thin that they would fade when the character shrinks."""
    width = ink.stroke_width(strokes)
    if width >= THIN_STROKE:
        return strokes
    strokes = _scaled_to(strokes, max(THICKENING_SIDE, *strokes.shape))
    extra = round((USUAL_STROKE - width) * max(strokes.shape))
    return ink.spread(np.pad(strokes, extra), extra + 1)


def _fitted(strokes: Array) -> Array:
    """The character in MNIST's box, as grey levels up to white."""
    small = _scaled_to(strokes, BOX).clip(0)
    levels: Array = np.rint(small * (255 / small.max())).astype("uint8")
    return levels


def _centred(digit: Array) -> Array:
    """The digit in MNIST's frame, with its centre of mass as near the middle as loses no ink."""
    height, width = digit.shape
    row = np.average(np.arange(height), weights=digit.sum(axis=1))
    column = np.average(np.arange(width), weights=digit.sum(axis=0))
    top = min(max(round(CENTRE - row), 0), FRAME - height)
    left = min(max(round(CENTRE - column), 0), FRAME - width)
    frame = np.zeros((FRAME, FRAME), "uint8")
    frame[top : top + height, left : left + width] = digit
    return frame
