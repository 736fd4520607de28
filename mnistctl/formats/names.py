"""What the name of a file, a folder, an array or a column says about it."""

import re
from collections.abc import Sequence
from functools import lru_cache

_SPLITS = {
    "train": "train|training|trn|[xy] ?tr|tr ?[xy]",
    "val": "val|valid|validation|dev",
    "test": "test|testing|t10k|tst|[xy] ?te|te ?[xy]",
}
_ROLES = {"images": "images?|imgs?|x|features|pixels|inputs", "labels": r"labels?|lbls?|y|targets?|t(?![\d-])"}
_AFFIX = "(?:x|y|mnist|set|data|images|labels)?"
CLASS_FOLDERS = "move each picture into a folder that is named for its class"
PICTURES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".pgm", ".ppm", ".webp")


def _one_of(meanings: dict[str, str], name: str, affix: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    found = [
        meaning
        for meaning, spellings in meanings.items()
        if re.search(rf"(?<![a-z]){affix}(?:{spellings}){affix}(?![a-z])", words)
    ]
    return found[0] if len(found) == 1 else ""


@lru_cache(1024)
def split_of(path: str) -> str:
    """The split that the innermost part of a path names, if any part does."""
    splits = (_one_of(_SPLITS, name, _AFFIX) for name in reversed(path.split("/")))
    return next(filter(None, splits), "")


def is_split(name: str) -> bool:
    return bool(re.fullmatch("|".join(_SPLITS.values()), name.lower()))


def role_of(name: str) -> str:
    name = re.sub(r"\d[xX]\d", "", name.rpartition("/")[2])  # as in 28x28
    return _one_of(_ROLES, name, "(?:train|test|val|(?<=[xy])t[re])?")


def is_plain_data(name: str) -> bool:
    """Whether an array is named just `data`, `train`, `train_data` or the like."""
    stem = re.sub(r"\.npy.*|mnist|[\W_]", "", name.rpartition("/")[2].lower())
    return stem == "data" or is_split(stem.replace("data", ""))


def emnist_variant(name: str) -> str:
    """The dataset, if this is the name of one of EMNIST's image files or of Kaggle's CSV copy of it."""
    match = re.match(r"(emnist-[a-z]+)-(train|val|test)(-images|( \(\d+\))?\.csv)", name.lower())
    return match[1] if match else ""


def is_data_file(name: str) -> bool:
    """Whether a file in a folder is meant as data, going by its extension."""
    data = r"idx\d?(?![a-z])|ubyte|\.(npy|npz|h5|hdf5?|csv|tsv|parquet)(?![a-z])"
    return bool(re.search(data, name, re.I)) and not re.search(_ABOUT_DATA, name, re.I)


def is_split_text(name: str) -> bool:
    """Whether a file is named like mnist_train.txt, which may be a table or may be notes."""
    return name.lower().endswith((".txt", ".txt.gz", ".dat", ".amat")) and bool(split_of(name))


_ABOUT_DATA = r"\.(md5|sha\d+|sig|asc|txt|md|json|html?|py[ci]?|ipynb|[ch](pp)?|js|m|dvc|log|bak|url|torrent)$"


def is_label_column(name: str) -> bool:
    word = "label|class|target|y|digit|category|letter|character"
    return bool(re.fullmatch(rf"(?:[a-z]+[ _.-])?(?:{word})(?:e?s)?(?:[ _.-]?(?:id|name|\d+))?", name.lower()))


def pixel_order(columns: Sequence[str]) -> list[int]:
    """The positions of names such as pixel7 or 3x12, by their numbers. Some tools sort columns as text."""
    found = [re.fullmatch(r"(\D*)(\d{1,9})(?:x(\d{1,9}))?", name) for name in columns]
    keys = [(int(match[2]), int(match[3] or 0)) for match in found if match and found[0] and match[1] == found[0][1]]
    return sorted(range(len(columns)), key=keys.__getitem__ if len(set(keys)) == len(columns) else None)


def is_index_column(name: str) -> bool:
    return bool(re.fullmatch(r"|(?:image|row)?[ _]?(?:id|index|idx)|unnamed: \d+(\.\d+)?|#", name.lower()))
