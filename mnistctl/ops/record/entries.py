"""The record's entries, and its file."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...files.output import RECORD
from .parts import checksum, parts_in

_VERSION = 1


class Entry(NamedTuple):
    """What one file holds, and how it was made. Every value is plain JSON."""

    split: str
    source: str  # its name, never its path
    options: dict[str, Any]  # the reading and preparing options that differ from their defaults
    items: dict[str, Any]  # which items of the source it has: see `describe`
    images: dict[str, Any]  # what other splits must agree with; empty if it holds no images
    labels: dict[str, Any]  # likewise
    checksum: str

    @property
    def taken(self) -> int:
        """A bit for each item of the source's training split that it has."""
        return int(self.items.get("taken", "0"), 16)


def load(folder: Path) -> dict[str, Entry]:
    """The entries in a folder's record, by file name. A record that cannot be read counts as empty."""
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        if (folder / RECORD).is_file():
            record = json.loads((folder / RECORD).read_bytes())
            entries = {name: Entry(**fields) for name, fields in record["files"].items()}
            if record["version"] == _VERSION and all(map(_is_valid, entries.values())):
                return entries
    return {}


def _is_valid(entry: Entry) -> bool:
    """Whether an entry that someone may have edited can still be compared. It may also raise what `load` ignores."""
    tables = (entry.options, entry.items, entry.images, entry.labels, entry.labels.get("names", {}))
    texts = (entry.split, entry.source, entry.items.get("training", ""), *(entry.labels.get("chosen") or ()))
    are_tables = all(isinstance(table, dict) for table in tables)
    return are_tables and all(isinstance(text, str) for text in texts) and entry.taken >= -1


def unchanged(folder: Path, entries: Mapping[str, Entry]) -> dict[str, Entry]:
    """The entries whose files are still as they were written."""
    names = [name for name in parts_in(folder) if name in entries]
    return {name: entries[name] for name in names if checksum(folder / name) == entries[name].checksum}


def save(folder: Path, entries: Mapping[str, Entry]) -> None:
    """The bytes depend only on the entries, and not on the order in which they were added."""
    record = {"version": _VERSION, "files": {name: entries[name]._asdict() for name in sorted(entries)}}
    (folder / RECORD).write_bytes(f"{json.dumps(record, indent=1)}\n".encode())
