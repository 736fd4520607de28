"""The root: `ROOT/<dataset>/<official name>`, packed or unpacked.

A file gets its final name only from `adopt`, which hashes the very bytes that it writes to a
private file. That holds whatever other processes do; the lock only saves them work.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from . import catalog, idx
from .catalog import File
from .errors import DataError
from .events import Events
from .files import diagnose, packing
from .files.entry import Entry, sha256


class State(Enum):
    GOOD = "good"
    BROKEN = "broken"
    FOREIGN = "foreign"  # well formed, but not the pinned content: someone's data
    UNPROVEN = "unproven"  # unpacked, and that hash has not been published


class Copy(NamedTuple):
    path: Path
    state: State


def root(given: str | os.PathLike[str] | None) -> Path:
    chosen = given or os.environ.get("MNISTCTL_ROOT")
    if not chosen:
        import platformdirs

        chosen = platformdirs.user_cache_dir("mnistctl", appauthor=False)
    return Path(os.path.abspath(os.path.expanduser(chosen)))


def is_copy(path: Path) -> bool:
    """A file or a dangling link. 7-Zip and Kaggle also give the official names to folders."""
    return path.is_file() or (path.is_symlink() and not path.exists())


def copies(root: Path, file: File) -> Iterator[Copy]:
    """What is stored under this file's names, packed first."""
    for name, pinned in file.names.items():
        path = root / file.dataset / name
        if is_copy(path):
            yield Copy(path, _state(Entry.of(path), file, pinned))


def find(root: Path, file: File) -> Path | None:
    return next((copy.path for copy in copies(root, file) if copy.state is State.GOOD), None)


def _state(entry: Entry, file: File, pinned: str | None) -> State:
    try:
        if entry.sha256() in file.names.values():
            return State.GOOD
        kind = diagnose.kind(head := packing.head(entry)[0])
        # A server's plain-text error can pass for CSV, but has few numbers.
        if kind not in (None, "idx", "csv") or (kind == "csv" and len(re.findall(rb"\d+", head)) >= 64):
            return State.FOREIGN
        with packing.unpacked(entry) as (stream, _):
            header = idx.read_header(stream, entry.name)
            digest = hashlib.sha256(header.pack())
            for piece in header.body.read(stream, entry.name):
                digest.update(piece)
    except (DataError, FileNotFoundError):
        return State.BROKEN
    if digest.hexdigest() == file.unpacked_sha256:
        return State.GOOD
    return State.FOREIGN if pinned else State.UNPROVEN


def adopt(root: Path, file: File, entry: Entry) -> Path:
    """Store `file` if some layer of `entry` is its pinned bytes, or say what `entry` is instead."""
    folder = root / file.dataset
    folder.mkdir(parents=True, exist_ok=True)
    temporary = folder / f".{file.name}.{os.urandom(6).hex()}.tmp"
    head, layers = packing.head(entry)
    digests = []
    try:
        for depth in range(len(layers) + 1):
            digests.append(_copy(packing.content(entry, depth), temporary, file))
            for name, pinned in file.names.items():
                if digests[-1] == pinned:
                    try:
                        os.replace(temporary, folder / name)
                    except (FileNotFoundError, PermissionError):
                        if not find(root, file):  # unless another process got there first
                            raise
                    return folder / name
    finally:
        temporary.unlink(missing_ok=True)
    if not diagnose.kind(head):
        raise diagnose.not_data(entry.name, head, layers)
    raise DataError(f"{entry.name}: {mismatch(file, digests)}")


def _copy(pieces: Iterable[bytes], path: Path, file: File) -> str:
    def written() -> Iterator[bytes]:
        with open(path, "wb") as stream:
            for piece in pieces:
                stream.write(piece)
                yield piece
                if stream.tell() > 2 * file.unpacked_size + 4096:
                    return
            stream.flush()
            os.fsync(stream.fileno())

    return sha256(written())


def mismatch(file: File | None, digests: Iterable[str | None]) -> str:
    """What bytes with these hashes are, given that they are not `file`."""
    for digest in digests:
        if other := catalog.by_hash(digest):
            return f"these are {other}, not {file}"
        if dataset := next((d for d in catalog.listed() if digest in d.withdrawn), None):
            return f"the withdrawn release of {dataset.name}, which has test images among its training images"
    return f"wrong bytes: the SHA-256 is not that of {file or 'any known file'}"


def resume_cut_copy(root: Path, file: File) -> None:
    """Turn what another tool left of a download into the start of ours."""
    path = root / file.path
    part = path.with_name(f"{path.name}.part")
    with suppress(OSError):
        if path.stat().st_size < (file.size or 0) and Copy(path, State.BROKEN) in copies(root, file):
            with open(part, "xb") as stream:  # a copy, since the file may have other names too
                stream.writelines(Entry.of(path).chunks())


def sweep(root: Path, stored: Iterable[File], finished: bool) -> None:
    """Remove what downloads of these files have left behind; a whole zip only once nothing more is wanted."""
    for file in stored:
        name = re.escape(file.name)
        ours = rf"({name}{'|zip' * finished})(\.([0-9a-f]+|unsized|zip))*\.part|\.{name}\.[0-9a-f]+\.tmp"
        for path in [path for path in (root / file.dataset).iterdir() if re.fullmatch(ours, path.name)]:
            with suppress(OSError):
                path.unlink()


@contextmanager
def locked(root: Path, datasets: Iterable[str], events: Events) -> Iterator[None]:
    """Keep other processes from fetching these datasets. The system frees the lock of one that dies."""
    import filelock

    with ExitStack() as stack:
        for name in sorted(set(datasets)):  # one order everywhere, so that no two wait for each other
            root.mkdir(parents=True, exist_ok=True)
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
