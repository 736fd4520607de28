"""Compression, recognised by content and never by name."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, cast

from .. import limits
from ..errors import DataError, Kind
from ..idx import AGAIN
from .entry import Bytes, Entry, Shared, chunks

HEAD_BYTES = 4096
_GZIP_WBITS = 31


def _gzip(stream: IO[bytes]) -> Any:
    from . import deflate

    return deflate.GzipFile(fileobj=stream, mode="rb")


def _xz(stream: IO[bytes]) -> Any:
    import lzma

    return lzma.LZMAFile(stream)


def _bzip2(stream: IO[bytes]) -> Any:
    import bz2

    return bz2.BZ2File(stream)


_LAYERS: dict[bytes, tuple[str, Callable[[IO[bytes]], Any]]] = {
    b"\x1f\x8b": ("gzip", _gzip),
    b"\xfd7zXZ\0": ("xz", _xz),
    b"BZh": ("bzip2", _bzip2),
}


class Inflating(io.BufferedIOBase):
    """Wraps a decompressor, and turns its many kinds of exception into `DataError`."""

    def __init__(self, stream: Any, name: str) -> None:
        self._stream, self._name = stream, name

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> Any:
        return self._call(self._stream.read, size)

    read1 = read

    def peek(self, size: int) -> Any:
        return self._call(self._stream.peek, size)

    def _call(self, method: Callable[[Any], Any], argument: Any) -> Any:
        try:
            return method(argument)
        except (DataError, MemoryError):
            raise
        except EOFError:
            raise DataError(
                f"{self._name}: truncated: its compressed data ends too early", AGAIN, Kind.CUT_SHORT
            ) from None
        except Exception as error:
            if getattr(error, "errno", None):
                raise
            raise DataError(
                f"{self._name}: damaged compressed data ({error})",
                f"{AGAIN}, as binary: a transfer in text mode can cause this",
            ) from None


@contextmanager
def decompressed(entry: Entry, depth: int | None = None) -> Iterator[tuple[IO[bytes], list[str]]]:
    """The uncompressed content, and the names of the layers of compression (at most `depth`) that were removed."""
    with ExitStack() as stack:
        stream = stack.enter_context(entry.open())
        layers: list[str] = []
        while len(layers) != depth:
            start = cast(io.BufferedReader, stream).peek(6)
            layer = next((layer for magic, layer in _LAYERS.items() if start.startswith(magic)), None)
            if not layer:
                break
            if len(layers) == limits.LAYERS:
                raise limits.exceeded(entry.name, "it has too many layers of compression", limits.LAYERS)
            layers.append(layer[0])
            stream = cast(IO[bytes], Inflating(stack.enter_context(layer[1](stream)), entry.name))
        yield stream, layers


def content(entry: Entry, depth: int | None = None) -> Iterator[bytes]:
    with decompressed(entry, depth) as (stream, _):
        yield from chunks(stream)


def head(entry: Entry) -> tuple[bytes, list[str]]:
    with decompressed(entry) as (stream, layers):
        return stream.read(HEAD_BYTES), layers


def seekable(entry: Entry) -> Entry:
    """The entry's content in a form that can be read out of order."""
    with decompressed(entry) as (stream, layers):
        if stream.seekable() and not layers:
            return entry
        return Shared.spool(chunks(stream), entry.name).entry(entry.name, entry.inner)


def gzipped(pieces: Iterable[Bytes]) -> Iterator[bytes]:
    """A gzip stream with no name and no date in it, so that equal input gives equal bytes."""
    from . import deflate

    deflater = deflate.zlib.compressobj(deflate.LEVEL, wbits=_GZIP_WBITS)
    for piece in pieces:
        yield deflater.compress(piece)
    yield deflater.flush()
