"""LIBSVM text: each line is a label, then `column:value` for the values that are not zero."""

import math
from collections.abc import Iterator

import numpy as np

from ..data import Array, Rows, rows_per_block
from ..errors import Answer, DataError, Kind, question
from ..files import compression
from ..files.entry import Entry
from ..files.spool import Spool
from ..idx import AGAIN
from . import ReadOptions
from .contents import Stored
from .csv import cells, lines

# scikit-learn writes one of these lines if it is given a comment.
_COMMENTS = {b"# Column indices are zero-based": 0, b"# Column indices are one-based": 1}
_USUAL_SIDES = (8, 16, 20, 28, 32, 48, 64)


def _numbered_lines(entry: Entry, options: ReadOptions) -> Iterator[tuple[str, str]]:
    """The place and the text of each line that has data."""
    for first, chunk in lines.chunks(entry, options.encoding):
        for number, line in enumerate(chunk.split("\n"), first):
            if text := line.partition("#")[0].strip():
                yield f"{entry.name}: line {number}", text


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


def _check_last_line(entry: Entry) -> None:
    """A line that was cut off looks like an image with more zeros. Only the missing line end shows it."""
    end = b""
    for chunk in compression.content(entry):
        end = chunk.rstrip(b"\0")[-1:]  # UTF-16 pads the line end with a zero
    if end not in (b"\n", b"\r"):
        hint = f"{AGAIN}; if the file is complete, add a line end to its last line"
        raise DataError(f"{entry.name}: truncated: it ends in the middle of a line", hint, Kind.CUT_SHORT)


def _first_columns(entry: Entry, options: ReadOptions) -> set[int]:
    """The numbers that the first column may have, going by the options and the file's comments."""
    head, _ = compression.head(entry)
    if options.first_column is not None:
        return {options.first_column}
    return {first for comment, first in _COMMENTS.items() if comment in head} or {0, 1}


def _ask_for_size(entry: Entry, options: ReadOptions) -> DataError:
    columns = (_parse(place, line)[1] for place, line in _numbered_lines(entry, options))
    ends = [int(end) for own in columns for end in (*own[:1], *own[-1:])]
    answers = []
    for first in sorted(_first_columns(entry, options), reverse=True):
        width = max(ends, default=0) + 1 - first
        side = min((side for side in _USUAL_SIDES if side * side >= width), default=math.isqrt(width) + 1)
        if first <= min(ends, default=1):
            given: dict[str, str | int] = {"image_shape": f"{side}x{side}", "first_column": first}
            answers.append(Answer(f"the images are {side}x{side}, and columns count from {first}", options=given))
    message = f"{entry.name}: LIBSVM text leaves zeros out, so it does not show the size of the images"
    return question(message, "give the size with --image-shape", answers)


def read(entry: Entry, options: ReadOptions) -> list[Stored]:
    """Without `options.image_shape`, every line must list every column, because nothing else shows the width."""
    _check_last_line(entry)
    width = math.prod(options.image_shape) if options.image_shape else 0
    spool, labels, block = Spool(entry.name), [], []
    firsts = _first_columns(entry, options)
    for place, line in _numbered_lines(entry, options):
        label, columns, values = _parse(place, line)
        width = width or len(columns)
        if not options.image_shape and (len(columns) != width or columns.max(initial=0) > width):
            raise _ask_for_size(entry, options)
        firsts = {first for first in firsts if not len(columns) or first <= columns[0] <= columns[-1] < first + width}
        if not firsts:
            message = f"{place} has the columns {columns[0]:.0f} to {columns[-1]:.0f}, which do not fit the images"
            raise DataError(message, "check --image-shape and --first-column", Kind.MISMATCH)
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

    def counted_from(first: int) -> Rows:
        return spool.rows().map(lambda rows: rows[:, first : first + width], (width,))

    pixels = Stored("pixels", counted_from(max(firsts)), from_zero=counted_from(0) if len(firsts) > 1 else None)
    return [pixels, Stored("label", Rows.of(np.array(labels)))]
