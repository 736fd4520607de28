"""Telling by their values what a table's spare columns are: those that are left over once an image is filled.

They lie at one end or the other, and are a label, one-hot labels, an index, or an index and a label.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data import Array
from ..errors import DataError, Kind
from ..formats.contents import ColumnType, Table
from . import labels as label_values

WHICH_LABEL = "say which with --label-column first, last, none, a column's number or its name"

# A corner pixel is mostly background, like its neighbour. A label differs from that pixel in most rows.
_LEAST_DIFFERENCE = 0.3  # the share of rows in which a label must differ from the column beside it
_CLEAR_LEAD = 4  # how many times more often than the column at the other end
_WHITE = 255
_MOST_PLAIN_LABEL = 63  # a column that stays this low, where the other end gets bright, is the label
_BRIGHT = 200
_MOST_CLASSES = 100  # more distinct rising values than this are an index
_FEWEST_RISING = 10
_MOST_ROWS = 100_000  # that are read in search of an answer


class Found(NamedTuple):
    pixels: list[int]
    labels: list[int]
    ids: list[int]


def are_one_hot(table: Table, columns: Sequence[int]) -> bool:
    return label_values.is_one_hot(next(table.preview(columns), np.empty((0, 0))))


def is_index(table: Table, column: int) -> bool:
    if table.types[column] is not ColumnType.NUMBERS:
        return False
    return _could_be_index(next(table.preview([column]), np.empty((0, 1)))[:, 0])


def _could_be_index(values: Array) -> bool:
    return bool(len(np.unique(values)) == len(values) > 1 and _is_whole(values))


def _is_whole(values: Array) -> bool:
    return bool((values == np.rint(values)).all())


def identify(name: str, table: Table, columns: list[int], spare: int, needs_label: bool) -> Found | None:
    """What the `spare` extra columns among `columns` are, or None if there are too many to explain."""
    if any(table.types[column] is not ColumnType.NUMBERS for column in (*columns[: spare + 1], *columns[-spare - 1 :])):
        return None
    if needs_label and spare > 1:
        if are_one_hot(table, columns[-spare:]):
            return Found(columns[:-spare], columns[-spare:], [])
        if are_one_hot(table, columns[:spare]):
            return Found(columns[spare:], columns[:spare], [])
    if spare > (2 if needs_label else 1):
        return None
    has_index = spare == 2 or not needs_label
    if has_index and not is_index(table, columns[0]):
        raise _undecided(name) if needs_label else _unexplained(name, len(columns))
    index, rest = (columns[:1], columns[1:]) if has_index else ([], columns)
    return _label_or_index(name, table, rest, index) if needs_label else Found(rest, [], index)


def _undecided(name: str) -> DataError:
    return DataError(f"{name}: the values do not show which column is the label", WHICH_LABEL, Kind.AMBIGUOUS)


def _unexplained(name: str, width: int) -> DataError:
    message = f"{name}: has one column more than an image needs, and it is neither the label nor an index"
    return DataError(message, f"remove that column, or keep it with --image-shape 1x{width}", Kind.AMBIGUOUS)


def _label_or_index(name: str, table: Table, columns: list[int], index: list[int]) -> Found:
    """Read only as far as it takes to be sure. A sorted file may show its second class late."""
    ends = np.empty((0, 4))
    for block in table.preview([columns[0], columns[1], columns[-2], columns[-1]]):
        ends = np.concatenate([ends, block])
        first, second, before_last, last = ends.T
        if not index and len(first) > _FEWEST_RISING and _could_be_index(first):
            if len(first) > _MOST_CLASSES:
                return Found(columns[1:], [], columns[:1])
        elif _is_label(first, second, last, before_last):
            return Found(columns[1:], columns[:1], index)
        elif _is_label(last, before_last, first, second):
            return Found(columns[:-1], columns[-1:], index)
        if len(ends) > _MOST_ROWS:
            break
    raise _undecided(name)


def _is_label(column: Array, neighbour: Array, rival: Array, rivals_neighbour: Array) -> bool:
    """Whether the column at one end is the label, and not the `rival` at the other."""
    difference = _difference(column, neighbour)
    if difference < _LEAST_DIFFERENCE or column.max() >= _WHITE:
        return False
    stays_low = column.max() <= _MOST_PLAIN_LABEL and rival.max() > _BRIGHT
    return bool(difference >= _CLEAR_LEAD * _difference(rival, rivals_neighbour) or stays_low)


def _difference(column: Array, neighbour: Array) -> float:
    """The share of rows in which a column differs from its neighbour, or 0 if it cannot be labels."""
    return float((column != neighbour).mean()) if _is_whole(column) else 0.0
