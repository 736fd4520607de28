"""Finding the table in a text file: its separator, its width, and the title and header above it.

A line is skipped only if it is clearly not data. Any other odd line stays in the table, and
causes an error that gives its line number.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ...data import SMALLEST_IMAGE
from ...errors import DataError, Kind
from ..contents import ColumnType

SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
SAMPLE_LINES = 40
_SAMPLE_CHARACTERS = 2_000_000
MISSING = ("", "?")
# A row that counts 0, 1, 2... for longer than this is a header, and not an image.
_LONGEST_COUNTING_IMAGE = 32
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_FLAGS = {"True", "TRUE", "False", "FALSE"}

Line = tuple[int, str]  # its number and its text
Row = tuple[int, list[str]]  # its number and its cells


class Dialect(NamedTuple):
    separator: str
    width: int
    header: list[str]  # empty if there is none
    titles: int  # how many lines above the table were not blank
    start: int  # the number of the first line of data
    sample: list[list[str]]  # the first full rows

    def column_types(self) -> list[ColumnType]:
        return [_column_type(cells) for cells in zip(*self.sample, strict=True)]

    def has_flags(self, column: int) -> bool:
        """Whether a column holds True and False, as pandas writes one-hot labels."""
        return self.sample[0][column] in _FLAGS

    def describe(self) -> str:
        titles = f"{self.titles} title line(s), " if self.titles else ""
        return f"{SEPARATORS[self.separator]}-separated, {titles}{'a' if self.header else 'no'} header"


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _column_type(cells: tuple[str, ...]) -> ColumnType:
    if "".join(cells).isdecimal() or set(cells) <= _FLAGS:
        return ColumnType.NUMBERS
    filled = [cell for cell in cells if cell not in MISSING]
    if not filled:
        return ColumnType.BLANK
    # A column is text if many of its cells are not numbers. If only a few are not, those are typos.
    texts = sum(not is_number(cell) for cell in filled)
    return ColumnType.TEXT if texts == len(filled) or texts > max(1, len(filled) // 4) else ColumnType.NUMBERS


def split(line: str, separator: str, width: int = 0) -> list[str]:
    """A line's cells, unquoted and trimmed. Empty ones at its end are dropped, down to `width` cells."""
    if '"' in line:
        try:
            cells = next(csv.reader([line.rstrip("\r\n ")], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = [line]
    else:
        cells = line.split(None if separator == " " else separator)
    cells = [cell.strip().lstrip("\ufeff") for cell in cells]
    while len(cells) > width and not cells[-1]:
        cells.pop()
    return cells


def first_lines(lines: Iterable[Line]) -> list[Line]:
    """A sample of the lines that are not blank. Fewer are taken if they are very long."""
    sample: list[Line] = []
    size = 0
    for number, line in lines:
        if re.search(r'[^\s;|,"\ufeff]', line):
            sample.append((number, line))
            size += len(line)
        if len(sample) == SAMPLE_LINES or (len(sample) >= 3 and size >= _SAMPLE_CHARACTERS):
            break
    return sample


def find(name: str, lines: list[Line]) -> Dialect:
    """The dialect of a file that starts with these lines."""
    if not lines:
        raise DataError(f"{name}: has only blank lines", "check the file", Kind.EMPTY)
    separator = _separator([line for _, line in lines])
    rows = [(number, split(line, separator)) for number, line in lines]
    width = _usual_width(rows)
    titles = _count_titles(name, rows, width)
    (_, first), *rest = rows[titles:]
    if not _is_header(name, first, rest):
        return _dialect(name, separator, width, [], lines[titles:])._replace(titles=titles)
    if len(rest) == 1:
        width = max(len(first), len(rest[0][1]))
    header = _aligned(first, width, separator)
    if rest and len(header) > width and len(split(lines[-1][1], separator, len(header))) == len(header):
        width = len(header)  # the last columns are mostly empty
    return _dialect(name, separator, width, header, lines[titles + 1 :])._replace(titles=titles)


def with_header(name: str, header: list[str], lines: list[Line]) -> Dialect:
    """The dialect of rows whose columns are named elsewhere."""
    separator = _separator([line for _, line in lines]) if lines else ","
    return _dialect(name, separator, len(header), header, lines)


def _dialect(name: str, separator: str, width: int, header: list[str], lines: list[Line]) -> Dialect:
    # Prose and code look like narrow tables with uneven rows.
    kind = Kind.DAMAGED if max(width, len(header)) >= SMALLEST_IMAGE else Kind.NOT_DATA
    if not lines:
        raise DataError(f"{name}: has a header but no rows", "check that the file is complete", kind)
    if header and len(header) != width:
        message = f"{name}: the header has {len(header):,} names, but the rows have {width:,} values"
        raise DataError(message, "correct the header line, or delete it", kind)
    rows = [split(line, separator, width) for _, line in lines]
    start, _ = lines[0]
    sample = [cells for cells in rows if len(cells) == width]
    if not sample or not width:
        raise DataError(f"{name}: line {start} has {len(rows[0]):,} values, not {width:,}", "correct that line", kind)
    return Dialect(separator, width, header, 0, start, sample)


def _separator(lines: list[str]) -> str:
    """The first separator that divides the longest lines. The comma is tried late: it may be a decimal mark."""
    longest = sorted(lines, key=len)[-3:]
    counts = {separator: max(line.count(separator) for line in longest) for separator in SEPARATORS}
    most = max(counts[separator] for separator in "\t;|,")
    if not most:
        is_spaced = all(len(line.split()) > 1 for line in lines[1:] or lines)
        return " " if is_spaced or counts[" "] > SMALLEST_IMAGE // 2 else ","
    # In a line with many spaces, one or two commas separate a label from one cell that holds all the pixels.
    has_cell_of_pixels = 0 < longest[-1].count(",") == counts[","] <= 3 and counts[" "] > SMALLEST_IMAGE // 2
    if counts[" "] > 8 * most + 1 and not has_cell_of_pixels:
        return " "
    candidates = [separator for separator, count in counts.items() if count * 3 >= most]
    in_most_lines = [one for one in candidates if sum(one in line for line in lines) * 2 > len(lines)]
    return (in_most_lines or candidates)[0]


def _usual_width(rows: list[Row]) -> int:
    """The commonest width. In a wide table, rows of under half the widest are titles or remarks."""
    widths = [len(cells) for _, cells in rows]
    widest = max(widths)
    counts = Counter(width for width in widths if width * 2 > widest or widest < 16)
    return max(counts, key=lambda width: (counts[width], width))


def _count_titles(name: str, rows: list[Row], width: int) -> int:
    if width != 2:
        return next((index for index, (_, cells) in enumerate(rows) if not _is_title(cells, width)), 0)
    # Here a line of one cell could be a row that lacks a value, so it is a title only if a header follows.
    titles = next((index for index, (_, cells) in enumerate(rows) if len(cells) > 1 or is_number(cells[0])), 0)
    (_, first), *rest = rows[titles:]
    return titles if len(first) == width and _is_header(name, first, rest) else 0


def _is_title(cells: list[str], width: int) -> bool:
    filled = list(filter(None, cells))
    if width > SMALLEST_IMAGE and len(filled) < 4:
        return True
    return len(filled) * 2 < width and not all(map(is_number, filled))


def _aligned(header: list[str], width: int, separator: str) -> list[str]:
    """R leaves the column of row names unnamed, and np.savetxt puts a # before the header."""
    lacks_first_name = len(header) == width - 1 > 0 and (separator != " " or width > SMALLEST_IMAGE)
    if lacks_first_name or header[:1] == ["#"]:
        return ["", *header][-width:]
    return header


def _is_header(name: str, cells: list[str], rest: list[Row]) -> bool:
    numbers = list(filter(is_number, cells))
    if len(numbers) * 2 < len(cells):
        return not _is_row_of_text(cells, rest)
    if {"0.1", "0.10", "0.100"} <= set(cells) and len(set(cells)) == len(cells):
        raise DataError(
            f"{name}: its first image was once read as a header: pandas renamed its zeros to 0.1, 0.2...",
            "use the original file, or read that with header=None before saving it",
        )
    return _is_numbered_header(cells, numbers, rest)


def _is_row_of_text(cells: list[str], rest: list[Row]) -> bool:
    """Whether a first row of text is data: it names a file as the next row does, or its label appears again."""
    if not rest or len(cells) >= SMALLEST_IMAGE or any(row == cells for _, row in rest if len(cells) > 1):
        return False
    extensions = [{match.lower() for match in re.findall(r"\.[A-Za-z]{3,4}$", cell)} for cell in cells]
    _, second = rest[0]
    if any(own and other.lower().endswith(tuple(own)) for own, other in zip(extensions, second, strict=False)):
        return True
    later_labels = [row[-1] for _, row in rest if row]
    return cells[-1] in later_labels and not any(map(is_number, later_labels)) and len(set(later_labels)) > 1


def _is_numbered_header(cells: list[str], numbers: list[str], rest: list[Row]) -> bool:
    """Whether the row is pandas' default names: 0, 1, 2 and so on."""
    is_long = len(numbers) > _LONGEST_COUNTING_IMAGE
    if is_long and numbers.count("0") + numbers.count("0.1") == 2:
        numbers.remove("0.1" if "0.1" in numbers else "0")  # a joined column of labels is 0 too, or renamed
    counts_up = any(set(numbers) == {str(first + step) for step in range(len(numbers))} for first in (0, 1))
    has_index = not cells[0]
    heads_one_hot = len(numbers) > 2 and bool(rest) and all(len(set(row[1:])) <= 2 for _, row in rest)
    return counts_up and (is_long or has_index or heads_one_hot)
