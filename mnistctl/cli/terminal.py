"""Drawing with rich: tables and images in a terminal."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import rich.console
from rich.table import Table
from rich.text import Text

from .text import printable

if TYPE_CHECKING:
    from ..data import Array

RAMP = " .:-=+*#%@"  # from black to white, for a terminal with few colours
GAP = 2  # columns between images
CAPTION_WIDTH = 12  # an image gets at least this many columns, so that its caption can be read


class _Screen(rich.console.Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1

    @property
    def has_shades(self) -> bool:
        """Whether it can draw half blocks in any shade of grey."""
        return self.color_system in ("256", "truecolor") and not self.no_color and self.encoding == "utf-8"


def draw_table(heads: Sequence[str], rows: Sequence[Sequence[tuple[str, str]]]) -> None:
    """Draw rows of (text, style). A head that starts with `>` is for a column aligned to the right."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for head in heads:
        if head.startswith(">"):
            table.add_column(head.removeprefix(">"), justify="right", no_wrap=True, overflow="fold")
        else:
            table.add_column(head, overflow="fold")
    for row in rows:
        table.add_row(*(Text(text, style) for text, style in row))
    _Screen().print(table)


def draw_images(images: Array, captions: Sequence[str], stderr: bool = False) -> None:
    """Draw a block of images in a grid as wide as the terminal. Each character shows two pixels of one column."""
    from ..pixels import displayable

    screen = _Screen(stderr=stderr, force_terminal=(sys.stderr if stderr else sys.stdout).isatty())
    images = displayable(images)
    step = math.ceil(images.shape[2] / screen.width)
    images = images[:, ::step, ::step]  # an image that is too wide loses rows and columns
    width = min(screen.width, max(CAPTION_WIDTH, images.shape[2]))
    per_row = max(1, (screen.width + GAP) // (width + GAP))
    drawings = [_drawing(image, caption, screen.has_shades) for image, caption in zip(images, captions, strict=True)]
    for start in range(0, len(drawings), per_row):
        for pieces in zip(*drawings[start : start + per_row], strict=True):
            for piece in pieces:
                piece.truncate(width, pad=True)
            line = Text(" " * GAP).join(pieces)
            line.rstrip()
            screen.print(line, soft_wrap=True)


def _drawing(pixels: Array, caption: str, shades: bool) -> Iterator[Text]:
    """The lines of one RGB image, with its caption first."""
    yield Text(printable(caption), "bold")
    for row in range(0, len(pixels), 2):
        two_rows = pixels[row : row + 2]
        yield _half_blocks(two_rows[0], two_rows[-1]) if shades else _characters(two_rows)


def _half_blocks(upper: Array, lower: Array) -> Text:
    styles = [f"#{bytes(top).hex()} on #{bytes(bottom).hex()}" for top, bottom in zip(upper, lower, strict=True)]
    return Text.assemble(*(("▀", style) for style in styles))


def _characters(two_rows: Array) -> Text:
    levels = two_rows.mean(axis=(0, 2))
    return Text("".join(RAMP[int(level * len(RAMP) / 256)] for level in levels))
