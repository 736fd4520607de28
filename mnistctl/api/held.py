"""A split held in memory. Its pixels stay as they are stored, and are prepared each time that they are taken."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data import Array, Data, OneHot, Rows
from ..errors import DataError, Kind, UsageError
from ..prepare.pipeline import Pipeline
from ..prepare.scaling import Scaler, Standardisation
from .request import Request

if TYPE_CHECKING:
    from ..prepare.augment import Augmenter

Transform = Callable[[Any], Any]


@dataclass(frozen=True)
class HeldSplit:
    """The arrays and the steps that a dataset shares with its subsets."""

    name: str  # for display
    images: Array  # it may have more images than the split, if it is mapped from the cache
    rows: Array  # where each item is in `images`
    labels: Array | None
    one_hot: OneHot | None
    class_names: list[str]
    standardisation: Standardisation | None
    scaler: Scaler
    augmenter: "Augmenter | None"
    copies: int
    is_training: bool

    def take(self, items: Array, random: Any) -> tuple[Array, Array | None]:
        """The finished images and labels, in new arrays. `random` is a generator or a seed for the augmentation."""
        images = self.images.take(self.rows[items], axis=0)
        if self.augmenter:
            images = self.augmenter.augment(images, np.random.default_rng(random))
        return self.scaler.apply(images), self.take_labels(items)

    def take_labels(self, items: Array) -> Array | None:
        if self.labels is None:
            return None
        labels = self.labels.take(items, axis=0)
        return self.one_hot.encode(labels) if self.one_hot else labels

    def __getstate__(self) -> dict[str, Any]:
        """A pickle gets only the split's own images, and not all that the cache has."""
        return {**self.__dict__, "images": self.images[self.rows], "rows": np.arange(len(self.rows))}


def hold(request: Request, data: Data, wanted: list[str], for_pil: bool) -> Iterator[tuple[str, HeldSplit]]:
    """Read the `wanted` splits, or all that have images. `for_pil` gives bytes with the channels last."""
    recipe = replace(request.recipe, label_dtype=request.recipe.label_dtype or "int64")
    if recipe.only == "labels":
        raise UsageError("a Dataset always has images", "get the labels alone from load")
    if for_pil:
        if recipe.scale or recipe.shape or recipe.dtype:
            message = "transform= gets a PIL image, so it cannot be combined with --scale, --shape or --dtype"
            raise UsageError(message, "do those steps in the transform")
        recipe = replace(recipe, scale="byte", shape="hwc")

    pipeline = Pipeline(data, recipe, wanted, request.reading.events)
    staged = {name: pipeline.staged[name] for name in pipeline.wanted}
    arrays = {name: _in_memory(pipeline, name) for name, own in staged.items() if own.split.images}
    if not arrays:
        message = f"{data.source}: its {' and '.join(staged)} split has no images"
        raise DataError(message, "choose another split", Kind.MISSING)
    in_memory = {name: Rows.of(images).take(np.sort(rows)) for name, (images, rows) in arrays.items()}
    standardisation = pipeline.standardisation(in_memory.get(pipeline.training or ""))

    for name, (images, rows) in arrays.items():
        augmenter = pipeline.augmenter(staged[name])
        held = HeldSplit(
            name=f"{name} of {data.source}",
            images=images,
            rows=rows,
            labels=None if recipe.only == "images" else staged[name].split.labels,
            one_hot=staged[name].split.one_hot,
            class_names=pipeline.source.name_list(),
            standardisation=standardisation,
            scaler=pipeline.scaler(staged[name], standardisation),
            augmenter=augmenter,
            copies=recipe.copies if augmenter else 1,
            is_training=name == pipeline.training,
        )
        yield name, held


def _in_memory(pipeline: Pipeline, name: str) -> tuple[Array, Array]:
    """A split's staged images, and the row of each item. They are shared with the cache if no pixel has moved."""
    staged = pipeline.staged[name].split.images
    selection = pipeline.selections[name]
    assert staged and selection.split.images
    if pipeline.keeps_pixels(name) and (shared := selection.split.images.shared()) is not None:
        return shared.reshape(len(shared), *staged.item), selection.positions
    return staged.read(), np.arange(len(staged))
