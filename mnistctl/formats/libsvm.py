"""LIBSVM text: each line is a label, then `column:value` for the values that are not zero."""

import math
from collections.abc import Iterator

import numpy as np

from ..data import Array, Rows, rows_per_block
from ..errors import DataError, Kind
from ..files import packing
from ..files.entry import Entry
from ..files.spool import Spool
from . import ReadOptions
from .contents import Stored
from .csv import cells, lines

_COUNTED_FROM_ONE = "its columns are taken to count from 1, as LIBSVM's do"
_SAYS_FROM_ZERO = b"# Column indices are zero-based"  # scikit-learn writes this line if it is given a comment


def _numbered_lines(entry: Entry, options: ReadOptions) -> Iterator[tuple[int, str]]:
    for first, chunk in lines.chunks(entry, options.encoding):
        for number, line in enumerate(chunk.split("\n"), first):
            if text := line.partition("#")[0].strip():
                yield number, text


def _parse(place: str, line: str) -> tuple[float, Array, Array]:
    """A line's label, its columns, and their values."""
    if "," in line.partition(" ")[0]:
        raise DataError(f"{place} has several labels: multi-label data is not read", "keep one", Kind.UNSUPPORTED)
    try:
        numbers = np.array(line.replace(":", " ").split(), "float64")
    except ValueError:
        numbers = np.empty(0)
    columns, values = numbers[1::2], numbers[2::2]
    is_whole = len(numbers) == 1 + 2 * line.count(":") and np.isfinite(numbers).all()
    if not is_whole or (columns % 1).any() or (np.diff(columns, prepend=-1) <= 0).any():
        raise DataError(f"{place} is not a label and rising column:value pairs", "correct or delete that line")
    return numbers[0], columns, values


def read(entry: Entry, options: ReadOptions) -> list[Stored]:
    """Unless the image's shape is given, every line must list every column, for nothing else shows the width."""
    width = math.prod(options.image_shape) if options.image_shape else 0
    spool, labels, block = Spool(entry.name), [], []
    head, _ = packing.head(entry)
    lowest = 0 if _SAYS_FROM_ZERO in head else 1
    highest = 0
    for number, line in _numbered_lines(entry, options):
        place = f"{entry.name}: line {number}"
        label, columns, values = _parse(place, line)
        width = width or len(columns)
        if not options.image_shape and (len(columns) != width or columns.max(initial=0) > width):
            raise DataError(
                f"{entry.name}: LIBSVM text leaves zeros out, so it does not show the images' size",
                "give it with --image-shape, such as 28x28",
                Kind.AMBIGUOUS,
            )
        lowest, highest = int(columns.min(initial=lowest)), int(columns.max(initial=highest))
        if highest - lowest >= width:
            message = f"{place} has the column {highest}, which --image-shape leaves no room for"
            raise DataError(message, "check the images' size", Kind.MISMATCH)
        row = np.zeros(width + 1)  # whether columns count from 0 or from 1 is known only at the end
        row[columns.astype(int)] = values
        labels.append(label)
        block.append(row)
        if len(block) == rows_per_block(row.nbytes):
            spool.append(cells.narrowed(np.array(block)))
            block = []
    if block:
        spool.append(cells.narrowed(np.array(block)))
    if not labels:
        raise DataError(f"{entry.name}: has no rows", "check the file", Kind.EMPTY)
    pixels = spool.rows().map(lambda rows: rows[:, lowest : lowest + width], (width,))
    caveat = _COUNTED_FROM_ONE if lowest == 1 and highest < width else ""
    return [Stored("pixels", pixels, caveat=caveat), Stored("label", Rows.of(np.array(labels)))]
