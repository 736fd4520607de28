"""The layout that a dataset's bindings declare. Nothing is guessed, and nothing is asked."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..catalog import Dataset, File
from ..errors import DataError, Kind
from ..formats import ReadOptions
from ..layout import IMAGES, Binding, Slot, drive_length, is_pattern
from .claims import Basis, Claim, Fate, Layout, Verdict
from .inventory import Inventory
from .inventory.items import ArrayItem, Item, UnreadItem
from .inventory.places import Place, existing_part, places_of

_WHY = "the dataset declares it"


def layout_of(
    dataset: Dataset, splits: Sequence[str], folder: Path, paths: Mapping[File, Path], options: ReadOptions
) -> Layout:
    """The layout of these splits of a dataset. Its pinned files are at `paths`, and any other files in `folder`."""
    by_name = {file.name: os.fspath(path) for file, path in paths.items()}
    bindings = {
        slot: binding._replace(addresses=tuple(_located(address, folder, by_name) for address in binding.addresses))
        for slot, binding in dataset.bindings.items()
        if slot.split in splits
    }
    places = _places(bindings, options)
    if dataset.origin:
        from .resolve.dataset_files import find

        inventory, items, found = find(bindings, places, _plain(options), folder, by_name)
    else:
        inventory = Inventory(places)
        items = [item for own in inventory.items.values() for item in own]
        found = {slot: [_built_in_item(address, items) for address in own.addresses] for slot, own in bindings.items()}
    verdicts = dict.fromkeys(items, Verdict(Fate.UNRELATED, "the dataset file does not name it"))
    filled = {}
    for slot, parts in found.items():
        verdicts.update(dict.fromkeys(parts, Verdict(Fate.USED, _WHY, slot)))
        if dataset.files:
            _check_pinned(parts, by_name.values(), dataset)
            for part in parts:
                part.rows = replace(part.rows, verified=True)
        binding = bindings.get(slot) or Binding(bindings[Slot(slot.split, IMAGES)].addresses)  # labels from a pattern
        filled[slot] = Claim(tuple(parts), slot, Basis.DECLARATION, _WHY, binding, dataset)
    return Layout(inventory, items, verdicts, filled, claims=list(filled.values()), sources=(dataset.argument,))


def _located(address: str, folder: Path, by_name: Mapping[str, str]) -> str:
    """An address with its real path. A pinned file may be stored under its uncompressed name."""
    if is_pattern(address):
        return address
    if by_name:  # only pinned folders are read, so an address that leaves other folders out becomes a plain one
        address = re.sub(r"(?i):(im[^:/]*)(?=:pictures$)", r"/\1", re.sub(r":numbered(?=:\w+$)", "", address))
    start = drive_length(address)
    path, colon, inside = address[start:].partition(":")
    path = address[:start] + path
    return (by_name.get(path) or os.fspath(folder / path)) + colon + inside


def _plain(options: ReadOptions) -> ReadOptions:
    """The options that also apply to a declared layout."""
    return ReadOptions(options.events, encoding=options.encoding, mixed_sizes=options.mixed_sizes)


def _places(bindings: Mapping[Slot, Binding], options: ReadOptions) -> list[Place]:
    """Each file or folder once, with all that its bindings say about reading it."""
    uses = [(address, slot) for slot, own in bindings.items() for address in own.addresses if not is_pattern(address)]
    places = {place.path: place for place in places_of((address for address, _ in uses), _plain(options))}
    for address, slot in uses:
        place = places[existing_part(address)]
        place.options = place.options.with_binding(slot.role, bindings[slot])
    return list(places.values())


def _built_in_item(address: str, items: Sequence[Item]) -> ArrayItem:
    for item in items:
        if isinstance(item, ArrayItem) and item.address == address:
            return item
        if isinstance(item, UnreadItem) and address.startswith(item.address):
            raise item.error
    raise DataError(f"{address}: there is nothing at this address", "fetch the dataset again", Kind.MISSING)


def _check_pinned(parts: Sequence[Item], pinned_paths: Iterable[str], dataset: Dataset) -> None:
    """An image file that was added to a pinned folder would change the dataset on one machine only."""
    pinned = set(map(os.path.normpath, pinned_paths))
    for file in (file for part in parts for file in part.files):
        if os.path.normpath(file.name) not in pinned:
            message = f"{file.name}: is in a folder of {dataset.name}, but the dataset file does not list it"
            raise DataError(message, f"move it away, or run: {dataset.pin_command}", Kind.WRONG_CONTENT)
