"""A split held in memory for training. Its pixels stay as they are stored, and are scaled as they are taken."""

import os
from typing import Any, Unpack

import numpy as np

from .. import catalog
from ..data import Array, Rows
from ..errors import DataError, UsageError
from ..ops.convert import open_for
from ..prepare.pipeline import Pipeline
from .keywords import Options, Request, Source
from .loader import Loader


class Label(np.ndarray[Any, Any]):
    """One label, as an array of no dimensions: with NumPy 2, MindSpore refuses any plain number.

    Like a number, and unlike other arrays, it can be counted in a `Counter` or used as a key.
    """

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.item())


class Dataset:
    """The items of one split, for a training loop. It takes the arguments of `load`.

    `dataset[i]` is an image and its label, and a slice or an array of indices gives a batch of them. With
    `augment`, each is a new variant. A source with no labels gives the images alone.
    """

    class_names: list[str]  # the name of each label
    mean: float | tuple[float, ...] | None  # what scale="standard" applies: for colour, one for each channel
    std: float | tuple[float, ...] | None

    def __init__(self, source: Source = catalog.DEFAULT, split: str | None = None, **options: Unpack[Options]) -> None:
        request = Request.of(source, split, {**options, "label_dtype": options.get("label_dtype") or "int64"})
        recipe = request.recipe
        if recipe.only == "labels":
            raise UsageError("a Dataset always has images", "get the labels alone from load")
        data = open_for(*request)
        pipeline = Pipeline(data, recipe, request.splits or [data.splits[0].name], request.reading.events)
        staged = pipeline.splits[pipeline.wanted[0]]
        if not staged.images:
            raise DataError(f"{data.source}: its {staged.name} split has no images", "choose another split")

        self._images = staged.images.read()
        self._labels = None if recipe.only == "images" else staged.labels
        # Variants differ in every epoch, so the statistics are those of the items themselves.
        pipeline.splits[staged.name] = staged._replace(images=Rows.of(self._images))
        standardisation = pipeline.measure()
        self._augmenter = pipeline.augmenter(staged)
        self._scaler = pipeline.scaler(staged, standardisation)
        # For each item, its row in the arrays. Indexing this gives every key NumPy's meaning.
        self._rows = np.arange(len(self._images)).repeat(recipe.copies if self._augmenter else 1)

        self.class_names = pipeline.source.name_list()
        self.mean, self.std = standardisation or (None, None)
        self._name = f"{staged.name} of {data.source}"
        self._seed = recipe.seed
        self._random = np.random.default_rng(options.get("seed"))
        self._random_process: int | None = os.getpid()

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<Dataset {self._name}: {len(self):,} images, {self._scaler.dtype} {self._scaler.item}>"

    def __getitem__(self, key: Any) -> Any:
        if hasattr(key, "__array__"):
            key = np.asarray(key)  # or NumPy would take a framework's tensor of one index for a number
        rows = self._rows[key]
        if rows.ndim > 1:
            raise IndexError("a Dataset takes a number, a slice or an array of one dimension")
        images, labels = self._take(rows.reshape(-1), self._own_random())
        if rows.ndim == 1:
            return images if labels is None else (images, labels)
        if labels is None:
            return images[0]
        return images[0], labels[0] if labels.ndim > 1 else labels.reshape(()).view(Label)

    def __getitems__(self, indices: list[int]) -> list[Any]:
        """The items one by one, but made in one go. PyTorch's DataLoader asks for a batch in this way."""
        images, labels = self._take(self._rows[indices], self._own_random())
        if labels is None:
            return list(images)
        # PyTorch makes an int64 tensor from Python's integers sooner than from NumPy's.
        plain_labels = labels.tolist() if labels.ndim == 1 and labels.dtype == np.int64 else labels
        return list(zip(images, plain_labels, strict=True))

    def __getstate__(self) -> dict[str, Any]:
        # Wherever a copy goes, it must not repeat the variants of the original.
        return {**self.__dict__, "_random_process": None}

    def batches(
        self,
        size: int = 64,
        *,
        shuffle: bool = False,
        seed: int | None = None,
        drop_last: bool = False,
        shard: tuple[int, int] = (0, 1),
    ) -> Loader:
        """A loader of `size` items at a time. Each pass over it has a new order, if shuffled, and new variants.

        `seed` decides both, and defaults to the dataset's. `drop_last` leaves out what does not fill a batch.
        `shard=(rank, count)` gives one of `count` processes its part of each pass.
        """
        seed = self._seed if seed is None else seed
        return Loader(self, size, shuffle=shuffle, seed=seed, drop_last=drop_last, shard=shard)

    def _own_random(self) -> np.random.Generator:
        """This process's generator. A worker starts its own from the system's entropy, so none repeats another."""
        if self._random_process != os.getpid():
            self._random = np.random.default_rng()
            self._random_process = os.getpid()
        return self._random

    def _take(self, rows: Array, random: np.random.Generator) -> tuple[Array, Array | None]:
        """Finished images and labels for these rows, in new arrays that the caller may change."""
        images = self._images.take(rows, axis=0)
        if self._augmenter:
            images = self._augmenter.vary(images, random)
        labels = None if self._labels is None else self._labels.take(rows, axis=0)
        return self._scaler.apply(images), labels
