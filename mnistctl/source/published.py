"""The habits of particular public datasets, for copies that no hash identifies. The catalog has the pinned files."""

from collections.abc import Mapping
from typing import NamedTuple


class Habits(NamedTuple):
    dataset: str
    spellings: Mapping[str, str] = {}  # a regular expression for part of a name, and the usual word for that part
    label_table: tuple[int, int] | None = None  # its labels are a table: the number of columns and of classes


HABITS = (
    Habits("mnist", spellings={"t10k": "test"}),
    Habits("cifar", spellings={"data_batch": "train_batch"}),
    Habits("libsvm", spellings={r"\.t$": ".test"}),
    Habits("optdigits", spellings={r"\.tra$": ".train", r"\.tes$": ".test"}),
    Habits("qmnist", label_table=(8, 10)),
    *map(Habits, ("emnist", "kmnist", "fashion", "fmnist", "usps")),
)
