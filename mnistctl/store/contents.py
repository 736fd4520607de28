"""Where the root is, and what is stored in it under a pinned file's names. Nothing here writes."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from .. import idx
from ..catalog import File
from ..errors import DataError, LocalError
from ..files import compression
from ..files.entry import Entry

# Stricter than what `diagnose` calls a placeholder, because a match is deleted: JSON or XML may be someone's data.
_PAGE_OR_POINTER = rb"(?i)(\xef\xbb\xbf)?\s*(<!doctype html|<html|version https://git-lfs)"
_HEAD_BYTES = 1024


class State(Enum):
    GOOD = auto()
    FOREIGN = auto()  # a valid IDX file with other content: a dataset that someone put there
    UNPROVEN = auto()  # a valid uncompressed file, whose hash has not been published
    WRONG = auto()  # anything else: damaged, or someone's file that we cannot judge


class Copy(NamedTuple):
    path: Path
    state: State
    sha256: str | None = None  # of its bytes as they are stored


def root(given: str | os.PathLike[str] | None) -> Path:
    """The root to use: the one given, else that of the environment, else the user's cache folder."""
    chosen = given or os.environ.get("MNISTCTL_ROOT")
    if not chosen:
        import platformdirs

        chosen = platformdirs.user_cache_dir("mnistctl", appauthor=False)
    return Path(os.path.abspath(os.path.expanduser(chosen)))


def is_copy(path: Path) -> bool:
    """Whether this is a file or a dangling link. 7-Zip and Kaggle also give the official names to folders."""
    return path.is_file() or (path.is_symlink() and not path.exists())


def copies(root: Path, file: File) -> Iterator[Copy]:
    """What is stored under this file's names, compressed first. Each is hashed as it is reached."""
    for name in file.names:
        path = root / file.folder / name
        if is_copy(path):
            yield _examine(path, file, name)


def good_copy(root: Path, file: File) -> Copy | None:
    """A copy that matches the file's checksum, compressed if there is a choice."""
    return next((copy for copy in copies(root, file) if copy.state is State.GOOD), None)


def _examine(path: Path, file: File, name: str) -> Copy:
    entry = Entry.of(path)
    try:
        sha256 = entry.sha256()
        if sha256 in file.names.values():
            return Copy(path, State.GOOD, sha256)
        content_sha256 = _hash_of_valid_idx(entry)
    except (DataError, FileNotFoundError):
        return Copy(path, State.WRONG)
    may_be_repacked = file.unpacked_name != file.name
    if may_be_repacked and content_sha256 == file.unpacked_sha256:
        return Copy(path, State.GOOD, sha256)
    return Copy(path, State.FOREIGN if file.names[name] else State.UNPROVEN, sha256)


def _hash_of_valid_idx(entry: Entry) -> str:
    """The SHA-256 of an IDX file, uncompressed. Raises DataError for anything else."""
    with compression.decompressed(entry) as (stream, _):
        header = idx.read_header(stream, entry.name)
        digest = hashlib.sha256(header.pack())
        for piece in header.body.read(stream, entry.name):
            digest.update(piece)
    return digest.hexdigest()


def is_worthless(path: Path, verified: Path | None = None) -> bool:
    """Whether deleting a file under a pinned name provably loses nothing.

    An empty file is worthless. Given the `verified` file, so is a truncated copy of it. So is a web page or
    a Git LFS pointer, unless the verified file is one too.
    """
    if not path.is_file():
        return False
    if path.stat().st_size == 0:
        return True
    if verified is None:
        return False
    if _is_page_or_pointer(path) and not _is_page_or_pointer(verified):
        return True
    entry = Entry.of(verified)
    return _is_start_of(path, entry.chunks()) or _is_start_of(path, compression.content(entry))


def _is_page_or_pointer(path: Path) -> bool:
    with open(path, "rb") as stream:
        return bool(re.match(_PAGE_OR_POINTER, stream.read(_HEAD_BYTES)))


def _is_start_of(path: Path, whole: Iterable[bytes]) -> bool:
    with open(path, "rb") as stream:
        try:
            for piece in whole:
                own = stream.read(len(piece))
                if own != piece:
                    return piece.startswith(own)
        except DataError:  # the verified file only looks compressed
            return False
        return not stream.read(1)


def check_inside(root: Path, files: Iterable[File]) -> None:
    """Refuse files whose subfolder is a link that leads out of their dataset's folder.

    The dataset's folder may itself be a link, as to a larger disk.
    """
    subfolders = {(file.folder, file.name.rpartition("/")[0]) for file in files}
    for name, subfolder in subfolders:
        folder = root / name
        # Only what exists is resolved. Windows spells a path differently if another run creates it meanwhile.
        steps = (folder / step for step in (Path(subfolder), *Path(subfolder).parents))
        deepest = next(filter(os.path.lexists, steps), None)
        if deepest and not Path(os.path.realpath(deepest)).is_relative_to(os.path.realpath(folder)):
            raise LocalError(
                f"{folder / subfolder} is reached by a link that leads out of {folder}",
                "remove the link, or choose another --root",
            )
