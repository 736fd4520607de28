"""From a table to items: one for each group of columns."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..data import SMALLEST_IMAGE, Array, Rows
from ..errors import DataError, Kind
from ..formats import ReadOptions
from ..formats.contents import ColumnType, Selection, Table, Use
from ..layout import IMAGES, LABELS
from . import columns, names
from . import labels as label_values
from .columns import SPLIT, Group
from .item import ID, Item, RowSet

_MOST_COLUMNS_NAMED = 5  # in a note


def items(whole: Item, table: Table, options: ReadOptions, addresses: Sequence[str]) -> list[Item]:
    """The items of a table. `whole` stands for all of it, and `addresses` are those that the user gave."""
    options = options._replace(label_column=_addressed_label(whole, table, addresses) or options.label_column)
    groups = _groups(whole, table, options)
    arrays = _read(whole, table, groups)
    row_set = RowSet(whole.address, has_header=bool(table.header))
    row_set.has_images = any(group.role == IMAGES for group in groups)
    row_set.has_labels = any(group.role == LABELS for group in groups)
    found = [_item(whole, table, group, rows, row_set) for group, rows in zip(groups, arrays, strict=True)]
    # A column called id says more than an index that pandas added beside it.
    ids = sorted((item for item in found if item.role == ID and item.rows), key=lambda item: not _is_named(item))
    if ids and options.id_column != "":
        row_set.ids = ids[0].values
        row_set.guessed_id_column = ids[0].path[-1] if ids[0].guess else None
    if table.description:
        row_set.note = _note(whole.address, table, groups, found)
    for item in found:
        if item.role == SPLIT and item.rows and (splits := _splits(item.path[-1], item.values)) is not None:
            return by_split([other for other in found if other is not item], splits)
    return found


def _groups(whole: Item, table: Table, options: ReadOptions) -> list[Group]:
    try:
        groups = columns.divide(whole.address, table, options)
        if not any(group.role in (IMAGES, LABELS, ID) for group in groups):
            raise _too_narrow(whole.address, table)
    except DataError:
        is_bare_numbers = not table.header and set(table.types) == {ColumnType.NUMBERS}
        if whole.meaning.role != LABELS or not is_bare_numbers:
            raise
        # Labels may lie in one row, or as one-hot columns. The table is then one array, as pixels are.
        return [Group("values", list(range(table.width)), IMAGES, "it is a grid of numbers")]
    return groups


def _read(whole: Item, table: Table, groups: Sequence[Group]) -> Sequence[Rows | DataError]:
    try:
        return table.read([Selection(group.columns, _use(group, groups)) for group in groups])
    except DataError as error:
        has_images = any(group.role == IMAGES for group in groups)
        if has_images or whole.meaning.role or whole.meaning.is_conventional or error.kind != Kind.DAMAGED:
            raise
        # Prose, code and logs pass for narrow tables until a line does not fit.
        raise DataError(error.message, error.hint, Kind.NOT_DATA) from None


def _is_named(item: Item) -> bool:
    return not item.key.isdecimal() and not names.is_unnamed_column(item.key)


def _addressed_label(whole: Item, table: Table, addresses: Sequence[str]) -> str | None:
    """A single column that the user addresses is the label, unless it is an id."""
    for address in addresses:
        key = address.rpartition(":")[2]
        column = columns.find_column(table, key) if address.startswith(f"{whole.address}:") else None
        if column is None or table.types[column] not in (ColumnType.NUMBERS, ColumnType.TEXT):
            continue
        if not names.is_id_column(key) and not (table.example and names.is_picture(table.example[column])):
            return key
    return None


def _too_narrow(name: str, table: Table) -> DataError:
    is_grid_of_numbers = not table.header and table.width > 4 and set(table.types) == {ColumnType.NUMBERS}
    return DataError(
        f"{name}: its {table.width} column(s) are too few for an image a row",
        "for small images give --image-shape, and for an image a column --axes hwn; a file for each image is not read",
        Kind.UNSUPPORTED if is_grid_of_numbers else Kind.NOT_DATA,
    )


def _use(group: Group, groups: Sequence[Group]) -> Use:
    """Beside pixels, a label that cannot be read is an error. A narrow table may be anything, such as a log."""
    if group.role == IMAGES:
        return Use.PIXELS
    is_strict = len(group.columns) > 1 or any(other.role == IMAGES for other in groups)
    return Use.LABELS if group.role == LABELS and is_strict else Use.EXTRA


def _item(whole: Item, table: Table, group: Group, rows: Rows | DataError, row_set: RowSet) -> Item:
    item = replace(
        whole,
        address=f"{whole.address}:{group.key}",
        path=(*whole.path, group.key),
        key=f"{whole.key}:{group.key}" if whole.key else group.key,
        rows=None,
        row_set=row_set,
        role=group.role,
        guess=group.guess,
        is_chosen=group.is_chosen,
        class_names=table.class_names.get(group.columns[0], whole.class_names),
    )
    if isinstance(rows, DataError):
        item.error = rows
    elif group.role == LABELS and len(group.columns) > 1 and table.header:
        header = [table.header[column] for column in group.columns]
        item.rows = _named_one_hot(rows, header)
        if not any(character.isdecimal() for name in header for character in name):
            item.class_names = dict(enumerate(header))
    else:
        item.rows = rows.reshape(group.shape) if group.shape else rows
    return item


def _named_one_hot(rows: Rows, header: Sequence[str]) -> Rows:
    """One-hot columns named like label_3 say which class each one is."""
    numbers = [int(end[0]) for name in header if (end := re.search(r"\d{1,9}$", name))]
    values = rows.read()
    is_position = not any(map(str.isalpha, "".join(header))) and min(numbers, default=0) > 1
    if len(set(numbers)) != len(header) or is_position or not label_values.is_one_hot(values):
        return rows
    return Rows.of(label_values.narrow(np.array(numbers)[values.argmax(axis=1)]))


def _note(name: str, table: Table, groups: Sequence[Group], found: Sequence[Item]) -> str:
    said = [table.description]
    for group in (group for group in groups if group.role == LABELS):
        first = group.columns[0] + 1
        count = len(group.columns)
        said.append(f"label in column {first}" if count == 1 else f"label in the {count} columns from {first}")
    if len(said) == 1:
        said.append("no label")
    said += [f"{len(group.columns):,} pixels" for group in groups if group.role == IMAGES]
    if unused := [str(group.columns[0] + 1) for group in groups if group.role not in (IMAGES, LABELS, SPLIT)]:
        said.append(f"column {', '.join(unused[:_MOST_COLUMNS_NAMED])} set aside")
    return f"{name}: read {found[0].shape[0]:,} rows: {', '.join(said)}"


def _splits(column: str, values: Array) -> Array | None:
    """Each row's split, if every value in the column names one."""
    distinct, places = np.unique(values, return_inverse=True)
    texts = [str(value).lower() for value in distinct]
    if marked := names.split_of_flag(column):
        rest = "test" if marked == "train" else "train"
        splits = [{"true": marked, "1": marked, "false": rest, "0": rest}.get(text, "") for text in texts]
    else:
        splits = [names.meaning(text).split for text in texts]
    return np.array(splits)[places] if all(splits) and len(set(splits)) == len(splits) else None


def by_split(found: Sequence[Item], splits: Array) -> list[Item]:
    """The items of one table, divided by each row's split."""
    divided = []
    for split in dict.fromkeys(splits.tolist()):
        for item in take(found, np.flatnonzero(splits == split)):
            assert item.row_set
            own_key = item.path[-1]
            item.address = f"{item.address.removesuffix(own_key)}{split}:{own_key}"
            item.key = f"{item.key.removesuffix(own_key)}{split}:{own_key}"
            item.path = (*item.path[:-1], split, own_key)
            divided.append(item)
    return divided


def take(found: Sequence[Item], rows: Array) -> list[Item]:
    """The items of one table, with only these rows."""
    whole = found[0].row_set
    assert whole
    row_set = replace(whole, ids=None if whole.ids is None else whole.ids[rows])
    if whole.pictures:
        row_set.pictures = tuple(whole.pictures[row] for row in rows)
    return [replace(item, rows=item.rows and item.rows.take(rows), row_set=row_set) for item in found]


def of_array(whole: Item, options: ReadOptions, addresses: Sequence[str]) -> list[Item]:
    """The items of a 2-D array, which is a table if it has columns to spare, as `np.c_[labels, pixels]` does."""
    assert whole.rows
    if not _may_have_spare_columns(whole, options):
        return [whole]
    try:
        return items(whole, _as_table(whole.rows), options, addresses)
    except DataError as error:
        # Its columns may yet turn out to be its images, and flat rows of any other length stay as they are.
        if _spare_columns(whole, options) == 1 or error.kind != Kind.AMBIGUOUS:
            whole.doubt = error
        return [whole]


def _spare_columns(item: Item, options: ReadOptions) -> int:
    width = item.shape[1]
    return width - math.prod(options.image_shape or (math.isqrt(width),) * 2)


def _may_have_spare_columns(item: Item, options: ReadOptions) -> bool:
    if item.meaning.role == LABELS or item.meaning.qualifiers & names.MODEL_PARTS:
        return False
    if options.axes and not options.axes.startswith("n"):
        return False
    is_wide = item.shape[1] > SMALLEST_IMAGE or bool(options.image_shape)
    return is_wide and item.shape[0] > 1 and _spare_columns(item, options) > 0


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
