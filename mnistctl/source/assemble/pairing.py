"""Putting a split's labels in the order of its images. No label may end up with another image."""

from dataclasses import replace

import numpy as np

from ...data import Array
from ...errors import DataError, Kind
from ...events import Events
from ..claims import Basis, Claim
from . import content

_BY_POSITION = 'to pair them by position, write a dataset file, with key = "" for the labels'


def labels_for(images: Claim, labels: Claim, events: Events) -> Array:
    count = images.image_count
    values = content.labels_of(labels, count)
    if _starts_with_pandas_header(images, labels, values):
        events.note(f"{labels.address}: its first line, 0, is taken for a header")
        values = values[1:]
    if len(values) != count:
        raise _count_error(images, labels, len(values))
    tables = [part.table for part in labels.parts]
    if all(tables) and tables == [part.table for part in images.parts]:
        return values
    _check_same_image_files(images, labels)
    image_ids, label_ids = _ids(images), _ids(labels)
    if image_ids is not None and label_ids is not None:
        return values[_order_by_id(images, labels, image_ids, label_ids)]
    _check_shards(images, labels)
    if label_ids is not None and labels.binding.key is None and _is_shuffled_count(label_ids):
        raise DataError(
            f"{labels.address}: its ids are out of order, and {images.address} has no ids to match them to",
            f"sort the labels by id; or {_BY_POSITION}",
            Kind.AMBIGUOUS,
        )
    return values


def _count_error(images: Claim, labels: Claim, label_count: int) -> DataError:
    hint = "get both again from one place; if the items do not lie along the first axis, give --axes"
    if labels.item.format == "csv" and label_count == images.image_count + 1:
        hint = "if its first line is the header 0 that pandas writes, change that line to: label"
    message = f"{images.address} has {images.image_count:,} images, but {labels.address} has {label_count:,} labels"
    return DataError(message, hint, Kind.MISMATCH)


def _starts_with_pandas_header(images: Claim, labels: Claim, values: Array) -> bool:
    """pandas calls an unnamed column 0. The count of the images, and their own header, show that it is no label."""
    image_table, label_table = images.item.table, labels.item.table
    if not image_table or not label_table or not image_table.has_header or label_table.has_header:
        return False
    return labels.item.format == "csv" and values.shape == (images.image_count + 1,) and values[0] == 0


def _check_same_image_files(images: Claim, labels: Claim) -> None:
    """Labels from a list are in the order of the files that the list names, so the images must be those files."""
    own, listed = (
        [file.entry.basename for file in claim.item.table.image_files] if claim.item.table else []
        for claim in (images, labels)
    )
    if own and listed and own != listed:
        message = f"{labels.address} is for other image files than {images.address}"
        raise DataError(message, "take the images from the list's column of file names", Kind.MISMATCH)


def _ids(claim: Claim) -> Array | None:
    """The ids of a claim's rows. They are integers if they can all be."""
    if claim.binding.key == "" or not all(part.ids for part in claim.parts):
        return None
    ids = np.concatenate([part.ids.read().astype(str) for part in claim.parts if part.ids])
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
            message = f"{claim.address}: some of its ids repeat, so images and labels cannot be matched"
            raise DataError(message, _BY_POSITION, Kind.MISMATCH)
    for own in wanted:
        if own not in rows:
            message = f"the ids do not match: {images.address} has {own}, and {labels.address} does not"
            raise DataError(message, f"correct the ids; or {_BY_POSITION}", Kind.MISMATCH)
    return np.array([rows[own] for own in wanted])


def _is_shuffled_count(ids: Array) -> bool:
    """Whether the ids are 0, 1, 2... in another order. They may then be the positions of the images."""
    if ids.dtype.kind != "i" or not len(ids) or ids.min() > 1:
        return False
    in_order = np.arange(len(ids)) + ids.min()
    return bool((np.sort(ids) == in_order).all() and (ids != in_order).any())


def _check_shards(images: Claim, labels: Claim) -> None:
    """Images and labels that come in the same number of shards must agree shard by shard."""
    if not 1 < len(images.parts) == len(labels.parts) or labels.basis is Basis.PIN:
        return
    for image_part, label_part in zip(images.parts, labels.parts, strict=True):
        own_images, own_labels = replace(images, parts=(image_part,)), replace(labels, parts=(label_part,))
        if own_images.image_count not in own_labels.label_counts:
            raise _count_error(own_images, own_labels, label_part.shape[0])
