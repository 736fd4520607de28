"""IDX files as sources and as output; `mnistctl.idx` knows the bytes."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator

from .. import catalog, idx
from ..data import Array, Data, Rows
from ..files import diagnose, packing
from ..files.entry import Entry
from ..threads import ReadAhead
from . import Part, ReadOptions, WriteOptions

HEAD_START = 32 << 20


def header(entry: Entry) -> idx.Header:
    head, layers = packing.head(entry)
    if not idx.looks_like(head):
        raise diagnose.not_data(entry.name, head, layers)
    found = idx.read_header(io.BytesIO(head), entry.name)
    if not layers:
        found.body.check(entry.size - len(found.pack()), entry.name)
    return found


def read(entry: Entry, reading: ReadOptions | None = None) -> list[Part]:
    found = header(entry)
    started: list[ReadAhead[bytes]] = []

    def pieces() -> Iterator[bytes]:
        with packing.unpacked(entry) as (stream, _):
            yield from idx.read_header(stream, entry.name).body.read(stream, entry.name)

    def start() -> None:
        # Inflating MNIST takes as long as importing NumPy, so the two are done side by side.
        started.append(ReadAhead(pieces(), max(2, HEAD_START // max(found.body.item_bytes, 1 << 20))))

    def blocks() -> Iterator[Array]:
        return idx.decode(started.pop() if started else ReadAhead(pieces(), 2), found)

    rows = Rows(found.shape or (1,), found.dtype, blocks)
    return [Part(entry, "idx", rows, bare=True, start=start)]


def storable(rows: Rows) -> Rows:
    """`rows` in one of IDX's types, if their own is not one and no value changes."""
    from .. import pixels

    if rows.dtype in idx.TYPES.values() or not re.fullmatch(r"bool|u?int\d+|float16", rows.dtype):
        return rows
    dtype = "float32"
    if rows.dtype != "float16":
        ends = [int(end) for block in rows.blocks() for end in (block.min(), block.max())]
        dtype = pixels.narrowest(min(ends, default=0), max(ends, default=0))
    return rows.map(lambda block: block, dtype=dtype)


def _name(data: Data, split: str, role: str, rows: Rows) -> str:
    # Under EMNIST's own names, upright images would be taken for transposed ones and turned again.
    dataset = data.sideways or data.dataset
    if not dataset or (dataset.transposed and not data.sideways):
        dataset = catalog.get(catalog.DEFAULT)
    official = next((file for file in dataset.files if (file.split, file.role) == (split, role)), None)
    if not official:
        prefix = f"{dataset.name}-" if data.sideways else ""
        return f"{prefix}{split}-{role}-idx{3 if role == 'images' else 1}-ubyte"
    return official.unpacked_name if rows.item else official.unpacked_name.replace("idx2-int", "idx1-ubyte")


def write(data: Data, writing: WriteOptions) -> None:
    from ..files.output import write as write_file

    with writing.output.folder() as folder:
        for key, rows in data.arrays():
            name = _name(data, key[2:], "images" if key[0] == "x" else "labels", rows)
            pieces = idx.encode(storable(rows))
            if writing.compress:
                name, pieces = f"{name}.gz", packing.gzipped(pieces)
            write_file(folder / name, pieces)
