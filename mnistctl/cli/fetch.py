import sys
from typing import Any

from . import options
from .console import Console


@options.command(
    "fetch", "fetch mnist --mirror cn", options.datasets, options.split, options.force, options.supplying, options.json
)
def command(console: Console, datasets: tuple[str, ...], splits: list[str], force: bool, **given: Any) -> None:
    """Download what is missing or broken, and print the folders.

    A file gets its name only after it has matched its pinned SHA-256. DATASET defaults to mnist.
    """
    from .. import catalog
    from ..ops.fetch import fetch

    supply = options.supply(given)
    chosen = {name: catalog.get(name).select(splits) for name in datasets or [catalog.DEFAULT]}
    files = [file for wanted in chosen.values() for file in wanted]
    outcome = fetch(files, supply, console, force)
    while "-" in supply.mirrors and not sys.stdin.isatty() and sys.stdin.buffer.read(1 << 20):
        pass  # nothing was needed from the pipe, but its writer must not fail
    if not console.json:
        for name in chosen:
            console.path(supply.root / name)
        return
    console.emit(
        {
            "ok": True,
            "datasets": {name: str(supply.root / name) for name in chosen},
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
                {"mirror": mirror, "file": file.path, "problem": problem}
                for (mirror, file), problem in outcome.faults.items()
            ],
        }
    )
