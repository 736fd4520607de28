"""What the name of a file, a folder, an array or a column says about it.

A name is cut into words. Some give a split or a role, some say nothing (`mnist`, `idx3`, `set`), and
the rest qualify it (`noisy`, `v2_final`). A name with no qualifier is conventional.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ..formats import FORMATS
from ..layout import IMAGES, LABELS


def _word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SPLITS = {
    "train": _word_set("train training trn tra"),
    "val": _word_set("val valid validation dev"),
    "test": _word_set("test testing t10k tst tes"),
}
_ROLES = {
    IMAGES: _word_set("image images img imgs x features pixels input inputs"),
    LABELS: _word_set("label labels lbl lbls y target targets truth gt gnd"),
}
# These give a split or a role only beside a word for the other: x_tr, t_train.
_SHORT_SPLITS = {"tr": "train", "te": "test"}
_SHORT_ROLES = {"t": LABELS}
DATASETS = _word_set("mnist emnist kmnist qmnist fashion fmnist usps cifar")
_DATA = DATASETS | _word_set("data dataset digits")
_FILLER = _DATA | _word_set("set idx ubyte int arr array raw all ground true")

# Words that may name labels, but as often name something else, such as the list of classes.
MAYBE_LABELS = _word_set("class classes category categories digit answer answers annotations solution")
LABEL_COLUMN_WORDS = MAYBE_LABELS | _word_set("id name letter character")
PREDICTIONS = _word_set(
    "pred preds predict predicted prediction predictions yhat hat submission submissions submit"
    " logits probs proba probabilities guess guesses"
)
RESULTS = _word_set("result results benchmark misclassified")
MODEL_PARTS = _word_set(
    "weight weights w bias biases kernel theta param params parameters model checkpoint optimizer coef"
    " mean std loss losses acc accuracy history log logs metrics scores embedding embeddings"
)
# Arrays that have the shape of the images or of the labels, and are made from them.
DERIVED_PICTURES = _word_set(
    "mask masks seg segmentation recon reconstructed reconstruction reconstructions saliency heatmap heatmaps depth"
)
DERIVED = DERIVED_PICTURES | _word_set(
    "generated fake adv adversarial cluster clusters pseudo fold folds writer subject id ids index indices names"
)
# Folders that lie among class folders, and are no class.
NO_CLASS = _word_set("sample samples example examples misc backup tmp unlabeled unlabelled")
REORDERED = _word_set("shuffled shuffle permuted perm random sorted")
FIGURES = _word_set(
    "fig figs figure figures plot plots chart charts logo icon banner screenshot screenshots confusion architecture"
    " diagram loss accuracy doc docs assets static readme result results outputs"
)

_KNOWN = _FILLER.union(*_SPLITS.values(), *_ROLES.values())
_MOST_PARTS = 3  # of a word such as mnisttrainx
_SHORT_COMPOUND = {"xtr", "ytr", "xte", "yte", "trx", "try", "tex", "tey"}
_PACKING = r"(\.(gz|xz|bz2|zip|tar|tgz))*"
_DATA_EXTENSIONS = "|".join(extension for known in FORMATS.values() for extension in known.extensions)
_OTHER_EXTENSIONS = "txt|dat|amat|bin|p|pt|json|xlsx?|tfrecords?|arrow"
_PICTURE_SUFFIXES = tuple(f".{extension}" for extension in FORMATS["png"].extensions)


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """A name's words and numbers, in lower case and without its extension."""
    name = re.sub(rf"(\.({_DATA_EXTENSIONS}|{_OTHER_EXTENSIONS}))?{_PACKING}$", "", name, flags=re.I)
    name = re.sub(r"\.t$", ".test", name)  # as LIBSVM's collection names its test splits
    name = re.sub(r"\(\d+\)|\d+[xX]\d+|idx\d", " ", name, flags=re.I)  # a second download; a size; IDX's rank
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name).lower()
    name = name.replace("data_batch", "train")  # as CIFAR names its training split
    return tuple(part for word in re.findall(r"t10k|\d+|[^\W\d_]+", name) for part in _parts(word) or [word])


def _parts(word: str, most: int = _MOST_PARTS) -> list[str]:
    """The known words that a word such as xtrain or trainingset is made of, if it is."""
    if word in _KNOWN:
        return [word]
    if word in _SHORT_COMPOUND and most == _MOST_PARTS:
        return re.findall("t[re]|[xy]", word)
    for end in range(len(word) - 1, 0, -1) if most > 1 else ():
        if word[:end] in _KNOWN and (rest := _parts(word[end:], most - 1)):
            return [word[:end], *rest]
    return []


class Meaning(NamedTuple):
    split: str  # empty if the name gives none, or more than one
    role: str
    qualifiers: frozenset[str]
    others: frozenset[str]  # all its words but those for the split and the role

    @property
    def is_conventional(self) -> bool:
        """Whether it says that this is the data, and nothing more: x_train, test, mnist_data."""
        return not self.qualifiers and bool(self.split or self.role or self.others & _DATA)


def is_qualifier(word: str) -> bool:
    return word not in _FILLER and not word.isdecimal()


def _only(found: Iterable[str]) -> str:
    distinct = set(found)
    return distinct.pop() if len(distinct) == 1 else ""


@lru_cache(4096)
def meaning(name: str) -> Meaning:
    """What one name says."""
    splits = {word: split for word in words(name) for split, spellings in _SPLITS.items() if word in spellings}
    roles = {word: role for word in words(name) for role, spellings in _ROLES.items() if word in spellings}
    if roles:
        splits |= {word: _SHORT_SPLITS[word] for word in words(name) if word in _SHORT_SPLITS}
    elif splits:
        roles |= {word: _SHORT_ROLES[word] for word in words(name) if word in _SHORT_ROLES}
    others = frozenset(words(name)).difference(splits, roles)
    qualifiers = frozenset(filter(is_qualifier, others))
    # In image_labels, the labels are what is named.
    role = LABELS if LABELS in roles.values() and not {"x", "y"} & roles.keys() else _only(roles.values())
    return Meaning(_only(splits.values()), role, qualifiers, others)


def split_of(path: Sequence[str]) -> str:
    """The split that the innermost of these names gives, if any does."""
    return next(filter(None, (meaning(name).split for name in reversed(path))), "")


def meaning_of(path: Sequence[str]) -> Meaning:
    """What a path says of the thing at its end.

    A name such as `arr_0` or `train` leaves the role to the file or the folder around it.
    """
    own = meaning(path[-1]) if path else meaning("")
    role, qualifiers, others = own.role, own.qualifiers, own.others
    for name in reversed(path[:-1]):
        if role or qualifiers:
            break
        outer = meaning(name)
        if outer.role or outer.qualifiers & (DERIVED | MODEL_PARTS | PREDICTIONS):
            role, qualifiers, others = outer.role, outer.qualifiers, others | outer.others
    return Meaning(split_of(path), role, qualifiers, others)


def mentions(path: Iterable[str], vocabulary: frozenset[str]) -> bool:
    return any(word in vocabulary for name in path for word in words(name))


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """How many names two paths have in common at their start."""
    for count, (own, others) in enumerate(zip(one, other, strict=False)):
        if own != others:
            return count
    return min(len(one), len(other))


def is_just_a_split(name: str) -> bool:
    return any(name.lower() in spellings for spellings in _SPLITS.values())


def is_picture(name: str) -> bool:
    return name.lower().endswith(_PICTURE_SUFFIXES)


def is_idx(name: str) -> bool:
    return bool(re.search(r"idx\d|\.idx(?![a-z])|ubyte", name, re.I))


def has_data_extension(name: str) -> bool:
    return is_idx(name) or bool(re.search(rf"\.({_DATA_EXTENSIONS}|zip|tar|tgz){_PACKING}$", name, re.I))


def may_be_data(name: str) -> bool:
    """Whether anything in a file's name suggests that it belongs to a dataset."""
    return has_data_extension(name) or bool(meaning(name).split or meaning(name).role)


# Columns


def is_label_column(name: str) -> bool:
    word = "label|class|target|y|digit|category|letter|character"
    pattern = rf"(?:[a-z]+[ _.-])?(?:{word})(?:e?s)?(?:[ _.-]?(?:id|name|\d+))?"
    return bool(re.fullmatch(pattern, name.lower())) and not mentions([name], PREDICTIONS)


def is_id_column(name: str) -> bool:
    """Whether a column says which item a row is, by a number or a file's name."""
    pattern = r"(?:image|img|row|sample)?[ _]?(?:id|index|idx|(?:file[ _]?)?(?:name|path)|file)|key|row|uu?id"
    return is_unnamed_column(name) or (bool(re.fullmatch(pattern, name.lower())) and name.lower() != "name")


def is_id_array(name: str) -> bool:
    """Whether an array is called ids, train_index or the like."""
    return meaning(name).qualifiers in ({"id"}, {"ids"}, {"index"}, {"indices"})


def is_unnamed_column(name: str) -> bool:
    """Whether this is what pandas or R call an index that had no name."""
    return bool(re.fullmatch(r"|unnamed: \d+(\.\d+)?|#|__index_level_\d+__", name.lower()))


def is_split_column(name: str) -> bool:
    is_flag = name.lower().startswith("is") and bool(split_of_flag(name))
    return is_flag or name.lower() in ("split", "set", "subset", "usage", "partition", "dataset", "phase")


def split_of_flag(name: str) -> str:
    """The split that a column such as is_train marks, if it is one."""
    return meaning(name).split if meaning(name).others == {"is"} else ""


def pixel_order(columns: Sequence[str]) -> list[int]:
    """The positions of names such as pixel7 or 3x12, by their numbers. Some tools sort columns as text."""
    as_they_stand = list(range(len(columns)))
    matches = [match for name in columns if (match := re.fullmatch(r"(\D*)(\d{1,9})(?:x(\d{1,9}))?", name))]
    numbers = [(int(match[2]), int(match[3] or 0)) for match in matches]
    if len({match[1] for match in matches}) != 1 or len(set(numbers)) != len(columns):
        return as_they_stand
    return sorted(as_they_stand, key=numbers.__getitem__)
