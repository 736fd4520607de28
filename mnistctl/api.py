"""The Python interface: the commands' own code, under the commands' option names."""

import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from . import catalog, idx
from .data import Array, Rows, Split
from .errors import DataError, UsageError
from .events import Events
from .files import packing
from .files.entry import Entry
from .formats import ReadOptions
from .formats import idx as idx_format
from .ops import convert
from .ops import fetch as fetching
from .ops.recipe import Recipe, integers

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

StrPath = str | os.PathLike[str]


class FetchArguments(TypedDict, total=False):
    root: StrPath | None
    mirror: StrPath | Sequence[StrPath]
    mirrors_file: StrPath | None
    offline: bool
    timeout: float
    retries: int


class Options(FetchArguments, total=False):
    label_column: str | int | None
    image_shape: Sequence[int] | None
    axes: str | None
    encoding: str | None
    as_stored: bool
    classes: Sequence[int] | str | None
    shuffle: bool
    seed: int
    val: float | None
    limit: int | None
    augment: str | None
    copies: int
    scale: Literal["unit", "standard", "byte"] | None
    shape: Literal["flat", "chw", "hwc"] | None
    dtype: "DTypeLike | None"
    label_dtype: "DTypeLike | None"
    one_hot: bool


class _Logged(Events):
    def warn(self, text: str) -> None:
        warnings.warn(text, stacklevel=2)

    def note(self, text: str) -> None:
        import logging

        logging.getLogger("mnistctl").info(text)

    def detail(self, text: str) -> None:
        import logging

        logging.getLogger("mnistctl").debug(text)


def _split(source: StrPath | Sequence[StrPath], split: str | None, options: Options) -> tuple[Rows, Split]:
    given: dict[str, Any] = dict(options)
    if unknown := given.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    for name in ("dtype", "label_dtype"):
        if given.get(name) is not None and not isinstance(given[name], str):
            import numpy as np

            given[name] = np.dtype(given[name]).name
    if isinstance(given.get("classes"), str):
        given["classes"] = integers(given["classes"], "classes")
    recipe = Recipe(**{name: given.pop(name) for name in Recipe._fields if name in given})
    reading = ReadOptions.of(_Logged(), **{name: given.pop(name) for name in ReadOptions._fields if name in given})
    # A path object is always a place, even if it is spelled like a dataset.
    places = [source] if isinstance(source, str | os.PathLike) else source
    sources = [place if isinstance(place, str) else os.path.abspath(place) for place in places]
    if split is None and sources[0] in catalog.datasets():
        split = "train"
    supply = fetching.FetchOptions.of(**{name: given[name] for name in FetchArguments.__annotations__ if name in given})
    data = convert.prepared(sources, [split] if split else [], supply, reading, recipe, one=True)
    first = data.splits[0]
    if not first.images:
        raise DataError(f"{data.source}: its {first.name} split has no images", "read labels alone with read_idx")
    return first.images, first


def load(
    source: StrPath | Sequence[StrPath] = catalog.DEFAULT, split: str | None = None, **options: Unpack[Options]
) -> tuple[Array, Array | Any]:
    """A split's images and labels, as writable arrays. The labels are None if the source has none.

    `split` defaults to the source's first, which is `train` if it has one.
    """
    images, found = _split(source, split, options)
    return images.read(), found.labels


def batches(
    source: StrPath | Sequence[StrPath] = catalog.DEFAULT,
    split: str | None = None,
    *,
    size: int = 64,
    **options: Unpack[Options],
) -> Iterator[tuple[Array, Array | Any]]:
    """What `load` returns, `size` items at a time. Give each epoch its own `seed` for a new order."""
    if size < 1:
        raise UsageError("size is at least 1")
    images, found = _split(source, split, options)
    return (
        (block.copy(), None if found.labels is None else found.labels[n * size : (n + 1) * size].copy())
        for n, block in enumerate(images.batches(size))
    )


def fetch(
    dataset: str = catalog.DEFAULT, split: str | None = None, *, force: bool = False, **options: Unpack[FetchArguments]
) -> Path:
    """Download what is missing or broken, and return the dataset's folder."""
    supply = fetching.FetchOptions.of(**options)
    fetching.fetch(catalog.get(dataset).select([split] if split else []), supply, _Logged(), force)
    return supply.root / dataset


def read_idx(path: StrPath, *, mmap: bool = False) -> Array:
    """An IDX file's array, exactly as stored. `mmap` maps an unpacked file, read-only and big-endian."""
    entry = Entry.of(path)
    header = idx_format.header(entry)
    if not mmap or not header.body.size:
        [part] = idx_format.read(entry)
        part.start()
        return part.rows.read().reshape(header.shape)
    if packing.head(entry)[1]:
        raise UsageError(f"{entry.name}: a compressed file cannot be mapped", "unpack it, or leave out mmap")
    import numpy as np

    return np.memmap(
        path, np.dtype(header.dtype).newbyteorder(">"), "r", len(header.pack()), header.shape or (1,)
    ).reshape(header.shape)


def write_idx(path: StrPath, array: "ArrayLike") -> None:
    """Write an array as IDX, gzipped if the name ends in `.gz`. It replaces the file, whole or not at all.

    An array of a type that IDX lacks is written in the narrowest one that changes no value.
    """
    import numpy as np

    from .files.output import Output

    values = np.asarray(array)
    pieces = idx.encode(idx_format.storable(Rows.of(np.atleast_1d(values))), values.shape)
    with Output(os.fspath(path), force=True).stream() as stream:
        stream.writelines(packing.gzipped(pieces) if os.fspath(path).endswith(".gz") else pieces)
