"""The answers to a question about what is what: the sources that give each possible reading."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...errors import MOST_ANSWERS, Answer
from ...layout import IMAGES, LABELS, Slot
from ..claims import NO_SPLIT, Basis, Claim
from ..inventory.items import ArrayItem, ColumnItem, Item
from . import fates, names, orientation, proposals, rules
from .choose import Choice

_MOST_ADDRESSES = 24  # more than this belong in a dataset file

Filled = Mapping[Slot, Claim]


def described(slot: Slot) -> str:
    return slot.role if slot.split == NO_SPLIT else str(slot)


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
            meaning = f"{claim.address} is the {described(slot)}"
            if slot.role == LABELS and (pattern := proposals.for_name_field(claim, choice.chosen_images)):
                found.append(Answer("the labels are in the file names", (pattern,)))
            else:
                found += _by_address(meaning, self._preferring(claim, slot))
        if slot not in choice.filled and choice.filled:
            without = _by_address(f"there are no {described(slot)}", choice.filled)
            return (found[: MOST_ANSWERS - 1] or [self._dataset_file()]) + without
        if slot.role == IMAGES or not found:
            return [*found[: MOST_ANSWERS - 1], self._dataset_file()]
        return found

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
        settled = {own.slot for own in promoted.values() if own.slot.role == IMAGES}
        others = (own for own in self._choice.claims if own not in promoted)
        others = (replace(own, basis=Basis.SHAPE) if own.slot in settled else own for own in others)
        choice = Choice([*promoted.values(), *others], self._choice.mixed_sizes)
        filled = dict(choice.filled)
        for images in choice.chosen_images if slot.role == IMAGES else ():
            beside = (own for own in choice.labels if own.item.path[:-1] == images.item.path[:-1])
            fitting = [own for own in beside if own.slot.split == images.slot.split]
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
        arrays = [claim for claim in claims if not claim.item.is_image_files]
        lists = {(own.item.path[:-1], count) for own in choice.labels for count in own.label_counts}
        have_lists = arrays and all((own.item.path[:-1], own.image_count) in lists for own in arrays)
        if len(candidates) < 2 or have_lists or any(map(choice.has_labels, arrays)):
            return []
        found = [Answer(meaning, (pattern,)) for pattern, meaning in proposals.for_classes(claims).items()]
        return [way for answer in found for way in _with_orientation(answer, choice.filled)]

    def without(self, item: Item) -> list[Answer]:
        """The reading that leaves out an item that cannot be read."""
        can_be_left_out = self._choice.chosen_images and "-" not in self._sources
        return _by_address(f"{item.address} is not needed", self._choice.filled) if can_be_left_out else []

    def _dataset_file(self) -> Answer:
        stem = re.sub(r"\W+", "-", os.path.basename(os.path.abspath(self._sources[0])).partition(".")[0]).strip("-")
        meaning = "it is something else, write a dataset file and edit it"
        return Answer(meaning, tuple(self._sources), dataset_file=f"{stem or 'dataset'}.toml")


def _name_without_split(claim: Claim) -> tuple[str, list[tuple[str, frozenset[str]]]]:
    meanings = map(names.meaning, claim.item.path)
    return claim.slot.role, [(meaning.role, meaning.others) for meaning in meanings]


def _by_address(meaning: str, filled: Filled) -> list[Answer]:
    """The answer that gives these claims' addresses. There is none if the addresses would fill other slots."""
    addresses = tuple(part.address for claim in filled.values() for part in claim.parts)
    given = [
        replace(claim, basis=Basis.DECLARATION, slot=Slot(names.split_of(claim.item.path) or NO_SPLIT, slot.role))
        for slot, claim in filled.items()
    ]
    if len(addresses) > _MOST_ADDRESSES or len(Choice(given).filled) < len(filled):
        return []
    return _with_orientation(Answer(meaning, addresses), filled)


def _with_orientation(answer: Answer, filled: Filled) -> list[Answer]:
    """The answer; or, if the way that its images lie would be asked next, an answer for each way."""
    _, problems = orientation.settle(filled)
    ways = problems[0].error.answers if problems else ()
    combined = [Answer(f"{answer.meaning}, and {way.meaning}", answer.sources, way.options, way.images) for way in ways]
    return combined or [answer]
