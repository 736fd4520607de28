"""`mnistctl fetch`."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import options
from .console import Console

if TYPE_CHECKING:
    from ..catalog import File
    from ..download import Outcome


@options.command(
    "fetch",
    "fetch mnist --mirror cn",
    options.datasets,
    options.split,
    options.fetch_flags,
    options.force,
    options.json,
)
def command(console: Console, datasets: tuple[str, ...], splits: list[str], force: bool, **given: Any) -> None:
    """Download datasets, check them, and print their folders.

    DATASET is a name or a .toml dataset file. The default is mnist. Only missing or damaged files are
    downloaded, and a file is stored only if it matches its SHA-256 checksum.
    """
    from .. import catalog
    from ..ops.fetch import Stored, distinct, fetch_files, report_names

    fetch_options = options.fetching(given)
    chosen = distinct(map(catalog.get, datasets or [catalog.DEFAULT]))
    files = [file for dataset in chosen for file in dataset.select(splits)]
    outcome = fetch_files(files, chosen, fetch_options, console, force)
    if "-" in fetch_options.mirrors:
        _drain_standard_input()

    folders = {
        name: Stored.of(fetch_options.root, dataset.select(splits), outcome).folder
        for name, dataset in zip(report_names(chosen), chosen, strict=True)
    }
    if console.json:
        console.emit(_as_json(folders, files, outcome))
    else:
        for folder in folders.values():
            console.path(folder)


def _drain_standard_input() -> None:
    """Read the rest of the pipe, so that the program that writes to it does not fail."""
    if sys.stdin and not sys.stdin.isatty():
        while sys.stdin.buffer.read(1 << 20):
            pass


def _as_json(folders: Mapping[str, Path], files: Sequence[File], outcome: Outcome) -> dict[str, Any]:
    return {
        "ok": True,
        "datasets": {name: str(folder) for name, folder in folders.items()},
        "files": [
            {
                "path": str(outcome.stored[file]),
                "dataset": file.dataset,
                "status": "fetched" if file in outcome.suppliers else "stored",
                "from": outcome.suppliers.get(file, {}),
            }
            for file in files
        ],
        "faults": [
            {"mirror": mirror, "file": file.path, "problem": fault.reason}
            for (mirror, file), fault in outcome.faults.items()
        ],
    }
