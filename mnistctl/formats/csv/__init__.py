"""CSV and TSV: an image a row.

`table` finds the rows in the text, `cells` turns them into numbers, `columns` decides which are
the label and the pixels, and `text` writes.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import limits, pixels
from ...data import Array, Data, Rows, raw
from ...files.entry import Entry, Shared
from .. import Part, ReadOptions, Unrelated, WriteOptions, per_split
from . import cells, columns, table, text


def read(entry: Entry, reading: ReadOptions) -> list[Part]:
    """Parse the file once. Its length and type are known only at the end, so pixels are spooled."""
    found = table.find(entry)
    plan = columns.decide(found, reading)
    layout: list[tuple[int, np.dtype[np.generic]]] = []  # each spooled block's rows and type
    labels: list[Array] = []
    ends: list[float] = []

    def spooled() -> Iterator[memoryview]:
        count = 0
        for parsed in cells.parse(found, plan.pixels, plan.labels):
            block = parsed.pixels
            labels.append(parsed.labels)
            layout.append((len(block), block.dtype))
            limits.check_shape(entry.name, (count := count + len(block),), 1)
            if block.size and block.dtype != np.uint8:
                ends.extend((block.min(), block.max()))
            reading.events.progress(f"reading {entry.name}", count, 0, "rows")
            yield raw(block)
        reading.events.progress(f"reading {entry.name}", count, count, "rows")

    spool = Shared.spool(spooled(), entry.name)
    if not layout:
        raise Unrelated(f"{entry.name}: has a header but no rows")
    dtype = np.result_type(*{kind for _, kind in layout}).name
    count = sum(rows for rows, _ in layout)

    def blocks() -> Iterator[Array]:
        offset = 0
        for rows, kind in layout:
            size = rows * len(plan.pixels) * kind.itemsize
            yield (np.frombuffer(spool.read(offset, size), kind).reshape(rows, *plan.shape).astype(dtype, copy=False))
            offset += size

    reading.events.note(f"{entry.name}: read {count:,} rows: {found.describe()}, {plan.describe(found)}")
    if ends and pixels.white(min(ends), max(ends)) is None:
        reading.events.warn(f"{entry.name}: has pixels outside 0 to 255; they are kept, as {dtype}")
    parts = []
    if plan.pixels:
        rows = Rows((count, *plan.shape), dtype, blocks)
        parts.append(Part(entry, "csv", rows, "pixels", "images", bare=not found.header))
    if plan.labels:
        rows = Rows.of(plan.classes(found, np.concatenate(labels)))
        parts.append(Part(entry, "csv", rows, "label", "labels", bare=not found.header))
    return parts


def write(data: Data, writing: WriteOptions) -> None:
    gzip = writing.output.place.lower().endswith(".csv.gz")
    per_split(data, writing, partial(text.write, header=writing.header, gzip=gzip), binary=gzip)
