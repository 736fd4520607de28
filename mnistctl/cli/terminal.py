"""Drawing with rich: tables for a terminal, and pictures."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import rich.console
from rich.table import Table
from rich.text import Text

from .console import printable

if TYPE_CHECKING:
    from ..data import Array
    from ..ops.show import Picture

RAMP = " .:-=+*#%@"
GAP = 2


class Console(rich.console.Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1


def draw_table(heads: Sequence[str], rows: Sequence[Sequence[tuple[str, str]]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for head in heads:
        right = head.startswith(">")
        table.add_column(head.lstrip(">"), justify="right" if right else "left", no_wrap=right, overflow="fold")
    for row in rows:
        table.add_row(*(Text(text, style) for text, style in row))
    Console().print(table)


def draw_pictures(pictures: Sequence[Picture]) -> None:
    """A grid as wide as the terminal. Each character stands for two pixels, one above the other."""
    console = Console(force_terminal=sys.stdout.isatty())
    shades = console.color_system in ("256", "truecolor") and not console.no_color and console.encoding == "utf-8"
    step = -(-pictures[0].pixels.shape[1] // console.width)
    width = min(console.width, max(12, -(-pictures[0].pixels.shape[1] // step)))
    across = max(1, (console.width + GAP) // (width + GAP))
    for start in range(0, len(pictures), across):
        columns = [
            [Text(printable(picture.caption()), "bold"), *_lines(picture.pixels[::step, ::step], shades)]
            for picture in pictures[start : start + across]
        ]
        for pieces in zip(*columns, strict=True):
            for piece in pieces:
                piece.truncate(width, pad=True)
            line = Text(" " * GAP).join(pieces)
            line.rstrip()
            console.print(line, soft_wrap=True)


def _lines(pixels: Array, shades: bool) -> Iterator[Text]:
    for row in range(0, len(pixels), 2):
        pair = pixels[row : row + 2]
        if shades:
            styles = (f"#{bytes(a).hex()} on #{bytes(b).hex()}" for a, b in zip(pair[0], pair[-1], strict=True))
            yield Text.assemble(*(("▀", style) for style in styles))
        else:
            yield Text("".join(RAMP[int(level * len(RAMP) / 256)] for level in pair.mean(axis=(0, 2))))
