"""A download's bytes on disk: the data at its final offsets, then an index of the ranges that are there.

The index is written after the data that it describes, in one call, so it stays correct if the process is
killed. It is only a hint: the hash decides. A file without an index holds the first bytes of the download.
"""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO

from ..catalog import File
from ..data import BLOCK_BYTES
from ..files.entry import Entry, Shared
from ..store.unfinished import PART, WHOLE_ZIP
from .forms import Form
from .target import Range, Span, Target, gaps

INDEX_BYTES = 4096
INDEX_RANGES = 150  # as many as surely fit; any others are downloaded again


def path_for(root: Path, file: File, form: Form) -> Path:
    """Where a form of a file is assembled. Mirrors that have the same form share the path."""
    tags = []
    if form != Form(file.size) or form.size is None:
        tags.append(str(form.size or "unsized"))
    if form.member:
        tags.append("zip")
    name = WHOLE_ZIP if form.whole_zip else file.name
    return root / file.folder / (".".join([name, *tags]) + PART)


def private_path(path: Path) -> Path:
    """A path for another copy of a partial file, which no other process will use."""
    return path.with_suffix(f".{os.urandom(6).hex()}{PART}")


class Partial:
    """The file behind a target. It is opened when it is needed, and may be released in between."""

    def __init__(self, path: Path, target: Target) -> None:
        """Adds to the target what an earlier run left at `path`."""
        self.path = path
        self._target = target
        self._stream: IO[bytes] | None = None
        self._index = b""  # as it was last written
        self._used = False
        if target.sized and path.is_file():
            with suppress(ValueError, TypeError, OverflowError, OSError):  # a damaged index only loses its ranges
                for start, stop in self._earlier_ranges():
                    for low, high in target.missing(max(0, start), min(stop, target.size)):
                        target.add(low, high, None)
            self._close()

    def _earlier_ranges(self) -> list[Range]:
        stream = self._open()
        length = stream.seek(0, os.SEEK_END)
        if length <= self._target.size:
            return [(0, length)]
        stream.seek(self._target.size)
        return [(int(start), int(stop)) for start, stop in json.loads(stream.read(INDEX_BYTES))]

    def _open(self) -> IO[bytes]:
        if self._stream is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._unlink_unless_ours()
            except PermissionError:
                self.go_private()
            # Never truncated: where locks do not work, another process may be writing it too.
            flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0)
            self._stream = open(os.open(self.path, flags, 0o666), "r+b", buffering=0)  # noqa: SIM115
            self._used = True
        return self._stream

    def _unlink_unless_ours(self) -> None:
        """Writing through a link would change a file elsewhere, and another user's file cannot be written."""
        with suppress(FileNotFoundError):
            has_other_names = self.path.lstat().st_nlink > 1
            if has_other_names or self.path.is_symlink() or not os.access(self.path, os.W_OK):
                self.path.unlink()

    def write(self, offset: int, data: bytes) -> None:
        size = self._target.size
        if not self._index and self._target.sized and len(data) < size:
            # An empty index goes first, so that a full disk cannot leave data with gaps and no index.
            self._index = b"[]"
            if self._open().seek(0, os.SEEK_END) <= size:
                self._write_at(size, self._index.ljust(INDEX_BYTES))
        self._write_at(offset, data)

    def _write_at(self, offset: int, data: bytes) -> None:
        stream = self._open()
        try:
            stream.seek(offset)
            while data:
                data = data[stream.write(data) :]
        except OSError as error:
            error.filename = str(self.path)
            raise

    def save_index(self) -> None:
        target = self._target
        if self._stream is None or not target.sized:
            return
        merged = gaps(0, target.size, target.missing(0, target.size))
        index = json.dumps(merged[:INDEX_RANGES], separators=(",", ":")).encode()
        if index != self._index:
            self._write_at(target.size, index.ljust(INDEX_BYTES))
            self._index = index

    def entry(self, name: str) -> Entry:
        """The target's bytes, to be read once it is complete."""
        shared = Shared(open(os.dup(self._open().fileno()), "rb", buffering=0))  # noqa: SIM115
        return shared.entry(name, name, 0, self._target.size)

    def matches(self, span: Span) -> bool:
        """Whether the bytes on disk have the checksum of this span."""
        stream = self._open()
        stream.seek(span.start)
        crc = 0
        for start in range(span.start, span.stop, BLOCK_BYTES):
            crc = zlib.crc32(stream.read(min(BLOCK_BYTES, span.stop - start)), crc)
        return crc == span.crc

    def go_private(self) -> None:
        """Start again in a file of our own. Where locks do not work, processes can spoil each other's."""
        self.delete()
        self.path = private_path(self.path)

    def release(self) -> None:
        """Close the file, and keep it for later."""
        with suppress(OSError):
            self.save_index()
        self._close()

    def delete(self) -> None:
        self._close()
        if self._used:
            with suppress(OSError):
                self.path.unlink()
        self._used = False
        self._index = b""
        self._target.spans.clear()

    def _close(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None
