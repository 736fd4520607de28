"""Arrays kept in temporary files, so that memory does not grow with the dataset."""

import tempfile
from collections.abc import Iterator

import numpy as np

from .. import limits
from ..data import Array, Rows, raw
from .entry import Shared


class Spool:
    """Blocks of rows that can be parsed only once, and whose number and type are known only at the end."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._stream = tempfile.TemporaryFile()  # noqa: SIM115  (Shared closes it)
        self._file = Shared(self._stream)
        self._blocks: list[tuple[int, tuple[int, ...], np.dtype[np.generic]]] = []  # offset, shape, type
        self.count = 0

    def append(self, block: Array) -> None:
        self._blocks.append((self._stream.tell(), block.shape, block.dtype))
        self._stream.write(raw(np.ascontiguousarray(block)))
        self.count += len(block)
        limits.check_shape(self._name, (self.count,), 1)
        if self._stream.tell() > limits.SPOOL_BYTES:
            raise limits.exceeded(self._name, "its uncompressed data has too many bytes", limits.SPOOL_BYTES)

    def rows(self) -> Rows:
        """Everything that was appended, in the narrowest type that holds every block."""
        dtype = np.result_type(*{stored for _, _, stored in self._blocks})

        def blocks() -> Iterator[Array]:
            for offset, shape, stored in self._blocks:
                data = self._file.read(offset, int(np.prod(shape)) * stored.itemsize)
                yield np.frombuffer(data, stored).reshape(shape).astype(dtype, copy=False)

        _, first_shape, _ = self._blocks[0]
        return Rows((self.count, *first_shape[1:]), dtype.name, blocks)


def transposed(rows: Rows, order: tuple[int, ...]) -> Rows:
    """The array with its axes in another order, which may make another axis the first.

    Each item is then scattered over the whole array, so the array is written to disk and mapped.
    """
    shape = tuple(rows.shape[axis] for axis in order)

    def blocks() -> Iterator[Array]:
        if not all(shape):
            return
        with tempfile.TemporaryFile() as file:
            file.writelines(map(raw, rows.blocks()))
            file.flush()
            yield from Rows.of(np.memmap(file, rows.dtype, "r", shape=rows.shape).transpose(order)).blocks()

    return Rows(shape, rows.dtype, blocks, rows.verified)
