"""Choosing the images that `show` draws."""

from typing import NamedTuple

from ..data import Array, Data, Split
from ..errors import UsageError
from ..events import Events
from ..prepare.pipeline import prepare
from ..prepare.recipe import Recipe
from ..prepare.selection import TRAINING_SPLITS

MAX_IMAGES = 10_000


class Caption(NamedTuple):
    """What is known about one of the images."""

    item: int  # the index in the source's split
    label: int | None
    class_name: str  # empty if the class has no name but its number

    @property
    def numbers(self) -> str:
        """The index and the label, without the class name."""
        return f"#{self.item}" if self.label is None else f"#{self.item}: {self.label}"


def choose(data: Data, split: Split, recipe: Recipe, events: Events) -> tuple[Array, list[Caption]]:
    """The images of a split that the recipe selects. They are augmented as `convert` would augment them."""
    # A few images are sure to lack some classes, so the pipeline's warnings are not passed on.
    prepared = prepare(data, recipe, [split.name], Events())
    rows = prepared.data.splits[0].images
    if not rows:
        raise UsageError(f"{data.source} has no {split.name} images to show")
    if recipe.augment and split.name not in TRAINING_SPLITS:
        events.warn(f"--augment changes only training images, so these {split.name} images are not augmented")
    if not 0 < len(rows) <= MAX_IMAGES:
        raise UsageError(
            f"{len(rows):,} images match, but show draws from 1 to {MAX_IMAGES:,}",
            "choose images with --limit, --index or --classes",
        )

    indices = prepared.selections[split.name].positions
    captions = []
    for index in indices.repeat(len(rows) // len(indices)).tolist():
        label = None if split.classes is None else split.classes[index].item()
        name = "" if label is None else data.class_names.get(label, "")
        captions.append(Caption(index, label, "" if name == str(label) else name))
    return rows.read(), captions
