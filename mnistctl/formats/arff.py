"""Weka's and OpenML's ARFF: a list of attributes, then rows that are read as CSV."""

import re
from collections.abc import Iterator

from ..errors import DataError, Kind
from ..files.entry import Entry
from . import ReadOptions
from .contents import Table
from .csv import dialect, lines, reader

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))""", re.I)


def _as_csv(text: str) -> str:
    """Rows without their comments, and in CSV's quotes. Lines keep their numbers."""
    if "%" in text:
        text = re.sub(r"(?m)^\s*?%.*", "", text)
    if "'" not in text:
        return text
    # Numbers need no quotes, and without them the quickest parser takes the rows.
    text = re.sub(r"'(\d+)'", r"\1", text)
    return re.sub(r"'((?:[^'\\\n]|\\.)*)'", lambda quoted: '"' + quoted[1].replace('"', '""') + '"', text)


def _attributes(name: str, numbered: Iterator[tuple[int, str]]) -> list[str]:
    """The names of the columns. `numbered` is left at the first line of data."""
    names = []
    for _, line in numbered:
        if attribute := _ATTRIBUTE.match(line.strip()):
            names.append(attribute[1] or attribute[2] or attribute[3] or "")
        elif line.strip().lower().startswith("@data") and names:
            return names
    raise DataError(f"{name}: ARFF that lacks its @attribute or @data lines", "check that it is whole", Kind.CUT_SHORT)


def read(entry: Entry, options: ReadOptions) -> list[Table]:
    numbered = lines.numbered(entry, options.encoding)
    header = _attributes(entry.name, numbered)
    first_rows = dialect.first_lines((number, _as_csv(line)) for number, line in numbered)
    if any(line.lstrip().startswith("{") for _, line in first_rows):
        hint = "save it with Weka's SparseToNonSparse filter"
        raise DataError(f"{entry.name}: sparse ARFF, which is not read", hint, Kind.UNSUPPORTED)
    found = dialect.with_header(entry.name, header, first_rows)

    def chunks() -> Iterator[tuple[int, str]]:
        return ((number, _as_csv(text)) for number, text in lines.chunks(entry, options.encoding, found.start))

    return [reader.table(entry.name, found, chunks, options.events)]
