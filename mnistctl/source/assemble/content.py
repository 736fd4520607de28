"""A claim's images or labels, read as its binding says, with any shards joined."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...data import Array, Rows
from ...errors import DataError, Kind
from ..claims import Claim
from ..inventory.items import ArrayItem
from . import image_arrays, label_values


def images_of(claim: Claim, as_stored: bool = False) -> Rows:
    keeps_order = as_stored and claim.dataset is not None
    pieces = [_images_of_part(part, claim, keeps_order) for part in claim.parts]
    return concatenate(pieces, [part.address for part in claim.parts])


def _images_of_part(item: ArrayItem, claim: Claim, as_stored: bool) -> Rows:
    binding = claim.binding
    rows = item.from_zero if item.from_zero and binding.first_column == 0 else item.rows
    rows = replace(rows, verified=rows.verified or item.pin is not None)
    if item.is_image_files and not (binding.axes or binding.shape or binding.range):
        return rows  # they are already in the usual form, and may differ in size
    return image_arrays.arrange(item.address, rows, binding, as_stored)


def concatenate(pieces: Sequence[Rows], addresses: Sequence[str]) -> Rows:
    first = pieces[0]
    for rows, address in zip(pieces, addresses, strict=True):
        if rows.item != first.item:
            message = f"{address} has items of shape {rows.item}, but {addresses[0]} has {first.item}"
            raise DataError(message, "they cannot be joined", Kind.MISMATCH)
    if len(pieces) == 1:
        return first
    if len({"float" in rows.dtype for rows in pieces}) > 1:
        message = f"{addresses[0]} and the arrays after it are partly integers and partly floats"
        raise DataError(message, "they may be on different scales; save them with one type", Kind.MISMATCH)
    dtype = np.result_type(*{rows.dtype for rows in pieces}).name

    def blocks() -> Iterator[Array]:
        for rows in pieces:
            yield from (block.astype(dtype, copy=False) for block in rows.blocks())

    return Rows((sum(map(len, pieces)), *first.item), dtype, blocks, all(rows.verified for rows in pieces))


def labels_of(claim: Claim, count: int | None = None) -> Array:
    """`count` is the number of images, if there are any."""
    arrays = []
    class_names = claim.dataset.classes.values() if claim.dataset and claim.dataset.origin else ()
    for item in claim.parts:
        if item.format == "idx":
            label_values.check_byte_order(item.address, item.values)
        arrays.append(
            label_values.decode(
                item.address, item.values, claim.binding, count if len(claim.parts) == 1 else None, class_names
            )
        )
    if len({(array.dtype.kind == "U", array.shape[1:]) for array in arrays}) > 1:
        raise DataError(f"{claim.address}: these labels are not of one kind", "save them alike", Kind.MISMATCH)
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
