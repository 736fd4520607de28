"""Single items: how a batch is taken apart into them, and how they are joined into a batch."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..data import Array


class Label(int):
    """One label. It is an int, and it has the method that a NumPy number or a tensor would have."""

    def item(self) -> int:
        return int(self)


class LabelArray(np.ndarray[Any, Any]):
    """One label, as an array of no dimensions. Like a number, it can be counted in a `Counter` or used as a key."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.item())


def single_label(labels: Array, position: int) -> Any:
    """One of the labels. With NumPy 2, MindSpore refuses every kind of number, so its programs get an array."""
    if labels.ndim == 1 and "mindspore" in sys.modules:
        return labels[position, ...].view(LabelArray)
    return Label(labels[position]) if labels.ndim == 1 and labels.dtype == np.int64 else labels[position]


def as_pil(image: Array) -> Any:
    """An image of bytes, with its channels last, as torchvision's datasets give it."""
    from PIL import Image

    return Image.fromarray(image[..., 0] if image.shape[-1] == 1 else image)


def collated(items: Sequence[Any]) -> Any:
    """Items as one batch of NumPy arrays. Tuples, lists and dictionaries are joined field by field."""
    if items and isinstance(items[0], tuple | list):
        return tuple(collated(field) for field in zip(*items, strict=True))
    if items and isinstance(items[0], Mapping):
        return {key: collated([item[key] for item in items]) for key in items[0]}
    return np.array([np.asarray(item) for item in items])
