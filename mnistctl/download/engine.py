"""Running a plan: a thread for each piece, and one lock around everything that the threads share.

The threads are daemons and are never joined, because nothing can interrupt a DNS look-up or a connect.
"""

import math
import threading
import time
from collections import defaultdict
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
from .offers import LONGEST_PAUSE, MirrorHealth, Offer
from .pieces import Piece
from .plan import Plan
from .remote_folder import FolderRoute, RemoteFolder
from .session import host_of
from .target import Target

if TYPE_CHECKING:
    from .remote_zip import RemoteZip, ZipRoute

TICK = 0.025  # the longest time between two steps of the plan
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
        self._replies: dict[Piece, Reply] = {}
        self._crash: BaseException | None = None  # an error in a thread that no mirror caused
        self._announced_until = 0.0  # the end of the last wait that the user was told about

        self.health: dict[tuple[str, str], MirrorHealth] = {}  # by mirror and host
        self._folders: dict[tuple[str, str], RemoteFolder] = {}  # by address and dataset
        self._zips: dict[str, RemoteZip] = {}
        self._routes: dict[Offer, FolderRoute | ZipRoute] = {}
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
        route: FolderRoute | ZipRoute
        if is_zip:
            from . import remote_zip

            route = remote_zip.ZipRoute(self._zips.setdefault(address, remote_zip.RemoteZip(address)), file)
        else:
            folder = self._folders.setdefault((address, file.dataset), RemoteFolder(address, mirror.origin, file))
            health.finding_layout |= len(folder.subfolders) > 1
            route = FolderRoute(folder, file)
        target = self._assembly.target_for(file, route.form)
        self._routes[Offer(health, file, target, mirror.rank, repacked=is_zip)] = route

    # The main thread

    def run(self, time_limit: float = math.inf) -> None:
        """Store the files that arrive within `time_limit` seconds, and record in the outcome why others did not."""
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
        for piece in list(plan.pieces):
            # The socket's own timeout covers neither DNS nor a host with many addresses.
            if now - piece.heard_at > self._timeout + GRACE:
                self._end(piece, explain.silence(self._timeout))
        for piece in plan.assign(now):
            start, stop = piece.position, piece.stop
            self._events.detail(f"{piece.mirror.name}: {piece.offer.file.name}, bytes {start:,} to {stop:,}")
            threading.Thread(target=self._work, args=(piece, start, stop), daemon=True).start()
        for piece in list(self._replies):
            if not piece.remaining or piece not in plan.pieces:
                self._replies.pop(piece).interrupt()
        live = plan.live_offers()
        self._assembly.save(active={offer.target for offer in live})
        self._report_progress(live)
        if live and not plan.pieces:
            self._announce_wait(min((offer.mirror for offer in live), key=lambda mirror: mirror.paused_until), now)

    def _report_progress(self, live: Sequence[Offer]) -> None:
        furthest: dict[File, Target] = {}
        for offer in sorted(live, key=lambda offer: -offer.target.arrived):
            furthest.setdefault(offer.file, offer.target)
        targets = set(furthest.values())
        # Another form of a file has another size than was expected.
        correction = sum(target.size for target in targets) - sum(map(expected_size, furthest))
        done = self._bytes_stored + sum(target.arrived for target in targets)
        self._events.progress("fetching", done, self._bytes_stored + self._bytes_wanted + correction, "B")

    def _announce_wait(self, mirror: MirrorHealth, now: float) -> None:
        """Explain a long wait, which would look like a hang."""
        if now > self._announced_until and mirror.paused_until - now > LONGEST_PAUSE:
            self._announced_until = mirror.paused_until
            self._events.note(f"waiting {mirror.paused_until - now:.0f} s, as the mirror {mirror.name} asks")

    def _store_complete_files(self) -> bool:
        """Hash each complete target, and store its file or fetch it again. Returns whether there was any."""
        complete: dict[tuple[File, Target], list[Offer]] = defaultdict(list)
        for offer in self.plan.live_offers():
            if offer.target.complete:
                complete[offer.file, offer.target].append(offer)
        forms = {key: self._routes[offers[0]].form for key, offers in complete.items()}
        for (file, target), offers in complete.items():
            if target.complete and file not in self._outcome.stored:
                self._store(file, forms[file, target], target, offers)
        return bool(complete)

    def _store(self, file: File, form: Form, target: Target, offers: Sequence[Offer]) -> None:
        partial = self._assembly.partial(target)
        self.plan.cancel_pieces_of(target)
        with self._unlocked():  # other files go on arriving
            fault = self._assembly.adopt(file, form, target)
        if fault:
            self._assembly.reject(file, target, [offer for offer in offers if offer.target is target], fault)
            self._record_faults(offers)
            return
        self._record_faults(self.plan.finish(file))
        self._assembly.credit(file, target)
        self._bytes_wanted -= expected_size(file)
        self._bytes_stored += expected_size(file) if form.whole_zip else target.size
        if not form.whole_zip:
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
        self.plan.pieces.clear()
        for reply in self._replies.values():
            reply.interrupt()
        self._client.close()
        self._record_faults(self.plan.all_offers())
        self._assembly.close(wanted={offer.target for offer in self.plan.all_offers()})
        self._events.progress("fetching", 1, 1, "B")

    # The thread of each piece

    def _work(self, piece: Piece, start: int, stop: int) -> None:
        error: BaseException | None = None
        try:
            self._transfer(piece, start, stop)
        except BaseException as raised:
            error = raised
        with self._changed:
            self._replies.pop(piece, None)
            if piece in self.plan.pieces:
                self._end(piece, error)
                self._changed.notify()

    def _transfer(self, piece: Piece, start: int, stop: int) -> None:
        route = self._routes[piece.offer]
        form = route.form
        asks_for_part = bool(form.member) or (form.size is not None and (start, stop) != (0, form.size))
        with closing(route.open(self._client, start, stop)) as reply:
            reply.peek()
            with self._changed:
                self._replies[piece] = reply
                piece.mirror.host = reply.host  # redirects can lead several mirrors to one host
                self.plan.answered(piece, asks_for_part and not reply.ranged, time.monotonic())
                self._changed.notify()
            offset = reply.start - form.offset
            for data in reply.chunks():
                if not self._receive(piece, offset, data):
                    return
                offset += len(data)
        with self._changed:
            if not piece.remaining or piece not in self.plan.pieces:
                return
            if piece.target.sized or not piece.position:
                raise explain.cut()
            self.plan.reached_end(piece)

    def _receive(self, piece: Piece, offset: int, data: bytes) -> bool:
        """Give bytes to the plan. Returns whether the piece needs more."""
        with self._changed:
            if piece not in self.plan.pieces:
                return False
            if piece.remaining and offset > piece.position:
                raise explain.wrong_range()
            self.plan.received(piece, offset, data, time.monotonic(), self._assembly.partial(piece.target).write)
            if not piece.remaining:
                self._replies.pop(piece, None)  # not to be interrupted: its connection may serve the next piece
            return bool(piece.remaining)

    def _end(self, piece: Piece, error: BaseException | None) -> None:
        now = time.monotonic()
        self.plan.ended(piece, now)
        we_hung_up = piece.meter and not piece.remaining
        if isinstance(error, OtherForm):
            self._switch_form(piece, error.form)
        elif not isinstance(error, MirrorError):
            self._crash = self._crash or error
        elif not we_hung_up:
            self._fail(piece, error, now)

    def _switch_form(self, piece: Piece, form: Form) -> None:
        offer = piece.offer
        if offer.target is not piece.target:  # another piece has switched it already
            return
        self._routes[offer].form = form
        offer.target = self._assembly.target_for(offer.file, form)
        if offer.file.size:  # mirrors that have the pinned bytes go first
            offer.repacked = True

    def _fail(self, piece: Piece, error: MirrorError, now: float) -> None:
        offer = piece.offer
        if not piece.gained:
            self._events.detail(f"{offer.mirror.name}: {offer.file.name}: {error.fault.reason}")
            self._outcome.faults[offer.mirror.name, offer.file] = error.fault
        if isinstance(error, TransientError):
            self.plan.failed(piece, error, now)
        elif isinstance(error, MirrorUnusableError):
            self.plan.drop(offer.mirror, error.fault)
        else:
            offer.fault = error.fault
