"""The fate of every item, once the slots are filled.

An array of the images' size, or a list with a class for each image, is never unrelated because of its name.
"""

from collections.abc import Mapping, Sequence

from ...errors import Kind
from ...layout import IMAGES
from ..claims import Basis, Claim, Fate, Verdict
from ..inventory.files import has_data_extension
from ..inventory.items import ArrayItem, Item, Naming, UnreadItem
from . import names, rules, shapes
from .choose import Choice, is_elsewhere_in_predictions


def of_all(items: Sequence[Item], unclaimed: Mapping[ArrayItem, str], choice: Choice) -> dict[Item, Verdict]:
    """`unclaimed` has the reason for each array that is neither images nor labels."""
    verdicts: dict[Item, Verdict] = {item: of_unread(item) for item in items if isinstance(item, UnreadItem)}
    for item, why in unclaimed.items():
        is_meant = item.naming is Naming.NAMED and not item.table and not item.pin
        verdicts[item] = Verdict(Fate.UNEXPLAINED if is_meant else Fate.UNRELATED, why)
    settled = {}
    for slot, winner in choice.filled.items():
        for claim in choice.rivals.get(slot, ()):
            settled[claim.item] = Verdict(Fate.UNEXPLAINED, f"it could be the {slot} too")
        for claim in choice.copies.get(slot, ()):
            settled[claim.item] = Verdict(Fate.COPY, f"the same as {winner.address}", slot)
        settled[winner.item] = Verdict(Fate.USED, winner.why, slot)
    for claim in choice.claims:
        verdicts.update(dict.fromkeys(claim.parts, settled.get(claim.item) or _of_unused(claim, choice)))
    return verdicts


def of_unread(item: UnreadItem) -> Verdict:
    without_file = item.error.message.removeprefix(item.entry.name if item.entry else item.address)
    why = without_file.removeprefix(f":{item.key}").lstrip(": ")
    if item.is_copy:
        return Verdict(Fate.COPY, why)
    meaning = names.meaning_of(item.path)
    is_named_as_data = meaning.is_conventional and (meaning.split or meaning.role) and not item.key
    is_blank = item.error.kind == Kind.EMPTY and not has_data_extension(item.address)
    is_cache = item.path[-2:-1] == ("processed",) and item.address.endswith(".pt")  # torchvision's
    is_unrelated = is_cache or ((item.error.kind == Kind.NOT_DATA or is_blank) and not is_named_as_data)
    return Verdict(Fate.UNRELATED if is_unrelated else Fate.UNEXPLAINED, why)


def _of_unused(claim: Claim, choice: Choice) -> Verdict:
    why_unrelated = _why_not_images(claim, choice) if claim.slot.role == IMAGES else _why_not_labels(claim, choice)
    is_meant = claim.item.naming is not Naming.FOUND and not claim.item.table
    if why_unrelated and not is_meant:
        return Verdict(Fate.UNRELATED, why_unrelated)
    for slot, winner in choice.filled.items() if not choice.rivals else ():
        if slot.role == claim.slot.role and choice.are_copies(winner, claim):
            return Verdict(Fate.COPY, f"the same as {winner.address}", slot)
    return Verdict(Fate.UNEXPLAINED, _why_unused(claim, choice))


def has_the_images_size(claim: Claim, choice: Choice) -> bool:
    """Whether its items have the size of the chosen images, if it is stored with the same item axis as they are."""
    chosen = choice.chosen_images
    sizes = {images.image_size for images in chosen}
    readings = shapes.item_axis_readings(claim) if any(images.item_axis for images in chosen) else [claim]
    return not sizes or any(shapes.is_about(reading.image_size, sizes) for reading in readings)


def has_a_class_for(images: Claim, labels: Claim) -> bool:
    if images.image_count not in labels.label_counts or is_elsewhere_in_predictions(labels, images):
        return False
    is_constant_column = labels.item.table and (labels.item.values == labels.item.values[:1]).all()
    return not is_constant_column and shapes.could_be_classes(labels)


def _why_not_images(claim: Claim, choice: Choice) -> str | None:
    meaning = rules.container_meaning(claim.item)
    is_named_as_data = claim.basis > Basis.GUESS or (not claim.item.is_image_files and (meaning.split or meaning.role))
    has_own_labels = claim.item.table and claim.item.table.has_labels
    are_others_sure = any(map(choice.is_sure, choice.chosen_images))
    is_large_set = claim.item.is_image_files and claim.image_count >= rules.FEW_IMAGE_FILES
    if is_named_as_data or has_own_labels or is_large_set or not are_others_sure or has_the_images_size(claim, choice):
        return None
    return "its items are not the size of the images"


def _why_not_labels(claim: Claim, choice: Choice) -> str | None:
    chosen = choice.chosen_images
    if chosen and all(is_elsewhere_in_predictions(claim, images) for images in chosen):
        return "it is among predictions or in a submission"
    is_named = claim.basis > Basis.GUESS or (claim.basis is Basis.GUESS and claim.has_images_beside)
    if is_named or any(has_a_class_for(images, claim) for images in chosen):
        return None
    return "not a class for each image"


def _why_unused(claim: Claim, choice: Choice) -> str:
    if reason := choice.reasons.get(claim.item):
        return reason
    if holder := choice.filled.get(claim.slot):
        return f"it could be the {claim.slot}, but {holder.address} is used"
    if claim.slot.role == IMAGES or claim.basis is Basis.SHAPE:
        return f"it could be {claim.slot.role}, but {claim.why}"
    return f"{claim.slot.split} has labels and no images" if choice.lacks_images(claim) else "it could be labels"
