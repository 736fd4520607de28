"""Running a plan: a thread for each request, and one lock around everything that they share.

The threads are daemons and are never joined, because nothing can interrupt DNS or a connect.
"""

import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from .. import limits, store
from ..catalog import File
from ..catalog.mirrors import Mirror, is_remote
from ..errors import DataError
from ..events import Events
from . import Outcome
from .http import Client, Fault, Hopeless, Passing, Reply, host_of, silence
from .partial import Partial
from .plan import Plan
from .route import Form, Moved, Route, Site, ceiling
from .spans import Span
from .state import Job, Offer, Standing, Target

TICK = 0.025
EARLIER = "an earlier run"


class Download:
    def __init__(self, root: Path, outcome: Outcome, events: Events, timeout: float, retries: int) -> None:
        self._root, self._outcome, self._events, self._timeout = root, outcome, events, timeout
        self._plan = Plan([], retries, time.monotonic())
        self._changed = threading.Condition()
        self._targets: dict[Path, Target] = {}
        self._partials: dict[Target, Partial] = {}
        self._doubted: dict[Target, list[Span]] = defaultdict(list)  # thrown away after a failed hash
        self._idle: dict[str, list[Client]] = defaultdict(list)
        self._replies: dict[Job, Reply] = {}
        self._crash: BaseException | None = None
        self.standings: dict[tuple[str, str], Standing] = {}

    def run(self, mirrors: Sequence[Mirror], files: Sequence[File], patience: float = math.inf) -> None:
        """Store what can be had within `patience` seconds, and note the rest in the outcome."""
        deadline, plan = time.monotonic() + patience, self._plan
        with self._changed:
            try:
                self._offer(mirrors, files)
                while True:
                    self._publish()
                    if self._crash:
                        raise self._crash
                    if (now := time.monotonic()) > deadline or not (plan.live or plan.second_chance(now)):
                        break
                    self._step(now)
                    self._changed.wait(TICK)
            finally:
                self._finish()

    def _offer(self, mirrors: Sequence[Mirror], files: Sequence[File]) -> None:
        sites: dict[str, Site] = defaultdict(Site)
        for mirror in mirrors:
            for file in files:
                if (address := mirror.address(file.dataset)) and is_remote(address):
                    host = host_of(address)
                    standing = self.standings.setdefault((mirror.name, host), Standing(mirror.name, host))
                    route = Route(mirror, address, file, sites[address])
                    tier = 2 * mirror.rank + route.zipped
                    self._plan.offers.append(Offer(standing, file, self._target(file, route.form), tier, route))

    def _target(self, file: File, form: Form) -> Target:
        """Mirrors that hold the same form of a file share one target, and one partial file."""
        name = file.name if not form.archive else "zip"
        if form.size != file.size or form.member or not form.size:
            name += f".{form.size or 'unsized'}" + ".zip" * bool(form.member)
        path = self._root / file.dataset / f"{name}.part"
        if path not in self._targets:
            most = limits.REMOTE_ZIP_BYTES if form.archive else ceiling(file)
            target = self._targets[path] = Target(form.size) if form.size else Target(most, most)
            self._partials[target] = Partial(path, target)
        return self._targets[path]

    def _step(self, now: float) -> None:
        plan = self._plan
        for job in list(plan.jobs):
            # The socket's own timeout covers neither DNS nor a host with many addresses.
            if now - job.heard > self._timeout + 1:
                self._end(job, silence(self._timeout))
        for job in plan.assign(now):
            self._events.detail(f"{job.mirror.name}: {job.offer.file.name}, bytes {job.at:,} to {job.stop:,}")
            idle = self._idle[job.mirror.host]
            client = idle.pop() if idle else Client(self._timeout)
            threading.Thread(target=self._work, args=(job, client, job.at, job.stop), daemon=True).start()
        for job in [job for job in self._replies if not job.left or job not in plan.jobs]:
            self._replies.pop(job).interrupt()
        for partial in self._partials.values():
            partial.save()
        self._report()

    def _report(self) -> None:
        furthest: dict[File, Target] = {}
        for offer in sorted(self._plan.live, key=lambda offer: (offer.target.held.size, -offer.tier)):
            furthest[offer.file] = offer.target
        done = sum(sum(sizes.values()) for sizes in self._outcome.suppliers.values())
        targets = set(furthest.values())
        held, size = sum(t.held.size for t in targets), sum(t.size for t in targets)
        self._events.progress("fetching", done + held, done + size, "B")

    def _work(self, job: Job, client: Client, start: int, stop: int) -> None:
        problem: BaseException | None = None
        try:
            self._transfer(job, client, start, stop)
        except BaseException as error:
            problem = error
        with self._changed:
            self._replies.pop(job, None)
            if job in self._plan.jobs:
                self._idle[job.mirror.host].append(client)
                self._end(job, problem)
                self._changed.notify()
            else:
                client.close()

    def _transfer(self, job: Job, client: Client, start: int, stop: int) -> None:
        plan, target = self._plan, job.target

        def answered(reply: Reply, ranges: bool | None) -> None:
            with self._changed:
                self._replies[job] = reply
                job.mirror.host = reply.host  # redirects can lead several mirrors to one
                plan.answered(job, ranges, time.monotonic())
                self._changed.notify()

        with closing(job.offer.route.stream(client, start, stop, answered)) as stream:
            for offset, data in stream:
                with self._changed:
                    if job not in plan.jobs:
                        return
                    if offset > job.at:
                        raise Passing("it sent the wrong range")
                    plan.received(job, offset, data, time.monotonic(), self._partials[target].write)
                    if not job.left:
                        self._replies.pop(job, None)  # its connection may serve the next request
                        return
        with self._changed:
            if job.left and not target.sized and job.at:
                target.size = job.stop = job.at
            elif job.left:
                raise Passing("the connection was cut")

    def _end(self, job: Job, problem: BaseException | None) -> None:
        plan, offer, now = self._plan, job.offer, time.monotonic()
        plan.ended(job, now)
        if not job.target.sized and job.target.held.size != job.target.size:
            job.target.held.discard(lambda span: True)
            job.gained = 0
        if isinstance(problem, Moved):
            if offer.target is job.target:
                offer.route.form = problem.form
                offer.target = self._target(offer.file, problem.form)
                offer.tier |= bool(offer.file.size)  # second to mirrors that have the pinned bytes
        elif not isinstance(problem, Fault):
            self._crash = self._crash or problem
        elif job.left or job.answered is None:  # otherwise it was we who hung up
            if not job.gained:
                self._events.detail(f"{offer.mirror.name}: {offer.file.name}: {problem.reason}")
                self._outcome.faults[offer.mirror.name, offer.file] = problem.reason
                self._outcome.hints[offer.mirror.name] = problem.hint
            if isinstance(problem, Passing):
                plan.failed(job, problem.reason, problem.wait, now)
            elif isinstance(problem, Hopeless):
                plan.drop(offer.mirror, problem.reason)
            else:
                offer.fault = problem.reason

    def _publish(self) -> None:
        """Hash each target that is complete, and store its files or have them fetched again."""
        plan = self._plan
        for target in dict.fromkeys(offer.target for offer in plan.live):
            if target.held.size < target.size:
                continue
            partial, began = self._partials[target], time.monotonic()
            reasons = {}
            for offer in {offer.file: offer for offer in plan.live if offer.target is target}.values():
                reasons[offer.file] = self._adopt(offer, partial)
            for job in plan.jobs:  # their silence meanwhile was ours
                job.heard += time.monotonic() - began
            if reason := next(filter(None, reasons.values()), ""):
                if not all(partial.intact(span) for span in target.held if span.source):
                    partial.go_private()  # another process changed it, so no mirror is to blame
                self._doubted[target] += plan.mismatched(target, reason)
                target.size = target.ceiling or target.size
        for offer in plan.offers:
            if offer.fault:
                self._outcome.faults[offer.mirror.name, offer.file] = offer.fault

    def _adopt(self, offer: Offer, partial: Partial) -> str:
        """Store the offer's file from its complete target, or return why not."""
        file, target, outcome = offer.file, offer.target, self._outcome
        reason = "its zip does not have it"
        try:
            for entry in offer.route.entries(partial.entry(file.name))[:1]:
                outcome.stored[file] = store.adopt(self._root, file, entry)
        except DataError as error:
            reason = error.message.removeprefix(file.name).lstrip(": ")
        if file not in outcome.stored:
            return reason if reason.startswith(("wrong", "its")) else f"wrong bytes: {reason}"
        sizes: Counter[str] = Counter()
        for span in target.held:
            sizes[span.source or EARLIER] += span.stop - span.start
        outcome.suppliers[file] = dict(sizes)
        for name in sizes:
            outcome.faults.pop((name, file), None)
        for span in self._doubted.pop(target, []):
            if span.source and not partial.intact(span):  # it differs from what is now known to be right
                outcome.faults[span.source, file] = f"wrong bytes: the SHA-256 is not that of {file}"
        self._plan.offers = [offer for offer in self._plan.offers if offer.file != file]
        return ""

    def _finish(self) -> None:
        self._plan.jobs.clear()
        for reply in self._replies.values():
            reply.interrupt()
        for client in (client for clients in self._idle.values() for client in clients):
            client.close()
        wanted = {offer.target for offer in self._plan.offers}
        for target, partial in self._partials.items():
            partial.close(keep=target in wanted and target.sized and target.held.size > 0)
        self._events.progress("fetching", 1, 1, "B")
