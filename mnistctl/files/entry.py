"""An `Entry` is a file, or a member of an archive. It can be opened many times, from any thread."""

import hashlib
import io
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from .. import limits
from ..data import BLOCK_BYTES
from ..errors import DataError, Kind

Bytes = bytes | memoryview
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)


@dataclass(slots=True, unsafe_hash=True)  # never changed, but `frozen` would slow down listing a large folder
class Entry:
    name: str  # for messages
    inner: str  # its path within the source, with forward slashes; only ever used as text
    size: int
    open: Callable[[], IO[bytes]]
    path: str | None = None  # if it is a file of its own

    @classmethod
    def of(cls, path: str | os.PathLike[str], inner: str = "") -> "Entry":
        name = os.fspath(path)
        try:
            size = os.path.getsize(name)
        except OSError:
            size = 0  # opening it says why
        return cls(name, inner or os.path.basename(name), size, partial(_open, name), name)

    @property
    def basename(self) -> str:
        return self.inner.rpartition("/")[2]

    def chunks(self) -> Iterator[bytes]:
        with self.open() as stream:
            yield from chunks(stream)

    def read(self) -> bytes:
        """The whole content, for a file that is decoded in one piece."""
        if self.size > limits.IMAGE_FILE_BYTES:
            raise limits.exceeded(self.name, f"it has {self.size:,} bytes", limits.IMAGE_FILE_BYTES)
        if self.path and self.size:
            # This takes half the time of `open`, which is a fifth of the time for reading small PNG files.
            descriptor = os.open(self.path, _READ_ONLY)
            try:
                return os.read(descriptor, self.size)
            finally:
                os.close(descriptor)
        with self.open() as stream:
            return stream.read()

    def sha256(self) -> str:
        return sha256(self.chunks())


def _open(path: str) -> IO[bytes]:
    try:
        return open(path, "rb")
    except OSError:
        if os.path.islink(path) and not os.path.exists(path):
            raise DataError(
                f"{path}: a broken link: its target, {os.readlink(path)}, does not exist",
                "restore the target (git annex get, dvc pull), or replace the link with the file",
                Kind.UNREADABLE,
            ) from None
        raise


def chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(BLOCK_BYTES), b"")


def sha256(pieces: Iterable[Bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


class Shared:
    """One open file that several readers use at their own positions. It closes when the last one is gone."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._lock = threading.Lock()
        weakref.finalize(self, stream.close)

    @classmethod
    def spool(cls, pieces: Iterable[Bytes], name: str) -> "Shared":
        """Copy a stream into a nameless temporary file, so that it can be read again and out of order."""
        import tempfile

        shared = cls(stream := tempfile.TemporaryFile())  # noqa: SIM115
        for piece in pieces:
            stream.write(piece)
            if stream.tell() > limits.SPOOL_BYTES:
                raise limits.exceeded(name, "its uncompressed data has too many bytes", limits.SPOOL_BYTES)
        return shared

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._stream.seek(offset)
            return self._stream.read(size)

    def entry(self, name: str, inner: str, offset: int = 0, size: int | None = None) -> Entry:
        with self._lock:
            length = self._stream.seek(0, os.SEEK_END) if size is None else size
        return Entry(name, inner, length, lambda: io.BufferedReader(Window(self.read, offset, length)))


class Window(io.RawIOBase):
    """A seekable file made of `size` bytes from `offset` of whatever `read(offset, size)` reads."""

    def __init__(self, read: Callable[[int, int], bytes], offset: int, size: int) -> None:
        self._read, self._offset, self._size, self._at = read, offset, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._size - self._at)
        data = self._read(self._offset + self._at, wanted) if wanted > 0 else b""
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)
