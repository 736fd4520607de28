"""Mirrors that are folders or archives. Files are found by name, and accepted only by their hash."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ..catalog import File
from ..catalog.mirrors import STANDARD_INPUT, Mirror, Origin
from ..errors import DataError
from ..files import walk
from ..files.entry import Entry
from . import Destination
from .faults import Fault, FaultKind
from .lookup import NameIndex, root_folders

_NOT_THERE = Fault(FaultKind.MISSING, "it does not have the file")
_NO_PERMISSION = Fault(FaultKind.UNREACHABLE, "no permission to read it")


class _Listing(NamedTuple):
    entries: dict[str, Entry]  # by their paths
    names: NameIndex
    fault: Fault  # the fault for a file that is not listed


class LocalMirror:
    """One folder, archive or pipe. It is listed at most once, and only if a file is not where expected."""

    def __init__(self, mirror: Mirror, address: str) -> None:
        self._name = mirror.name
        self._address = address
        self._is_folder = address != STANDARD_INPUT and os.path.isdir(address)
        # A dataset file may lie anywhere, such as in a home folder, and it gives exact paths.
        self._exact_paths_only = mirror.origin is Origin.OWN_FOLDER

    def fetch(self, files: Sequence[File], destination: Destination) -> None:
        """Store those of the files that are here, and record a fault for each of the others."""
        for number, file in enumerate(files, 1):
            if fault := self._fetch_one(file, destination):
                destination.outcome.faults[self._name, file] = fault
            destination.events.progress("copying", number, len(files), "files")

    def _fetch_one(self, file: File, destination: Destination) -> Fault | None:
        faults = []
        for entry in self.candidates(file):
            try:
                fault = destination.adopt(file, entry)
            except PermissionError as error:
                if error.filename != entry.path:  # it is the root that cannot be written
                    raise
                fault = _NO_PERMISSION
            if fault is None:
                destination.outcome.suppliers[file] = {self._name: entry.size}
                return None
            faults.append(fault)
        if faults:
            return faults[0]
        # It is usual for a dataset file to travel without its data.
        return None if self._exact_paths_only else self._listing.fault

    def candidates(self, file: File) -> Iterator[Entry]:
        """The entries that may be this file, the likeliest first."""
        expected = self._expected_paths(file)
        for path in expected:
            if os.path.isfile(full_path := os.path.join(self._address, *path.split("/"))):
                yield Entry.of(full_path, path)
        if self._exact_paths_only:
            return
        # The mirror may be the pinned file itself, such as CIFAR's archive downloaded by hand.
        if self._single_file and self._single_file.size == file.size:
            yield self._single_file
        for path in self._listing.names.candidates(file):
            if path not in expected:
                yield self._listing.entries[path]

    def _expected_paths(self, file: File) -> list[str]:
        if not self._is_folder:
            return []
        if self._exact_paths_only:
            return list(file.names)
        return [*(f"{folder}/{file.name}" for folder in root_folders(file)), file.name]

    @cached_property
    def _single_file(self) -> Entry | None:
        if self._address == STANDARD_INPUT or (os.path.exists(self._address) and not self._is_folder):
            return walk.given(self._address)
        return None

    @cached_property
    def _listing(self) -> _Listing:
        entries = {}
        fault = _NOT_THERE
        try:
            if self._is_folder:
                found = walk.folder(self._address)
            elif self._single_file:
                found = walk.archive(self._single_file)
            else:
                found = iter(())
                fault = Fault(FaultKind.UNREACHABLE, "no such folder or archive")
            for entry in found:  # one by one, since a damaged archive still gives its first members
                entries[entry.inner] = entry
        except DataError as error:
            fault = Fault.of(error)
        except PermissionError:
            fault = _NO_PERMISSION
        return _Listing(entries, NameIndex(entries), fault)
