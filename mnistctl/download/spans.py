"""Which bytes of a download have arrived, and from whom."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass
class Span:
    start: int
    stop: int
    source: str | None  # a mirror's name, or None for an earlier run
    crc: int = 0  # of the bytes as they arrived, so that blame can be proven afterwards


class Spans:
    """Spans that never overlap: the first copy of a byte to arrive is the one that is kept."""

    def __init__(self) -> None:
        self._spans: list[Span] = []

    def __iter__(self) -> Iterator[Span]:
        return iter(self._spans)

    @property
    def size(self) -> int:
        return sum(span.stop - span.start for span in self._spans)

    def missing(self, start: int, stop: int) -> list[tuple[int, int]]:
        return gaps(start, stop, [(span.start, span.stop) for span in self._spans])

    def add(self, start: int, stop: int, source: str | None, data: bytes = b"") -> None:
        span = next((s for s in self._spans if s.stop == start and s.source == source), None)
        if span is None:
            self._spans.append(span := Span(start, start, source))
        span.stop, span.crc = stop, zlib.crc32(data, span.crc)

    def discard(self, unwanted: Callable[[Span], bool]) -> list[Span]:
        gone = list(filter(unwanted, self._spans))
        self._spans = [span for span in self._spans if span not in gone]
        return gone


def gaps(start: int, stop: int, taken: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The parts of [start, stop) that no range in `taken` covers."""
    found = []
    for low, high in sorted(taken):
        if start < min(low, stop) and low < high:
            found.append((start, min(low, stop)))
        if low < high:
            start = max(start, high)
    return [*found, (start, stop)] if start < stop else found
