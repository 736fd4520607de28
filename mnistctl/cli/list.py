from typing import Any

import click

from . import options
from .console import Console, size


@options.command(
    "list",
    "list mnist fashion-mnist --cache-key",
    options.datasets,
    click.option("--cache-key", is_flag=True, help="Print only a key that changes when these datasets' bytes do."),
    options.root,
    options.offline,
    options.json,
)
def command(console: Console, datasets: tuple[str, ...], cache_key: bool, **given: Any) -> None:
    """List the datasets: size, licence, and whether they are stored.

    Stored means that the files are there; verify checks what is in them.
    """
    from .. import catalog, store
    from ..files.entry import sha256

    chosen = list(map(catalog.get, dict.fromkeys(datasets))) or catalog.listed()
    root = store.root(given["root"])
    if cache_key:
        pinned = sorted(f"{file.sha256}  {file.path}\n".encode() for dataset in chosen for file in dataset.files)
        key = f"mnistctl-{sha256(pinned)[:16]}"
        console.emit({"cache_key": key}) if console.json else console.line(key)
        return
    found: list[dict[str, Any]] = []
    for dataset in chosen:
        sizes = [file.size or 0 for file in dataset.files]
        there = [any((root / dataset.name / name).is_file() for name in file.names) for file in dataset.files]
        found.append(
            {
                "name": dataset.name,
                "title": dataset.title,
                "splits": dataset.counts,
                "classes": dataset.classes,
                "size": sum(sizes) if all(sizes) else None,
                "unpacked_size": sum(file.unpacked_size for file in dataset.files),
                "licence": dataset.licence,
                "credit": dataset.credit,
                "stored": all(there),
                "partly_stored": any(there) and not all(there),
            }
        )
    if console.json:
        console.emit({"root": str(root), "datasets": found})
        return
    rows = [
        [
            row["name"],
            *(f"{row['splits'].get(split, 0):,}" for split in ("train", "test")),
            str(len(row["classes"])),
            size(row["size"]),
            row["licence"],
            ("yes", "green") if row["stored"] else "partly" if row["partly_stored"] else "no",
        ]
        for row in found
    ]
    console.table(["dataset", ">train", ">test", ">classes", ">download", "licence", "stored"], rows)
    console.note(f"the root is {root}")
