"""A Parquet file as a table. Columns are streamed page by page, however large the file's row groups are."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ... import limits
from ...data import Array, Rows, rows_per_block
from ...errors import DataError, Kind
from ...files import compression
from ...files.entry import Entry
from ...idx import AGAIN
from .. import ReadOptions, image_files
from ..contents import ColumnType, Selection, Table, Use

_BUFFER_BYTES = 1 << 16  # for each column; with none, pyarrow reads a row group's columns whole
_FILES_A_BATCH = 256
_VALUES_A_BATCH = 1 << 16


def _is_list(kind: Any) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def _column_type(kind: Any) -> ColumnType:
    if isinstance(kind, pa.BaseExtensionType):
        return _column_type(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return _column_type(kind.value_type)
    if pa.types.is_struct(kind) and kind.get_field_index("bytes") >= 0:
        return _column_type(kind.field("bytes").type)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return ColumnType.NUMBERS
    if str(kind) in ("string", "large_string", "string_view"):
        return ColumnType.TEXT
    if str(kind) in ("binary", "large_binary", "binary_view"):
        return ColumnType.IMAGE_FILES
    if _is_list(kind) and _column_type(kind.value_type) in (ColumnType.NUMBERS, ColumnType.LISTS):
        return ColumnType.LISTS
    return ColumnType.BLANK if pa.types.is_null(kind) else ColumnType.OTHER


def _plain(column: Any) -> Any:
    if isinstance(column, pa.ExtensionArray):
        return column.storage
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


class _File:
    def __init__(self, entry: Entry, options: ReadOptions) -> None:
        self._entry, self._options = entry, options
        with self._opened() as file:
            self.schema, self.count = file.schema_arrow, file.metadata.num_rows
        self.names: list[str] = self.schema.names
        self.types = [_column_type(kind) for kind in self.schema.types]

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            with self._entry.open() as stream:
                yield pq.ParquetFile(
                    stream, page_checksum_verification=True, pre_buffer=False, buffer_size=_BUFFER_BYTES
                )
        except MemoryError:
            raise
        except pa.ArrowNotImplementedError as error:
            message = f"{self._entry.name}: a Parquet file that pyarrow cannot read ({error})"
            raise DataError(message, "upgrade pyarrow, or fetch the file again", Kind.UNSUPPORTED) from None
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            message = f"{self._entry.name}: a Parquet file that is truncated or damaged ({error})"
            raise DataError(message, AGAIN) from None

    def _batches(self, columns: Sequence[int], size: int, allow_empty: bool = False) -> Iterator[list[Any]]:
        names = [self.names[column] for column in columns]
        with self._opened() as file:
            for batch in file.iter_batches(size, columns=names, use_threads=False):
                for name, values in zip(names, batch.columns, strict=True):
                    if values.null_count and not allow_empty:
                        message = f"{self._entry.name}: the column {name} has empty cells"
                        raise DataError(message, "drop those rows", Kind.MISMATCH)
                yield list(map(_plain, batch.columns))

    def numbers(self, columns: Sequence[int]) -> Iterator[Array]:
        # A batch costs a call for each column, so it is made larger than a block.
        for batch in self._batches(columns, max(256, 4 * rows_per_block(len(columns)))):
            yield np.stack([values.to_numpy(zero_copy_only=False) for values in batch], axis=1)

    def _image_files(self, column: int) -> Iterator[tuple[str, bytes]]:
        row = 0
        for [values] in self._batches([column], _FILES_A_BATCH):
            files = values.field("bytes") if pa.types.is_struct(values.type) else values
            if files.null_count:
                message = f"{self._entry.name}:{self.names[column]}: holds the paths of image files, and not the images"
                raise DataError(message, "give the folder of the image files", Kind.UNSUPPORTED)
            for data in files.to_pylist():
                yield f"{self._entry.name}: row {row}", data
                row += 1

    def _lists(self, column: int, size: int) -> Iterator[Array]:
        item: list[int] = []
        for [values] in self._batches([column], size):
            shape = [len(values)]
            while _is_list(values.type) and (length := _common_length(values)):
                shape.append(length)
                values = values.flatten()
            item = item or shape[1:]
            if values.null_count or _is_list(values.type) or item != shape[1:]:
                message = f"{self._entry.name}: the lists in {self.names[column]} are not all numbers of one shape"
                raise DataError(message, "correct those rows", Kind.MISMATCH)
            yield _shaped(values.to_numpy(zero_copy_only=False).reshape(shape), self.schema.types[column])

    def _values(self, column: int, allow_empty: bool) -> Array:
        batches = self._batches([column], _VALUES_A_BATCH, allow_empty)
        cells = [cell for [values] in batches for cell in values.to_pylist()]
        if None in cells:
            return np.array(["" if cell is None else str(cell) for cell in cells])
        return np.array(cells)

    def _streamed(self, blocks: Callable[[], Iterator[Array]]) -> Rows:
        first = next(blocks())
        return Rows((self.count, *first.shape[1:]), first.dtype.name, blocks)

    def _read_one(self, selection: Selection) -> Rows:
        first, *others = selection.columns
        if self.types[first] is ColumnType.IMAGE_FILES:
            return image_files.decode(self.count, partial(self._image_files, first), self._options.mixed_sizes)
        if self.types[first] is ColumnType.LISTS:
            one_row = next(self._lists(first, 1))
            return self._streamed(partial(self._lists, first, rows_per_block(8 * math.prod(one_row.shape))))
        if self.types[first] is ColumnType.OTHER:
            message = f"{self._entry.name}:{self.names[first]}: a column of {self.schema.types[first]}"
            raise DataError(message, "save it as numbers or as text", Kind.NOT_DATA)
        if others or selection.use is Use.PIXELS:
            return self._streamed(partial(self.numbers, selection.columns))
        return Rows.of(self._values(first, allow_empty=selection.use is Use.EXTRA))

    def read(self, selections: Sequence[Selection]) -> list[Rows | DataError]:
        found: list[Rows | DataError] = []
        for selection in selections:
            try:
                found.append(self._read_one(selection))
            except DataError as error:
                found.append(error)
        return found

    def example(self) -> list[str]:
        texts = [column for column, kind in enumerate(self.types) if kind is ColumnType.TEXT]
        row = [""] * len(self.types)
        if texts:
            for column, values in zip(texts, next(self._batches(texts, 1, allow_empty=True)), strict=True):
                row[column] = values[0].as_py() or ""
        return row

    def class_names(self) -> dict[int, dict[int, str]]:
        """The names of Hugging Face's ClassLabel features."""
        try:
            features = json.loads(self.schema.metadata[b"huggingface"])["info"]["features"]
            named = {column: features.get(name, {}) for column, name in enumerate(self.names)}
            return {column: dict(enumerate(map(str, own["names"]))) for column, own in named.items() if "names" in own}
        except (KeyError, TypeError, ValueError, AttributeError):
            return {}


def _shaped(block: Array, kind: Any) -> Array:
    """Arrow stores each fixed-shape tensor as a flat list. The column's type has the shape and the order of axes."""
    if not isinstance(kind, pa.FixedShapeTensorType):
        return block
    axes = kind.permutation or range(len(kind.shape))
    return np.ascontiguousarray(block.reshape(len(block), *kind.shape).transpose(0, *(axis + 1 for axis in axes)))


def _common_length(lists: Any) -> int | None:
    lengths = lists.value_lengths().unique()
    return lengths[0].as_py() if len(lengths) == 1 else None


def read(entry: Entry, options: ReadOptions) -> list[Table]:
    file = _File(compression.seekable(entry), options)
    limits.check_shape(entry.name, (file.count,), 1)
    if not file.count:
        raise DataError(f"{entry.name}: has no rows", AGAIN, Kind.EMPTY)
    if len(set(file.names)) < len(file.names):
        raise DataError(f"{entry.name}: several of its columns have the same name", "rename them", Kind.AMBIGUOUS)
    return [Table(file.names, file.types, file.numbers, file.read, file.example(), file.class_names())]
