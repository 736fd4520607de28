"""Why two files cannot be parts of one dataset. Only their entries are compared, never their content."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...prepare.selection import TRAINING_SPLITS
from .entries import Entry


def conflicts(new: Entry, old: Entry) -> Iterator[str]:
    """Each difference that rules out putting the two files in one folder."""
    for name in ("shape", "scale", "type", "orientation"):
        yield from _difference(f"image {name}", new.images.get(name), old.images.get(name))
    yield from _difference("label encoding", new.labels.get("encoding"), old.labels.get("encoding"))
    if new.labels and old.labels:
        yield from _class_conflicts(new.labels, old.labels)
    if new.split == old.split:
        yield from _item_conflicts(new.items, old.items)
    elif (
        is_train_and_val(new, old) and not have_different_training_sets(new, old) and (shared := new.taken & old.taken)
    ):
        yield f"{shared.bit_count():,} validation item(s) would also be training items"


def is_train_and_val(one: Entry, other: Entry) -> bool:
    splits = {one.split, other.split}
    return "val" in splits and not splits.isdisjoint(TRAINING_SPLITS)


def have_different_training_sets(new: Entry, old: Entry) -> bool:
    """Whether train and val come from two different training sets, whose items cannot be compared by number."""
    origins = {new.items.get("training"), old.items.get("training")}
    return is_train_and_val(new, old) and None not in origins and len(origins) == 2


def _difference(what: str, new: object, old: object) -> Iterator[str]:
    if None not in (new, old) and new != old:
        yield f"the {what} is {old} in the old file, and {new} in the new one"


def _class_conflicts(new: Mapping[str, Any], old: Mapping[str, Any]) -> Iterator[str]:
    new_choice, old_choice = (", ".join(own.get("chosen") or ["all classes"]) for own in (new, old))
    yield from _difference("choice of classes", new_choice, old_choice)
    for label, name in new["names"].items():
        yield from _difference(f"class with the label {label}", name, old.get("names", {}).get(label))


def _item_conflicts(new: Mapping[str, Any], old: Mapping[str, Any]) -> Iterator[str]:
    yield from _difference("number of items", new["count"], old.get("count"))
    # Two sources may hold the same items at different positions. Their labels show that, if they have labels.
    compares_positions = new["from"] == old.get("from") or not new["labels"]
    if compares_positions and new["order"] != old.get("order"):
        yield "they have different items, or the same items in a different order"
    if new["labels"] != old.get("labels"):
        yield "they do not come from the same items of one source"
