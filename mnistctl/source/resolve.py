"""The second step of opening a source, and the only one that decides: from items to a layout.

Rules make claims, `choose` fills each slot with the best, and whatever is left is explained here.
It opens no file, but it may ask an item for a sample of its values, or for its content.
"""

from collections.abc import Sequence

from ..errors import DataError, Error, Kind
from ..formats import ReadOptions
from ..layout import IMAGES, LABELS, Slot
from . import declared, doubts, names, rules, shapes, shards, unrelated
from .choose import Choice
from .item import Item, Naming
from .layout import Basis, Claim, Fate, Layout, Problem, Verdict


def resolve(source: str, items: Sequence[Item], options: ReadOptions) -> Layout:
    """`source` is what the user gave, for messages."""
    candidates, broken_series = shards.join(items)
    pinned, problems = declared.pinned_claims(candidates)
    choice = Choice([*pinned, *_claims(candidates)], candidates, options)
    problems += choice.problems
    problems += doubts.problems(choice.filled, axes_were_given=bool(options.axes))
    problems += [problem for item, problem in broken_series.items() if item in choice.verdicts]
    verdicts = {piece: verdict for item, verdict in choice.verdicts.items() for piece in item.pieces}
    known = _known(choice)
    for item in candidates:
        if item.pieces[0] not in verdicts:
            verdict, problem = _explain(item, choice, known, source)
            verdicts.update(dict.fromkeys(item.pieces, verdict))
            problems += [problem] if problem else []
    # A file that cannot be read is often the cause of the other problems, so it comes first.
    problems.sort(key=lambda problem: not any(item.error for item in problem.items))
    if not choice.filled and not problems:
        problems.append(_nothing_found(source, items, verdicts))
    return Layout(items, verdicts, choice.filled, problems, choice.standing)


def _claims(items: Sequence[Item]) -> list[Claim]:
    claims = list(filter(None, map(rules.claim, items)))
    splits = rules.splits_by_position(claims)
    return [
        claim._replace(slot=Slot(splits[claim.item], claim.slot.role), basis=Basis.GUESS, why="its place in the list")
        if claim.item in splits
        else claim
        for claim in claims
    ]


def _known(choice: Choice) -> unrelated.Known:
    images = [claim for claim in choice.filled.values() if claim.slot.role == IMAGES]
    return unrelated.Known(
        image_sizes={shapes.image_size(claim.item, claim.binding.axes) for claim in images},
        counts={shapes.image_count(claim.item, claim.binding.axes) for claim in images},
        is_sure=any(map(choice.is_sure, images)),
    )


def _explain(item: Item, choice: Choice, known: unrelated.Known, source: str) -> tuple[Verdict, Problem | None]:
    """The fate of an item that fills no slot, and the problem if it must stop the command."""
    if item.duplicate_of:
        return Verdict(Fate.COPY, f"the same as {item.duplicate_of}"), None
    if error := _fatal_error(item, choice):
        return Verdict(Fate.UNEXPLAINED, _without_address(error, item)), Problem(error, (item,))
    why_unrelated = unrelated.reason(item, known) if item.naming is Naming.FOUND or item.row_set else None
    if why_unrelated:
        return Verdict(Fate.UNRELATED, _without_address(item.error, item) if item.error else why_unrelated), None
    if item.error:
        return Verdict(Fate.UNEXPLAINED, _without_address(item.error, item)), None
    if original := choice.original_of(item):
        return Verdict(Fate.COPY, f"the same as {original.item.address}", original.slot), None
    slot = _fitting_slot(item, choice, known)
    if slot is None:
        return Verdict(Fate.UNEXPLAINED, choice.reasons.get(item, "nothing says what it is")), None
    holder = choice.filled.get(slot)
    if (holder and holder.basis > Basis.GUESS) or rules.is_prediction(item) or _is_stray_handful(item):
        why = f"it could be the {slot}, but {holder.item.address} is" if holder else f"it could be {slot.role}"
        return Verdict(Fate.UNEXPLAINED, why), None
    return Verdict(Fate.UNEXPLAINED, f"it could be the {slot}"), _unclear(item, slot, holder, source)


def _without_address(error: Error, item: Item) -> str:
    return (
        error.message.removeprefix(item.entry.name if item.entry else item.address)
        .removeprefix(f":{item.key}")
        .lstrip(": ")
    )


def _fatal_error(item: Item, choice: Choice) -> Error | None:
    """The error of an item that was named by the user, or whose name says that the dataset needs it."""
    if not item.error:
        return _swap_error(item)
    if item.naming is not Naming.FOUND and (not item.row_set or item.role == IMAGES):
        return item.error
    if not item.path or rules.is_prediction(item) or rules.is_model_part(item):
        return None
    if item.row_set:
        is_figure = item.row_set.pictures and not item.row_set.has_labels and not item.meaning.split
        return item.error if item.role in (IMAGES, LABELS) and not is_figure else None
    name, kind = item.path[-1], item.error.kind
    if names.is_idx(name):
        return item.error
    if names.is_picture(name) or kind == Kind.NOT_DATA:
        return None
    own = names.meaning(name)
    if kind == Kind.UNSUPPORTED:
        lacks_labels = any(Slot(slot.split, LABELS) not in choice.filled for slot in choice.filled)
        return item.error if own.role == LABELS and own.is_conventional and lacks_labels else None
    is_data = bool(item.key or item.format) or names.has_data_extension(name) or kind == Kind.UNREADABLE
    return item.error if is_data and (own.split or own.role or own.is_conventional) else None


def _swap_error(item: Item) -> Error | None:
    """An array that is conventionally named for one role, and has the shape of the other."""
    role = item.meaning.role
    if not item.rows or item.row_set or item.pin or not role or not item.meaning.is_conventional:
        return None
    if rules.has_rank_for(item, role):
        return None
    return DataError(
        f"{item.address}: named as {role}, but holds {LABELS if role == IMAGES else IMAGES}, of shape {item.shape}",
        "were the images and the labels swapped? Give each its own name back",
        Kind.MISMATCH,
    )


def _fitting_slot(item: Item, choice: Choice, known: unrelated.Known) -> Slot | None:
    """The slot of its own split that an item fits, if any."""
    split = item.meaning.split or choice.split_of_row_set(item) or rules.NO_SPLIT
    has_named_splits = any(slot.split != rules.NO_SPLIT for slot in choice.filled)
    images = choice.filled.get(Slot(split, IMAGES))
    if split == rules.NO_SPLIT and has_named_splits and not images:
        return _unlabelled_split_beside(item, choice)
    if shapes.could_be_images(item):
        fits = not known.image_sizes or shapes.image_size(item, None) in known.image_sizes
        return Slot(split, IMAGES) if fits else None
    if not images or not shapes.could_be_labels(item):
        return None
    if item.row_set and item.row_set.has_images and not choice.shares_rows(item, images):
        return None  # these are the labels of other images
    fits = shapes.image_count(images.item, images.binding.axes) in shapes.label_counts(item)
    return Slot(split, LABELS) if fits else None


def _unlabelled_split_beside(item: Item, choice: Choice) -> Slot | None:
    """An array that names no split is still taken to belong to one, if that is in its file and lacks its labels."""
    for slot, images in choice.filled.items():
        labels = Slot(slot.split, LABELS)
        if labels in choice.filled or images.item.path[:-1] != item.path[:-1] or images.item.files != item.files:
            continue
        if shapes.could_be_labels(item) and shapes.image_count(images.item, images.binding.axes) in shapes.label_counts(
            item
        ):
            return labels
    return None


def _is_stray_handful(item: Item) -> bool:
    """A few pictures with no labels, lying beside the data, are most often examples of it."""
    row_set = item.row_set
    if not row_set or not row_set.pictures or row_set.has_labels:
        return False
    return len(row_set.pictures) < rules.FEW_PICTURES and item.is_pictures and item.role == IMAGES


def _unclear(item: Item, slot: Slot, holder: Claim | None, source: str) -> Problem:
    if holder:
        message = f"{holder.item.address} and {item.address} could each be the {slot}"
    else:
        message = f"{item.address} could be the {slot}, but nothing says that it is"
    hint = f"see: mnistctl inspect {source}; then give the addresses that you mean as sources, or write a dataset file"
    if item.row_set and item.entry and slot.role == LABELS:
        hint = f"if it is, add --label-column {item.path[-1]}; or {hint}"
    return Problem(DataError(message, hint, Kind.AMBIGUOUS), (item,))


def _nothing_found(source: str, items: Sequence[Item], verdicts: dict[Item, Verdict]) -> Problem:
    """The most telling reason: that of a file that may hold data, else that of one with a data file's name."""
    failed = [item for item in items if item.error and item.path]
    for item in failed:
        if item.error and verdicts[item].fate is Fate.UNEXPLAINED:
            return Problem(item.error, (item,))
    for item in failed:
        if item.error and names.has_data_extension(item.path[-1]):
            return Problem(item.error, (item,))
    hint = f"see what is there: mnistctl inspect {source}"
    return Problem(DataError(f"{source}: holds no images or labels", hint, Kind.MISSING))
