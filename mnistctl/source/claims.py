"""What resolving a source produces: the claim that fills each slot, and the fate of every item."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

from ..catalog import Dataset
from ..errors import Error
from ..layout import IMAGES, Binding, Slot
from .inventory import Inventory
from .inventory.items import ArrayItem, ColumnItem, Item

NO_SPLIT = "data"
_AS_STORED = Binding(())


class Basis(IntEnum):
    """What a claim rests on, weakest first."""

    SHAPE = 0  # only its shape fits, so it is not used unless the user says so
    GUESS = 1
    NAME = 2
    DECLARATION = 3
    PIN = 4


@dataclass(frozen=True, eq=False)
class Claim:
    """A finding that an array, or a series of arrays, can fill a slot."""

    parts: tuple[ArrayItem, ...]
    slot: Slot
    basis: Basis
    why: str
    binding: Binding = _AS_STORED  # how to read it; it has addresses if a dataset or a pattern gave it
    dataset: Dataset | None = None  # the dataset that `binding` comes from

    @property
    def item(self) -> ArrayItem:
        return self.parts[0]

    @property
    def address(self) -> str:
        more = len(self.parts) - 1
        return f"{self.item.address} and {more:,} more" if more else self.item.address

    @property
    def has_images_beside(self) -> bool:
        """Whether these are labels in one table with images."""
        item = self.item
        return isinstance(item, ColumnItem) and item.table.has_images and IMAGES not in (item.role, self.slot.role)

    @property
    def item_axis(self) -> int:
        axes = self.binding.axes
        return min(axes.index("n"), len(self.item.shape) - 1) if axes else 0

    @property
    def image_count(self) -> int:
        return sum(part.shape[self.item_axis] for part in self.parts)

    @property
    def image_size(self) -> int:
        """The number of values in one image."""
        return math.prod(size for axis, size in enumerate(self.item.shape) if axis != self.item_axis)

    @property
    def label_counts(self) -> set[int]:
        """How many labels it may hold. Two-dimensional labels may be transposed."""
        counts = {sum(part.shape[0] for part in self.parts)}
        if len(self.item.shape) == 2 and self.item.shape[1] > 1:
            counts.add(sum(part.shape[-1] for part in self.parts))
        return counts

    def read_with(self, **settings: Any) -> "Claim":
        """The same claim, with these fields of its binding changed."""
        return replace(self, binding=self.binding._replace(**settings))


class Fate(StrEnum):
    USED = "used"
    COPY = "copy"
    UNRELATED = "unrelated"
    UNEXPLAINED = "unexplained"


class Verdict(NamedTuple):
    fate: Fate
    why: str
    slot: Slot | None = None  # the slot that it fills, or is a copy of


class Problem(NamedTuple):
    """A reason to stop, and the items that it concerns."""

    error: Error
    items: tuple[Item, ...] = ()


@dataclass(frozen=True)
class Layout:
    inventory: Inventory
    items: Sequence[Item]
    verdicts: Mapping[Item, Verdict]
    filled: Mapping[Slot, Claim]
    problems: Sequence[Problem] = ()
    claims: Sequence[Claim] = ()  # those in `filled`, their copies, their rivals, and labels that have no images
    warnings: Sequence[str] = ()
    sources: tuple[str, ...] = ()  # as the user gave them

    def __post_init__(self) -> None:
        for item in self.items:
            if item not in self.verdicts:
                raise AssertionError(f"{item.address} has no fate")

    @property
    def unexplained(self) -> list[Item]:
        return [item for item in self.items if self.verdicts[item].fate is Fate.UNEXPLAINED]
