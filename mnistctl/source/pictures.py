"""From picture files to items: the pictures of each set or list, and whatever may label them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data import Rows
from ..errors import DataError, Kind
from ..files.entry import Entry
from ..formats import ReadOptions, picture
from ..layout import IMAGES, LABELS
from . import names, picture_sets, tables
from .item import ID, Item, Naming, RowSet

NAME_FIELD = "field"  # the role of a part of the files' names
UNLISTED = "unlisted"  # the role of pictures that a list leaves out
_MOST_PICTURE_BYTES = 1 << 28


class Picture(NamedTuple):
    entry: Entry
    file: Entry  # on disk: the same, or the archive that holds it

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(self.entry.inner.split("/"))


def _images(template: Item, pictures: Sequence[Picture], options: ReadOptions) -> Item:
    def contents() -> Iterator[tuple[str, bytes]]:
        for entry, _ in pictures:
            with entry.open() as stream:
                yield entry.name, stream.read(_MOST_PICTURE_BYTES if entry.size > _MOST_PICTURE_BYTES else -1)

    files = (*template.files, *{id(file): file for _, file in pictures}.values())
    item = replace(template, role=IMAGES, rows=None, files=files, format="png", entry=None)
    try:
        item.rows = picture.decode(len(pictures), contents, options.mixed_sizes)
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


def _set_items(address: str, path: tuple[str, ...], pictures: Sequence[Picture], options: ReadOptions) -> Item:
    row_set = RowSet(address, has_images=True, pictures=tuple(entry.basename for entry, _ in pictures))
    return _images(Item(address, path, key=path[-1], row_set=row_set), pictures, options)


def of_folders(pictures: Sequence[Picture], listed: set[str], options: ReadOptions) -> list[Item]:
    """The items for the pictures of one source. `listed` names those that a list has taken."""
    found = []
    for folder, members, classes, lies_beside_classes in picture_sets.divide([one.path for one in pictures]):
        own = [pictures[index] for index in members]
        unlisted = [one for one in own if one.entry.name not in listed]
        if not unlisted:
            continue
        key = "loose" if lies_beside_classes else "pictures"
        address, path = f"{_folder_address(own[0].entry, folder)}:{key}", (*folder, key)
        if len(unlisted) < len(own) and not classes:
            found.append(replace(_set_items(address, path, unlisted, options), role=UNLISTED))
            continue
        is_conventional = bool(names.split_of(folder)) or (bool(classes) and all(map(str.isdecimal, classes or ())))
        guess = "" if is_conventional else "the folders' names look like classes"
        found += _with_labels(replace(_set_items(address, path, own, options), guess=guess), classes, guess)
    return found


def _folder_address(entry: Entry, folder: tuple[str, ...]) -> str:
    """An entry's name and its inner path end alike, so the same number of characters can be cut from both."""
    below = "/".join(entry.inner.split("/")[len(folder) :])
    return entry.name[: -len(below) - 1]


def of_named_files(pictures: Sequence[Picture], options: ReadOptions) -> list[Item]:
    """The items for pictures that the user named one by one. They keep that order."""
    by_split: dict[str, list[Picture]] = {}
    for own in pictures:
        by_split.setdefault(names.split_of(own.path[:-1]), []).append(own)
    found = []
    for split, members in by_split.items():
        first = members[0].entry.name
        address = first if len(members) == 1 else f"{first} and {len(members) - 1:,} more"
        images = replace(_set_items(address, (split, "pictures"), members, options), naming=Naming.NAMED)
        folders = [(["", *entry.name.replace("\\", "/").split("/")])[-2] for entry, _ in members]
        found += _with_labels(images, folders if len(set(folders)) > 1 else None, "the folders' names differ")
    return found


# Lists of pictures


def _plain(name: str) -> str:
    """A file's name as a list may spell it: 007 and 7 are one number."""
    return str(int(name)) if name.isdecimal() and name.isascii() and len(name) < 20 else name


class Index:
    """Finds the picture that a list means by a path, a file's name, or that name without its extension."""

    def __init__(self, pictures: Sequence[Picture]) -> None:
        self.pictures = pictures
        self._by_name: dict[str, list[int]] = {}
        for number, (entry, _) in enumerate(pictures):
            for spelling in (entry.basename, _plain(entry.basename.rpartition(".")[0])):
                self._by_name.setdefault(spelling, []).append(number)

    def find(self, given: str, list_path: tuple[str, ...]) -> list[int]:
        """The likeliest pictures: one, unless it is unclear."""
        *folders, name = given.replace("\\", "/").split("/")
        candidates = self._by_name.get(_plain(name), [])
        if len(candidates) < 2:
            return candidates
        fits = {number: _fit(self.pictures[number].path, folders, list_path) for number in candidates}
        best = max(fits.values())
        return [number for number in candidates if fits[number] == best]


def _fit(path: tuple[str, ...], folders: list[str], list_path: tuple[str, ...]) -> tuple[int, bool, bool, int]:
    """How well a picture fits a list's line: by the folders that the line gives, its split, its kind, its nearness."""
    return (
        names.shared_start(path[-2::-1], folders[::-1]),
        (names.split_of(path[:-1]) or "train") == (names.split_of(list_path) or "train"),
        not names.mentions(path[:-1], names.DERIVED),
        names.shared_start(path, list_path),
    )


def is_list(table: Sequence[Item]) -> bool:
    """Whether the items of one table may be a list of pictures: it has ids, and no images of its own."""
    row_set = table[0].row_set
    if row_set is None or row_set.ids is None or row_set.has_images:
        return False
    says_nothing_of_them = len(table) == 1 and not table[0].meaning.split
    return not says_nothing_of_them and not names.mentions(table[0].path[:-1], names.PREDICTIONS | names.RESULTS)


def of_list(table: Sequence[Item], index: Index, options: ReadOptions) -> tuple[list[Item], list[Picture]]:
    """A list's items, with its column of names turned into the pictures that it names; and those pictures."""
    for column in (item for item in table if item.role == ID and item.rows):
        given = [str(value) for value in column.values.tolist()]
        matches = [index.find(name, column.path[:-1]) for name in given]
        if 2 * sum(map(bool, matches)) >= len(matches):
            break
    else:
        return list(table), []
    if problem := _list_problem(column, given, matches, index):
        return [replace(column, rows=None, error=problem, role=IMAGES)], []
    row_of = {match[0]: row for row, match in enumerate(matches)}
    order = picture_sets.in_order(list(row_of), [one.path for one in index.pictures])
    pictures = [index.pictures[number] for number in order]
    others = tables.take(
        [column, *(item for item in table if item is not column)], np.array([row_of[n] for n in order])
    )
    return _listed_items(others[0], others[1:], pictures, options), pictures


def _list_problem(column: Item, given: list[str], matches: list[list[int]], index: Index) -> DataError | None:
    seen = set()
    for name, match in zip(given, matches, strict=True):
        if not match:
            return DataError(f"{column.address}: lists {name}, and there is no such picture", _MEND, Kind.MISMATCH)
        if len(match) > 1:
            either = " or ".join(index.pictures[number].entry.name for number in match[:2])
            return DataError(f"{column.address}: {name} could be {either}", "give its folder too", Kind.AMBIGUOUS)
        if match[0] in seen:
            return DataError(
                f"{column.address}: lists {name} twice; multi-label data is not read", _MEND, Kind.MISMATCH
            )
        seen.add(match[0])
    return None


_MEND = "correct or delete that line"


def _listed_items(column: Item, others: list[Item], pictures: list[Picture], options: ReadOptions) -> list[Item]:
    row_set = column.row_set
    assert row_set
    row_set.has_images, row_set.ids = True, None
    row_set.pictures = tuple(entry.basename for entry, _ in pictures)
    images = replace(_images(column, pictures, options), guess="a list names them")
    folders = [("", *one.path)[-2] for one in pictures]
    classes = [folder for folder in folders if not names.meaning(folder).split]
    has_class_folders = not row_set.has_labels and len(classes) == len(folders) and len(set(classes)) > 1
    found = _with_labels(images, folders if has_class_folders else None, "the pictures' folders differ") + others
    splits = [names.split_of(one.path[:-1]) for one in pictures]
    if all(splits) and not images.meaning.split:
        return tables.by_split(found, np.array(splits))
    return found
