"""The download policy in simulated time: no sockets, threads or clock."""

import math
import random
from dataclasses import dataclass

import pytest
from mnistctl.download.state import MirrorHealth, Offer, Target

from mnistctl import catalog
from mnistctl.download.faults import Fault, FaultKind, TransientError
from mnistctl.download.plan import Plan

FILES = catalog.get("mnist").files
TOTAL = sum(file.size for file in FILES)
STEP = 0.02


@dataclass
class Host:
    rate: float = 2e6
    latency: float = 0.1
    rank: int = 0
    ranges: bool = True
    corrupt: bool = False
    cut: float = math.inf
    trickles_from: float = math.inf
    sent: int = 0
    peak: int = 0
    first_asked: float = math.inf
    blamed: bool = False


def simulate(*hosts, timeout=10):
    """Returns the simulated seconds until all files were right, or None if the plan gave up."""
    targets = {file: Target(file.size) for file in FILES}
    healths = {MirrorHealth(str(i), str(i)): host for i, host in enumerate(hosts)}
    offers = [Offer(health, f, targets[f], host.rank) for health, host in healths.items() for f in FILES]
    plan, now, cursors = Plan(offers, 3, 0.0), 0.0, {}
    while plan.has_work(now):
        assert now < 2000
        for request in plan.assign(now):
            host = healths[request.mirror]
            cursors[request] = [request.position if host.ranges else 0, 0]
            host.first_asked = min(host.first_asked, now)
            host.peak = max(host.peak, sum(other.mirror is request.mirror for other in plan.requests))
        now += STEP
        for request in list(plan.requests):
            host, cursor = healths[request.mirror], cursors[request]
            if request.answered_at is None and now - request.started_at >= host.latency:
                plan.answered(request, host.ranges, now)
            elif request.answered_at is not None and request.remaining:
                size = min(int((host.rate if now < host.trickles_from else 200) * STEP), request.stop - cursor[0])
                size = min(size, host.cut + 1)
                plan.received(request, cursor[0], bytes(size), now, lambda offset, data: None)
                cursor[0], cursor[1], host.sent = cursor[0] + size, cursor[1] + size, host.sent + size
            if request.answered_at is not None and not request.remaining:
                plan.ended(request, now)
            elif now - request.heard_at > timeout or cursor[1] > host.cut:
                plan.ended(request, now)
                plan.failed(request, TransientError(FaultKind.UNREACHABLE, "cut or silent"), now)
        for file in {offer.file for offer in plan.backlog.live() if targets[offer.file].held.size == offer.file.size}:
            if any(hosts[int(span.source)].corrupt for span in targets[file].held):
                plan.mismatched(targets[file], Fault(FaultKind.WRONG_CONTENT, "wrong bytes"))
            else:
                plan.backlog.finish(file)
    for health, host in healths.items():
        host.blamed = health.sent_wrong_bytes
    return None if list(plan.backlog) else now


def test_healthy_mirrors_share_the_work_and_nothing_comes_twice():
    hosts = Host(), Host()
    assert simulate(*hosts) < 1.0
    assert all(host.peak == 6 and host.sent > TOTAL / 3 for host in hosts)
    assert sum(host.sent for host in hosts) == TOTAL


def test_the_faster_mirror_does_most_of_the_work():
    slow, fast = Host(rate=2e5), Host()
    assert simulate(slow, fast) < 1.8
    assert fast.sent > 4 * slow.sent


@pytest.mark.parametrize("first", [{"latency": math.inf}, {"rate": 200}], ids=["silent", "trickling"])
def test_a_lagging_mirror_is_overtaken_long_before_any_timeout(first):
    assert simulate(Host(**first), Host()) < 1.6


def test_the_next_rank_is_left_alone_while_the_first_works():
    later = Host(rank=2)
    assert simulate(Host(rate=1e5, latency=0.4), Host(latency=math.inf), later)
    assert later.first_asked == math.inf


@pytest.mark.parametrize("first", [{"latency": math.inf}, {"rate": 5000}], ids=["silent", "crawling"])
def test_the_next_rank_joins_when_the_first_crawls(first):
    later = Host(rank=2)
    assert simulate(Host(**first), later) < 5
    assert later.first_asked >= 2


def test_a_fast_mirror_that_turns_into_a_trickle_gives_way_to_a_slow_one():
    assert simulate(Host(rate=4e6, trickles_from=0.4), Host(rate=1e5)) < 15


def test_a_mirror_that_cuts_at_once_does_not_hold_up_a_distant_one():
    assert simulate(Host(latency=0.01, cut=1400), Host(latency=1.5)) < 1.5 * simulate(Host(latency=1.5))


def test_a_slow_last_mirror_is_kept():
    assert simulate(Host(latency=math.inf), Host(rate=20_000, latency=3))


def test_dead_mirrors_in_every_rank_are_given_up_within_a_minute():
    hosts = [Host(latency=math.inf, rank=rank) for rank in (0, 0, 2, 3)]
    assert simulate(*hosts) is None
    assert max(host.first_asked for host in hosts) < 7


def test_a_mirror_without_ranges_is_asked_once_for_each_file():
    host = Host(ranges=False)
    assert simulate(host)
    assert host.sent == TOTAL


def test_a_mirror_that_refused_is_asked_again_only_once_its_requests_have_ended():
    mirror = MirrorHealth("a", "a", latency=0.1)
    plan = Plan([offer := Offer(mirror, FILES[0], Target(FILES[0].size), 0)], 3, 0.0)
    [request] = plan.assign(0.0)
    offer.fault = Fault(FaultKind.REFUSED, "HTTP 403")
    assert plan.has_work(0.1) and not plan.backlog.live()
    plan.ended(request, 0.2)
    assert plan.has_work(0.2) and not plan.assign(0.2)
    assert len(plan.assign(1.0)) == 1


@pytest.mark.parametrize("seed", range(60))
def test_one_sound_mirror_is_enough_and_is_never_blamed(seed):
    dice = random.Random(seed)
    hosts = [
        Host(
            dice.choice([300, 1e5, 2e6, 9e6]),
            dice.choice([0.02, 0.3, 2, math.inf]),
            dice.choice([0, 0, 2]),
            dice.random() < 0.7,
            dice.random() < 0.6,
            dice.choice([math.inf, math.inf, 300_000]),
            dice.choice([math.inf, math.inf, 0.5]),
        )
        for _ in range(dice.randint(1, 4))
    ]
    sound = Host(rank=dice.choice([0, 2]), cut=dice.choice([math.inf, 300_000]))
    hosts.insert(dice.randint(0, len(hosts)), sound)
    assert simulate(*hosts) < 90
    assert all(host.peak <= 6 and (host.corrupt or not host.blamed) for host in hosts)
