"""A download's bytes on disk: the data at its final offsets, then a list of the ranges that are there.

The list is written after the data that it describes, in one call, so a killed process leaves it
true. It is only ever a hint: the hash decides. A file without the list is a plain prefix.
"""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO

from ..data import BLOCK_BYTES
from ..files.entry import Entry, Shared
from .spans import Span, gaps
from .state import Target

LIST_BYTES = 4096


class Partial:
    def __init__(self, path: Path, target: Target) -> None:
        self.path, self._target = path, target
        self._stream: IO[bytes] | None = None
        self._listed = b""
        if target.sized and path.is_file():
            with suppress(ValueError, TypeError, OSError):
                for start, stop in self._found():
                    for low, high in target.held.missing(max(0, start), min(stop, target.size)):
                        target.held.add(low, high, None)

    def _found(self) -> list[tuple[int, int]]:
        stream = self._open()
        if (length := stream.seek(0, os.SEEK_END)) <= self._target.size:
            return [(0, length)]
        stream.seek(self._target.size)
        return [(int(start), int(stop)) for start, stop in json.loads(stream.read(LIST_BYTES))]

    def _open(self) -> IO[bytes]:
        if self._stream is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                status = self.path.lstat()
                if self.path.is_symlink() or status.st_nlink > 1 or not os.access(self.path, os.W_OK):
                    self.path.unlink()  # writing would change a file elsewhere, or it is another user's
            except FileNotFoundError:
                pass
            except PermissionError:
                self.go_private()
            # Never truncated: where locks do not work, another process may be writing it too.
            flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0)
            self._stream = open(os.open(self.path, flags, 0o666), "r+b", buffering=0)  # noqa: SIM115
        return self._stream

    def write(self, offset: int, data: bytes) -> None:
        if not self._listed and self._target.sized:
            self._listed = b"[]"
            if self._open().seek(0, os.SEEK_END) <= self._target.size:
                self._put(self._target.size, self._listed.ljust(LIST_BYTES))  # claims its space on the disk
        self._put(offset, data)

    def _put(self, offset: int, data: bytes) -> None:
        stream = self._open()
        try:
            stream.seek(offset)
            while data:
                data = data[stream.write(data) :]
        except OSError as error:
            error.filename = str(self.path)
            raise

    def save(self) -> None:
        """Bring the list up to date."""
        size = self._target.size
        if self._stream and self._target.sized:
            held = gaps(0, size, self._target.held.missing(0, size))
            listed = json.dumps(held[:150], separators=(",", ":")).encode()
            if listed != self._listed:
                self._put(size, listed.ljust(LIST_BYTES))
                self._listed = listed

    def entry(self, name: str, offset: int = 0, size: int | None = None) -> Entry:
        shared = Shared(open(os.dup(self._open().fileno()), "rb", buffering=0))  # noqa: SIM115
        return shared.entry(name, name, offset, self._target.size if size is None else size)

    def intact(self, span: Span) -> bool:
        """Whether the bytes on disk are those that arrived for this span."""
        stream, crc = self._open(), 0
        stream.seek(span.start)
        for start in range(span.start, span.stop, BLOCK_BYTES):
            crc = zlib.crc32(stream.read(min(BLOCK_BYTES, span.stop - start)), crc)
        return crc == span.crc

    def go_private(self) -> None:
        """Start again in a file of our own. Where locks do not work, processes can spoil each other's."""
        self.close(keep=False)
        self.path = self.path.with_suffix(f".{os.urandom(6).hex()}.part")
        self._listed = b""
        self._target.held.discard(lambda span: True)

    def close(self, keep: bool) -> None:
        if self._stream:
            with suppress(OSError):
                if keep:
                    self.save()
            self._stream.close()
            self._stream = None
            with suppress(OSError):
                if not keep:
                    self.path.unlink()
