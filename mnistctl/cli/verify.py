from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import click

from . import completion, options
from .console import Cell, Console, size

if TYPE_CHECKING:
    from ..ops.verify.report import Checked, Report, Standard

STYLES = {"ok": "green", "repacked": "green", "unknown": "yellow", "missing": "red", "corrupt": "red"}
MOST_ROWS = 24  # past this, as for a folder of image files, only the files with a problem are listed


@options.command(
    "verify",
    "verify ./MNIST --dataset mnist",
    options.sources,
    options.split,
    click.option(
        "--dataset", metavar="NAME", shell_complete=completion.dataset, help="The dataset, or dataset file, to expect."
    ),
    click.option("--any-order", is_flag=True, help="Also pass official data that is shuffled within each split."),
    click.option("--structure-only", is_flag=True, help="Also pass well-formed files that are not a known dataset."),
    click.option("--checksums", type=click.Path(), help="Check against this sha256sum file."),
    options.json,
    options.root,
    options.offline,
    options.layout,
    headings={"label_column": "Reading the source", "quiet": "Reporting"},
)
def command(console: Console, sources: tuple[str, ...], splits: list[str], **given: Any) -> int:
    """Check that data is a known dataset, complete and unchanged.

    Checks SHA-256, size, magic number, shape, label range and counts. It never downloads or writes.
    SOURCE is a dataset's name (mnist by default), a dataset file, a folder, files, an archive, or -.
    """
    from pathlib import Path

    from .. import catalog, store
    from ..ops.verify import verify
    from ..ops.verify.report import Standard

    dataset = catalog.get(given["dataset"]) if given["dataset"] else None
    sums = catalog.checksums.read(Path(given["checksums"])) if given["checksums"] else None
    standard = Standard(splits, dataset, sums, given["structure_only"], given["any_order"])
    report = verify(sources, store.root(given["root"]), standard, options.reading(given, console))
    errors = report.errors
    if console.json:
        problems, files = [error.message for error in errors], list(map(vars, report.files))
        result = {"ok": not errors, "sources": report.sources, "problems": problems, "files": files}
        console.emit(result | ({"commands": commands} if (commands := console.commands(errors)) else {}))
    elif console.verbosity >= 0:
        _print_report(report, "FAILED" if errors else _verdict(report, standard), console)
    console.complain(errors)
    return 1 if errors else 0


def _verdict(report: Report, standard: Standard) -> str:
    if standard.sums:
        return "matches the checksum file"
    if standard.structure_only:
        return "well formed"
    is_own = any(official.dataset.origin for official in report.proved)
    return f"{report.extent()}, as pinned" if is_own else f"official {report.extent()}"


def _print_report(report: Report, verdict: str, console: Console) -> None:
    files = report.files
    if len(files) > MOST_ROWS and not console.verbosity:
        files = [file for file in files if file.problem][:MOST_ROWS]
    # The last line names the place, so the rows need not repeat it.
    place = report.sources[0].rstrip(os.sep) if len(report.sources) == 1 else ""
    if files:
        console.table(["status", "file", ">size", ">shape", "sha256"], [_row(file, place) for file in files])
    if hidden := len(report.files) - len(files):
        console.line(f"{hidden:,} more files were checked; -v lists them")
    for how in dict.fromkeys(file.how for file in report.files if file.how):
        console.line(f"This is {how}.")
    console.line(f"{', '.join(report.sources)}: {verdict}")


def _row(file: Checked, place: str) -> list[Cell]:
    is_below = place and file.name.startswith((place + os.sep, f"{place}:"))
    return [
        (file.status, STYLES[file.status]),
        file.name[len(place) + 1 :] if is_below else file.name,
        "" if file.size is None else size(file.size),
        "x".join(map(str, file.shape or ())),
        (file.sha256 or "")[:8],
    ]
