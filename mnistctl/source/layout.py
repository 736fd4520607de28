"""The outcome of resolving a source: what fills each slot, and the fate of every item."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple

from ..catalog import Dataset
from ..errors import Error
from ..layout import IMAGES, Binding, Slot
from . import shapes
from .item import Item


class Basis(IntEnum):
    """What a claim rests on, weakest first."""

    GUESS = 1
    NAME = 2
    DECLARATION = 3
    PIN = 4


class Claim(NamedTuple):
    """A rule's finding that an item can fill a slot."""

    item: Item
    slot: Slot
    basis: Basis
    why: str
    binding: Binding = Binding(())  # how to read it
    dataset: Dataset | None = None  # whose way of reading that is

    @property
    def is_declared_by_dataset(self) -> bool:
        """Whether it comes from one of the dataset's own bindings."""
        return bool(self.binding.addresses)

    @property
    def has_images_beside(self) -> bool:
        """For labels: whether they are in one table with images of their own."""
        return bool(self.item.row_set and self.item.row_set.has_images and self.item.role != IMAGES)

    @property
    def image_count(self) -> int:
        return shapes.image_count(self.item, self.binding.axes)

    @property
    def image_size(self) -> int:
        """The number of values in one image."""
        return shapes.image_size(self.item, self.binding.axes)

    def with_axes(self, axes: str | None) -> "Claim":
        return self._replace(binding=self.binding._replace(axes=axes))


class Fate(StrEnum):
    USED = "used"
    COPY = "copy"
    UNRELATED = "unrelated"
    UNEXPLAINED = "unexplained"


class Verdict(NamedTuple):
    fate: Fate
    why: str
    slot: Slot | None = None  # that it fills, or is a copy of


class Problem(NamedTuple):
    """A reason to stop."""

    error: Error
    items: tuple[Item, ...] = ()


@dataclass(frozen=True)
class Layout:
    items: Sequence[Item]
    verdicts: Mapping[Item, Verdict]
    filled: Mapping[Slot, Claim]
    problems: Sequence[Problem] = ()
    claims: Sequence[Claim] = field(default=())  # those that won, their copies and equals, and labels that lack images

    def __post_init__(self) -> None:
        for item in self.items:
            if item not in self.verdicts:
                raise AssertionError(f"{item.address} has no fate")

    @property
    def unexplained(self) -> list[Item]:
        return [item for item in self.items if self.verdicts[item].fate is Fate.UNEXPLAINED]
