"""HDF5, in plain gzip chunks that need no plug-in to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from isal import isal_zlib

from .. import limits
from ..data import Array, Data, Rows, raw
from ..errors import DataError, UsageError
from ..files import packing
from ..files.entry import Entry
from ..idx import AGAIN
from ..threads import parallel_map
from . import Part, ReadOptions, WriteOptions

CHUNK_BYTES = 1 << 19  # fits HDF5's default chunk cache, so that reading one item at a time stays fast
MOST_NAMES = 4000  # an attribute holds 64 kB


@contextmanager
def _opened(entry: Entry) -> Iterator[Any]:
    # Given a Python file, HDF5 takes no lock and follows no link to another file.
    try:
        with entry.open() as stream, h5py.File(stream, "r") as file:
            yield file
    except (OSError, RuntimeError, KeyError, ValueError, TypeError, OverflowError) as error:
        raise DataError(f"{entry.name}: HDF5 that is cut short or damaged ({error})", AGAIN) from None


def _blocks(entry: Entry, key: str) -> Iterator[Array]:
    with _opened(entry) as file:
        node = file[key]
        if node.dtype.kind == "O":
            yield np.array(node.asstr()[:], str)
        elif _is_plain_gzip(node):
            yield from parallel_map(partial(_inflate, node.chunks, node.dtype), _chunks(node))
        else:
            yield from Rows.of(node).blocks()


def _is_plain_gzip(node: Any) -> bool:
    """Whether it is whole items in gzip chunks, which isal inflates faster than HDF5 does."""
    return bool(
        node.compression == "gzip"
        and node.id.get_create_plist().get_nfilters() == 1
        and node.dtype.isnative
        and node.chunks[1:] == node.shape[1:]
        and 1 << 16 <= node.chunks[0] * node.nbytes // max(1, len(node)) <= limits.ITEM_BYTES
        and node.id.get_num_chunks() == -(-len(node) // node.chunks[0])
    )


def _chunks(node: Any) -> Iterator[tuple[int, int, bytes]]:
    for start in range(0, len(node), node.chunks[0]):
        unfiltered, data = node.id.read_direct_chunk((start,) + (0,) * (node.ndim - 1))
        yield len(node) - start, unfiltered, data


def _inflate(shape: tuple[int, ...], dtype: np.dtype[Any], chunk: tuple[int, int, bytes]) -> Array:
    items, unfiltered, data = chunk
    if not unfiltered:
        inflater = isal_zlib.decompressobj()
        try:
            data = inflater.decompress(data, int(np.prod(shape)) * dtype.itemsize + 1)
        except isal_zlib.error as error:  # type: ignore[misc]
            raise ValueError(error) from None
        if not inflater.eof:
            raise ValueError("a chunk has the wrong length")
    return np.frombuffer(data, dtype).reshape(shape)[:items]


def read(entry: Entry, reading: ReadOptions) -> list[Part]:
    entry = packing.seekable(entry)
    parts = []
    with _opened(entry) as file:
        names = np.atleast_1d(file.attrs.get("class_names", []))
        classes = {i: n.decode(errors="replace") if isinstance(n, bytes) else str(n) for i, n in enumerate(names)}
        keys: list[str] = []
        file.visit(keys.append)
        for key in keys:
            node = file[key]
            if not isinstance(node, h5py.Dataset) or not node.shape:
                continue
            if node.external or node.is_virtual:
                raise DataError(f"{entry.name}:{key}: its data is kept in other files", "run h5repack on it")
            limits.check_shape(f"{entry.name}:{key}", node.shape, node.dtype.itemsize)
            if node.dtype.kind in "biufS":
                rows = Rows(node.shape, Rows.of(node).dtype, partial(_blocks, entry, key))
            elif h5py.check_string_dtype(node.dtype) and node.ndim == 1:
                rows = Rows.of(next(_blocks(entry, key)))
            else:
                continue
            parts.append(Part(entry, "hdf5", rows, key, class_names={i: n for i, n in classes.items() if n}))
    return parts


def _deflate(items: int, block: Array) -> bytes:
    if len(block) < items:  # HDF5 stores the last chunk at full size
        block = np.concatenate([block, np.zeros((items - len(block), *block.shape[1:]), block.dtype)])
    return isal_zlib.compress(raw(block), packing.LEVEL)


@contextmanager
def _created(path: Path) -> Iterator[Any]:
    # Through a Python file, a full disk is an ordinary OSError, though h5py may bury it while closing.
    try:
        with open(path, "w+b") as stream, h5py.File(stream, "w") as file:
            yield file
    except SystemError as error:
        cause: BaseException = error
        while isinstance(cause, SystemError) and cause.__cause__:
            cause = cause.__cause__
        raise cause from None


def write(data: Data, writing: WriteOptions) -> None:
    if writing.output.is_stream:
        raise UsageError("HDF5 cannot be written to a pipe", "give -o a file, or use -f npz")
    with writing.output.file() as path, _created(path) as file:
        if data.class_names and max(data.class_names) < MOST_NAMES:
            file.attrs["class_names"] = [data.class_names.get(i, "") for i in range(max(data.class_names) + 1)]
        for key, rows in data.arrays():
            items = max(1, min(len(rows), CHUNK_BYTES // rows.item_bytes))
            gzip = writing.compress and len(rows)
            layout = {"chunks": (items, *rows.item), "compression": "gzip"} if gzip else {}
            node = file.create_dataset(key, rows.shape, rows.dtype, track_times=False, **layout)
            blocks = rows.batches(items)
            if gzip:
                for number, chunk in enumerate(parallel_map(partial(_deflate, items), blocks)):
                    node.id.write_direct_chunk((number * items,) + (0,) * len(rows.item), chunk)
            else:
                for number, block in enumerate(blocks):
                    node[number * items : number * items + len(block)] = block
