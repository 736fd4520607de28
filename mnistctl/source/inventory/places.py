"""Sources as the user types them. A `:` steps inside a file or a folder, as in `d.npz:x_train`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from ... import catalog
from ...errors import DataError, Kind
from ...files.entry import Entry
from ...formats import ReadOptions
from ...layout import containers, drive_length
from .patterns import Pattern


@dataclass(eq=False)
class Place:
    """A file, a folder or a pattern to list."""

    path: str
    options: ReadOptions
    addresses: dict[str, None] = field(default_factory=dict)  # the parts that are wanted, in order; else all of it
    outer: str = ""  # the folders above it whose names count as part of the source, each with a `/`
    pattern: Pattern | None = None

    def needed(self, entries: list[Entry]) -> list[Entry]:
        """The members of an archive that are worth opening: those that are addressed, and those beside them."""
        if not self.addresses or os.path.isdir(self.path):
            return entries
        around = {address.rpartition(":")[0] for address in self.addresses}
        above = {outer for address in around for outer in containers(address)}
        return [entry for entry in entries if address_of(entry) in above or around & set(containers(entry.name))]


def address_of(entry: Entry) -> str:
    """A file's address. The members of an npz go by their keys."""
    is_member = entry.path is None and "/" in entry.inner
    return entry.name.removesuffix(".npy") if is_member else entry.name


def existing_part(source: str) -> str:
    """The file or folder that an address starts with. A path that exists is always that path."""
    colons = [end for end in range(drive_length(source), len(source)) if source[end] == ":"]
    for start in (source, *(source[:end] for end in reversed(colons))):
        if start == "-" or os.path.lexists(start):
            return start
    hint = catalog.suggest(source) or "see: mnistctl list"
    raise DataError(f"{source}: no such file, folder or dataset", hint, Kind.MISSING)


def places_of(sources: Iterable[str], options: ReadOptions) -> list[Place]:
    """Each file or folder once, with the addresses that were given inside it."""
    by_path: dict[str, dict[str, None]] = {}
    for source in sources:
        by_path.setdefault(existing_part(source), {})[source] = None
    return [Place(path, options, {} if path in own else own) for path, own in by_path.items()]
