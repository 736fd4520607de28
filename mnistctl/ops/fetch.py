"""Fetching files into the root: find out which are missing, then ask the mirrors."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .. import catalog, store
from ..catalog import Dataset, File
from ..download import RETRIES, TIMEOUT, Destination, Outcome
from ..errors import FetchError, LocalError, UsageError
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


class Stored(NamedTuple):
    """Where a dataset's files are in the root."""

    folder: Path
    paths: dict[File, Path]

    @classmethod
    def of(cls, root: Path, files: Sequence[File], outcome: Outcome) -> Stored:
        """From the outcome of fetching these files of one dataset."""
        paths = {file: outcome.stored[file] for file in files}
        return cls(root / paths[files[0]].relative_to(root).parts[0], paths)


def distinct(datasets: Iterable[Dataset]) -> list[Dataset]:
    """Each version of each dataset, once."""
    return list({dataset.folder: dataset for dataset in datasets}.values())


def report_names(datasets: Sequence[Dataset]) -> list[str]:
    """What a report calls each dataset: its name, or its folder's name if two share a name."""
    names = [dataset.name for dataset in datasets]
    return [dataset.name if names.count(dataset.name) == 1 else dataset.folder for dataset in datasets]


def fetch(files: Sequence[File], options: FetchOptions, events: Events, force: bool = False) -> Outcome:
    """Store these files of built-in datasets."""
    datasets = [catalog.get(name) for name in dict.fromkeys(file.dataset for file in files)]
    return fetch_files(files, datasets, options, events, force)


def fetch_dataset(
    dataset: Dataset, splits: Collection[str], options: FetchOptions, events: Events, force: bool = False
) -> Stored:
    """Store the files that these splits need, or all. A dataset file's own folder and mirrors are asked too."""
    files = dataset.select(splits)
    return Stored.of(options.root, files, fetch_files(files, [dataset], options, events, force))


def fetch_files(
    files: Sequence[File], datasets: Sequence[Dataset], options: FetchOptions, events: Events, force: bool = False
) -> Outcome:
    """Store these files of these datasets. If they are there already, this takes no network, no lock and no write.

    `force` allows replacing a valid IDX file that has other content.
    """
    root = options.root
    destination = Destination(root, events, force)
    outcome = destination.outcome
    for dataset in datasets:
        copies = store.unversioned_copies(root, dataset, _files_of([dataset], files))
        outcome.stored |= {file: copy.path for file, copy in copies.items()}
    missing = _note_stored(_missing(dict.fromkeys(files), outcome), destination)
    if not missing:
        return outcome

    _check_names(missing)
    store.check_inside(root, missing)
    locked = {file.folder for file in missing}
    with store.locked(root, locked, events):
        missing = _note_stored(missing, destination)  # whoever held the lock may have fetched them
        for dataset in datasets:
            _copy_from_other_versions(dataset, _files_of([dataset], missing), destination)
        for group in _with_distinct_names(datasets):
            _ask_mirrors(_missing(_files_of(group, missing), outcome), group, options, destination)
        failed = _missing(missing, outcome)
        # Not only what was fetched now: a killed run may have stored a file and left its part.
        store.sweep(root, [file for file in outcome.stored if file.folder in locked], finished=not failed)

    from . import fetch_report

    if failed:
        error = fetch_report.failure(failed, datasets, outcome, root, options.offline)
        raise _with_advice_to_pin(error, datasets, failed)
    fetch_report.note_success(outcome, events)
    return outcome


def _files_of(datasets: Sequence[Dataset], files: Iterable[File]) -> list[File]:
    folders = {dataset.folder for dataset in datasets}
    return [file for file in files if file.folder in folders]


def _missing(files: Iterable[File], outcome: Outcome) -> list[File]:
    return [file for file in files if file not in outcome.stored]


def _with_distinct_names(datasets: Sequence[Dataset]) -> Iterator[list[Dataset]]:
    """The datasets in groups in which no name repeats. A mirror has one address for each name."""
    while datasets:
        group = list({dataset.name: dataset for dataset in datasets}.values())
        yield group
        datasets = [dataset for dataset in datasets if dataset not in group]


def _with_advice_to_pin(error: FetchError, datasets: Sequence[Dataset], failed: Sequence[File]) -> FetchError:
    """If some of the data lies beside a dataset file, the missing files were probably changed or moved there."""
    for dataset in datasets:
        if _files_of([dataset], failed) and any(map(os.path.isfile, dataset.originals().values())):
            hint = f"{error.hint}; if you changed the data on purpose, run: {dataset.pin_command}"
            return FetchError(error.message, hint)
    return error


def _copy_from_other_versions(dataset: Dataset, files: Sequence[File], destination: Destination) -> None:
    """Store the files that another stored version has too, so that only the changed ones are downloaded."""
    outcome = destination.outcome
    for folder in store.other_versions(destination.root, dataset):
        for file, entry in store.same_content(folder, _missing(files, outcome)).items():
            with suppress(FileNotFoundError):  # another process has just removed that version
                if not destination.adopt(file, entry):
                    outcome.suppliers[file] = {str(folder): entry.size}


def _note_stored(files: Sequence[File], destination: Destination) -> list[File]:
    """Record each file that has a good copy in the outcome, and return the others."""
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
        destination.outcome.stored[file] = good[-1]  # uncompressed if there is a choice, which is quicker to read
        for copy in copies:
            if copy.state not in (State.WRONG, State.FOREIGN):
                continue
            if destination.force:
                store.make_room(root, file, good[0], events, force=True)
            else:
                events.warn(
                    f"{copy.path} does not match the checksum of {file}; "
                    "it is kept but not used, and fetch --force clears it away"
                )
    return missing


def _refuse_foreign(copies: Sequence[store.Copy], file: File) -> None:
    """Other programs may be reading that file. They would not notice that it had become another dataset."""
    for copy in copies:
        if copy.state is State.FOREIGN:
            raise LocalError(
                f"{copy.path} is a valid IDX file, but it does not match the checksum of {file}",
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

    if not files:
        return
    mirrors = options.mirrors_for([dataset for dataset in datasets if _files_of([dataset], files)])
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

        missing = _missing(files, destination.outcome)
        wanted = [file for file in missing if mirror.addresses.get(file.dataset) == address]
        LocalMirror(mirror, address).fetch(wanted, destination)
