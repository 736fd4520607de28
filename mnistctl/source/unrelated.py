"""The closed list of reasons for which an item cannot be images or labels of the data, and so goes unmentioned.

Whatever is conventionally named as data is never unrelated.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..errors import Kind
from ..layout import IMAGES, LABELS
from . import names, rules, shapes
from .item import ID, Item


class Known(NamedTuple):
    """What is known of the data once its slots are filled."""

    image_sizes: set[int]  # the number of values in an image
    counts: set[int]  # of the items in each split
    is_sure: bool  # the images are not a mere guess


def reason(item: Item, known: Known) -> str | None:
    return next((why for why, applies in REASONS if applies(item, known)), None)


def _is_named_as_data(item: Item) -> bool:
    meaning = item.whole_meaning
    return meaning.is_conventional and bool(meaning.split or meaning.role)


def _is_unused_in_pinned_file(item: Item, known: Known) -> bool:
    return item.pin is not None


def _is_prediction(item: Item, known: Known) -> bool:
    return rules.is_prediction(item) and not _has_the_images_size(item, known)


def _has_the_images_size(item: Item, known: Known) -> bool:
    return shapes.could_be_images(item) and (
        not known.image_sizes or shapes.image_size(item, None) in known.image_sizes
    )


def _is_model_part(item: Item, known: Known) -> bool:
    """Many images with a split or a role in their name may be data all the same, as x_train_std is."""
    meaning = item.whole_meaning
    may_be_data = bool(meaning.split or meaning.role) and _has_the_images_size(item, known) and item.shape[0] > 1
    return rules.is_model_part(item) and not may_be_data


def _is_torchvision_cache(item: Item, known: Known) -> bool:
    return item.path[-2:-1] == ("processed",) and item.path[-1].endswith(".pt") and known.is_sure


def _is_not_data(item: Item, known: Known) -> bool:
    if not item.error or not item.path:
        return bool(item.error)
    if item.error.kind == Kind.NOT_DATA:
        return not _is_named_as_data(item) or bool(item.key)
    is_blank = item.error.kind == Kind.EMPTY
    return is_blank and not names.has_data_extension(item.path[-1]) and not _is_named_as_data(item)


def _is_id(item: Item, known: Known) -> bool:
    return item.role == ID and not (item.row_set and _names_absent_pictures(item))


def _names_absent_pictures(item: Item) -> bool:
    assert item.row_set
    return (
        item.row_set.has_labels
        and not item.row_set.has_images
        and bool(item.rows)
        and names.is_picture(str(item.values[0]))
    )


def _is_figure(item: Item, known: Known) -> bool:
    """Pictures with no labels that are named as figures, or are few and of another size than the images."""
    if not item.row_set or not item.is_unlabelled_pictures:
        return False
    if are_named_as_figures(item):
        return True
    if len(item.row_set.pictures) >= rules.FEW_PICTURES:
        return False
    if item.error:
        return item.error.kind == Kind.UNSUPPORTED  # an animation
    is_part_of_their_names = not item.is_pictures
    return is_part_of_their_names or not shapes.is_about(shapes.image_size(item, None), known.image_sizes)


def are_named_as_figures(item: Item) -> bool:
    assert item.row_set
    inside_split = itertools.takewhile(lambda name: not names.meaning(name).split, reversed(item.path))
    if names.mentions(inside_split, names.FIGURES):
        return True
    return all(names.mentions([name], names.FIGURES) for name in item.row_set.pictures)


def _is_other_kind_of_values(item: Item, known: Known) -> bool:
    """A list of measurements or of unique names, or one with no value for each image."""
    if not item.rows or len(item.shape) > 2 or shapes.could_be_images(item):
        return False
    if _says_labels(item):
        return False
    if not shapes.label_counts(item) & known.counts:
        return True
    from .labels import could_be_classes

    is_constant_column = item.row_set is not None and bool((item.values == item.values[:1]).all())
    return is_constant_column or not could_be_classes(item.values)


def _says_labels(item: Item) -> bool:
    if item.row_set:
        is_all_of_its_table = item.role == IMAGES and item.whole_meaning.role == LABELS
        return is_all_of_its_table or (item.role == LABELS and (item.row_set.has_images or _is_named_as_data(item)))
    return _is_named_as_data(item) or (item.meaning.role == LABELS and "names" not in item.meaning.qualifiers)


def _is_of_another_size(item: Item, known: Known) -> bool:
    """An array that nothing marks as data, whose items differ in size from images that are not in doubt."""
    if not item.rows or len(item.shape) < 2 or item.is_pictures or shapes.could_be_labels(item) or not known.is_sure:
        return False
    meaning = item.whole_meaning
    if meaning.split or meaning.role or meaning.is_conventional or (item.row_set and item.row_set.has_labels):
        return False
    either_way = (None, shapes.axes_with_items_last(item.shape))
    return not any(shapes.is_about(shapes.image_size(item, axes), known.image_sizes) for axes in either_way)


REASONS: Sequence[tuple[str, Callable[[Item, Known], bool]]] = (
    ("a part of a pinned file that its dataset does not use", _is_unused_in_pinned_file),
    ("named as predictions or a submission", _is_prediction),
    ("named as weights, statistics or a log", _is_model_part),
    ("torchvision's own cache", _is_torchvision_cache),
    ("not data", _is_not_data),
    ("it says which item each row is", _is_id),
    ("figures", _is_figure),
    ("not a class for each image", _is_other_kind_of_values),
    ("its items are not the size of the images", _is_of_another_size),
)
