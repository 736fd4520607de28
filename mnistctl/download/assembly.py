"""Turning complete downloads into stored files, and finding the mirror at fault when a hash is wrong.

A mirror is blamed only with proof: it supplied every byte of a wrong copy, or its bytes differ from the right copy.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from .. import limits, store
from ..catalog import File
from ..errors import DataError
from ..files import walk
from ..files.entry import Entry
from . import Destination
from .faults import Fault, FaultKind
from .forms import Form, largest_size
from .lookup import NameIndex
from .offers import Offer
from .partial import Partial, path_for, private_path
from .target import Span, Target

EARLIER_RUN = "an earlier run"


class Assembly:
    """The targets of one download, and their partial files."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._outcome = destination.outcome
        self._targets: dict[Path, Target] = {}
        self._partials: dict[Target, Partial] = {}
        self._open: set[Target] = set()
        self._suspects: dict[tuple[File, int], list[Span]] = defaultdict(list)  # of wrong copies, by file and size
        self._zips: dict[Target, tuple[dict[str, Entry], NameIndex]] = {}  # the members of each whole zip

    def target_for(self, file: File, form: Form) -> Target:
        """The target for this form of a file. All mirrors that have the form share it."""
        path = path_for(self._destination.root, file, form)
        if path not in self._targets:
            limit = limits.REMOTE_ZIP_BYTES if form.whole_zip else largest_size(file)
            target = Target(form.size) if form.size else Target(limit, size_limit=limit)
            self._targets[path] = target
            self._partials[target] = Partial(path, target)
        return self._targets[path]

    def partial(self, target: Target) -> Partial:
        self._open.add(target)
        return self._partials[target]

    def save(self, active: Collection[Target]) -> None:
        """Record on disk what has arrived, and close the files of targets that are no longer active."""
        for target in list(self._open):
            if target in active:
                self._partials[target].save_index()
            else:
                self._partials[target].release()
                self._open.remove(target)

    def close(self, wanted: Collection[Target]) -> None:
        """Keep what a later run can resume, and delete the rest."""
        self._zips.clear()
        for target, partial in self._partials.items():
            if target in wanted and target.sized and target.spans:
                partial.release()
            else:
                partial.delete()

    # A complete target

    def adopt(self, file: File, form: Form, target: Target) -> Fault | None:
        """Store a file from its complete target, or return why not. Other targets may be written meanwhile."""
        entry = self._partials[target].entry("its zip" if form.whole_zip else "its copy")
        if form.member:
            from .remote_zip import unzipped

            entry = unzipped(entry, form.member)
        elif form.whole_zip:
            try:
                members, names = self._members(target, entry)
            except DataError as error:
                return Fault.of(error)
            candidates = names.candidates(file)
            if not candidates:
                return Fault(FaultKind.MISSING, "its zip does not have the file")
            entry = members[candidates[0]]
        return self._destination.adopt(file, entry)

    def _members(self, target: Target, archive: Entry) -> tuple[dict[str, Entry], NameIndex]:
        if target not in self._zips:
            members = {member.inner: member for member in walk.archive(archive)}
            self._zips[target] = members, NameIndex(members)
        return self._zips[target]

    def credit(self, file: File, target: Target) -> None:
        """Record which mirrors supplied a stored file, and which sent bytes that differ from it."""
        sizes: Counter[str] = Counter()
        for span in target.spans:
            sizes[span.source or EARLIER_RUN] += span.stop - span.start
        self._outcome.suppliers[file] = dict(sizes)
        for mirror in sizes:
            self._outcome.faults.pop((mirror, file), None)
        for span in self._suspects.pop((file, target.size), []):
            if span.source and not self.partial(target).matches(span):
                self._outcome.faults[span.source, file] = Fault(FaultKind.WRONG_CONTENT, store.mismatch(file, []))

    def reject(self, file: File, target: Target, offers: Sequence[Offer], fault: Fault) -> None:
        """The target that these offers share did not give the file. Discard the bytes that may be wrong."""
        sources = {span.source for span in target.spans}
        if target in self._zips and all({offer.mirror.name} == sources for offer in offers):
            for offer in offers:  # the zip is kept, because its other members may be right
                offer.fault = fault
            return

        self._zips.pop(target, None)
        target.size = target.size_limit or target.size
        partial = self.partial(target)
        if not all(partial.matches(span) for span in target.spans if span.source):
            partial.go_private()  # another process changed the file, so no mirror is to blame
            return
        self._suspects[file, target.size] += map(replace, target.spans)
        if None in sources:  # the bytes of an earlier run are the likeliest to be wrong
            target.keep(lambda span: span.source is not None)
        elif len(sources) > 1 and offers:
            self._take_turns(offers, target)
        else:
            target.spans.clear()
            for offer in offers:
                if offer.mirror.name in sources:
                    offer.fault = fault
                    offer.mirror.is_unreliable = True

    def _take_turns(self, offers: Sequence[Offer], shared: Target) -> None:
        """Give each mirror a copy of its own to fill. The best mirror goes first, and keeps what it has sent."""
        first, *others = sorted(offers, key=lambda offer: (offer.priority, -offer.mirror.rate))
        shared.keep(lambda span: span.source == first.mirror.name)
        for turn, offer in enumerate(others, 1):
            offer.turn = turn
            offer.target = Target(shared.size, shared.size_limit)
            self._partials[offer.target] = Partial(private_path(self._partials[shared].path), offer.target)
