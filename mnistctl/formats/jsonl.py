"""JSON Lines as a table: each line is an object, and each key is a column.

Hugging Face's metadata.jsonl lists image files and their labels in this way.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..data import Array, Rows
from ..errors import DataError, Kind
from ..files.entry import Entry
from . import ReadOptions
from .contents import ColumnType, Selection, Table, Use
from .csv import lines
from .csv.reader import text_array

_NESTED = object()  # stands for a list or an object, which is not kept in memory


def _records(entry: Entry, encoding: str | None) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object."""
    for number, line in lines.numbered(entry, encoding):
        if not (line := line.strip().strip("\ufeff\x1a")):
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            hint = "correct or delete that line; if it is the last line, the file may be truncated"
            raise DataError(f"{entry.name}: line {number} is not a JSON object", hint)
        yield number, {key: _NESTED if isinstance(value, list | dict) else value for key, value in record.items()}


def _column_type(cells: list[Any]) -> ColumnType:
    types = {type(cell) for cell in cells if cell is not None}
    if not types:
        return ColumnType.BLANK
    if types <= {bool, int, float}:
        return ColumnType.NUMBERS
    return ColumnType.OTHER if _NESTED in cells else ColumnType.TEXT


class _Columns:
    def __init__(self, entry: Entry, encoding: str | None) -> None:
        self._name = entry.name
        self._records = dict(_records(entry, encoding))
        self.header = list(dict.fromkeys(key for record in self._records.values() for key in record))
        self.types = [_column_type(self._cells(column)) for column in range(len(self.header))]

    def _cells(self, column: int) -> list[Any]:
        return [record.get(self.header[column]) for record in self._records.values()]

    def _values(self, column: int, use: Use) -> Array:
        key, cells = self.header[column], self._cells(column)
        if self.types[column] is ColumnType.OTHER:
            message = f"{self._name}:{key}: lists and objects in JSON Lines are not read"
            raise DataError(message, "save the table as Parquet", Kind.UNSUPPORTED)
        if None in cells and use is not Use.EXTRA:
            number = list(self._records)[cells.index(None)]
            raise DataError(f"{self._name}: line {number} has no value for {key}", "correct or delete that line")
        if self.types[column] is ColumnType.NUMBERS and (numbers := np.array(cells)).dtype.kind in "biuf":
            return numbers
        return text_array(["" if cell is None else str(cell).strip() for cell in cells])

    def _selected(self, columns: Sequence[int], use: Use) -> Array:
        arrays = [self._values(column, use) for column in columns]
        return arrays[0] if len(arrays) == 1 else np.stack(arrays, axis=1)

    def preview(self, columns: Sequence[int]) -> Iterator[Array]:
        yield self._selected(columns, Use.PIXELS).reshape(-1, len(columns))

    def read(self, selections: Sequence[Selection]) -> list[Rows | DataError]:
        found: list[Rows | DataError] = []
        for columns, use in selections:
            try:
                found.append(Rows.of(self._selected(columns, use)))
            except DataError as error:
                found.append(error)
        return found

    def example(self) -> list[str]:
        first_row = [self._cells(column)[0] for column in range(len(self.header))]
        return [cell if isinstance(cell, str) else "" for cell in first_row]


def read(entry: Entry, options: ReadOptions) -> list[Table]:
    columns = _Columns(entry, options.encoding)
    if not columns.header:
        raise DataError(f"{entry.name}: JSON Lines with no values", "check the file", Kind.EMPTY)
    return [Table(columns.header, columns.types, columns.preview, columns.read, columns.example())]
