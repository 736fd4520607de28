"""Output that appears whole or not at all, and never takes the place of something else unasked.

Everything is written under a hidden name beside its target, compared with what is there, and renamed.
"""

import os
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from ..errors import LocalError, UsageError
from .entry import Bytes, Entry

_START_AFRESH = "write to a new folder, or remove the old one first"


def write(path: Path, pieces: Iterable[Bytes]) -> None:
    with open(path, "wb") as stream:
        stream.writelines(pieces)


def files_under(folder: Path) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        prefix = os.path.relpath(parent, folder)
        yield from (name if prefix == "." else os.path.join(prefix, name) for name in names)


@dataclass(frozen=True)
class Output:
    place: str
    force: bool = False
    sources: Collection[str] = ()

    @property
    def is_stream(self) -> bool:
        """Standard output, a pipe or a device: written as it goes, since it cannot be renamed over."""
        place = self.place
        return place == "-" or (os.path.exists(place) and not (os.path.isfile(place) or os.path.isdir(place)))

    @contextmanager
    def stream(self, binary: bool = True) -> Iterator[IO[bytes]]:
        if not self.is_stream:
            with self.file() as path, open(path, "wb") as stream:
                yield stream
            return
        target = sys.stdout.fileno() if self.place == "-" else self.place
        with open(target, "wb", closefd=self.place != "-") as stream:
            if binary and stream.isatty():
                raise UsageError("binary output is not sent to a terminal", "pipe it, or give -o a file")
            yield stream

    @contextmanager
    def file(self) -> Iterator[Path]:
        """A path to write the one file to."""
        target = Path(os.path.realpath(self.place))
        if target.is_dir():
            raise LocalError(f"{self.place} is a folder", "give -o the name of a file")
        with self._stage(target.parent) as stage:
            yield stage / target.name
            self._merge(stage / target.name, target)

    @contextmanager
    def folder(self, whole: Collection[str] = ()) -> Iterator[Path]:
        """A folder to write into. In the subfolders named `whole`, older files of our kind would mix in."""
        if self.is_stream:
            raise UsageError("this output is a folder, so it cannot go to a pipe", "pipe -f npz or -f csv")
        target = Path(os.path.realpath(self.place))
        if target.exists() and not target.is_dir():
            raise LocalError(f"{self.place} is not a folder", "choose another name for -o")
        with self._stage(target) as stage:
            yield stage
            for name in whole:
                self._refuse_leftovers(stage / name, target / name)
            self._refuse_stale_val(stage, target)
            self._merge(stage, target)

    @contextmanager
    def _stage(self, folder: Path) -> Iterator[Path]:
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        stage = nearest / f".mnistctl-{os.urandom(6).hex()}.tmp"
        try:
            stage.mkdir()
            yield stage
        except OSError as error:
            if not error.filename or str(error.filename).startswith(str(stage)):
                error.filename = self.place
            raise
        finally:
            shutil.rmtree(stage, ignore_errors=True)

    def _refuse_leftovers(self, staged: Path, target: Path) -> None:
        for name in files_under(target):
            if name.endswith(".png") and not (staged / name).exists():
                raise LocalError(
                    f"{target / name} is not part of this output, and would be read as if it were", _START_AFRESH
                )

    def _refuse_stale_val(self, stage: Path, target: Path) -> None:
        """Validation items that were taken from the old training split may be in the new one."""
        for staged in stage.glob("*train*"):
            final, val = target / staged.name, staged.name.replace("train", "val")
            stale = final.exists() and (target / val).exists() and not (stage / val).exists()
            if stale and any(self._moves(staged, final)):
                raise LocalError(f"{target / val} belongs with the {final.name} that would be replaced", _START_AFRESH)

    def _merge(self, stage: Path, target: Path) -> None:
        moves = list(self._moves(stage, target))  # every conflict is found before anything moves
        for staged, final in moves:
            final.parent.mkdir(parents=True, exist_ok=True)
            os.replace(staged, final)

    def _moves(self, staged: Path, final: Path) -> Iterator[tuple[Path, Path]]:
        if not os.path.lexists(final):
            yield staged, final
        elif staged.is_dir() != final.is_dir():
            raise LocalError(f"{final} is in the way", "move it, or choose another name for -o")
        elif staged.is_dir():
            for child in list(staged.iterdir()):
                yield from self._moves(child, final / child.name)
        elif not _same(staged, final):
            if final.exists() and _identity(final) in self._source_files:
                raise LocalError(f"{final} is a source of this command", "choose another name for -o")
            if not self.force:
                raise LocalError(f"{final} exists, with other content", "add --force to replace it")
            yield staged, final

    @cached_property
    def _source_files(self) -> set[tuple[int, int]]:
        return {_identity(path) for path in self.sources}


def _identity(path: str | Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


def _same(staged: Path, final: Path) -> bool:
    new, old = Entry.of(staged), Entry.of(final)
    if not final.is_file() or new.size != old.size:
        return False
    return all(a == b for a, b in zip(new.chunks(), old.chunks(), strict=False))
