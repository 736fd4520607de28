"""Writing Parquet with Hugging Face's `Image` and `ClassLabel` features."""

import itertools
import json
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...data import Data, Rows, Split, storable_text
from .. import WriteOptions, plain_png, write_splits

GROUP_BYTES = 8 << 20  # of pixels in one row group


def _array(kind: Any, count: int, *buffers: Any) -> Any:
    # pa.array would import pandas, if that is installed, which takes longer than the conversion.
    return pa.Array.from_buffers(kind, count, [None, *map(pa.py_buffer, buffers)])


def _image_column(files: list[bytes]) -> Any:
    ends = np.cumsum([0, *map(len, files)], dtype="int32")
    data = _array(pa.binary(), len(files), ends, b"".join(files))
    return pa.StructArray.from_arrays([data, pa.nulls(len(files), pa.string())], ["bytes", "path"])


def _schema(data: Data, split: Split) -> Any:
    columns = {"image": pa.struct({"bytes": pa.binary(), "path": pa.string()})}
    features: dict[str, Any] = {"image": {"_type": "Image"}}
    if split.labels is not None:
        columns["label"] = pa.int64()
        features["label"] = {"names": list(map(storable_text, data.name_list())), "_type": "ClassLabel"}
    return pa.schema(columns, {"huggingface": json.dumps({"info": {"features": features}})})


def _record_batches(data: Data, split: Split) -> tuple[Any, Iterator[Any]]:
    """A split's Arrow schema, and its rows a row group at a time."""
    assert split.images
    schema = _schema(data, split)

    def batches(images: Rows) -> Iterator[Any]:
        files = plain_png.encode(images)
        step = max(1, GROUP_BYTES // images.item_bytes)
        start = 0
        while group := list(itertools.islice(files, step)):
            columns = [_image_column(group)]
            if split.labels is not None:
                columns.append(_array(pa.int64(), len(group), split.labels[start : start + step].astype("int64")))
            yield pa.RecordBatch.from_arrays(columns, schema=schema)
            start += step

    return schema, batches(split.images)


def _write_split(data: Data, split: Split, stream: IO[bytes]) -> None:
    schema, batches = _record_batches(data, split)
    settings = {"use_dictionary": ["label"], "write_statistics": ["label"], "write_page_checksum": True}
    with pq.ParquetWriter(stream, schema, **settings) as writer:
        for batch in batches:
            writer.write_batch(batch)


def write(data: Data, options: WriteOptions) -> None:
    write_splits(data, options, partial(_write_split, data))
