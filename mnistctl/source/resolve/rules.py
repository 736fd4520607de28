"""The table of rules. The first rule that matches an item decides its role, and how strong that claim is.

A name can make a claim stronger or weaker. Only the name of predictions can take a claim away.
"""

from collections.abc import Callable
from typing import NamedTuple

from ...layout import IMAGES, LABELS
from ..claims import Basis
from ..inventory.items import ArrayItem, ColumnItem, Naming
from . import names, shapes

ID = "id"  # the role of a column that says which item a row is
SUBSET = "subset"  # the role of image files that are also in a larger set
FEW_IMAGE_FILES = 20  # fewer than this, with no labels, may be examples or figures


class Finding(NamedTuple):
    role: str  # empty if the item is neither images nor labels
    basis: Basis
    why: str


def find(item: ArrayItem) -> Finding:
    return next(filter(None, (rule(item) for rule in RULES)))


def _unrelated(why: str) -> Finding:
    return Finding("", Basis.SHAPE, why)


def _role_by_shape(item: ArrayItem) -> str:
    if item.is_image_files or shapes.could_be_images(item):
        return IMAGES
    return LABELS if shapes.could_be_labels(item) else ""


def _role_in_table(item: ArrayItem) -> str:
    return item.role if isinstance(item, ColumnItem) else ""


def container_meaning(item: ArrayItem) -> names.Meaning:
    """What the name of a column's table says, or the name of the image files' folder, or an array's own name."""
    return names.meaning_of(item.path[:-1] if item.table else item.path)


def has_rank_for(item: ArrayItem, role: str) -> bool:
    return len(item.shape) >= 2 if role == IMAGES else len(item.shape) <= 2


def pinned(item: ArrayItem) -> Finding | None:
    """`pins.claims` speaks for the arrays of a pinned file."""
    return _unrelated("a part of a pinned file that its dataset does not use") if item.pin else None


def addressed(item: ArrayItem) -> Finding | None:
    """The user gave this item's own address, so only its role is left to find."""
    if item.naming is not Naming.ADDRESSED:
        return None
    role = LABELS if len(item.shape) == 1 else names.meaning_of(item.path).role or _role_by_shape(item) or IMAGES
    return Finding(IMAGES if item.is_image_files else role, Basis.DECLARATION, "you gave its address")


def predictions(item: ArrayItem) -> Finding | None:
    if names.mentions(item.path[-1:], names.PREDICTIONS) and _role_by_shape(item) != IMAGES:
        return _unrelated("named as predictions or a submission")
    return None


def bookkeeping(item: ArrayItem) -> Finding | None:
    reasons = {ID: "it says which item each row is", SUBSET: "a part of a larger set of image files"}
    why = reasons.get(_role_in_table(item))
    return _unrelated(why) if why else None


def derived(item: ArrayItem) -> Finding | None:
    """Masks, clusters and the like are used only if the user says so."""
    own_name = names.meaning_of(item.path) if _role_in_table(item) != IMAGES else names.meaning(item.path[-1])
    is_named_by_table = item.is_image_files or (isinstance(item, ColumnItem) and item.guess)
    words = own_name.others | (container_meaning(item).others if is_named_by_table else set())
    is_users_choice = item.is_chosen if isinstance(item, ColumnItem) else item.naming is Naming.NAMED
    if is_users_choice or not words & names.DERIVED or not (role := _role_by_shape(item)):
        return None
    return Finding(role, Basis.SHAPE, f"its name says {min(words & names.DERIVED)}")


def image_files(item: ArrayItem) -> Finding | None:
    """Image files are plainly the data if their folder has a conventional name, or if they have labels."""
    if not isinstance(item, ColumnItem) or not item.is_image_files:
        return None
    if item.naming is Naming.NAMED and item.entry is None:
        return Finding(IMAGES, Basis.DECLARATION, "you named them")
    if item.role != IMAGES:
        return Finding(IMAGES, Basis.SHAPE, "the list of image files leaves them out")
    folder = container_meaning(item)
    if not item.table.has_labels:
        is_plain = folder.is_conventional and item.shape[0] >= FEW_IMAGE_FILES
        return Finding(IMAGES, Basis.NAME if is_plain else Basis.GUESS, "they are image files")
    is_plain = folder.is_conventional or not (item.guess or folder.qualifiers)
    return Finding(IMAGES, Basis.NAME if is_plain or folder.split else Basis.GUESS, "they have labels")


def pixel_columns(item: ArrayItem) -> Finding | None:
    if not isinstance(item, ColumnItem) or item.role != IMAGES:
        return None
    file = container_meaning(item)
    if file.role == LABELS and shapes.could_be_labels(item):  # in one row, or one-hot with very many classes
        return Finding(LABELS, Basis.NAME if file.is_conventional else Basis.GUESS, "its file's name")
    if item.guess:
        return Finding(IMAGES, Basis.NAME if file.is_conventional else Basis.GUESS, item.guess)
    return named_role(item)


def label_columns(item: ArrayItem) -> Finding | None:
    """Beside images, a label column needs only its own name. In a table with no images, the file's name counts too."""
    if not isinstance(item, ColumnItem) or item.role != LABELS:
        return None
    own = names.meaning(item.path[-1])
    is_exact = item.is_chosen or (not item.guess and own.qualifiers <= names.MAYBE_LABELS | names.ENCODINGS)
    if item.table.has_images:
        why = "you chose it" if item.is_chosen else item.guess or "its name"
        return Finding(LABELS, Basis.NAME if is_exact else Basis.GUESS, why)
    file = container_meaning(item)
    if file.role == LABELS and file.is_conventional and (is_exact or item.guess):
        return Finding(LABELS, Basis.NAME, "its file's name")
    return Finding(LABELS, Basis.GUESS, "its file's name") if _may_be_labels(item, file) else None


def named_role(item: ArrayItem) -> Finding | None:
    """A role in the name, as in x_train. With a qualifier, as in x_train_small, the claim is a guess."""
    meaning = names.meaning_of(item.path)
    is_inherited = not names.meaning(item.path[-1]).role
    if not meaning.role or not has_rank_for(item, meaning.role) or (item.table and _role_in_table(item) != IMAGES):
        return None
    if is_inherited and meaning.role == IMAGES and _role_by_shape(item) == LABELS:
        return None  # a list is not images just because it lies in a file called `images`
    return Finding(meaning.role, Basis.NAME if meaning.is_conventional else Basis.GUESS, "its name")


def shape_alone(item: ArrayItem) -> Finding:
    """Any array of the right shape may be images. Labels also need a name that could mean labels, or no name."""
    role = _role_by_shape(item)
    if role == IMAGES or (item.naming is Naming.NAMED and len(item.shape) > 2):
        is_named = names.meaning(item.path[-1]).is_conventional
        return Finding(IMAGES, Basis.NAME, "its name") if is_named else Finding(IMAGES, Basis.GUESS, "its shape")
    if role != LABELS:
        return _unrelated("it has the shape of neither images nor labels")
    if not item.table and _may_be_labels(item, names.meaning_of(item.path)):
        return Finding(LABELS, Basis.GUESS, "its shape")
    return Finding(LABELS, Basis.SHAPE, "its name does not say that it is labels")


def _may_be_labels(item: ArrayItem, meaning: names.Meaning) -> bool:
    is_said = meaning.role == LABELS or item.naming is Naming.NAMED or item.format == "idx"
    return is_said or meaning.qualifiers <= names.MAYBE_LABELS


RULES: tuple[Callable[[ArrayItem], Finding | None], ...] = (
    pinned,
    addressed,
    predictions,
    bookkeeping,
    derived,
    image_files,
    pixel_columns,
    label_columns,
    named_role,
    shape_alone,
)
