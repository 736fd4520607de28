"""The lines of a text file.

Bytes that are not valid in the encoding are kept, as surrogate characters. So a stray accent in a title does
no harm, and two different labels never become equal. A label that has such bytes is refused later.
"""

import io
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from ... import limits
from ...errors import DataError, Kind
from ...files import compression
from ...files.entry import Entry

CHUNK_CHARACTERS = 1 << 19


@contextmanager
def _opened(entry: Entry, encoding: str | None) -> Iterator[IO[str]]:
    with compression.decompressed(entry) as (stream, _):
        try:
            with io.TextIOWrapper(stream, encoding or "utf-8-sig", "surrogateescape") as text:
                yield text
        except UnicodeError:
            raise DataError(f"{entry.name}: not {encoding} text", "check --encoding", Kind.AMBIGUOUS) from None


def _read_line(text: IO[str], name: str, number: int) -> str:
    line = text.readline(limits.CSV_LINE + 1)
    if len(line) > limits.CSV_LINE:
        raise limits.exceeded(name, f"line {number} has too many characters", limits.CSV_LINE)
    return line


def numbered(entry: Entry, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Each line, with its number."""
    with _opened(entry, encoding) as text:
        for number in itertools.count(1):
            if not (line := _read_line(text, entry.name, number)):
                return
            yield number, line


def chunks(entry: Entry, encoding: str | None, start: int = 1) -> Iterator[tuple[int, str]]:
    """Chunks of whole lines from line `start` on. Each comes with the number of its first line."""
    with _opened(entry, encoding) as text:
        for number in range(1, start):
            _read_line(text, entry.name, number)
        number = start
        while chunk := text.read(CHUNK_CHARACTERS):
            whole_lines = chunk.count("\n")
            chunk += _read_line(text, entry.name, number + whole_lines)
            yield number, chunk if chunk.endswith("\n") else chunk + "\n"
            number += whole_lines + 1
