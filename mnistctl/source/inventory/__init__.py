"""The first step of opening a source: listing everything in it.

Every array and table becomes an item, and so does whatever could not be opened. Image files are only listed.
Nothing here decides what the data is, and nothing is dropped.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ... import limits
from ...catalog import Dataset
from ...data import SMALLEST_IMAGE
from ...errors import DataError, Error, Kind
from ...files import compression, walk
from ...files.entry import Entry
from ...formats import unread
from . import files, pins
from .items import ArrayItem, ImageFile, Item, Naming, Pin, TableItem, UnreadItem
from .places import Place, address_of

_MANY_FILES = 20  # of this many small text files with alike names, only the first is parsed
_SMALL_FILE_BYTES = 1 << 13


class _Context(NamedTuple):
    """What a file inherits from the place and the archives that it lies in."""

    place: Place
    file: Entry | None = None  # the outermost archive, which is on disk
    pin: Pin | None = None
    depth: int = 0
    siblings: Sequence[Entry] = ()  # all the files of its folder or archive; none if the user named the file


class Inventory:
    """`known` are the datasets whose pinned files are recognised by their hashes."""

    def __init__(self, places: Sequence[Place], known: Sequence[Dataset] = ()) -> None:
        self.places = places
        self.items: dict[Place, list[Item]] = {place: [] for place in places}
        self.image_files: dict[Place, list[ImageFile]] = {place: [] for place in places}
        self.named_image_files: list[ImageFile] = []
        self.linked_folders: dict[Place, dict[str, str]] = {}
        self.entries: list[Entry] = []  # every file that was met, data or not
        self.is_whole = False  # a folder or an archive was given, and not chosen files
        self._pins = pins.Recogniser(known)
        for place in places:
            if place.pattern:
                self._add_files(place.pattern.nearby_files(), _Context(place))
            elif os.path.isdir(place.path):
                self._add_folder(place)
            else:
                self._add_named_file(place)

    def sha256(self, entry: Entry) -> str:
        return self._pins.sha256(entry)

    def _add_folder(self, place: Place) -> None:
        self.is_whole = True
        folder = place.path.rstrip("/" + os.sep) or place.path
        litter: list[str] = []
        entries = list(walk.folder(folder, place.outer, litter))
        self.linked_folders[place] = _linked_folders(folder, place.outer, entries)
        self._add_files(entries, _Context(place))
        self.items[place] += [unread_item(path, "hidden, or left by a system or another program") for path in litter]

    def _add_named_file(self, place: Place) -> None:
        entry = walk.given(place.path)
        entry = replace(entry, inner=place.outer + entry.inner)
        self.entries.append(entry)
        self._add_file(entry, _Context(place))
        if len(self.items[place]) == 1:
            self.items[place][0].naming = Naming.NAMED

    def _add_files(self, entries: list[Entry], context: _Context) -> None:
        self.entries += entries
        place, others = context.place, []
        for entry in entries:
            if entry.size and files.has_image_extension(entry.inner):
                self.image_files[place].append(ImageFile(entry, context.file or entry))
            elif context.file or not place.pattern or place.pattern.matches_file(entry.name):
                others.append(entry)
        links = _links_to_blobs(others)
        self.items[place] += [unread_item(blob, f"the same as {link}", is_copy=True) for blob, link in links.items()]
        for group in _alike_files([entry for entry in place.needed(others) if entry.name not in links]):
            self._add_group(group, context._replace(siblings=entries))

    def _add_group(self, group: list[Entry], context: _Context) -> None:
        """Add files with alike names. If they are many, and the first is text with no images, skip the rest."""
        items = self.items[context.place]
        count_before = len(items)
        self._add_file(group[0], context)
        added = items[count_before:]
        if len(group) < _MANY_FILES or not any(map(_is_text_without_images, added)):
            for entry in group[1:]:
                self._add_file(entry, context)
            return
        error = DataError(
            f"{group[0].name}: one of {len(group):,} small text files; a text file for each image is not read",
            "save the images as one array; list labels in a labels.csv with the columns filename and label",
            Kind.UNSUPPORTED,
        )
        items[count_before:] = [UnreadItem(**added[0].location(), error=error)]

    def _add_file(self, entry: Entry, context: _Context) -> None:
        address, items = address_of(entry), self.items[context.place]
        if context.siblings and unread.is_document(entry.basename) and not context.place.pattern:
            items.append(unread_item(address, "a document, code or settings"))
            return
        file = Item(address=address, path=tuple(entry.inner.split("/")), entry=entry, files=(context.file or entry,))
        try:
            self._open(entry, file, context)
        except Error as error:
            items.append(UnreadItem(**file.location(), error=error))
        except PermissionError:
            if not context.siblings:
                raise
            refusal = DataError(f"{address}: no permission to read it", "check its permissions", Kind.UNREADABLE)
            items.append(UnreadItem(**file.location(), error=refusal))

    def _open(self, entry: Entry, file: Item, context: _Context) -> None:
        place = context.place
        file.pin = self._pins.identify(entry, file.address, context.pin)
        head, layers = compression.head(entry)
        if walk.is_archive(head):
            self._add_archive(entry, file, context)
            return
        file.format = files.format_of(entry, head, layers, place.options)
        if file.format != "png":
            self.items[place] += files.items_in(file, entry, place.options)
        elif context.siblings:
            self.image_files[place].append(ImageFile(entry, context.file or entry))
        else:
            self.named_image_files.append(ImageFile(entry, entry))

    def _add_archive(self, entry: Entry, file: Item, context: _Context) -> None:
        if context.depth >= limits.LAYERS:
            raise limits.exceeded(entry.name, "its archives are nested too deep", limits.LAYERS)
        items = self.items[context.place]
        members: list[Entry] = []
        try:
            members.extend(walk.archive(entry))
        except DataError as error:
            if not members:
                raise
            items.append(UnreadItem(**file.location(), error=error))
        if not members:
            raise DataError(f"{entry.name}: an archive with nothing in it", "get it again", Kind.EMPTY)
        by_path = {member.inner.removeprefix(f"{entry.inner}/"): member for member in members}
        if other := unread.by_members(by_path):
            raise other.error(entry.name)
        is_npz = all(path.endswith(".npy") for path in by_path)
        if not is_npz and self._is_extracted(by_path, context.siblings):
            items.append(unread_item(entry.name, "the same as the files beside it", is_copy=True))
            return
        self.is_whole |= not is_npz
        self._add_files(members, _Context(context.place, context.file or entry, file.pin, context.depth + 1))

    def _is_extracted(self, members: Mapping[str, Entry], siblings: Sequence[Entry]) -> bool:
        """Whether one folder beside an archive holds every one of its members."""
        first = next(iter(members))
        folders = [own.inner.removesuffix(first) for own in siblings if f"/{own.inner}".endswith(f"/{first}")]
        by_path = {own.inner: own for own in siblings} if folders else {}
        for folder in folders:
            pairs = [(member, by_path.get(folder + path)) for path, member in members.items()]
            have_same_sizes = all(twin and twin.size == member.size for member, twin in pairs)
            if have_same_sizes and all(twin and self.sha256(twin) == member.sha256() for member, twin in pairs):
                return True
        return False


def unread_item(address: str, what: str, is_copy: bool = False) -> UnreadItem:
    return UnreadItem(address=address, error=DataError(f"{address}: {what}", kind=Kind.NOT_DATA), is_copy=is_copy)


def _alike_files(entries: Sequence[Entry]) -> list[list[Entry]]:
    """The entries in groups. Small files whose paths differ only in their numbers are one group."""
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        key = re.sub(r"\d+", "/", entry.inner) if entry.size < _SMALL_FILE_BYTES else entry.inner
        groups.setdefault(key, []).append(entry)
    return list(groups.values())


def _is_text_without_images(item: Item) -> bool:
    has_wide_rows = isinstance(item, TableItem) and item.table.width >= SMALLEST_IMAGE
    return item.format == "csv" and not has_wide_rows and not isinstance(item, ArrayItem)


def _linked_folders(top: str, outer: str, entries: Sequence[Entry]) -> dict[str, str]:
    """For each folder that is reached through a link and also by its own name, those two paths in the source."""
    folders = {entry.inner.rpartition("/")[0]: entry.name for entry in entries}
    real_top = os.path.realpath(top)
    real = {inner: os.path.realpath(os.path.dirname(name)) for inner, name in folders.items()}
    direct = {
        os.path.normpath(os.path.join(real_top, f"{inner}/".removeprefix(outer).strip("/"))): inner for inner in real
    }
    return {inner: direct[path] for inner, path in real.items() if direct.get(path, inner) != inner}


def _links_to_blobs(entries: Sequence[Entry]) -> dict[str, str]:
    """For each file that is named by its hash, the link that gives it a better name, as in a Hugging Face cache."""
    blobs = [entry.name for entry in entries if entry.path and re.fullmatch("[0-9a-f]{4,}", entry.basename)]
    if not blobs:
        return {}
    links = {os.path.realpath(entry.name): entry.name for entry in entries if os.path.islink(entry.name)}
    return {blob: links[real] for blob in blobs if links.get(real := os.path.realpath(blob), blob) != blob}
