"""The queue of pieces. A piece is a range of bytes that one request downloads.

An idle connection follows two rules:

1. Take the next piece of the missing bytes that no other piece has claimed.
2. If there is none, take the end of the piece that will finish last, so that both finish together.
   If that piece is silent, repeat all of it. Whichever request falls behind is cancelled.
"""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass

from .offers import CONNECTIONS, MirrorHealth, Offer
from .target import Range, Target

SMALLEST_PIECE = 256 << 10
CLEAR_LEAD = 64 << 10  # a piece that is this many bytes behind another has lost
PATIENCE = 0.2  # seconds before the speed of a piece is judged
USUAL_LATENCY = 0.4  # seconds; the guess for a mirror that has not answered yet
WORTHWHILE = 0.05  # seconds; a shorter time is not worth saving, and is too short to measure a rate
RATE_WINDOW = 0.5  # seconds, plus two round trips, over which the rate of a piece is measured


class Meter:
    """The rate at which bytes arrived in the last `window` seconds."""

    def __init__(self, window: float, now: float) -> None:
        self.started_at = now
        self.total = 0
        self.rate = 0.0
        self._window = window
        self._readings = deque([(now, 0)])

    def read(self, now: float) -> float:
        self._readings.append((now, self.total))
        while now - self._readings[1][0] >= self._window:
            self._readings.popleft()
        then, total_then = self._readings[0]
        self.rate = (self.total - total_then) / max(now - then, WORTHWHILE)
        return self.rate


@dataclass(eq=False)
class Piece:
    """A range on its way. It is finished when `position` reaches `stop`, which may be lowered at any time."""

    offer: Offer
    target: Target  # the offer may move to another target later
    position: int
    stop: int
    started_at: float
    heard_at: float
    claim_limit: float = math.inf  # other pieces may take the bytes from here on
    meter: Meter | None = None  # from the start of the reply
    gained: int = 0  # the bytes that no other piece had brought

    @property
    def mirror(self) -> MirrorHealth:
        return self.offer.mirror

    @property
    def remaining(self) -> int:
        return max(0, self.stop - self.position)

    @property
    def claim(self) -> Range:
        return self.position, int(min(self.stop, self.claim_limit))

    @property
    def claimed(self) -> int:
        start, stop = self.claim
        return max(0, stop - start)

    @property
    def rate(self) -> float:
        return self.meter.rate if self.meter else 0.0

    @property
    def time_left(self) -> float:
        return self.claimed / self.rate if self.rate else math.inf

    @property
    def is_overtaken(self) -> bool:
        """Whether other pieces have brought its next bytes. A whole file has to download such bytes again."""
        stop = self.stop if self.offer.whole_only else min(self.stop, self.position + CLEAR_LEAD)
        return not self.target.missing(self.position, stop)

    def can_be_judged(self, by: MirrorHealth, now: float) -> bool:
        """Whether its reply has run long enough to show a rate, or the mirror `by` would have answered long ago."""
        if self.meter:
            return now - self.meter.started_at > PATIENCE
        return now - self.started_at > PATIENCE + 2 * (by.latency or USUAL_LATENCY)

    def cancel(self) -> None:
        self.stop = self.position


def hand_out(offers: Sequence[Offer], running: Sequence[Piece], now: float) -> list[Piece]:
    """New pieces for the idle connections of these offers' mirrors. Running pieces may be shortened."""
    by_mirror: dict[MirrorHealth, list[Offer]] = defaultdict(list)
    for offer in offers:
        by_mirror[offer.mirror].append(offer)
    missing = sum(target.size - target.arrived for target in {offer.target for offer in offers})
    time_left = missing / max(1.0, sum(mirror.connections * mirror.rate for mirror in by_mirror))

    pieces = list(running)
    turns = deque(sorted(by_mirror, key=lambda mirror: -mirror.rate))
    while turns:
        mirror = turns.popleft()
        size = max(SMALLEST_PIECE, mirror.rate * time_left)  # so that all connections finish together
        if _has_idle_connection(mirror, pieces) and (piece := _next_piece(by_mirror[mirror], pieces, size, now)):
            pieces.append(piece)
            turns.append(mirror)
    return pieces[len(running) :]


def _has_idle_connection(mirror: MirrorHealth, pieces: Sequence[Piece]) -> bool:
    to_mirror = sum(piece.mirror is mirror for piece in pieces)
    to_host = sum(piece.mirror.host == mirror.host for piece in pieces)
    return to_mirror < (1 if mirror.finding_layout else mirror.connections) and to_host < CONNECTIONS


def _next_piece(offers: Sequence[Offer], pieces: Sequence[Piece], size: float, now: float) -> Piece | None:
    """The next piece for the mirror that makes these offers."""
    # A mirror that always sends the whole file gets one request for each file.
    begun = {(piece.mirror, piece.target) for piece in pieces if piece.remaining}
    offers = [offer for offer in offers if not (offer.whole_only and (offer.mirror, offer.target) in begun)]
    piece = _first_unclaimed(offers, pieces, size, now)
    while piece is None and _shorten_slowest(offers, pieces, now):
        piece = _first_unclaimed(offers, pieces, math.inf, now)
    return piece


def _first_unclaimed(offers: Sequence[Offer], pieces: Sequence[Piece], size: float, now: float) -> Piece | None:
    for offer in offers:
        target = offer.target
        claims = [piece.claim for piece in pieces if piece.target is target and piece.claimed]
        unclaimed = target.missing(0, target.size, ignoring=claims)
        if not unclaimed or (offer.whole_only and claims):
            continue
        if offer.whole_only:
            return Piece(offer, target, 0, target.size, now, now)
        start, stop = unclaimed[0]
        equal_parts = max(1, round((stop - start) / size))
        return Piece(offer, target, start, start + math.ceil((stop - start) / equal_parts), now, now)
    return None


def _shorten_slowest(offers: Sequence[Offer], pieces: Sequence[Piece], now: float) -> bool:
    """Free the end of the piece that will finish last, if these offers' mirror would bring it sooner."""
    by_target = {offer.target: offer for offer in offers if offer.mirror.rate}
    candidates = [
        piece
        for piece in pieces
        if piece.claimed and piece.target in by_target and piece.can_be_judged(by_target[piece.target].mirror, now)
    ]
    if not candidates:
        return False
    slowest = max(candidates, key=lambda piece: piece.time_left)
    offer = by_target[slowest.target]
    rate, latency = offer.mirror.rate, offer.mirror.latency or USUAL_LATENCY
    if offer.whole_only:
        time_with_help = latency + offer.target.size / rate
        kept = 0
    else:
        time_with_help = (slowest.claimed + rate * latency) / (rate + slowest.rate)
        kept = int(slowest.rate * time_with_help)
    if slowest.time_left < time_with_help + WORTHWHILE:
        return False

    if kept and not slowest.offer.whole_only:
        slowest.stop = slowest.position + kept
    else:  # it runs on, because it may yet wake up, or because it could not be resumed
        slowest.claim_limit = slowest.position + kept
    return True
