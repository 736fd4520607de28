"""The policy: which range comes from which mirror, and when. It is told the time and does no I/O.

- Missing ranges are shared out over the connections of the mirrors in play.
- An idle connection takes over the tail of the slowest request, or races it if it has stalled. The
  slow request is dropped only once its bytes are in, so a slow last mirror is never abandoned.
- Later tiers, and mirrors that have failed, come into play only if the rest fail or crawl.
- A mirror is blamed for wrong bytes only if it supplied every one of them.
"""

import math
from collections import deque
from collections.abc import Callable

from .spans import Span, gaps
from .state import CONNECTIONS, Job, Offer, Standing, Target

PIECE = 256 << 10  # the least worth a request of its own, unless it saves time
SLIVER = 16 << 10
JUDGED_AFTER = 0.15  # seconds of transfer before a speed means anything
WORTHWHILE = 0.1  # seconds that a takeover must save
CRAWL_WINDOW = 2.0
CRAWL_RATE = 150_000  # bytes a second, over all connections
PAUSE = 0.25  # seconds before asking again; doubled for each failure in a row
LONGEST_REST = 30.0  # of Retry-After, in all
LONG_SILENCE = 5.0  # counts as two failures, so that dead mirrors are all given up within a minute
TROUBLED = 1000  # added to the tier of a mirror that has failed


class Plan:
    def __init__(self, offers: list[Offer], retries: int, now: float) -> None:
        self.offers = offers  # for the files still wanted, best mirror first
        self.jobs: list[Job] = []
        self._retries = retries
        self._tier = -1
        self._gained = 0
        self._history = deque([(now, 0)])

    @property
    def live(self) -> list[Offer]:
        return [offer for offer in self.offers if not offer.fault]

    def assign(self, now: float) -> list[Job]:
        """Drop the requests that have become pointless, and return those to start."""
        for job in self.jobs:
            ahead = job.at + 4 * SLIVER if self._overtaken(job) else job.stop
            if not job.target.held.missing(job.at, min(ahead, job.stop)) or not self._allowed(job.offer):
                job.stop = job.at
            elif job.answered is not None and now - job.answered > JUDGED_AFTER:
                job.mirror.rate = max(job.mirror.rate or 0, job.rate(now))
        if self._crawling(now):
            self._widen(now)
        playing = [offer for offer in self._in_play() if offer.mirror.rest_until <= now]
        mirrors = list(dict.fromkeys(offer.mirror for offer in playing))
        brisk = [mirror for mirror in mirrors if self._keeps_up(mirror, mirrors, now)]
        missing = sum(target.size - target.held.size for target in {offer.target for offer in playing})
        share = max(PIECE, missing // max(1, sum(mirror.connections for mirror in brisk)))
        covered = {offer.target for offer in playing if offer.mirror in brisk}
        playing = [offer for offer in playing if offer.mirror in brisk or offer.target not in covered]
        before = len(self.jobs)
        while mirrors:  # one job each in turn, until none can use another
            mirror = mirrors.pop(0)
            offers = [offer for offer in playing if offer.mirror is mirror and self._may_ask(offer)]
            if new := self._fill(offers, share, now) or (
                self._split(offers, now) and self._fill(offers, math.inf, now)
            ):
                self.jobs.append(new)
                mirrors.append(mirror)
        return self.jobs[before:]

    # Who is in play

    def _allowed(self, offer: Offer) -> bool:
        sole = offer.target.sole
        bound = sole and not sole.fault and sole.target is offer.target
        return not offer.fault and offer in self.offers and (not bound or sole is offer)

    def _in_play(self) -> list[Offer]:
        allowed = list(filter(self._allowed, self.offers))
        first = {offer.file: _tier(offer) for offer in sorted(allowed, key=_tier, reverse=True)}
        return [offer for offer in allowed if _tier(offer) <= max(self._tier, first[offer.file])]

    def _crawling(self, now: float) -> bool:
        self._history.append((now, self._gained))
        while now - self._history[1][0] >= CRAWL_WINDOW:
            self._history.popleft()
        then, gained = self._history[0]
        if now - then < CRAWL_WINDOW:
            return False
        rate = (self._gained - gained) / (now - then)
        return rate < CRAWL_RATE and sum(job.left for job in self.jobs) >= rate * CRAWL_WINDOW

    def _widen(self, now: float) -> None:
        """Bring in the next tier, and free any file that is tied to a mirror far slower than another."""
        self._history = deque([(now, self._gained)])
        playing = self._in_play()
        waiting = [_tier(offer) for offer in self.offers if self._allowed(offer) and offer not in playing]
        self._tier = min(waiting, default=self._tier)
        # Earlier speeds are no guide now. Busy mirrors are measured afresh, and idle ones get another chance.
        rates: dict[Standing, list[float]] = {}
        for job in self.jobs:
            if job.left and self._lag(job, job.mirror, now):
                rates.setdefault(job.mirror, []).append(max(job.rate(now), 1.0))
        par = max(map(max, rates.values()), default=0.0)
        for mirror in {offer.mirror for offer in self.offers if offer.mirror.rate is not None}:
            mirror.rate = max(rates.get(mirror) or [mirror.rate or 0.0, par])
        for offer in playing:
            best = max(self._offers_of(offer.target), key=_speed)
            slow = best is not offer and _speed(best) > 4 * sum(rates.get(offer.mirror, [math.inf]))
            if offer.target.sole is offer and slow:
                self._tie(best)

    def _keeps_up(self, mirror: Standing, peers: list[Standing], now: float) -> bool:
        """Whether it should have a share of the work that its peers could do."""
        if mirror.rate is not None:
            return mirror.rate * 8 >= max(peer.rate or 0 for peer in peers)
        waits = [now - job.started for job in self.jobs if job.mirror is mirror]
        return max(waits, default=0) < 3 * min(peer.latency or math.inf for peer in peers) + 0.1

    def _may_ask(self, offer: Offer) -> bool:
        mirror = offer.mirror
        own = [job for job in self.jobs if job.mirror is mirror]
        if len(own) >= mirror.connections or sum(j.mirror.host == mirror.host for j in self.jobs) >= CONNECTIONS:
            return False
        if _ranged(offer):
            return True
        # It may answer with the whole file, so it gets one request a file, and keeps off other mirrors' files.
        asked = [job for job in self.jobs if job.target is offer.target]
        return not any(job in own for job in asked) and not (mirror.ranges is None and own and asked)

    # What an idle connection does

    def _fill(self, offers: list[Offer], share: float, now: float) -> Job | None:
        """Take a share of the largest range that no request, or only a hopeless one, will bring."""
        choices = []
        for offer in offers:
            target = offer.target
            jobs = [job for job in self.jobs if job.target is target and job.left]
            asked = [(job.at, job.stop) for job in jobs if not self._hopeless(job, offer, now)]
            free = gaps(0, target.size, asked + [(span.start, span.stop) for span in target.held])
            if not (_whole_only(offer) and asked):
                alone = not jobs and not _ranged(offer)  # where a whole file in answer would not be wasted
                choices += [((alone, stop - start), offer, start, stop) for start, stop in free]
        if not choices:
            return None
        _, offer, start, stop = max(choices, key=lambda choice: choice[0])
        if _whole_only(offer):
            return Job(offer, offer.target, 0, offer.target.size, now, now)
        pieces = max(1, round((stop - start) / share))
        return Job(offer, offer.target, start, start - (start - stop) // pieces, now, now)

    def _hopeless(self, job: Job, offer: Offer, now: float) -> bool:
        """Whether a request is so slow that `offer` should race it, at the risk of bytes coming twice."""
        rate, latency = _promise(offer.mirror, job.rate(now))
        work = (offer.file.size or offer.file.unpacked_size) if _whole_only(offer) else job.left
        return rate > 0 and self._lag(job, offer.mirror, now) > latency + 2 * WORTHWHILE + 8 * work / rate

    def _split(self, offers: list[Offer], now: float) -> bool:
        """Free the tail of the request that will finish last, so that two finish together and sooner."""
        pairs = [
            (self._lag(job, offer.mirror, now), job, offer)
            for offer in offers
            for job in self.jobs
            if job.target is offer.target and not _whole_only(offer) and job.rate(now) and not self._overtaken(job)
        ]
        for lag, job, offer in sorted(pairs, key=lambda pair: pair[0], reverse=True):
            theirs = job.rate(now)
            mine, latency = _promise(offer.mirror, theirs)
            finish = (job.left + mine * latency) / (mine + theirs)
            if lag - finish > WORTHWHILE and job.left - theirs * finish >= SLIVER:
                job.stop = job.at + int(theirs * finish)
                return True
        return False

    def _lag(self, job: Job, helper: Standing, now: float) -> float:
        """The seconds that a request still needs; 0 while it is too early to tell."""
        if job.answered is None:
            latencies = [m.latency for m in (helper, job.mirror) if m.latency is not None]
            return math.inf if now - job.started > 0.2 + 2 * max(latencies, default=0.4) else 0.0
        if now - job.answered < JUDGED_AFTER + (job.answered - job.started):
            return 0.0
        return job.left / rate if (rate := job.rate(now)) else math.inf

    def _overtaken(self, job: Job) -> bool:
        younger = self.jobs[self.jobs.index(job) + 1 :]
        return any(j.target is job.target and max(j.at, job.at) < min(j.stop, job.stop) for j in younger)

    # What happened

    def answered(self, job: Job, ranges: bool | None, now: float) -> None:
        job.answered = job.heard = now
        job.mirror.latency = now - job.started
        if ranges is not None:
            job.mirror.ranges = ranges
        if ranges is False and job.left and (job.at, job.stop) != (0, job.target.size):
            # The whole file is on its way, which is welcome unless others are at work on it.
            alone = not any(j.target is job.target and j.left for j in self.jobs if j is not job)
            job.at, job.stop = 0, job.target.size if alone else 0

    def received(self, job: Job, offset: int, data: bytes, now: float, write: Callable[[int, bytes], None]) -> None:
        """Bytes arrived. Those that are new go to `write`, and count as held once it has returned."""
        job.hear(len(data), now)
        end = min(offset + len(data), job.stop)
        for start, stop in job.target.held.missing(max(offset, job.at), end):
            write(start, run := data[start - offset : stop - offset])
            job.target.held.add(start, stop, job.mirror.name, run)
            job.gained += len(run)
            self._gained += len(run)
            if job.target.sized:  # otherwise a cut loses all of it, so it is no progress yet
                job.mirror.failures, job.mirror.rested = 0, 0.0
        job.at = max(job.at, end)

    def ended(self, job: Job, now: float) -> None:
        self.jobs.remove(job)
        if job.left and 0 < job.gained < 4 * SLIVER:  # cut off so soon that asking again is most of the work
            job.mirror.rate = job.gained / max(now - job.started, JUDGED_AFTER)
        elif job.answered is not None and (job.gained >= SLIVER or now - job.answered > JUDGED_AFTER):
            job.mirror.rate = max(job.rate(now), (job.mirror.rate or 0) / 2)

    def failed(self, job: Job, reason: str, wait: float, now: float) -> None:
        """A request that has ended failed in a way that may pass. `wait` is its Retry-After."""
        mirror = job.mirror
        if job.gained:
            return  # a cut connection costs nothing, as long as each one brings something
        serving = sum(j.mirror is mirror and j.rate(now) > 0 for j in self.jobs)
        mirror.connections = serving or mirror.connections  # it may allow only so many
        if job.started > mirror.failed_at:  # requests that fail together count once
            mirror.failures += 0 if serving else 2 if now - job.heard > LONG_SILENCE else 1
            mirror.failed_at = now
            mirror.rested += wait
        mirror.rest_until = max(mirror.rest_until, now + max(wait, min(PAUSE * 2**mirror.failures, 8)))
        if not serving and (mirror.failures > self._retries or mirror.rested > LONGEST_REST):
            self.drop(mirror, reason)

    def second_chance(self, now: float) -> bool:
        """With nothing else left, ask once more of the mirrors that did deliver something.

        One that refused may allow few connections, and a bad response may have been a single one.
        """
        offers = [o for o in self.offers if o.mirror.latency is not None and not o.mirror.spent and self._retries]
        if any(job.mirror is offer.mirror for job in self.jobs for offer in offers):
            return True  # but not yet: its earlier requests would crowd the new one
        for offer in offers:
            offer.fault, offer.target.sole, offer.mirror.spent = "", None, True
            offer.mirror.rest_until = max(offer.mirror.rest_until, now + PAUSE)
            offer.mirror.connections = offer.mirror.connections if offer.mirror.suspect else 1
        return bool(offers)

    def drop(self, mirror: Standing, reason: str) -> None:
        mirror.spent = True
        for offer in self.live:
            if offer.mirror is mirror:
                offer.fault = reason

    def mismatched(self, target: Target, reason: str) -> list[Span]:
        """A complete target failed its hash. Returns the spans that are thrown away."""
        self._halt(target)
        sources = {span.source for span in target.held}
        offers = [offer for offer in self._offers_of(target) if offer.mirror.name in sources]
        if len(sources) == 1:
            for offer in offers:
                offer.fault, offer.mirror.suspect = reason, True
        elif None in sources:
            return target.held.discard(lambda span: span.source is None)
        elif offers:
            return self._tie(max(offers, key=lambda offer: (not offer.mirror.suspect, _speed(offer))))
        return target.held.discard(lambda span: True)

    def _offers_of(self, target: Target) -> list[Offer]:
        return [offer for offer in self.live if offer.target is target]

    def _halt(self, target: Target) -> None:
        for job in self.jobs:
            if job.target is target:
                job.stop = job.at

    def _tie(self, offer: Offer) -> list[Span]:
        offer.target.sole = offer
        self._halt(offer.target)
        return offer.target.held.discard(lambda span: span.source != offer.mirror.name)


def _tier(offer: Offer) -> int:
    return offer.tier + TROUBLED * (offer.mirror.failures > 0 or offer.mirror.suspect)


def _speed(offer: Offer) -> float:
    return CRAWL_RATE if offer.mirror.rate is None else offer.mirror.rate


def _promise(mirror: Standing, rival_rate: float) -> tuple[float, float]:
    """The rate and latency to expect. An untried mirror is hoped to be good, but must gain a second on a live rival."""
    if mirror.rate is None:
        return max(rival_rate, CRAWL_RATE), max(mirror.latency or 0.0, 1.0 if rival_rate else 0.0)
    return mirror.rate, mirror.latency or 0.0


def _whole_only(offer: Offer) -> bool:
    return offer.mirror.ranges is False or not offer.target.sized


def _ranged(offer: Offer) -> bool:
    return bool(offer.mirror.ranges) and offer.target.sized
