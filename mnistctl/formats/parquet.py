"""Parquet in the Hugging Face schema: `image` holds a PNG file's bytes and `label` its class."""

import itertools
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import numpy as np

from .. import limits
from ..data import SMALLEST_IMAGE, Array, Data, Rows, Split, rows_per_block
from ..errors import DataError, missing_extra
from ..files import packing
from ..files.entry import Entry
from ..idx import AGAIN
from . import Part, ReadOptions, Unrelated, WriteOptions, names, per_split, picture

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise missing_extra("pyarrow", "parquet") from None

GROUP_BYTES = 8 << 20


@contextmanager
def _opened(entry: Entry) -> Iterator[Any]:
    try:
        with entry.open() as stream:
            yield pq.ParquetFile(stream, page_checksum_verification=True, pre_buffer=False)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise DataError(f"{entry.name}: Parquet that is cut short or damaged ({error})", AGAIN) from None


def _batches(entry: Entry, columns: list[str], size: int = 1024) -> Iterator[list[Any]]:
    with _opened(entry) as file:
        for batch in file.iter_batches(size, columns=columns, use_threads=False):
            for name, column in zip(columns, batch.columns, strict=True):
                if column.null_count:
                    raise DataError(f"{entry.name}: the column {name} has empty cells", "drop those rows")
            yield batch.columns


def _pictures(entry: Entry, name: str) -> Iterator[tuple[str, bytes]]:
    columns = (c.field("bytes") if pa.types.is_struct(c.type) else c for [c] in _batches(entry, [name]))
    for row, data in enumerate(itertools.chain.from_iterable(column.to_pylist() for column in columns)):
        yield f"{entry.name}: row {row}", data or b""


def _table(entry: Entry, columns: list[str]) -> Iterator[Array]:
    for batch in _batches(entry, columns, 4 * rows_per_block(len(columns))):
        yield np.stack([column.to_numpy() for column in batch], axis=1)


def _holds_lists(kind: Any) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def _lists(entry: Entry, name: str) -> Iterator[Array]:
    item: list[int] = []
    for [column] in _batches(entry, [name]):
        shape = [len(column)]
        while _holds_lists(column.type) and len(sizes := column.value_lengths().unique()) == 1 and sizes[0].as_py():
            shape.append(sizes[0].as_py())
            column = column.flatten()
        item = item or shape[1:]
        if column.null_count or not _holds_numbers(column.type) or item != shape[1:]:
            raise DataError(f"{entry.name}: the lists in {name} are not all numbers of one shape", "correct those rows")
        yield column.to_numpy().reshape(shape)


def _rows(count: int, blocks: Callable[[], Iterator[Array]]) -> Rows:
    first = next(blocks())
    return Rows((count, *first.shape[1:]), first.dtype.name, blocks)


def _holds_numbers(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _class_names(schema: Any, label: str) -> dict[int, str]:
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return dict(enumerate(map(str, features[label]["names"])))
    except (KeyError, TypeError, ValueError):
        return {}


def _holds_pictures(kind: Any) -> bool:
    if pa.types.is_struct(kind):
        return kind.get_field_index("bytes") >= 0 and _holds_pictures(kind.field("bytes").type)
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind))


def read(entry: Entry, reading: ReadOptions) -> list[Part]:
    entry = packing.seekable(entry)
    with _opened(entry) as file:
        schema, count = file.schema_arrow, file.metadata.num_rows
    limits.check_shape(entry.name, (count,), 1)
    if not count:
        raise Unrelated(f"{entry.name}: has no rows")
    filled = [name for name in schema.names if not names.is_index_column(name.strip("_").removesuffix("_level_0"))]
    ends = {"first": filled[0], "last": filled[-1]} if len(filled) > 1 else {}
    wanted = ends.get(reading.label_column or "", reading.label_column)
    labels = [name for name in schema.names if (name == wanted if wanted else names.is_label_column(name))]
    if len(labels) > 1 or (wanted not in (None, "none") and not labels):
        raise DataError(
            f"{entry.name}: the label could be any of {', '.join((labels or schema.names)[:8])}",
            "name one with --label-column",
        )
    others = [field for field in schema if field.name not in labels]
    numbers = [field for field in others if _holds_numbers(field.type) and field.name in filled]
    if image := next((field.name for field in others if _holds_pictures(field.type)), None):
        rows = picture.decode(count, partial(_pictures, entry, image))
    elif len(numbers) >= SMALLEST_IMAGE:  # a data frame with a column for each pixel
        columns = [numbers[place].name for place in names.pixel_order([field.name for field in numbers])]
        rows = _rows(count, partial(_table, entry, columns))
    elif listed := next((field.name for field in others if _holds_lists(field.type)), None):
        rows = _rows(count, partial(_lists, entry, listed))
    else:
        raise Unrelated(f"{entry.name}: has no column of pictures or lists, and too few of pixels")
    parts = [Part(entry, "parquet", rows, "image", "images")]
    for label in labels:
        values = np.concatenate([column.to_pylist() for [column] in _batches(entry, [label], 1 << 16)])
        parts.append(Part(entry, "parquet", Rows.of(values), label, "labels", "", _class_names(schema, label)))
    return parts


def _array(kind: Any, count: int, *buffers: Any) -> Any:
    # pa.array would import pandas, if that is installed, which takes longer than the conversion.
    return pa.Array.from_buffers(kind, count, [None, *map(pa.py_buffer, buffers)])


def _write(data: Data, split: Split, stream: IO[bytes]) -> None:
    assert split.images
    columns = {"image": pa.struct({"bytes": pa.binary(), "path": pa.string()})}
    features: dict[str, Any] = {"image": {"_type": "Image"}}
    if split.labels is not None:
        columns["label"] = pa.int64()
        features["label"] = {"names": data.name_list(), "_type": "ClassLabel"}
    schema = pa.schema(columns, {"huggingface": json.dumps({"info": {"features": features}})})
    files, step = picture.encode(split.images), max(1, GROUP_BYTES // split.images.item_bytes)
    options = {"use_dictionary": ["label"], "write_statistics": ["label"], "write_page_checksum": True}
    with pq.ParquetWriter(stream, schema, **options) as writer:
        start = 0
        while group := list(itertools.islice(files, step)):
            ends = np.cumsum([0, *map(len, group)], dtype="int32")
            fields = [_array(pa.binary(), len(group), ends, b"".join(group)), pa.nulls(len(group), pa.string())]
            arrays = [pa.StructArray.from_arrays(fields, ["bytes", "path"])]
            if split.labels is not None:
                arrays.append(_array(pa.int64(), len(group), split.labels[start : start + step].astype("int64")))
            writer.write_batch(pa.RecordBatch.from_arrays(arrays, schema=schema))
            start += step


def write(data: Data, writing: WriteOptions) -> None:
    per_split(data, writing, partial(_write, data))
