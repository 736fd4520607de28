"""Comparing two sources item by item."""

import csv
import io
import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .. import catalog
from ..compare import label_checks, matching
from ..compare.items import ABSENT, Items, digest
from ..compare.matching import Match
from ..data import Array, Data
from ..errors import DataError, Kind
from ..files.output import Output
from ..formats import ReadOptions
from .fetch import FetchOptions
from .read import dataset_of, no_such_split, read

_COLUMNS = ("split", "index", "label", "match", "match_split", "match_index", "match_label")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet would run a cell that starts with one of these


class Side(NamedTuple):
    """One of the two sources."""

    name: str
    splits: list[Items]
    class_names: dict[int, str]  # empty unless labels are compared by name
    paths: frozenset[str]

    def label(self, items: Items, index: int) -> int | str | None:
        if items.labels is None:
            return None
        number = int(items.labels[index])
        return self.class_names.get(number, number)


@dataclass(frozen=True)
class Diff:
    a: Side
    b: Side
    matches: list[Match]  # for every pair of splits

    def matches_of(self, items: Items) -> list[Match]:
        return [match for match in self.matches if match.a is items]

    @property
    def _counterparts(self) -> list[Match]:
        """The pairs of splits that must be equal: those of one name, or else the only two."""
        return [match for match in self.matches if match.a.name == match.b.name or len(self.matches) == 1]

    @property
    def ok(self) -> bool:
        pairs = self._counterparts
        return len(pairs) == len(self.a.splits) == len(self.b.splits) and all(pair.has_same_items for pair in pairs)

    @property
    def same_order(self) -> bool:
        return self.ok and all(pair.has_same_order for pair in self._counterparts)

    def only_a(self) -> dict[str, int]:
        """For each split of A, how many items have no identical image in B."""
        return {items.name: _count_absent(own.identical for own in self.matches_of(items)) for items in self.a.splits}

    def only_b(self) -> dict[str, int]:
        return {items.name: _count_absent(map(items.find_in, self.a.splits)) for items in self.b.splits}

    def has_other_label(self, items: Items) -> Array:
        """For each item of a split of A, whether B has its image, but in no split with its label."""
        matches = self.matches_of(items)
        agrees = np.any([(match.identical != ABSENT) & ~match.has_other_label for match in matches], axis=0)
        disagrees: Array = np.any([match.has_other_label for match in matches], axis=0) & ~agrees
        return disagrees

    def remarks(self) -> Iterator[str]:
        """The differences that the counts do not show."""
        sides = (self.a, self.b)
        sizes_a, sizes_b = ({math.prod(items.shape) for items in side.splits} for side in sides)
        differ = not sizes_a & sizes_b or all(match.a.is_other_shape(match.b) for match in self.matches)
        if differ and not any(match.count for match in self.matches):
            one, other = (f"{'x'.join(map(str, side.splits[0].shape))} in {side.name}" for side in sides)
            yield f"The images differ in size, so none can match: {one}, and {other}."
        for side in sides:
            if unlabelled := [items.name for items in side.splits if items.labels is None]:
                yield f"{side.name} has no labels for {', '.join(unlabelled)}, so only the images are compared there."
        for side in sides if not self.ok else ():
            if repeats := [f"{items.repeats:,} in {items.name}" for items in side.splits if items.repeats]:
                yield f"{side.name} has images that repeat an earlier one: {', '.join(repeats)}."

    def as_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "same_order": self.same_order,
            "matches": matching.as_json(self.matches),
            "only_a": self.only_a(),
            "only_b": self.only_b(),
        }


def diff(
    a: str, b: str, fetching: FetchOptions, options: ReadOptions, splits: Collection[str] = (), near: bool = False
) -> Diff:
    """Compare two sources. `splits` narrows each source that has more than one split."""
    options = options._replace(mixed_sizes=not near)  # a digest does not depend on the size of other images
    first, second = (_open(source, fetching, options, splits) for source in (a, b))
    numbers = _shared_numbers(first, second)
    one, other = (_side(source, data, numbers, options, near) for source, data in ((a, first), (b, second)))
    matches = [matching.match(own, theirs, options.events) for own in one.splits for theirs in other.splits]
    return Diff(one, other, matches)


def _open(source: str, fetching: FetchOptions, options: ReadOptions, wanted: Collection[str]) -> Data:
    dataset = dataset_of([source])
    data = read([source], fetching, options, wanted if dataset and len(dataset.splits) > 1 else ())
    there = [split.name for split in data.splits]
    if wanted and len(there) > 1:
        if absent := [name for name in wanted if name not in there]:
            raise no_such_split(data.source, absent, there)
        data = replace(data, splits=tuple(split for split in data.splits if split.name in wanted))
    splits = tuple(split for split in data.splits if split.count)
    if not splits or not all(split.images for split in splits):
        names = " or ".join(split.name for split in data.splits if not (split.images and split.count))
        hint = "give the images with their labels, or choose other splits with --split"
        raise DataError(f"{data.source} has no {names} images to compare", hint, Kind.MISSING)
    return replace(data, splits=splits)


def _shared_numbers(a: Data, b: Data) -> dict[str, int]:
    """A number for each class name, if labels are to be compared by name.

    Each source numbers its classes by itself, so one number may mean two classes.
    """
    names_a, names_b = set(a.class_names.values()), set(b.class_names.values())
    are_text = (a.labels_were_text, b.labels_were_text)
    both = a.class_names.keys() & b.class_names.keys()
    disagree = any(a.class_names[label].replace(" ", "") != b.class_names[label].replace(" ", "") for label in both)
    if not (all(are_text) or (names_a & names_b and (any(are_text) or disagree))):
        return {}
    labelled = [split.classes for split in (*a.splits, *b.splits) if split.classes is not None]
    unnamed = {str(label) for classes in labelled for label in np.unique(classes)}  # a number is its own name
    return {name: number for number, name in enumerate(sorted(names_a | names_b | unnamed))}


def _side(source: str, data: Data, numbers: dict[str, int], options: ReadOptions, near: bool) -> Side:
    splits = []
    for split in data.splits:
        if numbers and split.classes is not None:
            split = replace(split, labels=label_checks.renumbered(split.classes, data.class_names, numbers))
        splits.append(digest(split, options.events, keep_pixels=near))
    name = source if catalog.is_dataset(source) else data.source
    return Side(name, splits, {number: name for name, number in numbers.items()}, data.paths)


def _count_absent(searches: Iterable[Array]) -> int:
    """How many items none of these searches found."""
    return int(np.all([found == ABSENT for found in searches], axis=0).sum())


def write_matches(result: Diff, output: Output) -> None:
    """Write a CSV row for each item of A."""
    with output.stream(binary=False) as stream:
        text = io.TextIOWrapper(stream, "utf-8", newline="")
        table = csv.writer(text, lineterminator="\n")
        table.writerow(_COLUMNS)
        for items in result.a.splits:
            table.writerows(_rows(result, items))
        text.detach()


def _rows(result: Diff, items: Items) -> Iterator[tuple[object, ...]]:
    # Of two equally good matches, the one in the split of the same name is given.
    matches = sorted(result.matches_of(items), key=lambda match: match.b.name != items.name)
    costs, indices = map(np.array, zip(*map(_costs, matches), strict=True))
    for index, place in enumerate(costs.argmin(axis=0).tolist()):
        own = (items.name, index, _cell(result.a.label(items, index)))
        match, found = matches[place], indices[place, index]
        if found == ABSENT:
            yield *own, "none", "", "", ""
        else:
            kind = "near" if match.identical[index] == ABSENT else "identical"
            yield *own, kind, match.b.name, found, _cell(result.b.label(match.b, found))


def _costs(match: Match) -> tuple[Array, Array]:
    """How poor each item's match is, and its index. An identical image with the same label costs least."""
    same_label, other_label = -2, -1  # less than any distance
    costs = np.where(match.identical == ABSENT, np.inf, np.where(match.has_other_label, other_label, same_label))
    indices, near = match.identical.copy(), match.neighbours
    costs[near.items[near.is_near]] = near.distances[near.is_near]
    indices[near.items[near.is_near]] = near.closest[near.is_near]
    return costs, indices


def _cell(label: int | str | None) -> int | str | None:
    return f"'{label}" if isinstance(label, str) and label.startswith(_FORMULA_STARTS) else label
