"""The hashes that identify a built-in dataset's items, in any format and any order.

`compare.items.sequence_hash` defines them, and tests/test_real_comparisons.py recomputes them from the official files.
"""

import json
from functools import cache
from typing import NamedTuple

from . import HERE, Dataset, get


class ItemHashes(NamedTuple):
    """For one split of a dataset, or for all its splits in a row. An item is an image with its label."""

    dataset: Dataset
    splits: list[str]
    images_in_order: str
    images_sorted: str
    items_sorted: str

    @property
    def size(self) -> int:
        return sum(self.dataset.counts[split] for split in self.splits)

    def __str__(self) -> str:
        return f"{self.dataset.name}'s {' and '.join(self.splits)}"


@cache
def listed() -> list[ItemHashes]:
    rows = json.loads((HERE / "item_hashes.json").read_bytes())
    return [ItemHashes(**row | {"dataset": get(row["dataset"])}) for row in rows]
