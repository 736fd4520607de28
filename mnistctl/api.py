"""The Python interface: the commands' own code, under the commands' option names."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from . import catalog, idx
from .data import Array, Rows, Split
from .errors import DataError, UsageError
from .events import Events
from .files import packing
from .files.entry import Entry
from .formats import idx as idx_format
from .ops import convert
from .ops.fetch import FetchOptions, fetch_dataset
from .training.keywords import FetchArguments, Options, PythonEvents, Request, Source, StrPath

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Batch = tuple[Array, Array | Any]  # images and labels; `Any` spares callers a check for None


def load(source: Source = catalog.DEFAULT, split: str | None = None, **options: Unpack[Options]) -> Batch:
    """A split's images and labels, as writable arrays. The labels are None if the source has none.

    `split` defaults to the source's first, which is `train` if it has one.
    """
    found = _open(Request.of(source, split, options))
    images: Any = found.images and found.images.read()
    return images, found.labels


def batches(
    source: Source = catalog.DEFAULT, split: str | None = None, *, size: int = 64, **options: Unpack[Options]
) -> Iterator[Batch]:
    """What `load` returns, `size` items at a time, in one pass over the files. For many passes, use `Dataset`."""
    if size < 1:
        raise UsageError("size is at least 1")
    request = Request.of(source, split, options)
    return _resuming_after_fork(request, size, _batches_of(_open(request), size), os.getpid())


def _open(request: Request) -> Split:
    """The prepared split, with its images still to be read."""
    data = convert.open_for(*request)
    from .prepare.pipeline import prepare  # after the source, which is inflating while NumPy is imported

    wanted = request.splits or [data.splits[0].name]
    [split] = prepare(data, request.recipe, wanted, request.reading.events).data.splits
    if not split.images and request.recipe.only != "labels":
        raise DataError(f"{data.source}: its {split.name} split has no images", 'read labels alone with only="labels"')
    return split


def _batches_of(split: Split, size: int) -> Iterator[Batch]:
    blocks = split.images and split.images.batches(size)
    for start in range(0, split.count, size):
        images: Any = blocks and next(blocks).copy()
        labels = None if split.labels is None else split.labels[start : start + size].copy()
        yield images, labels
    if blocks:
        next(blocks, None)  # damage often shows only at the very end of a file


def _resuming_after_fork(request: Request, size: int, remaining: Iterator[Batch], process: int) -> Iterator[Batch]:
    """The `remaining` batches, which `process` opened.

    A forked child has none of the threads that read ahead, and shares its file positions with its parent.
    So it opens the source for itself, and goes on from the same batch.
    """
    given = 0
    while True:
        if os.getpid() != process:
            process = os.getpid()
            silent = request._replace(reading=request.reading._replace(events=Events()))
            remaining = islice(_batches_of(_open(silent), size), given, None)
        batch = next(remaining, None)
        if batch is None:
            return
        given += 1
        yield batch


def fetch(
    dataset: StrPath = catalog.DEFAULT,
    split: str | None = None,
    *,
    force: bool = False,
    **options: Unpack[FetchArguments],
) -> Path:
    """Download what is missing or broken of a built-in dataset or a dataset file, and return its folder."""
    fetch_options = FetchOptions.of(**options)
    found = catalog.get(os.fspath(dataset))
    fetch_dataset(found, [split] if split else [], fetch_options, PythonEvents(), force)
    return fetch_options.root / found.name


def read_idx(path: StrPath, *, mmap: bool = False) -> Array:
    """An IDX file's array, exactly as stored. `mmap` maps an unpacked file, read-only and big-endian."""
    entry = Entry.of(path)
    header = idx_format.header(entry)
    if not mmap or not header.body.size:
        return idx_format.read_array(entry)
    _, compression = packing.head(entry)
    if compression:
        raise UsageError(f"{entry.name}: a compressed file cannot be mapped", "unpack it, or leave out mmap")
    import numpy as np

    big_endian = np.dtype(header.dtype).newbyteorder(">")
    mapped = np.memmap(path, big_endian, "r", offset=len(header.pack()), shape=header.shape or (1,))
    return mapped.reshape(header.shape)


def write_idx(path: StrPath, array: "ArrayLike") -> None:
    """Write an array as IDX, gzipped if the name ends in `.gz`. It replaces the file, whole or not at all.

    An array of a type that IDX lacks is written in the narrowest one that changes no value.
    """
    import numpy as np

    from .files.output import Output

    name = os.fspath(path)
    values = np.asarray(array)
    rows = idx_format.storable(Rows.of(np.atleast_1d(values)))
    pieces = idx.encode(rows, values.shape)
    with Output(name, force=True).stream() as stream:
        stream.writelines(packing.gzipped(pieces) if name.endswith(".gz") else pieces)
