"""Writing HDF5. Chunks are compressed outside the library, in parallel."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ...data import Array, Data, Rows, raw, storable_text
from ...files import deflate
from ...threads import parallel_map
from .. import WriteOptions

CHUNK_BYTES = 1 << 19  # fits HDF5's default chunk cache, so that reading one item at a time stays fast
MOST_NAMES = 4000  # an attribute holds 64 kB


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


def _deflate(items: int, block: Array) -> Any:
    if len(block) < items:  # HDF5 stores the last chunk at full size
        block = np.concatenate([block, np.zeros((items - len(block), *block.shape[1:]), block.dtype)])
    return deflate.zlib.compress(raw(block), deflate.LEVEL)


def _write_array(file: Any, key: str, rows: Rows, compress: bool) -> None:
    items = max(1, min(len(rows), CHUNK_BYTES // rows.item_bytes))
    create = partial(file.create_dataset, key, rows.shape, rows.dtype, track_times=False)
    if compress and len(rows):
        node = create(chunks=(items, *rows.item), compression="gzip")
        for number, chunk in enumerate(parallel_map(partial(_deflate, items), rows.batches(items))):
            node.id.write_direct_chunk((number * items,) + (0,) * len(rows.item), chunk)
    else:
        node = create()
        for number, block in enumerate(rows.batches(items)):
            node[number * items : number * items + len(block)] = block


def write(data: Data, options: WriteOptions) -> None:
    with options.output.file() as path, _created(path) as file:
        if data.class_names and max(data.class_names) < MOST_NAMES:
            labels = range(max(data.class_names) + 1)
            file.attrs["class_names"] = [storable_text(data.class_names.get(label, "")) for label in labels]
        for key, rows in data.arrays():
            _write_array(file, key, rows, options.compress)
