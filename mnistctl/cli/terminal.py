"""Drawing with rich: tables for a terminal, and pictures."""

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
    from ..ops.show import Picture

RAMP = " .:-=+*#%@"  # from black to white, for a terminal with few colours
GAP = 2  # columns between pictures
CAPTION_WIDTH = 12  # a picture gets at least this many columns, so that its caption can be read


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


def draw_pictures(pictures: Sequence[Picture]) -> None:
    """Draw a grid as wide as the terminal. Each character stands for two pixels, one above the other."""
    screen = _Screen(force_terminal=sys.stdout.isatty())
    pixels_across = pictures[0].pixels.shape[1]
    step = math.ceil(pixels_across / screen.width)  # a picture that is too wide loses rows and columns
    width = min(screen.width, max(CAPTION_WIDTH, math.ceil(pixels_across / step)))
    per_row = max(1, (screen.width + GAP) // (width + GAP))
    for start in range(0, len(pictures), per_row):
        drawings = [_drawing(picture, step, screen.has_shades) for picture in pictures[start : start + per_row]]
        for pieces in zip(*drawings, strict=True):
            for piece in pieces:
                piece.truncate(width, pad=True)
            line = Text(" " * GAP).join(pieces)
            line.rstrip()
            screen.print(line, soft_wrap=True)


def _drawing(picture: Picture, step: int, shades: bool) -> Iterator[Text]:
    """The lines of one picture, with its caption first."""
    yield Text(printable(picture.caption()), "bold")
    pixels = picture.pixels[::step, ::step]
    for row in range(0, len(pixels), 2):
        two_rows = pixels[row : row + 2]
        yield _half_blocks(two_rows[0], two_rows[-1]) if shades else _characters(two_rows)


def _half_blocks(upper: Array, lower: Array) -> Text:
    styles = [f"#{bytes(top).hex()} on #{bytes(bottom).hex()}" for top, bottom in zip(upper, lower, strict=True)]
    return Text.assemble(*(("▀", style) for style in styles))


def _characters(two_rows: Array) -> Text:
    levels = two_rows.mean(axis=(0, 2))
    return Text("".join(RAMP[int(level * len(RAMP) / 256)] for level in levels))
