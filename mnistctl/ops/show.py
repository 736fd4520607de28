"""Choosing images to look at, and drawing them on a sheet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import pixels
from ..data import Array, Data, Split
from ..errors import UsageError
from ..events import Events
from ..files.output import Output
from ..prepare.images import RGB, WITH_ALPHA
from ..prepare.pipeline import Pipeline
from ..prepare.recipe import Recipe

MAX_PICTURES = 10_000
MID_GREY = 128  # behind what is transparent, because it shows ink of either colour
# A sheet's measures, in pixels. Small images are enlarged by a whole factor, up to the cell's side.
CELL_SIDE, GAP, CAPTION_HEIGHT, FONT_SIZE = 112, 8, 18, 12
MIN_COLUMNS = 8


@dataclass(frozen=True)
class Picture:
    index: int
    label: int | None
    name: str
    pixels: Array  # uint8, height by width by RGB

    def caption(self, named: bool = True) -> str:
        """Its index and label, and the class's name if `named` is set and that says more."""
        if self.label is None:
            return f"#{self.index}"
        if named and self.name not in ("", str(self.label)):
            return f"#{self.index}: {self.label} {self.name}"
        return f"#{self.index}: {self.label}"


def choose(data: Data, split: Split, recipe: Recipe) -> list[Picture]:
    """The pictures of one of the data's splits that the recipe selects."""
    # A handful of pictures is bound to lack some classes, so nothing is said about that.
    staged = Pipeline(data, recipe, [split.name], Events()).splits[split.name]
    if not staged.images:
        raise UsageError(f"{data.source} has no {split.name} images to show")
    if not 0 < len(staged.images) <= MAX_PICTURES:
        raise UsageError(f"{len(staged.images):,} images match, and show draws from 1 to {MAX_PICTURES:,}")

    indices = range(split.count) if staged.indices is None else staged.indices.tolist()
    images = _as_rgb(pixels.channels_last(staged.images).read())
    pictures = []
    for index, image in zip(indices, images, strict=True):
        label = None if split.classes is None else split.classes[index].item()
        name = "" if label is None else data.class_names.get(label, "")
        pictures.append(Picture(index, label, name, image))
    return pictures


def _as_rgb(images: Array) -> Array:
    """Images of any type and channels as 8-bit RGB. Pixels on no known scale are stretched to fill it."""
    values = images.astype("float64")
    low, high = values.min(), values.max()
    white = pixels.white(low, high)
    black, span = (0, white) if white else (low, (high - low) or 1)
    levels = np.rint((values - black) * (255 / span)).clip(0, 255)
    if levels.shape[-1] in WITH_ALPHA:
        colour, opacity = levels[..., :-1], levels[..., -1:] / 255
        levels = MID_GREY + (colour - MID_GREY) * opacity
    rgb: Array = levels.astype("uint8").repeat(RGB // levels.shape[-1], axis=-1)
    return rgb


def sheet(pictures: Sequence[Picture], output: Output) -> None:
    """Write the pictures as one PNG, in a grid, each above its caption."""
    from PIL import Image, ImageDraw, ImageFont

    height, width, _ = pictures[0].pixels.shape
    zoom = max(1, CELL_SIDE // max(height, width))
    cell_width = max(width * zoom, CELL_SIDE) + GAP
    cell_height = height * zoom + CAPTION_HEIGHT + GAP
    columns = min(len(pictures), max(MIN_COLUMNS, round(math.sqrt(len(pictures)))))
    rows = math.ceil(len(pictures) / columns)

    page = Image.new("RGB", (columns * cell_width + GAP, rows * cell_height + GAP), "white")
    draw = ImageDraw.Draw(page)
    font = ImageFont.load_default(FONT_SIZE)
    for number, picture in enumerate(pictures):
        row, column = divmod(number, columns)
        left, top = GAP + column * cell_width, GAP + row * cell_height
        enlarged = picture.pixels.repeat(zoom, axis=0).repeat(zoom, axis=1)
        page.paste(Image.fromarray(enlarged), (left, top))
        caption = picture.caption(named=picture.name.isascii() and picture.name.isprintable())  # the font's range
        while font.getlength(caption) > cell_width - 2:
            caption = caption[:-1]
        draw.text((left, top + height * zoom + 2), caption, "black", font)
    with output.stream() as stream:
        page.save(stream, "PNG")
