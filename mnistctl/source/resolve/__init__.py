"""The second step of opening a source, and the only one that interprets names: from items to a layout.

expand       divides tables into columns, and image files into sets
rules        gives each array a role and a strength, from one ordered table
choose       fills each slot with its strongest claim
orientation  finds which way the images lie, or asks
fates        says what becomes of everything else
checks       may stop the command with a question, and `answers` builds the possible readings

`matches` takes the place of all these for patterns.
"""

import os
from collections.abc import Sequence

from ...catalog import Dataset
from ...formats import ReadOptions
from ...layout import LABELS, Slot, is_pattern
from ..claims import NO_SPLIT, Basis, Claim, Layout
from ..inventory import Inventory
from ..inventory.items import ArrayItem, Item, Naming
from ..inventory.patterns import Pattern
from ..inventory.places import Place, places_of
from . import checks, expand, fates, names, orientation, pins, rules, shards
from .answers import Answers
from .choose import Choice


def resolve(name: str, sources: Sequence[str], options: ReadOptions, known: Sequence[Dataset]) -> Layout:
    """The layout of these sources. Messages call them `name`."""
    patterns = [source for source in sources if is_pattern(source) and not os.path.lexists(source)]
    places = expand.with_outer_folders(places_of((source for source in sources if source not in patterns), options))
    if patterns:
        from . import matches

        places += [Place(text, options, pattern=Pattern(text, names.SPLIT_NAMES)) for text in dict.fromkeys(patterns)]
        return matches.layout_of(Inventory(places))
    inventory = Inventory(places, known)
    return decide(name, sources, inventory, expand.items_of(inventory), options)


def decide(name: str, sources: Sequence[str], inventory: Inventory, items: list[Item], options: ReadOptions) -> Layout:
    arrays = [item for item in items if isinstance(item, ArrayItem)]
    pinned, problems = pins.claims(arrays)
    claims, unclaimed = _claims(arrays, options)
    choice = Choice([*pinned, *claims], options.mixed_sizes)
    if not choice.images:
        choice.fill_labels_alone([claim for claim in choice.labels if _can_stand_alone(claim, options)])
    choice.filled, questions = orientation.settle(choice.filled)
    verdicts = fates.of_all(items, unclaimed, choice)
    problems += checks.problems(checks.Case(name, items, verdicts, choice, Answers(sources, items, choice)))
    kept = [
        *choice.filled.values(),
        *(claim for own in (*choice.copies.values(), *choice.rivals.values()) for claim in own),
    ]
    used = {claim.item for claim in kept}
    named_labels = (claim for claim in choice.labels if claim.basis > Basis.GUESS and not claim.has_images_beside)
    kept += [claim for claim in named_labels if choice.lacks_images(claim) and claim.item not in used]
    warnings = list(filter(None, map(pins.misnamed, choice.filled.values())))
    return Layout(inventory, items, verdicts, choice.filled, problems or questions, kept, warnings)


def _claims(arrays: Sequence[ArrayItem], options: ReadOptions) -> tuple[list[Claim], dict[ArrayItem, str]]:
    """The claim of each array or series of shards, and the reason for each array that has no claim."""
    claims, unclaimed = [], {}
    for parts in shards.series(arrays):
        role, basis, why = rules.find(shards.unnumbered(parts[0]))
        if role:
            claim = Claim(parts, Slot(names.split_of(parts[0].path) or NO_SPLIT, role), basis, why)
            claims.append(expand.with_options(pins.like_namesake(claim), options))
        else:
            unclaimed.update(dict.fromkeys(parts, why))
    return claims, unclaimed


def _can_stand_alone(labels: Claim, options: ReadOptions) -> bool:
    """Labels with no images are read only if the user asks for them, or names a file that is plainly labels."""
    item = labels.item
    if options.labels_suffice:
        return labels.basis > Basis.SHAPE
    is_plainly_labels = item.format == "idx" or rules.container_meaning(item).role == LABELS
    return item.naming is Naming.ADDRESSED or (item.naming is Naming.NAMED and is_plainly_labels)
