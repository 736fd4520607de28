"""Output that appears whole or not at all, and replaces another file only with `force`.

Everything is written to a staging folder, compared with what is there, and only then renamed.
Every reason to refuse is found before the first file moves.
"""

import io
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, NoReturn

from ..errors import LocalError, UsageError
from . import staging
from .entry import Bytes, Entry
from .staging import Move, Stage

RECORD = ".mnistctl.json"

# It is given the staged folder, the final folder, and whether an existing folder is about to change.
# It writes RECORD in the staged folder, or raises an error to stop the output.
Recorder = Callable[[Path, Path, bool], None]

_STDOUT, _STDERR = 1, 2
_DESCRIPTORS = {"-": _STDOUT, "/dev/stdout": _STDOUT, "/dev/stderr": _STDERR}


def write(path: Path, pieces: Iterable[Bytes]) -> None:
    with open(path, "wb") as stream:
        stream.writelines(pieces)


@dataclass(frozen=True)
class Output:
    """Where a command's result goes: a file, a folder, a pipe or a device."""

    place: str  # as the user gave it
    force: bool = False  # a file with other content may be replaced
    sources: Collection[str] = ()  # the files being read, which not even `force` replaces
    recorder: Recorder | None = None  # only a folder gets a record

    @property
    def is_stdout(self) -> bool:
        return self._descriptor == _STDOUT

    @property
    def is_stream(self) -> bool:
        """Standard output, a pipe or a device: it is written directly, because a rename cannot replace it."""
        if self._descriptor is not None:
            return True
        return os.path.exists(self.place) and not os.path.isfile(self.place) and not os.path.isdir(self.place)

    @property
    def _descriptor(self) -> int | None:
        """The open file that `place` stands for. Opening it again would undo the shell's `>>`."""
        numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]{1,9})", self.place)
        return int(numbered[1]) if numbered else _DESCRIPTORS.get(self.place)

    @contextmanager
    def stream(self, binary: bool = True) -> Iterator[IO[bytes]]:
        """A stream to write the one file to. Binary output to a terminal is refused."""
        if not self.is_stream:
            with self.file() as path, open(path, "wb") as file:
                yield file
            return
        descriptor = sys.stdout.fileno() if self.is_stdout else self._descriptor
        raw = _Unseekable(self.place, "w") if descriptor is None else _Unseekable(descriptor, "w", closefd=False)
        with io.BufferedWriter(raw) as stream:
            if binary and _is_terminal(stream.fileno()):
                raise UsageError("binary output is not sent to a terminal", "pipe it, or give -o a file")
            self._refuse_source(stream.fileno(), self.place)
            yield stream

    @contextmanager
    def file(self) -> Iterator[Path]:
        """A path to write the one file to, for a writer that has to seek."""
        if self.is_stream:
            import tempfile

            with self.stream() as stream, staging.stage_in(Path(tempfile.gettempdir())) as stage:
                yield stage.new
                stream.writelines(Entry.of(stage.new).chunks())
            return
        target = Path(os.path.realpath(self.place))
        if target.is_dir():
            raise LocalError(f"{self.place} is a folder", "give -o the name of a file")
        with self._stage(target.parent) as stage:
            staged = stage.new / target.name
            yield staged
            moves = list(self._moves(staged, target))
            self._check_force(moves)
            stage.commit(moves)

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """A folder to write into. Its content is then added to the folder `place`."""
        if self.is_stream:
            raise UsageError("this output is a folder, so it cannot go to a pipe", "pipe -f npz or -f csv")
        target = Path(os.path.realpath(self.place))
        if target.exists() and not target.is_dir():
            raise LocalError(f"{self.place} is not a folder", "choose another name for -o")
        if target.exists():
            staging.remove_abandoned(target.parent)  # runs were staged there before the folder existed
        with self._stage(target) as stage:
            yield stage.new
            if not self._create(stage, target):
                with staging.locked(target):
                    self._add(stage, target)

    def _create(self, stage: Stage, target: Path) -> bool:
        """Make the folder, with one rename. False if it exists, which another run may have caused just now."""
        if target.exists():
            return False
        if self.recorder:
            self.recorder(stage.new, target, False)
        try:
            stage.commit([Move(stage.new, target)])
        except OSError:
            if not target.is_dir():
                raise
            return False
        return True

    def _add(self, stage: Stage, target: Path) -> None:
        (stage.new / RECORD).unlink(missing_ok=True)  # `_create` may have left one
        moves = list(self._moves(stage.new, target))
        record = []
        if self.recorder:
            self.recorder(stage.new, target, bool(moves))
            record = list(self._moves(stage.new / RECORD, target / RECORD))
        self._check_force(moves)
        stage.commit(moves + record)

    @contextmanager
    def _stage(self, folder: Path) -> Iterator[Stage]:
        """A stage on the disk that `folder` is on, or will be on. Its errors name the user's path."""
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        try:
            with staging.stage_in(nearest) as stage:
                stage.new.mkdir()
                yield stage
        except OSError as error:
            if not error.filename or staging.is_staged(str(error.filename)):
                error.filename = self.place
            raise

    def _moves(self, staged: Path, final: Path) -> Iterator[Move]:
        """The fewest renames that put `staged` at `final`. An identical file needs none."""
        if not os.path.lexists(final):
            yield Move(staged, final)
        elif staged.is_dir() != final.is_dir():
            raise LocalError(f"{final} is in the way", "move it, or choose another name for -o")
        elif staged.is_dir():
            for name in sorted(os.listdir(staged)):
                yield from self._moves(staged / name, final / name)
        elif not _same_content(staged, final):
            self._refuse_source(final, str(final))
            yield Move(staged, final)

    def _check_force(self, moves: list[Move]) -> None:
        for move in moves:
            if not self.force and os.path.lexists(move.final):
                raise LocalError(f"{move.final} exists, with other content", "add --force to replace it")

    def _refuse_source(self, file: Path | int, name: str) -> None:
        if os.path.isfile(file) and _identity(file) in self._source_files:
            raise LocalError(f"{name} is a source of this command", "choose another name for -o")

    @cached_property
    def _source_files(self) -> set[tuple[int, int]]:
        return {_identity(path) for path in self.sources if os.path.exists(path)}


class _Unseekable(io.FileIO):
    """A stream that cannot seek. /dev/null and a file opened with `>>` would report a wrong position."""

    def seekable(self) -> bool:
        return False

    def tell(self) -> NoReturn:
        raise io.UnsupportedOperation("a stream has no position")


def _is_terminal(descriptor: int) -> bool:
    """Unlike `os.isatty`, this is not fooled by NUL on Windows, which has no size."""
    try:
        os.get_terminal_size(descriptor)
    except (OSError, ValueError):
        return False
    return True


def _identity(file: str | Path | int) -> tuple[int, int]:
    """A file's device and inode, which are the same for all its names and links."""
    status = os.stat(file)
    return status.st_dev, status.st_ino


def _same_content(staged: Path, final: Path) -> bool:
    new, old = Entry.of(staged), Entry.of(final)
    if not final.is_file() or new.size != old.size:
        return False
    return all(ours == theirs for ours, theirs in zip(new.chunks(), old.chunks(), strict=False))
