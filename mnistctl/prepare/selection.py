"""Choosing items: index, classes, val, shuffle, then per-class or limit.

Only labels are looked at here. The validation items are settled before anything is shuffled, so calls
that differ in `shuffle`, `seed` or `limit` never train on each other's validation items.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..data import Array, Data, Split
from ..errors import UsageError
from ..events import Events
from ..layout import SPLITS
from . import labels
from .recipe import Recipe

TRAINING_SPLITS = ("train", "data")  # a source that names no splits has `data`
# Labels count as grouped if they change this much less often than in a random order. That also covers
# several sorted files that were joined.
GROUPED_CHANGE_RATE = 0.25


class Selection(NamedTuple):
    """The items of a source's split that make up a split of the result."""

    split: Split
    indices: Array | None  # None for all of them, in their stored order

    @property
    def positions(self) -> Array:
        """Where each chosen item is in `split`."""
        return np.arange(self.split.count) if self.indices is None else self.indices


def training_name(names: Collection[str]) -> str | None:
    """Which of these splits is the one to train on."""
    return next((name for name in TRAINING_SPLITS if name in names), None)


def select(data: Data, recipe: Recipe, wanted: Collection[str], events: Events, epoch: int) -> dict[str, Selection]:
    """The `wanted` splits (all, if none are given) by name, and the training split if the recipe needs it.

    The recipe's `classes` are numbers here.
    """
    names = [split.name for split in data.splits]
    training = training_name(names)
    asked = _asked_splits(wanted, names, recipe)
    measured = training if recipe.measures else None
    splits = [split for split in data.splits if split.name in asked or split.name == measured]
    if not recipe.chooses_items:
        return {split.name: Selection(split, None) for split in splits}

    if recipe.val:
        _check_val(data, training, asked)

    selections = {}
    for split in splits:
        # --index names items of what was asked for, not of a split that is only measured.
        index = recipe.index if split.name in asked else None
        candidates = _candidates(split, index, recipe.classes, data.source)
        gives_val = recipe.val and split.name == training
        parts = _divide(split, candidates, recipe) if gives_val else {split.name: candidates}
        for name, indices in parts.items():
            kept = _shuffle_and_cut(split, indices, recipe, data.source)
            selections[name] = Selection(split, kept[_permutation(len(kept), epoch)] if epoch else kept)
            if split.classes is not None and (not wanted or name in wanted):
                _warn_of_missing_classes(name, split.classes[candidates], split.classes[kept], recipe, events)
    return {name: selections[name] for name in SPLITS if name in selections}


def _asked_splits(wanted: Collection[str], names: Collection[str], recipe: Recipe) -> set[str]:
    """The wanted splits, or all. With --val, train and val are both made from the training split."""
    asked = set(wanted or [*names, "val"])
    training = training_name(names)
    if recipe.val and training and asked & {"train", "val"}:
        asked.add(training)
    return asked


def _check_val(data: Data, training: str | None, asked: Collection[str]) -> None:
    if training and any(split.name == "val" for split in data.splits):
        raise UsageError(f"{data.source} has a val split already", "leave out --val")
    if not training and "val" in asked:
        raise UsageError(f"{data.source} has no training items for --val to take")


def _classes_for(option: str, split: Split, source: str) -> Array:
    if split.classes is None:
        raise UsageError(
            f"{source}: its {split.name} split has no labels for {option} to choose by", "choose another with --split"
        )
    return split.classes


def _candidates(split: Split, index: Sequence[int] | None, classes: Sequence[int | str] | None, source: str) -> Array:
    """The indices that are left of a split after --index and --classes."""
    indices = np.arange(split.count)
    if index is not None:
        outside = [number for number in index if not 0 <= number < split.count]
        if outside:
            raise UsageError(f"there is no index {max(outside)}: the {split.name} split has {split.count:,} items")
        indices = np.array(index)
    if classes is not None:
        indices = indices[np.isin(_classes_for("--classes", split, source)[indices], classes)]
    return indices


def _divide(split: Split, indices: Array, recipe: Recipe) -> dict[str, Array]:
    """The training `indices`, divided into train and val."""
    assert recipe.val
    total = len(indices)
    count = round(recipe.val * total) if recipe.val < 1 else int(recipe.val)
    if not 0 < count < total:
        raise UsageError(f"--val would take {count:,} of the {total:,} training items")

    if recipe.val_seed is not None:
        held_out = _permutation(total, recipe.val_seed)[-count:]
    elif split.classes is not None and _is_grouped(split.classes[indices]):
        held_out = _last_of_each_class(split.classes[indices], count)
    else:
        held_out = np.arange(total - count, total)
    return {"train": np.delete(indices, held_out), "val": indices[held_out]}


def _permutation(count: int, seed: int) -> Array:
    # NumPy promises that this older generator gives the same numbers in every release.
    return np.random.RandomState(seed).permutation(count)


def _is_grouped(classes: Array) -> bool:
    """Whether items of one class lie together, so that the last items would leave classes out."""
    _, sizes = np.unique(classes, return_counts=True)
    changes = np.count_nonzero(classes[1:] != classes[:-1])
    if changes == len(sizes) - 1:
        return True
    shares = sizes / len(classes)
    changes_by_chance = len(classes) * (1 - shares @ shares)
    return bool(changes < GROUPED_CHANGE_RATE * changes_by_chance)


def _last_of_each_class(classes: Array, count: int) -> Array:
    """The positions of `count` items: the last of each class, in proportion to the class's size."""
    _, class_of_item, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    quotas, remainders = np.divmod(sizes * count, len(classes))
    # What rounding down left over goes to the classes that lost most by it.
    by_remainder = np.argsort(remainders, kind="stable")[::-1]
    quotas[by_remainder[: count - quotas.sum()]] += 1
    rank_from_end = _rank_in_class(classes[::-1])[::-1]
    return np.flatnonzero(rank_from_end < quotas[class_of_item])


def _rank_in_class(classes: Array) -> Array:
    """For each item, how many earlier items have its class."""
    order = np.argsort(classes, kind="stable")
    in_order = classes[order]
    ranks = np.empty(len(classes), np.intp)
    ranks[order] = np.arange(len(classes)) - np.searchsorted(in_order, in_order)
    return ranks


def _shuffle_and_cut(split: Split, indices: Array, recipe: Recipe, source: str) -> Array:
    if recipe.shuffle:
        indices = indices[_permutation(len(indices), recipe.seed)]
    if recipe.per_class:
        classes = _classes_for("--per-class", split, source)[indices]
        indices = indices[_rank_in_class(classes) < recipe.per_class]
    return indices[: recipe.limit]


def _warn_of_missing_classes(name: str, offered: Array, kept: Array, recipe: Recipe, events: Events) -> None:
    """Warn if the items that were `kept` lack a class that was `offered`, or have too few of one."""
    kept_classes, sizes = np.unique(kept, return_counts=True)
    if lost := sorted(set(offered.tolist()) - set(kept_classes.tolist())):
        problem = f"the chosen {name} items have no class {labels.listed(lost)}"
        if len(kept) != recipe.limit:
            events.warn(f"{problem}; another --val or --val-seed divides the items differently")
        elif not recipe.shuffle and _is_grouped(offered):
            events.warn(f"{problem}, because the data is sorted by class; add --shuffle, or use --per-class N")
    if short := kept_classes[sizes < (recipe.per_class or 0)].tolist():
        events.warn(f"{name} has fewer than {recipe.per_class:,} items of class {labels.listed(short)}")
