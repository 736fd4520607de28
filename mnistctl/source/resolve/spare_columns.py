"""Finding the label among a table's spare columns, which are those left over once an image is filled.

The label is one column, or one-hot columns, at either end. If the values do not show where it is, the user is asked.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...data import Array
from ...errors import Answer, DataError, question
from ...formats.contents import ColumnType, Table
from ..assemble.label_values import is_one_hot

WHICH_LABEL = "say which with --label-column first, last, none, a column's number or its name"

# A corner pixel is mostly background, like its neighbour. A label differs from that pixel in most rows.
_LEAST_DIFFERENCE = 0.3  # the share of rows in which a label must differ from the column beside it
_CLEAR_LEAD = 4  # how many times more often than the column at the other end
_HIGHEST_PIXEL = 255
_MOST_PLAIN_LABEL = 63  # a column that stays this low, while the other end gets bright, is the label
_BRIGHT = 200
_FEW_ROWS = 10  # among so few rows, each may have a class of its own
_MOST_ROWS = 100_000  # that are read in search of an answer


class Found(NamedTuple):
    pixels: list[int]
    labels: list[int]


def _first_rows(table: Table, columns: Sequence[int]) -> Array:
    return next(table.preview(columns), np.empty((0, len(columns))))


def are_one_hot(table: Table, columns: Sequence[int]) -> bool:
    return is_one_hot(_first_rows(table, columns))


def has_no_repeats(table: Table, column: int) -> bool:
    if table.types[column] is not ColumnType.NUMBERS:
        return False
    values = _first_rows(table, [column])
    return len(np.unique(values)) == len(values) > 1


def find_label(name: str, table: Table, columns: list[int], spare: int) -> Found | None:
    """The pixels and the label among `columns`. None if there are too many spare columns to explain."""
    if any(table.types[column] is not ColumnType.NUMBERS for column in (*columns[: spare + 1], *columns[-spare - 1 :])):
        return None
    if spare == 1:
        return _label_at_one_end(name, table, columns)
    if are_one_hot(table, columns[-spare:]):
        return Found(columns[:-spare], columns[-spare:])
    if are_one_hot(table, columns[:spare]):
        return Found(columns[spare:], columns[:spare])
    if spare == 2 and has_no_repeats(table, columns[0]):
        raise ask(name, [str(columns[1] + 1), "last"])
    return None


def ask(name: str, choices: Sequence[str]) -> DataError:
    meanings = {"first": "the first column is the label", "last": "the last column is the label"}
    meanings["none"] = "there is no label, and the first column numbers the rows"
    answers = [
        Answer(meanings.get(own, f"column {own} is the label"), options={"label_column": own}) for own in choices
    ]
    return question(f"{name}: the values do not show which column is the label", "choose one", answers)


def _label_at_one_end(name: str, table: Table, columns: list[int]) -> Found:
    """Read only as far as it takes to be sure. A sorted file may show its second class late."""
    ends, may_be_index = np.empty((0, 4)), False
    for block in table.preview([columns[0], columns[1], columns[-2], columns[-1]]):
        ends = np.concatenate([ends, block])
        first, second, before_last, last = ends.T
        may_be_index = len(np.unique(first)) == len(first) > _FEW_ROWS
        if not may_be_index and _is_label(first, second, last, before_last):
            return Found(columns[1:], columns[:1])
        if not may_be_index and _is_label(last, before_last, first, second):
            return Found(columns[:-1], columns[-1:])
        if len(ends) > _MOST_ROWS:
            break
    raise ask(name, ["none", "first", "last"] if may_be_index else ["first", "last"])


def _is_label(column: Array, neighbour: Array, rival: Array, rivals_neighbour: Array) -> bool:
    """Whether the column at one end is the label, and the `rival` at the other end is not."""
    difference = _difference(column, neighbour)
    if difference < _LEAST_DIFFERENCE or column.max() >= _HIGHEST_PIXEL:
        return False
    stays_low = column.max() <= _MOST_PLAIN_LABEL and rival.max() > _BRIGHT
    return bool(difference >= _CLEAR_LEAD * _difference(rival, rivals_neighbour) or stays_low)


def _difference(column: Array, neighbour: Array) -> float:
    """The share of rows in which a column differs from its neighbour. It is 0 if the column has fractions."""
    return float((column != neighbour).mean()) if (column == np.rint(column)).all() else 0.0
