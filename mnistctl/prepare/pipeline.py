"""The steps of preparation, in their one order:

    index, classes, val, shuffle, per-class or limit, relabel,
    as-mnist, resize, pad, channels, augment, binarize, scale, shape, types

`Pipeline` does the steps whose result is fixed, and hands out the others as objects that work on a block.
`prepare` applies those once, for a file or an array. A training loop applies them anew to each batch.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ..data import Array, Data, Rows, Split
from ..errors import UsageError
from ..events import Events
from . import images, labels, scaling, selection
from .recipe import Recipe
from .scaling import Scaler, Standardisation

if TYPE_CHECKING:
    from .augment import Augmenter


class Staged(NamedTuple):
    """A split after the fixed steps. Its labels are final; its images are neither augmented nor scaled."""

    name: str
    images: Rows | None
    labels: Array | None
    channel_axis: int | None  # of a block of its images
    indices: Array | None  # where its items are in the source's split, unless it has them all in order


class Prepared(NamedTuple):
    data: Data
    standardisation: Standardisation | None  # what was applied


class Pipeline:
    """A recipe, worked out for one source. Images stay unread until something iterates over them."""

    def __init__(self, data: Data, recipe: Recipe, wanted: Collection[str], events: Events) -> None:
        """Stage the `wanted` splits (all, if none are given), and the training split if its statistics count."""
        if recipe.sets_size:
            data = _with_same_depth(data)
        self._recipe = recipe
        self._events = events
        # White, the channels and the classes are found from every split, so that --split cannot change them.
        whole = replace(data, splits=data.whole or data.splits)
        self._white = scaling.find_white(whole, recipe, events)
        self._channels = _channels(whole, recipe)

        selections = selection.select(data, recipe, wanted, events)
        self._old_classes = None
        if recipe.relabel:
            self._old_classes = list(dict.fromkeys(recipe.classes or labels.known_classes(whole)))
            whole = labels.renamed(whole, self._old_classes)
        self.source = whole
        self.splits = {name: self._stage(name, chosen) for name, chosen in selections.items()}
        self.wanted = [name for name in self.splits if not wanted or name in wanted]
        self.training = selection.training_name(self.splits)

        has_training_images = any(split.images for split in data.splits if split.name in selection.TRAINING_SPLITS)
        if recipe.augment and not has_training_images:
            events.warn("--augment changes only training images, and there are none here")

    def _stage(self, name: str, chosen: selection.Selection) -> Staged:
        split, indices = chosen
        rows, channel_axis = split.images, None
        if rows:
            where = self.source.source if split.name == "data" else f"{self.source.source} ({split.name})"
            rows, channel_axis = images.transform(rows, indices, self._recipe, self._channels, where)

        labelled = Split(name, None, split.labels)
        if indices is not None:
            labelled = labelled.take(indices)
        if self._old_classes is not None:
            labelled = labels.renumbered(labelled, self._old_classes)
        return Staged(name, rows, labels.encode(labelled, self._recipe, self.source), channel_axis, indices)

    def augmenter(self, split: Staged) -> "Augmenter | None":
        """What makes variants of the split's images, if it is the training split and the recipe asks for them."""
        if not (self._recipe.augment and split.images and split.name == self.training):
            return None
        from .augment import Augmenter

        return Augmenter(self._recipe.augment, self._white, split.images.item, split.channel_axis)

    def measure(self) -> Standardisation | None:
        """The statistics of the training split as it now stands in `splits`, if the recipe standardises."""
        if self._recipe.scale != "standard":
            return None
        source = self.source.source
        training = self.splits.get(self.training or "")
        if training is None or not training.images or not len(training.images):
            raise UsageError(
                f"--scale standard takes its statistics from training images, and {source} has none",
                "add the training files to the sources, or use --scale unit",
            )
        found = scaling.measure(training.images, training.channel_axis, self._recipe, self._white, source)
        pixel = "x / 255" if self._white == 255 else "x"
        self._events.note(f"standardised as ({pixel} - mean) / std, with mean {found.mean!r} and std {found.std!r}")
        return found

    def scaler(self, split: Staged, standardisation: Standardisation | None) -> Scaler:
        """What gives blocks of the split's images their final values."""
        assert split.images
        return Scaler(self._recipe, self._white, standardisation, split.images, split.channel_axis)


def prepare(data: Data, recipe: Recipe, wanted: Collection[str], events: Events) -> Prepared:
    """The `wanted` splits (all, if none are given) as the recipe says, with their images still lazy."""
    pipeline = Pipeline(data, recipe, wanted, events)
    for name, split in pipeline.splits.items():
        augmenter = pipeline.augmenter(split)
        if augmenter and split.images:
            variants = augmenter.vary_all(split.images, recipe.copies, recipe.seed)
            repeated = None if split.labels is None else split.labels.repeat(recipe.copies, axis=0)
            pipeline.splits[name] = split._replace(images=variants, labels=repeated)

    standardisation = pipeline.measure()
    finished = []
    for name in pipeline.wanted:
        split = pipeline.splits[name]
        rows = split.images and pipeline.scaler(split, standardisation).apply_to_all(split.images)
        finished.append(_only(Split(name, rows, split.labels), recipe.only, data.source))
    return Prepared(replace(pipeline.source, splits=tuple(finished)), standardisation)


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
