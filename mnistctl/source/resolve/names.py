"""What the name of a file, a folder, an array or a column says about it. Every word that mnistctl knows is here.

A name is cut into words. Some words give a split or a role. Some say nothing, such as `mnist` and `set`.
Any other word is a qualifier, such as `noisy`. A name with no qualifier is conventional.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...layout import IMAGES, LABELS
from ..inventory.files import COMPRESSION_SUFFIXES, DATA_EXTENSIONS
from ..published import HABITS


def _word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _spellings(**words: str) -> dict[str, str]:
    return {spelling: meant for meant, text in words.items() for spelling in text.split()}


_SPLITS = _spellings(
    train="train training trn 训练集 训练 訓練集 訓練",
    val="val valid validation dev 验证集 验证 驗證集 驗證",
    test="test testing tst 测试集 测试 測試集 測試",
)
_ROLES = _spellings(
    images="image images img imgs x features pixels input inputs",
    labels="label labels lbl lbls y target targets truth gt gnd",
)
# These give a split or a role only beside a word for the other one: x_tr, t_train.
_SHORT_SPLITS = _spellings(train="tr tra", test="te tes")
_SHORT_ROLES = {"t": LABELS}
SPLIT_NAMES = (*_SPLITS, "t10k")
DATASETS = frozenset(habits.dataset for habits in HABITS)
_DATA = DATASETS | _word_set("data dataset digits")
_FILLER = _DATA | _word_set("set idx ubyte int arr array raw all ground true png jpg csv npy batch")

# These often name labels, but they may also name a list of the classes.
MAYBE_LABELS = _word_set("class classes category categories digit answer answers annotations solution")
# These say how labels are written, and not which images they are for.
ENCODINGS = _word_set("one hot onehot oh encoded categorical list id name letter character")
PREDICTIONS = _word_set(
    "pred preds predict predicted prediction predictions yhat hat submission submissions submit"
    " logits probs proba probabilities guess guesses"
)
# These name something that has the shape of images or labels, but is probably not the data. It is asked about.
DERIVED_IMAGES = _word_set(
    "mask masks seg segmentation recon reconstructed reconstruction reconstructions saliency heatmap heatmaps depth"
)
DERIVED = DERIVED_IMAGES | _word_set("generated adv adversarial cluster pseudo fold writer weights embeddings mean std")
REORDERED = _word_set("shuffled shuffle permuted perm random sorted")
# The name of a folder that only wraps unlabelled images, for a loader that needs a class folder.
PLACEHOLDERS = _word_set("unknown none unlabeled unlabelled")

_KNOWN = _FILLER.union(_SPLITS, _ROLES)
_MOST_PARTS = 3  # of a word such as mnisttrainx
_SHORT_COMPOUNDS = _word_set("xtr ytr xte yte trx try tex tey")
_EXTENSION = rf"(\.({DATA_EXTENSIONS}|txt|dat|amat|bin|p|pt|json|xlsx?|tfrecords?|arrow))?{COMPRESSION_SUFFIXES}$"


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """A name's words and numbers, in lower case and without its extension."""
    name = re.sub(_EXTENSION, "", name, flags=re.I)
    for spelling, usual in (own for habits in HABITS for own in habits.spellings.items()):
        name = re.sub(spelling, f" {usual} ", name, flags=re.I)
    name = re.sub(r"\(\d+\)|\d+[xX]\d+|idx\d", " ", name, flags=re.I)  # a second download; a size; IDX's rank
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name).lower()
    return tuple(part for word in re.findall(r"\d+|[^\W\d_]+", name) for part in _parts(word) or [word])


def _parts(word: str, most: int = _MOST_PARTS) -> list[str]:
    """The known words that a word such as xtrain or trainingset is made of. Empty if it is not made of them."""
    if word in _KNOWN:
        return [word]
    if word in _SHORT_COMPOUNDS and most == _MOST_PARTS:
        return re.findall("t[re]|[xy]", word)
    for end in range(len(word) - 1, 0, -1) if most > 1 else ():
        if word[:end] in _KNOWN and (rest := _parts(word[end:], most - 1)):
            return [word[:end], *rest]
    return []


class Meaning(NamedTuple):
    split: str  # empty if the name gives none, or more than one
    role: str
    others: frozenset[str]  # all its words except those for the split and the role

    @property
    def qualifiers(self) -> frozenset[str]:
        return frozenset(filter(is_qualifier, self.others))

    @property
    def is_conventional(self) -> bool:
        """Whether the name says that this is the data, and nothing more: x_train, test, mnist_data."""
        return not self.qualifiers and bool(self.split or self.role or self.others & _DATA)


def is_qualifier(word: str) -> bool:
    return word not in _FILLER and not word.isdecimal()


def _only(found: Iterable[str]) -> str:
    distinct = set(found)
    return distinct.pop() if len(distinct) == 1 else ""


def _among(name: str, spellings: dict[str, str]) -> dict[str, str]:
    return {word: spellings[word] for word in words(name) if word in spellings}


@lru_cache(4096)
def meaning(name: str) -> Meaning:
    """What one name says."""
    splits, roles = _among(name, _SPLITS), _among(name, _ROLES)
    if roles:
        splits |= _among(name, _SHORT_SPLITS)
    elif splits:
        roles |= _among(name, _SHORT_ROLES)
    # In image_labels, the labels are what is named. In x_y, both are.
    role = LABELS if LABELS in roles.values() and not {"x", "y"} & roles.keys() else _only(roles.values())
    return Meaning(_only(splits.values()), role, frozenset(words(name)).difference(splits, roles))


def split_of(path: Sequence[str]) -> str:
    """The split that the innermost of these names gives, if any does."""
    return next(filter(None, (meaning(name).split for name in reversed(path))), "")


@lru_cache(4096)
def meaning_of(path: tuple[str, ...]) -> Meaning:
    """What a path says about the thing at its end. An inner name overrules the names around it.

    A name such as `arr_0` or `train` leaves the role to the file or the folder around it.
    """
    own = meaning(path[-1] if path else "")
    for outer in map(meaning, reversed(path[:-1])):
        if not (own.role or own.qualifiers) and (outer.role or outer.others & DERIVED):
            own = Meaning("", outer.role, own.others | outer.others)
    return own._replace(split=split_of(path))


def mentions(path: Iterable[str], vocabulary: frozenset[str]) -> bool:
    return any(word in vocabulary for name in path for word in words(name))


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """How many names two paths have in common at their start."""
    for count, (own, others) in enumerate(zip(one, other, strict=False)):
        if own != others:
            return count
    return min(len(one), len(other))


def is_just_a_split(name: str) -> bool:
    return name.lower() in SPLIT_NAMES


def is_just_images(name: str) -> bool:
    return meaning(name).role == IMAGES and name.lower().startswith("im") and len(words(name)) == 1


# Columns


def is_label_column(name: str) -> bool:
    word = "label|class|target|y|digit|category|letter|character"
    pattern = rf"(?:[a-z]+[ _.-])?(?:{word})(?:e?s)?(?:[ _.-]?(?:id|name|\d+))?"
    return bool(re.fullmatch(pattern, name.lower())) and not mentions([name], PREDICTIONS)


def is_id_column(name: str) -> bool:
    """Whether a column says which item a row is, by a number or by a file's name."""
    pattern = r"(?:image|img|row|sample)?[ _]?(?:id|index|idx|(?:file[ _]?)?(?:name|path)|file)|key|row|uu?id"
    return is_unnamed_column(name) or (bool(re.fullmatch(pattern, name.lower())) and name.lower() != "name")


def is_id_array(name: str) -> bool:
    """Whether an array has a name such as ids or train_index."""
    return meaning(name).qualifiers in ({"id"}, {"ids"}, {"index"}, {"indices"})


def is_unnamed_column(name: str) -> bool:
    """Whether this is what pandas or R call an index that had no name."""
    return bool(re.fullmatch(r"|unnamed: \d+(\.\d+)?|#|__index_level_\d+__", name.lower()))


def is_split_column(name: str) -> bool:
    is_flag = name.lower().startswith("is") and bool(split_of_flag(name))
    return is_flag or name.lower() in ("split", "set", "subset", "usage", "partition", "dataset", "phase")


def split_of_flag(name: str) -> str:
    """The split that a column such as is_train marks. Empty for any other column."""
    return meaning(name).split if meaning(name).others == {"is"} else ""


def pixel_order(columns: Sequence[str]) -> list[int]:
    """The positions of names such as pixel7 or 3x12, sorted by their numbers. Some tools sort columns as text."""
    as_given = list(range(len(columns)))
    matches = [match for name in columns if (match := re.fullmatch(r"(\D*)(\d{1,9})(?:x(\d{1,9}))?", name))]
    numbers = [(int(match[2]), int(match[3] or 0)) for match in matches]
    if len({match[1] for match in matches}) != 1 or len(set(numbers)) != len(columns):
        return as_given
    return sorted(as_given, key=numbers.__getitem__)
