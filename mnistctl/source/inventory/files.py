"""From one file to items: which format reads the file, and what the reader finds in it."""

import re

from ... import formats
from ...data import SMALLEST_IMAGE
from ...errors import DataError, Kind
from ...files import diagnose
from ...files.entry import Entry
from ...formats import FORMATS, ReadOptions, unread
from ...formats.contents import Content, Stored, Table, address
from .items import ArrayItem, Item, TableItem, UnreadItem

COMPRESSION_SUFFIXES = r"(\.(gz|xz|bz2|zip|tar|tgz))*"
DATA_EXTENSIONS = "|".join(extension for known in FORMATS.values() for extension in known.extensions)
_IMAGE_SUFFIXES = tuple(f".{extension}" for extension in FORMATS["png"].extensions)


def has_image_extension(name: str) -> bool:
    return name.lower().endswith(_IMAGE_SUFFIXES)


def has_idx_extension(name: str) -> bool:
    return bool(re.search(r"idx\d|\.idx(?![a-z])|ubyte", name, re.I))


def has_data_extension(name: str) -> bool:
    extensions = rf"\.({DATA_EXTENSIONS}|zip|tar|tgz){COMPRESSION_SUFFIXES}$"
    return has_idx_extension(name) or bool(re.search(extensions, name, re.I))


def format_of(entry: Entry, head: bytes, layers: list[str], options: ReadOptions) -> str:
    """The format that reads a file that starts with `head`. If there is none, the reason is raised."""
    if formats.is_hdf5_with_user_block(entry, head):
        return "hdf5"
    other = unread.by_start(head, entry.basename)
    if not other and (found := formats.by_content(head)):
        return found
    if options.encoding:
        head = head.decode(options.encoding, "ignore").encode(errors="ignore")
    error = diagnose.not_data(entry.name, head, layers)
    if b"<?xml" in head[:16] and not has_data_extension(entry.basename):
        raise DataError(f"{entry.name}: an XML document", error.hint, Kind.NOT_DATA)
    if error.kind in (Kind.EMPTY, Kind.PLACEHOLDER):
        raise error
    if other := other or unread.by_name(entry.basename):
        raise other.error(entry.name)
    is_text = error.kind == Kind.NOT_DATA
    is_servers_answer = has_idx_extension(entry.basename) and head.count(b",") < SMALLEST_IMAGE
    if not is_text or is_servers_answer:
        raise error
    # ARFF's comments can be longer than the head, and JSON Lines can start with a bad line.
    named = (name for name in ("arff", "jsonl") if f".{name}" in entry.basename.lower())
    return formats.by_content(head) or next(named, "csv")


def items_in(file: Item, entry: Entry, options: ReadOptions) -> list[Item]:
    """The items in a file whose format is known."""
    return [_item(file, content) for content in formats.module(file.format).read(entry, options)]


def _item(file: Item, content: Content) -> Item:
    if isinstance(content, Table):
        return TableItem(**file.location(), table=content)
    location = file.location(
        address=address(file.address, content.key),
        path=(*file.path, *filter(None, content.key.split("/"))),
        pin=file.pin and file.pin._replace(address=address(file.pin.address, content.key)),
    )
    item_type = ArrayItem if isinstance(content, Stored) else UnreadItem
    return item_type(**location | content._asdict())
