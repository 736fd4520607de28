"""What is being downloaded, which of its bytes have arrived, and from which mirror."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

Range = tuple[int, int]  # from its first byte to just past its last


@dataclass
class Span:
    """Consecutive bytes that came from one source."""

    start: int
    stop: int
    source: str | None  # a mirror's name, or None for an earlier run
    crc: int = 0  # of the bytes as they arrived, to show later which mirror sent wrong bytes


@dataclass(eq=False)
class Target:
    """One form of a file. Its spans never overlap: the first copy of a byte to arrive is kept."""

    size: int
    size_limit: int | None = None  # set if the size is unknown; `size` is this limit until a reply ends
    spans: list[Span] = field(default_factory=list)

    @property
    def sized(self) -> bool:
        return self.size_limit is None

    @property
    def arrived(self) -> int:
        return sum(span.stop - span.start for span in self.spans)

    @property
    def complete(self) -> bool:
        return self.arrived >= self.size

    def missing(self, start: int, stop: int, ignoring: Iterable[Range] = ()) -> list[Range]:
        return gaps(start, stop, [*ignoring, *((span.start, span.stop) for span in self.spans)])

    def add(self, start: int, stop: int, source: str | None, data: bytes = b"") -> None:
        """Record a range that was missing."""
        span = next((span for span in self.spans if span.stop == start and span.source == source), None)
        if span is None:
            span = Span(start, start, source)
            self.spans.append(span)
        span.stop = stop
        span.crc = zlib.crc32(data, span.crc)

    def keep(self, wanted: Callable[[Span], bool]) -> None:
        self.spans = [span for span in self.spans if wanted(span)]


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
