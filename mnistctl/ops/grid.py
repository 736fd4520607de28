"""Drawing images as a labelled grid in a PNG, with Pillow alone."""

import io
import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .. import pixels
from ..data import Array

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

# Sizes in pixels. Small images are enlarged by a whole factor, up to the side of a cell.
CELL_SIDE, GAP, CAPTION_HEIGHT, FONT_SIZE = 112, 8, 18, 12
MIN_COLUMNS = 8
# Pillow's own font has little more than ASCII. These come with Windows, macOS and Linux desktops, and most of them
# have Chinese and Japanese.
SYSTEM_FONTS = ("msyh.ttc", "Hiragino Sans GB.ttc", "NotoSansCJK-Regular.ttc", "wqy-microhei.ttc", "DejaVuSans.ttf")
NOT_A_CHARACTER = "\uffff"  # every font draws this as its sign for a missing character


def grid_png(images: Array, captions: Sequence[str], class_names: Sequence[str] = ()) -> bytes:
    """A PNG file of at least one image, each above its caption. The images may have any type, scale and channel axis.

    `class_names` has a name for each image, which follows the caption if an installed font can draw it.
    """
    images = pixels.displayable(images)
    count, height, width, _ = images.shape
    zoom = max(1, CELL_SIDE // max(height, width))
    cell_width = max(width * zoom, CELL_SIDE) + GAP
    cell_height = height * zoom + CAPTION_HEIGHT + GAP
    columns = min(count, max(MIN_COLUMNS, round(math.sqrt(count))))
    rows = math.ceil(count / columns)

    page = Image.new("RGB", (columns * cell_width + GAP, rows * cell_height + GAP), "white")
    draw = ImageDraw.Draw(page)
    for number, (image, caption, name) in enumerate(zip(images, captions, class_names or [""] * count, strict=True)):
        row, column = divmod(number, columns)
        left, top = GAP + column * cell_width, GAP + row * cell_height
        page.paste(Image.fromarray(image.repeat(zoom, axis=0).repeat(zoom, axis=1)), (left, top))
        text, font = _fitted_caption(caption, name, cell_width - 2)
        draw.text((left, top + height * zoom + 2), text, "black", font)
    page.save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def _fitted_caption(caption: str, class_name: str, width: int) -> tuple[str, Font]:
    """The text to draw, shortened to `width` pixels, and its font."""
    text = f"{caption} {class_name}".strip()[:width]  # no more characters than pixels can fit
    font = _font_for(text)
    if font is None:
        text, font = caption, _default_font()
    while font.getlength(text) > width:
        text = text[:-1]
    return text, font


def _font_for(text: str) -> Font | None:
    """The first font that has every character of the text."""
    if not text.isprintable():
        return None
    if text.isascii():
        return _default_font()
    for font in filter(None, map(_system_font, SYSTEM_FONTS)):
        missing = np.array(font.getmask(NOT_A_CHARACTER))
        if not any(np.array_equal(font.getmask(letter), missing) for letter in set(text) - {" "}):
            return font
    return None


@cache
def _default_font() -> Font:
    return ImageFont.load_default(FONT_SIZE)


@cache
def _system_font(name: str) -> Font | None:
    with suppress(OSError):
        return ImageFont.truetype(name, FONT_SIZE)
    return None
