"""Reading and writing single IDX files."""

import os
from typing import TYPE_CHECKING

from .. import idx
from ..data import Array, Rows
from ..errors import UsageError
from ..files import compression
from ..files.entry import Entry
from ..formats import idx as idx_format
from .keywords import StrPath, flag

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def read_idx(path: StrPath, *, mmap: bool = False) -> Array:
    """An IDX file's array, exactly as stored. `mmap` maps an uncompressed file, read-only and big-endian."""
    entry = Entry.of(path)
    header = idx_format.header(entry)
    if not flag("mmap", mmap) or not header.body.size:
        return idx_format.read_array(entry)
    _, layers = compression.head(entry)
    if layers:
        raise UsageError(f"{entry.name}: a compressed file cannot be mapped", "decompress it, or leave out mmap")
    import numpy as np

    big_endian = np.dtype(header.dtype).newbyteorder(">")
    mapped = np.memmap(path, big_endian, "r", offset=len(header.pack()), shape=header.shape or (1,))
    return mapped.reshape(header.shape)


def write_idx(path: StrPath, array: "ArrayLike") -> None:
    """Write an array as IDX, gzipped if the name ends in `.gz`. It replaces the file, whole or not at all.

    An array of a type that IDX lacks is written in the narrowest one that changes no value.
    """
    import numpy as np

    from ..files.output import Output

    name = os.fspath(path)
    values = np.asarray(array)
    rows = idx_format.storable(Rows.of(np.atleast_1d(values)))
    pieces = idx.encode(rows, values.shape)
    with Output(name, force=True).stream() as stream:
        stream.writelines(compression.gzipped(pieces) if name.endswith(".gz") else pieces)
