"""`mnistctl pin`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import options
from .console import Console

if TYPE_CHECKING:
    from ..ops.pin import Changes

_MOST_FILES_SHOWN = 10  # for each kind of change, without -v


@options.command(
    "pin",
    "pin acme.toml",
    click.argument("dataset_file", type=click.Path(), metavar="FILE.toml"),
    click.option("--force", is_flag=True, help="Remove deleted files from the dataset file."),
    options.json,
)
def command(console: Console, dataset_file: str, force: bool) -> None:
    """Update a dataset file's checksums after its data has changed.

    A pin is a file's size and SHA-256 checksum. The counts are updated too, and new classes are added
    at the end, so no class gets another number. The rest of the file is kept, comments included.
    """
    from ..ops.pin import pin

    changes = pin(Path(dataset_file), force, console)
    if console.json:
        counts = {split: {"old": old, "new": new} for split, (old, new) in changes.counts.items()}
        console.emit({"ok": True, "file": dataset_file, "updated": any(changes), **changes._asdict(), "counts": counts})
        return
    for line in _lines(changes, show_all=console.verbosity > 0):
        console.line(line)
    console.note(f"updated {dataset_file}" if any(changes) else f"{dataset_file} is up to date")


def _lines(changes: Changes, show_all: bool) -> Iterator[str]:
    for kind, names in (("added", changes.added), ("changed", changes.changed), ("removed", changes.removed)):
        shown = names if show_all else names[:_MOST_FILES_SHOWN]
        yield from (f"{kind} {name}" for name in shown)
        if len(shown) < len(names):
            yield f"{kind} {len(names) - len(shown):,} more files"
    for split, (old, new) in changes.counts.items():
        yield f"{split} has {new:,} items; it had {old:,}"
    for label, name in changes.classes.items():
        yield f"new class {name} has the label {label}"
