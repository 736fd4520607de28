"""Listing an HDF5 file. Links within the file are followed; nothing outside it is opened."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import h5py
import numpy as np

from ... import limits
from ...data import Array, Rows, dtype_name
from ...errors import DataError, Kind
from ...files import packing
from ...files.entry import Entry
from ...idx import AGAIN
from .. import ReadOptions, unread
from ..contents import Content, Stored, Unusable, address, no_array
from . import chunks

_MODEL_ATTRIBUTES = {"keras_version", "model_config", "layer_names"}
_MODEL_GROUPS = {"model_weights", "optimizer_weights", "_layer_checkpoint_dependencies", "vars"}
_MATLAB_INTERNALS = ("/#refs#", "/#subsystem#")  # the content of cells and objects, which are listed themselves
_LONGEST_SETTING = 4  # values in an attribute such as a shape or the channels' means
_MOST_OBJECTS = 10_000  # links can make a small file's tree enormous


@contextmanager
def _opened(entry: Entry) -> Iterator[Any]:
    # Given a Python file, HDF5 takes no lock and follows no link to another file.
    try:
        with entry.open() as stream, h5py.File(stream, "r") as file:
            yield file
    except (OSError, RuntimeError, KeyError, ValueError, TypeError, OverflowError) as error:
        raise DataError(f"{entry.name}: HDF5 that is cut short or damaged ({error})", AGAIN) from None


def read(entry: Entry, options: ReadOptions) -> Sequence[Content]:
    entry = packing.seekable(entry)
    with _opened(entry) as file:
        if _MODEL_ATTRIBUTES & file.attrs.keys() or _MODEL_GROUPS & file.keys():
            raise unread.MODEL.error(entry.name)
        class_names = _class_names(file)
        contents: list[Content] = list(_attributes(file, ""))
        for key, node in _walk(file, "", [file.id]):
            if len(contents) == _MOST_OBJECTS:
                return [no_array(entry.name, "", "HDF5 with very many separate arrays", Kind.UNSUPPORTED)]
            try:
                contents.append(_content(entry, key, node, class_names))
            except DataError as error:
                contents.append(Unusable(key, error))
            if isinstance(node, h5py.Dataset):
                contents += _attributes(node, f"{key}/")
    return contents


def _class_names(file: Any) -> dict[int, str]:
    stored = np.atleast_1d(file.attrs.get("class_names", []))
    names = [name.decode(errors="backslashreplace") if isinstance(name, bytes) else str(name) for name in stored]
    return {label: name for label, name in enumerate(names) if name}


def _attributes(node: Any, prefix: str) -> Iterator[Stored]:
    """The attributes that are long lists of numbers, as labels are sometimes kept."""
    for name in node.attrs:
        stored = node.attrs.get_id(name)
        if stored.dtype.kind in "biuf" and stored.shape and stored.shape[0] > _LONGEST_SETTING:
            yield Stored(f"{prefix}{name}", Rows.of(node.attrs[name]))


def _walk(group: Any, prefix: str, above: list[Any]) -> Iterator[tuple[str, Any]]:
    """Each name under a group, with its dataset, or with the link or group that is not followed."""
    for name in group:
        key = f"{prefix}{name}"
        link = group.get(name, getlink=True)
        node = link if isinstance(link, h5py.ExternalLink) else group.get(name, link)
        if isinstance(node, h5py.Group) and node.id not in above and not _is_opaque(node):
            yield from _walk(node, f"{key}/", [*above, node.id])
        else:
            yield key, node


def _is_opaque(group: Any) -> bool:
    """Whether the arrays in a group mean something only to the program that wrote them."""
    return "pandas_type" in group.attrs or "MATLAB_sparse" in group.attrs or group.name in _MATLAB_INTERNALS


def _content(entry: Entry, key: str, node: Any, class_names: Mapping[int, str]) -> Content:
    name = address(entry.name, key)
    if isinstance(node, h5py.SoftLink):
        raise DataError(f"{name}: a link to {node.path}, which is not there", "restore it", Kind.UNREADABLE)
    if isinstance(node, h5py.ExternalLink) or getattr(node, "external", None) or getattr(node, "is_virtual", None):
        hint = "copy it into one file, with h5repack --merge"
        raise DataError(f"{name}: its data is kept in other files", hint, Kind.UNREADABLE)
    if "pandas_type" in node.attrs:
        raise unread.PANDAS.error(name)
    if "MATLAB_sparse" in node.attrs:
        return no_array(entry.name, key, "a sparse matrix in a version 7.3 file", Kind.UNSUPPORTED)
    if not isinstance(node, h5py.Dataset) or not node.shape or node.attrs.get("MATLAB_class") == b"char":
        return no_array(entry.name, key, "no array of data")
    limits.check_shape(name, node.shape, node.dtype.itemsize)
    chunks.check_readable(node, name)
    if node.dtype.kind in "biufS":
        dtype = dtype_name(node.dtype.newbyteorder("="))
        return Stored(key, Rows(node.shape, dtype, partial(_blocks, entry, key)), class_names)
    if h5py.check_string_dtype(node.dtype) and node.ndim == 1:
        return Stored(key, Rows.of(np.array(node[:], bytes)))
    return no_array(entry.name, key, "an array of neither plain numbers nor words", Kind.UNSUPPORTED)


def _blocks(entry: Entry, key: str) -> Iterator[Array]:
    with _opened(entry) as file:
        yield from chunks.blocks(file[key])
