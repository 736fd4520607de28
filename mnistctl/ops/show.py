"""Choosing images to look at, and drawing them on a sheet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import pixels
from ..data import Array, Data
from ..errors import UsageError
from ..files.output import Output
from .prepare import check_classes, order
from .recipe import Recipe

MOST = 10_000


@dataclass(frozen=True)
class Picture:
    index: int
    label: int | None
    name: str
    pixels: Array  # uint8, height by width by RGB

    def caption(self, named: bool = True) -> str:
        if self.label is None:
            return f"#{self.index}"
        name = f" {self.name}" if named and self.name not in ("", str(self.label)) else ""
        return f"#{self.index}: {self.label}{name}"


def choose(data: Data, recipe: Recipe, indices: Sequence[int] | None) -> list[Picture]:
    split = data.splits[0]
    if not split.images:
        raise UsageError(f"{data.source} has no {split.name} images to show")
    check_classes(data, recipe)
    chosen = order(split, recipe, data.source)
    if indices is not None:
        if max(indices) >= split.count:
            raise UsageError(f"there is no index {max(indices)}: the {split.name} split has {split.count:,} items")
        chosen = np.array(indices)[np.isin(indices, chosen)]
    chosen = chosen[: recipe.limit]
    if not 0 < len(chosen) <= MOST:
        raise UsageError(f"{len(chosen):,} images match, and show draws from 1 to {MOST:,}")
    images = pixels.channels_last(split.images).take(chosen).read().astype("float64")
    low, high = images.min(), images.max()
    black, white = (0, white) if (white := pixels.white(low, high)) else (low, max(high, low + 1e-9))
    levels = np.rint((images - black) * (255 / (white - black))).clip(0, 255)
    if levels.shape[-1] in (2, 4):  # the last is alpha, and mid-grey behind it shows ink of either colour
        levels = 128 + (levels[..., :-1] - 128) * (levels[..., -1:] / 255)
    rgb = levels.astype("uint8").repeat(3 // levels.shape[-1], axis=-1)
    labels = [None] * len(chosen) if split.classes is None else split.classes[chosen].tolist()
    return [
        Picture(index, label, data.class_names.get(label, "") if label is not None else "", image)
        for index, label, image in zip(chosen.tolist(), labels, rgb, strict=True)
    ]


def sheet(pictures: Sequence[Picture], output: Output) -> None:
    from PIL import Image, ImageDraw, ImageFont

    height, width, _ = pictures[0].pixels.shape
    zoom = max(1, 112 // max(height, width))
    gap, line = 8, 18
    cell = (max(width * zoom, 112) + gap, height * zoom + line + gap)
    columns = min(len(pictures), max(8, round(len(pictures) ** 0.5)))
    page = Image.new("RGB", (columns * cell[0] + gap, -(-len(pictures) // columns) * cell[1] + gap), "white")
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(12)
    for number, picture in enumerate(pictures):
        left, top = gap + number % columns * cell[0], gap + number // columns * cell[1]
        page.paste(Image.fromarray(picture.pixels.repeat(zoom, 0).repeat(zoom, 1)), (left, top))
        caption = picture.caption(named=picture.name.isascii() and picture.name.isprintable())  # the font's range
        while font.getlength(caption) > cell[0] - 2:
            caption = caption[:-1]
        draw.text((left, top + height * zoom + 2), caption, "black", font)
    with output.stream() as stream:
        page.save(stream, "PNG")
