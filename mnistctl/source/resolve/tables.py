"""From a table to items: one for each group of columns. A 2-D array with spare columns is a table too."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...data import Array, Rows
from ...errors import DataError, Error, Kind
from ...formats import ReadOptions
from ...formats.contents import ColumnType, Selection, Table, Use
from ...layout import IMAGES, LABELS
from ..assemble import label_values
from ..inventory.files import has_image_extension
from ..inventory.items import ArrayItem, ColumnItem, Item, RowSet, TableItem, UnreadItem
from ..inventory.places import Place
from . import columns, names
from .columns import SPLIT, Group
from .rules import ID

_MOST_COLUMNS_NAMED = 5  # in a note


def items(whole: TableItem | ArrayItem, place: Place) -> Sequence[Item]:
    table = whole.table if isinstance(whole, TableItem) else _as_table(whole.rows)
    label_column = _addressed_label(whole, table, place.addresses) or place.options.label_column
    try:
        return _items(whole, table, place.options._replace(label_column=label_column))
    except Error as error:
        if isinstance(whole, ArrayItem) and not _has_one_spare_column(whole, place.options):
            return [whole]  # flat rows of another length, or an image in each column
        return [UnreadItem(**whole.location(), error=error)]


def _has_one_spare_column(array: ArrayItem, options: ReadOptions) -> bool:
    count, width = array.shape
    is_one_more = width - 1 == math.prod(options.image_shape or (math.isqrt(width),) * 2)
    return is_one_more and (bool(options.label_column) or count != 28 * 28)


def _items(whole: Item, table: Table, options: ReadOptions) -> Sequence[Item]:
    groups = _groups(whole, table, options)
    roles = {group.role for group in groups}
    row_set = RowSet(has_header=bool(table.header), has_images=IMAGES in roles, has_labels=LABELS in roles)
    arrays = _read(whole, table, groups)
    found = [_item(whole, table, group, rows, row_set) for group, rows in zip(groups, arrays, strict=True)]
    read = [item for item in found if isinstance(item, ColumnItem)]
    if options.id_column != "":
        _share_ids(read)
    if table.description and read:
        row_set.note = _note(whole.address, table, groups, read[0].shape[0])
    for item in read:
        if item.role == SPLIT and (splits := _splits(item.path[-1], item.values)) is not None:
            unread = [other for other in found if other not in read]
            return [*by_split([other for other in read if other is not item], splits), *unread]
    return found


def _share_ids(found: Sequence[ColumnItem]) -> None:
    """Give every column the table's ids. A column called id says more than an index that pandas added beside it."""
    if ids := max((item for item in found if item.role == ID), key=_is_named, default=None):
        ids.table.index_column = ids.path[-1] if ids.guess else ""
        for item in found:
            item.ids = ids.rows


def _groups(whole: Item, table: Table, options: ReadOptions) -> list[Group]:
    is_bare_numbers = not table.header and set(table.types) == {ColumnType.NUMBERS}
    try:
        groups = columns.divide(whole.address, table, options)
        if not table.header and not any(group.role in (IMAGES, LABELS, ID) for group in groups):
            raise DataError(
                f"{whole.address}: its {table.width} column(s) are too few for an image in each row",
                "for small images give --image-shape; for an image in each column give --axes hwn",
                Kind.UNSUPPORTED if is_bare_numbers and table.width > 4 else Kind.NOT_DATA,
            )
    except DataError:
        if names.meaning_of(whole.path).role != LABELS or not is_bare_numbers:
            raise
        # Labels may lie in one row, or in one-hot columns. The table is then one array, as pixels are.
        return [Group("values", list(range(table.width)), IMAGES, "it is a grid of numbers")]
    return groups


def _read(whole: Item, table: Table, groups: Sequence[Group]) -> Sequence[Rows | DataError]:
    has_images = any(group.role == IMAGES for group in groups)
    try:
        return table.read([Selection(group.columns, _use(group, has_images)) for group in groups])
    except DataError as error:
        meaning = names.meaning_of(whole.path)
        if has_images or meaning.role or meaning.is_conventional or error.kind != Kind.DAMAGED:
            raise
        # Prose, code and logs look like narrow tables until a line does not fit.
        raise DataError(error.message, error.hint, Kind.NOT_DATA) from None


def _use(group: Group, has_images: bool) -> Use:
    """Beside pixels, a label that cannot be read is an error. A narrow table may be anything, such as a log."""
    if group.role == IMAGES:
        return Use.PIXELS
    return Use.LABELS if group.role == LABELS and (has_images or len(group.columns) > 1) else Use.EXTRA


def _is_named(item: Item) -> bool:
    return not item.path[-1].isdecimal() and not names.is_unnamed_column(item.path[-1])


def _addressed_label(whole: Item, table: Table, addresses: Collection[str]) -> str | None:
    """A single column that the user addresses is the label, unless it is an id."""
    for address in addresses:
        key = address.rpartition(":")[2]
        column = columns.find_column(table, key) if address.startswith(f"{whole.address}:") else None
        if column is None or table.types[column] not in (ColumnType.NUMBERS, ColumnType.TEXT):
            continue
        if not names.is_id_column(key) and not (table.example and has_image_extension(table.example[column])):
            return key
    return None


def _item(whole: Item, table: Table, group: Group, rows: Rows | DataError, row_set: RowSet) -> Item:
    key = f"{whole.key}:{group.key}" if whole.key else group.key
    location = whole.location(address=f"{whole.address}:{group.key}", path=(*whole.path, group.key), key=key)
    if isinstance(rows, DataError):
        return UnreadItem(**location, error=rows, role=group.role if group.role in (IMAGES, LABELS) else "")
    item = ColumnItem(**location, rows=rows, table=row_set, role=group.role, guess=group.guess)
    item.is_chosen = group.is_chosen
    item.class_names = {} if rows.holds_text else table.class_names.get(group.columns[0], {})
    if isinstance(whole, ArrayItem):
        item.class_names, item.may_be_by_column = whole.class_names, whole.may_be_by_column
    if group.role == LABELS and len(group.columns) > 1 and table.header:
        header = [table.header[column] for column in group.columns]
        item.rows = _named_one_hot(rows, header)
        if not any(character.isdecimal() for name in header for character in name):
            item.class_names = dict(enumerate(header))
    elif group.shape:
        item.rows = rows.reshape(group.shape)
    return item


def _named_one_hot(rows: Rows, header: Sequence[str]) -> Rows:
    """One-hot columns with names such as label_3 say which class each one is."""
    numbers = [int(end[0]) for name in header if (end := re.search(r"\d{1,9}$", name))]
    values = rows.read()
    is_position = not any(map(str.isalpha, "".join(header))) and min(numbers, default=0) > 1
    if len(set(numbers)) != len(header) or is_position or not label_values.is_one_hot(values):
        return rows
    return Rows.of(label_values.narrow(np.array(numbers)[values.argmax(axis=1)]))


def _note(name: str, table: Table, groups: Sequence[Group], count: int) -> str:
    said = [table.description]
    for group in (group for group in groups if group.role == LABELS):
        first, width = group.columns[0] + 1, len(group.columns)
        said.append(f"label in column {first}" if width == 1 else f"label in the {width} columns from {first}")
    if len(said) == 1:
        said.append("no label")
    said += [f"{len(group.columns):,} pixels" for group in groups if group.role == IMAGES]
    if unused := [str(group.columns[0] + 1) for group in groups if group.role not in (IMAGES, LABELS, SPLIT)]:
        said.append(f"column {', '.join(unused[:_MOST_COLUMNS_NAMED])} set aside")
    return f"{name}: read {count:,} rows: {', '.join(said)}"


def _splits(column: str, values: Array) -> Array | None:
    """Each row's split, if every value in the column names a different split."""
    distinct, places = np.unique(values, return_inverse=True)
    texts = [str(value).lower() for value in distinct]
    if marked := names.split_of_flag(column):
        rest = "test" if marked == "train" else "train"
        splits = [{"true": marked, "1": marked, "false": rest, "0": rest}.get(text, "") for text in texts]
    else:
        splits = [names.meaning(text).split for text in texts]
    return np.array(splits)[places] if all(splits) and len(set(splits)) == len(splits) else None


def by_split(found: Sequence[ColumnItem], splits: Array) -> list[ColumnItem]:
    """The columns of one table, divided by each row's split."""
    divided = []
    for split in dict.fromkeys(splits.tolist()):
        for item in take(found, np.flatnonzero(splits == split)):
            own_key = item.path[-1]
            item.address = f"{item.address.removesuffix(own_key)}{split}:{own_key}"
            item.key = f"{item.key.removesuffix(own_key)}{split}:{own_key}"
            item.path = (*item.path[:-1], split, own_key)
            divided.append(item)
    return divided


def take(found: Sequence[ColumnItem], rows: Array) -> list[ColumnItem]:
    """The columns of one table, with only these rows."""
    if not found:
        return []
    files = found[0].table.image_files
    table = replace(found[0].table, image_files=tuple(files[row] for row in rows) if files else ())
    return [
        replace(item, rows=item.rows.take(rows), ids=item.ids and item.ids.take(rows), table=table) for item in found
    ]


def _as_table(rows: Rows) -> Table:
    def pick(chosen: Sequence[int]) -> Rows:
        if len(chosen) == 1:
            return rows.map(lambda block: block[:, chosen[0]], ())
        return rows.map(lambda block: block[:, chosen[0] : chosen[-1] + 1], (len(chosen),))

    def preview(chosen: Sequence[int]) -> Iterator[Array]:
        return (block[:, chosen].astype("float64") for block in rows.blocks())

    def read(selections: Sequence[Selection]) -> list[Rows]:
        if any(chosen[-1] - chosen[0] != len(chosen) - 1 for chosen, _ in selections):
            raise DataError("an array's label must be in its first or last column", "move it there", Kind.UNSUPPORTED)
        return [pick(chosen) for chosen, _ in selections]

    return Table([], [ColumnType.NUMBERS] * rows.shape[1], preview, read)
