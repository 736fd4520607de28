"""The answers to a question about what is what: the sources that give each possible reading."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import MOST_ANSWERS, Answer
from ...layout import IMAGES, LABELS, Slot
from ..claims import NO_SPLIT, Basis, Claim
from ..inventory.items import ArrayItem, ColumnItem, Item
from . import fates, names, orientation, proposals, rules, shapes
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
            elif (
                slot.role == IMAGES
                and claim.basis > Basis.SHAPE
                and (folder := _own_folder(claim, candidates, choice.chosen_images))
            ):
                found += _with_orientation(Answer(f"the data is in {folder}", (folder,)), self._preferring(claim, slot))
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
        preferred = {
            own.slot: own for own in self._choice.claims if own is not claim and _name_without_split(own) == name
        }
        preferred[slot] = claim
        promoted = {own: replace(own, slot=own_slot, basis=Basis.DECLARATION) for own_slot, own in preferred.items()}
        losers = {own: replace(own, basis=Basis.SHAPE) for own in self._choice.images if own.slot in preferred}
        changed = losers | promoted
        choice = Choice([changed.get(own, own) for own in self._choice.claims], self._choice.mixed_sizes)
        return _with_lists_beside(choice) if slot.role == IMAGES else choice.filled

    def _joined_by_pattern(self, candidates: Sequence[Claim]) -> list[Answer]:
        """The readings in which each candidate is one class, or one group of classes."""
        choice = self._choice
        rivals = (claim for slot, own in choice.rivals.items() if slot.role == IMAGES for claim in own)
        claims = list(dict.fromkeys([*candidates, *choice.chosen_images, *rivals]))
        if len(candidates) < 2 or not self._could_be_classes([own for own in claims if not own.item.is_image_files]):
            return []
        found = [Answer(meaning, (pattern,)) for pattern, meaning in proposals.for_classes(claims).items()]
        return [way for answer in found for way in _with_orientation(answer, choice.filled)]

    def _could_be_classes(self, arrays: Sequence[Claim]) -> bool:
        """Arrays can each be one class if their images have one size, and nothing else labels them."""
        if not arrays:
            return True
        lists = {(own.item.path[:-1], count) for own in self._choice.labels for count in own.label_counts}
        have_lists = all((own.item.path[:-1], own.image_count) in lists for own in arrays)
        have_one_size = set.intersection(*map(shapes.image_sizes, arrays))
        return bool(have_one_size) and not have_lists and not any(map(self._choice.has_labels, arrays))

    def without(self, item: Item) -> list[Answer]:
        """The reading that leaves out an item that cannot be read."""
        can_be_left_out = self._choice.chosen_images and "-" not in self._sources
        return _by_address(f"{item.address} is not needed", self._choice.filled) if can_be_left_out else []

    def _dataset_file(self) -> Answer:
        stem = re.sub(r"\W+", "-", os.path.basename(os.path.abspath(self._sources[0])).partition(".")[0]).strip("-")
        meaning = "it is something else, write a dataset file and edit it"
        return Answer(meaning, tuple(self._sources), dataset_file=f"{stem or 'dataset'}.toml")


def _with_lists_beside(choice: Choice) -> Filled:
    """What a choice fills. Images with no labels get the list that lies beside them, if just one has their count."""
    filled = dict(choice.filled)
    for images in choice.chosen_images:
        place = images.slot.split, images.item.path[:-1]
        beside = (own for own in choice.labels if (own.slot.split, own.item.path[:-1]) == place)
        fitting = [own for own in beside if fates.has_a_class_for(images, own)]
        if len(fitting) == 1:
            filled.setdefault(Slot(images.slot.split, LABELS), fitting[0])
    return filled


def _own_folder(claim: Claim, rivals: Sequence[Claim], chosen: Sequence[Claim]) -> str | None:
    """The folder that holds this claim and none of its rivals, if the source is a folder for each dataset."""
    folders = {own: Path(own.item.files[0].name).parent.parts for own in (*rivals, *chosen) if own.item.files}
    depth = min(names.shared_start(path, folders[claim]) for path in folders.values()) if claim in folders else 0
    tops = {own: path[depth] for own, path in folders.items() if len(path) > depth}
    if len(rivals) < 2 or claim not in tops or len(tops) < len(folders) or names.split_of(list(tops.values())):
        return None
    is_alone = all(tops.get(own) != tops[claim] for own in rivals if own is not claim)
    return str(Path(*folders[claim][: depth + 1])) if is_alone else None


def _name_without_split(claim: Claim) -> object:
    """What claims that belong together have in common: their dataset, or their role and the rest of their path."""
    if claim.dataset:
        return claim.dataset.name
    return claim.slot.role, [(meaning.role, meaning.others) for meaning in map(names.meaning, claim.item.path)]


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
