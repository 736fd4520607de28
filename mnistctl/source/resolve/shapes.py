"""What an array could be, going by its shape and its values."""

import math
from collections.abc import Collection

from ... import limits
from ...data import SMALLEST_IMAGE
from ...errors import DataError, Kind
from ...layout import Binding
from ..claims import Claim
from ..inventory.files import has_image_extension
from ..inventory.items import ArrayItem

MNIST_SIZE = 784
_FEW_ITEMS = 20  # among so few items, each may have a class of its own


def is_square(size: int) -> bool:
    """Whether this many values make a square image."""
    return math.isqrt(size) ** 2 == size >= SMALLEST_IMAGE


def could_be_images(item: ArrayItem) -> bool:
    """Whether it is numbers, and its items are large enough, whichever end its item axis is at."""
    shape = item.shape
    if item.rows.holds_text or len(shape) < 2:
        return False
    if len(shape) == 2 and shape[1] != MNIST_SIZE and could_be_labels(item):
        return False
    return math.prod(shape[1:]) >= SMALLEST_IMAGE or is_square(math.prod(shape[:-1]))


def could_be_labels(item: ArrayItem) -> bool:
    """Whether it is a list, a single row or column, or one-hot rows."""
    if len(item.shape) != 2:
        return len(item.shape) == 1
    if 1 in item.shape:
        return True
    from ..assemble.label_values import is_one_hot

    return is_one_hot(item.sample)


def could_be_classes(claim: Claim) -> bool:
    """Whether the values could be labels. Measurements cannot, and nor can many values that are all different."""
    from ..assemble.label_values import decode

    try:
        values = decode("", claim.item.values, Binding(())).tolist()
    except DataError as error:
        return error.kind == Kind.AMBIGUOUS  # text in another encoding
    if values and has_image_extension(str(values[0])):
        return False
    return len(values) <= _FEW_ITEMS or len(set(map(str, values))) < len(values)


def item_axis_readings(images: Claim) -> list[Claim]:
    """The claim as it is; then with its items along the last axis, if that is possible too."""
    item, shape = images.item, images.item.shape
    is_settled = images.binding.axes or item.is_image_files or (item.table and item.table.has_labels)
    size = math.prod(shape[:-1])
    if is_settled or size < SMALLEST_IMAGE:
        return [images]
    if len(shape) == 2:
        fits = size == math.prod(images.binding.shape) if images.binding.shape else is_square(size)
    else:
        fits = len(shape) == 3 or (len(shape) == 4 and shape[2] <= limits.CHANNELS)
    return [images, images.read_with(axes="hwcn" if len(shape) == 4 else "hwn")] if fits else [images]


def image_counts(images: Claim) -> set[int]:
    return {reading.image_count for reading in item_axis_readings(images)}


def image_sizes(images: Claim) -> set[int]:
    return {reading.image_size for reading in item_axis_readings(images)}


def is_about(size: int, sizes: Collection[int]) -> bool:
    """Whether images of this size could be the images of one of `sizes`, in colour or in grey."""
    channels = (1, 3, limits.CHANNELS)
    return any(size * own == other or size == other * own for other in sizes for own in channels)
