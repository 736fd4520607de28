"""Measuring the space that a dataset takes in the root, and freeing it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from .. import store
from ..catalog import Dataset
from ..errors import UsageError
from ..events import Events
from ..files.entry import Entry
from ..store import decoded
from .fetch import distinct, report_names


class Removal(NamedTuple):
    removed: list[Path]
    freed: int  # bytes
    kept: list[Path]  # files that have a pinned name, but may not be fetched copies
    other_versions: list[Path]


class DiskUse(NamedTuple):
    """What a root holds of a dataset. It is judged by names and sizes: nothing is hashed."""

    files: int  # how many of its pinned files are there
    size: int  # bytes, with unfinished downloads and the cache
    versions: int  # how many folders the root has for its name


def disk_use(root: Path, dataset: Dataset) -> DiskUse:
    others = store.other_versions(root, dataset)
    folder = root / dataset.folder
    if not folder.is_dir() and root / dataset.name in others and _has_pinned_sizes(root / dataset.name, dataset):
        folder = others.pop()
    copies = [[folder / name for name in file.names if (folder / name).is_file()] for file in dataset.files]
    paths = [*chain(*copies), *filter(Path.is_file, store.leftovers(root, dataset.files))]
    size = sum(path.stat().st_size for path in paths + decoded.files_of(root, dataset))
    return DiskUse(sum(map(bool, copies)), size, len(others) + bool(paths))


def _has_pinned_sizes(folder: Path, dataset: Dataset) -> bool:
    return all(Entry.of(folder / file.name).size == file.size for file in dataset.files)


def remove(datasets: Sequence[Dataset], root: Path, events: Events) -> dict[str, Removal]:
    """Delete one version of each dataset from the root. A file is deleted for its hash, never for its name alone."""
    datasets = distinct(datasets)
    for dataset in datasets:  # all checks come before anything is deleted
        store.check_inside(root, dataset.select())
        _refuse_originals(dataset, root / dataset.folder)
    deletions = [_delete_version(dataset, root, events) for dataset in datasets]
    return {
        name: Removal(*deletion, store.other_versions(root, dataset))
        for name, dataset, deletion in zip(report_names(datasets), datasets, deletions, strict=True)
    }


def _refuse_originals(dataset: Dataset, folder: Path) -> None:
    if dataset.origin and folder.is_dir() and folder.samefile(dataset.origin.parent):
        raise UsageError(
            f"{folder} is the folder of {dataset.origin}, so the files in it are the originals",
            "remove deletes only the copies that fetch made; delete these yourself if you mean to",
        )


def _delete_version(dataset: Dataset, root: Path, events: Events) -> tuple[list[Path], int, list[Path]]:
    """Returns the files that were deleted, the bytes that this freed, and the files that were kept."""
    folder = root / dataset.folder
    cached, cached_bytes = _delete_cache(dataset, root, events)
    if not folder.is_dir():
        return cached, cached_bytes, []
    with store.locked(root, [dataset.folder], events):
        own = [path for path in store.leftovers(root, dataset.files) if store.is_copy(path)]
        kept = []
        for file in dataset.files:
            for copy in store.copies(root, file):
                is_own = copy.state is store.State.GOOD or store.is_worthless(copy.path)
                if is_own and not _is_an_original(copy.path, dataset, folder):
                    own.append(copy.path)
                else:
                    kept.append(copy.path)
                    events.warn(f"{copy.path} may not be a copy that was fetched, so it is kept")
        freed = sum(map(_delete, own))
        _remove_empty_folders(dataset, folder)
    return own + cached, freed + cached_bytes, kept


def _delete_cache(dataset: Dataset, root: Path, events: Events) -> tuple[list[Path], int]:
    deleted, freed = [], 0
    for path in decoded.files_of(root, dataset):
        try:
            freed += _delete(path)
            deleted.append(path)
        except OSError as error:  # Windows cannot delete a file that a running program has mapped
            events.warn(f"{path} was not deleted, and may be in use: {error.strerror}")
    return deleted, freed


def _is_an_original(path: Path, dataset: Dataset, folder: Path) -> bool:
    """Whether the file beside a dataset file is only a link to this one."""
    if not dataset.origin or path.is_symlink():
        return False
    return os.path.realpath(dataset.origin.parent / path.relative_to(folder)) == os.path.realpath(path)


def _delete(path: Path) -> int:
    """Delete a file, and return the bytes that this frees. Deleting a link frees none."""
    status = path.lstat()
    is_link = path.is_symlink() or status.st_nlink > 1
    path.unlink()
    return 0 if is_link else status.st_size


def _remove_empty_folders(dataset: Dataset, folder: Path) -> None:
    subfolders = {parent for file in dataset.files for parent in Path(file.name).parents}
    for subfolder in sorted(subfolders, key=lambda path: len(path.parts), reverse=True):
        with suppress(OSError):  # something else is in it
            (folder / subfolder).rmdir()
