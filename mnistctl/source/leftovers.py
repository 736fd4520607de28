"""The fate of an item that fills no slot, and whether it must stop the command."""

from ..errors import DataError, Error, Kind
from ..layout import IMAGES, LABELS, Slot
from . import names, rules, shapes, unrelated
from .choose import Choice
from .item import Item, Naming
from .layout import Basis, Claim, Fate, Problem, Verdict
from .rules import NO_SPLIT


class Leftovers:
    def __init__(self, choice: Choice, source: str) -> None:
        self._choice, self._filled, self._source = choice, choice.filled, source
        images = [claim for claim in choice.filled.values() if claim.slot.role == IMAGES]
        self._known = unrelated.Known(
            image_sizes={claim.image_size for claim in images},
            counts={claim.image_count for claim in images},
            is_sure=any(map(choice.images.is_sure, images)),
        )

    def explain(self, item: Item) -> tuple[Verdict, Problem | None]:
        if item.duplicate_of:
            return Verdict(Fate.COPY, f"the same as {item.duplicate_of}"), None
        if error := _swap_error(item) or (item.error if self._is_needed(item) else None):
            return Verdict(Fate.UNEXPLAINED, _without_address(error, item)), Problem(error, (item,))
        was_chosen = item.naming is not Naming.FOUND and not item.row_set
        why_unrelated = None if was_chosen else unrelated.reason(item, self._known)
        if item.error:
            return Verdict(
                Fate.UNRELATED if why_unrelated else Fate.UNEXPLAINED, _without_address(item.error, item)
            ), None
        if why_unrelated:
            return Verdict(Fate.UNRELATED, why_unrelated), None
        if original := self._choice.original_of(item):
            return Verdict(Fate.COPY, f"the same as {original.item.address}", original.slot), None
        return self._unexplained_array(item)

    # What could not be read

    def _is_needed(self, item: Item) -> bool:
        """Whether the user named it, or its name says that the dataset needs it."""
        if not item.error or not item.path:
            return False
        if item.naming is not Naming.FOUND and (not item.row_set or item.role == IMAGES):
            return True
        if rules.is_prediction(item) or rules.is_model_part(item):
            return False
        if item.row_set:
            may_be_figures = item.is_unlabelled_pictures and not item.meaning.split
            return item.role in (IMAGES, LABELS) and not may_be_figures
        return names.is_idx(item.path[-1]) or self._is_named_as_needed(item, item.error.kind)

    def _is_named_as_needed(self, item: Item, kind: str) -> bool:
        name = item.path[-1]
        meaning = names.meaning(name)
        if names.is_picture(name) or kind == Kind.NOT_DATA:
            return False
        if kind == Kind.UNSUPPORTED:
            lacks_labels = any(Slot(slot.split, LABELS) not in self._filled for slot in self._filled)
            return meaning.role == LABELS and meaning.is_conventional and lacks_labels
        is_data = item.key or item.format or names.has_data_extension(name) or kind == Kind.UNREADABLE
        return bool(is_data and (meaning.split or meaning.role or meaning.is_conventional))

    # What could be the data

    def _unexplained_array(self, item: Item) -> tuple[Verdict, Problem | None]:
        """It stops the command if it fits a slot that is empty, or held only by a guess."""
        slot = self._fitting_slot(item)
        if slot is None:
            return Verdict(Fate.UNEXPLAINED, self._choice.reasons.get(item, "nothing says what it is")), None
        holder = self._filled.get(slot)
        # A few pictures with no labels, lying beside the data, are most often examples of it.
        is_handful = item.is_unlabelled_pictures and item.role == IMAGES and item.shape[0] < rules.FEW_PICTURES
        if (holder and holder.basis > Basis.GUESS) or rules.is_prediction(item) or is_handful:
            why = f"it could be the {slot}, but {holder.item.address} is" if holder else f"it could be {slot.role}"
            return Verdict(Fate.UNEXPLAINED, why), None
        return Verdict(Fate.UNEXPLAINED, f"it could be the {slot}"), self._unclear(item, slot, holder)

    def _fitting_slot(self, item: Item) -> Slot | None:
        """The slot of its own split that an item fits, if any."""
        split = item.meaning.split or self._choice.split_of_row_set(item) or NO_SPLIT
        images = self._filled.get(Slot(split, IMAGES))
        if split == NO_SPLIT and self._filled and not images:
            return self._unlabelled_split_beside(item)
        if shapes.could_be_images(item):
            sizes = self._known.image_sizes
            return Slot(split, IMAGES) if not sizes or shapes.image_size(item, None) in sizes else None
        labels_other_images = item.row_set and item.row_set.has_images
        if not images or (labels_other_images and not self._choice.shares_rows(item, images)):
            return None
        return Slot(split, LABELS) if _could_label(item, images) else None

    def _unlabelled_split_beside(self, item: Item) -> Slot | None:
        """An array that names no split is still taken to belong to one that is in its file and lacks labels."""
        for images in self._filled.values():
            slot = Slot(images.slot.split, LABELS)
            is_beside = images.item.path[:-1] == item.path[:-1] and images.item.files == item.files
            if slot not in self._filled and is_beside and _could_label(item, images):
                return slot
        return None

    def _unclear(self, item: Item, slot: Slot, holder: Claim | None) -> Problem:
        if holder:
            message = f"{holder.item.address} and {item.address} could each be the {slot}"
        else:
            message = f"{item.address} could be the {slot}, but {self._choice.reasons.get(item, 'nothing says so')}"
        hint = f"see: mnistctl inspect {self._source}; then give what you mean as the sources, or write a dataset file"
        is_spare_column = item.row_set and item.row_set.has_images and item.entry
        if is_spare_column and slot.role == LABELS:
            hint = f"choose with --label-column {item.path[-1]}, another column, or none; or {hint}"
        return Problem(DataError(message, hint, Kind.AMBIGUOUS), (item,))


def _could_label(item: Item, images: Claim) -> bool:
    return shapes.could_be_labels(item) and images.image_count in shapes.label_counts(item)


def _without_address(error: Error, item: Item) -> str:
    without_file = error.message.removeprefix(item.entry.name if item.entry else item.address)
    return without_file.removeprefix(f":{item.key}").lstrip(": ")


def _swap_error(item: Item) -> Error | None:
    """An array that is conventionally named for one role, and has the shape of the other."""
    if not item.rows or item.row_set or item.pin:
        return None
    meaning = names.meaning(item.path[-1])
    if not meaning.role or not meaning.is_conventional or rules.has_rank_for(item, meaning.role):
        return None
    other = LABELS if meaning.role == IMAGES else IMAGES
    return DataError(
        f"{item.address}: named as {meaning.role}, but holds {other}, of shape {item.shape}",
        "were the images and the labels swapped? Give each its own name back",
        Kind.MISMATCH,
    )
