"""MATLAB files of version 7.3, which are HDF5.

MATLAB stores arrays by columns, so HDF5 shows each array with its axes reversed. Arrays of numbers are
streamed. Text and cell arrays are loaded into memory, in the form that SciPy gives them for older files.
"""

from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np

from ... import limits
from ...files.entry import Entry
from ...files.spool import transposed
from .. import ReadOptions
from ..contents import Content, Stored
from ..hdf5 import reader
from . import values

_SPECIAL_ATTRIBUTES = {"MATLAB_empty", "MATLAB_object_decode", "MATLAB_sparse"}
_CELL_BYTES = 128  # roughly the memory that an empty cell takes


def contents(entry: Entry, options: ReadOptions) -> Iterator[Content]:
    lister, loader = values.Lister(entry.name, options), _Loader(entry.name)
    with reader.opened(entry) as file:
        for key, node in reader.walk(entry.name, file, lambda group: _is_internal(group) or _is_special(group)):
            if _is_internal(node):
                continue
            if _is_special(node):
                yield from lister.contents(key, loader.load(node))
            elif isinstance(content := reader.content(entry, key, node, {}), Stored):
                reversed_axes = tuple(reversed(range(len(content.rows.shape))))
                yield content._replace(rows=transposed(content.rows, reversed_axes))
            else:
                yield content


def _is_internal(node: Any) -> bool:
    """Whether a group holds the content of cells and objects, which are listed under their own names."""
    return isinstance(node, h5py.Group) and node.name in ("/#refs#", "/#subsystem#")


def _is_special(node: Any) -> bool:
    """Whether a node is neither a plain array of numbers nor a struct."""
    if not isinstance(node, h5py.Dataset | h5py.Group):
        return False
    return bool(_SPECIAL_ATTRIBUTES & node.attrs.keys()) or _is_text(node) or _is_cell_array(node)


def _is_text(node: Any) -> bool:
    return node.attrs.get("MATLAB_class") in (b"char", "char")


def _is_cell_array(node: Any) -> bool:
    return isinstance(node, h5py.Dataset) and bool(h5py.check_ref_dtype(node.dtype))


class _Loader:
    def __init__(self, name: str) -> None:
        self._name = name
        self._bytes = 0

    def load(self, node: Any) -> Any:
        if "MATLAB_empty" in node.attrs:
            return np.array([], str)
        if not isinstance(node, h5py.Dataset) or _SPECIAL_ATTRIBUTES & node.attrs.keys() or reader.is_external(node):
            return values.NotRead()
        self._bytes += _CELL_BYTES + node.nbytes
        if self._bytes > limits.IN_MEMORY_BYTES:
            raise limits.exceeded(self._name, "its cell arrays take too many bytes", limits.IN_MEMORY_BYTES)
        array = np.atleast_2d(node[()]).T
        if _is_text(node):
            return np.array([row.astype("<u2").tobytes().decode("utf-16-le", "replace") for row in array])
        if _is_cell_array(node):
            file = node.file
            for index, reference in np.ndenumerate(array):
                array[index] = self.load(file[reference])
        return array
