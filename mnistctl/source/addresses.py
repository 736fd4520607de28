"""Sources as the user types them. A `:` steps inside a file or a folder, as in `d.npz:x_train`."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .. import catalog
from ..errors import DataError, Kind
from ..files.entry import Entry
from ..formats import ReadOptions
from ..layout import drive_length, within
from .item import Item, Naming


class Place(NamedTuple):
    """A file or a folder to list."""

    path: str
    options: ReadOptions
    addresses: tuple[str, ...] = ()  # if not all of it is wanted

    def may_need(self, entry: Entry) -> bool:
        """Whether a file in this place is worth opening: it is addressed, or lies beside what is."""
        around = [address.rpartition(":")[0] for address in self.addresses]
        if not around or os.path.isdir(self.path):
            return True
        return any(within(entry.name, outer) or within(outer, of_file(entry)) for outer in around)


def of_file(entry: Entry) -> str:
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
    by_path: dict[str, list[str]] = {}
    for source in sources:
        by_path.setdefault(existing_part(source), []).append(source)
    return [Place(path, options, () if path in own else tuple(own)) for path, own in by_path.items()]


def select(items: Sequence[Item], places: Sequence[Place]) -> list[Item]:
    """The items that are wanted. Of a place that was given by addresses, those are only what they name."""
    addresses = [address for place in places for address in place.addresses]
    if not addresses:
        return list(items)
    addressed = {item for address in addresses for item in _at(address, items)}
    whole_places = [place.path.rstrip("/") for place in places if not place.addresses]
    wanted = {}
    for item in items:
        if item in addressed or any(within(item.address, path) for path in whole_places):
            wanted[item.address] = item  # places may overlap, and then an item is found in each
    return list(wanted.values())


def _at(given: str, items: Sequence[Item]) -> list[Item]:
    """The items at or under an address."""
    address = given.removesuffix(".npy")
    found = [item for item in items if within(item.address, address)]
    for item in found:
        if item.address == address:
            item.naming = Naming.ADDRESSED
    if found:
        return found
    for item in items:
        if item.error and within(given, item.address):
            raise item.error
    raise DataError(f"{given}: there is nothing at this address", "mnistctl inspect lists the addresses", Kind.MISSING)
