"""Matching the items of one split with the items of another."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data import Array
from ..events import Events
from .items import ABSENT, Index, Items
from .near import Neighbours, neighbours


@dataclass(frozen=True)
class Match:
    """Each array has an entry for each item of `a`."""

    a: Items
    b: Items
    identical: Array  # the index of an identical image in `b`, with the same label if there is one; or ABSENT
    has_other_label: Array  # `b` has the image, but never with this label
    neighbours: Neighbours  # of the items that have no identical image, if near copies were asked for

    @property
    def count(self) -> int:
        return int((self.identical != ABSENT).sum())

    @property
    def other_label(self) -> int:
        return int(self.has_other_label.sum())

    @property
    def near(self) -> int:
        return int(self.neighbours.is_near.sum())

    @property
    def has_same_items(self) -> bool:
        """Whether both splits have the same images and labels, each as many times."""
        a, b = self.a, self.b
        if not len(a) == len(b) == self.count or (a.labels is None) != (b.labels is None):
            return False
        return np.array_equal(np.sort(_with_labels(a)[:, 0]), np.sort(_with_labels(b)[:, 0]))

    @property
    def has_same_order(self) -> bool:
        return np.array_equal(_with_labels(self.a), _with_labels(self.b))


def match(a: Items, b: Items, events: Events) -> Match:
    """Near copies are sought too, if both splits have kept their pixels."""
    identical = a.find_in(b)
    has_other_label = np.zeros(len(a), bool)
    if a.labels is not None and b.labels is not None:
        [found] = np.nonzero(identical != ABSENT)
        disputed = found[a.labels[found] != b.labels[identical[found]]]
        if len(disputed):  # `b` may have the image again, with the same label
            agreeing = Index(_with_labels(b)).find(_with_labels(a)[disputed])
            has_other_label[disputed] = agreeing == ABSENT
            identical[disputed] = np.where(agreeing == ABSENT, identical[disputed], agreeing)
    unmatched = np.flatnonzero((identical == ABSENT) & (not a.is_other_shape(b)))
    return Match(a, b, identical, has_other_label, neighbours(a, unmatched, b, events))


def as_json(matches: list[Match]) -> list[dict[str, Any]]:
    """The pairs of splits that have something in common."""
    return [
        {"a": own.a.name, "b": own.b.name, "count": own.count, "other_label": own.other_label, "near": own.near}
        for own in matches
        if own.count or own.near
    ]


def _with_labels(items: Items) -> Array:
    """Digests that differ if the images or the labels differ."""
    if items.labels is None:
        return items.digests
    labelled: Array = items.digests + items.labels.astype("uint64")[:, None]
    return labelled
