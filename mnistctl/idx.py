"""The IDX format: the only code that knows its bytes.

A file is two zero bytes, a type code, a rank, one big-endian uint32 for each dimension, then the values,
big-endian and in C order. Exactly that many values must follow. The header is not trusted
for allocating memory: data is read one bounded block at a time. Headers need no NumPy.
"""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from . import limits
from .data import BLOCK_BYTES, Array, Rows, raw, rows_per_block
from .errors import DataError, Kind, UsageError

TYPES = {0x08: "uint8", 0x09: "int8", 0x0B: "int16", 0x0C: "int32", 0x0D: "float32", 0x0E: "float64"}
_CODES = {name: code for code, name in TYPES.items()}
_WIDTHS = dict(zip(TYPES.values(), (1, 1, 2, 4, 4, 8), strict=True))
MAGIC = rb"(?s)\0\0[\x08\x09\x0b-\x0e].|.[\x08\x09\x0b-\x0e]\0\0"  # also when written in the wrong byte order
AGAIN = "fetch or copy it again"
WRITE_AGAIN = "get another copy, or save the original array with mnistctl.write_idx(path, array)"


class Body(NamedTuple):
    """The values that a header declares. An npy file has the same after its own header."""

    shape: tuple[int, ...]
    width: int  # of one value, in bytes

    @property
    def item_bytes(self) -> int:
        return math.prod(self.shape[1:]) * self.width

    @property
    def size(self) -> int:
        return self.shape[0] * self.item_bytes

    def read(self, stream: IO[bytes], name: str) -> Iterator[bytes]:
        """The values in pieces of whole items. Missing or extra data is an error."""
        step = rows_per_block(self.item_bytes) * self.item_bytes
        found = 0
        while wanted := min(step, self.size - found):
            piece = stream.read(wanted)
            found += len(piece)
            if len(piece) < wanted:
                break
            yield piece
        # Count enough extra bytes to explain them, but stop if they never end.
        while found <= 9 * self.size and (piece := stream.read(BLOCK_BYTES)):
            found += len(piece)
        self.check(found, name)

    def check(self, found: int, name: str) -> None:
        """Raise an error that explains the difference, if `found` bytes are not what the header declares."""
        if found == self.size:
            return
        are_images = len(self.shape) > 2
        if found < self.size:
            count = f"{found // self.item_bytes:,} of {self.shape[0]:,} {'images' if are_images else 'items'}"
            raise DataError(f"{name}: truncated: only {count} are complete", AGAIN, Kind.CUT_SHORT)
        if found <= 8 * self.size and found % self.size == 0:
            cause = "are channels missing from the header" if are_images else "is the header's type wrong"
            raise DataError(
                f"{name}: holds exactly {found // self.size} times the declared data: {cause}?",
                "write it again with its true shape and type, as mnistctl.write_idx does",
            )
        surplus = f"{found - self.size:,} byte(s)" if found <= 9 * self.size else "far"
        raise DataError(
            f"{name}: holds {surplus} more than its header declares",
            f"{AGAIN}, as binary: a transfer in text mode changes line endings, and a faulty resume adds bytes",
        )


class Header(NamedTuple):
    dtype: str
    shape: tuple[int, ...]

    @property
    def magic(self) -> int:
        return _CODES[self.dtype] << 8 | len(self.shape)

    @property
    def body(self) -> Body:
        return Body(self.shape or (1,), _WIDTHS[self.dtype])

    def pack(self) -> bytes:
        return struct.pack(f">I{len(self.shape)}I", self.magic, *self.shape)


def looks_like(head: bytes) -> bool:
    """Whether these first bytes are IDX, even if written in the wrong byte order."""
    return bool(re.match(MAGIC, head))


def _is_magic(magic: bytes) -> bool:
    return magic[:2] == b"\0\0" and magic[2] in TYPES


def read_header(stream: IO[bytes], name: str) -> Header:
    magic = stream.read(4)
    if not looks_like(magic):
        raise DataError(f"{name}: not an IDX file: its magic number is 0x{magic.hex()}", AGAIN)
    if not _is_magic(magic):
        raise DataError(f"{name}: written little-endian, but IDX is big-endian", WRITE_AGAIN)
    sizes = stream.read(4 * magic[3])
    if len(sizes) < 4 * magic[3]:
        raise DataError(f"{name}: truncated inside its header", AGAIN, Kind.CUT_SHORT)
    header = Header(TYPES[magic[2]], struct.unpack(f">{magic[3]}I", sizes))
    swapped = struct.unpack(f"<{magic[3]}I", sizes)
    if swapped and max(header.shape) > limits.ITEMS and max(swapped) < 1 << 20:
        raise DataError(f"{name}: its shape {swapped} is written little-endian, but IDX is big-endian", WRITE_AGAIN)
    limits.check_shape(name, header.shape, _WIDTHS[header.dtype])
    return header


def decode(pieces: Iterable[bytes], header: Header) -> Iterator[Array]:
    import numpy as np

    stored = np.dtype(header.dtype).newbyteorder(">")
    for piece in pieces:
        yield np.frombuffer(piece, stored).reshape(-1, *header.shape[1:]).astype(header.dtype, copy=False)


def encode(rows: Rows, shape: tuple[int, ...] | None = None) -> Iterator[bytes | memoryview]:
    """The bytes of the IDX file that holds `rows`."""
    if rows.dtype not in _CODES:
        raise UsageError(f"IDX cannot hold {rows.dtype}", f"its types are {', '.join(_CODES)}")
    yield Header(rows.dtype, rows.shape if shape is None else shape).pack()
    for block in rows.blocks():
        yield raw(block.astype(block.dtype.newbyteorder(">"), copy=False))
