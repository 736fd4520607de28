"""Putting a split's labels in the order of its images. No label may end up with another image."""

import numpy as np

from ..data import Array
from ..errors import DataError, Kind
from ..events import Events
from . import content, shapes
from .item import Item
from .layout import Basis, Claim

_BY_POSITION = 'to pair them by position, write a dataset file, with key = "" for the labels'


def labels_for(images: Claim, labels: Claim, events: Events) -> Array:
    count = images.image_count
    values = content.labels_of(labels, count)
    if _starts_with_pandas_header(images, labels, values, count):
        events.note(f"{labels.item.address}: its first line, 0, is taken for a header")
        values = values[1:]
    if len(values) != count:
        raise count_error(images, labels, count, len(values))
    if _share_rows(images, labels):
        return values
    _check_same_pictures(images, labels)
    image_ids, label_ids = _ids(images), _ids(labels)
    if image_ids is not None and label_ids is not None:
        return values[_order_by_id(images, labels, image_ids, label_ids)]
    _check_shards(images, labels)
    if label_ids is not None and labels.binding.key is None and _is_shuffled_count(label_ids):
        raise DataError(
            f"{labels.item.address}: its ids are out of order, and {images.item.address} has none to match them to",
            f"sort the labels by id; or {_BY_POSITION}",
            Kind.AMBIGUOUS,
        )
    return values


def count_error(images: Claim, labels: Claim, image_count: int, label_count: int) -> DataError:
    could_be_header = labels.item.format == "csv" and label_count == image_count + 1
    hint = "get both again from one place; if the items do not lie along the first axis, give --axes"
    return DataError(
        f"{images.item.address} has {image_count:,} images, but {labels.item.address} has {label_count:,} labels",
        "if its first line is the header 0 that pandas writes, change that to: label" if could_be_header else hint,
        Kind.MISMATCH,
    )


def _starts_with_pandas_header(images: Claim, labels: Claim, values: Array, count: int) -> bool:
    """pandas heads an unnamed column with 0. Only the images' count and their header show that it is no label."""
    image_rows, label_rows = images.item.row_set, labels.item.row_set
    if not image_rows or not label_rows or not image_rows.has_header or label_rows.has_header:
        return False
    return labels.item.format == "csv" and values.shape == (count + 1,) and values[0] == 0


def _share_rows(images: Claim, labels: Claim) -> bool:
    """Whether both are in the same tables, shard by shard."""
    tables = [own.row_set for own in labels.item.pieces]
    return all(tables) and tables == [own.row_set for own in images.item.pieces]


def _check_same_pictures(images: Claim, labels: Claim) -> None:
    """Labels from a list are in the order of that list's pictures, so these must be the same ones."""
    own, listed = (claim.item.row_set.pictures if claim.item.row_set else () for claim in (images, labels))
    if own and listed and own != listed:
        message = f"{labels.item.address} is for other pictures than {images.item.address}"
        raise DataError(message, "take the images from the list's column of names", Kind.MISMATCH)


def _own_ids(item: Item) -> Array | None:
    if item.row_set:
        return item.row_set.ids
    return item.ids.values if item.ids else None


def _ids(claim: Claim) -> Array | None:
    """The ids of a claim's rows, as numbers if they all are."""
    parts = list(map(_own_ids, claim.item.pieces))
    if claim.binding.key == "" or any(part is None for part in parts):
        return None
    ids = np.concatenate([part.astype(str) for part in parts if part is not None])
    try:
        numbers = ids.astype("float64")
    except ValueError:
        return ids
    return numbers.astype("int64") if (np.abs(numbers) < 2**53).all() and not (numbers % 1).any() else ids


def _order_by_id(images: Claim, labels: Claim, image_ids: Array, label_ids: Array) -> Array:
    """For each image, the row of its label."""
    if image_ids.tolist() == label_ids.tolist():
        return np.arange(len(image_ids))
    rows = {own: row for row, own in enumerate(label_ids.tolist())}
    wanted = image_ids.tolist()
    for claim, distinct in ((labels, rows), (images, set(wanted))):
        if len(distinct) < len(wanted):
            message = f"{claim.item.address}: some of its ids repeat, so images and labels cannot be matched"
            raise DataError(message, _BY_POSITION, Kind.MISMATCH)
    for own in wanted:
        if own not in rows:
            message = f"the ids do not match: {images.item.address} has {own}, and {labels.item.address} does not"
            raise DataError(message, f"correct the ids; or {_BY_POSITION}", Kind.MISMATCH)
    return np.array([rows[own] for own in wanted])


def _is_shuffled_count(ids: Array) -> bool:
    """Whether ids are 0, 1, 2... in another order. They may then be the places of the images."""
    if ids.dtype.kind != "i" or not len(ids) or ids.min() > 1:
        return False
    in_order = np.arange(len(ids)) + ids.min()
    return bool((np.sort(ids) == in_order).all() and (ids != in_order).any())


def _check_shards(images: Claim, labels: Claim) -> None:
    """Images and labels that come in equally many shards must agree shard by shard."""
    if len(images.item.parts) != len(labels.item.parts) or labels.basis is Basis.PIN:
        return
    for own_images, own_labels in zip(images.item.parts, labels.item.parts, strict=True):
        count = shapes.image_count(own_images, images.binding.axes)
        if count not in shapes.label_counts(own_labels):
            raise count_error(
                images._replace(item=own_images), labels._replace(item=own_labels), count, own_labels.shape[0]
            )
