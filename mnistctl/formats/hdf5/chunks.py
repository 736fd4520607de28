"""Reading an HDF5 dataset along its chunks, so that no chunk is decompressed twice.

A band is the range of items that one layer of chunks covers. A dataset is read one band at a time.
"""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import h5py
import numpy as np

from ... import limits
from ...data import Array, Rows, rows_per_block
from ...errors import DataError, Kind
from ...files.deflate import zlib
from ...threads import parallel_map

_SMALLEST_DIRECT_CHUNK = 1 << 13  # bytes; below this, HDF5's own loop is quicker than one in Python
_BYTES_A_TASK = 1 << 19
_SHUFFLE, _DEFLATE = h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE


class _Chunk(NamedTuple):
    corner: tuple[int, ...]
    skipped_filters: int  # HDF5 may skip one for a chunk; each has a bit, in their order
    data: bytes


def _filters(node: Any) -> list[tuple[int, str]]:
    properties = node.id.get_create_plist()
    filters = map(properties.get_filter, range(properties.get_nfilters()))
    return [(code, name.decode(errors="replace")) for code, _, _, name in filters]


def _filter_codes(node: Any) -> list[int]:
    return [code for code, _ in _filters(node)]


def check_readable(node: Any, name: str) -> None:
    """Refuse a dataset that needs a plug-in, or that was declared and never written in full."""
    for code, filter_name in _filters(node):
        if not h5py.h5z.filter_avail(code):
            raise DataError(
                f"{name}: compressed with the HDF5 filter {filter_name[:40] or code}, which is not installed",
                "pip install hdf5plugin, and set HDF5_PLUGIN_PATH to hdf5plugin.PLUGIN_PATH",
                Kind.UNREADABLE,
            )
    if node.chunks:
        expected = math.prod(math.ceil(size / chunk) for size, chunk in zip(node.shape, node.chunks, strict=True))
        is_written = node.id.get_num_chunks() >= expected
    else:
        is_written = node.id.get_storage_size() > 0 or not node.size
    if not is_written:
        raise DataError(
            f"{name}: declares the shape {node.shape}, but part of it was never written",
            "the program that made it may have stopped early; write it again",
            Kind.CUT_SHORT,
        )


def blocks(node: Any) -> Iterator[Array]:
    bands = _inflated_bands(node) if _is_plain_gzip(node) else _bands(node)
    for band in bands:
        yield from Rows.of(band).blocks()


def _bands(node: Any) -> Iterator[Array]:
    band = node.chunks[0] if node.chunks else 1
    item_bytes = math.prod(node.shape[1:]) * node.dtype.itemsize
    step = math.ceil(rows_per_block(item_bytes) / band) * band
    for start in range(0, len(node), step):
        yield node[start : start + step]


def _is_plain_gzip(node: Any) -> bool:
    """Whether isal can inflate the chunks, which it does faster than HDF5, and on several cores."""
    if _filter_codes(node) not in ([_DEFLATE], [_SHUFFLE, _DEFLATE]):
        return False
    # Only HDF5 itself can convert unusual types, such as 12-bit integers at a bit offset.
    if node.id.get_type() != h5py.h5t.py_create(node.dtype):
        return False
    return bool(_SMALLEST_DIRECT_CHUNK <= math.prod(node.chunks) * node.dtype.itemsize <= limits.ITEM_BYTES)


def _inflated_bands(node: Any) -> Iterator[Array]:
    shape, chunk_shape, dtype = node.shape, node.chunks, node.dtype
    corners = itertools.product(*(range(0, size, step) for size, step in zip(shape, chunk_shape, strict=True)))
    tasks = parallel_map(partial(_inflate, chunk_shape, dtype, _filter_codes(node)), _tasks(node, corners))
    inflated = itertools.chain.from_iterable(tasks)
    for start, pieces in itertools.groupby(inflated, key=lambda piece: piece[0][0]):
        band = np.empty((min(chunk_shape[0], shape[0] - start), *shape[1:]), dtype)
        for corner, values in pieces:
            place = tuple(slice(at, at + size) for at, size in zip((0, *corner[1:]), chunk_shape, strict=True))
            target = band[place]
            target[...] = values[tuple(map(slice, target.shape))]  # chunks at the edges are stored at full size
        yield band


def _tasks(node: Any, corners: Iterator[tuple[int, ...]]) -> Iterator[list[_Chunk]]:
    """The stored chunks, in lists that are worth handing to a thread."""
    chunks_a_task = math.ceil(_BYTES_A_TASK / (math.prod(node.chunks) * node.dtype.itemsize))
    read = node.id.read_direct_chunk
    while task := [_Chunk(corner, *read(corner)) for corner in itertools.islice(corners, chunks_a_task)]:
        yield task


def _inflate(
    shape: tuple[int, ...], dtype: np.dtype[Any], filters: list[int], task: list[_Chunk]
) -> list[tuple[tuple[int, ...], Array]]:
    """Each chunk's corner and values."""
    inflated = []
    for corner, skipped_filters, data in task:
        applied = [code for bit, code in enumerate(filters) if not skipped_filters >> bit & 1]
        if _DEFLATE in applied:
            data = _inflate_bytes(data, math.prod(shape) * dtype.itemsize)
        values = np.frombuffer(data, "uint8")
        if _SHUFFLE in applied:  # it stores every value's first byte, then every second byte, and so on
            values = np.stack(list(values.reshape(dtype.itemsize, -1)), axis=1)
        inflated.append((corner, values.view(dtype).reshape(shape)))
    return inflated


def _inflate_bytes(data: bytes, size: int) -> bytes:
    inflater = zlib.decompressobj()
    inflated: bytes = inflater.decompress(data, size + 1)
    if not inflater.eof:
        raise ValueError("a chunk has the wrong length")
    return inflated
