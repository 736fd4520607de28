from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from ..errors import UsageError
from . import completion, options
from .console import Cell, Console

if TYPE_CHECKING:
    from ..ops.diff import Diff

HEADINGS = {"label_column": "Reading the sources", "root": "Downloading", "quiet": "Reporting"}


@options.command(
    "diff",
    "diff train.csv mnist",
    click.argument("a", shell_complete=completion.dataset),
    click.argument("b", shell_complete=completion.dataset),
    click.option("--near", is_flag=True, help="Also find near copies, such as an image that was saved as JPEG."),
    click.option("-o", "--output", type=click.Path(), help="Write each item of A and its match to a CSV file."),
    click.option("--plot", type=click.Path(), help="Draw the closest pairs to a .png, .svg or .pdf. Implies --near."),
    options.split,
    options.json,
    options.force,
    options.layout,
    options.as_stored,
    options.fetch_flags,
    headings=HEADINGS,
)
def command(console: Console, a: str, b: str, splits: list[str], near: bool, **given: Any) -> int:
    """Find the images of A in B, in any order and any format.

    The exit code is 0 if both have the same images and labels in the same splits, and 1 if not.
    A and B are each a dataset's name, a dataset file, a folder, a file or an archive.
    """
    from ..ops.diff import diff, write_matches

    if given["plot"]:  # before the reading, so that a missing matplotlib is reported at once
        from ..ops.plot import plot_pairs
    places = [place for place in (given["output"], given["plot"]) if place]
    if len(set(places)) < len(places):
        raise UsageError(f"-o and --plot both name {places[0]}", "give each its own file")
    outputs = {place: options.output(place, given["force"], console) for place in places}
    near = near or bool(given["plot"])
    result = diff(a, b, options.fetching(given), options.reading(given, console), splits, near)
    outputs = {place: replace(output, sources=result.a.paths | result.b.paths) for place, output in outputs.items()}
    if given["plot"]:
        plot_pairs(result, outputs[given["plot"]])
    if given["output"]:
        write_matches(result, outputs[given["output"]])
    if not any(output.is_stdout for output in outputs.values()):
        _report(result, near, console)
    return 0 if result.ok else 1


def _report(result: Diff, near: bool, console: Console) -> None:
    if console.json:
        console.emit(result.as_json())
        for remark in result.remarks():
            console.note(remark)
    elif console.verbosity >= 0:
        _print_table(result, near, console)
        console.line()
        for line in _closing_lines(result):
            console.line(line)


def _print_table(result: Diff, near: bool, console: Console) -> None:
    """A row for each split of A. A long name for B would not fit in each heading, so it is given once."""
    longest_name = 14
    name = result.b.name
    if len(name) > longest_name:
        console.line(f"B is {name}")
        name = "B"
    heads = [*(f"in {name} {items.name}" for items in result.b.splits), f"not in {name}", "other label"]
    heads += [f"near {items.name}" for items in result.b.splits if near]
    only_a = result.only_a()
    rows: list[list[Cell]] = []
    for items in result.a.splits:
        matches = result.matches_of(items)
        counts = [*(match.count for match in matches), only_a[items.name], result.has_other_label(items).sum()]
        counts += [match.near for match in matches if near]
        rows.append([f"{items.name} ({len(items):,})", *(f"{count:,}" for count in counts)])
    console.table([result.a.name, *(f">{head}" for head in heads)], rows)


def _closing_lines(result: Diff) -> Iterator[str]:
    a, b = result.a.name, result.b.name
    if absent := [f"{count:,} in {split}" for split, count in result.only_b().items() if count]:
        yield f"Images of {b} that are not in {a}: {', '.join(absent)}."
    if any(result.has_other_label(items).any() for items in result.a.splits):
        yield f"Other label: {b} has the same image with a different label."
        yield "To find these, add -o matches.csv, and look for the rows where label and match_label differ."
    if any(match.near for match in result.matches):
        yield f"Near: that split of {b} has an almost identical image. To see some, add --plot pairs.png."
    yield from result.remarks()
    if result.ok:
        yield f"Same data, in {'the same' if result.same_order else 'a different'} order."
    elif any(match.count for match in result.matches) and not absent and not any(result.only_a().values()):
        yield "Different data: the images are the same, but their splits, labels or repeats are not."
    else:
        yield "Different data."
