"""Preparing data for training. The steps run in one order, each on lazy rows:
classes, shuffle, val, limit, augment, scale, shape, types.
"""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from .. import pixels
from ..data import Array, Data, Rows, Split
from ..errors import DataError, UsageError
from ..events import Events
from .recipe import Augment, Recipe


def prepare(data: Data, recipe: Recipe, wanted: Collection[str], events: Events) -> Data:
    """The `wanted` splits (all, if none are given), as the recipe says."""
    splits = select(data, recipe, wanted, events)
    training = splits.get("train") or splits.get("data")
    white = _white(data, events) if recipe.scale or recipe.augment else 255
    if recipe.augment and training and training.images:
        from .augment import augment

        labels = None if training.labels is None else training.labels.repeat(recipe.copies, axis=0)
        variants = augment(training.images, Augment.parse(recipe.augment), recipe.copies, recipe.seed, white)
        training = splits[training.name] = Split(training.name, variants, labels)
    elif recipe.augment:
        events.warn("--augment changes only training images, and there are none here")
    mean, std = _standard(training, white, data.source, events) if recipe.scale == "standard" else (0.0, 1.0)
    if recipe.scale in ("unit", "byte") and white is None:
        raise UsageError(
            f"{data.source}: its pixels are outside 0 to 255: they are scaled already, or have more than 8 bits",
            "leave out --scale, or use --scale standard",
        )
    if recipe.scale == "unit" and white == 1:
        events.note(f"{data.source}: its pixels are on the 0-1 scale already, and are not divided again")
    done = [
        Split(
            name,
            split.images and _shaped(_scaled(split.images, recipe, white or 1, mean, std), recipe.shape),
            None if split.labels is None else _labels(split, data, recipe),
        )
        for name, split in splits.items()
        if not wanted or name in wanted
    ]
    return replace(data, splits=tuple(done), standardised=(mean, std) if recipe.scale == "standard" else None)


def order(split: Split, recipe: Recipe, source: str) -> Array:
    """The indices that are left of a split after `classes` and `shuffle`."""
    if recipe.classes is None:
        indices = np.arange(split.count)
    elif split.classes is None:
        raise UsageError(
            f"{source}: its {split.name} split has no labels for --classes to choose by", "choose another with --split"
        )
    else:
        indices = np.flatnonzero(np.isin(split.classes, recipe.classes))
    if recipe.shuffle:
        # NumPy promises that this older generator gives the same numbers in every release.
        indices = indices[np.random.RandomState(recipe.seed).permutation(len(indices))]
    return indices


def check_classes(data: Data, recipe: Recipe) -> None:
    if recipe.classes is not None:
        present = {*data.class_names}.union(*(_present(split) for split in data.splits))
        if present and (unknown := sorted(set(recipe.classes) - present)):
            raise UsageError(
                f"{data.source} has no class {unknown[0]}", f"its labels run from {min(present)} to {max(present)}"
            )


def select(data: Data, recipe: Recipe, wanted: Collection[str], events: Events) -> dict[str, Split]:
    if recipe.classes is None and not (recipe.shuffle or recipe.val or recipe.limit):
        return {split.name: split for split in data.splits}
    check_classes(data, recipe)
    needed = [split for split in data.splits if not wanted or split.name in wanted or split.name != "test"]
    chosen = {split.name: (split, order(split, recipe, data.source)) for split in needed}
    before = {name: _present(split, indices) for name, (split, indices) in chosen.items()}
    if recipe.val and (training := chosen.pop("train", None) or chosen.pop("data", None)):
        if "val" in chosen:
            raise UsageError(f"{data.source} has a val split already", "leave out --val")
        split, indices = training
        count = round(recipe.val * len(indices)) if recipe.val < 1 else int(recipe.val)
        if not 0 < count < len(indices):
            raise UsageError(f"--val would take {count:,} of the {len(indices):,} training items")
        chosen = {"train": (split, indices[:-count]), "val": (split, indices[-count:]), **chosen}
    elif recipe.val and (not wanted or "val" in wanted):
        raise UsageError(f"{data.source} has no training items for --val to take")
    splits = {}
    for name, (split, indices) in chosen.items():
        splits[name] = replace(split.take(indices[: recipe.limit]), name=name)
        lost = sorted(before[split.name] - _present(splits[name]))
        if lost and (not wanted or name in wanted):
            advice = "" if recipe.shuffle else "; if the labels are sorted, add --shuffle"
            events.warn(f"the {name} items chosen have no class {', '.join(map(str, lost[:30]))}{advice}")
    return splits


def _present(split: Split, indices: Array | slice = slice(None)) -> set[int]:
    return set() if split.classes is None else set(np.unique(split.classes[indices]).tolist())


def _white(data: Data, events: Events) -> int | None:
    """Judged on the whole source, since a dark selection could pass for pixels on the 0-1 scale."""
    ranges = {s.name: (0, 255) if s.images.verified else pixels.extent(s.images) for s in data.splits if s.images}
    low, high = (pick([0, *(end for ends in ranges.values() for end in ends)]) for pick in (min, max))
    white = pixels.white(low, high)
    for split in data.splits if white == 255 else ():
        if split.images and "float" in split.images.dtype and 0 < ranges[split.name][1] < 2:
            raise DataError(
                f"{data.source}: its {split.name} pixels are on the 0-1 scale, and others are on the 0-255 scale",
                "convert each with --split and --scale unit, then use those",
            )
    if white == 255 and high < pixels.BRIGHT:
        events.warn(f"{data.source}: its brightest pixel is {high:g}, but white is taken to be 255")
    return white


def _standard(training: Split | None, white: int | None, source: str, events: Events) -> tuple[float, float]:
    if not training or not training.images or not training.count:
        raise UsageError(
            f"--scale standard takes its statistics from training images, and {source} has none",
            "add the training files to the sources, or use --scale unit",
        )
    summary = pixels.summarise(training.images)
    if not summary.std:
        raise UsageError(f"{source}: all its training pixels are equal, so they cannot be standardised")
    mean, std = summary.mean / (white or 1), summary.std / (white or 1)
    events.note(f"standardised as (x{' / 255' * (white == 255)} - mean) / std, with mean {mean!r} and std {std!r}")
    return mean, std


def _scaled(rows: Rows, recipe: Recipe, white: int, mean: float, std: float) -> Rows:
    if recipe.scale == "byte":
        rows = rows.map(lambda block: np.rint(np.multiply(block, 255 / white, dtype="float32")), dtype="float32")
        rows = rows.map(partial(pixels.cast, dtype="uint8", what="scaled value", hint="clip to 1"), dtype="uint8")
    elif recipe.scale:
        dtype = "float64" if recipe.dtype == "float64" else "float32"

        def scale(block: Array) -> Array:
            result: Array = np.divide(block, white, dtype=dtype)
            if recipe.scale == "standard":
                result -= mean
                result /= std
            return result

        rows = rows.map(scale, dtype=dtype)
    if recipe.dtype in (None, rows.dtype):
        return rows
    hint = "choose a wider type; for pixels on the 0-1 scale, add --scale byte"
    return rows.map(partial(pixels.cast, dtype=recipe.dtype, what="pixel value", hint=hint), dtype=recipe.dtype)


def _shaped(rows: Rows, shape: str | None) -> Rows:
    if shape == "flat":
        return rows.reshape((math.prod(rows.item),))
    if shape is None:
        return rows
    rows = pixels.channels_last(rows)
    if shape == "hwc":
        return rows
    return rows.map(lambda block: block.transpose(0, 3, 1, 2), (rows.item[2], *rows.item[:2]))


def _labels(split: Split, data: Data, recipe: Recipe) -> Array:
    labels, classes = split.labels, split.classes
    assert labels is not None and classes is not None
    if not recipe.one_hot:
        return pixels.cast(labels, recipe.label_dtype or labels.dtype.name, "label")
    if classes.min(initial=0) < 0:
        raise UsageError(f"{data.source}: the label {classes.min()} has no one-hot column")
    hot = np.zeros((len(classes), data.label_count()), recipe.label_dtype or "uint8")
    hot[np.arange(len(classes)), classes] = 1
    return hot
