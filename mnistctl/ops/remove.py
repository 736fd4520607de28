"""The space that a dataset takes in the root, and giving it back."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .. import store
from ..catalog import Dataset
from ..errors import UsageError
from ..events import Events
from .fetch import distinct


class Removal(NamedTuple):
    removed: list[Path]
    freed: int  # bytes
    kept: list[Path]  # under the dataset's names, but not provably its own


def disk_use(root: Path, dataset: Dataset) -> int:
    """The bytes under the dataset's names in the root, unfinished downloads included. Nothing is hashed."""
    named = [root / dataset.name / name for file in dataset.files for name in file.names]
    paths = [*named, *store.leftovers(root, dataset.files)]
    return sum(path.stat().st_size for path in paths if path.is_file())


def remove(datasets: Sequence[Dataset], root: Path, events: Events) -> dict[str, Removal]:
    """Delete each dataset's own files from the root. A file is its own by its hash, and never by its name alone."""
    datasets = distinct(datasets)
    for dataset in datasets:  # every objection comes before anything is deleted
        store.check_inside(root, dataset.select())
        _refuse_originals(dataset, root / dataset.name)
    return {dataset.name: _remove_one(dataset, root, events) for dataset in datasets}


def _refuse_originals(dataset: Dataset, folder: Path) -> None:
    if dataset.origin and folder.is_dir() and folder.samefile(dataset.origin.parent):
        raise UsageError(
            f"{folder} is the folder of {dataset.origin}, so the files in it are the originals",
            "remove deletes only the copies that fetch made; delete these yourself if you mean to",
        )


def _remove_one(dataset: Dataset, root: Path, events: Events) -> Removal:
    folder = root / dataset.name
    if not folder.is_dir():
        return Removal([], 0, [])
    with store.locked(root, [dataset.name], events):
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
    return Removal(own, freed, kept)


def _is_an_original(path: Path, dataset: Dataset, folder: Path) -> bool:
    """Whether the file beside a dataset file is only a link to this one."""
    if not dataset.origin or path.is_symlink():
        return False
    return os.path.realpath(dataset.origin.parent / path.relative_to(folder)) == os.path.realpath(path)


def _delete(path: Path) -> int:
    """Returns the bytes that this frees, which are none if the data has another name too."""
    status = path.lstat()
    is_link = path.is_symlink() or status.st_nlink > 1
    path.unlink()
    return 0 if is_link else status.st_size


def _remove_empty_folders(dataset: Dataset, folder: Path) -> None:
    subfolders = {parent for file in dataset.files for parent in Path(file.name).parents}
    for subfolder in sorted(subfolders, key=lambda path: len(path.parts), reverse=True):
        with suppress(OSError):  # something else is in it
            (folder / subfolder).rmdir()
