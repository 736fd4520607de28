"""Filling each slot with the best claim to it: first the images of every split, then the labels that go with them."""

from collections.abc import Sequence

from ..data import SPLITS
from ..errors import DataError, Error, Kind
from ..formats import ReadOptions
from ..layout import IMAGES, LABELS, Slot
from . import content, names, rules, shapes, unrelated
from .item import Item, Naming
from .layout import Basis, Claim, Fate, Problem, Verdict
from .rules import NO_SPLIT

_HOW_TO_CHOOSE = (
    "see: mnistctl inspect; then name only the files, folders or addresses that you mean, or write a dataset file"
)


class Choice:
    """Makes the choice when it is built, and then answers questions about it."""

    def __init__(self, claims: Sequence[Claim], items: Sequence[Item], options: ReadOptions) -> None:
        self.filled: dict[Slot, Claim] = {}
        self.standing: list[Claim] = []  # the claims that won, their copies, and their equals
        self.verdicts: dict[Item, Verdict] = {}
        self.reasons: dict[Item, str] = {}  # why a claim was set aside
        self.problems: list[Problem] = []
        self._items, self._options = items, options
        self._content = content.Comparer()
        self._labels = [self._with_options(claim) for claim in claims if claim.slot.role == LABELS]
        images = [self._with_options(claim) for claim in claims if claim.slot.role == IMAGES]
        images = self._plausible(list(map(self._with_item_axis, images)))
        for split in SPLITS:
            self._fill_images(split, [claim for claim in images if claim.slot.split == split])
        for split in SPLITS:
            self._fill_labels(split, has_any_images=bool(images))

    def _with_options(self, claim: Claim) -> Claim:
        options, binding = self._options, claim.binding._replace(encoding=self._options.encoding)
        if claim.slot.role == IMAGES and claim.basis is not Basis.PIN and not claim.item.is_pictures:
            binding = binding._replace(axes=options.axes or binding.axes, shape=options.image_shape)
        return claim._replace(binding=binding)

    # Images

    def _label_counts(self, images: Claim) -> set[int]:
        """The counts of the labels that might go with these images."""
        splits = (images.slot.split, NO_SPLIT)
        return {n for claim in self._labels if claim.slot.split in splits for n in shapes.label_counts(claim.item)}

    def _with_item_axis(self, claim: Claim) -> Claim:
        """The count of labels may show that the items lie along the last axis."""
        item = claim.item
        if claim.binding.axes or item.is_pictures or (item.row_set and item.row_set.has_labels):
            return claim
        if axes := shapes.axes_from_labels(item.shape, self._label_counts(claim)):
            why = f"{claim.why}; the count of labels shows that its items lie along its last axis"
            return claim._replace(binding=claim.binding._replace(axes=axes), why=why)
        return claim

    def _count(self, images: Claim) -> int:
        return shapes.image_count(images.item, images.binding.axes)

    def _size(self, images: Claim) -> int:
        return shapes.image_size(images.item, images.binding.axes)

    def _has_labels(self, images: Claim) -> bool:
        row_set = images.item.row_set
        if row_set and (row_set.has_labels or row_set.pictures):
            return row_set.has_labels
        free = [claim for claim in self._labels if claim.slot.split == images.slot.split and not _is_tied(claim)]
        return any(self._count(images) in shapes.label_counts(claim.item) for claim in free)

    def is_sure(self, images: Claim) -> bool:
        return images.basis > Basis.GUESS or self._has_labels(images)

    def _plausible(self, claims: list[Claim]) -> list[Claim]:
        """The claims to be images, less the guesses that the surer claims rule out."""
        claims = [claim for claim in claims if not _may_be_figures(claim)] or claims
        sure = list(filter(self.is_sure, claims))
        sure_of_a_split = [claim for claim in sure if claim.slot.split != NO_SPLIT]
        sizes = {self._size(claim) for claim in sure_of_a_split or sure}
        has_splits = any(claim.slot.split != NO_SPLIT for claim in claims)
        kept = []
        for claim in claims:
            is_declared = claim.basis >= Basis.DECLARATION
            is_stray = claim.slot.split == NO_SPLIT and has_splits
            may_differ = claim.item.is_pictures and self._options.mixed_sizes
            is_odd = bool(sizes) and self._size(claim) not in sizes and not may_differ
            if is_odd and not is_declared and (is_stray or claim not in sure):
                self.reasons[claim.item] = "its items are not the size of the other images"
            elif is_stray and claim not in sure:
                self.reasons[claim.item] = "it could be images, but has no labels and names no split"
            else:
                kept.append(claim)
        return kept

    def _fill_images(self, split: str, claims: list[Claim]) -> None:
        best = _strongest(claims)
        if best and best[0].basis is Basis.GUESS:
            best = list(filter(self._has_labels, best)) or best
        if best:
            self._fill(Slot(split, IMAGES), best, claims)

    # Labels

    def _fill_labels(self, split: str, has_any_images: bool) -> None:
        slot, images = Slot(split, LABELS), self.filled.get(Slot(split, IMAGES))
        own = [claim for claim in self._labels if claim.slot == slot]
        if not has_any_images:
            claims = [claim for claim in own if not _is_tied(claim) and _can_stand_alone(claim)]
        elif images:
            claims = [claim for claim in own if self._go_together(images, claim)] or self._stray_labels(images)
        else:
            for claim in own:
                self.reasons.setdefault(claim.item, f"{split} has labels and no images")
                if claim.basis > Basis.GUESS and not _is_tied(claim):
                    self.standing.append(claim)
            return
        # Labels in the same table as the images are the only ones that are surely in their order.
        best = _strongest([claim for claim in claims if _is_tied(claim)] or claims)
        if images and best and best[0].basis is Basis.GUESS:
            best = [claim for claim in best if self._count(images) in shapes.label_counts(claim.item)] or best
        if best:
            self._fill(slot, best, claims)

    def shares_rows(self, item: Item, images: Claim) -> bool:
        """Whether an item is in one table with these images, or with a copy of them."""
        copies = [claim.item for claim in self.standing if claim.slot == images.slot and claim.item in self.verdicts]
        return any(item.row_set is copy.row_set for copy in copies if self.verdicts[copy].fate is not Fate.UNEXPLAINED)

    def _go_together(self, images: Claim, labels: Claim) -> bool:
        if _is_tied(labels):
            return self.shares_rows(labels.item, images) and (labels.basis > Basis.GUESS or _could_be_classes(labels))
        if labels.basis >= Basis.DECLARATION:
            return True
        if images.item.is_pictures:
            self.reasons[labels.item] = "labels go with pictures only by a list of the pictures' names"
            return False
        if (labels.item.meaning.qualifiers & names.REORDERED) - images.item.meaning.qualifiers:
            return False
        if self._is_nearer_to_other_images(labels, images):
            self.reasons[labels.item] = "it goes with images that are not used"
            return False
        if labels.basis is Basis.NAME or _are_named_alike(images.item, labels.item):
            return True
        return self._count(images) in shapes.label_counts(labels.item) and _could_be_classes(labels)

    def _is_nearer_to_other_images(self, labels: Claim, images: Claim) -> bool:
        accepted = [item for item, verdict in self.verdicts.items() if verdict.slot == images.slot]
        rivals = [
            item
            for item in self._items
            if item not in self.verdicts
            and item.meaning.split == labels.item.meaning.split
            and len(item.shape) > 1
            and item.shape[0] == self._count(images)
            and item is not labels.item
            and shapes.could_be_images(item)
        ]
        nearest = max(_nearness(labels.item, item) for item in accepted)
        return any(_nearness(labels.item, item) > nearest for item in rivals)

    def _stray_labels(self, images: Claim) -> list[Claim]:
        """Labels with no images in their split, if either they or these images name no split and only these fit."""
        found = []
        for labels in self._labels:
            is_stray = Slot(labels.slot.split, IMAGES) not in self.filled and not _is_tied(labels)
            if not is_stray or NO_SPLIT not in (labels.slot.split, images.slot.split):
                continue
            counts = shapes.label_counts(labels.item)
            fitting = [own for own in self.filled.values() if own.slot.role == IMAGES and self._count(own) in counts]
            if fitting == [images] and self._go_together(images, labels):
                why = "they are as many as those images, and as no others"
                found.append(labels._replace(slot=Slot(images.slot.split, LABELS), basis=Basis.GUESS, why=why))
        return found

    # Either

    def _fill(self, slot: Slot, best: list[Claim], claims: list[Claim]) -> None:
        """Give a slot to one of the `best` claims. The rest of those must be copies of it."""
        # Of several copies, the largest IDX file is the quickest to read, and numbers say more than words.
        winner, *equals = sorted(best, key=_preference)
        self.filled[slot] = winner
        self.standing.append(winner)
        self.verdicts[winner.item] = Verdict(Fate.USED, winner.why, slot)
        for claim in (claim for claim in claims if claim is not winner):
            if self._are_copies(winner, claim):
                self.verdicts[claim.item] = Verdict(Fate.COPY, f"the same as {winner.item.address}", slot)
                self.standing.append(claim)
            elif claim in equals:
                self.verdicts[claim.item] = Verdict(Fate.UNEXPLAINED, f"it could be the {slot} too")
                self.standing.append(claim)
                self.problems.append(Problem(_rivals(winner, claim), (winner.item, claim.item)))

    def _are_copies(self, one: Claim, other: Claim) -> bool:
        try:
            return self._content.are_same(one, other)
        except Error:
            return False  # what cannot be read is no copy; if it is needed, reading it will say why

    def original_of(self, item: Item) -> Claim | None:
        """The claim whose content an item repeats, if there is one."""
        role = IMAGES if shapes.could_be_images(item) else LABELS
        for claim in self.filled.values():
            as_if = claim._replace(item=item, basis=Basis.GUESS)
            if claim.slot.role == role and len(item.shape) and self._are_copies(claim, as_if):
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


def _preference(claim: Claim) -> tuple[int, bool, bool, bool, int]:
    item = claim.item
    holds_words = bool(item.rows and item.rows.holds_words)
    return -claim.basis, item.format != "idx", item.is_pictures, holds_words, -(item.entry.size if item.entry else 0)


def _is_tied(labels: Claim) -> bool:
    """Whether labels are in one table with images of their own."""
    return bool(labels.item.row_set and labels.item.row_set.has_images)


def _can_stand_alone(labels: Claim) -> bool:
    """Labels with no images anywhere are the data only if their name, their format or the user says so."""
    item = labels.item
    is_said = item.meaning.role == LABELS or item.file_meaning.role == LABELS or item.format == "idx"
    return labels.basis > Basis.GUESS or item.naming is not Naming.FOUND or (is_said and not item.row_set)


def _could_be_classes(labels: Claim) -> bool:
    from .labels import could_be_classes

    return all(could_be_classes(piece.values) for piece in labels.item.pieces)


def _may_be_figures(claim: Claim) -> bool:
    row_set = claim.item.row_set
    if not row_set or not row_set.pictures or row_set.has_labels or claim.basis > Basis.GUESS:
        return False
    is_handful = len(row_set.pictures) < rules.FEW_PICTURES and claim.slot.split == NO_SPLIT
    return is_handful or unrelated.are_named_as_figures(claim.item)


def _own_words(item: Item) -> frozenset[str]:
    return (item.file_meaning if item.row_set else item.meaning).others


def _are_named_alike(images: Item, labels: Item) -> bool:
    return labels.meaning.role == LABELS and _own_words(images) == _own_words(labels)


def _nearness(labels: Item, images: Item) -> tuple[int, int]:
    """How plainly two items belong together: by the folders and files that they share, then by their names."""
    own, others = _own_words(labels), _own_words(images)
    return names.shared_start(labels.path, images.path), len(own & others) - len(own - others)


def _rivals(one: Claim, other: Claim) -> DataError:
    message = f"{one.item.address} and {other.item.address} differ, and both would be the {one.slot}"
    is_one_table = one.item.row_set is not None and one.item.row_set is other.item.row_set and one.item.entry
    hint = "say which with --label-column" if is_one_table and one.slot.role == LABELS else _HOW_TO_CHOOSE
    return DataError(message, hint, Kind.AMBIGUOUS)
