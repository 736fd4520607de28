"""The rules that make claims. Each is for one kind of item, and the first that is for an item speaks for it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .. import catalog
from ..layout import IMAGES, LABELS, Binding, Slot
from . import names, shapes
from .item import Item, Naming
from .layout import Basis, Claim

NO_SPLIT = "data"
FEW_PICTURES = 20  # fewer than this, with no labels, may be figures


def claims(items: Sequence[Item]) -> list[Claim]:
    return _with_splits_by_position(list(filter(None, map(claim, items))))


def claim(item: Item) -> Claim | None:
    if not item.rows:
        return None
    found = next(rule.claim(item) for rule in RULES if rule.applies(item))
    return found and _with_namesake(found)


def _claim(item: Item, role: str, basis: Basis, why: str) -> Claim:
    return Claim(item, Slot(item.meaning.split or NO_SPLIT, role), basis, why)


def no_claim(item: Item) -> None:
    return None


# What is not the data, whatever its shape


def is_prediction(item: Item) -> bool:
    has_images = bool(item.row_set and item.row_set.has_images)
    if item.naming is Naming.NAMED and (has_images or shapes.could_be_images(item)):
        # The user named this file of images, so only a column of it can be predictions.
        return len(item.shape) == 1 and names.mentions(item.path[-1:], names.PREDICTIONS)
    own_names = item.path[-2:] if item.row_set else item.path[-1:]
    is_result = not has_images and names.mentions(own_names, names.RESULTS)
    return is_result or names.mentions(item.path, names.PREDICTIONS)


def is_model_part(item: Item) -> bool:
    return item.naming is Naming.FOUND and bool(item.whole_meaning.qualifiers & names.MODEL_PARTS)


def is_derived(item: Item) -> bool:
    """Whether it is named as something that is made from the data, such as masks, clusters or folds."""
    if item.row_set and item.role == LABELS and not item.guess:
        return False  # its column has a label's name, such as class_id
    is_column = item.row_set is not None and not item.is_pictures
    qualifiers = item.meaning.qualifiers if is_column else frozenset()
    if item.naming is Naming.FOUND:
        qualifiers |= item.whole_meaning.qualifiers
    return bool(qualifiers & names.DERIVED)


# What may be


def _role_by_shape(item: Item) -> str:
    if shapes.could_be_images(item):
        return IMAGES
    return LABELS if shapes.could_be_labels(item) else ""


def by_address(item: Item) -> Claim:
    """The user gave this item's own address, so only its role is left to find."""
    if item.is_pictures:
        role = IMAGES
    elif len(item.shape) == 1:
        role = LABELS
    else:
        role = item.meaning.role or _role_by_shape(item) or IMAGES
    return _claim(item, role, Basis.DECLARATION, "you gave its address")


def as_pictures(item: Item) -> Claim | None:
    """Pictures are plainly data if they have labels, or if their folder is named as the images or as a split."""
    if item.role != IMAGES:
        return None
    if item.naming is Naming.NAMED:
        return _claim(item, IMAGES, Basis.DECLARATION, "you named them")
    has_labels = not item.is_unlabelled_pictures
    if item.whole_meaning.is_conventional and (has_labels or item.shape[0] >= FEW_PICTURES):
        return _claim(item, IMAGES, Basis.NAME, "the name of their folder or list")
    if not has_labels:
        return _claim(item, IMAGES, Basis.GUESS, "they are pictures")
    is_plain = item.meaning.split or not item.guess
    return _claim(item, IMAGES, Basis.NAME if is_plain else Basis.GUESS, "they have labels")


def as_image_columns(item: Item) -> Claim | None:
    of_file = item.whole_meaning
    if of_file.role == LABELS and shapes.could_be_labels(item):  # in one row, or one-hot with very many classes
        return _claim(item, LABELS, Basis.NAME if of_file.is_conventional else Basis.GUESS, "its file's name")
    if item.guess and not of_file.is_conventional:
        return _claim(item, IMAGES, Basis.GUESS, item.guess)
    if item.meaning.is_conventional and item.meaning.role == IMAGES:
        return _claim(item, IMAGES, Basis.NAME, "its file's name" if item.guess else "its name")
    return _claim(item, IMAGES, Basis.GUESS, "its shape") if shapes.could_be_images(item) else None


def as_label_columns(item: Item) -> Claim | None:
    """Beside images, a column of labels speaks for itself. A table of labels alone must also be named as that."""
    assert item.row_set
    is_exact = item.is_chosen or (not item.guess and item.meaning.qualifiers <= names.LABEL_COLUMN_WORDS)
    if item.row_set.has_images and is_exact:
        return _claim(item, LABELS, Basis.NAME, "you chose it" if item.is_chosen else "its name")
    if item.row_set.has_images:
        return _claim(item, LABELS, Basis.GUESS, item.guess or "its name suggests it")
    of_file = item.whole_meaning
    if of_file.role == LABELS and of_file.is_conventional:
        return _claim(item, LABELS, Basis.NAME if is_exact or item.guess else Basis.GUESS, "its file's name")
    if _may_name_labels(of_file) or item.naming is Naming.NAMED:
        return _claim(item, LABELS, Basis.GUESS, "its file's name suggests it")
    return None


def _may_name_labels(meaning: names.Meaning) -> bool:
    return meaning.role == LABELS or meaning.qualifiers <= names.MAYBE_LABELS


def has_role_in_name(item: Item) -> bool:
    """A list that lies in something called `images` is not thereby images."""
    is_inherited = not names.meaning(item.path[-1]).role
    is_list_among_images = item.meaning.role == IMAGES and is_inherited and (len(item.shape) == 1 or item.shape[0] == 1)
    return bool(item.meaning.role) and not is_list_among_images


def has_rank_for(item: Item, role: str) -> bool:
    return len(item.shape) >= 2 if role == IMAGES else len(item.shape) <= 2


def by_name(item: Item) -> Claim | None:
    """A role in the name, as in x_train. With a qualifier, as in x_train_small, it is a guess."""
    role = item.meaning.role
    if not has_rank_for(item, role):
        return None
    if item.meaning.is_conventional:
        return _claim(item, role, Basis.NAME, "its name")
    return _claim(item, role, Basis.GUESS, "its name suggests it")


def by_shape(item: Item) -> Claim | None:
    """Any array of the right shape may be images. Labels need a name that could mean labels, or none at all."""
    role = _role_by_shape(item)
    was_named = item.naming is Naming.NAMED
    if role == IMAGES and names.meaning(item.path[-1]).is_conventional:
        return _claim(item, IMAGES, Basis.NAME, "its name")
    if role == IMAGES or (was_named and len(item.shape) > 2):
        return _claim(item, IMAGES, Basis.GUESS, "its shape")
    if role == LABELS and (_may_name_labels(item.meaning) or was_named or item.format == "idx"):
        return _claim(item, LABELS, Basis.GUESS, "its shape")
    return None


class Rule(NamedTuple):
    applies: Callable[[Item], bool]
    claim: Callable[[Item], Claim | None]


RULES = (
    Rule(lambda item: item.pin is not None, no_claim),  # `declared.pinned_claims` speaks for these
    Rule(lambda item: item.naming is Naming.ADDRESSED, by_address),
    Rule(is_prediction, no_claim),
    Rule(is_model_part, no_claim),
    Rule(is_derived, no_claim),
    Rule(lambda item: item.is_pictures, as_pictures),
    Rule(lambda item: item.role == IMAGES, as_image_columns),
    Rule(lambda item: item.role == LABELS, as_label_columns),
    Rule(lambda item: item.row_set is not None, no_claim),
    Rule(has_role_in_name, by_name),
    Rule(lambda item: True, by_shape),
)


# What refines a claim


def _with_namesake(found: Claim) -> Claim:
    """IDX, or a table with no header, that is named after a dataset's own files is taken to be stored as they are."""
    item = found.item
    is_as_published = item.format == "idx" or (item.format == "csv" and item.row_set and not item.row_set.has_header)
    if not is_as_published or not item.entry or not (dataset := catalog.namesake(item.entry.basename)):
        return found
    theirs = next(binding for slot, binding in dataset.bindings.items() if slot.role == found.slot.role)
    return found._replace(binding=Binding((), axes=theirs.axes), dataset=dataset)


_USUAL_ORDERS = {2: ["train", "test"], 3: ["train", "val", "test"]}


def _with_splits_by_position(found: list[Claim]) -> list[Claim]:
    """In a pickle such as ((x, y), (x, y)), each pair is a split."""
    by_file: dict[tuple[str, ...], dict[str, list[Item]]] = {}
    for item, slot, *_ in found:
        if item.format in ("pickle", "npy") and slot.split == NO_SPLIT and item.key.count("/") == 1:
            by_file.setdefault(item.path[:-2], {}).setdefault(item.path[-2], []).append(item)
    splits: dict[Item, str] = {}
    for path, pairs in by_file.items():
        for split, pair in zip(_order_of_splits(path[-1], pairs), pairs.values(), strict=False):
            splits.update(dict.fromkeys(pair, split))
    for number, own in enumerate(found):
        if own.item in splits:
            slot = Slot(splits[own.item], own.slot.role)
            found[number] = own._replace(slot=slot, basis=Basis.GUESS, why="its place in the list")
    return found


def _order_of_splits(file_name: str, pairs: dict[str, list[Item]]) -> list[str]:
    """As the file's name gives it, else the usual one. Empty unless these are pairs and train is the largest."""
    is_list = list(pairs) == [str(place) for place in range(len(pairs))]
    are_pairs = all(len(pair) == 2 and pair[0].shape[0] == pair[1].shape[0] for pair in pairs.values())
    in_name = list(dict.fromkeys(filter(None, (names.meaning(word).split for word in names.words(file_name)))))
    order = in_name if len(in_name) == len(pairs) else _USUAL_ORDERS.get(len(pairs), [])
    if not (is_list and are_pairs and "train" in order):
        return []
    counts = [pair[0].shape[0] for pair in pairs.values()]
    return order if counts[order.index("train")] == max(counts) else []
