"""From the ranges that arrive to stored files: a partial file for each target, its hash, and who is to blame."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from .. import limits, store
from ..catalog import File
from ..errors import DataError
from ..files import walk
from ..files.entry import Entry
from . import Destination
from .faults import Fault, FaultKind
from .forms import Form, largest_size
from .names import NameIndex
from .partial import Partial, path_for
from .plan import Plan
from .spans import Span
from .state import Offer, Target

EARLIER_RUN = "an earlier run"


class Assembly:
    """The targets of one download, and their partial files."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._outcome = destination.outcome
        self._targets: dict[Path, Target] = {}
        self._partials: dict[Target, Partial] = {}
        self._open: set[Target] = set()
        self._doubted: dict[Target, list[Span]] = defaultdict(list)  # thrown away after a failed hash
        self._zips: dict[Target, tuple[dict[str, Entry], NameIndex]] = {}  # the members of each whole zip

    def target_for(self, file: File, form: Form) -> Target:
        """The one target for this form of a file, whichever mirror has it."""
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
            if target in wanted and target.sized and target.held.size:
                partial.release()
            else:
                partial.delete()

    # A complete target

    def adopt(self, file: File, form: Form, target: Target) -> Fault | None:
        """Store a file from its complete target, or return why not. It changes nothing that requests use."""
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
                return Fault(FaultKind.MISSING, "its zip does not have it")
            entry = members[candidates[0]]
        return self._destination.adopt(file, entry)

    def _members(self, target: Target, archive: Entry) -> tuple[dict[str, Entry], NameIndex]:
        if target not in self._zips:
            members = {member.inner: member for member in walk.archive(archive)}
            self._zips[target] = members, NameIndex(members)
        return self._zips[target]

    def credit(self, file: File, target: Target) -> None:
        """Record who supplied a file that has been stored, and who is now proven to have sent wrong bytes."""
        sizes: Counter[str] = Counter()
        for span in target.held:
            sizes[span.source or EARLIER_RUN] += span.stop - span.start
        self._outcome.suppliers[file] = dict(sizes)
        for mirror in sizes:
            self._outcome.faults.pop((mirror, file), None)
        for span in self._doubted.pop(target, []):
            if span.source and not self.partial(target).is_intact(span):  # it differs from the right bytes
                self._outcome.faults[span.source, file] = Fault(FaultKind.WRONG_CONTENT, store.mismatch(file, []))

    def reject(self, plan: Plan, offers: Sequence[Offer], target: Target, fault: Fault) -> None:
        """Have a target fetched again that did not give these offers' file."""
        suppliers = target.held.sources()
        if target in self._zips and all({offer.mirror.name} == suppliers for offer in offers):
            # The zip is this mirror's own, and its other members may be right.
            for offer in offers:
                offer.fault = fault
            return
        self._zips.pop(target, None)
        partial = self.partial(target)
        if not all(partial.is_intact(span) for span in target.held if span.source):
            partial.go_private()  # another process changed it, so no mirror is to blame
        self._doubted[target] += plan.mismatched(target, fault)
