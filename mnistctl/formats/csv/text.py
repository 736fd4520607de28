"""Writing CSV. Each distinct value is formatted once, into a table of texts padded with zero bytes;
a block's text is then one look-up and one pass to drop the padding.
"""

import itertools
import math
from collections.abc import Iterator
from typing import IO

import numpy as np

from ...data import Array, Split
from ...files import packing
from ...threads import parallel_map

CELLS = 1 << 18  # at a time, so that the padded text stays in cache
_BYTES = np.array([b"%d," % value for value in range(256)])


def _padded(values: Array) -> Array:
    """Each row's cells with a comma after each, as bytes."""
    values = values.reshape(len(values), -1)
    if values.dtype == np.uint8:
        return _BYTES.view("uint32").take(values).view("uint8")
    distinct = np.unique(values)
    texts = np.array([f"{value!s},".encode() for value in distinct])  # the shortest that reads back the same
    return texts.take(np.searchsorted(distinct, values)).view("uint8")


def _lines(columns: list[Array]) -> bytes:
    text = np.concatenate([_padded(values) for values in columns], axis=1)
    ending = text[:, -32:][:, ::-1]
    ending[np.arange(len(text)), (ending == ord(",")).argmax(axis=1)] = ord("\n")
    return text.tobytes().translate(None, b"\0")


def _header(split: Split) -> bytes:
    names = []
    if split.labels is not None:
        names = ["label"] if split.labels.ndim == 1 else [f"label{i}" for i in range(split.labels.shape[1])]
    if split.images:
        names += [f"pixel{i}" for i in range(math.prod(split.images.item))]
    return ",".join(names).encode() + b"\n"


def write(split: Split, stream: IO[bytes], header: bool, gzip: bool) -> None:
    arrays = [rows for _, rows in split.arrays()][::-1]
    step = max(1, CELLS // sum(rows.item_bytes for rows in arrays))
    blocks: Iterator[list[Array]] = map(list, zip(*(rows.batches(step) for rows in arrays), strict=True))
    pieces = itertools.chain([_header(split)] * header, parallel_map(_lines, blocks))
    stream.writelines(packing.gzipped(pieces) if gzip else pieces)
