"""Unpickling that runs no code of the file's choosing.

A pickle is a program that can call whatever it names. Here each name that plain arrays need stands
for one of this module's builders, which only copy bytes into arrays. Any other name stops the
reading. Not even NumPy sees the file's state, because it would trust it.
"""

import math
import pickle
import re
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from ...data import Array


class NeedsCodeError(Exception):
    """The pickle names something other than a plain array. The argument is its dotted name."""


def _text(value: str | bytes) -> str:
    """Python 2's strings arrive as bytes."""
    return value.decode("ascii") if isinstance(value, bytes) else value


class _Dtype:
    def __init__(self, code: str | bytes, align: bool = False, copy: bool = False) -> None:
        self._code = _text(code)
        self._byte_order = "="
        if not re.fullmatch(r"[biufSUO]\d{1,6}", self._code):
            raise NeedsCodeError(f"numpy.dtype({self._code[:20]!r})")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._byte_order = {"<": "<", ">": ">"}.get(_text(state[1]), "=")

    def real(self) -> np.dtype[Any]:
        return np.dtype(object if self._code[0] == "O" else self._byte_order + self._code)


class PickledArray:
    """What stands for an array. Its `value` is the array, or nested lists if it held objects."""

    value: Any = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, dtype, is_fortran, data = state[-4:]
        if not dtype.real().hasobject:
            self.value = _array(data, dtype, shape, "F" if is_fortran else "C")
            return
        if len(data) != math.prod(shape):
            raise ValueError("an array's length is not that of its shape")
        objects = np.empty(len(data), object)
        for index, element in enumerate(data):
            objects[index] = element
        self.value = objects.reshape(shape).tolist() if data else []


def _array(data: bytes, dtype: _Dtype, shape: tuple[int, ...], order: Any) -> Array:
    if not isinstance(data, bytes | bytearray):
        raise TypeError("an array's data is not bytes")
    return np.frombuffer(data, dtype.real()).reshape(shape, order=order)


def _from_buffer(data: bytes, dtype: _Dtype, shape: tuple[int, ...], order: str, axes: Any = None) -> PickledArray:
    built = PickledArray()
    built.value = _array(data, dtype, shape, order) if axes is None else _array(data, dtype, shape, "C").transpose(axes)
    return built


def _latin1(text: str, encoding: str) -> bytes:
    """How Python 3 writes bytes in the older protocols."""
    if encoding != "latin1":
        raise NeedsCodeError("_codecs.encode")
    return str.encode(text, "latin1")


_BUILDERS: dict[str, Callable[..., Any]] = {
    "numpy.ndarray": lambda: None,  # only ever an argument of _reconstruct
    "numpy.dtype": _Dtype,
    "numpy.core.multiarray._reconstruct": lambda kind, shape, code: PickledArray(),
    "numpy.core.multiarray.scalar": lambda dtype, data: _array(data, dtype, (), "C").item(),
    "numpy.core.numeric._frombuffer": _from_buffer,
    "_codecs.encode": _latin1,
    "builtins.bytes": lambda: b"",
    "collections.OrderedDict": lambda pairs=(): dict(pairs),
}


class _Builder:
    """A callable that a pickle cannot alter, as it could the attributes of a function or a class."""

    __slots__ = ("_build",)

    def __init__(self, build: Callable[..., Any]) -> None:
        self._build = build

    def __call__(self, *arguments: Any) -> Any:
        return self._build(*arguments)

    def __setstate__(self, state: Any) -> None:
        raise ValueError("a function is given a state")


# The unpickler that is written in C allocates whatever size of memo a damaged file asks for.
class _Unpickler(pickle._Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        usual_module = module.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins")
        if builder := _BUILDERS.get(f"{usual_module}.{name}"):
            return _Builder(builder)
        raise NeedsCodeError(f"{module}.{name}"[:100])

    def get_extension(self, code: int) -> None:
        raise NeedsCodeError(f"the registered extension {code}")


def load(stream: IO[bytes]) -> Any:
    """The next pickle in a stream, as lists, tuples, dictionaries, numbers, text and `PickledArray`s."""
    return _Unpickler(stream, encoding="bytes").load()
