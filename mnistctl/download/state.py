"""What the plan knows: each mirror's standing, what it offers, and the requests under way."""

import math
from dataclasses import dataclass, field
from typing import Any

from ..catalog import File
from .spans import Spans

CONNECTIONS = 6  # to one host
MEMORY = 1.0  # seconds over which a request's speed is averaged


@dataclass(eq=False)
class Standing:
    name: str
    host: str
    connections: int = CONNECTIONS
    ranges: bool | None = None  # whether it honours Range, once that is known
    latency: float | None = None  # seconds to its latest answer
    rate: float | None = None  # bytes a second on one connection
    suspect: bool = False  # it has served wrong bytes
    spent: bool = False  # it gets no second chance
    failures: int = 0  # in a row, without progress
    failed_at: float = -math.inf
    rest_until: float = -math.inf
    rested: float = 0.0  # seconds of Retry-After since its last progress


@dataclass(eq=False)
class Target:
    """One run of bytes to assemble: a pinned file, or another form of it such as a zip's member."""

    size: int
    ceiling: int = 0  # if the size is not known, `size` starts as this, and all must come in one response
    held: Spans = field(default_factory=Spans)
    sole: "Offer | None" = None  # after a mixed copy failed its hash, the one mirror allowed to add to it

    @property
    def sized(self) -> bool:
        return not self.ceiling


@dataclass(eq=False)
class Offer:
    """A mirror's claim to have a file."""

    mirror: Standing
    file: File
    target: Target
    tier: int
    route: Any = None  # how to ask for it; not the plan's business
    fault: str = ""  # why it was given up, if it was


@dataclass(eq=False)
class Job:
    """One request. It is over once `at` reaches `stop`, which the plan may lower at any time."""

    offer: Offer
    target: Target
    at: int
    stop: int
    started: float
    heard: float  # when it last showed life
    answered: float | None = None
    gained: int = 0  # bytes that nobody else had brought
    _recent: float = 0.0

    @property
    def mirror(self) -> Standing:
        return self.offer.mirror

    @property
    def left(self) -> int:
        return max(0, self.stop - self.at)

    def hear(self, size: int, now: float) -> None:
        self._recent = self._recent * math.exp((self.heard - now) / MEMORY) + size
        self.heard = now

    def rate(self, now: float) -> float:
        """Bytes a second lately, or 0 if it has gone quiet."""
        if self.answered is None or now - self.heard > MEMORY + 3 * (self.answered - self.started):
            return 0.0
        window = MEMORY * -math.expm1(-max(now - self.answered, 0.01) / MEMORY)
        return self._recent * math.exp((self.heard - now) / MEMORY) / window
