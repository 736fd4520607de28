"""The policy: which mirrors are asked, and what follows from their answers. It is told the time and does no I/O.

- Offers of lower priority, as from another region or a mirror that has failed, come into play only if the
  rest fail or crawl. `sharing` gives the ranges to those that are in play.
- A mirror is blamed for wrong bytes only if it supplied every one of them.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable

from ..catalog import File
from .backlog import Backlog
from .faults import Fault, TransientError
from .sharing import Sharing, is_raced
from .spans import Span
from .state import CRAWL_RATE, FIRST_PAUSE, JUDGED_AFTER, SMALLEST_RANGE, MirrorHealth, Offer, Priority, Request, Target

CRAWL_WINDOW = 2.0  # seconds of crawling before more mirrors join in
LONG_SILENCE = 5.0  # counts as two failures, so that dead mirrors are all given up within a minute
CLEAR_LEAD = 4 * SMALLEST_RANGE  # a request that a rival is this many bytes ahead of has lost the race
WORTH_RESTARTING = 4  # how many times faster a mirror must be for a file to start again from it


class Plan:
    def __init__(self, offers: Iterable[Offer], retries: int, now: float) -> None:
        """`offers` has the best mirror first."""
        self.backlog = Backlog(offers)
        self.requests: list[Request] = []  # oldest first
        self.gained = 0  # the new bytes that have arrived
        self._retries = retries
        self._admitted = Priority(troubled=False, rank=-1, repacked=False)  # up to this, all are in play
        self._history = deque([(now, 0)])  # recent times, each with `gained`

    def has_work(self, now: float) -> bool:
        """Whether any file may still come."""
        self.backlog.advance()
        return bool(self.backlog.live()) or self._give_last_chance(now)

    def assign(self, now: float) -> list[Request]:
        """Cancel the requests that have become pointless, and return those to start."""
        allowed = set(self._allowed())
        for request in self.requests:
            if request.offer not in allowed or self._is_pointless(request):
                request.cancel()
            elif request.answered_at is not None and now - request.answered_at > JUDGED_AFTER:
                request.mirror.rate = max(request.mirror.rate or 0, request.rate(now))
        if self._is_crawling(now):
            self._widen(now)
        already_started = len(self.requests)
        ready = [offer for offer in self._in_play() if offer.mirror.paused_until <= now]
        Sharing(self.requests, now).share_out(ready)
        return self.requests[already_started:]

    def _is_pointless(self, request: Request) -> bool:
        """Whether others have brought its bytes: all of them, or if it is being raced, the next ones."""
        stop = request.stop
        if is_raced(request, self.requests):
            stop = min(stop, request.position + CLEAR_LEAD)
        return not request.target.held.missing(request.position, stop)

    # Who is in play

    def _allowed(self) -> list[Offer]:
        """The live offers, but for those whose target is reserved for another."""

        def is_shut_out(offer: Offer) -> bool:
            chosen = offer.target.only_from
            return chosen is not None and chosen is not offer and not chosen.fault and chosen.target is offer.target

        return [offer for offer in self.backlog.live() if not is_shut_out(offer)]

    def _in_play(self) -> list[Offer]:
        """For each file, its offers of the best priority, and any others that crawling has admitted."""
        by_file: dict[File, list[Offer]] = defaultdict(list)
        for offer in self._allowed():
            by_file[offer.file].append(offer)
        playing = []
        for offers in by_file.values():
            limit = max(self._admitted, min(offer.priority for offer in offers))
            playing += [offer for offer in offers if offer.priority <= limit]
        return playing

    def _is_crawling(self, now: float) -> bool:
        """Whether little has arrived lately, and the end is not near."""
        self._history.append((now, self.gained))
        while now - self._history[1][0] >= CRAWL_WINDOW:
            self._history.popleft()
        then, gained_then = self._history[0]
        if now - then < CRAWL_WINDOW:
            return False
        rate = (self.gained - gained_then) / (now - then)
        remaining = sum(request.remaining for request in self.requests)
        return rate < CRAWL_RATE and remaining >= rate * CRAWL_WINDOW

    def _widen(self, now: float) -> None:
        """Admit the next priority, and free any file that is reserved for a mirror far slower than another."""
        self._history = deque([(now, self.gained)])
        playing = self._in_play()
        benched = set(self._allowed()).difference(playing)
        self._admitted = min((offer.priority for offer in benched), default=self._admitted)

        rates = self._measure_afresh(now)
        for offer in playing:
            if offer.target.only_from is offer and offer.mirror in rates:
                fastest = max(self._offers_of(offer.target), key=_likely_rate)
                if fastest is not offer and _likely_rate(fastest) > WORTH_RESTARTING * sum(rates[offer.mirror]):
                    self._reserve(fastest)

    def _measure_afresh(self, now: float) -> dict[MirrorHealth, list[float]]:
        """After a slowdown, set each mirror's rate anew. Returns the rates of each busy mirror's requests."""
        rates: dict[MirrorHealth, list[float]] = {}
        for request in self.requests:
            if request.remaining and request.time_left(request.mirror, now):
                rates.setdefault(request.mirror, []).append(max(request.rate(now), 1.0))
        best = max(map(max, rates.values()), default=0.0)
        for mirror in {offer.mirror for offer in self.backlog.live()}:
            if mirror.rate is None:
                continue
            # An idle mirror is taken to be as good as the busy ones, so that it gets another chance.
            mirror.rate = max(rates[mirror]) if mirror in rates else max(mirror.rate, best)
        return rates

    def _give_last_chance(self, now: float) -> bool:
        """With nothing else left, ask once more of the mirrors that did deliver something.

        One that refused may allow few connections, and a bad reply may have been a single one.
        """
        if not self._retries:
            return False
        offers = [offer for offer in self.backlog if offer.mirror.latency is not None]
        offers = [offer for offer in offers if not offer.mirror.had_last_chance]
        mirrors = {offer.mirror for offer in offers}
        if any(request.mirror in mirrors for request in self.requests):
            return True  # but not yet: its earlier requests would crowd the new one
        for offer in offers:
            offer.fault = None
            offer.target.only_from = None
        for mirror in mirrors:
            mirror.had_last_chance = True
            mirror.paused_until = max(mirror.paused_until, now + FIRST_PAUSE)
            if not mirror.sent_wrong_bytes:
                mirror.connections = 1
        self.backlog.reconsider()
        return bool(offers)

    # What happened

    def answered(self, request: Request, honours_range: bool | None, now: float) -> None:
        """A reply has begun. `honours_range` is None if it does not show that either way."""
        request.answered_at = request.heard_at = now
        request.mirror.latency = now - request.started_at
        if honours_range is not None:
            request.mirror.honours_range = honours_range

        target = request.target
        asked_for_part = request.remaining and (request.position, request.stop) != (0, target.size)
        if honours_range is False and asked_for_part:
            # The whole file is on its way, which is welcome unless others are at work on it.
            request.position = request.stop = 0
            if not any(other.target is target and other.remaining for other in self.requests):
                request.stop = target.size

    def received(
        self, request: Request, offset: int, data: bytes, now: float, write: Callable[[int, bytes], None]
    ) -> None:
        """Bytes arrived. Those that are new go to `write`, and count as held once it has returned."""
        target = request.target
        request.note_bytes(len(data), now)
        end = min(offset + len(data), request.stop)
        for start, stop in target.held.missing(max(offset, request.position), end):
            new = data[start - offset : stop - offset]
            write(start, new)
            target.held.add(start, stop, request.mirror.name, new)
            request.gained += len(new)
            self.gained += len(new)
            if target.sized:  # otherwise a cut loses all of it, so it is no progress yet
                request.mirror.note_progress(now)
        request.position = max(request.position, end)

    def reached_end(self, request: Request) -> None:
        """The reply for a target of unknown size has ended cleanly, which gives that size."""
        request.target.size = request.position
        request.target.held.discard(lambda span: span.stop > request.position)
        self.cancel_requests_for(request.target)

    def ended(self, request: Request, now: float) -> None:
        """A request is over, for whatever reason."""
        self.requests.remove(request)
        mirror, target = request.mirror, request.target
        ran_long = request.answered_at is not None and now - request.answered_at > JUDGED_AFTER
        if request.remaining and 0 < request.gained < CLEAR_LEAD:
            # It was cut off so soon that asking again is most of the work.
            mirror.rate = request.gained / max(now - request.started_at, JUDGED_AFTER)
        elif ran_long or request.gained >= SMALLEST_RANGE:
            mirror.rate = max(request.rate(now), (mirror.rate or 0) / 2)
        if not target.sized and not target.complete:  # it cannot be resumed
            target.held.clear()
            request.gained = 0

    def failed(self, request: Request, error: TransientError, now: float) -> None:
        """A request that has ended failed in a way that may pass."""
        if request.gained:
            return  # a cut connection costs nothing, as long as each one brings something
        mirror = request.mirror
        flowing = sum(other.mirror is mirror and other.rate(now) > 0 for other in self.requests)
        if flowing:
            mirror.connections = flowing  # it may allow only so many

        if request.started_at > mirror.failed_at:  # requests that fail together count once
            mirror.failed_at = now
            mirror.waited += error.wait
            if not flowing:
                mirror.failures += 2 if now - request.heard_at > LONG_SILENCE else 1
        if error.narrowed_search:
            mirror.failures = 0
        mirror.pause(error.wait, self._retries, now)
        if not flowing and mirror.is_exhausted(self._retries, now):
            self.drop(mirror, error.fault)

    def drop(self, mirror: MirrorHealth, fault: Fault) -> None:
        """Give up a mirror for good."""
        mirror.had_last_chance = True
        for offer in self.backlog:
            if offer.mirror is mirror and not offer.fault:
                offer.fault = fault

    def mismatched(self, target: Target, fault: Fault) -> list[Span]:
        """A complete target failed its hash. Returns the spans that are thrown away."""
        self.cancel_requests_for(target)
        target.size = target.size_limit or target.size
        sources = target.held.sources()
        suppliers = [offer for offer in self._offers_of(target) if offer.mirror.name in sources]
        if len(sources) == 1:
            for offer in suppliers:
                offer.fault = fault
                offer.mirror.sent_wrong_bytes = True
        elif None in sources:  # an earlier run's bytes are the likeliest to be wrong
            return target.held.discard(lambda span: span.source is None)
        elif suppliers:  # any of them may be at fault, so one must supply it all
            best = max(suppliers, key=lambda offer: (not offer.mirror.sent_wrong_bytes, _likely_rate(offer)))
            return self._reserve(best)
        return target.held.clear()

    def _offers_of(self, target: Target) -> list[Offer]:
        return [offer for offer in self.backlog.live() if offer.target is target]

    def cancel_requests_for(self, target: Target) -> None:
        for request in self.requests:
            if request.target is target:
                request.cancel()

    def _reserve(self, offer: Offer) -> list[Span]:
        """Let only this offer supply its target. Returns the spans of other mirrors, which are thrown away."""
        offer.target.only_from = offer
        self.cancel_requests_for(offer.target)
        return offer.target.held.discard(lambda span: span.source != offer.mirror.name)


def _likely_rate(offer: Offer) -> float:
    return CRAWL_RATE if offer.mirror.rate is None else offer.mirror.rate
