"""Recognising a built-in dataset by its items, in any order and however they are divided into splits.

This module needs only opened `Data`, and knows nothing about the files behind it.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...catalog import item_hashes
from ...catalog.item_hashes import ItemHashes
from ...compare import label_checks
from ...compare.items import ABSENT, Index, Items, digest, sequence_hash
from ...data import Array, Data, Rows, Split
from ...events import Events
from ...formats import idx as idx_format

_SAMPLE = "mnist-sample"
_ORDER = ("train", "val", "data", "test")  # in which a source's splits are joined
_SHAPES = ((28, 28), (784,))  # of the images of every dataset that has item hashes


class Recognised(NamedTuple):
    """Some splits of a source that together hold exactly the images of `official`."""

    splits: list[str]
    official: ItemHashes
    how: str  # what was found, in words
    in_order: bool
    has_other_labels: bool
    problem: str  # why it cannot pass even in any order; or empty


class Recogniser:
    def __init__(self, data: Data, events: Events) -> None:
        self._data, self._events = data, events
        by_name = {split.name: split for split in data.splits if split.images and split.images.item in _SHAPES}
        self._splits = {name: by_name[name] for name in _ORDER if name in by_name and by_name[name].count}
        self._digested: dict[str, Items] = {}

    def recognise(self, unknown: Collection[str]) -> list[Recognised]:
        """What the `unknown` splits are: first the test split and the others apart, and then all together."""
        names = list(self._splits)
        groups = [[name for name in names if name != "test"], [name for name in names if name == "test"]]
        found = [own for group in groups if set(group) & set(unknown) for own in self._recognise(group)]
        if not found and all(groups):
            return list(self._recognise(names))
        return found

    def has_sample_images(self, splits: Collection[str]) -> bool:
        """Whether any image of these splits is in the built-in sample, and so in MNIST."""
        digests = (self._items(name).digests for name in self._splits if name in splits)
        return any((self._sample.find(own) != ABSENT).any() for own in digests)

    @cached_property
    def _sample(self) -> Index:
        images = np.concatenate(idx_format.sample_images())
        return digest(Split(_SAMPLE, Rows.of(images), None), Events()).index

    def _items(self, name: str) -> Items:
        if name not in self._digested:
            self._digested[name] = digest(self._splits[name], self._events)
        return self._digested[name]

    def _recognise(self, names: list[str]) -> Iterator[Recognised]:
        count = sum(self._splits[name].count for name in names)
        candidates = [official for official in item_hashes.listed() if official.size == count]
        if not candidates:
            return
        parts = [self._items(name) for name in names]
        digests = np.concatenate([items.digests for items in parts])
        images_sorted = sequence_hash(digests, None, in_order=False)
        for official in candidates:
            if official.images_sorted == images_sorted:
                yield _describe(parts, digests, self._labels(parts, official), official)

    def _labels(self, parts: Sequence[Items], official: ItemHashes) -> Array | None:
        """The labels in a row, if every split has them. Text labels count if they are the official class names."""
        arrays = [items.labels for items in parts if items.labels is not None]
        if len(arrays) < len(parts):
            return None
        names, numbers = self._data.class_names, {name: number for number, name in official.dataset.classes.items()}
        if self._data.labels_were_text and set(names.values()) <= numbers.keys():
            return label_checks.renumbered(np.concatenate(arrays), names, numbers)
        return np.concatenate(arrays)


def _describe(parts: Sequence[Items], digests: Array, labels: Array | None, official: ItemHashes) -> Recognised:
    names = [items.name for items in parts]
    in_order = sequence_hash(digests, None, in_order=True) == official.images_in_order
    how = f"{official} data, {'in order' if in_order else 'in another order'}"
    is_recut = len(names) > 1 or len(official.splits) > 1
    if is_recut:
        how += f", cut as {' + '.join(f'{len(items):,}' for items in parts)}"
    if any(items.factor == 256 for items in parts):
        how += ", with its pixels divided by 256"
    if labels is None:
        has_other_labels = any(items.labels is not None for items in parts)
    else:
        has_other_labels = sequence_hash(digests, labels, in_order=False) != official.items_sorted
    problems = []
    if len(official.splits) > 1 and not in_order:
        if _has_train_first(digests, official):
            how += ", with all its training items first"
        else:
            how += ", with train and test mixed"
            problems.append("train and test are mixed")
    if not (problems or (in_order and is_recut) or _has_official_splits(names, official)):
        problems.append("they are not in the official splits")
    if has_other_labels:
        how += ", with other labels"
        problems.append("some labels are changed or missing")
    return Recognised(names, official, how, in_order, has_other_labels, ", and ".join(problems))


def _has_train_first(digests: Array, whole: ItemHashes) -> bool:
    train_hash = sequence_hash(digests[: whole.dataset.counts["train"]], None, in_order=False)
    return any(official.images_sorted == train_hash for official in item_hashes.listed())


def _has_official_splits(names: list[str], official: ItemHashes) -> bool:
    """Whether the splits are named as what they hold. A validation split may be taken from the training items."""
    if official.splits == ["train"]:
        return "test" not in names
    return official.splits == ["test"] and names in (["test"], ["data"])


def with_unrelated_labels(data: Data, names: Collection[str]) -> Iterator[str]:
    """Those of the named splits whose labels seem to have nothing to do with their images."""
    for split in (split for split in data.splits if split.name in names):
        if split.images and split.classes is not None and label_checks.are_unrelated(split.images, split.classes):
            yield split.name
