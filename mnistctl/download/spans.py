"""Which bytes of a download have arrived, and from whom."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

Range = tuple[int, int]  # from its first byte to just past its last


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
        self.size = 0  # the bytes in all of them

    def __iter__(self) -> Iterator[Span]:
        return iter(self._spans)

    def ranges(self) -> list[Range]:
        return [(span.start, span.stop) for span in self._spans]

    def sources(self) -> set[str | None]:
        return {span.source for span in self._spans}

    def missing(self, start: int, stop: int) -> list[Range]:
        return gaps(start, stop, self.ranges())

    def add(self, start: int, stop: int, source: str | None, data: bytes = b"") -> None:
        """Record a range that was missing. It extends the span that it follows, if that has the same source."""
        span = next((span for span in self._spans if span.stop == start and span.source == source), None)
        if span is None:
            span = Span(start, start, source)
            self._spans.append(span)
        span.stop = stop
        span.crc = zlib.crc32(data, span.crc)
        self.size += stop - start

    def discard(self, unwanted: Callable[[Span], bool]) -> list[Span]:
        """Forget these spans, and return them."""
        discarded = [span for span in self._spans if unwanted(span)]
        self._spans = [span for span in self._spans if not unwanted(span)]
        self.size -= sum(span.stop - span.start for span in discarded)
        return discarded

    def clear(self) -> list[Span]:
        return self.discard(lambda span: True)


def gaps(start: int, stop: int, taken: Iterable[Range]) -> list[Range]:
    """The parts of [start, stop) that no range in `taken` covers."""
    found = []
    for low, high in sorted(taken):
        if low >= high:
            continue
        if start < min(low, stop):
            found.append((start, min(low, stop)))
        start = max(start, high)
    if start < stop:
        found.append((start, stop))
    return found
