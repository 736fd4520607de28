"""Arrays as a source. The user has said which array is which, so nothing is guessed and no shape changes."""

import math
from typing import Any

import numpy as np

from .. import pixels
from ..data import Array, Data, Rows, Split
from ..errors import DataError, Kind, UsageError
from ..formats import ReadOptions

NAME = "(images, labels)"


def data_of(images: Any, labels: Any, reading: ReadOptions) -> Data:
    """A source with one split, `train`."""
    if reading._replace(image_shape=None) != ReadOptions(reading.events):
        raise UsageError(f"{NAME}: of the options for reading files, arrays take only --image-shape")
    rows = _images(np.asarray(images), reading.image_shape)
    numbers, names = (
        (None, {})
        if labels is None
        else _labels(np.asarray(labels, object if isinstance(labels, list) else None), len(rows))
    )
    return Data(NAME, (Split("train", rows, numbers),), class_names=names)


def _images(images: Array, shape: tuple[int, ...] | None) -> Rows:
    has_pixels = images.ndim > 1 and images.size and images.dtype.kind in "biuf"
    if not has_pixels or not np.isfinite([images.min(), images.max()]).all():
        message = f"{NAME}: the images must be finite numbers, with one image for each index of the first axis"
        raise DataError(message, "pass an array with a shape such as (N, 28, 28)", Kind.UNSUPPORTED)
    rows = Rows.of(images.view("uint8") if images.dtype == bool else images)
    if shape and math.prod(shape) != math.prod(rows.item):
        raise UsageError(f"{NAME}: --image-shape {'x'.join(map(str, shape))} does not fit images of shape {rows.item}")
    return rows.reshape(shape) if shape else rows


def _labels(labels: Array, count: int) -> tuple[Array, dict[int, str]]:
    """The labels as numbers, and the class names if the labels are text."""
    if labels.shape not in ((count,), (count, 1)):
        message = f"{NAME}: there are {count:,} images, but the labels have the shape {labels.shape}"
        raise DataError(message, "give one class for each image; for one-hot labels, use argmax", Kind.MISMATCH)
    labels = labels.flatten()
    if labels.dtype.kind == "O":
        if len({isinstance(label, str) for label in labels}) > 1 or None in labels.tolist():
            raise DataError(f"{NAME}: some labels are missing, or text and numbers are mixed", "correct those labels")
        labels = np.array(labels.tolist())
    if labels.dtype.kind in "iu":
        return labels, {}
    if labels.dtype.kind not in "SU":
        return pixels.cast(labels, "int64", "label", "give whole numbers or class names"), {}
    names, numbers = np.unique(labels.astype(str), return_inverse=True)
    if all(name.isdecimal() for name in names):
        return labels.astype("int64"), {}
    return numbers, dict(enumerate(names.tolist()))
