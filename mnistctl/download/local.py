"""Mirrors that are folders or archives. Files are found by name, and believed only by their hash."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import catalog, store
from ..catalog import File
from ..errors import DataError
from ..files import walk
from ..files.entry import Entry
from . import Outcome


def candidates(file: File, paths: Sequence[str]) -> list[str]:
    """The paths that may be this file, the likeliest first."""

    def plain(name: str) -> str:
        return name.lower().replace(".idx", "-idx").removesuffix(".gz").removesuffix(".xz")

    def likelihood(path: str) -> tuple[bool, bool]:
        return file.dataset not in path.split("/"), not path.endswith(file.name)

    others = catalog.datasets().keys() - {file.dataset}
    named = [path for path in paths if plain(path.rpartition("/")[2]) == plain(file.name)]
    return sorted((path for path in named if f"/{path}".split("/")[-2] not in others), key=likelihood)


def _entries(address: str) -> Iterator[Entry]:
    if os.path.isdir(address):
        return walk.folder(address)
    if address != "-" and not os.path.exists(address):
        raise DataError("no such folder or archive")
    return walk.archive(walk.given(address))


def fetch(root: Path, mirror: str, address: str, files: Sequence[File], outcome: Outcome) -> None:
    entries: dict[str, Entry] = {}
    absent = "does not have it"
    try:
        entries.update((entry.inner, entry) for entry in _entries(address))
    except DataError as error:
        absent = error.message
    except PermissionError:
        absent = "no permission to read it"
    for file in files:
        faults = []
        for path in candidates(file, list(entries)):
            try:
                outcome.stored[file] = store.adopt(root, file, entries[path])
            except DataError as error:
                faults.append(error.message)
            except PermissionError as error:
                if error.filename != entries[path].path:
                    raise
                faults.append(f"no permission to read {error.filename}")
            else:
                outcome.suppliers[file] = {mirror: entries[path].size}
                break
        else:
            outcome.faults[mirror, file] = faults[0] if faults else absent
