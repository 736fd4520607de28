"""Filling each slot with its strongest claim: first the images of every split, then the labels that go with them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...errors import Error
from ...layout import IMAGES, LABELS, SPLITS, Slot
from ..claims import NO_SPLIT, Basis, Claim
from ..inventory.items import ArrayItem, Naming
from . import names, shapes, shards


class _Preference(NamedTuple):
    """Which of several equal claims is read, if they are copies. The greatest is preferred."""

    basis: Basis
    idx_size: int  # IDX is the quickest to read, and a larger IDX file is less compressed
    is_one_file: bool
    is_numbers: bool


def _preference(claim: Claim) -> _Preference:
    item = claim.item
    idx_size = item.entry.size if item.entry and item.format == "idx" else 0
    return _Preference(claim.basis, idx_size, not item.is_image_files, not item.rows.holds_text)


class Choice:
    """Makes the choice when it is built. If equal claims differ, the first is used, and the others are its rivals."""

    def __init__(self, claims: Sequence[Claim], mixed_sizes: bool = False) -> None:
        self.claims, self.mixed_sizes = claims, mixed_sizes
        self.images = [claim for claim in claims if claim.slot.role == IMAGES]
        self.labels = [claim for claim in claims if claim.slot.role == LABELS]
        self.filled: dict[Slot, Claim] = {}
        self.copies: dict[Slot, list[Claim]] = {}
        self.rivals: dict[Slot, list[Claim]] = {}
        self.reasons: dict[ArrayItem, str] = {}  # why a claim was set aside
        self._hashes: dict[ArrayItem, str] = {}
        separate = [claim for claim in self.labels if claim.basis > Basis.SHAPE and not claim.has_images_beside]
        self._label_counts = {(claim.slot.split, count) for claim in separate for count in claim.label_counts}
        self._places = {_place(claim, count) for claim in self.images for count in shapes.image_counts(claim)}
        plausible = self._plausible_images()
        for split in SPLITS:
            self._fill_images(Slot(split, IMAGES), [claim for claim in plausible if claim.slot.split == split])
        for split in SPLITS:
            self._fill_labels(Slot(split, LABELS))

    @property
    def chosen_images(self) -> list[Claim]:
        return [claim for slot, claim in self.filled.items() if slot.role == IMAGES]

    def has_labels(self, images: Claim) -> bool:
        """Whether their own table or folders label them, or their split has a list of as many labels."""
        table = images.item.table
        if table and (table.has_labels or table.image_files):
            return table.has_labels
        return any((images.slot.split, count) in self._label_counts for count in shapes.image_counts(images))

    def is_sure(self, images: Claim) -> bool:
        return images.basis > Basis.GUESS or (images.basis is Basis.GUESS and self.has_labels(images))

    # Images

    def _plausible_images(self) -> list[Claim]:
        """The claims that stronger claims do not rule out."""
        claims = [claim for claim in self.images if claim.basis > Basis.SHAPE]
        sure = list(filter(self.is_sure, claims))
        sizes = set().union(*map(shapes.image_sizes, list(filter(_names_a_split, sure)) or sure))
        has_splits = any(map(_names_a_split, sure or claims))
        for claim in claims:
            if reason := self._reason_to_skip(claim, sizes, has_splits and not _names_a_split(claim)):
                self.reasons[claim.item] = reason
        return [claim for claim in claims if claim.item not in self.reasons]

    def _reason_to_skip(self, images: Claim, sizes: set[int], lacks_split: bool) -> str | None:
        if images.basis >= Basis.DECLARATION or (self.is_sure(images) and not lacks_split):
            return None
        may_differ = images.item.is_image_files and self.mixed_sizes
        if sizes and sizes.isdisjoint(shapes.image_sizes(images)) and not may_differ:
            return "its items are not the size of the other images"
        if lacks_split and images.basis is Basis.GUESS:
            return "it has the shape of the images, but its name does not say which split it belongs to"
        return None

    def _fill_images(self, slot: Slot, claims: list[Claim]) -> None:
        best = _strongest(claims)
        self._fill(slot, list(filter(self.is_sure, best)) or best, claims)

    # Labels

    def _fill_labels(self, slot: Slot) -> None:
        images = self.filled.get(Slot(slot.split, IMAGES))
        if not images:
            return
        claims = [claim for claim in self.labels if claim.slot == slot and self._go_together(images, claim)]
        claims = claims or [replace(claim, slot=slot) for claim in self.labels if self._is_named_for(images, claim)]
        # Labels in the images' own table are the only ones that are certainly in the same order.
        certain = [claim for claim in claims if claim.has_images_beside or claim.basis is Basis.DECLARATION]
        self._fill(slot, _strongest(certain or claims), claims)

    def _go_together(self, images: Claim, labels: Claim) -> bool:
        if labels.basis is Basis.SHAPE or is_elsewhere_in_predictions(labels, images):
            return False
        if labels.has_images_beside:
            return self.shares_table(images, labels) and (labels.basis > Basis.GUESS or self._is_plausible(labels))
        if labels.basis >= Basis.DECLARATION or labels.item.naming is Naming.NAMED:
            return True
        if reason := self._reason_against(images, labels):
            self.reasons[labels.item] = reason
            return False
        if labels.basis is Basis.NAME or names.meaning_of(labels.item.path).role == LABELS:
            return True  # a wrong count is then an error, and no reason to skip them
        return bool(shapes.image_counts(images) & labels.label_counts) and shapes.could_be_classes(labels)

    def _is_plausible(self, column: Claim) -> bool:
        """A guess at a column with a name fails if another table shows that the labels have a different name."""
        has_name = not column.item.path[-1].isdecimal() and column.item.table and column.item.table.has_header
        tables = (other for other in self.labels if other.has_images_beside and other.item.entry)
        is_named_elsewhere = has_name and any(other.basis > Basis.GUESS for other in tables)
        return not is_named_elsewhere and shapes.could_be_classes(column)

    def _reason_against(self, images: Claim, labels: Claim) -> str | None:
        accepted = [images, *self.copies.get(images.slot, ())]
        if images.item.is_image_files:
            return "it does not name the image files, so their order is not known"
        places = {_place(labels, count) for count in labels.label_counts} & self._places
        if places and places.isdisjoint(_place(own, count) for own in accepted for count in shapes.image_counts(own)):
            return "it lies beside other images"
        if all(_are_named_apart(labels.item, claim.item) for claim in accepted):
            return "its name sets it apart from the images"
        return None

    def _is_named_for(self, images: Claim, labels: Claim) -> bool:
        """Labels that the user gave, from a split with no images, go with the images that they are as many as."""
        is_given = labels.basis is Basis.DECLARATION or labels.item.naming is Naming.NAMED
        if not is_given or labels.basis is Basis.SHAPE or labels.has_images_beside or not self.lacks_images(labels):
            return False
        unlabelled = (own for own in self.chosen_images if not self.has_labels(own))
        fitting = [own for own in unlabelled if shapes.image_counts(own) & labels.label_counts]
        return fitting == [images] and NO_SPLIT in (labels.slot.split, images.slot.split)

    def lacks_images(self, labels: Claim) -> bool:
        return Slot(labels.slot.split, IMAGES) not in self.filled

    def shares_table(self, images: Claim, labels: Claim) -> bool:
        """Whether labels are in one table with these images, or with a copy of them."""
        return any(labels.item.table is claim.item.table for claim in (images, *self.copies.get(images.slot, ())))

    def fill_labels_alone(self, claims: Sequence[Claim]) -> None:
        """Fill the slots of a source that has no images."""
        for slot in (Slot(split, LABELS) for split in SPLITS):
            own = [claim for claim in claims if claim.slot == slot]
            self._fill(slot, _strongest(own), own)

    # Filling

    def _fill(self, slot: Slot, best: list[Claim], claims: list[Claim]) -> None:
        """Give a slot to one of the `best` of its `claims`."""
        if not best:
            return
        self.filled[slot] = winner = max(best, key=_preference)
        equals = set(best)
        for claim in (claim for claim in claims if claim is not winner):
            if slot not in self.rivals and self.are_copies(winner, claim):
                self.copies.setdefault(slot, []).append(claim)
            elif claim in equals:
                self.rivals.setdefault(slot, []).append(claim)

    def are_copies(self, one: Claim, other: Claim) -> bool:
        """Whether two claims have the same content. They are read only if nothing cheaper settles that."""
        if one.item.pin and other.item.pin:
            return one.item.pin.file == other.item.pin.file
        if one.slot.role == IMAGES and _value_count(one) != _value_count(other):
            return False
        if one.slot.role == LABELS and not one.label_counts & other.label_counts:
            return False
        from ..assemble import content, image_arrays, label_values

        try:
            if one.slot.role == LABELS:
                return label_values.are_equivalent(content.labels_of(one), content.labels_of(other))
            for claim in (claim for claim in (one, other) if claim.item not in self._hashes):
                self._hashes[claim.item] = image_arrays.content_hash(content.images_of(claim))
        except Error:
            return False  # if it is needed, reading it will say what is wrong
        return self._hashes[one.item] == self._hashes[other.item]


def _names_a_split(claim: Claim) -> bool:
    return claim.slot.split != NO_SPLIT


def _value_count(claim: Claim) -> int:
    return sum(math.prod(part.shape) for part in claim.parts)


def _strongest(claims: Sequence[Claim]) -> list[Claim]:
    """A pinned hash says what a file is. It does not say that this file is the one meant, so it equals a name here."""
    strengths = {claim: Basis.NAME if claim.basis is Basis.PIN else claim.basis for claim in claims}
    best = max(strengths.values(), default=None)
    return [claim for claim in claims if strengths[claim] == best]


def _place(claim: Claim, count: int) -> tuple[object, ...]:
    """Images and labels lie beside each other if they are as many, in one split, and in one file or folder."""
    return count, claim.slot.split, claim.item.path[: -2 if claim.item.table else -1]


def is_elsewhere_in_predictions(labels: Claim, images: Claim) -> bool:
    """Whether labels are in a file or folder that is named as predictions, and the images are not in that place."""
    if not names.mentions(labels.item.path, names.PREDICTIONS):
        return False
    only_labels = _distinct_words(labels.item, images.item) - _distinct_words(images.item, labels.item)
    return not only_labels.isdisjoint(names.PREDICTIONS)


def _distinct_words(item: ArrayItem, other: ArrayItem) -> set[str]:
    """The words in the part of an item's path that it does not share with another item, except splits and roles."""
    path, other_path = shards.unnumbered(item).path, shards.unnumbered(other).path
    own = path[names.shared_start(path, other_path) : -1 if item.table else None]
    return {word for name in own for word in names.meaning(name).others} - names.MAYBE_LABELS - names.ENCODINGS


def _are_named_apart(labels: ArrayItem, images: ArrayItem) -> bool:
    """Whether the names say that they do not belong together: mnist/x and fashion/y, x and y_knn, x_1 and y_2."""
    of_labels, of_images = _distinct_words(labels, images), _distinct_words(images, labels)
    only_labels, only_images = of_labels - of_images, of_images - of_labels
    has_role = names.meaning_of(labels.path[: -1 if labels.table else None]).role
    if not has_role and (labels.format == "idx" or all(map(str.isdecimal, only_labels))):
        return False  # they are known by their format or their position, as arr_1 is
    if only_images & names.REORDERED or any(map(names.is_qualifier, only_labels)):
        return True
    both_name_a_dataset = only_labels & names.DATASETS and only_images & names.DATASETS
    both_are_numbered = any(map(str.isdecimal, only_labels)) and any(map(str.isdecimal, only_images))
    return bool(both_name_a_dataset or both_are_numbered)
