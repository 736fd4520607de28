from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .console import Cell, Console

if TYPE_CHECKING:
    from ..errors import Error
    from ..ops.inspect import Described

STYLES = {"used": "green", "copy": "", "unrelated": "dim", "unexplained": "yellow"}
MOST_ROWS = {"used": 16, "unexplained": 10, "copy": 4, "unrelated": 6}  # so that the report fits a screen
MOST_ERRORS = 4


@options.command(
    "inspect",
    "inspect ./data -o acme.toml",
    options.sources,
    click.option("-o", "--output", type=click.Path(), help="Save the layout as a .toml dataset file."),
    options.force,
    options.layout,
    options.fetch_flags,
    options.json,
)
def command(console: Console, sources: tuple[str, ...], output: str | None, force: bool, **given: Any) -> int:
    """List a source's files and arrays, and say how each is used.

    It also reports on a source that other commands refuse, and then exits with 1. SOURCE is as for convert.
    """
    from ..ops import inspect, record

    if output and not output.lower().endswith(".toml"):
        raise click.UsageError(f"{output}: a dataset file's name ends in .toml")
    found = inspect.inspect(sources, options.fetching(given), options.reading(given, console))
    if _only_commands_answer(found.errors):
        output = None  # the command that the user pastes will write it
    if output:
        _leave_questions_to(output, found.errors)
    items = inspect.describe(found.layout)
    recorded = record.summary(Path(sources[0])) if len(sources) == 1 else {}
    if console.json:
        problems = [error.message for error in found.errors]
        report = {"ok": not problems, "items": [item._asdict() for item in items], "problems": problems}
        console.emit(report | {"record": recorded, "commands": console.commands(found.errors)})
    else:
        _print_items(items, console)
        for line in record.lines(recorded):
            console.line(line)
    if output:
        from ..ops.dataset_file import write

        write(found, output, force, console)
        console.note(f"wrote {output}" + ("; its comments say what is still undecided" if found.errors else ""))
    console.complain(found.errors[:MOST_ERRORS])
    return 1 if found.errors else 0


def _only_commands_answer(errors: Sequence[Error]) -> bool:
    """Whether there are questions, and no answer needs a dataset file."""
    answers = [answer for error in errors for answer in error.answers]
    return bool(answers) and not any(answer.dataset_file for answer in answers)


def _leave_questions_to(dataset_file: str, errors: Sequence[Error]) -> None:
    """Replace each question's commands with a hint to edit the dataset file."""
    for error in errors:
        if error.answers:
            error.answers, error.hint = (), f"say which you mean in {dataset_file}"


def _print_items(items: list[Described], console: Console) -> None:
    rows: list[list[Cell]] = []
    hidden: Counter[str] = Counter()
    for fate, most in MOST_ROWS.items():
        own = [item for item in items if item.fate == fate]
        shown = own if console.verbosity > 0 else own[:most]
        rows += [_row(item) for item in shown]
        hidden[fate] = len(own) - len(shown)
    console.table(["fate", "item", ">shape", "as", "why"], rows)
    if hidden.total():
        counts = ", ".join(f"{count:,} more {fate}" for fate, count in hidden.items() if count)
        console.line(f"{counts}; -v lists all")


def _row(item: Described) -> list[Cell]:
    return [
        (item.fate, STYLES[item.fate]),
        item.address,
        "x".join(map(str, item.shape or ())),
        f"{item.split} {item.role}" if item.split else "",
        item.why,
    ]
