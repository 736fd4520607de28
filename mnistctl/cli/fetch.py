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
    options.force,
    options.fetch_flags,
    options.json,
)
def command(console: Console, datasets: tuple[str, ...], splits: list[str], force: bool, **given: Any) -> None:
    """Download what is missing or broken, and print the folders.

    A file gets its name only after it has matched its pinned SHA-256. DATASET is a name or a .toml file,
    and defaults to mnist.
    """
    from .. import catalog
    from ..ops.fetch import distinct, fetch_files

    fetch_options = options.fetching(given)
    chosen = distinct(map(catalog.get, datasets or [catalog.DEFAULT]))
    files = [file for dataset in chosen for file in dataset.select(splits)]
    outcome = fetch_files(files, chosen, fetch_options, console, force)
    if "-" in fetch_options.mirrors:
        _drain_standard_input()

    folders = {dataset.name: fetch_options.root / dataset.name for dataset in chosen}
    if console.json:
        console.emit(_as_json(folders, files, outcome))
    else:
        for folder in folders.values():
            console.path(folder)


def _drain_standard_input() -> None:
    """Nothing may have been needed from the pipe, but its writer must not fail."""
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
