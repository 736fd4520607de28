"""MATLAB files of versions 5 to 7. SciPy loads them whole."""

import struct
import warnings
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


def _check_size(stream: IO[bytes], entry: Entry) -> None:
    """Add up the uncompressed sizes of the variables. Each starts with a tag: its type and its size."""
    tag = struct.Struct("<2I" if stream.read(_HEADER_BYTES).endswith(b"IM") else ">2I")
    offset, total = _HEADER_BYTES, 0
    while offset < entry.size:
        stream.seek(offset)
        kind, size = tag.unpack(stream.read(tag.size))
        offset += tag.size + size
        if offset > entry.size:
            raise DataError(f"{entry.name}: a MATLAB file that is truncated", AGAIN, Kind.CUT_SHORT)
        if kind == _COMPRESSED:
            _, size = tag.unpack(zlib.decompressobj().decompress(stream.read(_ENOUGH_FOR_A_TAG), tag.size))
        total += size
    if total > limits.IN_MEMORY_BYTES:
        raise limits.exceeded(entry.name, f"its variables take {total:,} bytes", limits.IN_MEMORY_BYTES)


def _variables(entry: Entry) -> dict[str, Any]:
    try:
        from scipy.io import matlab
    except ImportError:
        raise missing_extra("scipy", "matlab") from None

    try:
        # Some releases of SciPy give every MATLAB object the same name, and then warn about the repeated name.
        with entry.open() as stream, warnings.catch_warnings(action="ignore", category=matlab.MatReadWarning):
            _check_size(stream, entry)
            variables: dict[str, Any] = matlab.loadmat(stream)
    except (Error, MemoryError):
        raise
    except Exception as error:  # damage can make SciPy raise anything
        raise DataError(f"{entry.name}: a MATLAB file that is truncated or damaged ({error})", AGAIN) from None
    return variables


def contents(entry: Entry, options: ReadOptions) -> Iterator[Content]:
    # SciPy adds the file's header under names such as __header__.
    variables = {key: value for key, value in _variables(entry).items() if not key.startswith("__")}
    if not variables:
        yield no_array(entry.name, "", "a MATLAB file with no variables")
    for key, value in variables.items():
        yield from values.Lister(entry.name, options).contents(key, value)
