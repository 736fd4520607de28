"""The rules that make claims. Each looks at one item, and the first that applies speaks for it."""

from collections.abc import Callable, Mapping, Sequence

from .. import catalog
from ..layout import IMAGES, LABELS, Binding, Slot
from . import names, shapes
from .item import Item, Naming
from .layout import Basis, Claim

NO_SPLIT = "data"


def claim(item: Item) -> Claim | None:
    if not item.rows:
        return None
    for rule in RULES:
        found = rule(item)
        if found is not ABSTAIN:
            return found and _with_namesake(found)
    return None


def _claim(item: Item, role: str, basis: Basis, why: str) -> Claim:
    return Claim(item, Slot(item.meaning.split or NO_SPLIT, role), basis, why)


def _role_by_shape(item: Item) -> str:
    if shapes.could_be_images(item):
        return IMAGES
    return LABELS if shapes.could_be_labels(item) else ""


# A rule returns a claim, or None if the item must have none, or ABSTAIN to leave it to the next rule.
ABSTAIN = Claim(Item("", ()), Slot("", ""), Basis.GUESS, "")


def by_address(item: Item) -> Claim | None:
    """The user gave this item's own address, so only its role is left to find."""
    if item.naming is not Naming.ADDRESSED:
        return ABSTAIN
    role = LABELS if len(item.shape) == 1 else item.meaning.role or _role_by_shape(item) or IMAGES
    return _claim(item, IMAGES if item.is_pictures else role, Basis.DECLARATION, "you gave its address")


def not_the_data(item: Item) -> Claim | None:
    """Predictions are never labels, masks never images, and weights neither."""
    if is_prediction(item) or is_model_part(item) or is_derived(item):
        return None
    return ABSTAIN


def is_prediction(item: Item) -> bool:
    if item.naming is Naming.NAMED and (shapes.could_be_images(item) or (item.row_set and item.row_set.has_images)):
        return names.mentions(item.path[-1:], names.PREDICTIONS) and len(item.shape) == 1
    own_names = item.path[-2:] if item.row_set else item.path[-1:]
    is_result = names.mentions(own_names, names.RESULTS) and not (item.row_set and item.row_set.has_images)
    return names.mentions(item.path, names.PREDICTIONS) or is_result


def is_model_part(item: Item) -> bool:
    meaning = item.file_meaning if item.row_set else item.meaning
    return bool(meaning.qualifiers & names.MODEL_PARTS) and item.naming is Naming.FOUND


def is_derived(item: Item) -> bool:
    if item.row_set and item.role == LABELS and item.row_set.has_images:
        return False  # such as class_id
    of_file = item.file_meaning.qualifiers if item.row_set and item.naming is Naming.FOUND else frozenset()
    own = item.meaning.qualifiers if item.naming is Naming.FOUND or item.row_set else frozenset()
    return bool((own | of_file) & names.DERIVED) and not (item.is_pictures and not of_file & names.DERIVED)


def as_pictures(item: Item) -> Claim | None:
    """Pictures are plainly data if they have labels, or if their folder is named as the images or as a split."""
    if not item.is_pictures:
        return ABSTAIN
    assert item.row_set
    if item.role != IMAGES:
        return None
    if item.naming is Naming.NAMED:
        return _claim(item, IMAGES, Basis.DECLARATION, "you named them")
    if item.file_meaning.is_conventional and (item.row_set.has_labels or len(item.row_set.pictures) >= FEW_PICTURES):
        return _claim(item, IMAGES, Basis.NAME, "the name of their folder or list")
    if item.row_set.has_labels:
        return _claim(
            item, IMAGES, Basis.NAME if item.meaning.split or not item.guess else Basis.GUESS, "they have labels"
        )
    return _claim(item, IMAGES, Basis.GUESS, "they are pictures")


FEW_PICTURES = 20  # fewer than this, with no labels, may be figures


def as_columns(item: Item) -> Claim | None:
    """A table's columns have their roles already. A table of labels alone must also be named as that."""
    if not item.row_set:
        return ABSTAIN
    if item.role == IMAGES:
        return _column_of_images(item)
    if item.role != LABELS:
        return None
    is_exact = not item.guess and not item.meaning.qualifiers - names.MAYBE_LABELS
    if item.row_set.has_images:
        if is_exact:
            return _claim(item, LABELS, Basis.NAME, "its name")
        return _claim(item, LABELS, Basis.GUESS, item.guess or "its name suggests it")
    if item.file_meaning.role == LABELS and item.file_meaning.is_conventional:
        is_best = is_exact or bool(item.guess)
        return _claim(item, LABELS, Basis.NAME if is_best else Basis.GUESS, "its file's name")
    if _may_name_labels(item.file_meaning) or item.naming is Naming.NAMED:
        return _claim(item, LABELS, Basis.GUESS, "its file's name suggests it")
    return None


def _column_of_images(item: Item) -> Claim | None:
    if item.file_meaning.role == LABELS and item.file_meaning.is_conventional and shapes.could_be_labels(item):
        return _claim(item, LABELS, Basis.NAME, "its file's name")  # one-hot, with very many classes
    if item.guess and not item.file_meaning.is_conventional:
        return _claim(item, IMAGES, Basis.GUESS, item.guess)
    if item.meaning.is_conventional and item.meaning.role == IMAGES:
        return _claim(item, IMAGES, Basis.NAME, "its file's name" if item.guess else "its name")
    return _claim(item, IMAGES, Basis.GUESS, "its shape") if shapes.could_be_images(item) else None


def _may_name_labels(meaning: names.Meaning) -> bool:
    return meaning.role == LABELS or not meaning.qualifiers - names.MAYBE_LABELS


def by_name(item: Item) -> Claim | None:
    """A role in the name, as in x_train. With a qualifier, as in x_train_small, it is a guess."""
    role = item.meaning.role
    if not role:
        return ABSTAIN
    if not has_rank_for(item, role):
        return None
    if item.meaning.is_conventional:
        return _claim(item, role, Basis.NAME, "its name")
    return _claim(item, role, Basis.GUESS, "its name suggests it")


def has_rank_for(item: Item, role: str) -> bool:
    return len(item.shape) >= 2 if role == IMAGES else len(item.shape) <= 2


def by_shape(item: Item) -> Claim | None:
    """Any array of the right shape may be images. Labels need a name that could mean labels, or none at all."""
    role = _role_by_shape(item)
    if role == IMAGES:
        is_plain_data = names.meaning(item.path[-1]).is_conventional
        return _claim(
            item, IMAGES, Basis.NAME if is_plain_data else Basis.GUESS, "its name" if is_plain_data else "its shape"
        )
    if role == LABELS and (_may_name_labels(item.meaning) or item.naming is Naming.NAMED or item.format == "idx"):
        return _claim(item, LABELS, Basis.GUESS, "its shape")
    if item.naming is Naming.NAMED and len(item.shape) > 2:
        return _claim(item, IMAGES, Basis.GUESS, "its shape")
    return None


def by_pin(item: Item) -> Claim | None:
    """What a pinned file holds is for its dataset's bindings to say; `declared.pinned_claims` reads those."""
    return None if item.pin else ABSTAIN


RULES: Sequence[Callable[[Item], Claim | None]] = (
    by_pin,
    by_address,
    not_the_data,
    as_pictures,
    as_columns,
    by_name,
    by_shape,
)


def _with_namesake(found: Claim) -> Claim:
    """IDX, or a table with no header, that is named after a dataset's own files is taken to be stored as they are."""
    item = found.item
    is_as_published = item.format == "idx" or (item.format == "csv" and item.row_set and not item.row_set.has_header)
    if not is_as_published or not item.entry or not (dataset := catalog.namesake(item.entry.basename)):
        return found
    theirs = next(binding for slot, binding in dataset.bindings.items() if slot.role == found.slot.role)
    return found._replace(binding=Binding((), axes=theirs.axes), dataset=dataset)


_SPLITS_BY_POSITION = {2: ("train", "test"), 3: ("train", "val", "test")}


def splits_by_position(claims: Sequence[Claim]) -> Mapping[Item, str]:
    """The splits of a pickle such as ((x, y), (x, y)): train comes first and is the largest, and test comes last."""
    by_file: dict[tuple[str, ...], dict[str, list[Item]]] = {}
    for item, slot, *_ in claims:
        if item.format in ("pickle", "npy") and slot.split == NO_SPLIT and len(item.key.split("/")) == 2:
            by_file.setdefault(item.path[:-2], {}).setdefault(item.path[-2], []).append(item)
    splits = {}
    for pairs in by_file.values():
        are_pairs = list(pairs) == [str(place) for place in range(len(pairs))] and len(pairs) in _SPLITS_BY_POSITION
        if not are_pairs or any(len(pair) != 2 or pair[0].shape[0] != pair[1].shape[0] for pair in pairs.values()):
            continue
        counts = [pair[0].shape[0] for pair in pairs.values()]
        if counts[0] == max(counts):
            for split, pair in zip(_SPLITS_BY_POSITION[len(pairs)], pairs.values(), strict=True):
                splits.update(dict.fromkeys(pair, split))
    return splits
