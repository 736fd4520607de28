"""Pickles of plain arrays, lists and dictionaries, from Python 2 or 3. `unpickler` keeps them from running code."""

import io
from collections.abc import Iterator, Sequence
from typing import IO, Any, cast

import numpy as np

from ... import limits
from ...data import BLOCK_BYTES, Array, Rows
from ...errors import DataError, Error, Kind
from ...files import compression
from ...files.entry import Entry
from ...files.spool import Spool
from ...idx import AGAIN
from .. import ReadOptions, unread
from ..contents import Stored, Unusable, address, no_array
from . import unpickler
from .unpickler import NeedsCodeError, PickledArray

_MOST_PARTS = 10  # a longer list of arrays is a list of items; a shorter one may be the splits
_MOST_DEPTH = 8
_MOST_ENTRIES = 1000
_MODEL_PACKAGES = ("torch", "keras", "tensorflow", "xgboost", "lightgbm", "paddle")


class _Bounded:
    """A stream that refuses to give more than a pickle may hold, whatever length the file declares."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream = cast(io.BufferedReader, stream)
        self._name = name
        self._left = limits.IN_MEMORY_BYTES

    def _count(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise limits.exceeded(self._name, "the pickle has too many bytes", limits.IN_MEMORY_BYTES)

    def read(self, size: int) -> bytes:
        self._count(size)
        data = self._stream.read(size)
        if len(data) < size:
            raise EOFError
        return data

    def readline(self) -> bytes:
        line = self._stream.readline(self._left + 1)
        self._count(len(line))
        return line

    def at_end(self) -> bool:
        return not self._stream.peek(1)


def read(entry: Entry, options: ReadOptions) -> Sequence[Stored | Unusable]:
    with compression.decompressed(entry) as (stream, _):
        return read_stream(stream, entry.name)


def read_stream(stream: IO[bytes], name: str) -> Sequence[Stored | Unusable]:
    """The arrays in a stream. Several pickles, one after another, count as a list."""
    bounded: Any = _Bounded(stream, name)
    try:
        values = [unpickler.load(bounded)]
        while not bounded.at_end():
            values.append(unpickler.load(bounded))
        return _Lister(name).contents(values if len(values) > 1 else values[0])
    except NeedsCodeError as needed:
        raise _refusal(name, needed.args[0]) from None
    except (Error, MemoryError, OSError):
        raise
    except Exception:  # damage can make the unpickler raise anything
        raise DataError(f"{name}: a pickle that is truncated or damaged", AGAIN) from None


def _refusal(name: str, needed: str) -> DataError:
    message = f"{name}: a pickle that needs code ({needed}), which is never run"
    package = needed.partition(".")[0]
    if package == "pandas":
        return DataError(message, unread.PANDAS.hint, Kind.UNSUPPORTED)
    is_model = package in _MODEL_PACKAGES or (package == "sklearn" and "Bunch" not in needed)
    hint = "if it holds data and you trust it, load it in Python, and save its arrays with numpy.savez"
    return DataError(message, hint, Kind.NOT_DATA if is_model and package != "torch" else Kind.UNSUPPORTED)


def _plain(value: Any) -> Any:
    return value.value if isinstance(value, PickledArray) else value


class _Lister:
    """Finds the arrays in what was unpickled.

    A small pickle can refer to one list many times, so everything that is built counts against the limit.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._left = limits.IN_MEMORY_BYTES

    def contents(self, value: Any) -> list[Stored | Unusable]:
        found: list[Stored | Unusable] = []
        for content in self._walk(value, ()):
            found.append(content)
            if len(found) > _MOST_ENTRIES:
                return [no_array(self._name, "", "a pickle with too many separate values", Kind.UNSUPPORTED)]
        return found

    def _walk(self, value: Any, path: tuple[str, ...]) -> Iterator[Stored | Unusable]:
        value, key = _plain(value), "/".join(path)
        if len(path) > _MOST_DEPTH:
            yield no_array(self._name, key, "nested too deep", Kind.UNSUPPORTED)
        elif isinstance(value, np.ndarray) and value.ndim:
            yield self._stored(key, value)
        elif isinstance(value, dict) and value:
            for own, element in value.items():
                text = own.decode("utf-8", "backslashreplace") if isinstance(own, bytes) else own
                yield from self._walk(element, (*path, str(text) if isinstance(text, str | int) else "?"))
        elif isinstance(value, list | tuple) and value:
            yield from self._walk_sequence(value, path)
        elif isinstance(value, bytes | bytearray | str) and len(value) > _MOST_ENTRIES:
            yield no_array(self._name, key, "a long string, not an array", Kind.UNSUPPORTED)
        else:
            yield no_array(self._name, key, "a single value")

    def _walk_sequence(self, values: Sequence[Any], path: tuple[str, ...]) -> Iterator[Stored | Unusable]:
        is_short = len(values) <= _MOST_PARTS
        first = _plain(values[0])
        holds_parts = is_short and isinstance(first, np.ndarray | list | tuple | dict)
        if not holds_parts and (array := self._stack(values)) is not None:
            yield self._stored("/".join(path), array)
        elif is_short:
            for index, value in enumerate(values):
                yield from self._walk(value, (*path, str(index)))
        elif fields := _fields(values):
            yield from self._walk(fields, path)
        else:
            yield no_array(self._name, "/".join(path), "a list whose items differ in shape or type", Kind.UNSUPPORTED)

    def _stack(self, values: Any, depth: int = 0) -> Array | None:
        """Nested lists as one array, if they are all numbers or all text, and have one shape."""
        values = _plain(values)
        if isinstance(values, np.ndarray):
            return self._counted(values)
        if not isinstance(values, list | tuple) or not values or depth > _MOST_DEPTH:
            return None
        types = set(map(type, values))
        if types <= {int, float, bool}:
            numbers = self._counted(np.array(values))
            return None if numbers.dtype.hasobject else numbers
        if types in ({str}, {bytes}):
            self._spend(4 * len(values) * max(map(len, values)))
            return np.array(values)
        arrays: list[Array] = []
        for value in values:
            array = self._stack(value, depth + 1)
            if array is None or (arrays and not _are_alike(array, arrays[0])):
                return None
            arrays.append(array)
        return np.stack(arrays)

    def _spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise limits.exceeded(self._name, "its lists take too many bytes", limits.IN_MEMORY_BYTES)

    def _counted(self, array: Array) -> Array:
        self._spend(array.nbytes + 64)  # even an empty array costs something
        return array

    def _stored(self, key: str, array: Array) -> Stored:
        """Large arrays wait on disk, so that a dataset of several pickles is never in memory at once."""
        limits.check_shape(address(self._name, key), array.shape, array.itemsize)
        if array.nbytes <= BLOCK_BYTES or array.dtype.kind in "SU":
            return Stored(key, Rows.of(array))
        spool = Spool(self._name)
        for block in Rows.of(array).blocks():
            spool.append(block)
        return Stored(key, spool.rows())


def _are_alike(one: Array, other: Array) -> bool:
    return one.shape == other.shape and (one.dtype.kind in "SU") == (other.dtype.kind in "SU")


def _fields(records: Sequence[Any]) -> dict[Any, list[Any]]:
    """The columns of a list of records, such as (image, label) pairs. Empty if it is no such list."""
    first = records[0]
    if isinstance(first, dict):
        keys = list(first)
    elif isinstance(first, list | tuple):
        keys = list(range(len(first)))
    else:
        return {}
    if len(keys) > _MOST_PARTS or any(
        type(record) is not type(first) or len(record) != len(keys) for record in records
    ):
        return {}
    if isinstance(first, dict) and any(record.keys() != first.keys() for record in records):
        return {}
    return {key: [record[key] for record in records] for key in keys}
