"""The first step of opening a source: listing everything in it.

Each file, member, array, group of columns and set of pictures becomes an item, and so does whatever
could not be opened. Nothing here decides what the data is, and nothing is dropped.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from .. import formats, limits
from ..catalog import Dataset
from ..errors import DataError, Error, Kind
from ..files import packing, walk
from ..files.entry import Entry
from ..formats import unread
from . import addresses, files, names, pins
from .addresses import Place
from .item import Item, Naming, Picture, Pin

Nearby = Callable[[], Iterable[Entry]]
_FEWEST_SIDECARS = 10  # fewer files that are named after pictures may be so by chance: train.csv and train.png
_LARGEST_SIDECAR = 1 << 13  # bytes


class _Context(NamedTuple):
    """What a file inherits from the place and the archives that it lies in."""

    place: Place
    file: Entry | None = None  # the outermost, which is on disk
    pin: Pin | None = None
    depth: int = 0
    # All the files of its folder or archive, by their own names; none if the user named it.
    siblings: Mapping[str, list[Entry]] = {}


class Inventory:
    """`known` are the datasets whose pinned files are to be recognised by their hashes.

    `nearby` gives the files among which a list's pictures are sought, in place of the list's own folder.
    """

    def __init__(self, places: Sequence[Place], known: Sequence[Dataset] = (), nearby: Nearby | None = None) -> None:
        self.items: list[Item] = []
        self.entries: list[Entry] = []  # every file met, data or not
        self.is_whole = False  # a folder or an archive was given, rather than chosen files
        self._pins = pins.Recogniser(known)
        self._has_several_places = len(places) > 1
        self._pictures: dict[Place, list[Picture]] = {place: [] for place in places}
        self._named_pictures: list[Picture] = []
        for place in places:
            if os.path.isdir(place.path):
                self._add_folder(place)
            else:
                self._add_named_file(place)
        files.link_ids(self.items)
        has_pictures = self._named_pictures or any(self._pictures.values())
        if has_pictures or any(item.row_set and not item.row_set.has_images for item in self.items):
            from . import pictures

            self.items = pictures.add(self.items, self._pictures, self._named_pictures, nearby)
        self.items = addresses.select(self.items, places)

    def sha256(self, entry: Entry) -> str:
        return self._pins.sha256(entry)

    # What the user named

    def _add_folder(self, place: Place) -> None:
        self.is_whole = True
        folder = place.path.rstrip("/" + os.sep) or place.path
        litter: list[str] = []
        self._add_files(list(walk.folder(folder, self._outer_name(folder), litter)), _Context(place))
        self.items += [_not_data(path, "hidden, or left by a system or a download") for path in litter]

    def _add_named_file(self, place: Place) -> None:
        entry = walk.given(place.path)
        entry = replace(entry, inner=self._outer_name(os.path.dirname(place.path)) + entry.inner)
        self.entries.append(entry)
        if names.is_picture(entry.basename) and formats.by_content(packing.head(entry)[0]) in (None, "png"):
            self._named_pictures.append(Picture(entry, entry))
            return
        first = len(self.items)
        self._add_file(entry, _Context(place, entry))
        added = self.items[first:]
        holds_one_thing = len({item.row_set or item for item in added}) == 1
        if holds_one_thing:
            for item in added:
                item.naming = Naming.NAMED

    def _outer_name(self, folder: str) -> str:
        """A folder that the user named counts only if it is plainly a split, or must tell two sources apart."""
        name = os.path.basename(folder)
        meaning = names.meaning(name)
        tells_apart = self._has_several_places and meaning.split and meaning.is_conventional
        return f"{name}/" if names.is_just_a_split(name) or tells_apart else ""

    # What is found

    def _add_files(self, entries: list[Entry], context: _Context) -> None:
        self.entries += entries
        pictures, others = [], []
        for entry in entries:
            if entry.size and names.is_picture(entry.basename):
                pictures.append(Picture(entry, context.file or entry))
            elif context.place.may_need(entry):
                others.append(entry)
        self._pictures[context.place] += pictures
        sidecars = _sidecars(others, pictures)
        if sidecars:
            self.items.append(_sidecars_item(sidecars))
        linked_from = _link_targets(others)
        siblings: dict[str, list[Entry]] = {}
        for entry in entries if others else ():
            siblings.setdefault(entry.basename, []).append(entry)
        for entry in others:
            if entry.name in linked_from:
                self.items.append(Item(entry.name, (), duplicate_of=linked_from[entry.name]))
            elif entry.name not in sidecars:
                self._add_file(entry, context._replace(file=context.file or entry, siblings=siblings))

    def _add_file(self, entry: Entry, context: _Context) -> None:
        address = addresses.of_file(entry)
        was_found = bool(context.siblings)
        if was_found and unread.is_document(entry.basename):
            self.items.append(replace(_not_data(address, "a document, code or settings"), entry=entry))
            return
        whole = Item(address, tuple(entry.inner.split("/")), entry=entry, files=(context.file or entry,))
        try:
            self._open(entry, whole, context)
        except Error as error:
            self.items.append(replace(whole, error=error))
        except PermissionError:
            if not was_found:
                raise
            refusal = DataError(f"{address}: no permission to read it", "check its permissions", Kind.UNREADABLE)
            self.items.append(replace(whole, error=refusal))

    def _open(self, entry: Entry, whole: Item, context: _Context) -> None:
        whole.pin = self._pins.identify(entry, whole.address, context.pin)
        head, layers = packing.head(entry)
        if walk.is_archive(head):
            self._add_archive(entry, whole, context._replace(pin=whole.pin))
            return
        whole.format = files.format_of(entry, head, layers, context.place.options)
        if whole.format != "png":
            self.items += files.items_in(whole, context.place)
        elif context.siblings:
            self._pictures[context.place].append(Picture(entry, context.file or entry))
        else:
            self._named_pictures.append(Picture(entry, entry))

    def _add_archive(self, entry: Entry, whole: Item, context: _Context) -> None:
        if context.depth >= limits.LAYERS:
            raise limits.exceeded(entry.name, "its archives are nested too deep", limits.LAYERS)
        members: list[Entry] = []
        try:
            members.extend(walk.archive(entry))
        except DataError as error:
            if not members:
                raise
            self.items.append(replace(whole, error=error))
        if not members:
            raise DataError(f"{entry.name}: an archive with nothing in it", "get it again", Kind.EMPTY)
        by_path = {member.inner.removeprefix(f"{entry.inner}/"): member for member in members}
        if other := unread.by_members(by_path):
            raise other.error(entry.name)
        if self._lies_unpacked(by_path, context.siblings):
            self.items.append(replace(whole, duplicate_of="the files beside it"))
            return
        is_npz = all(path.endswith(".npy") for path in by_path)
        self.is_whole |= not is_npz
        self._add_files(members, context._replace(depth=context.depth + 1))

    def _lies_unpacked(self, members: dict[str, Entry], siblings: Mapping[str, list[Entry]]) -> bool:
        """Whether one folder beside an archive holds every one of its members."""

        def twin_in(folder: str, path: str) -> Entry | None:
            return next((own for own in siblings.get(members[path].basename, ()) if own.inner == folder + path), None)

        first = next(iter(members))
        namesakes = [own.inner for own in siblings.get(members[first].basename, ())]
        for folder in (path.removesuffix(first) for path in namesakes if path.endswith(first)):
            pairs = [(member, twin_in(folder, path)) for path, member in members.items()]
            have_same_sizes = all(twin and twin.size == member.size for member, twin in pairs)
            if have_same_sizes and all(twin and self.sha256(twin) == member.sha256() for member, twin in pairs):
                return True
        return False


def _not_data(path: str, what: str) -> Item:
    return Item(path, (), error=DataError(f"{path}: {what}", kind=Kind.NOT_DATA))


def _sidecars(others: Sequence[Entry], pictures: Sequence[Picture]) -> dict[str, Entry]:
    """The files that are each named after a picture, as 7.cls is after 7.png."""
    if len(others) < _FEWEST_SIDECARS:
        return {}
    stems = {picture.entry.basename.rpartition(".")[0] for picture in pictures}
    small = (entry for entry in others if entry.size < _LARGEST_SIDECAR and not unread.is_document(entry.basename))
    found = {entry.name: entry for entry in small if entry.basename.rpartition(".")[0] in stems}
    return found if len(found) >= _FEWEST_SIDECARS else {}


def _sidecars_item(sidecars: dict[str, Entry]) -> Item:
    first = next(iter(sidecars.values()))
    error = DataError(
        f"{first.name}: it and {len(sidecars) - 1:,} more are each named after a picture, and such files are not read",
        "if they hold the labels, list those in a labels.csv with the columns filename and label",
        Kind.UNSUPPORTED,
    )
    return Item(first.name, tuple(first.inner.split("/")), error=error, entry=first)


def _link_targets(entries: Sequence[Entry]) -> dict[str, str]:
    """The files with meaningless names that a link among them names better, as in a Hugging Face cache."""
    on_disk = [entry for entry in entries if entry.path]
    links = {os.path.realpath(entry.name): entry.name for entry in on_disk if os.path.islink(entry.name)}
    if not links:
        return {}
    targets = [entry for entry in on_disk if "." not in entry.basename and not os.path.islink(entry.name)]
    found = {entry.name: links.get(os.path.realpath(entry.name)) for entry in targets}
    return {name: link for name, link in found.items() if link and not names.may_be_data(os.path.basename(name))}
