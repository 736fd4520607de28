"""The output record, `.mnistctl.json`: what each file in an output folder holds, and how it was made.

It keeps a folder from getting files that do not belong together. Reading a folder never depends on it.

`parts` knows the files' names, `describe` makes the `entries` of a run, `conflicts` compares two entries, and
`update` checks a run against a folder.
"""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from . import entries


def summary(folder: Path) -> dict[str, dict[str, Any]]:
    """For each recorded file that has not changed since: its split, its source and its options."""
    found = entries.unchanged(folder, entries.load(folder))
    return {name: {"split": own.split, "source": own.source, "options": own.options} for name, own in found.items()}


def lines(files: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """A `summary` as text. Files that were made in the same way share a line."""
    names_by_origin: dict[str, list[str]] = {}
    for name, file in files.items():
        options = " ".join(f"{option}={json.dumps(value)}" for option, value in file["options"].items())
        origin = f"{file['source']}, with {options}" if options else file["source"]
        names_by_origin.setdefault(origin, []).append(name)
    for origin, names in names_by_origin.items():
        yield f"{', '.join(names)}: converted from {origin}"
