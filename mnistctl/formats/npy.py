"""NumPy's .npy files. An array of objects is a pickle after the header, and is read as one."""

import io
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy_format

from .. import idx, limits
from ..data import Array, Data, Rows, dtype_name, raw
from ..errors import DataError, Kind, UsageError
from ..files import compression, output
from ..files.entry import Bytes, Entry, Shared
from ..threads import ReadAhead
from . import ReadOptions, WriteOptions, is_one_file
from .contents import Content, Stored, Unusable, no_array

_MOST_HEADER_BYTES = 1 << 16
# NumPy's own parser warns about the headers that Python 2 wrote, and silencing it would affect every thread.
_FIELDS = (
    rb"'descr':\s*(?:'([<>|=]?[a-zA-Z]\d{0,8})(?:\[\w+\])?'|\[)",
    rb"'fortran_order':\s*(True|False)",
    rb"'shape':\s*\(((?:\s*\d{1,18}L?\s*,?)*+)\)",
)


class _Header(NamedTuple):
    dtype: np.dtype[Any]
    is_fortran: bool
    shape: tuple[int, ...]


def _read_header(stream: IO[bytes], name: str) -> _Header:
    damaged = DataError(f"{name}: its npy header is truncated or damaged", idx.AGAIN)
    major_version = stream.read(8)[6:7]
    length = int.from_bytes(stream.read(2 if major_version == b"\1" else 4), "little")
    text = stream.read(min(length, _MOST_HEADER_BYTES))
    descr, order, shape = (re.search(field, text) for field in _FIELDS)
    if not (descr and order and shape) or len(text) != length:
        raise damaged
    try:
        dtype = np.dtype((descr[1] or b"V").decode().replace("a", "S"))  # V stands for records of any fields
    except TypeError:
        raise damaged from None
    return _Header(dtype, order[1] == b"True", tuple(map(int, re.findall(rb"\d+", shape[1]))))


def _rows(entry: Entry, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Rows:
    native = dtype.newbyteorder("=")

    def pieces() -> Iterator[bytes]:
        with compression.decompressed(entry) as (stream, _):
            _read_header(stream, entry.name)
            yield from idx.Body(shape, dtype.itemsize).read(stream, entry.name)

    def blocks() -> Iterator[Array]:
        for piece in ReadAhead(pieces(), 2):
            yield np.frombuffer(piece, dtype).reshape(-1, *shape[1:]).astype(native, copy=False)

    return Rows(shape, dtype_name(native), blocks)


def _parts(entry: Entry) -> list[Entry]:
    """The npy files that follow each other in one file. Several calls of `np.save` on one open file write this."""
    starts = [0]
    with entry.open() as stream:
        while stream.seekable() and stream.read(len(npy_format.MAGIC_PREFIX)) == npy_format.MAGIC_PREFIX:
            stream.seek(starts[-1])
            header = _read_header(stream, entry.name)
            end = stream.tell() + math.prod(header.shape) * header.dtype.itemsize
            if header.dtype.hasobject or end >= entry.size:
                break
            starts.append(stream.seek(end))
        else:
            return [entry]  # it is compressed, or other bytes follow an array
    if len(starts) == 1:
        return [entry]
    shared = Shared(entry.open())
    spans = itertools.pairwise([*starts, entry.size])
    return [shared.entry(entry.name, entry.inner, start, end - start) for start, end in spans]


def read(entry: Entry, options: ReadOptions) -> Sequence[Content]:
    parts = _parts(entry)
    if len(parts) == 1:
        return _read_one(entry)
    return [
        content._replace(key=f"{number}/{content.key}".removesuffix("/"))
        for number, part in enumerate(parts)
        for content in _read_one(part)
    ]


def _read_one(entry: Entry) -> Sequence[Stored | Unusable]:
    with compression.decompressed(entry) as (stream, _):
        dtype, is_fortran, shape = _read_header(stream, entry.name)
        if dtype.hasobject:
            from . import pickle

            return pickle.read_stream(stream, entry.name)
    if not shape:
        return [no_array(entry.name, "", "a single value")]
    if dtype.kind not in "biufSU" or not dtype.itemsize:
        return [no_array(entry.name, "", "an array of neither plain numbers nor text", Kind.UNSUPPORTED)]
    limits.check_shape(entry.name, shape, dtype.itemsize)
    if not is_fortran or len(shape) == 1:
        return [Stored("", _rows(entry, shape, dtype))]
    from ..files.spool import transposed

    # In Fortran's order, the values are those of the array with its axes reversed.
    reversed_axes = replace(_rows(entry, (math.prod(shape),), dtype), shape=shape[::-1])
    return [Stored("", transposed(reversed_axes, tuple(reversed(range(len(shape))))))]


def encode(rows: Rows) -> Iterator[Bytes]:
    header = io.BytesIO()
    fields = {"descr": np.dtype(rows.dtype).str, "fortran_order": False, "shape": rows.shape}
    npy_format.write_array_header_1_0(header, fields)
    yield header.getvalue()
    yield from map(raw, rows.blocks())


def write(data: Data, options: WriteOptions) -> None:
    arrays = data.arrays()
    if not is_one_file(options):
        with options.output.folder() as folder:
            for key, rows in arrays:
                output.write(folder / f"{key}.npy", encode(rows))
    elif len(arrays) == 1:
        [(_, rows)] = arrays
        with options.output.stream() as stream:
            stream.writelines(encode(rows))
    else:
        raise UsageError(
            f"a .npy file holds one array, and there are {len(arrays)}: {', '.join(dict(arrays))}",
            "choose one with --split and --only, or write a folder (-f npy -o FOLDER) or an .npz file",
        )
