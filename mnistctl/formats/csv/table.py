"""Finding the table in a text file: its separator, its width, and the title and header above it.

Only lines that are plainly not data are passed over. Any other odd line stays in the table, where
it stops the reading with its line number.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from ... import limits
from ...errors import DataError
from ...files import packing
from ...files.entry import Entry
from .. import Unrelated, names

SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
SAMPLE_LINES = 40
CHUNK = 1 << 19
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def split(line: str, separator: str) -> list[str]:
    """A line's cells, unquoted and trimmed, without the empty ones at its end."""
    if '"' in line:
        try:
            cells = next(csv.reader([line.rstrip()], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = [line]
    else:
        cells = line.split(None if separator == " " else separator)
    cells = [cell.strip().lstrip("\ufeff") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


@contextmanager
def _text(entry: Entry) -> Iterator[IO[str]]:
    with packing.unpacked(entry) as (stream, _), io.TextIOWrapper(stream, "utf-8-sig", "replace") as text:
        yield text


def _line(text: IO[str], name: str, number: int) -> str:
    line = text.readline(limits.CSV_LINE + 1)
    if len(line) > limits.CSV_LINE:
        raise limits.exceeded(name, f"line {number} has too many characters", limits.CSV_LINE)
    return line


@dataclass(frozen=True)
class Table:
    entry: Entry
    separator: str
    width: int
    header: list[str]  # empty if there is none
    titles: int  # how many lines above the table were not blank
    start: int  # the number of the first line of data
    sample: list[list[str]]  # the first full rows

    def chunks(self) -> Iterator[tuple[int, str]]:
        """Runs of whole lines, each with the number of its first."""
        with _text(self.entry) as text:
            for number in range(1, self.start):
                _line(text, self.entry.name, number)
            number = self.start
            while chunk := text.read(CHUNK):
                lines = chunk.count("\n")
                chunk += _line(text, self.entry.name, number + lines)
                yield number, chunk if chunk.endswith("\n") else chunk + "\n"
                number += lines + 1

    def holds_words(self, column: int) -> bool:
        """Whether a column is text by design, rather than numbers with a typo."""
        words = sum(not is_number(row[column]) for row in self.sample)
        return words == len(self.sample) or words > max(1, len(self.sample) // 4)

    def describe(self) -> str:
        titles = f"{self.titles} title line(s), " if self.titles else ""
        return f"{SEPARATORS[self.separator]}-separated, {titles}{'a' if self.header else 'no'} header"


def find(entry: Entry) -> Table:
    lines: list[tuple[int, str]] = []
    with _text(entry) as text:
        number = size = 0
        while len(lines) < SAMPLE_LINES and (len(lines) < 3 or size < limits.CSV_LINE):
            if not (line := _line(text, entry.name, number := number + 1)):
                break
            if re.search(r'[^\s;|,"\ufeff]', line):
                lines.append((number, line))
                size += len(line)
    if not lines:
        raise DataError(f"{entry.name}: has only blank lines")
    separator = _separator([line for _, line in lines])
    rows = [(number, split(line, separator)) for number, line in lines]
    widest = max(len(cells) for _, cells in rows)
    widths = Counter(len(cells) for _, cells in rows if len(cells) * 2 > widest or widest < 16)
    width = max(widths, key=lambda width: (widths[width], width))
    titles = next((i for i, (_, cells) in enumerate(rows) if not _is_title(cells, width)), 0)
    rows = rows[titles:]
    header = rows.pop(0)[1] if _is_header(rows[0][1], entry.name) else []
    if not rows:
        raise Unrelated(f"{entry.name}: has a header but no rows")
    if len(rows) == 1 and len(header) < len(rows[0][1]):
        width = len(rows[0][1])
    if (len(header) == width - 1 > 0 and (separator != " " or width > 64)) or header[:1] == ["#"]:
        # R leaves its row names unnamed, and np.savetxt puts a # before the header.
        header = ["", *header][-width:]
    if header and len(header) != width:
        raise DataError(
            f"{entry.name}: the header has {len(header):,} names, but the rows have {width:,} values",
            "correct the header line, or delete it",
        )
    sample = [cells for _, cells in rows if len(cells) == width]
    if not sample:
        raise DataError(f"{entry.name}: line {rows[0][0]} has {len(rows[0][1]):,} values, not {width:,}")
    return Table(entry, separator, width, header, titles, rows[0][0], sample)


def _separator(lines: list[str]) -> str:
    """The first that divides the longest lines. Commas come late, as they may be decimal marks."""
    longest = sorted(lines, key=len)[-3:]
    counts = {separator: max(line.count(separator) for line in longest) for separator in SEPARATORS}
    most = max(counts[separator] for separator in "\t;|,")
    # A comma or two in a line of spaces are no decimal marks: they set a label apart from a cell of pixels.
    if counts[" "] > 8 * most + 1 and not (0 < longest[-1].count(",") == counts[","] <= 3 and counts[" "] > 32):
        return " "
    return next((separator for separator, count in counts.items() if count and count * 3 >= most), ",")


def _is_title(cells: list[str], width: int) -> bool:
    filled = list(filter(None, cells))
    return (len(filled) * 2 < width and not all(map(is_number, filled))) or (width > 64 and len(filled) < 4)


def _is_header(cells: list[str], name: str) -> bool:
    numbers = list(filter(is_number, cells))
    if len(numbers) * 2 < len(cells):
        return True
    if {"0.1", "0.10", "0.100"} <= set(cells) and len(set(cells)) == len(cells):
        raise DataError(
            f"{name}: its first image was once read as a header: pandas renamed its zeros to 0.1, 0.2...",
            "use the original file, or read that with header=None before saving it",
        )
    # pandas names columns 0, 1, 2 and so on. No image counts up like that, unless it is tiny.
    if len(numbers) > 32 and numbers.count("0") + numbers.count("0.1") == 2:
        numbers.remove("0.1" if "0.1" in numbers else "0")  # a joined column of labels is 0 too, or renamed
    counting = any({*numbers} == {str(first + i) for i in range(len(numbers))} for first in (0, 1))
    one_hot = len(numbers) > 2 and names.role_of(name) == "labels"
    return counting and (len(numbers) > 32 or not cells[0] or one_hot)
