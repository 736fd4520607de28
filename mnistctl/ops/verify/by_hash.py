"""Checking a dataset's pinned files by their hashes alone, in the root, beside its dataset file, or in a bundle."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ... import catalog, shell, store
from ...catalog import Dataset, File
from ...errors import DataError, Kind
from ...files import diagnose
from ...files.compression import HEAD_BYTES
from ...files.entry import Entry
from ...layout import Slot
from .report import CORRUPT, OK, UNKNOWN, Checked, Official, Report, Standard, missing

_NOTICE = "LICENSE.txt"  # a bundle has one in the folder of each dataset


def check(dataset: Dataset, root: Path, standard: Standard, report: Report) -> None:
    files = dataset.select(standard.splits)
    stored = store.folder_of(root, dataset, files)
    folders = [dataset.origin.parent, stored] if dataset.origin else [stored]
    used_folders: dict[Path, None] = {}
    fetch_it = f"run: mnistctl fetch {dataset.argument}"
    restore_it = f"restore the file. If you changed it on purpose, run: {dataset.pin_command}"
    for file in files:
        copies = [(folder, name) for folder in folders for name in file.names if store.is_copy(folder / name)]
        if not copies:
            report.files.append(missing(str(stored / file.name), fetch_it, dataset.name, _only_slot(file)))
        for folder, name in copies:
            used_folders[folder] = None
            report.files.append(
                _check_copy(Entry.of(folder / name), file, fetch_it if folder == stored else restore_it)
            )
        report.proved += [Official(dataset, own) for own in file.slots]
    report.sources += map(str, used_folders or [stored])


def own_bundled_datasets(entries: Sequence[Entry]) -> dict[str, dict[str, Entry]]:
    """If these are a bundle's files: for each dataset that is not built in, its files by their paths in its folder."""
    tops = [entry.inner.removesuffix(entry.basename) for entry in entries if entry.basename == "checksums.sha256"]
    found = {}
    for folder in (entry.inner.removesuffix(_NOTICE) for entry in entries if entry.basename == _NOTICE):
        above, slash, last = folder.removesuffix("/").rpartition("/")
        name = re.sub("@[0-9a-f]+$", "", last)
        if name and above + slash in tops and not catalog.is_built_in(name):
            found[name] = {own.inner.removeprefix(folder): own for own in entries if own.inner.startswith(folder)}
    return found


def check_bundle(top: str, bundled: Mapping[str, Mapping[str, Entry]], standard: Standard, report: Report) -> None:
    """Check a bundle of the user's own data. Only a dataset file can say what it should hold."""
    dataset, name = standard.dataset, next(iter(bundled))
    if not dataset:
        command = shell.command("verify", top, "--dataset", f"{name}.toml")
        unknown = Checked(top, UNKNOWN)
        unknown.fail(UNKNOWN, f"a bundle of {name}, which is not built in", f"give its dataset file, as in: {command}")
        report.files.append(unknown)
        return
    entries = bundled.get(dataset.name, bundled[name])
    hint = f"make the bundle again, or check that {dataset.argument} is the version that it was made from"
    for file in dataset.select(standard.splits):
        copies = [_check_copy(entries[own], file, hint) for own in file.names if own in entries]
        report.files += copies or [missing(f"{top}:{file.path}", hint, dataset.name, _only_slot(file))]
        report.proved += [Official(dataset, own) for own in file.slots]
    for extra in sorted(entries.keys() - {_NOTICE, *(own for file in dataset.files for own in file.names)}):
        unpinned = Checked(entries[extra].name, UNKNOWN)
        unpinned.fail(UNKNOWN, f"it is not in {dataset.argument}", hint)
        report.files.append(unpinned)


def _only_slot(file: File) -> Slot | None:
    return file.slots[0] if len(file.slots) == 1 else None


def _check_copy(entry: Entry, file: File, hint: str) -> Checked:
    checked = Checked(entry.name, OK, file.dataset, entry.size)
    checked.split, checked.role = _only_slot(file) or (None, None)
    try:
        checked.sha256 = entry.sha256()
        if checked.sha256 not in file.names.values():
            raise _why_wrong(entry, file, checked.sha256)
    except DataError as error:
        checked.fail(CORRUPT, error.message, hint, error.kind)
    return checked


def _why_wrong(entry: Entry, file: File, sha256: str) -> DataError:
    with entry.open() as stream:
        error = diagnose.not_data(entry.name, stream.read(HEAD_BYTES), ())
    if error.kind in (Kind.EMPTY, Kind.PLACEHOLDER):
        return error
    if file.size and entry.size < file.size:
        return DataError(f"truncated or changed: it has {entry.size:,} bytes, not {file.size:,}", kind=Kind.CUT_SHORT)
    return DataError(store.mismatch(file, [sha256]), kind=Kind.WRONG_CONTENT)
