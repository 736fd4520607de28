"""`mnistctl remove`."""

from typing import Any

import click

from . import options
from .console import Console, size


@options.command(
    "remove",
    "remove emnist-byclass cifar-100",
    click.argument("datasets", nargs=-1, required=True, metavar="DATASET...", shell_complete=options.complete_dataset),
    options.root,
    options.offline,
    options.json,
)
def command(console: Console, datasets: tuple[str, ...], **given: Any) -> None:
    """Delete datasets from the root, and say how much space that freed.

    Only files that match their pinned SHA-256 are deleted, with any unfinished downloads of them.
    """
    from .. import catalog, store
    from ..ops.remove import remove

    root = store.root(given["root"])
    removals = remove([catalog.get(name) for name in datasets], root, console)
    if console.json:
        described = {
            name: {"freed": done.freed, "removed": list(map(str, done.removed)), "kept": list(map(str, done.kept))}
            for name, done in removals.items()
        }
        freed = sum(done.freed for done in removals.values())
        console.emit({"ok": True, "root": str(root), "freed": freed, "datasets": described})
        return
    for name, done in removals.items():
        if done.removed:
            console.line(f"{name}: removed {len(done.removed):,} file(s), and freed {size(done.freed)}")
        else:
            console.line(f"{name}: nothing to remove in {root}")
