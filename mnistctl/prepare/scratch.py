"""Work arrays that are reused from one batch to the next.

New temporary arrays would be slow: the C allocator can return their memory to the system after each batch, and an
epoch then takes five times as long. Each thread has its own arrays, and no dataset refers to them. So a dataset can
be shared between threads, forked and pickled.
"""

import math
import threading
from typing import TYPE_CHECKING

import numpy as np

from ..data import Array

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

MAX_KEPT_BYTES = 8 << 20  # a larger array is not kept, so that one huge image does not hold memory for ever


class _Buffers(threading.local):
    def __init__(self) -> None:
        self.by_name: dict[str, Array] = {}


_buffers = _Buffers()


def scratch(name: str, shape: tuple[int, ...], dtype: "DTypeLike") -> Array:
    """An uninitialised array. This thread's next call with the same name overwrites it, so never give it to a user."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size > MAX_KEPT_BYTES:
        return np.empty(shape, dtype)
    buffer = _buffers.by_name.get(name)
    if buffer is None or len(buffer) < size:
        buffer = _buffers.by_name[name] = np.empty(size, "uint8")
    return np.ndarray(shape, dtype, buffer)
