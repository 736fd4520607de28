"""Whether what a run adds to a folder belongs with what an earlier run left there.

`files.mixture` judges by names, and lets a run add a split that the folder lacks. This module reads
both sides as any source is read, so it needs to know no format, and compares what they hold.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np

from .. import pixels
from ..data import Data, Rows
from ..errors import DataError, Kind, LocalError, UsageError
from ..files.mixture import part_named
from ..formats import ReadOptions
from .fetch import FetchOptions
from .read import read

# Real datasets repeat a few of their images. Beyond this share, val was not held out from this train.
MOST_REPEATS = 0.1

_SCALES = {255: "from 0 to 255", 1: "from 0 to 1", None: "that are standardised"}


class _Part:
    """One file, or one folder of pictures, opened."""

    def __init__(self, path: Path, split: str, data: Data) -> None:
        self.path = path
        self.split = split
        self.images = data.splits[0].images
        self.count = data.splits[0].count
        self.class_names = set(data.class_names.values())

    @cached_property
    def scale(self) -> str:
        assert self.images
        return _SCALES[pixels.white(*pixels.extent(self.images))]


def check(fetch_options: FetchOptions, new: Sequence[Path], old: Sequence[Path]) -> None:
    """Raise `LocalError` if one of the `new` parts cannot be of the same dataset as one of the `old`."""
    old_parts = list(_opened(old, fetch_options))
    new_parts = list(_opened(new, fetch_options)) if old_parts else []
    for added, there in product(new_parts, old_parts):
        for difference in _differences(added, there):
            raise LocalError(
                f"{there.path} does not belong with the new {added.path.name}: {difference}",
                "give both commands the same options, or write to a new folder",
                Kind.MISMATCH,
            )


def _opened(paths: Sequence[Path], fetch_options: FetchOptions) -> Iterator[_Part]:
    for path in paths:
        try:
            data = read([str(path)], fetch_options, ReadOptions())
        except (DataError, UsageError):
            continue  # only its name is that of a part, so nobody could take it for one
        if (part := part_named(path.name)) and data.splits[0].count:
            yield _Part(path, part.split, data)


def _differences(new: _Part, old: _Part) -> Iterator[str]:
    """Each reason why the two cannot belong together, the cheapest to find first."""
    if new.split == old.split and new.count != old.count:
        yield f"it has {old.count:,} items, not {new.count:,}"
    if new.class_names - old.class_names and old.class_names - new.class_names:
        yield "it has other classes"
    if not (new.images and old.images):
        return
    if new.images.item != old.images.item:
        yield f"its images have the shape {old.images.item}, not {new.images.item}"
    elif new.scale != old.scale:
        yield f"it has pixels {old.scale}, not pixels {new.scale}"
    elif {new.split, old.split} == {"train", "val"}:
        val, train = (new.images, old.images) if new.split == "val" else (old.images, new.images)
        if (repeats := _count_repeats(val, train)) > MOST_REPEATS * len(val):
            yield f"{repeats:,} of the {len(val):,} validation images would also be training images"


def _count_repeats(val: Rows, train: Rows) -> int:
    """How many different images are in both."""
    dtype = np.result_type(val.dtype, train.dtype).name
    held_out = np.concatenate([pixels.fingerprints(block, dtype) for block in val.blocks()])
    trained_on = np.concatenate([pixels.fingerprints(block, dtype) for block in train.blocks()])
    return len(np.intersect1d(held_out, trained_on))
