"""Fast encoding and decoding of small, plain PNG files: 8 bits, no palette, not interlaced.

For a 28x28 image, Pillow spends nine tenths of its time on setting up. So this module handles the chunks
itself, and gives Pillow the scanlines of many files at once, as one tall image.
"""

import struct
import zlib as standard_zlib
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ..data import Array, Rows, rows_per_block
from ..files.deflate import zlib

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}  # Pillow's name for each number of channels
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # PNG's code for each number of channels
_FILTERS = bytes(range(5))  # each scanline starts with one of these
_CHUNK_START = struct.Struct(">I4s")  # the length of a chunk's data, and its type
# These chunks do not change the pixels, unless they hold EXIF data, which may rotate the image.
_IGNORED_CHUNKS = frozenset(b"bKGD cHRM gAMA iCCP pHYs sBIT sRGB tEXt tIME".split())
_LARGEST_FILE = 1 << 16  # bytes; this also bounds what a file can inflate to


def _chunk(kind: bytes, data: bytes) -> bytes:
    body = kind + data
    checksum: int = zlib.crc32(body)
    return len(data).to_bytes(4) + body + checksum.to_bytes(4)


_END = _chunk(b"IEND", b"")


def _start(height: int, width: int, channels: int) -> bytes:
    return _SIGNATURE + _chunk(b"IHDR", struct.pack(">2I5B", width, height, 8, _COLOUR_TYPES[channels], 0, 0, 0))


def encode(images: Rows) -> Iterator[bytes]:
    """Each image as a PNG file."""
    from .. import pixels

    images = pixels.grey_levels(pixels.channels_last(images))
    height, width, channels = images.item
    start = _start(height, width, channels)
    for block in images.blocks():
        # Each scanline starts with a zero, which means that it is not filtered.
        lines = np.zeros((len(block), height, 1 + width * channels), "uint8")
        lines[..., 1:] = block.reshape(len(block), height, -1)
        for image in lines:
            yield start + _chunk(b"IDAT", zlib.compress(image, 1)) + _END


def _compressed_pixels(data: bytes, offset: int) -> bytes:
    """The IDAT chunks from `offset` on. The result is empty if any chunk is damaged or may change the pixels."""
    compressed, stop = b"", len(data) - len(_END)
    while offset < stop:
        length, kind = _CHUNK_START.unpack_from(data, offset)
        end = offset + 8 + length
        body = data[offset + 4 : end]
        if zlib.crc32(body).to_bytes(4) != data[end : end + 4]:
            return b""
        if kind == b"IDAT":
            compressed += body[4:]
        elif kind not in _IGNORED_CHUNKS or b"exif" in body:
            return b""
        offset = end + 4
    return compressed if data[offset:] == _END else b""


class Decoder:
    """Decodes the plain PNG files that have the same shape as the image `like`."""

    def __init__(self, like: Array) -> None:
        self._shape = like.shape
        self._height, self._width, self._channels = np.atleast_3d(like).shape
        self._start = _start(self._height, self._width, self._channels)
        self._line_bytes = 1 + self._width * self._channels
        self._largest_file = _LARGEST_FILE if like.dtype == np.uint8 else 0

    def blocks(self, files: Iterable[tuple[str, bytes]], fallback: Callable[[str, bytes], Array]) -> Iterator[Array]:
        """The images in order. Any other file, and any damaged one, goes to `fallback` with its name."""
        block_size = rows_per_block(self._height * self._width * self._channels)
        waiting: list[bytes] = []
        for name, data in files:
            if scanlines := self._scanlines(data):
                waiting.append(scanlines)
            if waiting and (not scanlines or len(waiting) == block_size):
                yield self._unfiltered(waiting)
                waiting = []
            if not scanlines:
                yield fallback(name, data)[np.newaxis]
        if waiting:
            yield self._unfiltered(waiting)

    def _scanlines(self, data: bytes) -> bytes | None:
        if len(data) > self._largest_file or not data.startswith(self._start):
            return None
        try:
            scanlines: bytes = zlib.decompress(_compressed_pixels(data, len(self._start)))
        except zlib.error:
            return None
        has_unknown_filter = scanlines[:: self._line_bytes].strip(_FILTERS)
        return None if has_unknown_filter or len(scanlines) != self._height * self._line_bytes else scanlines

    def _unfiltered(self, files: list[bytes]) -> Array:
        from PIL import Image

        # A filter may refer to the line above, which counts as zeros at the top of an image.
        # So a line of zeros goes before each image.
        tall = bytes(self._line_bytes).join([b"", *files])
        mode, size = _MODES[self._channels], (self._width, len(files) * (1 + self._height))
        image = Image.frombytes(mode, size, standard_zlib.compress(tall, 0), "zip", mode)
        return np.asarray(image).reshape(len(files), -1, *self._shape[1:])[:, 1:]
