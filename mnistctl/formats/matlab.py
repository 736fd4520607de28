"""MATLAB's .mat files: up to version 7 through SciPy, and version 7.3, which is HDF5, through h5py."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .. import limits
from ..data import Rows
from ..errors import DataError, Error, Kind, missing_extra
from ..files import packing
from ..files.entry import Entry
from ..files.spool import transposed
from ..idx import AGAIN
from . import ReadOptions
from .contents import Content, Stored, address, no_array

_FLAT = "its images are unfolded row by row; if mnistctl show draws them sideways, give --axes nwh or whn"
_MOST_PARTS = 10  # more cells of one shape are the items of one array; fewer may be splits or classes
_MOST_CELLS = 100


def read(entry: Entry, options: ReadOptions) -> Sequence[Content]:
    head, _ = packing.head(entry)
    contents = _read_hdf5(entry, options) if head.startswith(b"MATLAB 7.3") else _read_classic(entry)
    return [_with_caveat(content, options) for content in contents]


def _with_caveat(content: Content, options: ReadOptions) -> Content:
    if isinstance(content, Stored) and len(content.rows.shape) == 2 and not options.axes:
        return content._replace(caveat=_FLAT, may_be_by_column=True)
    return content


def _read_hdf5(entry: Entry, options: ReadOptions) -> Iterator[Content]:
    """MATLAB stores arrays by column, so HDF5 shows each with its axes reversed."""
    from . import hdf5

    for content in hdf5.read(entry, options):
        if isinstance(content, Stored):
            reverse = tuple(reversed(range(len(content.rows.shape))))
            content = content._replace(rows=transposed(content.rows, reverse))
        yield content


def _read_classic(entry: Entry) -> Iterator[Content]:
    try:
        import scipy.io
    except ImportError:
        raise missing_extra("scipy", "matlab") from None

    try:
        with packing.seekable(entry).open() as stream:
            values = sum(math.prod(shape) for _, shape, _ in scipy.io.whosmat(stream))
            if values > limits.IN_MEMORY_BYTES:
                raise limits.exceeded(entry.name, f"it declares {values:,} values", limits.IN_MEMORY_BYTES)
            stream.seek(0)
            variables = scipy.io.loadmat(stream)
    except (Error, MemoryError):
        raise
    except Exception as error:  # damage can make SciPy raise anything
        raise DataError(f"{entry.name}: a MATLAB file that is cut short or damaged ({error})", AGAIN) from None
    for key, value in variables.items():
        if not key.startswith("__"):  # SciPy adds the file's header under such names
            yield from _walk(entry.name, key, value)


def _walk(name: str, key: str, value: Any) -> Iterator[Content]:
    """The arrays in a variable, which may be a struct or a cell array of others."""
    if hasattr(value, "toarray"):
        value = _dense(address(name, key), value)
    value = np.asarray(value)
    if value.size <= 1 and not value.dtype.names and not value.dtype.hasobject:
        yield no_array(name, key, "a single value")
    elif value.dtype.kind in "biufU":
        limits.check_shape(address(name, key), value.shape, value.itemsize)
        yield Stored(key, Rows.of(value))
    elif value.dtype.names and value.size == 1:  # a struct
        for field in value.dtype.names:
            yield from _walk(name, f"{key}/{field}", value.flat[0][field])
    elif value.dtype.kind == "O" and all(_is_word(cell) for cell in value.flat):
        yield Stored(key, Rows.of(np.array([cell.item() for cell in value.flat], str)))
    elif value.dtype.kind == "O" and value.size > _MOST_PARTS and _are_alike(value.ravel()):
        yield Stored(key, Rows.of(np.stack(list(value.flat))))
    elif value.dtype.kind == "O" and value.size <= _MOST_CELLS:
        for number, cell in enumerate(value.flat, 1):
            yield from _walk(name, f"{key}/{number}", cell)
    else:
        yield no_array(name, key, "many cells or structs, not one array", Kind.UNSUPPORTED)


def _dense(name: str, sparse: Any) -> Any:
    size = math.prod(sparse.shape) * sparse.dtype.itemsize
    if size > limits.IN_MEMORY_BYTES:
        raise limits.exceeded(name, f"it is a sparse matrix of {size:,} bytes", limits.IN_MEMORY_BYTES)
    return sparse.toarray()


def _are_alike(cells: Any) -> bool:
    are_numbers = all(isinstance(cell, np.ndarray) and cell.dtype.kind in "biuf" for cell in cells)
    return are_numbers and len({cell.shape for cell in cells}) == 1


def _is_word(cell: Any) -> bool:
    return isinstance(cell, np.ndarray) and cell.dtype.kind == "U" and cell.size == 1
