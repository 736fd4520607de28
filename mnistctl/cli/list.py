"""`mnistctl list`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .console import Cell, Console

if TYPE_CHECKING:
    from ..catalog import Dataset

_HEADS = ("dataset", ">train", ">test", ">classes", ">download", "licence", "stored")


@options.command(
    "list",
    "list mnist fashion-mnist --cache-key",
    options.datasets,
    click.option("--cache-key", is_flag=True, help="Print only a key for a CI cache. It changes when the data does."),
    options.root,
    options.json,
    options.offline,
)
def command(console: Console, datasets: tuple[str, ...], cache_key: bool, **given: Any) -> None:
    """List the datasets, with their size, licence and disk use.

    "Stored" means that the files are in the root, the folder where datasets are kept. Use verify to check
    their content.
    """
    from .. import catalog, store

    chosen = [catalog.get(name) for name in dict.fromkeys(datasets)] or catalog.listed()
    if cache_key and console.json:
        console.emit({"ok": True, "cache_key": _cache_key(chosen)})
        return
    if cache_key:
        console.line(_cache_key(chosen))
        return

    root = store.root(given["root"])
    described = [_described(dataset, root) for dataset in chosen]
    disk_use = sum(row["disk_use"] for row in described)
    if console.json:
        console.emit({"ok": True, "root": str(root), "disk_use": disk_use, "datasets": described})
    else:
        console.table(_HEADS, [_row(row) for row in described])
        for row in described:
            if row["versions"] > bool(row["disk_use"]):
                console.line(f"{row['name']}: {row['versions']:,} version(s) are stored in all")
        console.note(f"the root is {root}; these take {_short_size(disk_use)} there")


def _cache_key(datasets: Sequence[Dataset]) -> str:
    from ..files.entry import sha256

    files = [file for dataset in datasets for file in dataset.select()]
    pins = sorted({f"{file.sha256}  {file.dataset}/{file.name}\n".encode() for file in files})
    return f"mnistctl-{sha256(pins)[:16]}"


def _described(dataset: Dataset, root: Path) -> dict[str, Any]:
    from ..ops.remove import disk_use

    sizes = [file.size for file in dataset.files if file.size is not None]
    sizes_known = bool(sizes) and len(sizes) == len(dataset.files)
    used = disk_use(root, dataset)
    return {
        "name": dataset.name,
        "title": dataset.title,
        "splits": {split: dataset.counts.get(split) for split in dataset.splits},
        "classes": dataset.classes,
        "size": sum(sizes) if sizes_known else None,
        "unpacked_size": sum(file.unpacked_size for file in dataset.files),
        "licence": dataset.licence,
        "credit": dataset.credit,
        "stored": 0 < used.files == len(dataset.files),
        "partly_stored": 0 < used.files < len(dataset.files),
        "disk_use": used.size,
        "versions": used.versions,
    }


def _row(described: dict[str, Any]) -> list[Cell]:
    """A dataset's line. With the built-in names and licences, the table is at most 80 columns wide."""
    counts = [described["splits"].get(split, 0) for split in ("train", "test")]
    stored: Cell = "no"
    if described["stored"]:
        stored = (f"yes, {_short_size(described['disk_use'])}", "green")
    elif described["disk_use"]:
        stored = f"part, {_short_size(described['disk_use'])}"
    return [
        described["name"],
        *("?" if count is None else f"{count:,}" for count in counts),
        str(len(described["classes"]) or "?"),
        _short_size(described["size"]),
        described["licence"],
        stored,
    ]


def _short_size(size: int | None) -> str:
    """At most six characters, such as 1.6 MB or 206 MB."""
    if size is None:
        return "?"
    value, units = float(size), ["B", "kB", "MB", "GB", "TB"]
    while round(value) >= 1000 and len(units) > 1:
        value /= 1000
        units.pop(0)
    decimals = 1 if size >= 1000 and round(value, 1) < 10 else 0
    return f"{value:.{decimals}f} {units[0]}"
