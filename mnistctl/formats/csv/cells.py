"""Turning a table's text into numbers, by the fastest of three ways that takes each chunk.

Plain digits are decoded in bulk. Other well-formed numbers go to `np.loadtxt`. What is left is
read cell by cell, which also finds the place of a mistake. All three give the same values.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import pixels
from ...data import Array
from ...errors import DataError
from ...threads import parallel_map
from .table import Table, is_number, split


class Parsed(NamedTuple):
    pixels: Array
    labels: Array  # a column for each that was asked for: numbers, or text if it holds words


def parse(table: Table, pixel_columns: Sequence[int], label_columns: Sequence[int]) -> Iterator[Parsed]:
    words = [column for column in label_columns if table.holds_words(column)]
    chunks = table.chunks()
    if words and len(label_columns) > 1:  # one-hot, as pandas.get_dummies writes it
        words, chunks = [], ((number, _flags_as_digits(text)) for number, text in chunks)
    chunk = partial(_chunk, table, list(pixel_columns), [] if words else list(label_columns), words)
    return (parsed for parsed in parallel_map(chunk, chunks) if len(parsed.pixels))


def _flags_as_digits(text: str) -> str:
    return text.replace("True", "1").replace("TRUE", "1").replace("False", "0").replace("FALSE", "0")


def _chunk(
    table: Table, pixel_columns: list[int], numbers: list[int], words: list[int], chunk: tuple[int, str]
) -> Parsed:
    wanted = pixel_columns + numbers
    if not words and (digits := _digits(chunk[1], table.separator, table.width)) is not None:
        images, labels = _columns(digits, pixel_columns), digits[:, numbers]
        highest = images.max(initial=0)
        if max(highest, labels.max(initial=0)) < 1000:
            return Parsed(images.astype(pixels.narrowest(0, highest), order="C"), labels.astype("float64"))
    values, text = _loadtxt(table, chunk[1], wanted, words) or _cells(table, chunk, wanted, words)
    images = values[:, : len(pixel_columns)]
    if images.size and (images == np.rint(images)).all() and np.abs(images).max() < 2**53:
        images = images.astype(pixels.narrowest(images.min(), images.max()))
    labels = np.array(text, str)[:, None] if words else values[:, len(pixel_columns) :].copy()
    return Parsed(np.ascontiguousarray(images), labels)


def _columns(values: Array, columns: list[int]) -> Array:
    if columns and columns == [*range(columns[0], columns[-1] + 1)]:
        return values[:, columns[0] : columns[-1] + 1]  # a slice is far quicker than a list
    return values[:, columns]


def _digits(text: str, separator: str, width: int) -> Array | None:
    """The cells if all are digits and every line is whole. Those over three digits come out above 999."""
    if text.partition("\n")[0].endswith(separator):
        text = text.replace(separator + "\n", "\n")
    codes = np.frombuffer(b"\n\n\n\n" + text.encode(), "uint8")
    digits = codes - np.uint8(ord("0"))
    is_digit = digits < 10
    ends = np.flatnonzero(~is_digit[4:])
    rows = np.count_nonzero(codes == ord("\n")) - 4
    if (
        len(ends) != rows * width
        or np.count_nonzero(codes == ord(separator)) != len(ends) - rows
        or not (codes[4:][ends[width - 1 :: width]] == ord("\n")).all()
        or not (is_digit[4:] | is_digit[3:-1]).all()
    ):
        return None
    # Work out the value of a cell that would end at every position, then pick the real ends.
    digits *= is_digit
    hundreds = digits[1:-3] * is_digit[2:-2]
    hundreds += (is_digit[:-4] & is_digit[1:-3] & is_digit[2:-2]) * np.uint8(10)
    values = np.multiply(hundreds, np.uint16(100), dtype="uint16")
    values += digits[3:-1] + digits[2:-2] * np.uint8(10)
    cells: Array = values.take(ends).reshape(rows, width)
    return cells


def _loadtxt(table: Table, text: str, wanted: list[int], words: list[int]) -> tuple[Array, list[str]] | None:
    separator = table.separator
    # A quote may hide a separator, unless all that it holds is a number or a word.
    if '"' in text and text.count('"') != 2 * (text.count(f'"{separator}') + text.count('"\n')):
        return None
    text = text if separator == "," else text.replace(",", ".")
    lines = [stripped for line in text.split("\n") if (stripped := line.rstrip(separator + " "))]
    if not lines or not wanted or any(line.count(separator) != table.width - 1 for line in lines):
        return None
    try:
        values = np.loadtxt(lines, delimiter=separator, comments=None, quotechar='"', usecols=wanted, ndmin=2)
        labels = [split(line, separator)[column] for line in lines for column in words]
    except (ValueError, IndexError):
        return None
    sound = len(values) == len(lines) and np.isfinite(values).all() and all(labels)
    return (values, labels) if sound else None


def _cells(table: Table, chunk: tuple[int, str], wanted: list[int], words: list[int]) -> tuple[Array, list[str]]:
    values, labels = [], []
    for number, line in enumerate(chunk[1].split("\n"), chunk[0]):
        cells = split(line.rstrip("\x1a"), table.separator)
        if not cells or cells == table.header:  # joined files repeat their header
            continue
        place = f"{table.entry.name}: line {number}"
        if len(cells) != table.width:
            raise DataError(
                f"{place} has {len(cells):,} value(s), but the other rows have {table.width:,}",
                "correct or delete that line; if it is the last, the file may be cut short",
            )
        for column in wanted + words:
            cell = cells[column]
            if not cell or (column not in words and not _is_finite(cell)):
                what = f'"{cell[:40]}" is not a number' if cell else "the cell is empty"
                raise DataError(f"{place}, column {column + 1}: {what}", "correct that cell")
        values.append([float(cells[column].replace(",", ".")) for column in wanted])
        labels += [cells[column] for column in words]
    return np.array(values, "float64").reshape(len(values), len(wanted)), labels


def _is_finite(cell: str) -> bool:
    return is_number(cell) and abs(float(cell.replace(",", "."))) != np.inf
