"""What the plan knows: each mirror's health, what it offers, and the requests under way.

Times are seconds on any steady clock, and rates are bytes a second.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from ..catalog import File
from .faults import Fault
from .spans import Spans

CONNECTIONS = 6  # to one host, as browsers allow themselves
RATE_WINDOW = 1.0  # seconds over which a request's rate is averaged
CRAWL_RATE = 150_000  # over all connections; below this, mirrors of lower priority join in
JUDGED_AFTER = 0.15  # seconds of transfer before a rate means anything
SMALLEST_RANGE = 16 << 10  # less than this is quicker to wait for than to ask for

FIRST_PAUSE = 0.25  # before asking again; doubled for each failure in a row
LONGEST_PAUSE = 8.0
LONGEST_WAIT = 30.0  # of the waits that a server asks for, in all
# A mirror that has delivered and then goes down is likely to come back, perhaps briefly.
OUTAGE_PER_RETRY = 7.0  # how long it may stay down, for each of --retries
OUTAGE_PAUSE = 1.0  # how often it is asked meanwhile


@dataclass(eq=False)
class MirrorHealth:
    """How one mirror has behaved in this run."""

    name: str
    host: str
    connections: int = CONNECTIONS  # the most that it is given at once
    honours_range: bool | None = None  # None until that is known
    latency: float | None = None  # of its latest answer with data; None if there has been none
    rate: float | None = None  # on one connection
    sent_wrong_bytes: bool = False
    had_last_chance: bool = False
    failures: int = 0  # in a row, without progress
    failed_at: float = -math.inf
    progressed_at: float = -math.inf
    paused_until: float = -math.inf
    waited: float = 0.0  # the seconds that it has asked us to wait since its last progress

    @property
    def troubled(self) -> bool:
        return self.failures > 0 or self.sent_wrong_bytes

    def note_progress(self, now: float) -> None:
        self.failures = 0
        self.waited = 0.0
        self.progressed_at = now

    def pause(self, wait: float, retries: int, now: float) -> None:
        """Leave it alone after a failure, for at least the `wait` that it asked for."""
        longest = OUTAGE_PAUSE if self._in_outage(retries, now) else LONGEST_PAUSE
        backoff = min(FIRST_PAUSE * 2 ** min(self.failures, 16), longest)
        self.paused_until = max(self.paused_until, now + max(wait, backoff))

    def is_exhausted(self, retries: int, now: float) -> bool:
        """Whether it has failed for long enough to be given up."""
        if self.waited > LONGEST_WAIT:
            return True
        return self.failures > retries and not self._in_outage(retries, now)

    def _in_outage(self, retries: int, now: float) -> bool:
        return now - self.progressed_at < OUTAGE_PER_RETRY * retries


@dataclass(eq=False)
class Target:
    """One run of bytes to assemble: a pinned file, or another form of it such as a zip's member."""

    size: int
    size_limit: int | None = None  # set if the size is not known: `size` starts as this, and all comes in one reply
    held: Spans = field(default_factory=Spans)
    only_from: "Offer | None" = None  # after a mixed copy failed its hash, the one offer that may add to it

    @property
    def sized(self) -> bool:
        return self.size_limit is None

    @property
    def complete(self) -> bool:
        return self.held.size >= self.size


class Priority(NamedTuple):
    """The order in which offers come into play. The least goes first."""

    troubled: bool
    rank: int  # of the mirror's region
    repacked: bool


@dataclass(eq=False)
class Offer:
    """A mirror's claim to have a file."""

    mirror: MirrorHealth
    file: File
    target: Target
    rank: int = 0
    repacked: bool = False  # it has another form than the pinned bytes
    fault: Fault | None = None  # why it was given up, if it was

    @property
    def priority(self) -> Priority:
        return Priority(self.mirror.troubled, self.rank, self.repacked)

    @property
    def whole_only(self) -> bool:
        """Whether it is known that a request will be answered from the first byte."""
        return self.mirror.honours_range is False or not self.target.sized

    @property
    def serves_ranges(self) -> bool:
        """Whether it is known that a request will be answered with the range that was asked for."""
        return bool(self.mirror.honours_range) and self.target.sized


@dataclass(eq=False)
class Request:
    """A range on its way. It is over once `position` reaches `stop`, which the plan may lower at any time."""

    offer: Offer
    target: Target  # the offer's target when it started; the offer may move on to another
    position: int
    stop: int
    started_at: float
    heard_at: float  # when it last showed life
    answered_at: float | None = None
    gained: int = 0  # the bytes that nobody else had brought
    _recent_bytes: float = 0.0  # each counts for less as it ages

    @property
    def mirror(self) -> MirrorHealth:
        return self.offer.mirror

    @property
    def remaining(self) -> int:
        return max(0, self.stop - self.position)

    def cancel(self) -> None:
        self.stop = self.position

    def note_bytes(self, count: int, now: float) -> None:
        self._recent_bytes = self._aged_bytes(now) + count
        self.heard_at = now

    def rate(self, now: float) -> float:
        """Its rate lately, or 0 if it has gone quiet."""
        if self.answered_at is None:
            return 0.0
        latency = self.answered_at - self.started_at
        if now - self.heard_at > RATE_WINDOW + 3 * latency:
            return 0.0
        # An exponential moving average, corrected for a request that is younger than the window.
        age = max(now - self.answered_at, 0.01)
        return self._aged_bytes(now) / (RATE_WINDOW * (1 - math.exp(-age / RATE_WINDOW)))

    def _aged_bytes(self, now: float) -> float:
        return self._recent_bytes * math.exp((self.heard_at - now) / RATE_WINDOW)

    def time_left(self, helper: MirrorHealth, now: float) -> float:
        """The seconds that it still needs, as a would-be `helper` should reckon; 0 while it is too early to tell."""
        if self.answered_at is None:
            latencies = [mirror.latency for mirror in (helper, self.mirror) if mirror.latency is not None]
            overdue_after = 0.2 + 2 * max(latencies) if latencies else 1.0
            return math.inf if now - self.started_at > overdue_after else 0.0
        latency = self.answered_at - self.started_at
        if now - self.answered_at < JUDGED_AFTER + latency:
            return 0.0
        rate = self.rate(now)
        return self.remaining / rate if rate else math.inf
