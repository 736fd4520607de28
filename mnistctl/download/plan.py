"""Which mirrors are asked for which files, and what follows from their answers.

The plan is told the time and does no I/O, so it can be tested in simulated time.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from ..catalog import File
from .faults import Fault, TransientError
from .forms import expected_size
from .offers import FIRST_PAUSE, SLOW_RATE, MirrorHealth, Offer, Priority
from .pieces import RATE_WINDOW, Meter, Piece, hand_out
from .target import Target

ACTIVE_FILES = 32  # only these are planned for, so that thousands of files cost no more each
SLOW_WINDOW = 2.0  # seconds below SLOW_RATE before more mirrors join in
TOO_FEW_BYTES = 16 << 10  # if a connection is cut before this, other mirrors go first
LONG_SILENCE = 5.0  # it counts as two failures, so that dead mirrors are all given up within a minute


class Plan:
    def __init__(self, offers: Iterable[Offer], retries: int, now: float) -> None:
        """`offers` has the best mirror first."""
        self.pieces: list[Piece] = []
        self.gained = 0  # the new bytes that have arrived
        self._retries = retries
        self._meter = Meter(SLOW_WINDOW, now)
        self._admitted = Priority(0, False, -1, False)  # offers up to this priority are used even if there are better
        self._given_up: dict[File, list[Offer]] = {}
        self._wanted: dict[File, list[Offer]] = defaultdict(list)
        for offer in sorted(offers, key=lambda offer: -expected_size(offer.file)):  # small files fill gaps at the end
            self._wanted[offer.file].append(offer)

    # The files that are still wanted

    def all_offers(self) -> Iterator[Offer]:
        for offers in (*self._wanted.values(), *self._given_up.values()):
            yield from offers

    def live_offers(self) -> list[Offer]:
        """The offers for the active files, except those that were given up."""
        return [offer for offers in self._active().values() for offer in offers if not offer.fault]

    def _active(self) -> dict[File, list[Offer]]:
        return dict(islice(self._wanted.items(), ACTIVE_FILES))

    def finish(self, file: File) -> list[Offer]:
        """Take out a file that has been stored, and return its offers."""
        return self._wanted.pop(file)

    def has_work(self, now: float) -> bool:
        """Whether any file may still come."""
        while lost := [file for file, offers in self._active().items() if all(offer.fault for offer in offers)]:
            self._given_up |= {file: self._wanted.pop(file) for file in lost}
        return bool(self._wanted) or self._give_last_chance(now)

    def _give_last_chance(self, now: float) -> bool:
        """Ask each mirror that has delivered something once more. It may have refused only a parallel request."""
        offers = [offer for offer in self.all_offers() if self._retries and not offer.mirror.had_last_chance]
        if {offer.mirror for offer in offers} & {piece.mirror for piece in self.pieces}:
            return True  # wait until their earlier requests have ended
        offers = [offer for offer in offers if offer.mirror.latency is not None]
        for offer in offers:
            offer.fault = None
            offer.mirror.had_last_chance = True
            offer.mirror.paused_until = max(offer.mirror.paused_until, now + FIRST_PAUSE)
            if not offer.mirror.is_unreliable:
                offer.mirror.connections = 1
        self._wanted, self._given_up = self._given_up, {}
        return bool(offers)

    # What to ask for next

    def assign(self, now: float) -> list[Piece]:
        """Cancel the pieces that are no longer needed, and return those to start."""
        live = set(self.live_offers())
        for piece in self.pieces:
            if piece.offer not in live or piece.offer.target is not piece.target or piece.is_overtaken:
                piece.cancel()
        if self._is_slow(now):
            self._admit_more(now)
        self._measure_mirrors(now)
        started = hand_out([offer for offer in self._in_use() if offer.mirror.paused_until <= now], self.pieces, now)
        self.pieces += started
        return started

    def _in_use(self) -> list[Offer]:
        """For each file, its offers of the best priority, and the others that have been admitted."""
        used = []
        for offers in self._active().values():
            priorities = {offer: offer.priority for offer in offers if not offer.fault}
            limit = max(self._admitted, min(priorities.values(), default=self._admitted))
            used += [offer for offer, priority in priorities.items() if priority <= limit]
        return used

    def _is_slow(self, now: float) -> bool:
        """Whether little has arrived lately, and the end is not near."""
        rate = self._meter.read(now)
        if now - self._meter.started_at < SLOW_WINDOW or rate >= SLOW_RATE:
            return False
        return sum(piece.remaining for piece in self.pieces) >= rate * SLOW_WINDOW

    def _admit_more(self, now: float) -> None:
        """Use the offers of the next priority too, and try again the mirrors that were slow."""
        self._meter = Meter(SLOW_WINDOW, now)
        unused = set(self.live_offers()).difference(self._in_use())
        self._admitted = min((offer.priority for offer in unused), default=self._admitted)
        for offer in self.live_offers():
            offer.mirror.rate = max(offer.mirror.rate, SLOW_RATE)

    def _measure_mirrors(self, now: float) -> None:
        """The rate of a busy mirror is that of its fastest piece."""
        rates: dict[MirrorHealth, list[float]] = defaultdict(list)
        for piece in self.pieces:
            if piece.meter and piece.meter.read(now) and piece.can_be_judged(piece.mirror, now):
                rates[piece.mirror].append(piece.rate)
        for mirror, own in rates.items():
            mirror.rate = max(own)

    # What happened to a piece

    def answered(self, piece: Piece, ignored_range: bool, now: float) -> None:
        """The reply has begun. If the server ignored the Range header, the whole file is on its way."""
        piece.heard_at = now
        piece.mirror.finding_layout = False
        piece.mirror.latency = now - piece.started_at
        piece.meter = Meter(RATE_WINDOW + 2 * piece.mirror.latency, now)
        if ignored_range:
            piece.mirror.honours_range = False
            was_wanted = bool(piece.remaining)
            piece.position = piece.stop = 0
            if was_wanted and not any(other.target is piece.target and other.claimed for other in self.pieces):
                piece.stop = piece.target.size

    def received(self, piece: Piece, offset: int, data: bytes, now: float, write: Callable[[int, bytes], None]) -> None:
        """Bytes have arrived. Those that are new go to `write`, and are recorded when it has returned."""
        assert piece.meter
        piece.meter.total += len(data)
        piece.heard_at = now
        end = min(offset + len(data), piece.stop)
        for start, stop in piece.target.missing(max(offset, piece.position), end):
            new = data[start - offset : stop - offset]
            write(start, new)
            piece.target.add(start, stop, piece.mirror.name, new)
            piece.gained += len(new)
            if stop > piece.claim_limit:  # it is ahead of the piece that took over
                piece.claim_limit = math.inf
            self.gained += len(new)
            self._meter.total += len(new)
            if piece.target.sized:  # otherwise a cut connection loses everything, so this is no progress yet
                piece.mirror.note_progress(now)
        piece.position = max(piece.position, end)

    def reached_end(self, piece: Piece) -> None:
        """The reply for a target of unknown size has ended cleanly, which gives the size."""
        piece.target.size = piece.position
        piece.target.keep(lambda span: span.stop <= piece.position)
        self.cancel_pieces_of(piece.target)

    def ended(self, piece: Piece, now: float) -> None:
        """The request is over, for any reason."""
        self.pieces.remove(piece)
        mirror = piece.mirror
        mirror.finding_layout = False
        if piece.meter:
            rate = piece.meter.read(now)
            finished_quickly = not piece.remaining and not piece.can_be_judged(mirror, now)
            mirror.rate = max(mirror.rate, rate) if finished_quickly else rate
        if not piece.target.sized and not piece.target.complete:  # it cannot be resumed
            piece.target.spans.clear()
            piece.gained = 0

    def failed(self, piece: Piece, error: TransientError, now: float) -> None:
        """The request has ended with an error that may pass."""
        mirror = piece.mirror
        if piece.gained:  # a cut connection does not count as a failure, as long as each request brings something
            mirror.is_unreliable |= piece.gained < TOO_FEW_BYTES
            return
        flowing = sum(other.mirror is mirror and bool(other.meter and other.meter.read(now)) for other in self.pieces)
        if flowing:
            mirror.connections = flowing  # it may allow only so many
        if piece.started_at > mirror.failed_at:  # requests that fail together count once
            mirror.failed_at = now
            mirror.waited += error.wait
            if not flowing:
                mirror.failures += 2 if now - piece.heard_at > LONG_SILENCE else 1
        if error.ruled_out_a_path:
            mirror.failures = 0
        mirror.pause(error.wait, self._retries, now)
        if not flowing and mirror.is_exhausted(error.wait, self._retries, now):
            self.drop(mirror, error.fault)

    def drop(self, mirror: MirrorHealth, fault: Fault) -> None:
        """Give up a mirror for the rest of this run."""
        mirror.had_last_chance = True
        for offer in self.all_offers():
            if offer.mirror is mirror and not offer.fault:
                offer.fault = fault

    def cancel_pieces_of(self, target: Target) -> None:
        for piece in self.pieces:
            if piece.target is target:
                piece.cancel()
