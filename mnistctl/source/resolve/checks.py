"""The checks that follow the choice. A check can only stop the command. It never changes what was chosen."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...errors import DataError, Kind, question
from ...layout import IMAGES, LABELS, SPLITS, Slot
from ..claims import NO_SPLIT, Basis, Claim, Fate, Problem, Verdict
from ..inventory.files import has_data_extension, has_idx_extension, has_image_extension
from ..inventory.items import ArrayItem, Item, Naming, UnreadItem
from . import fates, names, rules, shards
from .answers import Answers, described
from .choose import Choice

_CHOOSE = "choose one"


class Case(NamedTuple):
    """All that the checks look at."""

    source: str
    items: Sequence[Item]
    verdicts: Mapping[Item, Verdict]
    choice: Choice
    answers: Answers

    def unexplained(self, role: str) -> list[Claim]:
        claims = self.choice.images if role == IMAGES else self.choice.labels
        return [claim for claim in claims if self.verdicts[claim.item].fate is Fate.UNEXPLAINED]


def problems(case: Case) -> list[Problem]:
    return [problem for check in CHECKS for problem in check(case)]


def unreadable_data(case: Case) -> Iterator[Problem]:
    """A file cannot be read, and the user named it, or the data seems to need it."""
    needed = [item for item in case.items if isinstance(item, UnreadItem) and item.path and _is_needed(item, case)]
    for item in sorted(needed, key=lambda item: not names.meaning_of(item.path).is_conventional):
        if item.error.kind == Kind.UNSUPPORTED:
            item.error.answers = tuple(case.answers.without(item))
        yield Problem(item.error, (item,))


def _is_needed(item: UnreadItem, case: Case) -> bool:
    is_other_column = item.key and not item.role
    if item.naming is Naming.ADDRESSED or (item.naming is Naming.NAMED and not is_other_column):
        return True
    if case.verdicts[item].fate is not Fate.UNEXPLAINED or names.mentions(item.path, names.PREDICTIONS):
        return False
    choice = case.choice
    may_be_figures = item.role == IMAGES and not item.entry and not names.split_of(item.path)
    if may_be_figures or has_image_extension(item.path[-1]):
        return not choice.filled
    has_only_figures = all(own.item.is_image_files and not choice.is_sure(own) for own in choice.chosen_images)
    return bool(item.role) or has_only_figures or _is_named_as_needed(item, choice)


def _is_named_as_needed(item: UnreadItem, choice: Choice) -> bool:
    """A damaged file is needed if its name is conventional, or names an empty slot. Others only as missing labels."""
    name = item.path[-1]
    meaning = names.meaning(name)
    if has_idx_extension(name):
        return True
    if item.error.kind in (Kind.NOT_DATA, Kind.UNSUPPORTED) or not (item.format or has_data_extension(name)):
        lacks_labels = any(Slot(slot.split, LABELS) not in choice.filled for slot in choice.filled)
        is_broken_link = item.error.kind == Kind.UNREADABLE
        return meaning.is_conventional and (is_broken_link or (meaning.role == LABELS and lacks_labels))
    names_empty_slot = meaning.split and Slot(meaning.split, meaning.role or IMAGES) not in choice.filled
    return bool(meaning.is_conventional or names_empty_slot)


def swapped_names(case: Case) -> Iterator[Problem]:
    """An array has the conventional name of one role, and the shape of the other."""
    for item in case.items:
        if isinstance(item, ArrayItem) and not item.table and not item.pin and item.naming is not Naming.ADDRESSED:
            meaning = names.meaning(item.path[-1])
            if meaning.role and meaning.is_conventional and not rules.has_rank_for(item, meaning.role):
                message = f"{item.address}: named as {meaning.role}, but its shape is {item.shape}"
                hint = "were the images and the labels swapped? Give each its own name back"
                yield Problem(DataError(message, hint, Kind.MISMATCH), (item,))


def missing_shards(case: Case) -> Iterator[Problem]:
    yield from filter(None, map(shards.problem, case.choice.filled.values()))


def rival_images(case: Case) -> Iterator[Problem]:
    """Several arrays or sets of image files could be the images of one split."""
    choice = case.choice
    is_sure = any(map(choice.is_sure, choice.chosen_images))
    others = [claim for claim in case.unexplained(IMAGES) if not is_sure or fates.has_the_images_size(claim, choice)]
    has_labels = any(slot.role == LABELS for slot in choice.filled)
    for slot in (Slot(split, IMAGES) for split in SPLITS):
        holder, rivals = choice.filled.get(slot), choice.rivals.get(slot, [])
        own = [claim for claim in others if claim.slot == slot]
        if not holder and (slot.split != NO_SPLIT or not choice.filled):
            rivals = own
        elif holder and not has_labels and holder.basis is not Basis.DECLARATION:
            # There may be a file for each class. A name such as x_noisy is only a variant of x.
            rivals = rivals or [claim for claim in own if not rules.container_meaning(claim.item).role]
        if rivals:
            yield _ask(case, slot, holder, rivals)


def rival_labels(case: Case) -> Iterator[Problem]:
    """A list could be the labels of a split whose labels are absent, guessed, or claimed twice."""
    choice = case.choice
    others = case.unexplained(LABELS)
    for split in dict.fromkeys(slot.split for slot in choice.filled):
        slot, images = Slot(split, LABELS), choice.filled.get(Slot(split, IMAGES))
        holder, rivals = choice.filled.get(slot), choice.rivals.get(slot, [])
        if images and not rivals and (not holder or holder.basis is Basis.GUESS):
            rivals = [claim for claim in others if could_label(images, claim, choice)]
        if rivals and Slot(split, IMAGES) not in choice.rivals:
            yield _ask(case, slot, holder, rivals)


def could_label(images: Claim, labels: Claim, choice: Choice) -> bool:
    if labels.has_images_beside:
        is_near = choice.shares_table(images, labels)
    else:
        splits = (labels.slot.split, images.slot.split)
        is_free = NO_SPLIT in splits and choice.lacks_images(labels) and Slot(splits[1], LABELS) not in choice.filled
        is_near = is_free or labels.slot.split == images.slot.split
    return is_near and fates.has_a_class_for(images, labels)


def _ask(case: Case, slot: Slot, holder: Claim | None, rivals: list[Claim]) -> Problem:
    candidates = [holder, *rivals] if holder else rivals
    shown = [claim.address for claim in candidates[:2]]
    if len(candidates) == 1:
        why = case.choice.reasons.get(rivals[0].item, "its name does not say so")
        message = f"{shown[0]} could be the {described(slot)}, but {why}"
    elif len(candidates) == 2:
        message = f"{shown[0]} and {shown[1]} differ, and each could be the {described(slot)}"
    else:
        message = f"{shown[0]}, {shown[1]} and {len(candidates) - 2:,} more could each be the {described(slot)}"
    error = question(message, _CHOOSE, case.answers.for_slot(slot, candidates))
    return Problem(error, tuple(claim.item for claim in candidates))


def odd_class_folders(case: Case) -> Iterator[Problem]:
    """All but a few class folders have numbers for names, or one is called `images`."""
    for images in case.choice.chosen_images:
        if images.basis < Basis.DECLARATION and case.answers.subset_of(images):
            message = f"{images.address}: some of its folders may not be classes"
            yield Problem(question(message, _CHOOSE, case.answers.for_class_folders()), (images.item,))
            return


def no_images(case: Case) -> Iterator[Problem]:
    """Nothing was chosen, and nothing else says why."""
    if case.choice.filled or case.unexplained(IMAGES):
        return
    unread = [item for item in case.items if isinstance(item, UnreadItem) and item.path]
    if any(_is_needed(item, case) for item in unread):
        return
    lists = [claim for claim in case.choice.labels if rules.container_meaning(claim.item).role == LABELS]
    named_as_data = [item for item in unread if has_data_extension(item.path[-1])]
    if named_as_data and not lists:
        yield Problem(named_as_data[0].error, (named_as_data[0],))
        return
    hint = "an image needs 64 values, or --image-shape; a file for each image must be an image file, such as PNG"
    if lists:
        hint = f"to read {lists[0].address} as labels alone, give --only labels; {hint}"
    yield Problem(DataError(f"{case.source}: no images were found", hint, Kind.MISSING))


# A file that cannot be read is often the cause of the other problems, so it comes first.
CHECKS: tuple[Callable[[Case], Iterator[Problem]], ...] = (
    unreadable_data,
    swapped_names,
    missing_shards,
    rival_images,
    odd_class_folders,
    rival_labels,
    no_images,
)
