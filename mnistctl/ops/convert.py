"""Converting: open a source, prepare it, and write it in a format."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from .. import formats, idx
from ..data import Data
from ..errors import UsageError
from ..events import Events
from ..formats import FORMATS, WRITABLE, ReadOptions, WriteOptions
from ..prepare.recipe import Recipe
from .fetch import FetchOptions
from .read import read

if TYPE_CHECKING:
    from ..prepare.pipeline import Prepared


def open_for(
    sources: Sequence[str], splits: Collection[str], fetching: FetchOptions, reading: ReadOptions, recipe: Recipe
) -> Data:
    """Open `splits` (all, if none are given), and any other splits that the recipe needs to make them."""
    if recipe.sets_size:
        reading = reading._replace(mixed_sizes=True)
    if recipe.only == "labels":
        reading = reading._replace(labels_suffice=True)
    # With --val, train and val are both made from the training split, whatever the source calls that.
    made = {"train", "val"} & set(splits) if recipe.val else set()
    also: Collection[str] = ()
    if made or recipe.measures:
        also = ("train", "data")
    return read(sources, fetching, reading, set(splits) - made, also if splits else ())


def choose_format(output: str, given: str | None) -> str:
    """The format to write: the one given with -f, or the one that the output's name ends in."""
    by_name = formats.by_suffix(output)
    if given is None and by_name:
        return by_name
    if given is None:
        suffixes = ", ".join(known.suffixes[0] for known in FORMATS.values() if known.suffixes)
        raise UsageError(
            f"the name {output} does not say which format to write",
            f"for one file, end the name in one of {suffixes}; for a folder or a pipe, add -f {'|'.join(WRITABLE)}",
        )
    if given not in WRITABLE:
        raise UsageError(f"there is no format called {given}", f"choose from {', '.join(WRITABLE)}")
    if by_name and by_name != given:
        raise UsageError(f"-f {given} would write {output}, whose name says {by_name}", "make the two agree")
    return given


def convert(
    sources: Sequence[str],
    splits: Collection[str],
    fetching: FetchOptions,
    reading: ReadOptions,
    recipe: Recipe,
    writing: WriteOptions,
) -> "Prepared":
    """Write the prepared data and return it."""
    if conflict := _conflict(writing.format, recipe):
        raise UsageError(f"{writing.format} {conflict}", "leave that option out, or write npz")
    holds_one_split = FORMATS[writing.format].file_per_split and formats.is_one_file(writing)
    holds_one_array = recipe.only is not None and writing.output.is_stream
    if recipe.val and "train" in splits and not (holds_one_split or holds_one_array):
        splits = {*splits, "val"}  # the items that leave train are written too

    opened = open_for(sources, splits, fetching, reading, recipe)
    # These import NumPy, so they come after the source, which is inflating meanwhile.
    from ..prepare.pipeline import prepare
    from .record.describe import Run
    from .record.update import update

    prepared = prepare(opened, recipe, splits, reading.events)
    data = prepared.data
    if FORMATS[writing.format].holds_image_files:
        _check_for_image_files(data, writing.format)
    if writing.format == "csv":
        _note_lost_shapes(data, reading.events)
    output = replace(writing.output, sources=data.paths)
    if FORMATS[writing.format].file_per_split and not formats.is_one_file(writing):
        run = Run(sources, opened, prepared, reading, recipe)
        data, output = run.data, replace(output, recorder=partial(update, run, output.force, reading.events))
    formats.module(writing.format).write(_with_progress(data, reading.events), writing._replace(output=output))
    return prepared


def _conflict(name: str, recipe: Recipe) -> str | None:
    """Why the format could not hold what the recipe makes, if it could not."""
    if FORMATS[name].holds_image_files:
        return _conflict_with_image_files(recipe)
    if name == "csv" and recipe.shape in ("chw", "hwc"):
        return f"holds flat rows, so --shape {recipe.shape} does not apply"
    if name == "idx":
        for dtype in (recipe.dtype, recipe.label_dtype):
            if dtype and dtype not in idx.TYPES.values():
                return f"has no type {dtype}, only {', '.join(idx.TYPES.values())}"
    return None


def _conflict_with_image_files(recipe: Recipe) -> str | None:
    if recipe.one_hot or recipe.label_dtype not in (None, "int64"):
        return "holds one class for each image, so --one-hot and --label-dtype do not apply"
    if recipe.scale in ("unit", "standard") or recipe.dtype not in (None, "uint8"):
        return "holds 8-bit image files, so --scale and --dtype do not apply"
    if recipe.shape:
        return "holds image files, so --shape does not apply"
    if recipe.only == "labels":
        return "holds image files, so --only labels does not apply"
    return None


def _check_for_image_files(data: Data, name: str) -> None:
    """Refuse data that a format of image files could not hold."""
    for split in data.splits:
        problem = f"{name} holds image files with a class each, but the {split.name} split has"
        if not split.images:
            raise UsageError(f"{problem} no images")
        if split.labels is not None and split.labels.ndim > 1:
            raise UsageError(f"{problem} a table of labels; leave out --as-stored")


def _note_lost_shapes(data: Data, events: Events) -> None:
    """Say how to read images back from CSV. Only square, grey images are recognised by their number of pixels."""
    for item in {split.images.item for split in data.splits if split.images}:
        is_square = len(item) == 2 and item[0] == item[1]
        if len(item) > 1 and not is_square:
            events.note(
                f"CSV does not store the images' shape: read it back with --image-shape {'x'.join(map(str, item))}"
            )


def _with_progress(data: Data, events: Events) -> Data:
    splits = []
    for split in data.splits:
        watched = split.images and split.images.watched(f"writing {split.name}", events)
        splits.append(replace(split, images=watched))
    return replace(data, splits=tuple(splits))
