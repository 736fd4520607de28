"""Making sure that files are in the root: deciding what is needed, then asking the mirrors."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .. import catalog, store
from ..catalog import Dataset, File
from ..download import RETRIES, TIMEOUT, Destination, Outcome
from ..errors import LocalError, UsageError
from ..events import Events
from ..files.entry import Entry
from ..store import State
from ..store.unfinished import PART

if TYPE_CHECKING:
    from ..catalog.mirrors import Mirror

StrPath = str | os.PathLike[str]
_NO = ("", "0", "false", "no", "off")


class FetchOptions(NamedTuple):
    """Where datasets are kept, and where they may come from."""

    root: Path
    mirrors: Sequence[str] = ()
    mirrors_file: Path | None = None
    offline: bool = False
    timeout: float = TIMEOUT
    retries: int = RETRIES
    mirrors_named: bool = True  # `mirrors` were given for this command, and not by the environment

    @classmethod
    def of(
        cls,
        root: StrPath | None = None,
        mirror: StrPath | Sequence[StrPath] = (),
        mirrors_file: StrPath | None = None,
        offline: bool = False,
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
    ) -> FetchOptions:
        """From options, with the environment's variables for those not given."""
        named = [os.fspath(value) for value in ([mirror] if isinstance(mirror, str | os.PathLike) else mirror)]
        mirrors_file = mirrors_file or os.environ.get("MNISTCTL_MIRRORS_FILE")
        return cls(
            root=store.root(root),
            mirrors=named or _split_list(os.environ.get("MNISTCTL_MIRROR", "").strip()),
            mirrors_file=Path(mirrors_file) if mirrors_file else None,
            offline=offline or os.environ.get("MNISTCTL_OFFLINE", "").strip().lower() not in _NO,
            timeout=timeout,
            retries=retries,
            mirrors_named=bool(named),
        )

    def mirrors_for(self, datasets: Sequence[Dataset]) -> list[Mirror]:
        """The mirrors to ask for these datasets, best first."""
        from ..catalog import mirrors

        return mirrors.select(datasets, self.mirrors, self.mirrors_file, self.mirrors_named)


def _split_list(text: str) -> list[str]:
    """The values between spaces and commas. A path may hold either, and a password or a query may hold commas."""
    if os.path.exists(text):
        return [text]
    may_hold_commas = "@" in text or "?" in text
    separator = r"[\s,]*\s[\s,]*|,(?=https?://)" if may_hold_commas else r"[\s,]+"
    return [value for value in re.split(separator, text) if value]


def distinct(datasets: Iterable[Dataset]) -> list[Dataset]:
    """Each dataset once. Two different ones cannot share a name, because they would share a folder."""
    by_name: dict[str, Dataset] = {}
    for dataset in datasets:
        first = by_name.setdefault(dataset.name.casefold(), dataset)
        if first.files != dataset.files:
            raise UsageError(
                f"{first.argument} and {dataset.argument} are both called {dataset.name}",
                'give one another name, with name = "..."',
            )
    return list(by_name.values())


def fetch(files: Sequence[File], options: FetchOptions, events: Events, force: bool = False) -> Outcome:
    """Store these files of built-in datasets."""
    datasets = [catalog.get(name) for name in dict.fromkeys(file.dataset for file in files)]
    return fetch_files(files, datasets, options, events, force)


def fetch_dataset(
    dataset: Dataset, splits: Collection[str], options: FetchOptions, events: Events, force: bool = False
) -> Outcome:
    """Store the files that these splits need, or all. A dataset file's own folder and mirrors are asked too."""
    return fetch_files(dataset.select(splits), [dataset], options, events, force)


def fetch_files(
    files: Sequence[File], datasets: Sequence[Dataset], options: FetchOptions, events: Events, force: bool = False
) -> Outcome:
    """Store these files of these datasets. If they are there already, this takes no network, no lock and no write.

    `force` lets a sound IDX file with other content be replaced.
    """
    destination = Destination(options.root, events, force)
    outcome = destination.outcome
    files = list(dict.fromkeys(files))
    missing = _note_stored(files, destination)
    if not missing:
        return outcome

    _check_names(missing)
    store.check_inside(options.root, missing)
    locked = {file.dataset for file in missing}
    with store.locked(options.root, locked, events):
        missing = _note_stored(missing, destination)  # whoever held the lock may have fetched them
        if missing:
            names = {file.dataset for file in missing}
            _ask_mirrors(missing, [dataset for dataset in datasets if dataset.name in names], options, destination)
        fetched = [file for file in missing if file in outcome.stored]
        # Not only what was fetched now: a killed run may have stored a file and left its part.
        stored = [file for file in outcome.stored if file.dataset in locked]
        store.sweep(options.root, stored, finished=len(fetched) == len(missing))

    from . import fetch_report

    if failed := [file for file in missing if file not in outcome.stored]:
        raise fetch_report.failure(failed, datasets, outcome, options.root, options.offline)
    fetch_report.note_success(outcome, events)
    return outcome


def _note_stored(files: Sequence[File], destination: Destination) -> list[File]:
    """Note the files that have a good copy in the outcome, and return the others."""
    root, events = destination.root, destination.events
    missing = []
    for file in files:
        copies = list(store.copies(root, file))
        good = [copy.path for copy in copies if copy.state is State.GOOD]
        if not good:
            missing.append(file)
            if not destination.force:
                _refuse_foreign(copies, file)
            continue
        destination.outcome.stored[file] = good[-1]  # unpacked if there is a choice, which is quicker to read
        for copy in copies:
            if copy.state not in (State.WRONG, State.FOREIGN):
                continue
            if destination.force:
                store.make_room(root, file, good[0], events, force=True)
            else:
                events.warn(f"{copy.path} is not {file}; it is kept, and not used (fetch --force clears it away)")
    return missing


def _refuse_foreign(copies: Sequence[store.Copy], file: File) -> None:
    """Someone's programs may be reading that dataset, and would go on with ours without noticing."""
    for copy in copies:
        if copy.state is State.FOREIGN:
            raise LocalError(
                f"{copy.path} is well formed, but is not {file}",
                "move it away, or replace it with: mnistctl fetch --force",
            )


def _check_names(files: Sequence[File]) -> None:
    for file in files:
        if file.name.lower().endswith(PART):
            raise UsageError(f"{file.path}: in a root, {PART} marks an unfinished download", "rename the file")


def _ask_mirrors(
    files: Sequence[File], datasets: Sequence[Dataset], options: FetchOptions, destination: Destination
) -> None:
    """Try folders and archives, then URLs. The package is last, so that a mirror listed for the sample is used."""
    from ..catalog.mirrors import PACKAGE, is_remote

    mirrors = options.mirrors_for(datasets)
    _create_empty_files(files, destination)
    for mirror in mirrors:
        if mirror != PACKAGE:
            _copy_from(mirror, files, destination)

    served = {name for mirror in mirrors for name, address in mirror.addresses.items() if is_remote(address)}
    wanted = [file for file in files if file.dataset in served and file not in destination.outcome.stored]
    if wanted and not options.offline:
        from ..download.engine import Download

        for file in wanted:
            store.resume_cut_copy(options.root, file)
        Download(mirrors, wanted, destination, options.timeout, options.retries).run()

    if PACKAGE in mirrors:
        _copy_from(PACKAGE, files, destination)


def _create_empty_files(files: Sequence[File], destination: Destination) -> None:
    """An empty file needs no mirror, and has no range to ask for."""
    for file in files:
        if file.size == 0:
            if destination.adopt(file, Entry(file.name, file.name, 0, lambda: io.BufferedReader(io.BytesIO()))):
                raise UsageError(f"{file.path} is pinned with size 0, but not with the SHA-256 of an empty file")
            destination.outcome.suppliers[file] = {}


def _copy_from(mirror: Mirror, files: Sequence[File], destination: Destination) -> None:
    """Store the missing files that this mirror has in a folder or an archive."""
    from ..catalog.mirrors import is_remote

    for address in dict.fromkeys(mirror.addresses.values()):
        if is_remote(address):
            continue
        from ..download.local import LocalMirror

        missing = [file for file in files if file not in destination.outcome.stored]
        wanted = [file for file in missing if mirror.addresses.get(file.dataset) == address]
        LocalMirror(mirror, address).fetch(wanted, destination)
