"""The steps that change labels: relabel, one-hot and their type.

Classes are counted over the whole source, so every split of it gets the same numbers and columns.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import pixels
from ..data import Data, OneHot, Split
from ..errors import UsageError
from .recipe import Recipe

NO_LABEL = -1  # what Hugging Face and scikit-learn write for an item that has no label
MAX_CLASSES_NAMED = 30  # in one message


def known_classes(data: Data) -> list[int]:
    """The labels that the source uses or has a name for, rising."""
    known = set(data.class_names)
    for split in data.splits:
        if split.classes is not None:
            known.update(np.unique(split.classes).tolist())
    return sorted(known)


def numbers_of(classes: Sequence[int | str], whole: Data) -> list[int]:
    """The labels that these numbers and class names stand for, each once."""
    known = known_classes(whole)
    by_name = {unicodedata.normalize("NFC", name): label for label, name in whole.class_names.items()}
    numbers = []
    for given in classes:
        number = by_name.get(unicodedata.normalize("NFC", given)) if isinstance(given, str) else given
        if number is None or (known and number not in known):
            there = listed([_described(label, whole) for label in known]) or "none"
            raise UsageError(f"{whole.source} has no class '{given}'", f"its classes are: {there}")
        numbers.append(number)
    return list(dict.fromkeys(numbers))


def _described(label: int, whole: Data) -> str:
    name = whole.class_names.get(label, str(label))
    return name if name == str(label) else f"{label} ({name})"


def listed(classes: Sequence[int | str]) -> str:
    """Classes, for a message."""
    shown = [*classes[:MAX_CLASSES_NAMED], "..."] if len(classes) > MAX_CLASSES_NAMED else classes
    return ", ".join(map(str, shown))


def classes_to_relabel(whole: Data) -> list[int]:
    """The source's classes. -1 is a class only in two-class data, such as labels of -1 and 1."""
    known = known_classes(whole)
    return [label for label in known if label != NO_LABEL or len(known) <= 2]


def renamed(whole: Data, old_classes: list[int]) -> Data:
    """What is known of the source once `old_classes[k]` is label k. The new names say which labels there are.

    A class with no name is named by its old label.
    """
    names = {new: whole.class_names.get(old, str(old)) for new, old in enumerate(old_classes)}
    return replace(whole, splits=(), whole=(), class_names=names)


def renumbered(split: Split, old_classes: list[int]) -> Split:
    """The split with the class `old_classes[k]` as label k. Items that have no label keep -1."""
    if split.labels is None or split.classes is None:
        return split
    order = np.argsort(old_classes)
    new_classes = order[np.searchsorted(old_classes, split.classes, sorter=order)]
    new_classes[~np.isin(split.classes, old_classes)] = NO_LABEL
    labels = split.labels.copy()
    class_column = labels[:, 0] if labels.ndim == 2 else labels
    class_column[:] = pixels.cast(new_classes, labels.dtype.name, "label")
    return replace(split, labels=labels)


def encoded(split: Split, recipe: Recipe, whole: Data) -> Split:
    """The split with its labels in their final form. One-hot rows have a column for each label of `whole`."""
    labels, classes = split.labels, split.classes
    if labels is None or classes is None:
        return split
    if not recipe.one_hot:
        return replace(split, labels=pixels.cast(labels, recipe.label_dtype or labels.dtype.name, "label"))
    if classes.min(initial=0) < 0:
        hint = "choose the classes with --classes, and add --relabel"
        raise UsageError(f"{whole.source}: the label {classes.min()} has no one-hot column", hint)
    return replace(split, labels=classes, one_hot=OneHot(whole.label_count(), recipe.label_dtype or "uint8"))
