"""Dividing items into folds and parts. Each function says, for every item, the number of the part that it is in.

They use `RandomState`, because NumPy promises that its numbers are the same in every release.
"""

import numpy as np

from ..data import Array


def stratified(classes: Array, count: int, seed: int) -> Array:
    """Random parts whose sizes differ by at most one item, overall and in each class."""
    shuffled = np.random.RandomState(seed).permutation(len(classes))
    by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
    parts = np.empty(len(classes), np.intp)
    parts[by_class] = np.arange(len(classes)) % count
    return parts


def dirichlet(classes: Array, count: int, alpha: float, seed: int) -> Array:
    """Parts that share each class in proportions drawn from a Dirichlet distribution. No part is empty."""
    random = np.random.RandomState(seed)
    parts = np.empty(len(classes), np.intp)
    for label in np.unique(classes):
        members = random.permutation(np.flatnonzero(classes == label))
        ends = np.rint(np.cumsum(_shares(random, count, alpha)[:-1]) * len(members))
        parts[members] = np.searchsorted(ends, np.arange(len(members)), side="right")

    sizes = np.bincount(parts, minlength=count)
    for empty in np.flatnonzero(sizes == 0):
        largest = sizes.argmax()
        parts[np.argmax(parts == largest)] = empty
        sizes[largest] -= 1
    return parts


def _shares(random: np.random.RandomState, count: int, alpha: float) -> Array:
    """One Dirichlet draw. It works with logarithms, because `RandomState.dirichlet` gives NaN for a tiny alpha."""
    logs = np.log(random.gamma(alpha + 1, size=count)) - random.exponential(size=count) / alpha
    weights: Array = np.exp(logs - logs.max())
    weights /= weights.sum()
    return weights
