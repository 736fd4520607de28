"""Turning a table's text into arrays. Each chunk of lines goes to the fastest of three parsers that accepts it.

Plain digits are decoded in bulk. Other well-formed numbers go to `np.loadtxt`. The rest is
read cell by cell, which also locates any mistake. All three give the same values.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ... import pixels
from ...data import Array
from ...errors import DataError
from .dialect import MISSING, Dialect, is_number, split

EXACT_INTEGERS = 2**53  # cells are parsed as float64, which holds every integer below this
_MOST_BULK_VALUE = 999  # the bulk decoder reads three digits of a cell
_NEWLINE = ord("\n")


class Request(NamedTuple):
    """The columns to parse."""

    pixels: Sequence[int] = ()
    numbers: Sequence[int] = ()
    text_labels: Sequence[int] = ()  # no cell may be missing
    extras: Sequence[int] = ()  # read as text, and cells may be missing


class Parsed(NamedTuple):
    pixels: Array  # in the narrowest type that holds them
    numbers: Array  # float64
    texts: list[list[str]]  # the cells of each column of text labels, and then of each extra column


class Parser:
    def __init__(self, name: str, dialect: Dialect, request: Request) -> None:
        self._name, self._dialect, self._request = name, dialect, request
        self._numeric = [*request.pixels, *request.numbers]
        self._textual = [*request.text_labels, *request.extras]
        self._pixel_index = _as_index(request.pixels)
        self._has_flags = any(map(dialect.has_flags, self._numeric))

    def parse(self, chunk: tuple[int, str]) -> Parsed:
        first_number, text = chunk
        if self._has_flags:
            text = re.sub("False|FALSE", "0", re.sub("True|TRUE", "1", text))
        return self._by_digits(text) or self._by_loadtxt(text) or self._by_cells(first_number, text)

    def _by_digits(self, text: str) -> Parsed | None:
        cells = _decode_digits(text, self._dialect.separator, self._dialect.width)
        if cells is None:
            return None
        images, numbers = cells[:, self._pixel_index], cells[:, list(self._request.numbers)]
        highest = images.max(initial=0)
        if max(highest, numbers.max(initial=0)) > _MOST_BULK_VALUE:
            return None
        texts = self._texts(text.splitlines()) if self._textual else []
        return Parsed(images.astype(pixels.narrowest(0, highest), order="C"), numbers.astype("float64"), texts)

    def _by_loadtxt(self, text: str) -> Parsed | None:
        separator, width = self._dialect.separator, self._dialect.width
        # A quote may hide a separator, unless each quoted cell ends where a cell ends.
        if '"' in text and text.count('"') != 2 * (text.count(f'"{separator}') + text.count('"\n')):
            return None
        if separator == " " and "  " in text:
            text = re.sub(" +", " ", text)
        lines = [stripped for line in text.split("\n") if (stripped := line.lstrip(" ").rstrip(separator + " "))]
        if not lines or not self._numeric or any(line.count(separator) != width - 1 for line in lines):
            return None
        decimal = lines if separator == "," else [line.replace(",", ".") for line in lines]
        try:
            values = np.loadtxt(
                decimal, delimiter=separator, comments=None, quotechar='"', usecols=self._numeric, ndmin=2
            )
            texts = self._texts(lines)
        except (ValueError, IndexError):
            return None
        labels = texts[: len(self._request.text_labels)]
        if len(values) != len(lines) or not np.isfinite(values).all():
            return None
        if any(cell in MISSING for column in labels for cell in column):
            return None
        return self._parsed(values, texts)

    def _texts(self, lines: list[str]) -> list[list[str]]:
        return [[self._cell(line, column) for line in lines] for column in self._textual]

    def _cell(self, line: str, column: int) -> str:
        """One cell of a whole line, found from the nearer end."""
        separator, width = self._dialect.separator, self._dialect.width
        if '"' in line:
            return split(line, separator, width)[column]
        if column < width // 2:
            return line.split(separator, column + 1)[column].strip()
        return line.removesuffix(separator).rsplit(separator, width - column)[column - width].strip()

    def _by_cells(self, first_number: int, text: str) -> Parsed:
        dialect = self._dialect
        values = []
        texts: list[list[str]] = [[] for _ in self._textual]
        for number, line in enumerate(text.split("\n"), first_number):
            cells = split(line.rstrip("\x1a"), dialect.separator, dialect.width)
            if not any(cells) or cells == dialect.header:  # joined files repeat their header
                continue
            self._check_row(f"{self._name}: line {number}", cells)
            values.append([float(cells[column].replace(",", ".")) for column in self._numeric])
            for found, column in zip(texts, self._textual, strict=True):
                found.append(cells[column])
        return self._parsed(np.array(values, "float64").reshape(len(values), len(self._numeric)), texts)

    def _check_row(self, place: str, cells: list[str]) -> None:
        if len(cells) != self._dialect.width:
            raise DataError(
                f"{place} has {len(cells):,} value(s), but the other rows have {self._dialect.width:,}",
                "correct or delete that line; if it is the last line, the file may be truncated",
            )
        wrong = [column for column in self._numeric if not _is_finite(cells[column])]
        wrong += [column for column in self._request.text_labels if cells[column] in MISSING]
        if wrong:
            cell = cells[wrong[0]]
            what = f'"{cell[:40]}" is not a number' if cell else "the cell is empty"
            raise DataError(f"{place}, column {wrong[0] + 1}: {what}", "correct that cell")

    def _parsed(self, values: Array, texts: list[list[str]]) -> Parsed:
        boundary = len(self._request.pixels)
        return Parsed(narrowed(values[:, :boundary]), values[:, boundary:].copy(), texts)


def narrowed(values: Array) -> Array:
    """Parsed numbers in the narrowest integer type, if they are all whole."""
    if values.size and (values == np.rint(values)).all() and np.abs(values).max() < EXACT_INTEGERS:
        return values.astype(pixels.narrowest(values.min(), values.max()))
    return values


def _is_finite(cell: str) -> bool:
    return is_number(cell) and abs(float(cell.replace(",", "."))) != np.inf


def _as_index(columns: Sequence[int]) -> slice | list[int]:
    """A slice picks columns far more quickly than a list does."""
    if columns and list(columns) == list(range(columns[0], columns[-1] + 1)):
        return slice(columns[0], columns[-1] + 1)
    return list(columns)


def _decode_digits(text: str, separator: str, width: int) -> Array | None:
    """The cells, if all are digits and every line is whole. Those over three digits come out above 999."""
    if text.partition("\n")[0].endswith(separator):
        text = text.replace(separator + "\n", "\n")
    if not text.isascii():
        return None
    # Four bytes go in front, so that every cell has four positions before its end to look at.
    codes = np.frombuffer(b"\n\n\n\n" + text.encode(), "uint8")
    digits = codes - np.uint8(ord("0"))
    is_digit = digits < 10
    ends = np.flatnonzero(~is_digit[4:])
    rows = np.count_nonzero(codes == _NEWLINE) - 4
    if len(ends) != rows * width or np.count_nonzero(codes == ord(separator)) != len(ends) - rows:
        return None
    lines_are_whole = (codes[4:][ends[width - 1 :: width]] == _NEWLINE).all()
    no_cell_is_empty = (is_digit[4:] | is_digit[3:-1]).all()
    if not (lines_are_whole and no_cell_is_empty):
        return None
    # Work out the value of a cell that would end at every position, then pick the real ends.
    digits *= is_digit
    units, tens = digits[3:-1], digits[2:-2]
    hundreds = digits[1:-3] * is_digit[2:-2]
    has_fourth_digit = is_digit[:-4] & is_digit[1:-3] & is_digit[2:-2]
    hundreds += has_fourth_digit * np.uint8(10)
    values = np.multiply(hundreds, np.uint16(100), dtype="uint16")
    values += units + tens * np.uint8(10)
    cells: Array = values.take(ends).reshape(rows, width)
    return cells
