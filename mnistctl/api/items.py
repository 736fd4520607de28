"""Single items: how a batch is taken apart into them, and how they are joined into a batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..data import Array


class Label(int):
    """One label. It is an int that also converts to an array, because MindSpore refuses a plain number."""

    dtype: np.dtype[Any]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(int(self), dtype or self.dtype)

    def item(self) -> int:
        """The plain number, as a tensor gives it."""
        return int(self)


def single_label(labels: Array, position: int) -> Any:
    """One of the labels: a `Label`, or an array if the labels are one-hot rows or floats."""
    value = labels[position, ...]
    if value.ndim or value.dtype.kind == "f":
        return value
    label = Label(value)
    label.dtype = value.dtype
    return label


def as_pil(image: Array) -> Any:
    """An image of bytes, with its channels last, as torchvision's datasets give it."""
    from PIL import Image

    return Image.fromarray(image[..., 0] if image.shape[-1] == 1 else image)


def collated(items: Sequence[Any]) -> Any:
    """Items as one batch of NumPy arrays. Tuples and dictionaries are joined field by field."""
    if items and isinstance(items[0], tuple):
        return tuple(collated(field) for field in zip(*items, strict=True))
    if items and isinstance(items[0], Mapping):
        return {key: collated([item[key] for item in items]) for key in items[0]}
    return np.array([np.asarray(item) for item in items])
