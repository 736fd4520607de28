"""Listing an HDF5 file. Links within the file are followed. No other file is opened."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import h5py
import numpy as np

from ... import limits
from ...data import Array, Rows, dtype_name
from ...errors import DataError, Error, Kind
from ...files import compression
from ...files.entry import Entry
from ...idx import AGAIN
from .. import ReadOptions, unread
from ..contents import Content, Stored, Unusable, address, no_array
from . import chunks

_MODEL_ATTRIBUTES = {"keras_version", "model_config", "layer_names"}
_MODEL_GROUPS = {"model_weights", "optimizer_weights", "_layer_checkpoint_dependencies", "vars"}
_LONGEST_SETTING = 4  # values in an attribute such as a shape or the channels' means
_MOST_OBJECTS = 10_000  # links can make a small file's tree enormous


@contextmanager
def opened(entry: Entry) -> Iterator[Any]:
    # Given a Python file, HDF5 takes no lock and follows no link to another file.
    with entry.open() as stream:
        try:
            with h5py.File(stream, "r") as file:
                yield file
        except (Error, MemoryError):
            raise
        except Exception as error:  # damage can make h5py raise anything
            raise DataError(f"{entry.name}: an HDF5 file that is truncated or damaged ({error})", AGAIN) from None


def read(entry: Entry, options: ReadOptions) -> Sequence[Content]:
    entry = compression.seekable(entry)
    with opened(entry) as file:
        if _MODEL_ATTRIBUTES & file.attrs.keys() or _MODEL_GROUPS & file.keys():
            raise unread.MODEL.error(entry.name)
        class_names = _class_names(file)
        contents: list[Content] = list(_attributes(file, ""))
        for key, node in walk(entry.name, file, lambda group: "pandas_type" in group.attrs):
            contents.append(content(entry, key, node, class_names))
            if isinstance(node, h5py.Dataset):
                contents += _attributes(node, f"{key}/")
    return contents


def _class_names(file: Any) -> dict[int, str]:
    stored = np.atleast_1d(file.attrs.get("class_names", []))
    names = [name.decode(errors="backslashreplace") if isinstance(name, bytes) else str(name) for name in stored]
    return {label: name for label, name in enumerate(names) if name}


def _dtype(stored: Any) -> Any:
    """The type of a dataset or an attribute. It is void if NumPy has no such type, as for 24-bit integers."""
    with suppress(TypeError):
        return stored.dtype
    return np.dtype("V1")


def _attributes(node: Any, prefix: str) -> Iterator[Stored]:
    """The attributes that are long lists of numbers. Some programs keep the labels there."""
    for name in node.attrs:
        stored = node.attrs.get_id(name)
        if _dtype(stored).kind in "biuf" and stored.shape and stored.shape[0] > _LONGEST_SETTING:
            yield Stored(f"{prefix}{name}", Rows.of(node.attrs[name]))


def walk(file_name: str, file: Any, is_opaque: Callable[[Any], bool]) -> list[tuple[str, Any]]:
    """Each key in the file, with its dataset, its unfollowed link, or its group if that is opaque."""

    def children(group: Any, prefix: str, above: list[Any]) -> Iterator[tuple[str, Any]]:
        for name in group:
            link = group.get(name, getlink=True)
            node = link if isinstance(link, h5py.ExternalLink) else group.get(name, link)
            if isinstance(node, h5py.Group) and node.id not in above and not is_opaque(node):
                yield from children(node, f"{prefix}{name}/", [*above, node.id])
            else:
                yield f"{prefix}{name}", node

    found = list(itertools.islice(children(file, "", [file.id]), _MOST_OBJECTS + 1))
    if len(found) > _MOST_OBJECTS:
        raise no_array(file_name, "", f"an HDF5 file with over {_MOST_OBJECTS:,} arrays", Kind.UNSUPPORTED).error
    return found


def is_external(node: Any) -> bool:
    """Whether the data is kept in other files."""
    if isinstance(node, h5py.Dataset):
        return bool(node.external or node.is_virtual)
    return isinstance(node, h5py.ExternalLink)


def content(entry: Entry, key: str, node: Any, class_names: Mapping[int, str]) -> Content:
    """What one of `walk`'s results holds."""
    try:
        _check_node(address(entry.name, key), node)
        return _array(entry, key, node, class_names)
    except DataError as error:
        return Unusable(key, error)


def _check_node(name: str, node: Any) -> None:
    if isinstance(node, h5py.SoftLink):
        raise DataError(f"{name}: a link to {node.path}, which does not exist", "restore it", Kind.UNREADABLE)
    if is_external(node):
        hint = "copy it into one file, with h5repack --merge"
        raise DataError(f"{name}: its data is kept in other files", hint, Kind.UNREADABLE)
    if "pandas_type" in node.attrs:
        raise unread.PANDAS.error(name)


def _array(entry: Entry, key: str, node: Any, class_names: Mapping[int, str]) -> Content:
    if not isinstance(node, h5py.Dataset) or not node.shape:
        return no_array(entry.name, key, "not an array")
    name, dtype = address(entry.name, key), _dtype(node)
    limits.check_shape(name, node.shape, dtype.itemsize)
    chunks.check_readable(node, name)
    if dtype.kind in "biufS":
        rows = Rows(node.shape, dtype_name(dtype.newbyteorder("=")), partial(_blocks, entry, key))
        return Stored(key, rows, class_names)
    if h5py.check_string_dtype(dtype) and node.shape[1:] in ((), (1,)):
        return Stored(key, Rows.of(np.array(node[:].ravel(), bytes)))
    return no_array(entry.name, key, "an array of neither plain numbers nor text", Kind.UNSUPPORTED)


def _blocks(entry: Entry, key: str) -> Iterator[Array]:
    with opened(entry) as file:
        yield from chunks.blocks(file[key])
