"""Finding the items that a dataset file's addresses and patterns name."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ...errors import DataError, Kind
from ...events import Events
from ...files import walk
from ...files.entry import Entry
from ...formats import ReadOptions
from ...layout import LABELS, Binding, Slot, is_pattern
from ..claims import Basis, Claim
from ..inventory import Inventory
from ..inventory.items import ArrayItem, ColumnItem, Item, UnreadItem
from ..inventory.patterns import Pattern
from ..inventory.places import Place
from . import expand, names, shapes


def find(
    bindings: Mapping[Slot, Binding], places: list[Place], options: ReadOptions, folder: Path, pinned: Mapping[str, str]
) -> tuple[Inventory, list[Item], dict[Slot, list[ArrayItem]]]:
    """The inventory, its items, and the parts of each slot. `pinned` has the path of each pinned file, by its name."""

    def nearby() -> Iterable[Entry]:
        return [Entry.of(path, name) for name, path in pinned.items()] or walk.folder(os.fspath(folder))

    by_pattern = {slot: binding for slot, binding in bindings.items() if is_pattern(binding.addresses[0])}
    pattern_places = {
        text: Place(
            text, options.with_binding(slot.role, binding), pattern=Pattern(text, names.SPLIT_NAMES, str(folder))
        )
        for slot, binding in by_pattern.items()
        for text in binding.addresses
    }
    inventory = Inventory([*expand.with_outer_folders(places), *pattern_places.values()])
    if pinned:
        _skip_unpinned_folders(inventory, pinned.values(), options.events)
    items = expand.items_of(inventory, nearby)
    index = expand.by_container(items)
    found: dict[Slot, list[ArrayItem]] = {}
    for slot, binding in bindings.items():
        if slot in by_pattern:
            found |= _matched(slot, binding, [pattern_places[text] for text in binding.addresses], inventory)
            items += [*found[slot], *found[Slot(slot.split, LABELS)]]
        else:
            found[slot] = [_item_at(address, slot, index) for address in binding.addresses]
    return inventory, items, found


def _skip_unpinned_folders(inventory: Inventory, pinned_paths: Iterable[str], events: Events) -> None:
    """A folder with no pinned file is not part of the dataset, even if it lies among the class folders."""
    pinned = {os.path.dirname(os.path.normpath(path)) for path in pinned_paths}
    for files in inventory.image_files.values():
        folders = [os.path.dirname(os.path.normpath(file.name)) for _, file in files]
        files[:] = [file for file, folder in zip(files, folders, strict=True) if folder in pinned]
        for folder in sorted(set(folders) - pinned):
            events.warn(f"skipped {folder}: the dataset file pins none of its files")


def _matched(slot: Slot, binding: Binding, places: list[Place], inventory: Inventory) -> dict[Slot, list[ArrayItem]]:
    from . import matches

    parts = [part for place in places for part in matches.parts_of(place, inventory)[0]]
    parts = [part for part in parts if names.meaning(part.split).split in ("", slot.split)]
    if not parts:
        raise DataError(f"{places[0].path}: matches no {slot}", "correct the dataset file", Kind.MISSING)
    images = Claim(tuple(part.item for part in parts), slot, Basis.DECLARATION, "", binding)
    return {slot: list(images.parts), Slot(slot.split, LABELS): [matches.labels_of(parts, images)]}


def _item_at(address: str, slot: Slot, index: Mapping[str, Sequence[Item]]) -> ArrayItem:
    """The item at an address, or else the only item under it that can have the slot's role."""
    under = index.get(address) or index.get(address.removesuffix(".npy"), ())
    found = [item for item in under if item.address in (address, address.removesuffix(".npy"))]
    found = found or [item for item in under if _can_fill(item, slot.role)]
    found = found or [item for item in under if isinstance(item, UnreadItem) and item.path]
    if found and isinstance(found[0], UnreadItem):
        error = found[0].error
        raise (
            DataError(error.message, "give the address, `shape` or `key` in the dataset file", error.kind)
            if error.answers
            else error
        )
    if len(found) != 1 or not isinstance(found[0], ArrayItem):
        there = " or ".join(item.address for item in found[:3]) or "nothing there"
        hint = "give the full address in the dataset file"
        raise DataError(f"{address}: the {slot} could be {there}", hint, Kind.AMBIGUOUS)
    return found[0]


def _can_fill(item: Item, role: str) -> bool:
    if isinstance(item, ColumnItem):
        return item.role == role
    if not isinstance(item, ArrayItem):
        return False
    return shapes.could_be_labels(item) if role == LABELS else shapes.could_be_images(item)
