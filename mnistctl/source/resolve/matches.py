"""Reading a source through patterns. Each match is an image file or an array, and its name gives the label."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...data import Rows
from ...errors import DataError, Kind, UsageError
from ...layout import IMAGES, LABELS, Binding, Slot
from ..claims import NO_SPLIT, Basis, Claim, Fate, Layout, Verdict
from ..inventory import Inventory
from ..inventory.items import ArrayItem, ImageFile, Item, UnreadItem
from ..inventory.patterns import Match, Pattern
from ..inventory.places import Place
from . import expand, fates, folders, image_files, names, orientation, shapes

_WHY = "it matches the pattern"


class Part(NamedTuple):
    """Some of the images that a pattern matches."""

    item: ArrayItem
    split: str  # empty unless the pattern has {split}
    labels: Sequence[str] | str  # one for each image file, or one for a whole array


def parts_of(place: Place, inventory: Inventory) -> tuple[list[Part], dict[Item, Verdict]]:
    """What a place's pattern matches, and the fate of what it does not."""
    pattern = place.pattern
    assert pattern
    parts, verdicts = _of_image_files(pattern, inventory.image_files[place], place)
    matches = []
    for item in expand.arrays(place, inventory.items[place]):
        addresses = [item.address, *([item.entry.name] if item.entry else []), *(file.name for file in item.files)]
        match = next(filter(None, map(pattern.match, addresses)), None)
        if isinstance(item, UnreadItem):
            if item.error.kind != Kind.NOT_DATA and (match or not item.key):
                raise item.error
            verdicts[item] = fates.of_unread(item)
        elif isinstance(item, ArrayItem) and match and shapes.could_be_images(item):
            parts.append(Part(item, match.split, match.label))
            matches.append(match)
        elif match or (isinstance(item, ArrayItem) and shapes.could_be_images(item)):
            verdicts[item] = Verdict(Fate.UNEXPLAINED, "it is not images" if match else "the pattern does not match it")
        else:
            verdicts[item] = Verdict(Fate.UNRELATED, "the pattern does not match it")
    _check_wildcards(pattern, matches)
    if not parts:
        hint = "* and {label} match within one name; write a / for each folder, and a : before a key inside a file"
        raise DataError(f"{pattern.text}: matches no image file and no array of images", hint, Kind.MISSING)
    return parts, verdicts


def _of_image_files(
    pattern: Pattern, files: Sequence[ImageFile], place: Place
) -> tuple[list[Part], dict[Item, Verdict]]:
    matches = {file.entry.name: match for file in files if (match := pattern.match(file.entry.name))}
    _check_wildcards(pattern, matches.values())
    by_split: dict[str, list[ImageFile]] = {}
    for file in (file for file in files if file.entry.name in matches):
        by_split.setdefault(names.meaning(matches[file.entry.name].split).split, []).append(file)
    parts = []
    for split, members in by_split.items():
        members = folders.in_order(members)
        item = image_files.images(Item(address=pattern.text, path=(split, "pictures")), members, place.options)
        if isinstance(item, UnreadItem):
            raise item.error
        parts.append(Part(item, split, [matches[file.entry.name].label for file in members]))
    used_folders = {name.rpartition("/")[0] for name in matches}
    beside = [file.entry.name for file in files if file.entry.name.rpartition("/")[0] in used_folders]
    skipped = [Item(address=name) for name in beside if name not in matches]
    return parts, dict.fromkeys(skipped, Verdict(Fate.UNEXPLAINED, "the pattern does not match it"))


def _check_wildcards(pattern: Pattern, matches: Iterable[Match]) -> None:
    texts = {re.sub(r"(?<!t)\d+(?!k)", "0", text) for match in matches for text in match.wildcards}
    splits = sorted({names.meaning(text).split for text in texts} - {""})
    if len(splits) > 1:
        message = f"{pattern.text}: * matches the names of both {splits[0]} and {splits[1]}, which would mix them"
        raise DataError(message, "write {split} where the name of the split is", Kind.AMBIGUOUS)


def labels_of(parts: Sequence[Part], images: Claim) -> ArrayItem:
    """The labels of the images that these parts make."""
    labels: list[str] = []
    for part in parts:
        labels += [part.labels] * part.item.shape[images.item_axis] if isinstance(part.labels, str) else part.labels
    address = f"{images.binding.addresses[0]}:label"
    return ArrayItem(address=address, rows=Rows.of(np.array(image_files.spelled(labels))))


def _fixed_split(pattern: Pattern) -> str:
    """The split that a pattern's own text names, from its last fixed folder on."""
    path = re.split(r"[/\\:]", pattern.text)
    first_field = next(depth for depth, name in enumerate(path) if re.search(r"[{*]", name))
    return names.split_of([re.sub(r"\{\w+\}|\*", " ", name) for name in path[max(0, first_field - 1) :]])


def layout_of(inventory: Inventory) -> Layout:
    """The layout of sources that are all patterns. Those for one split are joined in order."""
    by_split: dict[str, list[Part]] = {}
    patterns: dict[str, dict[str, None]] = {}
    verdicts: dict[Item, Verdict] = {}
    for place in inventory.places:
        if not place.pattern:
            hint = "give only patterns, or list both in a dataset file"
            raise UsageError(f"{place.path} cannot be read together with a pattern", hint)
        parts, others = parts_of(place, inventory)
        verdicts |= others
        for part in parts:
            split = names.meaning(part.split).split or _fixed_split(place.pattern) or NO_SPLIT
            by_split.setdefault(split, []).append(part)
            patterns.setdefault(split, {})[place.pattern.text] = None
    options = inventory.places[0].options
    filled = {}
    for split, parts in by_split.items():
        items, slot = tuple(part.item for part in parts), Slot(split, IMAGES)
        claim = Claim(items, slot, Basis.DECLARATION, _WHY, Binding(tuple(patterns[split])))
        filled[slot] = expand.with_options(claim, options)
    filled, problems = orientation.settle(filled)
    for split, parts in by_split.items():
        images, slot = filled[Slot(split, IMAGES)], Slot(split, LABELS)
        filled[slot] = Claim(
            (labels_of(parts, images),), slot, Basis.DECLARATION, _WHY, Binding(images.binding.addresses)
        )
    for slot, claim in filled.items():
        verdicts |= dict.fromkeys(claim.parts, Verdict(Fate.USED, _WHY, slot))
    return Layout(inventory, list(verdicts), verdicts, filled, problems, list(filled.values()))
