"""MATLAB files of versions 5 to 7. SciPy loads them whole."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import IO, Any

from ... import limits
from ...errors import DataError, Error, Kind, missing_extra
from ...files.entry import Entry
from ...idx import AGAIN
from .. import ReadOptions
from ..contents import Content, no_array
from . import values

_HEADER_BYTES = 128
_COMPRESSED = 15  # the type of a variable that is a zlib stream
_ENOUGH_FOR_A_TAG = 1024  # compressed bytes


def _variable_sizes(stream: IO[bytes], entry: Entry, tag: struct.Struct) -> list[int]:
    """The stored size of each variable, if their uncompressed sizes are within the limit."""
    sizes, total = [], 0
    while (offset := stream.tell()) < entry.size:
        kind, size = tag.unpack(stream.read(tag.size))
        sizes.append(tag.size + size)
        if offset + sizes[-1] > entry.size:
            raise DataError(f"{entry.name}: a MATLAB file that is truncated", AGAIN, Kind.CUT_SHORT)
        if kind == _COMPRESSED:
            _, size = tag.unpack(zlib.decompressobj().decompress(stream.read(_ENOUGH_FOR_A_TAG), tag.size))
        total += size
        stream.seek(offset + sizes[-1])
    if total > limits.IN_MEMORY_BYTES:
        raise limits.exceeded(entry.name, f"its variables take {total:,} bytes", limits.IN_MEMORY_BYTES)
    return sizes


def _variables(entry: Entry) -> Iterator[tuple[str, Any]]:
    """Each variable is loaded alone, because SciPy calls every MATLAB object None and keeps only the last."""
    try:
        from scipy.io import loadmat
    except ImportError:
        raise missing_extra("scipy", "matlab") from None

    try:
        with entry.open() as stream:
            header = stream.read(_HEADER_BYTES)
            # A variable starts with a tag, which is its type and its size. The header gives the byte order.
            sizes = _variable_sizes(stream, entry, struct.Struct("<2I" if header.endswith(b"IM") else ">2I"))
            stream.seek(_HEADER_BYTES)
            for size in sizes:
                for key, value in loadmat(io.BytesIO(header + stream.read(size))).items():
                    if key == "None" and "s0" in (value.dtype.names or ()):
                        yield value["s0"].item().decode(), value
                    elif not key.startswith("__"):  # SciPy adds the file's header under such names
                        yield key, value
    except (Error, MemoryError):
        raise
    except Exception as error:  # damage can make SciPy raise anything
        raise DataError(f"{entry.name}: a MATLAB file that is truncated or damaged ({error})", AGAIN) from None


def contents(entry: Entry, options: ReadOptions) -> Iterator[Content]:
    variables = dict(_variables(entry))
    if not variables:
        yield no_array(entry.name, "", "a MATLAB file with no variables")
    for key, value in variables.items():
        yield from values.Lister(entry.name, options).contents(key, value)
