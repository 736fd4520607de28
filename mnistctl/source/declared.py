"""Claims that come from a dataset's bindings. Nothing is guessed about what those declare."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..catalog import Dataset, File
from ..errors import DataError, Kind
from ..files import walk
from ..files.entry import Entry
from ..formats import ReadOptions
from ..formats.options import check_encoding
from ..layout import IMAGES, LABELS, Binding, Slot, drive_length, within
from . import shapes, shards
from .addresses import Place, places_of
from .inventory import Inventory
from .item import Item
from .layout import Basis, Claim, Fate, Layout, Problem, Verdict


def pinned_claims(items: Sequence[Item]) -> tuple[list[Claim], list[Problem]]:
    """The claims of the items that were found in pinned files, and a problem for each slot that is there in part."""
    by_address: dict[tuple[str, str], list[Item]] = {}
    datasets = {}
    for item in items:
        if item.pin and item.rows:
            by_address.setdefault((item.pin.dataset.name, item.pin.address), []).append(item)
            datasets[item.pin.dataset.name] = item.pin.dataset
    claims, problems = [], []
    for name, dataset in datasets.items():
        for slot, binding in dataset.bindings.items():
            found = [by_address.get((name, address), []) for address in binding.addresses]
            is_one_named_shard = sum(map(len, found)) == len(items) > 0 or len(found) == 1
            if any(found) and not all(found) and not is_one_named_shard:
                missing = binding.addresses[found.index([])]
                error = DataError(
                    f"{missing} is missing from {name}'s {slot}", f"run: mnistctl fetch {name}", Kind.MISSING
                )
                problems.append(Problem(error))
            for parts in zip(*filter(None, found), strict=False):
                claims.append(Claim(shards.joined(parts), slot, Basis.PIN, "its SHA-256", binding, dataset))
    return claims, problems


def layout_of(
    dataset: Dataset, splits: Sequence[str], folder: Path, paths: Mapping[File, Path], options: ReadOptions
) -> Layout:
    """The layout of these splits of a dataset. Its pinned files are at `paths`, and any others in `folder`."""
    by_name = {file.name: os.fspath(path) for file, path in paths.items()}
    bindings = {
        slot: binding._replace(addresses=tuple(_located(address, folder, by_name) for address in binding.addresses))
        for slot, binding in dataset.bindings.items()
        if slot.split in splits
    }

    def nearby() -> Iterable[Entry]:
        return [Entry.of(path, name) for name, path in by_name.items()] or walk.folder(os.fspath(folder))

    inventory = Inventory(_places(bindings, options), nearby=nearby)
    filled, verdicts = {}, dict.fromkeys(inventory.items, Verdict(Fate.UNRELATED, "the dataset file does not name it"))
    for slot, binding in bindings.items():
        parts = [_item_at(address, slot, inventory.items) for address in binding.addresses]
        verdicts.update(dict.fromkeys(parts, Verdict(Fate.USED, "the dataset declares it", slot)))
        if dataset.files:
            _check_pinned(parts, by_name.values(), dataset)
            parts = [replace(part, rows=part.rows and replace(part.rows, verified=True)) for part in parts]
        filled[slot] = Claim(shards.joined(parts), slot, Basis.DECLARATION, "the dataset declares it", binding, dataset)
    return Layout(inventory.items, verdicts, filled, claims=list(filled.values()))


def _located(address: str, folder: Path, by_name: Mapping[str, str]) -> str:
    """An address with its path made real. A pinned file may be stored under its unpacked name."""
    start = drive_length(address)
    path, colon, inside = address[start:].partition(":")
    path = address[:start] + path
    return (by_name.get(path) or os.fspath(folder / path)) + colon + inside


def _places(bindings: Mapping[Slot, Binding], options: ReadOptions) -> list[Place]:
    """Each file or folder once, with what all its bindings say about reading it."""
    plain = ReadOptions(options.events, encoding=options.encoding, mixed_sizes=options.mixed_sizes)
    places = places_of((address for binding in bindings.values() for address in binding.addresses), plain)
    for number, place in enumerate(places):
        for slot, binding in bindings.items():
            if any(within(address, place.path) for address in binding.addresses):
                place = place._replace(options=_with_binding(place.options, slot, binding))
        places[number] = place
    return places


def _with_binding(options: ReadOptions, slot: Slot, binding: Binding) -> ReadOptions:
    if binding.encoding:
        check_encoding(binding.encoding)
        options = options._replace(encoding=binding.encoding)
    if binding.key is not None:
        options = options._replace(id_column=binding.key)
    return options._replace(image_shape=binding.shape, axes=binding.axes) if slot.role == IMAGES else options


def _item_at(address: str, slot: Slot, items: Sequence[Item]) -> Item:
    """The item at an address, or else the only one under it that can have the slot's role."""
    spellings = (address, address.removesuffix(".npy"))
    found = [item for item in items if item.address in spellings]
    if not found:
        under = [item for item in items if within(item.address, address)]
        found = [item for item in under if _can_fill(item, slot)] or [
            item for item in under if item.error and item.path
        ]
    if found and found[0].error:
        raise found[0].error
    if len(found) != 1:
        there = " or ".join(item.address for item in found[:3]) or "nothing there"
        raise DataError(
            f"{address}: the {slot} could be {there}",
            "give the full address in the dataset file; mnistctl inspect lists them",
            Kind.AMBIGUOUS,
        )
    return found[0]


def _can_fill(item: Item, slot: Slot) -> bool:
    if not item.rows or item.row_set:
        return bool(item.rows) and item.role == slot.role
    return shapes.could_be_labels(item) if slot.role == LABELS else shapes.could_be_images(item)


def _check_pinned(parts: Sequence[Item], pinned_paths: Iterable[str], dataset: Dataset) -> None:
    """A picture that was added to a pinned folder would change the dataset on one machine only."""
    pinned = set(map(os.path.normpath, pinned_paths))
    for file in (file for part in parts for file in part.files):
        if os.path.normpath(file.name) not in pinned:
            hint = f"move it away, or pin it by writing {dataset.argument} again with mnistctl inspect"
            raise DataError(
                f"{file.name}: lies among {dataset.name}'s files, but is not pinned", hint, Kind.WRONG_CONTENT
            )
