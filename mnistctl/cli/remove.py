"""`mnistctl remove`."""

from typing import Any

import click

from . import completion, options
from .console import Console, size


@options.command(
    "remove",
    "remove emnist-byclass cifar-100",
    click.argument("datasets", nargs=-1, required=True, metavar="DATASET...", shell_complete=completion.dataset),
    options.root,
    options.json,
    options.offline,
)
def command(console: Console, datasets: tuple[str, ...], **given: Any) -> None:
    """Delete datasets from the root, and say how much space that freed.

    The root is the folder where datasets are stored. Only files that match their checksums are deleted,
    with any unfinished downloads. For a dataset file, only the version that it describes is deleted.
    """
    from .. import catalog, store
    from ..ops.remove import remove

    root = store.root(given["root"])
    removals = remove([catalog.get(name) for name in datasets], root, console)
    if console.json:
        described = {
            name: {
                "freed": done.freed,
                "removed": list(map(str, done.removed)),
                "kept": list(map(str, done.kept)),
                "other_versions": list(map(str, done.other_versions)),
            }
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
        for folder in done.other_versions:
            console.line(f"{name}: still stored: {folder}; delete that folder yourself if you do not need it")
