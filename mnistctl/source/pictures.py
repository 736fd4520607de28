"""From picture files to items: the pictures of each set or list, and whatever may label them."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..data import Rows
from ..errors import DataError
from ..files import walk
from ..files.entry import Entry
from ..formats import ReadOptions
from ..layout import IMAGES, LABELS
from . import names, picture_lists, picture_sets, tables
from .addresses import Place
from .item import ID, Item, Naming, Picture, RowSet

NAME_FIELD = "field"  # the role of a part of the files' names
UNLISTED = "unlisted"  # the role of pictures that a list leaves out
_MOST_PICTURE_BYTES = 1 << 28


def add(
    items: list[Item],
    found: Mapping[Place, Sequence[Picture]],
    named: Sequence[Picture],
    nearby: Callable[[], Iterable[Entry]] | None,
) -> list[Item]:
    """The items, with those of the pictures that were `found` in each place and that the user `named`."""
    options = next(iter(found)).options
    addresses = {address for place in found for address in place.addresses}
    pictures = [picture for own in found.values() for picture in own]
    listed: set[str] = set()
    if lists := picture_lists.among(items):
        index = picture_lists.Index([*pictures, *_around(lists, pictures, addresses, nearby)])
        for table in lists:
            own_items, taken = _of_list(table, index, options)
            items = [item for item in items if item not in table] + own_items
            listed.update(picture.entry.name for picture in taken)
    for place, own in found.items():
        # What is declared is not for a list to take away.
        is_declared = place.addresses or nearby
        items = items + _of_folders(own, set() if is_declared else listed, place.options)
    return items + _of_named_files(named, options)


def _around(
    lists: list[list[Item]], found: Sequence[Picture], addresses: set[str], nearby: Callable[[], Iterable[Entry]] | None
) -> list[Picture]:
    """The pictures around a list that was named by itself, if it names pictures or that column is asked for."""
    for item in (item for table in lists for item in table if item.role == ID and item.rows):
        is_alone = item.naming is Naming.NAMED and not found
        if item.address in addresses or (is_alone and names.is_picture(str(item.values[0]))):
            entries = nearby() if nearby else walk.folder(os.path.dirname(item.files[0].name) or os.curdir)
            seen = {picture.entry.name for picture in found}
            more = [entry for entry in entries if names.is_picture(entry.basename) and entry.name not in seen]
            return [Picture(entry, entry) for entry in more if entry.size]
    return []


def _images(template: Item, pictures: Sequence[Picture], options: ReadOptions) -> Item:
    from ..formats.picture import decode

    def contents() -> Iterator[tuple[str, bytes]]:
        for entry, _ in pictures:
            with entry.open() as stream:
                yield entry.name, stream.read(_MOST_PICTURE_BYTES if entry.size > _MOST_PICTURE_BYTES else -1)

    files = (*template.files, *{id(file): file for _, file in pictures}.values())
    item = replace(template, role=IMAGES, rows=None, files=files, format="png", entry=None)
    try:
        item.rows = decode(len(pictures), contents, options.mixed_sizes)
    except DataError as error:
        item.error = error
    return item


def _labels(images: Item, key: str, values: Sequence[str], role: str = LABELS, guess: str = "") -> Item:
    assert images.row_set
    images.row_set.has_labels |= role == LABELS
    # A folder's name need not be UTF-8. Spelling such bytes out keeps distinct names apart.
    spelled = {value: value.encode(errors="surrogateescape").decode(errors="backslashreplace") for value in set(values)}
    return replace(
        images,
        address=f"{images.address.removesuffix(f':{images.path[-1]}')}:{key}",
        path=(*images.path[:-1], key),
        key=key,
        rows=Rows.of(np.array([spelled[value] for value in values])),
        error=None,
        role=role,
        guess=guess,
    )


def _with_labels(images: Item, classes: Sequence[str] | None, class_guess: str) -> list[Item]:
    """The pictures, and the labels that their class folders and their names give."""
    assert images.row_set
    found = [images]
    if classes:
        found.append(_labels(images, "class", classes, guess=class_guess))
    if in_names := picture_sets.labels_in_names(images.row_set.pictures):
        found.append(_labels(images, "label", in_names))
    elif not images.row_set.has_labels:
        fields = picture_sets.repeating_fields(images.row_set.pictures)
        found += [_labels(images, f"field{place}", values, NAME_FIELD) for place, values in fields.items()]
    return found


def _set_item(address: str, path: tuple[str, ...], pictures: Sequence[Picture], options: ReadOptions) -> Item:
    row_set = RowSet(address, has_images=True, pictures=tuple(entry.basename for entry, _ in pictures))
    return _images(Item(address, path, key=path[-1], row_set=row_set), pictures, options)


def _of_folders(pictures: Sequence[Picture], listed: set[str], options: ReadOptions) -> list[Item]:
    """The items for the pictures of one source. `listed` names those that a list has taken."""
    found = []
    for own in picture_sets.divide([picture.path for picture in pictures]):
        members = [pictures[index] for index in own.members]
        unlisted = [picture for picture in members if picture.entry.name not in listed]
        if not unlisted:
            continue
        keys = (*own.tags, "loose" if own.lies_beside_classes else "pictures")
        address = ":".join([_folder_address(members[0].entry, own.folder), *keys])
        path = (*own.folder, *keys)
        if len(unlisted) < len(members) and not own.classes:
            found.append(replace(_set_item(address, path, unlisted, options), role=UNLISTED))
            continue
        are_numbers = own.classes is not None and all(map(str.isdecimal, own.classes))
        guess = "" if names.split_of(path) or are_numbers else "the folders' names look like classes"
        found += _with_labels(replace(_set_item(address, path, members, options), guess=guess), own.classes, guess)
    return found


def _folder_address(entry: Entry, folder: tuple[str, ...]) -> str:
    """An entry's name and its inner path end alike, so the same number of characters can be cut from both."""
    below = "/".join(entry.inner.split("/")[len(folder) :])
    return entry.name[: -len(below) - 1]


def _of_named_files(pictures: Sequence[Picture], options: ReadOptions) -> list[Item]:
    """The items for pictures that the user named one by one. They keep that order."""
    by_split: dict[str, list[Picture]] = {}
    for picture in pictures:
        by_split.setdefault(names.split_of(picture.path[:-1]), []).append(picture)
    found = []
    for split, members in by_split.items():
        first = members[0].entry.name
        address = first if len(members) == 1 else f"{first} and {len(members) - 1:,} more"
        images = replace(_set_item(address, (split, "pictures"), members, options), naming=Naming.NAMED)
        folders = [os.path.basename(os.path.dirname(os.path.abspath(entry.name))) for entry, _ in members]
        found += _with_labels(images, folders if len(set(folders)) > 1 else None, "the folders' names differ")
    return found


def _of_list(table: list[Item], index: picture_lists.Index, options: ReadOptions) -> tuple[list[Item], list[Picture]]:
    """A list's items, with its column of names turned into the pictures that it names; and those pictures."""
    for column in (item for item in table if item.role == ID and item.rows):
        try:
            matched = index.match(column)
        except DataError as error:
            return [replace(column, rows=None, error=error, role=IMAGES)], []
        if matched:
            rows, pictures = matched
            ordered = tables.take([column, *(item for item in table if item is not column)], np.array(rows))
            return _listed_items(ordered[0], ordered[1:], pictures, options), pictures
    return table, []


def _listed_items(column: Item, others: list[Item], pictures: list[Picture], options: ReadOptions) -> list[Item]:
    row_set = column.row_set
    assert row_set
    row_set.has_images, row_set.ids = True, None
    row_set.pictures = tuple(entry.basename for entry, _ in pictures)
    images = replace(_images(column, pictures, options), guess="a list names them")
    folders = [("", *picture.path)[-2] for picture in pictures]
    are_classes = len(set(folders)) > 1 and not any(names.meaning(folder).split for folder in set(folders))
    classes = folders if are_classes and not row_set.has_labels else None
    found = _with_labels(images, classes, "the pictures' folders differ") + others
    splits = [names.split_of(picture.path[:-1]) for picture in pictures]
    if all(splits) and not images.meaning.split:
        return tables.by_split(found, np.array(splits))
    return found
