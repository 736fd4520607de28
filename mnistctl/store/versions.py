"""The stored versions of a dataset file. Nothing here writes.

Each version is in `ROOT/<name>@<digest>/`. The unversioned folder, `ROOT/<name>/`, is where release 0.2.0 stored
one version. It may also hold the user's originals, so it is only ever read.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..catalog import DIGEST_LENGTH, Dataset, File
from ..errors import DataError
from ..files.entry import Entry
from .contents import Copy, good_copy

_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".pgm", ".pbm", ".ppm", ".webp"}


def folder_of(root: Path, dataset: Dataset, files: Sequence[File]) -> Path:
    """The folder that these files of a dataset are read from, or will be fetched into."""
    return root / (dataset.name if unversioned_copies(root, dataset, files) else dataset.folder)


def unversioned_copies(root: Path, dataset: Dataset, files: Sequence[File]) -> dict[File, Copy]:
    """The files in `ROOT/<name>/`, if that folder holds this version and the version's own folder does not."""
    folder = root / dataset.name
    if not dataset.origin or not os.path.isdir(folder) or all((root / file.path).is_file() for file in files):
        return {}
    found = {}
    for file in files:
        if not (copy := good_copy(root, file._replace(version=""))):
            return {}
        found[file] = copy
    return {} if _has_unpinned_data(folder, dataset) else found


def _has_unpinned_data(folder: Path, dataset: Dataset) -> bool:
    """Whether a folder that the dataset reads has more data than is pinned, such as an image of an older version."""
    pinned = {folder / name for file in dataset.files for name in file.names}
    suffixes = {path.suffix.lower() for path in pinned} | _IMAGE_SUFFIXES
    addresses = {address for binding in dataset.bindings.values() for address in binding.addresses}
    # An address ends with a key inside a file, or with the variable part of a pattern.
    places = {re.sub(r":.*|[^/]*[{*].*", "", address) for address in addresses}
    paths = (path for place in places for path in _files_in(folder / place))
    return any(path.suffix.lower() in suffixes and path not in pinned for path in paths)


def other_versions(root: Path, dataset: Dataset) -> list[Path]:
    """The root's other folders for this dataset file's name. The unversioned folder is last."""
    if not dataset.origin or not root.is_dir():
        return []
    pattern = re.compile(rf"{re.escape(dataset.name)}(@[0-9a-f]{{{DIGEST_LENGTH}}})?")
    names = sorted(filter(pattern.fullmatch, os.listdir(root)), reverse=True)
    return [root / name for name in names if name != dataset.folder and any(_files_in(root / name))]


def same_content(folder: Path, files: Sequence[File]) -> dict[File, Entry]:
    """For each of `files`, a file in `folder` with the same SHA-256. Its name may differ."""
    sizes = {file.size for file in files}
    by_hash = {}
    for entry in map(Entry.of, _files_in(folder) if files else ()):
        if entry.size in sizes and os.path.isfile(entry.name):
            with suppress(OSError, DataError):  # it is unreadable, or another process has just removed it
                by_hash[entry.sha256()] = entry
    return {file: by_hash[file.sha256] for file in files if file.sha256 in by_hash}


def _files_in(folder: Path) -> Iterator[Path]:
    """The files below a folder, except hidden ones."""
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        yield from (Path(parent, name) for name in names if not name.startswith("."))
