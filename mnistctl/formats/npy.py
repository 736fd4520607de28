"""NumPy's .npy files. Arrays of objects are pickles, and are refused unread."""

import io
import math
import warnings
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format

from .. import idx, limits
from ..data import Array, Data, Rows, raw
from ..errors import DataError, UsageError
from ..files import output as files
from ..files import packing
from ..files.entry import Bytes, Entry
from ..threads import ReadAhead
from . import Part, ReadOptions, Unrelated, WriteOptions


def _header(stream: IO[bytes], name: str) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about headers written by Python 2
            first = npy_format.read_magic(stream)[0] == 1
            parse = npy_format.read_array_header_1_0 if first else npy_format.read_array_header_2_0
            shape, fortran, dtype = parse(stream)
    except DataError:
        raise
    except Exception:  # NumPy lets through whatever Python's own parser raises
        raise DataError(f"{name}: its npy header is cut short or damaged", idx.AGAIN) from None
    if dtype.hasobject:
        raise DataError(
            f"{name}: an array of pickled Python objects, which is never run as it can execute any code",
            "save it again as numbers: array.astype('uint8')",
        )
    if dtype.kind not in "biufSU" or not shape or min(shape) < 0 or not dtype.itemsize:
        raise Unrelated(f"{name}: holds {dtype} of shape {shape}, which is neither images nor labels")
    limits.check_shape(name, shape, dtype.itemsize)
    return shape, fortran and len(shape) > 1, dtype


def read(entry: Entry, reading: ReadOptions) -> list[Part]:
    with packing.unpacked(entry) as (stream, _):
        shape, fortran, dtype = _header(stream, entry.name)
    native = dtype.newbyteorder("=")

    def pieces(body: idx.Body) -> Iterator[bytes]:
        with packing.unpacked(entry) as (stream, _):
            _header(stream, entry.name)
            yield from body.read(stream, entry.name)

    def by_row() -> Iterator[Array]:
        for piece in ReadAhead(pieces(idx.Body(shape, dtype.itemsize)), 2):
            yield np.frombuffer(piece, dtype).reshape(-1, *shape[1:]).astype(native, copy=False)

    def by_column() -> Iterator[Array]:
        # Each item is scattered over the whole file, so that goes to disk to be mapped.
        import tempfile

        with tempfile.TemporaryFile() as spool:
            spool.writelines(pieces(idx.Body((math.prod(shape),), dtype.itemsize)))
            spool.flush()
            yield from Rows.of(np.memmap(spool, dtype, "r", shape=shape, order="F")).blocks()

    blocks = by_column if fortran and all(shape) else by_row
    return [Part(entry, "npy", Rows(shape, native.name if dtype.kind in "biuf" else native.str, blocks))]


def encode(rows: Rows) -> Iterator[Bytes]:
    header = io.BytesIO()
    fields = {"descr": np.dtype(rows.dtype).str, "fortran_order": False, "shape": rows.shape}
    npy_format.write_array_header_1_0(header, fields)
    yield header.getvalue()
    yield from map(raw, rows.blocks())


def write(data: Data, writing: WriteOptions) -> None:
    arrays = data.arrays()
    if not writing.one_file:
        with writing.output.folder() as folder:
            for key, rows in arrays:
                files.write(folder / f"{key}.npy", encode(rows))
    elif len(arrays) == 1:
        with writing.output.stream() as stream:
            stream.writelines(encode(arrays[0][1]))
    else:
        raise UsageError(
            f"a .npy file holds one array, and there are {len(arrays)}: {', '.join(dict(arrays))}",
            "write a folder (-f npy -o FOLDER), or an .npz file",
        )
