"""All output. Results go to standard output, and everything else to standard error.

A terminal gets colour and progress; a pipe gets plain text. Text from files and servers passes
through `printable`, so that it cannot carry control codes to either.
"""

import os
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import click

from ..errors import Error
from ..events import Events

Cell = str | tuple[str, str]  # text, or text and its style


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def size(count: float | None) -> str:
    if count is None:
        return "?"
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB" if count >= 1e3 else f"{count:.0f} B"


def _wrapped(text: str, indent: int) -> str:
    """Broken between words to fit the terminal. Paths and options stay whole."""
    import shutil
    import textwrap

    width = max(20, shutil.get_terminal_size().columns - indent)
    wrap = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False).wrap
    return f"\n{' ' * indent}".join(piece for line in text.split("\n") for piece in wrap(line))


class Console(Events):
    def __init__(self, json: bool = False) -> None:
        self.json = json
        self.verbosity = 0
        self._said: set[str] = set()
        self._task, self._began = "", 0.0
        self._bar: Any = None

    def _say(self, text: str, label: str = "", colour: str = "") -> None:
        self.close_bar()
        # Our own messages break a line only to indent the next.
        lines = "\n  ".join(map(printable, text.split("\n  ")))
        if label and sys.stderr.isatty():
            lines = _wrapped(lines, len(label) + 1)
        painted = click.style(label, colour, bold=True) if label and not os.environ.get("NO_COLOR") else label
        with suppress(OSError):
            click.echo(f"{painted} {lines}" if label else lines, err=True)

    def warn(self, text: str) -> None:
        self._say(text, "warning:", "yellow")

    def note(self, text: str) -> None:
        if self.verbosity >= 0 and text not in self._said:
            self._said.add(text)
            self._say(text)

    def detail(self, text: str) -> None:
        if self.verbosity > 0:
            self._say(text)

    def progress(self, task: str, done: int, total: int, unit: str) -> None:
        if done == total or self.verbosity or not sys.stderr.isatty():
            self.close_bar()
            return
        if task != self._task:
            self.close_bar()
            self._task, self._began = task, time.monotonic()
        if self._bar is None and time.monotonic() - self._began > 0.25:  # quick work never loads tqdm
            from tqdm import tqdm

            unit = unit if unit == "B" else f" {unit}"
            self._bar = tqdm(None, printable(task), total or None, False, initial=done, unit=unit, unit_scale=True)
        if self._bar is not None:
            self._bar.total = total or None
            self._bar.update(done - self._bar.n)

    def close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._task, self._bar = "", None

    def complain(self, errors: Sequence[Error]) -> None:
        """Errors that share a hint have it once, after the last of them."""
        for error, following in zip(errors, [*errors[1:], None], strict=False):
            self._say(error.message, "error:", "red")
            if error.hint and (following is None or following.hint != error.hint):
                self._say(error.hint, "hint:", "cyan")

    def fail(self, error: Error) -> int:
        self.complain([error])
        if self.json:
            with suppress(OSError):
                self.emit({"ok": False, "problems": [error.message], "hint": error.hint or None, "files": []})
        return error.exit_code

    def emit(self, result: Mapping[str, Any]) -> None:
        import json

        self.close_bar()
        click.echo(json.dumps(result, indent=2))

    def line(self, text: str = "") -> None:
        self.close_bar()
        click.echo(printable(text))

    def path(self, path: os.PathLike[str]) -> None:
        """A path for a shell to capture: its exact bytes, unless a person is reading."""
        if sys.stdout.isatty():
            self.line(os.fspath(path))
        else:
            click.echo(os.fsencode(path))

    def table(self, heads: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
        """A head that starts with `>` is for a column aligned to the right."""
        self.close_bar()
        cells = [[(cell, "") if isinstance(cell, str) else cell for cell in row] for row in rows]
        cells = [[(printable(text), style) for text, style in row] for row in cells]
        if sys.stdout.isatty():
            from .terminal import draw_table

            draw_table(heads, cells)
            return
        texts = [[head.lstrip(">") for head in heads], *([text for text, _ in row] for row in cells)]
        widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
        for row in texts:
            padded = (
                t.rjust(w) if h.startswith(">") else t.ljust(w) for t, w, h in zip(row, widths, heads, strict=True)
            )
            click.echo("  ".join(padded).rstrip())
