"""Work arrays that are reused from one batch to the next.

New temporary arrays would be slow: the C allocator can return their memory to the system after each batch, and an
epoch then takes five times as long. Each thread has its own arrays, and no dataset refers to them. So a dataset can
be shared between threads, forked and pickled.
"""

import math
import threading
from functools import lru_cache

import numpy as np

from ..data import Array

DType = str | type | np.dtype[np.generic]

MAX_KEPT_VALUES = 1 << 21  # a larger array is not kept, so that one huge image does not hold memory for ever
ALIGNMENT = 64  # bytes; vector instructions are faster on whole cache lines


class _Buffers(threading.local):
    def __init__(self) -> None:
        self._by_name: dict[str, Array] = {}
        self.array = lru_cache(maxsize=64)(self._array)

    def _array(self, name: str, shape: tuple[int, ...], dtype: DType) -> Array:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if name not in self._by_name or len(self._by_name[name]) < size:
            memory = np.empty(size + ALIGNMENT, "uint8")
            self._by_name[name] = memory[-memory.ctypes.data % ALIGNMENT :]
            self.array.cache_clear()  # some cached arrays are in the old memory
        return np.ndarray(shape, dtype, self._by_name[name])


_buffers = _Buffers()


def scratch(name: str, shape: tuple[int, ...], dtype: DType) -> Array:
    """An uninitialised array. This thread's next call with the same name overwrites it, so never give it to a user.

    Steps that follow each other share names, such as "first" and "second", so that less memory is in use.
    """
    if math.prod(shape) > MAX_KEPT_VALUES:
        return np.empty(shape, dtype)
    return _buffers.array(name, shape, dtype)
