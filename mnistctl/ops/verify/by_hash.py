"""Checking a dataset's pinned files by their hashes alone, in the root and beside its dataset file."""

from pathlib import Path

from ... import store
from ...catalog import Dataset, File
from ...errors import DataError, Kind
from ...files import diagnose
from ...files.entry import Entry
from ...files.packing import HEAD_BYTES
from .report import CORRUPT, OK, Checked, Official, Report, Standard, missing


def check(dataset: Dataset, root: Path, standard: Standard, report: Report) -> None:
    stored = root / dataset.name
    folders = [dataset.origin.parent, stored] if dataset.origin else [stored]
    used_folders: dict[Path, None] = {}
    fetch_it = f"run: mnistctl fetch {dataset.argument}"
    for file in dataset.select(standard.splits):
        copies = [(folder, name) for folder in folders for name in file.names if store.is_copy(folder / name)]
        slot = file.slots[0] if len(file.slots) == 1 else None
        if not copies:
            report.files.append(missing(str(stored / file.name), fetch_it, dataset.name, slot))
        for folder, name in copies:
            used_folders[folder] = None
            checked = _check_copy(Entry.of(folder / name), file, fetch_it if folder == stored else "restore the file")
            checked.split, checked.role = slot or (None, None)
            report.files.append(checked)
        report.proved += [Official(dataset, own) for own in file.slots]
    report.sources += map(str, used_folders or [stored])


def _check_copy(entry: Entry, file: File, hint: str) -> Checked:
    checked = Checked(entry.name, OK, file.dataset, entry.size)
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
