"""Reading text as a table. The file is parsed once, and its pixels go to a temporary file."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...data import Array, Rows
from ...errors import DataError, Kind
from ...events import Events
from ...files.entry import Entry, sha256
from ...files.spool import Spool
from ...threads import parallel_map
from .. import ReadOptions
from ..contents import ColumnType, Selection, Table, Use
from . import dialect, lines
from .cells import Parsed, Parser, Request
from .dialect import Dialect

Chunks = Callable[[], Iterator[tuple[int, str]]]

_LONGEST_CELL = 300  # characters; more than any label or path has


def read(entry: Entry, options: ReadOptions) -> list[Table]:
    found = dialect.find(entry.name, dialect.first_lines(lines.numbered(entry, options.encoding)))
    return [table(entry.name, found, lambda: lines.chunks(entry, options.encoding, found.start), options.events)]


def table(name: str, found: Dialect, chunks: Chunks, events: Events) -> Table:
    """The table whose rows are in `chunks`."""
    text = _Text(name, found, chunks, events)
    return Table(found.header, text.types, text.preview, text.read, found.sample[-1], description=found.describe())


class _Text:
    def __init__(self, name: str, found: Dialect, chunks: Chunks, events: Events) -> None:
        self._name, self._dialect, self._chunks, self._events = name, found, chunks, events
        self.types = found.column_types()

    def _parse(self, request: Request) -> Iterator[Parsed]:
        parser = Parser(self._name, self._dialect, request)
        return (parsed for parsed in parallel_map(parser.parse, self._chunks()) if len(parsed.pixels))

    def preview(self, columns: Sequence[int]) -> Iterator[Array]:
        return (parsed.numbers for parsed in self._parse(Request(numbers=columns)))

    def _request(self, selections: Sequence[Selection]) -> Request:
        def columns_for(use: Use) -> list[int]:
            return [column for selection in selections if selection.use is use for column in selection.columns]

        labels = columns_for(Use.LABELS)
        texts = [column for column in labels if self.types[column] is ColumnType.TEXT]
        numbers = [column for column in labels if self.types[column] is not ColumnType.TEXT]
        return Request(columns_for(Use.PIXELS), numbers, texts, columns_for(Use.EXTRA))

    def read(self, selections: Sequence[Selection]) -> list[Rows]:
        """At most one of the selections may be pixels."""
        request = self._request(selections)
        images, others = self._parse_all(request)
        found = []
        for columns, use in selections:
            if use is Use.PIXELS:
                found.append(images)
            elif len(columns) == 1:
                found.append(Rows.of(others[columns[0]]))
            else:
                found.append(Rows.of(np.stack([others[column] for column in columns], axis=1)))
        return found

    def _parse_all(self, request: Request) -> tuple[Rows, dict[int, Array]]:
        """The pixels, and each other column that is asked for."""
        task = f"reading {self._name}"
        spool = Spool(self._name)
        numbers: list[Array] = []
        texts: dict[int, list[str]] = {column: [] for column in (*request.text_labels, *request.extras)}
        for parsed in self._parse(request):
            spool.append(parsed.pixels)
            numbers.append(parsed.numbers)
            for cells, more in zip(texts.values(), parsed.texts, strict=True):
                cells += more
            self._events.progress(task, spool.count, 0, "rows")
        self._events.progress(task, spool.count, spool.count, "rows")
        if not spool.count:
            raise DataError(f"{self._name}: has a header but no rows", "check that the file is complete", Kind.NOT_DATA)
        others = dict(zip(request.numbers, np.concatenate(numbers).T, strict=True))
        return spool.rows(), others | {column: text_array(cells) for column, cells in texts.items()}


def text_array(cells: list[str]) -> Array:
    """In an array, every cell is as long as the longest. So a very long cell becomes its start and its hash."""
    if max(map(len, cells)) > _LONGEST_CELL:
        cells = [cell if len(cell) <= _LONGEST_CELL else _shortened(cell) for cell in cells]
    return np.array(cells, str)


def _shortened(cell: str) -> str:
    return f"{cell[:40]}... ({sha256([cell.encode(errors='surrogatepass')])})"
