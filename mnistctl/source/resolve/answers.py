"""The answers to a question about what is what: the sources that give each possible reading."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...errors import MOST_ANSWERS, Answer
from ...layout import IMAGES, LABELS, Slot
from ..claims import Basis, Claim
from ..inventory.items import ArrayItem, ColumnItem, Item
from . import fates, names, orientation, proposals, rules
from .choose import Choice

_MOST_ADDRESSES = 24  # more than this belong in a dataset file

Filled = Mapping[Slot, Claim]


class Answers:
    def __init__(self, sources: Sequence[str], items: Sequence[Item], choice: Choice) -> None:
        self._sources, self._choice = sources, choice
        self._subsets: dict[tuple[str, ...], list[ArrayItem]] = {}
        for item in items:
            if isinstance(item, ColumnItem) and item.role == rules.SUBSET:
                self._subsets.setdefault(item.path[:-2], []).append(item)

    def subset_of(self, images: Claim) -> list[ArrayItem]:
        """The image files and labels that remain without the folders that may not be classes."""
        return self._subsets.get(images.item.path[:-1], []) if images.item.is_image_files else []

    def for_slot(self, slot: Slot, candidates: Sequence[Claim]) -> list[Answer]:
        """An answer for each candidate, and for using none of them if the slot is empty."""
        if "-" in self._sources:
            return []  # standard input cannot be read again
        choice = self._choice
        found = self._joined_by_pattern(candidates) if slot.role == IMAGES else []
        for claim in candidates[: MOST_ANSWERS - 1]:
            meaning = f"{claim.address} is the {slot}"
            if slot.role == LABELS and (pattern := proposals.for_name_field(claim, choice.chosen_images)):
                found.append(Answer("the labels are in the file names", (pattern,)))
            else:
                found += _by_address(meaning, self._preferring(claim, slot))
        if slot not in choice.filled and choice.filled:
            last = _by_address(f"there are no {slot}", choice.filled)
        else:
            last = [self._dataset_file()] if slot.role == IMAGES else []
        return found[: MOST_ANSWERS - len(last)] + last or [self._dataset_file()]

    def for_class_folders(self) -> list[Answer]:
        """The reading without the folders that may not be classes, and the reading with them."""
        with_subsets = dict(self._choice.filled)
        kept = ""
        for images in filter(self.subset_of, self._choice.chosen_images):
            with_subsets.pop(Slot(images.slot.split, LABELS), None)
            for role, item in zip((IMAGES, LABELS), self.subset_of(images), strict=False):
                slot, kept = Slot(images.slot.split, role), item.path[-2]
                with_subsets[slot] = replace(images, parts=(item,), slot=slot)
        without = _by_address(f"only the {kept} folders hold the data", with_subsets)
        return without + _by_address("every folder is a class", self._choice.filled)

    def _preferring(self, claim: Claim, slot: Slot) -> Filled:
        """What fills the slots if this claim is used, along with those of the same name in the other splits."""
        name = _name_without_split(claim)
        preferred = {own.slot: own for own in self._choice.claims if _name_without_split(own) == name}
        preferred = {own: theirs for own, theirs in preferred.items() if theirs is not claim} | {slot: claim}
        promoted = {own: replace(own, slot=own_slot, basis=Basis.DECLARATION) for own_slot, own in preferred.items()}
        choice = Choice([promoted.get(own, own) for own in self._choice.claims], self._choice.mixed_sizes)
        filled = dict(choice.filled)
        for images in choice.chosen_images if slot.role == IMAGES else ():
            beside = (own for own in choice.labels if own.item.path[:-1] == images.item.path[:-1])
            fitting = [own for own in beside if own.slot.split == images.slot.split and own.item.files]
            fitting = [own for own in fitting if fates.has_a_class_for(images, own)]
            if len(fitting) == 1:
                filled.setdefault(Slot(images.slot.split, LABELS), fitting[0])
        return filled

    def _joined_by_pattern(self, candidates: Sequence[Claim]) -> list[Answer]:
        """The reading in which each candidate is one class, or one group of classes."""
        choice = self._choice
        claims = list(
            dict.fromkeys([*candidates, *choice.chosen_images, *(c for own in choice.rivals.values() for c in own)])
        )
        claims = [claim for claim in claims if claim.slot.role == IMAGES]
        if len(candidates) < 2 or any(choice.has_labels(own) and not own.item.is_image_files for own in claims):
            return []
        pattern = proposals.for_classes(claims)
        if not pattern:
            return []
        return _with_orientation(Answer("the names give the classes", (pattern,)), choice.filled)

    def _dataset_file(self) -> Answer:
        stem = re.sub(r"\W+", "-", os.path.basename(os.path.abspath(self._sources[0])).partition(".")[0]).strip("-")
        meaning = "it is something else, write a dataset file and edit it"
        return Answer(meaning, tuple(self._sources), dataset_file=f"{stem or 'dataset'}.toml")


def _name_without_split(claim: Claim) -> tuple[str, list[tuple[str, frozenset[str]]]]:
    meanings = map(names.meaning, claim.item.path)
    return claim.slot.role, [(meaning.role, meaning.others) for meaning in meanings]


def _by_address(meaning: str, filled: Filled) -> list[Answer]:
    addresses = tuple(part.address for claim in filled.values() for part in claim.parts)
    return _with_orientation(Answer(meaning, addresses), filled) if len(addresses) <= _MOST_ADDRESSES else []


def _with_orientation(answer: Answer, filled: Filled) -> list[Answer]:
    """The answer; or, if the way that its images lie would be asked next, an answer for each way."""
    _, problems = orientation.settle(filled)
    ways = problems[0].error.answers if problems else ()
    combined = [Answer(f"{answer.meaning}, and {way.meaning}", answer.sources, way.options, way.images) for way in ways]
    return combined or [answer]
