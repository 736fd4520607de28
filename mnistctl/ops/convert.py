"""Source, preparation and writer, joined."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from .. import formats, idx
from ..data import Data
from ..errors import UsageError
from ..formats import FORMATS, ReadOptions, WriteOptions
from .fetch import FetchOptions
from .read import read
from .recipe import Recipe


def prepared(
    sources: Sequence[str],
    splits: Collection[str],
    supply: FetchOptions,
    reading: ReadOptions,
    recipe: Recipe,
    one: bool = False,
) -> Data:
    """With no `splits`, all of them; or, if `one` is set, just the first."""
    recipe.check()
    made = {"train", "val"} & set(splits) if recipe.val else set()  # from whichever split is for training
    also = ("train", "data") if made or recipe.scale == "standard" else ()
    data = read(sources, supply, reading, set(splits) - made, also if splits else ())
    from .prepare import prepare  # after the source, which is inflating while NumPy is imported

    if one and not splits:
        splits = ["train" if recipe.val else data.splits[0].name]
    return prepare(data, recipe, splits, reading.events)


def choose_format(place: str, given: str | None) -> str:
    named = formats.by_suffix(place)
    if given and given not in FORMATS:
        raise UsageError(f"there is no format called {given}", f"choose from {', '.join(FORMATS)}")
    if given and named and given != named:
        raise UsageError(f"-f {given} would write {place}, whose name says {named}", "make the two agree")
    if name := given or named:
        return name
    raise UsageError(f"the name {place} does not say which format to write", f"add -f {'|'.join(FORMATS)}")


def _check_pair(name: str, recipe: Recipe) -> None:
    """Refuse what the format could not hold."""
    why = ""
    if FORMATS[name].pictures:
        if recipe.one_hot or recipe.label_dtype not in (None, "int64"):
            why = "holds one class an image, so --one-hot and --label-dtype do not apply"
        elif recipe.scale in ("unit", "standard") or recipe.dtype not in (None, "uint8"):
            why = "holds 8-bit pictures, so --scale and --dtype do not apply"
        elif recipe.shape:
            why = "holds pictures, so --shape does not apply"
    elif name == "csv" and recipe.shape in ("chw", "hwc"):
        why = f"holds flat rows, so --shape {recipe.shape} does not apply"
    elif name == "idx" and (types := {recipe.dtype, recipe.label_dtype} - {None, *idx.TYPES.values()}):
        why = f"has no type {types.pop()}, only {', '.join(idx.TYPES.values())}"
    if why:
        raise UsageError(f"{name} {why}", "leave that option out, or write npz")


def convert(
    sources: Sequence[str],
    splits: Collection[str],
    supply: FetchOptions,
    reading: ReadOptions,
    recipe: Recipe,
    writing: WriteOptions,
) -> Data:
    """Write the prepared data and return it."""
    name, output = writing.format, writing.output
    _check_pair(name, recipe)
    single = name in ("csv", "parquet", "npy") and writing.one_file
    if recipe.val and "train" in splits and not single:
        splits = {*splits, "val"}  # what leaves train has to go somewhere
    data = prepared(sources, splits, supply, reading, recipe)
    for split in data.splits if FORMATS[name].pictures else ():
        if not split.images or (split.labels is not None and split.labels.ndim > 1):
            lacks = "a table of labels; leave out --as-stored" if split.images else "no images"
            raise UsageError(f"{name} holds pictures with a class each, but the {split.name} split has {lacks}")
    for item in {split.images.item for split in data.splits if split.images and name == "csv"}:
        if len(item) > 1 and item != item[:1] * 2:
            reading.events.note(f"CSV keeps no shape: read it back with --image-shape {'x'.join(map(str, item))}")
    watched = [
        replace(split, images=split.images and split.images.watched(f"writing {split.name}", reading.events))
        for split in data.splits
    ]
    writing = writing._replace(output=replace(output, sources=data.paths))
    formats.module(name).write(replace(data, splits=tuple(watched)), writing)
    return data
