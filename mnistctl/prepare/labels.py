"""The steps that change labels: relabel, one-hot and their type.

Classes are counted over the whole source, so every split of it gets the same numbers and columns.
"""

from dataclasses import replace

import numpy as np

from .. import pixels
from ..data import Array, Data, Split
from ..errors import UsageError
from .recipe import Recipe


def known_classes(data: Data) -> list[int]:
    """The labels that the source uses or has a name for, rising."""
    known = set(data.class_names)
    for split in data.splits:
        if split.classes is not None:
            known.update(np.unique(split.classes).tolist())
    return sorted(known)


def renamed(whole: Data, old_classes: list[int]) -> Data:
    """What is known of the source once `old_classes[k]` is label k. The new names say which labels there are.

    A class with no name is named by its old label.
    """
    names = {new: whole.class_names.get(old, str(old)) for new, old in enumerate(old_classes)}
    return replace(whole, splits=(), whole=(), class_names=names)


def renumbered(split: Split, old_classes: list[int]) -> Split:
    """The split with the class `old_classes[k]` as label k."""
    if split.labels is None or split.classes is None:
        return split
    order = np.argsort(old_classes)
    new_classes = order[np.searchsorted(old_classes, split.classes, sorter=order)]
    labels = split.labels.copy()
    class_column = labels[:, 0] if labels.ndim == 2 else labels
    class_column[:] = pixels.cast(new_classes, labels.dtype.name, "label")
    return replace(split, labels=labels)


def encode(split: Split, recipe: Recipe, whole: Data) -> Array | None:
    """A split's labels in their final type. One-hot rows have a column for each label of `whole`."""
    labels, classes = split.labels, split.classes
    if labels is None or classes is None:
        return None
    if not recipe.one_hot:
        return pixels.cast(labels, recipe.label_dtype or labels.dtype.name, "label")
    if classes.min(initial=0) < 0:
        raise UsageError(f"{whole.source}: the label {classes.min()} has no one-hot column", "add --relabel")
    rows = np.zeros((len(classes), whole.label_count()), recipe.label_dtype or "uint8")
    rows[np.arange(len(classes)), classes] = 1
    return rows
