"""Weka's and OpenML's ARFF: a list of attributes, and then rows that are read as CSV."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..data import Rows
from ..errors import DataError, Kind
from ..files.entry import Entry
from . import ReadOptions
from .contents import ColumnType, Selection, Table, Use
from .csv import dialect, lines, reader

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))\s*(?:\{(.*)\})?""", re.I)
_QUOTED = re.compile(r"""(['"])((?:(?!\1)[^\\\n]|\\.)*)\1""")


class _Attribute(NamedTuple):
    name: str
    classes: list[str]  # the values that a nominal attribute declares, in their order


def _in_csv_quotes(quoted: re.Match[str]) -> str:
    text = re.sub(r"""\\(['"%\\])""", r"\1", quoted[2])
    return '"' + text.replace('"', '""') + '"'


def _as_csv(text: str) -> str:
    """Rows without their comments, and with CSV's quotes. The lines keep their numbers."""
    if "%" in text:
        text = re.sub(r"(?m)^[ \t]*%.*", "", text)
    if "'" in text:
        text = re.sub(r"'(\d+)'", r"\1", text)  # the fastest parser takes only rows without quotes
    return _QUOTED.sub(_in_csv_quotes, text) if "'" in text or "\\" in text else text


def _attributes(name: str, numbered: Iterator[tuple[int, str]]) -> list[_Attribute]:
    """The columns. This leaves `numbered` at the first line of data."""
    attributes = []
    for _, line in numbered:
        if found := _ATTRIBUTE.match(line.strip()):
            classes = dialect.split(_as_csv(found[4] or ""), ",")
            attributes.append(_Attribute(found[1] or found[2] or found[3] or "", classes))
        elif line.strip().lower().startswith("@data") and attributes:
            return attributes
    message = f"{name}: an ARFF file without its @attribute or @data lines"
    raise DataError(message, "check that the file is complete", Kind.CUT_SHORT)


def _numbered(name: str, labels: Rows, attribute: _Attribute) -> Rows:
    """Text labels as their positions among the declared classes."""
    positions = {label: position for position, label in enumerate(attribute.classes)}
    try:
        return Rows.of(np.array([positions[label] for label in labels.read().tolist()]))
    except KeyError as error:
        message = f"{name}: the attribute {attribute.name} does not declare the value {error}"
        raise DataError(message, "correct that value, or add it to the @attribute line") from None


def _with_declared_classes(name: str, table: Table, attributes: list[_Attribute]) -> Table:
    """The table, with its text labels numbered in the declared order."""
    class_names = {
        column: dict(enumerate(attribute.classes))
        for column, attribute in enumerate(attributes)
        if attribute.classes and table.types[column] is ColumnType.TEXT
    }

    def read_columns(selections: Sequence[Selection]) -> Iterator[Rows | DataError]:
        for ([column, *others], use), rows in zip(selections, table.read(selections), strict=True):
            has_classes = use is Use.LABELS and column in class_names and not others
            yield _numbered(name, rows, attributes[column]) if has_classes and isinstance(rows, Rows) else rows

    return table._replace(class_names=class_names, read=lambda selections: list(read_columns(selections)))


def read(entry: Entry, options: ReadOptions) -> list[Table]:
    numbered = lines.numbered(entry, options.encoding)
    attributes = _attributes(entry.name, numbered)
    first_rows = dialect.first_lines((number, _as_csv(line)) for number, line in numbered)
    if any(line.lstrip().startswith("{") for _, line in first_rows):
        hint = "save it with Weka's SparseToNonSparse filter"
        raise DataError(f"{entry.name}: sparse ARFF, which is not read", hint, Kind.UNSUPPORTED)
    found = dialect.with_header(entry.name, [attribute.name for attribute in attributes], first_rows)

    def chunks() -> Iterator[tuple[int, str]]:
        return ((number, _as_csv(text)) for number, text in lines.chunks(entry, options.encoding, found.start))

    return [_with_declared_classes(entry.name, reader.table(entry.name, found, chunks, options.events), attributes)]
