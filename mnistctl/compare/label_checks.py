"""Comparing the labels of two sources, and testing whether labels belong to their images."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..data import Array, Rows

_FEWEST_ITEMS, _SAMPLE = 500, 2000
_SMALLEST_CLASS, _MOST_CLASSES = 10, 50  # the mean of a smaller class is mostly noise
_MOST_PIXELS = 1024  # of each image
_SHUFFLES = 100
_LEAST_SCORE = 3  # standard deviations; real datasets score over 20


def renumbered(labels: Array, names: Mapping[int, str], numbers: Mapping[str, int]) -> Array:
    """The labels that have these `names`, as `numbers` numbers them."""
    present, places = np.unique(labels, return_inverse=True)
    table = np.array([numbers[names.get(label, str(label))] for label in present.tolist()], "int64")
    result: Array = table[places]
    return result


def are_unrelated(images: Rows, labels: Array) -> bool:
    """Whether the classes' mean images differ no more than they do with shuffled labels.

    With too few items to tell, the answer is no.
    """
    random = np.random.default_rng(0)
    classes, sizes = np.unique(labels, return_counts=True)
    largest = [place for place in np.argsort(-sizes, kind="stable")[:_MOST_CLASSES] if sizes[place] >= _SMALLEST_CLASS]
    if len(largest) < 2 or sizes[largest].sum() < _FEWEST_ITEMS:
        return False
    share = _SAMPLE // len(largest)
    # The first items of each class, so that reading can stop early. The caller has checked the whole file for damage.
    chosen = np.sort(np.concatenate([np.flatnonzero(labels == own)[:share] for own in classes[largest]]))
    images = replace(images, verified=True)
    pixels = random.permutation(math.prod(images.item))[:_MOST_PIXELS]
    sample = np.concatenate([block.reshape(len(block), -1)[:, pixels] for block in images.take(chosen).blocks()])
    centred = sample - sample.mean(axis=0, dtype="float64")
    members = (labels[chosen][:, None] == classes[largest]).astype("float64")
    members /= np.sqrt(members.sum(axis=0))

    def spread(members: Array) -> float:
        """The sum of squares between the class means."""
        return float(np.square(members.T @ centred).sum())

    shuffled = [spread(random.permutation(members)) for _ in range(_SHUFFLES)]
    return bool(spread(members) - np.mean(shuffled) < _LEAST_SCORE * np.std(shuffled))
