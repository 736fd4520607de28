"""From one file to items: which format reads it, and what that finds in it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from .. import formats
from ..data import SMALLEST_IMAGE
from ..errors import DataError, Kind
from ..files import diagnose
from ..files.entry import Entry
from ..formats import ReadOptions, unread
from ..formats.contents import Content, Stored, Table, address
from ..layout import IMAGES, LABELS
from . import names
from .addresses import Place
from .item import Item


def format_of(entry: Entry, head: bytes, layers: list[str], options: ReadOptions) -> str:
    """The format that reads a file that starts with `head`. If there is none, it raises the reason."""
    other = unread.by_start(head, entry.basename)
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
    is_servers_answer = names.is_idx(entry.basename) and head.count(b",") < SMALLEST_IMAGE
    if not is_text or is_servers_answer:
        raise error
    # ARFF's comments can be longer than the head.
    return formats.by_content(head) or ("arff" if ".arff" in entry.basename.lower() else "csv")


def items_in(whole: Item, place: Place) -> list[Item]:
    """The items in a file. `whole` stands for the file, and has its entry and its format."""
    assert whole.entry
    contents = formats.module(whole.format).read(whole.entry, place.options)
    return [item for content in contents for item in _items(whole, content, place)]


def _items(whole: Item, content: Content, place: Place) -> list[Item]:
    if isinstance(content, Table):
        from . import tables

        return tables.items(whole, content, place.options, place.addresses)
    path = (*whole.path, *filter(None, content.key.split("/")))
    item = replace(whole, address=address(whole.address, content.key), path=path, **content._asdict())
    if whole.pin:
        item.pin = whole.pin._replace(address=address(whole.pin.address, content.key))
    if not isinstance(content, Stored) or item.pin or content.rows.holds_words:
        return [item]
    if _has_spare_axis(item) and not place.options.axes:
        item.rows = content.rows.reshape((math.prod(item.shape[1:]),))
    if len(item.shape) == 2 and item.address not in place.addresses:
        from . import tables

        return tables.of_array(item, place.options, place.addresses)
    return [item]


def _has_spare_axis(item: Item) -> bool:
    """Whether each item is a flat image or a one-hot label with an axis to spare, as in (N, 784, 1)."""
    if len(item.shape) != 3 or 1 not in item.shape[1:]:
        return False
    size = math.prod(item.shape[1:])
    may_be_one_hot = item.meaning.role != IMAGES and item.shape[2] == 1
    return may_be_one_hot or item.meaning.role == LABELS or math.isqrt(size) ** 2 == size >= SMALLEST_IMAGE


def link_ids(items: Sequence[Item]) -> None:
    """Where a file has an array of ids, give it to the arrays beside it that have a row for each id."""
    by_container: dict[tuple[str, ...], list[Item]] = {}
    for item in items:
        is_inside_a_file = item.key or (item.entry and item.entry.path is None)
        if item.rows and not item.row_set and is_inside_a_file:
            by_container.setdefault((*item.path[:-1], item.meaning.split), []).append(item)
    for beside in by_container.values():
        ids = [item for item in beside if len(item.shape) == 1 and names.is_id_array(item.path[-1])]
        for item in beside:
            if len(ids) == 1 and item is not ids[0] and item.shape[0] == ids[0].shape[0]:
                item.ids = ids[0]
