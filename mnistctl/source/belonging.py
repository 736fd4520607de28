"""Whether labels that lie in a file of their own belong with some images, going by where both are and their names."""

from . import names
from .item import Item

# Words that say how labels are written or what they are, and not which images they are for.
_NEUTRAL = names.MAYBE_LABELS | frozenset("one hot onehot oh encoded categorical cat fine list csv npy".split())


def _distinct_words(item: Item, other: Item) -> frozenset[str]:
    """The words of the part of an item's path that it does not share with another's, but for splits and roles."""
    own_path = item.path[:-1] if item.row_set else item.path
    below = own_path[names.shared_start(item.path, other.path) :]
    return frozenset(word for name in below for word in names.meaning(name).others)


def _telling_words(labels: Item, images: Item) -> tuple[frozenset[str], frozenset[str]]:
    """The words that only the labels have, and those that only the images have."""
    of_labels, of_images = _distinct_words(labels, images), _distinct_words(images, labels)
    return of_labels - of_images - _NEUTRAL, of_images - of_labels - _NEUTRAL


def are_set_apart(labels: Item, images: Item) -> bool:
    """Whether the names say that they do not belong together: mnist/x and fashion/y, x and y_knn, x_1 and y_2."""
    only_labels, only_images = _telling_words(labels, images)
    if not labels.whole_meaning.role and (labels.format == "idx" or all(map(str.isdecimal, only_labels))):
        return False  # they are known by their form or their place, as arr_1 is, and not by a name
    if only_images & names.REORDERED or any(map(names.is_qualifier, only_labels)):
        return True
    both_name_a_dataset = only_labels & names.DATASETS and only_images & names.DATASETS
    both_are_numbered = any(map(str.isdecimal, only_labels)) and any(map(str.isdecimal, only_images))
    return bool(both_name_a_dataset or both_are_numbered)


def nearness(labels: Item, images: Item) -> tuple[int, int]:
    """How plainly they belong together: by the folders and files that they share, then by their names."""
    only_labels, only_images = _telling_words(labels, images)
    differences = sum(map(names.is_qualifier, only_labels | only_images))
    return names.shared_start(labels.path, images.path), -differences
