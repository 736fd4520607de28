"""The functions that return plain arrays, paths and reports."""

import os
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any, Unpack

from .. import catalog
from ..data import Array, Split
from ..errors import DataError, Kind
from ..events import Events
from ..ops.fetch import fetch_dataset
from .keywords import (
    FetchArguments,
    Options,
    Source,
    SourceArguments,
    StrPath,
    check_names,
    flag,
    lists_options,
    number,
)
from .messages import PythonEvents, python_errors, with_python_errors
from .request import Request, fetch_options

Batch = tuple[Array, Array | Any]  # images and labels; `Any` spares callers a check for None

_shuffled_calls = count()  # of `batches` with no seed. Counting them makes a whole program repeatable.


@lists_options
@with_python_errors
def load(source: Source = catalog.DEFAULT, split: str | None = None, **options: Unpack[Options]) -> Batch:
    """A split's images and labels, as writable arrays. The labels are None if the source has none.

    `split` defaults to the source's first, which is `train` if it has one.
    """
    found = _prepared(Request.of(source, options), split)
    images: Any = found.images and found.images.read()
    labels = found.label_rows()
    return images, labels and labels.read()


@lists_options
@with_python_errors
def batches(
    source: Source = catalog.DEFAULT, split: str | None = None, *, size: int = 64, **options: Unpack[Options]
) -> Iterator[Batch]:
    """What `load` returns, `size` items at a time, read from the files as they are needed.

    With `shuffle=True` and no `seed`, each call gives the same items in a new order.
    """
    size = number("size", size, 1)
    request = Request.of(source, options)
    # With `only`, the images and the labels come from two calls, so those calls must have the same order.
    needs_new_order = request.recipe.shuffle and options.get("seed") is None and not request.recipe.only
    epoch = next(_shuffled_calls) if needs_new_order else 0
    silent = request._replace(reading=request.reading._replace(events=Events()))
    return _resuming_after_fork(
        _batches_of(_prepared(request, split, epoch), size),
        lambda: _batches_of(_prepared(silent, split, epoch), size),
        os.getpid(),
    )


def _prepared(request: Request, split: str | None, epoch: int = 0) -> Split:
    """The prepared split, with its images still to be read."""
    data, name = request.open_one(split)
    from ..prepare.pipeline import prepare  # after the source, which is inflating while NumPy is imported

    [found] = prepare(data, request.recipe, [name], request.reading.events, epoch).data.splits
    if not found.images and request.recipe.only != "labels":
        hint = "read the labels alone with --only labels"
        raise DataError(f"{data.source}: its {name} split has no images", hint, Kind.MISSING)
    return found


def _batches_of(split: Split, size: int) -> Iterator[Batch]:
    images, labels = (rows and rows.batches(size) for rows in (split.images, split.label_rows()))
    with python_errors():
        for _ in range(0, split.count, size):
            block: Any = images and next(images).copy()
            yield block, labels and next(labels).copy()
        if images:
            next(images, None)  # damage often shows only at the very end of a file


def _resuming_after_fork(
    remaining: Iterator[Batch], reopen: Callable[[], Iterator[Batch]], process: int
) -> Iterator[Batch]:
    """The `remaining` batches, which `process` opened.

    A forked child has none of the threads that read ahead, and shares its file positions with its parent.
    So the child opens the source again, and goes on from the same batch.
    """
    for given in count():
        if os.getpid() != process:
            process = os.getpid()
            remaining = islice(reopen(), given, None)
        batch = next(remaining, None)
        if batch is None:
            return
        yield batch


@with_python_errors
def diff(
    a: StrPath, b: StrPath, split: str | None = None, *, near: bool = False, **options: Unpack[SourceArguments]
) -> dict[str, Any]:
    """Find the images of `a` in `b`, in any order and any format. The result is what `mnistctl diff --json` prints.

    `near` also finds near copies. The other options say how to fetch and read the sources, as in `load`.
    """
    from ..ops import diff as operation

    check_names(options, SourceArguments.__annotations__)
    request = Request.of([a, b], options)
    if not isinstance(request.source, list):
        raise TypeError("diff takes two names or paths")
    first, second = request.source
    splits = [split] if split else []
    return operation.diff(first, second, request.fetching, request.reading, splits, flag("near", near)).as_json()


@with_python_errors
def fetch(
    dataset: StrPath = catalog.DEFAULT,
    split: str | None = None,
    *,
    force: bool = False,
    **options: Unpack[FetchArguments],
) -> Path:
    """Download the missing or damaged files of a built-in dataset or a dataset file, and return their folder.

    The options are root, mirror, mirrors_file, offline, timeout and retries.
    """
    check_names(options, FetchArguments.__annotations__)
    found, splits = catalog.get(os.fspath(dataset)), [split] if split else []
    return fetch_dataset(found, splits, fetch_options(options), PythonEvents(), flag("force", force)).folder
