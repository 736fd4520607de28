"""What a claim amounts to: its images or its labels, read as its binding says, with any shards joined."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..data import Array, Rows
from ..errors import DataError, Kind
from ..layout import IMAGES
from . import shapes
from .item import Item
from .layout import Basis, Claim


def images_of(claim: Claim, as_stored: bool = False) -> Rows:
    from . import images

    pieces = []
    for item in claim.item.pieces:
        assert item.rows
        rows = replace(item.rows, verified=item.rows.verified or item.pin is not None)
        # Pictures come as they are shown, and may differ in size.
        is_decoded = item.is_pictures and not (claim.binding.axes or claim.binding.shape or claim.binding.range)
        keeps_order = as_stored and claim.dataset is not None
        pieces.append(rows if is_decoded else images.arrange(item.address, rows, claim.binding, keeps_order))
    return concatenate(pieces, [item.address for item in claim.item.pieces])


def concatenate(pieces: Sequence[Rows], addresses: Sequence[str]) -> Rows:
    import numpy as np

    first = pieces[0]
    for rows, address in zip(pieces, addresses, strict=True):
        if rows.item != first.item:
            message = f"{address} has items of shape {rows.item}, but {addresses[0]} has {first.item}"
            raise DataError(message, "they cannot be joined", Kind.MISMATCH)
    if len(pieces) == 1:
        return first
    if len({"float" in rows.dtype for rows in pieces}) > 1:
        message = f"{addresses[0]} and the arrays after it are partly whole numbers and partly fractions"
        raise DataError(message, "they may be on different scales; save them alike", Kind.MISMATCH)
    dtype = np.result_type(*(rows.dtype for rows in pieces)).name

    def blocks() -> Iterator[Array]:
        for rows in pieces:
            yield from (block.astype(dtype, copy=False) for block in rows.blocks())

    return Rows((sum(map(len, pieces)), *first.item), dtype, blocks, all(rows.verified for rows in pieces))


def labels_of_piece(item: Item, claim: Claim, count: int | None = None) -> Array:
    from . import labels

    if item.format == "idx":
        labels.check_byte_order(item.address, item.values)
    return labels.decode(item.address, item.values, claim.binding, count)


def labels_of(claim: Claim, count: int | None = None) -> Array:
    """`count` is the number of images, if there are any."""
    import numpy as np

    pieces = claim.item.pieces
    arrays = [labels_of_piece(item, claim, count if len(pieces) == 1 else None) for item in pieces]
    if len({(array.dtype.kind == "U", array.shape[1:]) for array in arrays}) > 1:
        raise DataError(f"{claim.item.address}: these labels are not of one kind", "save them alike", Kind.MISMATCH)
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


class Comparer:
    """Says whether two claims have the same content. It reads them only if nothing cheaper settles that."""

    def __init__(self) -> None:
        self._hashes: dict[Item, str] = {}

    def are_same(self, one: Claim, other: Claim) -> bool:
        if one.basis is other.basis is Basis.PIN and one.item.pin and other.item.pin:
            return one.item.pin.file == other.item.pin.file
        if one.slot.role != IMAGES:
            if not shapes.label_counts(one.item) & shapes.label_counts(other.item):
                return False
            from .labels import are_equivalent

            return are_equivalent(labels_of(one), labels_of(other))
        if _count_and_size(one) != _count_and_size(other):
            return False
        return self._hash(one) == self._hash(other)

    def _hash(self, claim: Claim) -> str:
        from .images import content_hash

        if claim.item not in self._hashes:
            self._hashes[claim.item] = content_hash(images_of(claim))
        return self._hashes[claim.item]


def _count_and_size(claim: Claim) -> tuple[int, int]:
    return claim.image_count, claim.image_size
