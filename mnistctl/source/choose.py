"""Filling each slot with the best claim to it: first the images of every split, then the labels that go with them."""

from collections.abc import Sequence

from ..data import SPLITS
from ..errors import DataError, Error, Kind
from ..formats import ReadOptions
from ..layout import IMAGES, LABELS, Slot
from . import belonging, content, shapes
from .image_claims import ImageClaims
from .item import Item, Naming
from .layout import Basis, Claim, Fate, Problem, Verdict
from .rules import NO_SPLIT

_HOW_TO_CHOOSE = (
    "see: mnistctl inspect; then name only the files, folders or addresses that you mean; "
    "to join them, list them in a dataset file"
)


class Choice:
    """Makes the choice when it is built, and then answers questions about it."""

    def __init__(self, claims: Sequence[Claim], items: Sequence[Item], options: ReadOptions) -> None:
        self.filled: dict[Slot, Claim] = {}
        self.kept_claims: list[Claim] = []  # winners, their copies and their ties, and labels that have no images
        self.verdicts: dict[Item, Verdict] = {}
        self.problems: list[Problem] = []
        self._items = items
        self._content = content.Comparer()
        claims = [claim._replace(binding=claim.binding._replace(encoding=options.encoding)) for claim in claims]
        self._labels = [claim for claim in claims if claim.slot.role == LABELS]
        self.images = ImageClaims([claim for claim in claims if claim.slot.role == IMAGES], self._labels, options)
        self.reasons = dict(self.images.set_aside)  # why a claim fills no slot
        for split in SPLITS:
            self._fill_images(split)
        for split in SPLITS:
            self._fill_labels(split)

    def _fill_images(self, split: str) -> None:
        claims = [claim for claim in self.images.plausible if claim.slot.split == split]
        best = _strongest(claims)
        if best and best[0].basis is Basis.GUESS:
            best = list(filter(self.images.has_labels, best)) or best
        self._fill(Slot(split, IMAGES), best, claims)

    def _fill_labels(self, split: str) -> None:
        slot, images = Slot(split, LABELS), self.filled.get(Slot(split, IMAGES))
        own = [claim for claim in self._labels if claim.slot == slot]
        if images:
            claims = [claim for claim in own if self._go_together(images, claim)] or self._stray_labels(images)
            self._fill(slot, _best_labels(images, claims), claims)
        elif not self.images.plausible:
            claims = list(filter(_can_stand_alone, own))
            self._fill(slot, _strongest(claims), claims)
        else:
            for claim in own:
                self.reasons.setdefault(claim.item, f"{split} has labels and no images")
            self.kept_claims += [claim for claim in own if claim.basis > Basis.GUESS and not claim.has_images_beside]

    # Which labels go with the images

    def _go_together(self, images: Claim, labels: Claim) -> bool:
        if labels.has_images_beside:
            return self.shares_rows(labels.item, images) and self._is_plausible_column(labels)
        if labels.basis >= Basis.DECLARATION or labels.item.naming is Naming.NAMED:
            return True
        if reason := self._reason_against(images, labels):
            self.reasons[labels.item] = reason
            return False
        if labels.basis is Basis.NAME or labels.item.meaning.role == LABELS:
            return True  # if their count is wrong, that is an error and no reason to pass them over
        return images.image_count in shapes.label_counts(labels.item) and _could_be_classes(labels)

    def _is_plausible_column(self, labels: Claim) -> bool:
        """A guess at a column does not hold if another table shows that the labels have another name."""
        if labels.basis > Basis.GUESS:
            return True
        row_set = labels.item.row_set
        has_own_name = row_set and row_set.has_header and not labels.item.path[-1].isdecimal()
        are_named_elsewhere = any(
            other.has_images_beside and other.basis > Basis.GUESS and other.item.entry for other in self._labels
        )
        return not (has_own_name and labels.item.guess and are_named_elsewhere) and _could_be_classes(labels)

    def _reason_against(self, images: Claim, labels: Claim) -> str | None:
        if images.item.is_pictures:
            return "labels go with pictures only by a list of the pictures' names"
        accepted = self._used_or_copies(images.slot)
        if all(belonging.are_set_apart(labels.item, item) for item in accepted):
            return "its name sets it apart from the images"
        nearest = max(belonging.nearness(labels.item, item) for item in accepted)
        if any(belonging.nearness(labels.item, item) > nearest for item in self._unused_images(images, labels.item)):
            return "it goes with images that are not used"
        return None

    def _unused_images(self, images: Claim, labels: Item) -> list[Item]:
        """The other arrays that these labels could be for."""
        return [
            item
            for item in self._items
            if item not in self.verdicts
            and item is not labels
            and item.meaning.split == labels.meaning.split
            and item.shape[:1] == (images.image_count,)
            and shapes.could_be_images(item)
        ]

    def _stray_labels(self, images: Claim) -> list[Claim]:
        """Labels from a split that has no images.

        They go with these images if one of the two names no split, and no other images are as many.
        """
        found = []
        for labels in self._labels:
            is_stray = Slot(labels.slot.split, IMAGES) not in self.filled and not labels.has_images_beside
            if not is_stray or NO_SPLIT not in (labels.slot.split, images.slot.split):
                continue
            counts = shapes.label_counts(labels.item)
            fitting = [own for own in self.filled.values() if own.slot.role == IMAGES and own.image_count in counts]
            if fitting == [images] and self._go_together(images, labels):
                why = "they are as many as those images, and as no others"
                found.append(labels._replace(slot=Slot(images.slot.split, LABELS), basis=Basis.GUESS, why=why))
        return found

    # Filling

    def _fill(self, slot: Slot, best: list[Claim], claims: list[Claim]) -> None:
        """Give a slot to one of the `best` of its `claims`. The rest of the best must be copies of that one."""
        if not best:
            return
        winner, *equals = sorted(best, key=_preference)
        self.filled[slot] = winner
        self._record(winner, Verdict(Fate.USED, winner.why, slot))
        for claim in (claim for claim in claims if claim is not winner):
            if self._are_copies(winner, claim):
                self._record(claim, Verdict(Fate.COPY, f"the same as {winner.item.address}", slot))
            elif claim in equals:
                self._record(claim, Verdict(Fate.UNEXPLAINED, f"it could be the {slot} too"))
                self.problems.append(Problem(_rivals(winner, claim), (winner.item, claim.item)))

    def _record(self, claim: Claim, verdict: Verdict) -> None:
        self.kept_claims.append(claim)
        self.verdicts[claim.item] = verdict

    def _are_copies(self, one: Claim, other: Claim) -> bool:
        try:
            return self._content.are_same(one, other)
        except Error:
            return False  # what cannot be read is no copy; if it is needed, reading it will say why

    # Questions

    def _used_or_copies(self, slot: Slot) -> list[Item]:
        return [item for item, verdict in self.verdicts.items() if verdict.slot == slot]

    def shares_rows(self, item: Item, images: Claim) -> bool:
        """Whether an item is in one table with these images, or with a copy of them."""
        return any(item.row_set is other.row_set for other in self._used_or_copies(images.slot))

    def original_of(self, item: Item) -> Claim | None:
        """The claim whose content an array repeats, if there is one."""
        role = IMAGES if shapes.could_be_images(item) else LABELS
        for claim in self.filled.values():
            if claim.slot.role == role and self._are_copies(claim, claim._replace(item=item, basis=Basis.GUESS)):
                return claim
        return None

    def split_of_row_set(self, item: Item) -> str:
        """The split of the images that an item is in one table with."""
        beside = (claim for claim in self.filled.values() if item.row_set and claim.item.row_set is item.row_set)
        return next((claim.slot.split for claim in beside), "")


def _strongest(claims: Sequence[Claim]) -> list[Claim]:
    """A pinned hash says what a file is, not that it is the one that is meant. So a name is its equal here."""
    basis = max((min(claim.basis, Basis.NAME) for claim in claims), default=None)
    return [claim for claim in claims if min(claim.basis, Basis.NAME) == basis]


def _best_labels(images: Claim, claims: list[Claim]) -> list[Claim]:
    """Labels in one table with the images are the only ones that are surely in their order, so they come first."""
    best = _strongest([claim for claim in claims if claim.has_images_beside] or claims)
    if best and best[0].basis is Basis.GUESS:
        return [claim for claim in best if images.image_count in shapes.label_counts(claim.item)] or best
    return best


def _preference(claim: Claim) -> tuple[int, bool, bool, bool, int]:
    """Of several copies, the largest IDX file is the quickest to read, and numbers say more than words."""
    item = claim.item
    holds_words = bool(item.rows and item.rows.holds_words)
    return -claim.basis, item.format != "idx", item.is_pictures, holds_words, -(item.entry.size if item.entry else 0)


def _can_stand_alone(labels: Claim) -> bool:
    """Labels with no images anywhere are the data only if their name, their format or the user says so."""
    item = labels.item
    is_said = not item.row_set and (item.meaning.role == LABELS or item.format == "idx")
    return not labels.has_images_beside and (labels.basis > Basis.GUESS or item.naming is not Naming.FOUND or is_said)


def _could_be_classes(labels: Claim) -> bool:
    from .labels import could_be_classes

    return all(could_be_classes(piece.values) for piece in labels.item.pieces)


def _rivals(one: Claim, other: Claim) -> DataError:
    message = f"{one.item.address} and {other.item.address} differ, and both would be the {one.slot}"
    are_columns = one.item.row_set is not None and one.item.row_set is other.item.row_set and one.item.entry
    hint = "say which with --label-column" if are_columns and one.slot.role == LABELS else _HOW_TO_CHOOSE
    return DataError(message, hint, Kind.AMBIGUOUS)
