"""IDX files as sources and as output; `mnistctl.idx` knows the bytes."""

import io
import re
from collections.abc import Iterator

from .. import catalog, idx
from ..catalog import Dataset
from ..data import BLOCK_BYTES, Array, Data, Rows
from ..errors import DataError, Kind
from ..files import compression, diagnose
from ..files.entry import Bytes, Entry
from ..layout import IMAGES, LABELS, Slot
from ..threads import ReadAhead
from . import ReadOptions, WriteOptions, by_content
from .contents import Stored

HEAD_START = 32 << 20  # bytes that may be inflated before anything reads them


def header(entry: Entry) -> idx.Header:
    head, layers = compression.head(entry)
    if not idx.looks_like(head):
        if other := by_content(head):
            hint = "mnistctl.load and mnistctl convert read it"
            raise DataError(f"{entry.name}: a {other} file, not IDX", hint, Kind.UNSUPPORTED)
        raise diagnose.not_data(entry.name, head, layers)
    found = idx.read_header(io.BytesIO(head), entry.name)
    if not layers:
        found.body.check(entry.size - len(found.pack()), entry.name)
    return found


def _stored(entry: Entry, found: idx.Header) -> Stored:
    started: list[ReadAhead[bytes]] = []

    def pieces() -> Iterator[bytes]:
        with compression.decompressed(entry) as (stream, _):
            yield from idx.read_header(stream, entry.name).body.read(stream, entry.name)

    def start() -> None:
        # Inflating MNIST takes as long as importing NumPy, so both run at the same time.
        depth = HEAD_START // max(found.body.item_bytes, BLOCK_BYTES)
        started.append(ReadAhead(pieces(), max(2, depth)))

    def blocks() -> Iterator[Array]:
        return idx.decode(started.pop() if started else ReadAhead(pieces(), 2), found)

    return Stored("", Rows(found.shape or (1,), found.dtype, blocks), start=start)


def read(entry: Entry, options: ReadOptions) -> list[Stored]:
    return [_stored(entry, header(entry))]


def read_array(entry: Entry) -> Array:
    """The file's array, exactly as stored."""
    found = header(entry)
    stored = _stored(entry, found)
    assert stored.start
    stored.start()
    return stored.rows.read().reshape(found.shape)


def sample_images() -> list[Array]:
    """The images of the built-in sample: an array for each split."""
    files = (file for file in catalog.get("mnist-sample").files if file.slots[0].role == IMAGES)
    return [read_array(Entry.of(catalog.HERE / "sample" / file.path)) for file in files]


def storable(rows: Rows) -> Rows:
    """`rows` converted to one of IDX's types, if that is needed and changes no value."""
    from .. import pixels

    if rows.dtype in idx.TYPES.values() or not re.fullmatch(r"bool|u?int\d+|float16", rows.dtype):
        return rows
    dtype = "float32"
    if rows.dtype != "float16":
        ends = [int(end) for block in rows.blocks() for end in (block.min(), block.max())]
        dtype = pixels.narrowest(min(ends, default=0), max(ends, default=0))
    return rows.map(lambda block: block, dtype=dtype)


def _dataset_for_names(data: Data) -> Dataset:
    """The dataset whose official file names the output uses."""
    if data.left_as_stored:
        return data.left_as_stored
    # Images that were turned upright would be turned again if they were read back under their official names.
    if data.dataset and data.dataset.is_idx and not data.dataset.turns_images:
        return data.dataset
    return catalog.get(catalog.DEFAULT)


def _file_name(data: Data, slot: Slot, rows: Rows) -> str:
    dataset = _dataset_for_names(data)
    for file in dataset.files:
        if file.slots == (slot,):
            return file.unpacked_name if rows.item else file.unpacked_name.replace("idx2-int", "idx1-ubyte")
    prefix = f"{dataset.name}-" if data.left_as_stored else ""
    return f"{prefix}{slot.split}-{slot.role}-idx{3 if slot.role == IMAGES else 1}-ubyte"


def _pieces(rows: Rows, options: WriteOptions) -> Iterator[Bytes]:
    pieces = idx.encode(storable(rows))
    return compression.gzipped(pieces) if options.compress else pieces


def write(data: Data, options: WriteOptions) -> None:
    from ..files import output

    arrays = data.arrays()
    if options.output.is_stream and len(arrays) == 1:
        [(_, rows)] = arrays
        with options.output.stream() as stream:
            stream.writelines(_pieces(rows, options))
        return
    with options.output.folder() as folder:
        for key, rows in arrays:
            letter, _, split = key.partition("_")
            name = _file_name(data, Slot(split, IMAGES if letter == "x" else LABELS), rows)
            output.write(folder / (f"{name}.gz" if options.compress else name), _pieces(rows, options))
