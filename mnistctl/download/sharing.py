"""Giving idle connections work.

- Missing ranges are shared out evenly over the connections of the mirrors that keep up.
- With nothing left to share, an idle connection takes over the tail of the slowest request, or races it
  if it has stalled. The slow request is dropped only once its bytes are in, so a slow last mirror is
  never abandoned.
"""

import math
from collections import deque
from collections.abc import Sequence

from .forms import expected_size
from .spans import Range, gaps
from .state import CONNECTIONS, CRAWL_RATE, SMALLEST_RANGE, MirrorHealth, Offer, Request

SMALLEST_SHARE = 256 << 10  # less is not worth a request of its own, unless that saves time
WORTHWHILE = 0.1  # the seconds that a takeover must save
FAR_SLOWER = 8  # a mirror or a request this many times slower than another is left out or raced
UNTRIED_LATENCY = 1.0  # an untried mirror must promise to gain this many seconds on a live request


def is_raced(request: Request, requests: Sequence[Request]) -> bool:
    """Whether a younger request is after some of the same bytes. `requests` is oldest first."""
    younger = requests[requests.index(request) + 1 :]
    return any(
        other.target is request.target and max(other.position, request.position) < min(other.stop, request.stop)
        for other in younger
    )


class Sharing:
    """One round of sharing out, at one moment. New requests are appended to `requests`."""

    def __init__(self, requests: list[Request], now: float) -> None:
        self._requests = requests
        self._now = now

    def share_out(self, offers: Sequence[Offer]) -> None:
        """Start as many requests as the mirrors of these offers can use."""
        mirrors = list(dict.fromkeys(offer.mirror for offer in offers))
        quick = [mirror for mirror in mirrors if self._keeps_up(mirror, mirrors)]
        missing = sum(target.size - target.held.size for target in {offer.target for offer in offers})
        connections = sum(mirror.connections for mirror in quick)
        share = max(SMALLEST_SHARE, missing // max(1, connections))

        # A slow mirror is asked only for what no quick one has.
        covered = {offer.target for offer in offers if offer.mirror in quick}
        offers = [offer for offer in offers if offer.mirror in quick or offer.target not in covered]

        turns = deque(mirrors)  # one request each in turn, until none can use another
        while turns:
            mirror = turns.popleft()
            if request := self._next_request(mirror, offers, share):
                self._requests.append(request)
                turns.append(mirror)

    def _keeps_up(self, mirror: MirrorHealth, peers: Sequence[MirrorHealth]) -> bool:
        """Whether it should have a share of the work that its peers could do."""
        if mirror.rate is not None:
            return mirror.rate * FAR_SLOWER >= max(peer.rate or 0 for peer in peers)
        waits = [self._now - request.started_at for request in self._requests if request.mirror is mirror]
        best_latency = min(peer.latency or math.inf for peer in peers)
        return max(waits, default=0) < 3 * best_latency + WORTHWHILE

    def _next_request(self, mirror: MirrorHealth, offers: Sequence[Offer], share: int) -> Request | None:
        own = [request for request in self._requests if request.mirror is mirror]
        to_its_host = sum(request.mirror.host == mirror.host for request in self._requests)
        if len(own) >= mirror.connections or to_its_host >= CONNECTIONS:
            return None
        offers = [offer for offer in offers if offer.mirror is mirror and self._may_ask(offer, own)]
        request = self._take_free_range(offers, share)
        if request is None and self._free_a_tail(offers):
            request = self._take_free_range(offers, math.inf)
        return request

    def _may_ask(self, offer: Offer, own: Sequence[Request]) -> bool:
        """A mirror that may answer with the whole file gets one request for each file."""
        if offer.serves_ranges:
            return True
        under_way = [request for request in self._requests if request.target is offer.target]
        if any(request in own for request in under_way):
            return False
        # Until its first answer shows whether it honours Range, it joins in on only one file that others have begun.
        return not (offer.mirror.honours_range is None and own and under_way)

    def _take_free_range(self, offers: Sequence[Offer], share: float) -> Request | None:
        """A request for a share of the largest range that nobody is bringing."""
        choices = [(offer, free) for offer in offers for free in self._free_ranges(offer)]
        if not choices:
            return None
        busy = {request.target for request in self._requests if request.remaining}

        def appeal(choice: tuple[Offer, Range]) -> tuple[bool, int]:
            offer, (start, stop) = choice
            can_use_whole_file = not offer.serves_ranges and offer.target not in busy
            return can_use_whole_file, stop - start

        offer, (start, stop) = max(choices, key=appeal)
        if offer.whole_only:
            start, stop = 0, offer.target.size
        else:
            pieces = max(1, round((stop - start) / share))
            stop = start + math.ceil((stop - start) / pieces)
        return Request(offer, offer.target, start, stop, started_at=self._now, heard_at=self._now)

    def _free_ranges(self, offer: Offer) -> list[Range]:
        """The missing ranges of the offer's target that no request, or only a stalled one, will bring."""
        target = offer.target
        coming = [
            (request.position, request.stop)
            for request in self._requests
            if request.target is target and request.remaining and not self._is_worth_racing(request, offer)
        ]
        if coming and offer.whole_only:
            return []
        return gaps(0, target.size, coming + target.held.ranges())

    def _is_worth_racing(self, request: Request, offer: Offer) -> bool:
        """Whether a request is so slow that `offer` should ask for the same bytes, which may then come twice."""
        rate, latency = _expected_of(offer.mirror, request.rate(self._now))
        if rate <= 0:
            return False
        work = expected_size(offer.file) if offer.whole_only else request.remaining
        return request.time_left(offer.mirror, self._now) > latency + 2 * WORTHWHILE + FAR_SLOWER * work / rate

    def _free_a_tail(self, offers: Sequence[Offer]) -> bool:
        """Shorten the request that will finish last, so that it and a new one finish together and sooner."""
        now = self._now
        helpers = {offer.target: offer.mirror for offer in offers if not offer.whole_only}
        candidates = [
            request
            for request in self._requests
            if request.target in helpers and request.rate(now) and not is_raced(request, self._requests)
        ]
        time_left = {request: request.time_left(helpers[request.target], now) for request in candidates}
        for request in sorted(candidates, key=time_left.__getitem__, reverse=True):
            their_rate = request.rate(now)
            our_rate, our_latency = _expected_of(helpers[request.target], their_rate)
            time_together = (request.remaining + our_rate * our_latency) / (our_rate + their_rate)
            their_part = int(their_rate * time_together)
            saves_time = time_left[request] - time_together > WORTHWHILE
            if saves_time and request.remaining - their_part >= SMALLEST_RANGE:
                request.stop = request.position + their_part
                return True
        return False


def _expected_of(mirror: MirrorHealth, rival_rate: float) -> tuple[float, float]:
    """The rate and latency to expect of a mirror. An untried one is hoped to be as good as its rival."""
    latency = mirror.latency or 0.0
    if mirror.rate is not None:
        return mirror.rate, latency
    if rival_rate:
        latency = max(latency, UNTRIED_LATENCY)
    return max(rival_rate, CRAWL_RATE), latency
