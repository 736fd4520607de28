"""Writing CSV.

Each distinct value is formatted once, into a table of texts that are padded with zero bytes.
A block's text then takes one look-up in that table, and one step to drop the padding.
"""

import itertools
import math
import os
from collections.abc import Iterator
from functools import partial
from typing import IO

import numpy as np

from ... import catalog, limits
from ...data import Array, Data, Split
from ...errors import UsageError
from ...files import compression
from ...threads import parallel_map
from .. import WriteOptions, write_splits
from .cells import EXACT_INTEGERS

CELLS = 1 << 18  # at a time, so that the padded text stays in cache
_WIDEST_CELL = 32
_OTHER_FORMAT = "write an .npz or .h5 file instead"
_BYTES = np.array([b"%d," % value for value in range(256)])


def _padded(values: Array) -> Array:
    """Each row's cells with a comma after each, as bytes."""
    values = values.reshape(len(values), -1)
    if values.dtype == np.uint8:
        return _BYTES.view("uint32").take(values).view("uint8")
    distinct = np.unique(values)
    if values.dtype.kind in "iu" and max(-int(distinct[0]), int(distinct[-1])) >= EXACT_INTEGERS:
        raise UsageError("integers of 2**53 or more would be rounded when the CSV is read", _OTHER_FORMAT)
    texts = np.array([f"{value!s},".encode() for value in distinct])  # the shortest that reads back the same
    return texts.take(np.searchsorted(distinct, values)).view("uint8")


def _lines(columns: list[Array]) -> bytes:
    text = np.concatenate([_padded(values) for values in columns], axis=1)
    # Each line's last comma becomes its newline. It lies within the last cell's width of the end.
    backwards = text[:, -_WIDEST_CELL:][:, ::-1]
    backwards[np.arange(len(text)), (backwards == ord(",")).argmax(axis=1)] = ord("\n")
    return text.tobytes().translate(None, b"\0")


def _header(split: Split) -> bytes:
    names = []
    if labels := split.label_rows():
        names = [f"label{i}" for i in range(labels.item[0])] if labels.item else ["label"]
    if split.images:
        names += [f"pixel{i}" for i in range(math.prod(split.images.item))]
    return ",".join(names).encode() + b"\n"


def _write_split(split: Split, stream: IO[bytes], has_header: bool, gzip: bool) -> None:
    arrays = [rows for _, rows in split.arrays()][::-1]  # the label comes first
    if (columns := sum(math.prod(rows.item) for rows in arrays)) > limits.CSV_COLUMNS:
        raise UsageError(
            f"the CSV would have {columns:,} columns, and the limit is {limits.CSV_COLUMNS:,}", _OTHER_FORMAT
        )
    step = max(1, CELLS // sum(rows.item_bytes for rows in arrays))
    blocks: Iterator[list[Array]] = map(list, zip(*(rows.batches(step) for rows in arrays), strict=True))
    pieces = itertools.chain([_header(split)] if has_header else [], parallel_map(_lines, blocks))
    stream.writelines(compression.gzipped(pieces) if gzip else pieces)


def write(data: Data, options: WriteOptions) -> None:
    place = options.output.place
    namesake = None if options.header else catalog.namesake(os.path.basename(place))
    if namesake and namesake.turns_images and not data.left_as_stored:
        message = f"{place} would be read back as {namesake.name}'s own, transposed file"
        raise UsageError(message, "keep the header, or rename it")
    gzip = place.lower().endswith(".csv.gz")
    write_splits(data, options, partial(_write_split, has_header=options.header, gzip=gzip), binary=gzip)
