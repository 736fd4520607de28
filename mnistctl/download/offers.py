"""Which mirror offers which file, how each mirror has behaved, and when to retry it.

Times are seconds on any steady clock. Rates are bytes a second.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ..catalog import File
from .faults import Fault
from .target import Target

CONNECTIONS = 6  # to one host, as in a browser
SLOW_RATE = 150_000  # a download below this rate needs more mirrors; it is also the guess for an untried mirror

FIRST_PAUSE = 0.25  # before a retry; it doubles with each failure in a row
LONGEST_PAUSE = 8.0
LONGEST_WAIT = 60.0  # the total that a server may ask for with Retry-After; Zenodo asks for this much
# A mirror that goes down after it has delivered is likely to come back, perhaps only briefly.
OUTAGE_PER_RETRY = 7.0  # how long it may stay down, for each of --retries
OUTAGE_PAUSE = 1.0  # how often it is asked meanwhile


@dataclass(eq=False)
class MirrorHealth:
    """How one mirror has behaved in this run."""

    name: str
    host: str
    connections: int = CONNECTIONS
    finding_layout: bool = False  # its first request goes alone, so that the others need not try wrong paths
    honours_range: bool = True  # until it shows otherwise
    latency: float | None = None  # of its latest answer with data
    rate: float = SLOW_RATE  # on one connection
    is_unreliable: bool = False  # it has sent wrong bytes, or has cut a connection almost at once
    had_last_chance: bool = False
    failures: int = 0  # since its last progress
    waited: float = 0.0  # the seconds of Retry-After since its last progress
    failed_at: float = -math.inf
    progressed_at: float = -math.inf
    paused_until: float = -math.inf

    def note_progress(self, now: float) -> None:
        self.failures = 0
        self.waited = 0.0
        self.progressed_at = now

    def pause(self, wait: float, retries: int, now: float) -> None:
        """Send no request for a while after a failure. `wait` is what the server asked for."""
        longest = OUTAGE_PAUSE if self._in_outage(retries, now) else LONGEST_PAUSE
        backoff = min(FIRST_PAUSE * 2 ** min(self.failures, 16), longest)
        self.paused_until = max(self.paused_until, now + backoff, now + min(wait, LONGEST_WAIT))

    def is_exhausted(self, wait: float, retries: int, now: float) -> bool:
        """Whether it has failed too often, or asks for too long a wait."""
        if max(self.waited, wait) > LONGEST_WAIT:
            return True
        return self.failures > retries and not self._in_outage(retries, now)

    def _in_outage(self, retries: int, now: float) -> bool:
        return now - self.progressed_at < OUTAGE_PER_RETRY * retries


class Priority(NamedTuple):
    """The order in which the offers for a file are used. The lowest goes first."""

    turn: int
    has_failed: bool
    rank: int
    repacked: bool


@dataclass(eq=False)
class Offer:
    """One file at one mirror."""

    mirror: MirrorHealth
    file: File
    target: Target
    rank: int = 0  # of the mirror's region
    repacked: bool = False  # the mirror has another form than the pinned bytes
    turn: int = 0  # after a copy from several mirrors fails its hash, the mirrors take turns
    fault: Fault | None = None  # why the offer was given up

    @property
    def priority(self) -> Priority:
        has_failed = self.mirror.failures > 0 or self.mirror.is_unreliable
        return Priority(self.turn, has_failed, self.rank, self.repacked)

    @property
    def whole_only(self) -> bool:
        """Whether every reply starts at the first byte."""
        return not (self.mirror.honours_range and self.target.sized)
