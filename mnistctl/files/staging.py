"""Staging folders: where output is written before it is moved into place, all of it or none.

A staging folder lies on the same disk as its target, so a move is a rename. Its run holds a lock
while it lives. A later run uses that lock to tell work in progress from what `kill -9` left behind.
"""

import os
import re
import shutil
import signal
import stat
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from ..errors import LocalError

# The signals that ask a program to stop. Windows has no SIGHUP, and only Windows has SIGBREAK.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]

_NAME = re.compile(r"\.mnistctl-[0-9a-f]{12}\.tmp")
_LOCK = "lock"
_FOLDER_LOCK = ".mnistctl.lock"
# On a network disk, another machine's lock may not show here. No run takes this long.
_SURELY_DEAD_SECONDS = 24 * 60 * 60
# Nobody else may read what will replace a private file. On Windows, a mode would follow the files out.
_MODE = 0o700 if os.name == "posix" else 0o777


class Move(NamedTuple):
    staged: Path
    final: Path


class Stage:
    """One run's staging folder. Write the output to the path `new`, then `commit` it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.new = folder / "new"
        self._old = folder / "old"  # replaced files, until the last move is made

    def commit(self, moves: Sequence[Move]) -> None:
        """Make every move, or none: a signal waits for the last one, and a failure undoes the earlier ones."""
        if not (self.folder / _LOCK).exists():
            raise LocalError(f"{self.folder} was removed while it was being written", "run the command again")
        for move in moves:
            _prepare(move)
        if len(moves) == 1:
            os.replace(*moves[0])  # one rename is atomic
            return
        self._old.mkdir()
        with _signals_deferred(), ExitStack() as undo:
            for number, (staged, final) in enumerate(moves):
                if os.path.lexists(final):
                    _rename(final, self._old / str(number), undo)
                _rename(staged, final, undo)
            undo.pop_all()

    def clear(self) -> None:
        """Remove the folder's files, except its lock."""
        _remove_tree(self.new)
        _remove_tree(self._old)


def _remove_tree(folder: Path) -> None:
    """Remove as much of a folder as can be removed."""

    def remove_read_only(_function: object, path: str, _error: object) -> None:
        if sys.platform == "win32":  # only there does a file's own mode protect it
            with suppress(OSError):
                os.chmod(path, stat.S_IWRITE)
                os.unlink(path)

    shutil.rmtree(folder, onerror=remove_read_only)


def _prepare(move: Move) -> None:
    """Give a file the mode of the one that it will replace, or make the folder that it will be in."""
    if move.final.is_file():
        with suppress(OSError):  # FAT and some network disks have no modes
            shutil.copymode(move.final, move.staged)
    else:
        move.final.parent.mkdir(parents=True, exist_ok=True)


def _rename(source: Path, target: Path, undo: ExitStack) -> None:
    os.replace(source, target)
    undo.callback(os.replace, target, source)


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Note the signals that ask us to stop, and deliver them when the block has ended."""
    received: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():  # the only one that signals interrupt
        for number in STOP_SIGNALS:
            handlers[number] = signal.signal(number, lambda number, _: received.append(number))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in received:
            signal.raise_signal(number)


@contextmanager
def stage_in(parent: Path) -> Iterator[Stage]:
    """A new staging folder in `parent`, which is removed when the block ends."""
    remove_abandoned(parent)
    folder = parent / f".mnistctl-{os.urandom(6).hex()}.tmp"
    try:
        folder.mkdir(_MODE)
        with open(folder / _LOCK, "wb", buffering=0) as lock:
            if _take_lock(lock):
                lock.write(_this_machine())  # only now can a free lock mean that this run has died
            stage = Stage(folder)
            try:
                yield stage
            finally:
                stage.clear()  # this can take seconds, so the lock goes last, and a signal here is survived
    finally:
        _remove_tree(folder)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other run is adding files to `folder`, and keep other runs waiting until the block ends."""
    path = folder / _FOLDER_LOCK
    while (descriptor := _open_locked(path)) is None:
        time.sleep(0.02)
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        os.close(descriptor)


def _open_locked(path: Path) -> int | None:
    """Create and lock a lock file. None if it has to be tried again. The system frees the lock of a run that dies."""
    if sys.platform == "win32":  # the file is deleted when it is closed, so that its existence is the lock
        try:
            return os.open(path, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except (FileExistsError, PermissionError):  # the second, while it is being deleted
            return None
    import fcntl

    descriptor = os.open(path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o666)
    with suppress(OSError):  # some network disks have no locks
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    with suppress(OSError):
        if os.path.samestat(os.fstat(descriptor), path.stat()):
            return descriptor
    os.close(descriptor)  # the run before us has deleted this file
    return None


def is_staged(path: str) -> bool:
    """Whether `path` is a staging folder or lies in one, and so would mean nothing to a user."""
    return bool(_NAME.search(path))


def remove_abandoned(parent: Path) -> None:
    """Remove the staging folders in `parent` whose runs have died."""
    with suppress(OSError):
        for name in filter(_NAME.fullmatch, os.listdir(parent)):
            with suppress(OSError):  # it is another user's, or a third run was quicker
                _remove_if_abandoned(parent / name)


def _remove_if_abandoned(folder: Path) -> None:
    if folder.is_symlink():
        return
    abandoned = time.time() - folder.stat().st_mtime > _SURELY_DEAD_SECONDS
    with suppress(FileNotFoundError), open(folder / _LOCK, "r+b") as lock:
        # The machine's name is read first, because a run writes it only after it has the lock.
        ran_here = lock.read() == _this_machine()
        abandoned = (abandoned or ran_here) and _take_lock(lock)
    if abandoned:
        (folder / _LOCK).unlink(missing_ok=True)  # first, so that what is left could never be committed
        _remove_tree(folder)


def _take_lock(file: IO[bytes]) -> bool:
    """Lock `file` until it is closed. False if another run has it, or if this disk has no locks."""
    # The filelock package would add its imports, asyncio among them, to every command that writes.
    if sys.platform == "win32":
        return True  # being open is the lock there: nobody can delete the file
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _this_machine() -> bytes:
    name = os.environ.get("COMPUTERNAME", "") if sys.platform == "win32" else os.uname().nodename
    return os.fsencode(f"{name}\n")
