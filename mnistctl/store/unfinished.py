"""Downloads that are under way or were interrupted: their lock, and the files that they leave."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..catalog import File
from ..events import Events
from ..files.entry import Entry
from .contents import Copy, State, copies

PART = ".part"
WHOLE_ZIP = "zip"  # stands for a pinned name in the partial download of a mirror's whole zip

_PRIVATE_COPY = r"(?s)\.(.+)\.[0-9a-f]+\.tmp"
_PART_TAG = r"[0-9a-f]+|unsized|zip"  # between a pinned name and `.part`: a size, a form, or a private mark


def resume_cut_copy(root: Path, file: File) -> None:
    """Continue from a truncated file that another tool may have left. The hash is checked at the end."""
    path = root / file.path
    with suppress(OSError):
        is_short = 0 < path.stat().st_size < (file.size or 0)
        if is_short and Copy(path, State.WRONG) in copies(root, file):
            # A copy, because the file may be the user's own.
            with open(f"{path}{PART}", "xb") as stream:
                stream.writelines(Entry.of(path).chunks())


def leftovers(root: Path, files: Iterable[File], whole_zips: bool = True) -> Iterator[Path]:
    """The partial downloads and private copies of these files. Each folder is listed once."""
    names_by_folder: dict[Path, set[str]] = defaultdict(set)
    for file in files:
        path = root / file.path
        names_by_folder[path.parent].add(path.name)
        if whole_zips:
            names_by_folder[root / file.folder].add(WHOLE_ZIP)
    for folder, names in names_by_folder.items():
        with suppress(FileNotFoundError, NotADirectoryError):
            yield from (folder / name for name in os.listdir(folder) if _is_leftover(name, names))


def _is_leftover(name: str, pinned_names: set[str]) -> bool:
    if private := re.fullmatch(_PRIVATE_COPY, name):
        return private[1] in pinned_names
    if not name.endswith(PART):
        return False
    stem = name.removesuffix(PART)
    while stem not in pinned_names:
        stem, dot, tag = stem.rpartition(".")
        if not dot or not re.fullmatch(_PART_TAG, tag):
            return False
    return True


def sweep(root: Path, stored: Iterable[File], finished: bool) -> None:
    """Remove what downloads of these files have left. A whole zip is of use until the fetch is `finished`."""
    for path in leftovers(root, stored, whole_zips=finished):
        with suppress(OSError):
            path.unlink()


@contextmanager
def locked(root: Path, folders: Iterable[str], events: Events) -> Iterator[None]:
    """Keep other processes from changing these folders. The system frees the lock of a process that dies."""
    import filelock

    root.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for name in sorted(set(folders)):  # one order everywhere, so that no two wait for each other
            lock = filelock.FileLock(root / f".{name}.lock", fallback_to_soft=False)
            try:
                try:
                    lock.acquire(blocking=False)
                except filelock.Timeout:
                    events.note(f"waiting for another process that is fetching {name}")
                    lock.acquire()
                stack.callback(lock.release)
            except (OSError, NotImplementedError) as error:
                events.detail(f"going on without a lock: {error}")
        yield
