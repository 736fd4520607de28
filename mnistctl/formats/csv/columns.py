"""Deciding which columns are the pixels and which is the label: by option, by name, then by value."""

import math
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from ... import pixels
from ...data import SMALLEST_IMAGE, Array
from ...errors import DataError, UsageError
from .. import ReadOptions, Unrelated, names
from . import cells
from .table import Table, is_number

_WHICH = "say which with --label-column first, last, none, a column's number or its name"


class Plan(NamedTuple):
    pixels: list[int]
    labels: list[int]  # several if one-hot
    shape: tuple[int, ...]

    def classes(self, table: Table, values: Array) -> Array:
        """The label columns' values. One-hot columns named like label_3 say which class each one is."""
        if len(self.labels) == 1:
            return values[:, 0]
        ends = [re.search(r"\d{1,9}$", table.header[column]) for column in self.labels if table.header]
        numbers = [int(end[0]) for end in ends if end]
        return values @ numbers if len(set(numbers)) == len(self.labels) and pixels.is_one_hot(values) else values

    def describe(self, table: Table) -> str:
        said = [f"label in column {self.labels[0] + 1}" if self.labels else "no label"]
        if len(self.labels) > 1:
            said = [f"label in the {len(self.labels)} columns from {self.labels[0] + 1}"]
        if self.pixels:
            said.append(f"{'x'.join(map(str, self.shape))} pixels")
        if unused := sorted(set(range(table.width)) - {*self.pixels, *self.labels}):
            said.append(f"column {', '.join(str(column + 1) for column in unused[:5])} not used")
        return ", ".join(said)


def decide(table: Table, reading: ReadOptions) -> Plan:
    name, header = table.entry.name, table.header
    free = [c for c in range(table.width) if any(row[c] for row in table.sample)]
    if header:
        free = [c for c in range(table.width) if not names.is_index_column(header[c])]
    # Kaggle's test.csv has only pixels, and a --label-column is meant for the train.csv beside it.
    size = math.prod(reading.image_shape or (math.isqrt(len(free)),) * 2)
    unlabelled = header and size == len(free) and all(header[c].lower().startswith("pix") for c in free)
    labels = [] if unlabelled else _named_labels(table, free, reading.label_column)
    free = [column for column in free if column not in (labels or ())]
    named = _named_pixels(header, free)
    if not named and len(free) < SMALLEST_IMAGE and not reading.image_shape:
        return _labels_alone(table, labels, free)

    # Words at either end, and names unlike the rest, are not pixels.
    odd = [c for c in free if c not in named] if named else [c for c in {*free[:3], *free[-3:]} if table.holds_words(c)]
    free = [column for column in free if column not in odd]
    if labels is None and odd:
        if len(odd) > 1:
            raise DataError(f"{name}: the label could be column {odd[0] + 1} or {odd[1] + 1}", _WHICH)
        labels = odd
    if header:
        free = [free[place] for place in names.pixel_order([header[column] for column in free])]
    shape = reading.image_shape or _grid(header, free) or (math.isqrt(len(free)),) * 2
    spare = len(free) - math.prod(shape)
    surely_pixels = header and free and header[free[0]].lower().startswith("pix")
    if not 0 <= spare <= (0 if surely_pixels else 2 if labels is None else 1) or not free:
        raise DataError(
            f"{name}: {len(free):,} columns do not make {'x'.join(map(str, shape))} images",
            "give the images' size with --image-shape, such as 32x32x3, and the label with --label-column",
        )
    if spare:
        labels, free = _by_value(table, free, spare, labels)
    return Plan(free, labels or [], shape)


def _named_labels(table: Table, free: list[int], option: str | None) -> list[int] | None:
    """The label columns, or None if neither the option nor the header says."""
    header = [name.lower() for name in table.header]
    if option is None:
        found = [column for column in free if header and names.is_label_column(header[column])]
        if len({re.sub(r"\d+", "", header[column]) for column in found}) > 1:
            either = " or ".join(table.header[column] for column in found[:4])
            raise DataError(f"{table.entry.name}: the label could be {either}", _WHICH)
        return found or None
    option = option.lower()
    if option in ("first", "last", "none"):
        return {"first": free[:1], "last": free[-1:], "none": []}[option]
    if option.isdecimal() and 1 <= int(option) <= table.width:
        return [int(option) - 1]
    if option in header:
        return [header.index(option)]
    raise UsageError(f"{table.entry.name}: has no column {option}; columns count from 1", _WHICH)


def _named_pixels(header: list[str], free: list[int]) -> list[int]:
    """The columns whose names differ only in their numbers, if those are nearly all."""
    if not header or not free:
        return []
    patterns = [re.sub(r"^0\.1$|\d+", "0", header[column].lower()) for column in free]
    [(pattern, count)] = Counter(patterns).most_common(1)
    if "0" not in pattern or (count < SMALLEST_IMAGE and not pattern.startswith("pix")):
        return []
    return [column for column, own in zip(free, patterns, strict=True) if own == pattern]


def _grid(header: list[str], columns: list[int]) -> tuple[int, int] | None:
    """The shape that names from 1x1 to 28x28 give."""
    if header and columns and header[columns[0]] == "1x1":
        corner = re.fullmatch(r"(\d{1,6})x(\d{1,6})", header[columns[-1]])
        return (int(corner[1]), int(corner[2])) if corner else None
    return None


def _labels_alone(table: Table, labels: list[int] | None, free: list[int]) -> Plan:
    said = names.role_of(table.entry.basename) == "labels"
    if labels and (said or len(labels) == table.width):
        return Plan([], labels, (0,))
    if said and 0 < len(free) <= 2:
        return Plan([], free[-1:], (0,))
    if said and free and all(len({row[column] for column in free}) == 2 for row in table.sample):
        return Plan([], free, (0,))  # one-hot
    name, row = table.entry.name, table.sample[-1]
    if any(sum(map(is_number, re.split(r"[][\s,]+", cell))) >= SMALLEST_IMAGE for cell in row):
        raise DataError(f"{name}: each image is in a single cell", "save it with a column for each pixel")
    if any(cell.lower().endswith(names.PICTURES) for cell in row):
        raise Unrelated(f"{name}: a list of pictures; its labels are not used unless you {names.CLASS_FOLDERS}")
    raise Unrelated(
        f"{name}: its {table.width} column(s) are too few for images",
        "if they are small images, give their size with --image-shape",
    )


def _by_value(table: Table, free: list[int], spare: int, labels: list[int] | None) -> tuple[list[int], list[int]]:
    """The label and pixel columns, reading only as far as it takes to be sure."""
    edges = np.empty((0, 5))
    for parsed in cells.parse(table, [], [free[i % len(free)] for i in (0, 1, 2, -2, -1)]):
        if parsed.labels.dtype.kind != "f":
            break
        edges = np.concatenate([edges, parsed.labels])
        first = edges[:, 0]
        distinct = len(np.unique(first)) == len(first) > 1
        if labels is not None or spare == 2:
            # There is a column to spare besides any label, so that must be an index.
            if not distinct:
                break
            if labels is not None:
                return labels, free[1:]
        elif distinct and len(first) > 10 and (np.diff(first) > 0).all():
            if len(first) > 100:  # too many classes for a label
                return [], free[1:]
            continue
        side = _label_side(edges[:, spare - 1], edges[:, spare], edges[:, -1], edges[:, -2])
        if side is not None:
            rest = free[spare - 1 :]
            return [rest.pop(side)], rest
        if len(edges) > 100_000:
            break
    raise DataError(f"{table.entry.name}: the values do not show which column is the label", _WHICH)


def _label_side(first: Array, second: Array, last: Array, before_last: Array) -> int | None:
    """0 or -1. A corner pixel is mostly background like its neighbour; a label is a small whole number."""

    def unlike(column: Array, neighbour: Array) -> float:
        whole = (column == np.rint(column)).all()
        return float((column != neighbour).mean()) if whole else 0.0

    sides = ((0, first, unlike(first, second)), (-1, last, unlike(last, before_last)))
    for (side, column, score), (_, other, other_score) in (sides, sides[::-1]):
        if score >= 0.3 and column.max() < 255 and (score >= 4 * other_score or column.max() < 64 < 200 < other.max()):
            return side
    return None
