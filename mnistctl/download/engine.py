"""Running a plan: a thread for each request, and one lock around everything that they share.

The threads are daemons and are never joined, because nothing can interrupt DNS or a connect.
"""

import math
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ..catalog import File
from ..catalog.mirrors import Mirror, is_remote
from . import Destination, explain
from .assembly import Assembly
from .faults import MirrorError, MirrorUnusableError, TransientError
from .forms import Form, OtherForm, expected_size
from .http import Client, Reply
from .network import host_of
from .plan import Plan
from .route import FolderRoute, RemoteFolder, Route
from .state import MirrorHealth, Offer, Request, Target

if TYPE_CHECKING:
    from .remote_zip import RemoteZip

TICK = 0.025  # the longest that the plan goes without being consulted
GRACE = 1.0  # seconds after the timeout, in which a socket can still report it with more detail


class Download:
    """Fetches files from the mirrors that are URLs, into a destination."""

    def __init__(
        self, mirrors: Sequence[Mirror], files: Sequence[File], destination: Destination, timeout: float, retries: int
    ) -> None:
        self._outcome = destination.outcome
        self._events = destination.events
        self._timeout = timeout
        self._client = Client(timeout)
        self._assembly = Assembly(destination)
        self._changed = threading.Condition()
        self._replies: dict[Request, Reply] = {}
        self._crash: BaseException | None = None  # an error in a thread that is not a mirror's doing

        self.health: dict[tuple[str, str], MirrorHealth] = {}  # by mirror and host
        self._folders: dict[tuple[str, str], RemoteFolder] = {}  # by address and dataset
        self._zips: dict[str, RemoteZip] = {}
        self._routes: dict[Offer, Route] = {}
        for mirror in mirrors:
            for file in files:
                if is_remote(address := mirror.addresses.get(file.dataset, "")):
                    self._add_offer(mirror, address, file)
        self.plan = Plan(self._routes, retries, time.monotonic())
        self._bytes_stored = 0
        self._bytes_wanted = sum(map(expected_size, files))

    def _add_offer(self, mirror: Mirror, address: str, file: File) -> None:
        host = host_of(address)
        health = self.health.setdefault((mirror.name, host), MirrorHealth(mirror.name, host))
        is_zip = urlsplit(address).path.lower().endswith(".zip")
        route: Route
        if is_zip:
            from .remote_zip import RemoteZip, ZipRoute

            route = ZipRoute(self._zips.setdefault(address, RemoteZip(address)), file)
        else:
            folder = self._folders.setdefault((address, file.dataset), RemoteFolder(address, mirror.origin))
            route = FolderRoute(folder, file)
        target = self._assembly.target_for(file, route.form)
        self._routes[Offer(health, file, target, mirror.rank, repacked=is_zip)] = route

    # The main thread

    def run(self, time_limit: float = math.inf) -> None:
        """Store what can be had within `time_limit` seconds, and note the rest in the outcome."""
        deadline = time.monotonic() + time_limit
        with self._changed:
            try:
                while time.monotonic() < deadline and self.plan.has_work(time.monotonic()):
                    self._step(time.monotonic())
                    if not self._store_complete_files():
                        self._changed.wait(TICK)
                    if self._crash:
                        raise self._crash
            finally:
                self._finish()

    def _step(self, now: float) -> None:
        plan = self.plan
        for request in list(plan.requests):
            # The socket's own timeout covers neither DNS nor a host with many addresses.
            if now - request.heard_at > self._timeout + GRACE:
                self._end(request, explain.silence(self._timeout))
        for request in plan.assign(now):
            start, stop = request.position, request.stop
            self._events.detail(f"{request.mirror.name}: {request.offer.file.name}, bytes {start:,} to {stop:,}")
            threading.Thread(target=self._work, args=(request, start, stop), daemon=True).start()
        for request in list(self._replies):
            if not request.remaining or request not in plan.requests:
                self._replies.pop(request).interrupt()
        live = plan.backlog.live()
        self._assembly.save(active={offer.target for offer in live})
        self._report_progress(live)

    def _report_progress(self, live: Sequence[Offer]) -> None:
        furthest: dict[File, Target] = {}
        for offer in sorted(live, key=lambda offer: (-offer.target.held.size, offer.priority)):
            furthest.setdefault(offer.file, offer.target)
        targets = set(furthest.values())
        held = sum(target.held.size for target in targets)
        # Another form of a file has another size than was expected.
        correction = sum(target.size for target in targets) - sum(map(expected_size, furthest))
        done = self._bytes_stored + held
        self._events.progress("fetching", done, self._bytes_stored + self._bytes_wanted + correction, "B")

    def _store_complete_files(self) -> bool:
        """Hash each target that is complete, and store its file or have it fetched again. Returns if there was any."""
        complete: dict[tuple[File, Target], list[Offer]] = {}
        for offer in self.plan.backlog.live():
            if offer.target.complete:
                complete.setdefault((offer.file, offer.target), []).append(offer)
        forms = {key: self._routes[offers[0]].form for key, offers in complete.items()}
        for (file, target), offers in complete.items():
            if target.complete and file not in self._outcome.stored:
                self._store(file, forms[file, target], target, offers)
        return bool(complete)

    def _store(self, file: File, form: Form, target: Target, offers: Sequence[Offer]) -> None:
        partial = self._assembly.partial(target)
        with self._unlocked():  # nothing is written to a complete target, and other files can go on arriving
            fault = self._assembly.adopt(file, form, target)
        if fault:
            self._assembly.reject(self.plan, offers, target, fault)
            self._record_faults(offers)
            return
        self._record_faults(self.plan.backlog.finish(file))
        self._assembly.credit(file, target)
        self._bytes_wanted -= expected_size(file)
        self._bytes_stored += expected_size(file) if form.whole_zip else target.size
        if not form.whole_zip:
            self.plan.cancel_requests_for(target)
            partial.delete()

    @contextmanager
    def _unlocked(self) -> Iterator[None]:
        try:
            self._changed.release()
            yield
        finally:
            self._changed.acquire()

    def _record_faults(self, offers: Iterable[Offer]) -> None:
        for offer in offers:
            if offer.fault:
                self._outcome.faults[offer.mirror.name, offer.file] = offer.fault

    def _finish(self) -> None:
        self.plan.requests.clear()
        for reply in self._replies.values():
            reply.interrupt()
        self._client.close()
        self._record_faults(self.plan.backlog)
        self._assembly.close(wanted={offer.target for offer in self.plan.backlog})
        self._events.progress("fetching", 1, 1, "B")

    # Each request's thread

    def _work(self, request: Request, start: int, stop: int) -> None:
        error: BaseException | None = None
        try:
            self._transfer(request, start, stop)
        except BaseException as raised:
            error = raised
        with self._changed:
            self._replies.pop(request, None)
            if request in self.plan.requests:
                self._end(request, error)
                self._changed.notify()

    def _transfer(self, request: Request, start: int, stop: int) -> None:
        route = self._routes[request.offer]
        form = route.form
        with closing(route.open(self._client, start, stop)) as reply:
            reply.peek()
            with self._changed:
                self._replies[request] = reply
                request.mirror.host = reply.host  # redirects can lead several mirrors to one
                self.plan.answered(request, _honours_range(reply, form, start, stop), time.monotonic())
                self._changed.notify()
            offset = reply.start - form.offset
            for data in reply.chunks():
                if not self._receive(request, offset, data):
                    return
                offset += len(data)
        with self._changed:
            if not request.remaining or request not in self.plan.requests:
                return
            if request.target.sized or not request.position:
                raise explain.cut()
            self.plan.reached_end(request)

    def _receive(self, request: Request, offset: int, data: bytes) -> bool:
        """Hand bytes to the plan. Returns whether the request wants more."""
        with self._changed:
            if request not in self.plan.requests:
                return False
            if request.remaining and offset > request.position:
                raise explain.wrong_range()
            self.plan.received(request, offset, data, time.monotonic(), self._assembly.partial(request.target).write)
            if not request.remaining:
                self._replies.pop(request, None)  # its connection may serve the next request
            return bool(request.remaining)

    def _end(self, request: Request, error: BaseException | None) -> None:
        now = time.monotonic()
        self.plan.ended(request, now)
        we_hung_up = not request.remaining and request.answered_at is not None
        if isinstance(error, OtherForm):
            self._switch_form(request, error.form)
        elif not isinstance(error, MirrorError):
            self._crash = self._crash or error
        elif not we_hung_up:
            self._fail(request, error, now)

    def _switch_form(self, request: Request, form: Form) -> None:
        offer = request.offer
        if offer.target is not request.target:  # another request has found that out already
            return
        self._routes[offer].form = form
        offer.target = self._assembly.target_for(offer.file, form)
        if offer.file.size:  # mirrors that have the pinned bytes go first
            offer.repacked = True

    def _fail(self, request: Request, error: MirrorError, now: float) -> None:
        offer = request.offer
        if not request.gained:
            self._events.detail(f"{offer.mirror.name}: {offer.file.name}: {error.fault.reason}")
            self._outcome.faults[offer.mirror.name, offer.file] = error.fault
        if isinstance(error, TransientError):
            self.plan.failed(request, error, now)
        elif isinstance(error, MirrorUnusableError):
            self.plan.drop(offer.mirror, error.fault)
        else:
            offer.fault = error.fault


def _honours_range(reply: Reply, form: Form, start: int, stop: int) -> bool | None:
    """What a reply shows about its server. All of a file, in answer to a request for all of it, shows nothing."""
    if reply.ranged:
        return True
    asked_for_all = form.size is None or (start, stop) == (0, form.size)
    return None if asked_for_all and not form.member else False
