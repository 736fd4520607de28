"""Reasons to stop even though the images are chosen: it is unclear which way they lie, or what a spare column is."""

import math
from collections.abc import Iterator, Mapping

from ..errors import DataError, Error, Kind
from ..layout import IMAGES, LABELS, Slot
from . import content, shapes
from .layout import Basis, Claim, Problem


def problems(filled: Mapping[Slot, Claim], axes_were_given: bool) -> Iterator[Problem]:
    for claim in filled.values():
        if claim.slot.role == IMAGES and claim.basis is not Basis.PIN and not axes_were_given:
            error = _spare_column(claim) or _unclear_item_axis(claim, filled) or _sideways(claim) or _planes(claim)
            if error:
                yield Problem(error, (claim.item,))


def _spare_column(claim: Claim) -> Error | None:
    return None if claim.binding.axes else claim.item.doubt


def _unclear_item_axis(claim: Claim, filled: Mapping[Slot, Claim]) -> Error | None:
    item = claim.item
    if claim.binding.axes or claim.binding.shape or item.is_pictures or Slot(claim.slot.split, LABELS) in filled:
        return None
    has_pixel_names = item.row_set and item.row_set.has_header and not item.guess
    others = [other for other in filled.values() if other.slot.role == IMAGES and other is not claim]
    sizes = {other.image_size for other in others}
    if has_pixel_names or shapes.image_size(item, None) in sizes or not shapes.item_axis_is_unclear(item.shape):
        return None
    image_axes = "hwc" if len(item.shape) == 4 else "hw"
    return DataError(
        f"{item.address}: nothing shows which axis of {item.shape} holds the items",
        f"say so with --axes: {image_axes}n if it is the last, or n{image_axes} if it is the first",
        Kind.AMBIGUOUS,
    )


def _sideways(claim: Claim) -> Error | None:
    """Some programs flatten an image row by row, and some column by column. Characters are taller than wide."""
    if not claim.item.may_be_by_column:
        return None
    from .images import is_wider_than_tall

    try:
        if not is_wider_than_tall(content.images_of(claim)):
            return None
    except Error:
        return None  # it comes up again when the images are read
    by_row = claim.binding.axes or "nhw"
    return DataError(
        f"{claim.item.address}: its images look sideways, as they would if they were flattened column by column",
        f"add --axes {by_row.replace('hw', 'wh')} to turn them, or --axes {by_row} to leave them; show draws them",
        Kind.AMBIGUOUS,
    )


def _planes(claim: Claim) -> Error | None:
    """Flat colour images hold either each pixel's three values together, or one whole plane after another."""
    side = math.isqrt(claim.image_size // 3)
    shape = claim.binding.shape or (side, side, 3)
    if len(shape) != 3 or len(claim.item.shape) != 2 or claim.image_size != math.prod(shape):
        return None
    from .images import is_smoother_as_planes

    if claim.binding.axes or not is_smoother_as_planes(claim.item.pieces[0].sample, *shape):
        return None
    return DataError(
        f"{claim.item.address}: its rows look like one colour's plane after another, as CIFAR's are",
        "add --axes nchw to read them so, or --axes nhwc if each pixel's values lie together",
        Kind.AMBIGUOUS,
    )
