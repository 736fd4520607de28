"""From image files to items: the images of each set or list, and whatever may label them."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from ...data import Rows
from ...errors import DataError
from ...files import walk
from ...files.entry import Entry
from ...formats import ReadOptions
from ...layout import IMAGES, LABELS
from ..inventory import Inventory
from ..inventory.files import has_image_extension
from ..inventory.items import ColumnItem, ImageFile, Item, Naming, RowSet, UnreadItem
from ..inventory.places import Place
from . import folders, image_lists, names, rules, tables

Nearby = Callable[[], Iterable[Entry]]  # gives the files among which a list's image files are sought

_KEY = "pictures"  # the last part of a set's address


def add(items: list[Item], inventory: Inventory, places: Sequence[Place], nearby: Nearby | None) -> list[Item]:
    """The items, with those for the image files. A list's column of file names becomes the images that it names."""
    options = places[0].options
    found = [file for place in places for file in inventory.image_files[place]]
    listed: set[str] = set()
    if lists := image_lists.among(items):
        addresses = {address for place in places for address in place.addresses}
        index = image_lists.Index([*found, *_around(lists, found, addresses, nearby)])
        in_lists = {column for columns in lists for column in columns}
        items = [item for item in items if item not in in_lists]
        for columns in lists:
            own_items, taken = _of_list(columns, index, options)
            items += own_items
            listed.update(file.entry.name for file in taken)
    for place in places:
        is_declared = place.addresses or nearby  # a list does not take such files away
        items += _of_folders(inventory.image_files[place], set() if is_declared else listed, place.options)
    return items + _of_named_files(inventory.named_image_files, options)


def _around(
    lists: list[list[ColumnItem]], found: Sequence[ImageFile], addresses: set[str], nearby: Nearby | None
) -> list[ImageFile]:
    """The image files around a list that the user named alone, or whose column of file names is addressed."""
    for item in (item for columns in lists for item in columns if item.role == rules.ID):
        is_alone = item.naming is Naming.NAMED and not found and item.shape[0]
        if item.address in addresses or (is_alone and has_image_extension(str(item.values[0]))):
            entries = nearby() if nearby else walk.folder(os.path.dirname(item.files[0].name) or os.curdir)
            seen = {file.entry.name for file in found}
            more = [entry for entry in entries if has_image_extension(entry.inner) and entry.name not in seen]
            return [ImageFile(entry, entry) for entry in more if entry.size]
    return []


def images(
    place: Item, members: Sequence[ImageFile], options: ReadOptions, role: str = IMAGES, guess: str = ""
) -> ColumnItem | UnreadItem:
    """The item for these image files, at the address of `place`."""
    from ...formats.image_files import decode

    def contents() -> Iterator[tuple[str, bytes]]:
        return ((entry.name, entry.read()) for entry, _ in members)

    files = (*place.files, *{id(file): file for _, file in members}.values())
    location = place.location(files=files, format="png", entry=None)
    try:
        rows = decode(len(members), contents, options.mixed_sizes)
    except DataError as error:
        return UnreadItem(**location, error=error, role=role)
    table = RowSet(has_images=True, image_files=tuple(members))
    return ColumnItem(**location, rows=rows, table=table, role=role, guess=guess)


def spelled(labels: Sequence[str]) -> list[str]:
    """A file's name need not be UTF-8. Spelling out such bytes keeps distinct names distinct."""
    texts = {name: name.encode(errors="surrogateescape").decode(errors="backslashreplace") for name in set(labels)}
    return [texts[name] for name in labels]


def _labels(images: ColumnItem, key: str, values: Sequence[str], role: str = LABELS, guess: str = "") -> ColumnItem:
    images.table.has_labels |= role == LABELS
    address = f"{images.address.removesuffix(f':{images.path[-1]}')}:{key}"
    location = images.location(address=address, path=(*images.path[:-1], key), key=key)
    return ColumnItem(**location, rows=Rows.of(np.array(spelled(values))), table=images.table, role=role, guess=guess)


def _with_labels(images: ColumnItem | UnreadItem, classes: Sequence[str] | None, class_guess: str) -> list[Item]:
    """The images, and the labels that their class folders and their names give."""
    if isinstance(images, UnreadItem):
        return [images]
    found: list[Item] = [images]
    files = images.table.image_files
    if classes:
        found.append(_labels(images, "class", classes, guess=class_guess))
    if in_names := folders.labels_in_names(files):
        found.append(_labels(images, "label", in_names))
    elif not images.table.has_labels:
        found += [_labels(images, f"field{place}", own, "") for place, own in folders.repeating_fields(files).items()]
    return found


def _set_location(own: folders.ImageSet) -> Item:
    """A file's name and its inner path end alike, so the same number of characters can be cut from both."""
    entry = own.members[0].entry
    below = "/".join(entry.inner.split("/")[len(own.folder) :])
    keys = (*own.tags, "loose" if own.lies_beside_classes else _KEY)
    return Item(address=":".join([entry.name[: -len(below) - 1], *keys]), path=(*own.folder, *keys), key=keys[-1])


def _of_folders(files: Sequence[ImageFile], listed: set[str], options: ReadOptions) -> list[Item]:
    """The items for the image files of one source. `listed` names the files that a list has taken."""
    if listed:
        unfinished = {file.entry.inner.rpartition("/")[0] for file in files if file.entry.name not in listed}
        files = [file for file in files if file.entry.inner.rpartition("/")[0] in unfinished]
    found: list[Item] = []
    for own in folders.divide(files):
        place = _set_location(own)
        unlisted = [file for file in own.members if file.entry.name not in listed]
        if len(unlisted) < len(own.members) and not own.classes:
            found += [images(place, unlisted, options, role="")] if unlisted else []
            continue
        are_numbers = own.classes and all(map(str.isdecimal, own.classes))
        guess = "" if names.split_of(place.path) or are_numbers else "the folders' names look like classes"
        found += _with_labels(images(place, own.members, options, guess=guess), own.classes, guess)
        if subset := folders.likely_subset(own):
            found.append(item := images(_set_location(subset), subset.members, options, rules.SUBSET))
            if subset.classes and isinstance(item, ColumnItem):
                found.append(_labels(item, "class", subset.classes, rules.SUBSET))
    return found


def _of_named_files(files: Sequence[ImageFile], options: ReadOptions) -> list[Item]:
    """The items for image files that the user named one by one. They keep that order."""
    by_split: dict[str, list[ImageFile]] = {}
    for file in files:
        by_split.setdefault(names.split_of(file.entry.inner.split("/")[:-1]), []).append(file)
    found = []
    for split, members in by_split.items():
        first = members[0].entry.name
        address = first if len(members) == 1 else f"{first} and {len(members) - 1:,} more"
        place = Item(address=address, path=(split, _KEY), key=_KEY, naming=Naming.NAMED)
        parents = [os.path.basename(os.path.dirname(os.path.abspath(entry.name))) for entry, _ in members]
        classes = parents if len(set(parents)) > 1 else None
        found += _with_labels(images(place, members, options), classes, "the folders' names differ")
    return found


def _of_list(
    columns: list[ColumnItem], index: image_lists.Index, options: ReadOptions
) -> tuple[Sequence[Item], list[ImageFile]]:
    """A list's items, with its column of file names turned into the images that it names; and those files."""
    for column in (item for item in columns if item.role == rules.ID):
        try:
            matched = index.match(column)
        except DataError as error:
            return [UnreadItem(**column.location(), error=error, role=IMAGES)], []
        if matched:
            rows, files = matched
            others = tables.take([item for item in columns if item is not column], np.array(rows))
            return _listed_items(column, others, files, options), files
    return columns, []


def _listed_items(
    column: ColumnItem, others: list[ColumnItem], files: list[ImageFile], options: ReadOptions
) -> Sequence[Item]:
    place = Item(**column.location(naming=Naming.FOUND))
    listed = images(place, files, options, guess="a list names them")
    if isinstance(listed, UnreadItem):
        return [listed]
    listed.table.has_labels, listed.table.note = column.table.has_labels, column.table.note
    for item in others:
        item.table, item.ids = listed.table, None
    paths = [("", *file.entry.inner.split("/")[:-1]) for file in files]
    parents = [path[-1] for path in paths]
    are_classes = len(set(parents)) > 1 and not any(names.meaning(name).split for name in set(parents))
    classes = parents if are_classes and not listed.table.has_labels else None
    found = [
        item for item in _with_labels(listed, classes, "the files' folders differ") if isinstance(item, ColumnItem)
    ]
    splits = [names.split_of(path) for path in paths]
    if all(splits) and not names.split_of(listed.path):
        return tables.by_split(found + others, np.array(splits))
    return found + others
