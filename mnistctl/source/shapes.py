"""What an array could be, going by its shape: images or labels, and how many."""

import math
from collections.abc import Collection

from ..data import SMALLEST_IMAGE
from .item import Item

# The sizes that flat images usually have: 8x8, 16x16, 20x20, 28x28, 32x32, 48x48 and 64x64, and two in colour.
_USUAL_SIZES = {64, 256, 400, 784, 1024, 2304, 4096, 3072, 12288}
_MNIST_SIZE = 784
_MOST_CHANNELS = 4


def could_be_images(item: Item) -> bool:
    """Whether it is numbers, and its items are large enough, whichever end its item axis is at."""
    if not item.rows or item.rows.holds_words or len(item.shape) < 2:
        return False
    if len(item.shape) == 2 and could_be_labels(item) and item.shape[1] not in _USUAL_SIZES:
        return False
    return math.prod(item.shape[1:]) >= SMALLEST_IMAGE or (item.shape[0] in _USUAL_SIZES and item.shape[-1] > 1)


def could_be_labels(item: Item) -> bool:
    """Whether it is a list, a single row or column, or one-hot rows."""
    if len(item.shape) != 2:
        return len(item.shape) == 1
    if 1 in item.shape:
        return True
    from .labels import is_one_hot

    return is_one_hot(item.sample)


def label_counts(item: Item) -> set[int]:
    """How many labels it may hold. A table of them may lie either way."""
    counts = {sum(piece.shape[0] for piece in item.pieces)}
    if len(item.shape) == 2 and item.shape[1] > 1:
        counts.add(sum(piece.shape[1] for piece in item.pieces))
    return counts


def image_count(item: Item, axes: str | None) -> int:
    axis = min(axes.index("n"), len(item.shape) - 1) if axes else 0
    return sum(piece.shape[axis] for piece in item.pieces)


def image_size(item: Item, axes: str | None) -> int:
    """The number of values in one image."""
    first = item.pieces[0]
    axis = min(axes.index("n"), len(first.shape) - 1) if axes else 0
    return math.prod(size for index, size in enumerate(first.shape) if index != axis)


def is_about(size: int, sizes: Collection[int]) -> bool:
    """Whether images of this size could be those of one of `sizes`, with more or fewer channels."""
    channels = range(1, _MOST_CHANNELS + 1)
    return any(size * theirs == other * own for other in sizes for own in channels for theirs in channels)


def axes_with_items_last(shape: tuple[int, ...]) -> str | None:
    """The order of the axes, if the array would make sense with its items along the last."""
    if len(shape) == 2:
        return "hwn" if math.isqrt(shape[0]) ** 2 == shape[0] >= SMALLEST_IMAGE else None
    if len(shape) == 3:
        return "hwn" if shape[0] * shape[1] >= SMALLEST_IMAGE else None
    if len(shape) == 4 and shape[2] <= _MOST_CHANNELS:
        return "hwcn"
    return None


def axes_from_labels(shape: tuple[int, ...], counts: Collection[int]) -> str | None:
    """The order of the axes, if the number of labels shows that the items lie along the last."""
    return axes_with_items_last(shape) if shape[0] not in counts and shape[-1] in counts else None


def item_axis_is_unclear(shape: tuple[int, ...]) -> bool:
    """Whether, with no labels to count, the items could as well lie along another axis than the first."""
    first, second, last = shape[0], shape[1], shape[-1]
    if len(shape) == 2:
        if last == _MNIST_SIZE or first not in _USUAL_SIZES:
            return False
        return first == _MNIST_SIZE or last not in _USUAL_SIZES
    if len(shape) == 3:
        starts_square = first == second and first * second >= SMALLEST_IMAGE
        is_oblong = max(second, last) > 8 * min(second, last)
        return second != last and (starts_square or (first in _USUAL_SIZES and is_oblong))
    return len(shape) == 4 and first == second > _MOST_CHANNELS and shape[2] <= _MOST_CHANNELS < last
