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

from .. import shell
from ..errors import Error
from ..events import Events
from .text import printable, wrapped

Cell = str | tuple[str, str]  # text, or text and its style

WINDOWS = os.name == "nt"
BAR_DELAY_SECONDS = 0.25  # quicker work gets no progress bar, and so never loads tqdm
CONTINUATION = "\n  "  # our own messages break a line only to indent the next


def size(count: float | None) -> str:
    """A number of bytes, in a unit that is easy to read."""
    if count is None:
        return "?"
    if count >= 1e6:
        return f"{count / 1e6:,.1f} MB"
    if count >= 1e3:
        return f"{count / 1e3:.1f} kB"
    return f"{count:.0f} B"


class Console(Events):
    """What a command says. `verbosity` is -1 under -q, and 1 under -v."""

    def __init__(self, json: bool = False) -> None:
        self.json = json
        self.verbosity = 0
        self.typed: tuple[click.Command, list[str]] | None = None  # the command that is running, and its arguments
        self._notes_given: set[str] = set()
        self._task = ""
        self._task_began = 0.0
        self._bar: Any = None

    # Messages, on standard error.

    def warn(self, text: str) -> None:
        self._say(text, "warning:", "yellow")

    def note(self, text: str) -> None:
        if self.verbosity >= 0 and text not in self._notes_given:
            self._notes_given.add(text)
            self._say(text)

    def detail(self, text: str) -> None:
        if self.verbosity > 0:
            self._say(text)

    def complain(self, errors: Sequence[Error]) -> None:
        """Show errors. Neighbours that share a hint have it once, after the last of them."""
        next_hints = [error.hint for error in errors[1:]] + [""]
        for error, next_hint in zip(errors, next_hints, strict=False):
            self._say(error.message, "error:", "red")
            if error.hint and (error.answers or error.hint != next_hint):
                self._say(error.hint, "hint:", "cyan")
            if error.answers:
                self._show_answers(error)

    def commands(self, errors: Sequence[Error]) -> list[list[str]]:
        """The commands that answer the first of these errors that is a question."""
        question = next((error for error in errors if error.answers), None)
        if not question or not self.typed:
            return []
        from .answers import commands

        return commands(question, *self.typed)

    def _show_answers(self, error: Error) -> None:
        for answer, arguments in zip(error.answers, self.commands([error]), strict=False):
            self._say(f"If {answer.meaning}:")
            if answer.images is not None and answer.images.ndim > 2 and sys.stderr.isatty():
                from .terminal import draw_images

                draw_images(answer.images, [""] * len(answer.images), stderr=True)
            self._say(f"  {shell.command(*arguments[1:])}")

    def fail(self, error: Error) -> int:
        """Report the error that ends a command, and return its exit code."""
        self.complain([error])
        if self.json:
            with suppress(OSError):
                failure = {"ok": False, "problems": [error.message], "hint": error.hint or None, "files": []}
                self.emit(failure | ({"commands": self.commands([error])} if error.answers else {}))
        return error.exit_code

    def _say(self, text: str, label: str = "", colour: str = "") -> None:
        self.close_bar()
        message = CONTINUATION.join(printable(line) for line in text.split(CONTINUATION))
        if label:
            if sys.stderr.isatty():
                message = wrapped(message, indent=len(label) + 1)
            if not os.environ.get("NO_COLOR"):
                label = click.style(label, colour, bold=True)
            message = f"{label} {message}"
        with suppress(OSError):  # a message that nobody can read is no reason to fail
            click.echo(message, err=True)

    # Progress, on standard error.

    def progress(self, task: str, done: int, total: int, unit: str) -> None:
        if done == total or self.verbosity != 0 or not sys.stderr.isatty():
            self.close_bar()
            return
        if task != self._task:
            self.close_bar()
            self._task = task
            self._task_began = time.monotonic()
        if self._bar is None:
            if time.monotonic() - self._task_began <= BAR_DELAY_SECONDS:
                return
            self._bar = _new_bar(task, done, total, unit)
        self._bar.total = total or None
        self._bar.update(done - self._bar.n)

    def close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._task = ""
        self._bar = None

    # Results, on standard output.

    def emit(self, result: Mapping[str, Any]) -> None:
        """Print a result as JSON."""
        import json

        self.close_bar()
        click.echo(json.dumps(result, indent=2))

    def line(self, text: str = "") -> None:
        self.close_bar()
        click.echo(printable(text))

    def path(self, path: os.PathLike[str]) -> None:
        """Print a path so that a shell can capture it: as its exact bytes, or on Windows in the pipe's code page."""
        if sys.stdout.isatty():
            self.line(os.fspath(path))
        elif WINDOWS:
            click.echo(os.fspath(path))
        else:
            click.echo(os.fsencode(path))

    def table(self, heads: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
        """Print a table. A head that starts with `>` is for a column aligned to the right."""
        self.close_bar()
        cells = [[_text_and_style(cell) for cell in row] for row in rows]
        if sys.stdout.isatty():
            from .terminal import draw_table

            draw_table(heads, cells)
        else:
            _print_plain_table(heads, [[text for text, _ in row] for row in cells])


def _new_bar(task: str, done: int, total: int, unit: str) -> Any:
    from tqdm import tqdm

    unit = unit if unit == "B" else f" {unit}"  # 3.1MB/s, but 3.1k items/s
    return tqdm(desc=printable(task), total=total or None, initial=done, unit=unit, unit_scale=True, leave=False)


def _text_and_style(cell: Cell) -> tuple[str, str]:
    text, style = (cell, "") if isinstance(cell, str) else cell
    return printable(text), style


def _print_plain_table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [[head.removeprefix(">") for head in heads], *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligners = [str.rjust if head.startswith(">") else str.ljust for head in heads]
    for line in lines:
        padded = [align(text, width) for align, text, width in zip(aligners, line, widths, strict=True)]
        click.echo("  ".join(padded).rstrip())
