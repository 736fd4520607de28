"""The first step of opening a source: listing everything in it.

Each file, member, array, group of columns and set of pictures becomes an item, and so does whatever
could not be opened. Nothing here decides what the data is, and nothing is dropped.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from .. import catalog, formats, limits
from ..catalog import Dataset
from ..errors import DataError, Error, Kind
from ..files import diagnose, packing, walk
from ..files.entry import Entry
from ..formats import ReadOptions, unread
from ..formats.contents import Content, Stored, Table, address
from ..layout import within
from . import names, pins
from .item import Item, Naming, Pin

if TYPE_CHECKING:
    from .pictures import Picture


class Place(NamedTuple):
    """A file or a folder to list."""

    path: str
    options: ReadOptions
    addresses: tuple[str, ...] = ()  # if not all of it is wanted


class _Context(NamedTuple):
    """What a file inherits from the place and the archives that it lies in."""

    place: Place
    file: Entry | None = None  # the outermost, which is on disk
    pin: Pin | None = None
    depth: int = 0


def places_of(sources: Iterable[str], options: ReadOptions) -> list[Place]:
    """A path that exists is always that path. In any other source, a `:` steps inside a file or a folder."""
    addresses: dict[str, list[str]] = {}
    whole = set()
    for source in sources:
        path = existing_part(source)
        addresses.setdefault(path, []).append(source)
        if path == source:
            whole.add(path)
    return [Place(path, options, () if path in whole else tuple(own)) for path, own in addresses.items()]


def existing_part(source: str) -> str:
    """The file or folder that an address starts with."""
    starts = [source, *(source[:end] for end in reversed(range(len(source))) if source[end] == ":")]
    for start in starts:
        if start == "-" or os.path.lexists(start):
            return start
    hint = catalog.suggest(source) or "see: mnistctl list"
    raise DataError(f"{source}: no such file, folder or dataset", hint, Kind.MISSING)


class Inventory:
    """`known` are the datasets whose pinned files are to be recognised by their hashes.

    `nearby` gives the files among which a list's pictures are sought, if the sources have none.
    """

    def __init__(
        self,
        places: Sequence[Place],
        known: Sequence[Dataset] = (),
        nearby: Callable[[], Iterable[Entry]] | None = None,
    ) -> None:
        self.items: list[Item] = []
        self.entries: list[Entry] = []  # every file met, data or not
        self.is_whole = False  # a folder or an archive was given, rather than chosen files
        self._pins = pins.Recogniser(known)
        self._nearby = nearby
        self._has_several_places = len(places) > 1
        self._pictures: dict[Place, list[tuple[Entry, Entry]]] = {}
        self._named_pictures: list[tuple[Entry, Entry]] = []
        for place in places:
            self._add_place(place)
        self._add_pictures(places)
        self._keep_addressed(places)

    def sha256(self, entry: Entry) -> str:
        return self._pins.sha256(entry)

    # Folders and archives

    def _add_place(self, place: Place) -> None:
        if os.path.isdir(place.path):
            self.is_whole = True
            folder = place.path.rstrip("/" + os.sep) or place.path
            litter: list[str] = []
            self._add_files(list(walk.folder(folder, self._outer_name(folder), litter)), _Context(place))
            self.items += [_other(path, "hidden, or left by a system or a download") for path in litter]
            return
        entry = walk.given(place.path)
        entry = replace(entry, inner=self._outer_name(os.path.dirname(place.path)) + entry.inner)
        self.entries.append(entry)
        first = len(self.items)
        if names.is_picture(entry.basename) and not _holds_a_table(entry):
            self._named_pictures.append((entry, entry))
        else:
            self._add_file(entry, _Context(place, entry), is_named=True)
        added = self.items[first:]
        if len({item.row_set or item for item in added}) == 1:
            for item in added:
                item.naming = Naming.NAMED

    def _outer_name(self, folder: str) -> str:
        """A folder that the user named counts only if it is plainly a split, or must tell two sources apart."""
        name = os.path.basename(folder)
        meaning = names.meaning(name)
        tells_apart = self._has_several_places and meaning.split and meaning.is_conventional
        return f"{name}/" if names.is_just_a_split(name) or tells_apart else ""

    def _add_files(self, entries: list[Entry], context: _Context) -> None:
        self.entries += entries
        pictures = self._pictures.setdefault(context.place, [])
        for entry in entries:
            if names.is_picture(entry.basename) and entry.size:
                pictures.append((entry, context.file or entry))
            elif _is_wanted(entry, context.place):
                self._add_file(entry, context._replace(file=context.file or entry), siblings=entries)

    def _add_archive(self, entry: Entry, whole: Item, context: _Context, siblings: Sequence[Entry]) -> None:
        if context.depth >= limits.LAYERS:
            raise limits.exceeded(entry.name, "its archives are nested too deep", limits.LAYERS)
        members: list[Entry] = []
        try:
            members.extend(walk.archive(entry))
        except DataError as error:
            self.items.append(replace(whole, error=error))
            if not members:
                return
        member_paths = [member.inner.removeprefix(f"{entry.inner}/") for member in members]
        if other := unread.by_members(member_paths):
            raise other.error(entry.name)
        if not members:
            raise DataError(f"{entry.name}: an archive with nothing in it", "get it again", Kind.EMPTY)
        if self._lies_unpacked(members, member_paths, siblings):
            self.items.append(replace(whole, duplicate_of="the files beside it"))
            return
        self.is_whole |= not all(path.endswith(".npy") for path in member_paths)
        self._add_files(members, context._replace(depth=context.depth + 1))

    def _lies_unpacked(self, members: list[Entry], paths: list[str], siblings: Sequence[Entry]) -> bool:
        """Whether one folder beside an archive holds every one of its members."""
        by_path = {sibling.inner: sibling for sibling in siblings}
        folders = [path.removesuffix(paths[0]) for path in by_path if f"/{path}".endswith(f"/{paths[0]}")]
        for folder in folders:
            twins = [(member, by_path.get(folder + path)) for member, path in zip(members, paths, strict=True)]
            same_sizes = all(twin and twin.size == member.size for member, twin in twins)
            if same_sizes and all(twin and self.sha256(twin) == member.sha256() for member, twin in twins):
                return True
        return False

    # Files

    def _add_file(
        self, entry: Entry, context: _Context, siblings: Sequence[Entry] = (), is_named: bool = False
    ) -> None:
        name = _file_address(entry)
        whole = Item(name, tuple(entry.inner.split("/")), entry=entry, files=(context.file or entry,))
        if not is_named and unread.is_document(entry.basename):
            self.items.append(replace(_other(name, "a document, code or settings"), entry=entry))
            return
        try:
            whole.pin = self._pins.identify(entry, name, context.pin)
            head, layers = packing.head(entry)
            if walk.is_archive(head):
                self._add_archive(entry, whole, context._replace(pin=whole.pin), siblings)
                return
            whole.format = _format_of(entry, head, layers, context.place.options)
            if whole.format == "png":
                pictures = self._named_pictures if is_named else self._pictures[context.place]
                pictures.append((entry, context.file or entry))
                return
            for content in formats.module(whole.format).read(entry, context.place.options):
                self.items += _items(whole, content, context.place)
        except Error as error:
            self.items.append(replace(whole, error=error))
        except PermissionError:
            if is_named:
                raise
            error_ = DataError(f"{name}: no permission to read it", "check its permissions", Kind.UNREADABLE)
            self.items.append(replace(whole, error=error_))

    # Pictures

    def _add_pictures(self, places: Sequence[Place]) -> None:
        tables: dict[object, list[Item]] = {}
        for item in self.items:
            if item.row_set and item.row_set.ids is not None and not item.row_set.has_images:
                tables.setdefault(item.row_set, []).append(item)
        if not (tables or self._named_pictures or any(self._pictures.values())):
            return
        from . import pictures

        options = places[0].options
        by_place = {place: [pictures.Picture(*pair) for pair in own] for place, own in self._pictures.items()}
        lists = list(filter(pictures.is_list, tables.values()))
        listed = self._add_lists(lists, [one for own in by_place.values() for one in own], places) if lists else set()
        for place, own in by_place.items():
            self.items += pictures.of_folders(own, listed, place.options)
        self.items += pictures.of_named_files([pictures.Picture(*pair) for pair in self._named_pictures], options)

    def _add_lists(self, lists: list[list[Item]], found: "list[Picture]", places: Sequence[Place]) -> set[str]:
        """Turn lists of pictures into pictures and labels, and return the names of the pictures that they took."""
        from . import pictures

        seen = {one.entry.name for one in found}
        around = [entry for entry in self._around(lists, places) if entry.name not in seen]
        index = pictures.Index([*found, *(pictures.Picture(entry, entry) for entry in around)])
        listed: set[str] = set()
        for table in lists:
            items, taken = pictures.of_list(table, index, places[0].options)
            self.items = [item for item in self.items if item not in table] + items
            listed.update(one.entry.name for one in taken)
        return listed

    def _around(self, lists: list[list[Item]], places: Sequence[Place]) -> Iterator[Entry]:
        """The pictures around a list that was named by itself, if it names pictures or that column is asked for."""
        addresses = {address for place in places for address in place.addresses}
        for item in (item for table in lists for item in table if item.role == "id" and item.rows):
            is_alone = item.naming is Naming.NAMED and not any(self._pictures.values())
            if item.address in addresses or (is_alone and names.is_picture(str(item.values[0]))):
                folder = os.path.dirname(item.files[0].name) or os.curdir
                entries = self._nearby() if self._nearby else walk.folder(folder)
                yield from (entry for entry in entries if names.is_picture(entry.basename) and entry.size)
                return

    # Addresses

    def _keep_addressed(self, places: Sequence[Place]) -> None:
        """Of a place that was given by addresses, keep only what they name."""
        addresses = [address for place in places for address in place.addresses]
        if not addresses:
            return
        kept = {item for wanted in addresses for item in _at(wanted, self.items)}
        whole = [place.path.rstrip("/") for place in places if not place.addresses]
        from_whole_places = {item for item in self.items if any(within(item.address, path) for path in whole)}
        # Places may overlap, and then an item is found in each.
        self.items = list(
            {item.address: item for item in self.items if item in kept or item in from_whole_places}.values()
        )


def _at(wanted: str, items: Sequence[Item]) -> list[Item]:
    """The items at or under an address."""
    found = [item for item in items if within(item.address, wanted.removesuffix(".npy"))]
    for item in found:
        if item.address == wanted.removesuffix(".npy"):
            item.naming = Naming.ADDRESSED
    if found:
        return found
    for item in items:
        if item.error and within(wanted, item.address):
            raise item.error
    raise DataError(f"{wanted}: there is nothing at this address", "mnistctl inspect lists the addresses", Kind.MISSING)


def _other(path: str, what: str) -> Item:
    return Item(path, (), error=DataError(f"{path}: {what}", kind=Kind.NOT_DATA))


def _file_address(entry: Entry) -> str:
    """The members of an npz go by their keys."""
    is_member = entry.path is None and "/" in entry.inner
    return entry.name.removesuffix(".npy") if is_member else entry.name


def _is_wanted(entry: Entry, place: Place) -> bool:
    own = _file_address(entry)
    return not place.addresses or any(
        within(entry.name, one) or within(own, one) or within(one, own) for one in place.addresses
    )


def _holds_a_table(entry: Entry) -> bool:
    """Whether a file with a picture's name is something else inside."""
    return formats.by_content(packing.head(entry)[0]) not in (None, "png")


def _format_of(entry: Entry, head: bytes, layers: list[str], options: ReadOptions) -> str:
    """The format that reads a file. It raises the reason if there is none."""
    other = unread.by_start(head)
    if not other and (found := formats.by_content(head)):
        return found
    if options.encoding:
        head = head.decode(options.encoding, "ignore").encode(errors="ignore")
    error = diagnose.not_data(entry.name, head, layers)
    if b"<?xml" in head[:16] and not names.may_be_data(entry.basename):
        raise DataError(f"{entry.name}: an XML document", error.hint, Kind.NOT_DATA)
    if error.kind in (Kind.EMPTY, Kind.PLACEHOLDER):
        raise error
    if other := other or unread.by_name(entry.basename):
        raise other.error(entry.name)
    is_text = error.kind == Kind.NOT_DATA
    # Under an IDX file's name, a line of text is a server's answer.
    if not is_text or (names.is_idx(entry.basename) and head.count(b",") < 64):
        raise error
    has_long_preamble = ".arff" in entry.basename.lower()
    return formats.by_content(head) or ("arff" if has_long_preamble else "csv")


def _items(whole: Item, content: Content, place: Place) -> list[Item]:
    if isinstance(content, Table):
        from . import tables

        return tables.items(whole, content, place.options, place.addresses)
    key = content.key
    item = replace(
        whole, address=address(whole.address, key), path=(*whole.path, *filter(None, key.split("/"))), key=key
    )
    if whole.pin:
        item.pin = whole.pin._replace(address=address(whole.pin.address, key))
    if not isinstance(content, Stored):
        item.error = content.error
        return [item]
    item = replace(item, **content._asdict())
    if len(item.shape) == 2 and not item.pin and not content.rows.holds_words and item.address not in place.addresses:
        from . import tables

        return tables.of_array(item, place.options, place.addresses)
    return [item]
