"""The steps of preparation, in their one order:

    index, classes, val, shuffle, per-class or limit, relabel,
    as-mnist, resize, pad, channels, augment, binarize, scale, shape, types

`Pipeline` does the steps whose result is fixed, and hands out the others as objects that work on a block.
`prepare` applies those once, for a file or an array. A training loop applies them anew to each batch.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ..data import Data, Rows, Split
from ..errors import UsageError
from ..events import Events
from . import images, labels, scaling, selection
from .recipe import Recipe
from .scaling import Scaler, Standardisation

if TYPE_CHECKING:
    from .augment import Augmenter


class Staged(NamedTuple):
    """A split after the fixed steps. Its labels are final. Its images are neither augmented nor scaled."""

    split: Split
    channel_axis: int | None  # of a block of its images


class Prepared(NamedTuple):
    data: Data
    standardisation: Standardisation | None  # what was applied
    selections: dict[str, selection.Selection]  # which of the source's items each split has
    classes: list[int] | None  # what --classes chose, as the source's labels


class Pipeline:
    """A recipe, worked out for one source. Images stay unread until something iterates over them."""

    def __init__(self, data: Data, recipe: Recipe, wanted: Collection[str], events: Events, epoch: int = 0) -> None:
        """Stage the `wanted` splits (all, if none are given), and the training split if it has to be measured."""
        if recipe.sets_size:
            data = _with_same_depth(data)
        # The pixel scale, the channels and the classes are found from every split, so --split cannot change them.
        whole = replace(data, splits=data.whole or data.splits)
        self.classes = labels.numbers_of(recipe.classes, whole) if recipe.classes else None
        self._recipe = replace(recipe, classes=tuple(self.classes or ()) or None)
        self._events = events
        self._maximum = scaling.find_maximum(whole, recipe, events)
        self._channels = _channels(whole, recipe)

        self.selections = selection.select(data, self._recipe, wanted, events, epoch)
        self._old_classes = None
        if recipe.relabel:
            self._old_classes = self.classes or labels.classes_to_relabel(whole)
            whole = labels.renamed(whole, self._old_classes)
        self.source = whole
        self.staged = {name: self._stage(name, chosen) for name, chosen in self.selections.items()}
        self.wanted = [name for name in self.staged if not wanted or name in wanted]
        self.training = selection.training_name(self.staged)

        has_training_images = any(split.images for split in data.splits if split.name in selection.TRAINING_SPLITS)
        if recipe.augment and not has_training_images:
            events.warn("--augment changes only training images, and there are none here")

    def _stage(self, name: str, chosen: selection.Selection) -> Staged:
        split, indices = chosen
        rows, channel_axis = split.images, None
        if rows:
            where = self.source.source if split.name == "data" else f"{self.source.source} ({split.name})"
            rows, channel_axis = images.transform(rows, indices, self._recipe, self._channels, where)
            if self._recipe.augment and self._recipe.scale and self._maximum == 1 and "int" in rows.dtype:
                rows = rows.map(lambda block: block, dtype="float32")  # integers have no values between 0 and 1

        labelled = Split(name, None, split.labels)
        if indices is not None:
            labelled = labelled.take(indices)
        if self._old_classes is not None:
            labelled = labels.renumbered(labelled, self._old_classes)
        labelled = labels.encoded(labelled, self._recipe, self.source)
        return Staged(replace(labelled, images=rows), channel_axis)

    def keeps_pixels(self, name: str) -> bool:
        """Whether each staged image of a split is the source's image, with at most an added axis of length 1."""
        staged, stored = self.staged[name].split.images, self.selections[name].split.images
        if not (staged and stored) or self._recipe.as_mnist or self._recipe.resize:
            return False
        return [size for size in staged.item if size != 1] == list(stored.item)

    def augmenter(self, staged: Staged) -> "Augmenter | None":
        """What augments the split's images, if it is the training split and the recipe asks for that."""
        rows = staged.split.images
        if not (self._recipe.augment and rows and staged.split.name == self.training):
            return None
        from .augment import Augmenter

        return Augmenter(self._recipe.augment, self._maximum, rows.item, staged.channel_axis)

    def standardisation(self, in_memory: Rows | None = None) -> Standardisation | None:
        """The mean and std to apply, if the recipe standardises. They are measured before augmentation.

        `in_memory` is the staged training images, if the caller has read them already.
        """
        if self._recipe.mean and self._recipe.std:
            if self._maximum == 255 and max(*self._recipe.mean, *self._recipe.std) > 1:
                raise UsageError("--mean and --std are on the 0-1 scale, but a value is above 1", "divide them by 255")
            return scaling.given_standardisation(self._recipe.mean, self._recipe.std)
        if not self._recipe.measures:
            return None
        source = self.source.source
        training = self.staged.get(self.training or "")
        if training is None or not training.split.images or not training.split.count:
            raise UsageError(
                f"--scale standard measures the training images, and {source} has none",
                "add the training files to the sources, or give --mean and --std",
            )
        rows = in_memory or training.split.images
        found = scaling.measure(rows, training.channel_axis, self._recipe, self._maximum, source)
        pixel = "x / 255" if self._maximum == 255 else "x"
        self._events.note(f"standardised as ({pixel} - mean) / std, with mean {found.mean!r} and std {found.std!r}")
        return found

    def scaler(self, staged: Staged, standardisation: Standardisation | None) -> Scaler:
        """What gives blocks of the split's images their final values."""
        assert staged.split.images
        return Scaler(self._recipe, self._maximum, standardisation, staged.split.images, staged.channel_axis)


def prepare(data: Data, recipe: Recipe, wanted: Collection[str], events: Events, epoch: int = 0) -> Prepared:
    """The `wanted` splits (all, if none are given) as the recipe says, with their images still lazy.

    An `epoch` above 0 gives the same items in another order.
    """
    pipeline = Pipeline(data, recipe, wanted, events, epoch)
    standardisation = pipeline.standardisation()
    finished = []
    for name in pipeline.wanted:
        staged = pipeline.staged[name]
        split = staged.split
        if (augmenter := pipeline.augmenter(staged)) and split.images:
            augmented = augmenter.augment_all(split.images, recipe.copies, recipe.seed)
            repeated = None if split.labels is None else split.labels.repeat(recipe.copies, axis=0)
            split = replace(split, images=augmented, labels=repeated)
        rows = split.images and pipeline.scaler(staged, standardisation).apply_to_all(split.images)
        finished.append(_only(replace(split, images=rows), recipe.only, data.source))
    selections = {name: pipeline.selections[name] for name in pipeline.wanted}
    return Prepared(replace(pipeline.source, splits=tuple(finished)), standardisation, selections, pipeline.classes)


def _with_same_depth(data: Data) -> Data:
    splits = [
        replace(split, images=split.images and images.same_depth(split.images, data.source)) for split in data.splits
    ]
    return replace(data, splits=tuple(splits))


def _channels(whole: Data, recipe: Recipe) -> int | None:
    """How many channels the images are to have, or None if they keep their own."""
    if recipe.channels or recipe.as_mnist or not recipe.resize:
        return recipe.channels
    return images.common_channels([split.images for split in whole.splits if split.images])


def _only(split: Split, role: str | None, source: str) -> Split:
    """The split with just its images or its labels, if one of them is asked for."""
    if role is None:
        return split
    kept = replace(split, labels=None) if role == "images" else replace(split, images=None)
    if kept.images is None and kept.labels is None:
        raise UsageError(f"{source}: its {split.name} split has no {role}", "choose another with --split")
    return kept
