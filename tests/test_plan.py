"""The download plan in simulated time, without sockets, threads or a clock."""

import math
import random
from dataclasses import dataclass, field

import pytest

from mnistctl import catalog
from mnistctl.download.faults import Fault, FaultKind, TransientError
from mnistctl.download.offers import MirrorHealth, Offer
from mnistctl.download.plan import ACTIVE_FILES, Plan
from mnistctl.download.target import Target

FILES = catalog.get("mnist").files
TOTAL = sum(file.size for file in FILES)
STEP = 0.02
TIMEOUT = 10


@dataclass
class Host:
    rate: float = 2e6
    latency: float = 0.1
    rank: int = 0
    ranges: bool = True
    cut: float = math.inf  # it closes each connection after this many bytes
    slow_from: float = math.inf  # from this time on, it sends at `slow_rate`
    slow_rate: float = 200
    down: tuple = (0, 0)  # between these times, every request fails
    wait: float = 0  # the Retry-After of those failures
    sent: int = 0
    peak: int = 0
    asked_at: list = field(default_factory=list)


class Simulation:
    def __init__(self, *hosts, retries=3):
        self.targets = {file: Target(file.size) for file in FILES}
        self.hosts = {MirrorHealth(str(number), str(number)): host for number, host in enumerate(hosts)}
        offers = [Offer(m, file, self.targets[file], host.rank) for m, host in self.hosts.items() for file in FILES]
        self.plan, self.now = Plan(offers, retries, 0.0), 0.0
        self.offsets = {}  # of the next byte that each piece's server will send

    def run(self):
        """Returns whether all files arrived."""
        plan = self.plan
        while plan.has_work(self.now):
            assert self.now < 2000
            for piece in plan.assign(self.now):
                host = self.hosts[piece.mirror]
                self.offsets[piece] = piece.position if host.ranges else 0
                host.asked_at.append(self.now)
                host.peak = max(host.peak, sum(other.mirror is piece.mirror for other in plan.pieces))
            self.now += STEP
            for piece in list(plan.pieces):
                self.advance(piece, self.hosts[piece.mirror])
            for file in {offer.file for offer in plan.live_offers() if offer.target.complete}:
                plan.finish(file)
        return not list(plan.all_offers())

    def advance(self, piece, host):
        plan, now = self.plan, self.now
        if piece.meter and not piece.remaining:
            plan.ended(piece, now)
        elif host.down[0] <= now < host.down[1] or now - piece.heard_at > TIMEOUT:
            self.fail(piece, host)
        elif piece.meter:
            rate = host.rate if now < host.slow_from else host.slow_rate
            size = min(int(rate * STEP), piece.stop - self.offsets[piece], host.cut)
            if size:
                plan.received(piece, self.offsets[piece], bytes(size), now, lambda offset, data: None)
            self.offsets[piece] += size
            host.sent += size
            if not piece.remaining:
                plan.ended(piece, now)
            elif piece.meter.total >= host.cut:
                self.fail(piece, host)
        elif now - piece.started_at >= host.latency:
            asked_for_part = (self.offsets[piece], piece.position, piece.stop) != (0, 0, piece.target.size)
            plan.answered(piece, asked_for_part and not host.ranges, now)

    def fail(self, piece, host):
        error = TransientError(FaultKind.UNREACHABLE, "it failed")
        error.wait = host.wait
        self.plan.ended(piece, self.now)
        self.plan.failed(piece, error, self.now)


def seconds(*hosts, succeeds=True, **options):
    simulation = Simulation(*hosts, **options)
    assert simulation.run() == succeeds
    return simulation.now


def test_healthy_mirrors_share_the_work_and_nothing_comes_twice():
    hosts = Host(), Host()
    assert seconds(*hosts) < 0.7
    assert all(host.peak == 6 and host.sent > TOTAL / 3 for host in hosts)
    assert sum(host.sent for host in hosts) == TOTAL


def test_the_faster_mirror_does_most_of_the_work():
    slow, fast = Host(rate=2e5), Host()
    assert seconds(slow, fast) < 1.5
    assert fast.sent > 4 * slow.sent and fast.sent + slow.sent == TOTAL


@pytest.mark.parametrize("first", [{"latency": math.inf}, {"rate": 200}, {"slow_from": 0.3, "slow_rate": 0}], ids=str)
def test_a_lagging_mirror_is_overtaken_long_before_any_timeout(first):
    hosts = Host(**first), Host()
    assert seconds(*hosts) < 1.6
    assert sum(host.sent for host in hosts) < 1.15 * TOTAL


def test_the_next_region_is_not_asked_while_the_first_works():
    later = Host(rank=2)
    seconds(Host(rate=1e5, latency=0.4), Host(latency=math.inf), later)
    assert not later.asked_at


@pytest.mark.parametrize("first", [{"latency": math.inf}, {"rate": 20_000}], ids=str)
def test_the_next_region_joins_after_two_slow_seconds(first):
    later = Host(rank=2)
    assert seconds(Host(**first), later) < 5
    assert 2 <= later.asked_at[0] < 2.1


def test_a_fast_mirror_that_slows_to_a_trickle_gives_way_to_a_slow_one():
    assert seconds(Host(rate=4e6, slow_from=0.4), Host(rate=1e5)) < 12


def test_a_mirror_that_cuts_at_once_does_not_delay_a_distant_one():
    assert seconds(Host(latency=0.01, cut=1400), Host(latency=1.5)) < 1.5 * seconds(Host(latency=1.5))


def test_a_slow_last_mirror_is_kept():
    slow = Host(rate=20_000, latency=3)
    seconds(Host(latency=math.inf), slow)
    assert slow.sent < 1.15 * TOTAL


def test_a_slow_mirror_without_ranges_is_not_restarted_for_a_slower_one():
    whole = Host(rate=1e5, ranges=False)
    assert seconds(whole, Host(rate=300)) < 1.1 * FILES[0].size / whole.rate
    assert whole.sent < 1.15 * TOTAL


def test_a_fast_mirror_without_ranges_takes_over_from_a_slow_one():
    assert seconds(Host(rate=50_000), Host(rate=2e7, ranges=False)) < 4


def test_a_mirror_without_ranges_sends_each_file_once():
    host = Host(ranges=False)
    seconds(host)
    assert host.sent == TOTAL


def test_dead_mirrors_in_every_region_are_given_up_within_a_minute():
    hosts = [Host(latency=math.inf, rank=rank) for rank in (0, 0, 2, 3)]
    assert seconds(*hosts, succeeds=False) < 60
    assert max(host.asked_at[0] for host in hosts) < 7


@pytest.mark.parametrize("retries", [0, 1, 3])
def test_a_mirror_is_dropped_after_its_retries(retries):
    host = Host(down=(0, math.inf))
    seconds(host, succeeds=False, retries=retries)
    assert len(set(host.asked_at)) == 1 + retries


def test_a_long_silence_counts_as_two_failures():
    assert 2 * TIMEOUT < seconds(Host(latency=math.inf), succeeds=False) < 3 * TIMEOUT


def test_other_mirrors_go_first_after_a_failure():
    failing = Host(down=(0, 0.05))
    seconds(failing, Host(rank=1))
    assert set(failing.asked_at) == {0}


def test_a_mirror_that_was_delivering_is_asked_every_second_for_21_seconds():
    host = Host(down=(0.5, 20))
    assert seconds(host) < 22
    assert len({round(time) for time in host.asked_at}) >= 20
    assert 21 < seconds(Host(down=(0.5, 30)), succeeds=False) < 23


def test_the_last_mirror_is_given_the_60_seconds_that_it_asks_for():
    host = Host(down=(0, 59), wait=60)
    seconds(host)
    assert min(time for time in host.asked_at if time) >= 60


@pytest.mark.parametrize(("wait", "given_up_at"), [(61, 0), (25, 50), (60, 60)])
def test_waits_end_at_60_seconds_in_all(wait, given_up_at):
    assert seconds(Host(down=(0, math.inf), wait=wait), succeeds=False) == pytest.approx(given_up_at, abs=0.2)


def test_nobody_waits_while_another_mirror_is_left():
    assert seconds(Host(down=(0, 59), wait=60), Host(rank=1)) < 2


def test_a_mirror_that_refused_is_asked_once_more_when_its_requests_have_ended():
    labels = FILES[-1]
    offer = Offer(MirrorHealth("a", "a"), labels, Target(labels.size))
    plan = Plan([offer], 3, 0.0)
    [piece] = plan.assign(0.0)
    offer.fault = refusal = Fault(FaultKind.REFUSED, "HTTP 403")
    assert plan.has_work(0.1) and not plan.live_offers()
    plan.answered(piece, False, 0.15)  # the refusal of a parallel request came before this answer
    plan.ended(piece, 0.2)
    assert plan.has_work(0.2) and not plan.assign(0.2)
    [piece] = plan.assign(1.0)
    offer.fault = refusal
    plan.ended(piece, 1.1)
    assert not plan.has_work(1.1)


def test_thousands_of_files_are_planned_for_a_few_at_a_time():
    mirror = MirrorHealth("a", "a")
    files = [FILES[0]._replace(name=str(number), size=10) for number in range(3000)]
    plan = Plan([Offer(mirror, file, Target(10)) for file in files], 3, 0.0)
    for file in files[:100]:
        live = plan.live_offers()
        assert len(live) == ACTIVE_FILES and live[0].file == file
        plan.finish(file)


@pytest.mark.parametrize("seed", range(60))
def test_one_working_mirror_is_enough(seed):
    dice = random.Random(seed)
    hosts = [
        Host(
            rate=dice.choice([300, 1e5, 2e6, 9e6]),
            latency=dice.choice([0.02, 0.3, 2, math.inf]),
            rank=dice.choice([0, 0, 2]),
            ranges=dice.random() < 0.7,
            cut=dice.choice([math.inf, math.inf, 300_000]),
            slow_from=dice.choice([math.inf, math.inf, 0.5]),
            slow_rate=dice.choice([0, 200]),
        )
        for _ in range(dice.randint(1, 4))
    ]
    working = Host(rank=dice.choice([0, 2]), cut=dice.choice([math.inf, 300_000]))
    hosts.insert(dice.randint(0, len(hosts)), working)
    assert seconds(*hosts) < 90
    assert all(host.peak <= 6 for host in hosts)
