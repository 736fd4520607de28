import os
from typing import Any

import click

from . import options
from .console import Cell, Console, size

STYLES = {"ok": "green", "repacked": "green", "unknown": "yellow", "missing": "red", "corrupt": "red"}


@options.command(
    "verify",
    "verify ./MNIST --dataset mnist",
    options.sources,
    options.split,
    click.option("--dataset", metavar="NAME", shell_complete=options.complete_dataset, help="What the files must be."),
    click.option("--checksums", type=click.Path(), help="Check against this sha256sum file."),
    click.option("--structure-only", is_flag=True, help="Pass well-formed files that match no checksum."),
    options.layout,
    options.root,
    options.offline,
    options.json,
)
def command(console: Console, sources: tuple[str, ...], splits: list[str], **given: Any) -> int:
    """Check that data is exactly a known dataset, and all of it.

    Checks SHA-256, size, magic number, shape, label range and counts. It never downloads or writes.
    SOURCE is a dataset's name (mnist by default), a folder, files, an archive, or -.
    """
    from dataclasses import asdict
    from pathlib import Path

    from .. import catalog, store
    from ..ops.verify import verify
    from ..ops.verify.report import Standard

    dataset = catalog.get(given["dataset"]) if given["dataset"] else None
    sums = catalog.checksums.read(Path(given["checksums"])) if given["checksums"] else None
    standard = Standard(splits, dataset, sums, given["structure_only"])
    report = verify(sources, store.root(given["root"]), standard, options.reading(given, console))
    errors = report.errors
    if console.json:
        problems, files = [error.message for error in errors], list(map(asdict, report.files))
        console.emit({"ok": not errors, "sources": report.sources, "problems": problems, "files": files})
    elif console.verbosity >= 0:
        # The last line names the place, so the rows need not repeat it.
        place = report.sources[0].rstrip(os.sep) if len(report.sources) == 1 else ""
        rows: list[list[Cell]] = [
            [
                (file.status, STYLES[file.status]),
                (file.name[len(place) + 1 :] if place and file.name.startswith(place) else "") or file.name,
                size(file.size) if file.size is not None else "",
                "x".join(map(str, file.shape or ())),
                (file.sha256 or "")[:8],
            ]
            for file in report.files
        ]
        console.table(["status", "file", ">size", ">shape", "sha256"], rows)
        names = ", ".join(map(report.extent, dict.fromkeys(file.dataset for file in report.files if file.dataset)))
        verdict = "as listed" if sums else "well formed" if standard.structure_only else f"official {names}"
        console.line(f"{', '.join(report.sources)}: {'FAILED' if errors else verdict}")
    console.complain(errors)
    return 1 if errors else 0
