"""`Dataset` and `splits`: data for a training loop.

A subset is a list of positions in the dataset that it was taken from, and asks that dataset for its items.
So a subset shares the pixels, and a subclass's `__getitem__` always sees its own positions.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from .. import catalog
from ..data import Array
from ..errors import UsageError
from ..prepare.recipe import MAX_SEED
from . import parts, randomness
from .held import HeldSplit, Transform, hold
from .items import as_pil, collated, single_label
from .keywords import Options, Source, lists_options, number
from .loader import Epochs, Loader
from .messages import with_python_errors
from .request import Request

# Small batches are made together, up to this many pixel values, so that they share NumPy's overheads.
# More would not fit the processor's cache.
GROUP_VALUES = 100 * 32 * 32


@lists_options
@with_python_errors
def splits(
    source: Source = catalog.DEFAULT,
    *,
    transform: Transform | None = None,
    train_transform: Transform | None = None,
    target_transform: Transform | None = None,
    **options: Unpack[Options],
) -> dict[str, "Dataset"]:
    """A `Dataset` for each split of the source, such as `train`, `val` and `test`.

    The datasets share no item. They have the same class numbers, mean and std. `val=5000` makes a validation split.
    """
    request = Request.of(source, options)
    datasets = {}
    for name, held in hold(request, request.open(), [], bool(transform or train_transform)):
        datasets[name] = Dataset.__new__(Dataset)
        datasets[name]._set_up(held, request, options, transform, train_transform, target_transform)
    return datasets


@lists_options
class Dataset:
    """The items of one split, for a training loop. To get several splits, use `splits`.

    `dataset[i]` is an image and its label. A slice or an array of indices gives a batch. With `augment`, the image
    is augmented anew each time. A source with no labels gives the images alone.

    `transform` gets each image as a PIL image, and `target_transform` gets each label, as in torchvision.
    `train_transform` replaces `transform` for training items.
    """

    class_names: list[str]  # the name of each label
    mean: float | tuple[float, ...] | None  # what scale="standard" applies: for colour, one for each channel
    std: float | tuple[float, ...] | None

    @with_python_errors
    def __init__(
        self,
        source: Source = catalog.DEFAULT,
        split: str | None = None,
        *,
        transform: Transform | None = None,
        train_transform: Transform | None = None,
        target_transform: Transform | None = None,
        **options: Unpack[Options],
    ) -> None:
        request = Request.of(source, options)
        data, name = request.open_one(split)
        [(_, held)] = hold(request, data, [name], bool(transform or train_transform))
        self._set_up(held, request, options, transform, train_transform, target_transform)

    def _set_up(
        self,
        held: HeldSplit,
        request: Request,
        options: Options,
        transform: Transform | None,
        train_transform: Transform | None,
        target_transform: Transform | None,
    ) -> None:
        self._held = held
        self.class_names = list(held.class_names)
        self.mean, self.std = held.standardisation or (None, None)
        self._gives_pil = bool(transform or train_transform)
        self._image_transform = train_transform if train_transform and held.is_training else transform
        self._val_transform = transform
        self._label_transform = target_transform
        # For each position, its original item. Indexing this array gives every key NumPy's meaning.
        self._originals = np.arange(len(held.rows)).repeat(held.copies)
        self._randomness = randomness.Randomness(None if options.get("seed") is None else request.recipe.seed)
        self._epochs = Epochs(request.recipe.seed)

    def __len__(self) -> int:
        return len(self._originals)

    def __repr__(self) -> str:
        scaler = self._held.scaler
        return f"<Dataset {self._held.name}: {len(self):,} images, {scaler.dtype} {scaler.item}>"

    def _repr_html_(self) -> str:
        from .notebook import html_of

        return html_of(self._held, self._originals)

    @property
    def labels(self) -> Array | Any:
        """All the labels, as a read-only array, before any `target_transform`. None if the source has no labels."""
        return self._read_only_labels

    @cached_property
    def _read_only_labels(self) -> Array | None:
        labels = self._find_labels()
        if labels is not None:
            labels.flags.writeable = False
        return labels

    def _find_labels(self) -> Array | None:
        return self._held.take_labels(self._originals)

    def __setattr__(self, name: str, value: Any) -> None:
        # torchvision's datasets react to these attributes. Here, setting one would silently do nothing.
        if name in ("transform", "target_transform", "targets", "data") and type(self) in (Dataset, _Subset):
            raise AttributeError(f"{name} cannot be set; make a new Dataset with transform=, or from (images, labels)")
        super().__setattr__(name, value)

    # Taking items

    def __getitem__(self, key: Any) -> Any:
        if hasattr(key, "__array__"):
            key = np.asarray(key)  # or NumPy would take a framework's tensor of one index for a number
        originals = self._originals[key]
        if originals.ndim > 1:
            raise IndexError("a Dataset takes a number, a slice or an array of one dimension")
        if originals.ndim == 0:
            return self._finished_items(originals.reshape(1))[0]
        if self._has_transforms:
            return collated(self._finished_items(originals))
        images, labels = self._take(originals)
        return images if labels is None else (images, labels)

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        """The items one by one, but made together. PyTorch's DataLoader asks for a batch in this way."""
        if self._is_custom:
            return [self[index] for index in indices]
        images, labels = self._take(self._originals[indices])
        if labels is None:
            return list(images)
        # PyTorch makes an int64 tensor faster from Python's integers than from NumPy's.
        plain_labels = labels.tolist() if labels.ndim == 1 and labels.dtype == np.int64 else labels
        return list(zip(images, plain_labels, strict=True))

    @property
    def _has_transforms(self) -> bool:
        return self._gives_pil or self._label_transform is not None

    @property
    def _is_custom(self) -> bool:
        """Whether the user's code makes the items, so that they have to be made one at a time."""
        return self._has_transforms or type(self).__getitem__ is not Dataset.__getitem__

    @property
    def _varies(self) -> bool:
        """Whether an item may differ from one epoch to the next."""
        return bool(self._held.augmenter) or self._is_custom

    def _take(self, originals: Array) -> tuple[Array, Array | None]:
        return self._held.take(originals, self._held.augmenter and self._randomness.generator())

    def _finished_items(self, originals: Array) -> list[Any]:
        images, labels = self._take(originals)
        items = []
        for position, array in enumerate(images):
            image = _applied(self._image_transform, as_pil(array)) if self._gives_pil else array
            if labels is None:
                items.append(image)
            else:
                items.append((image, _applied(self._label_transform, single_label(labels, position))))
        return items

    # Loaders

    def batches(
        self,
        size: int = 64,
        *,
        shuffle: bool = False,
        seed: int | None = None,
        epoch: int | None = None,
        drop_last: bool = False,
        shard: tuple[int, int] = (0, 1),
    ) -> Loader:
        """A loader of `size` items at a time. Each epoch has a new order, if shuffled, and new augmented images.

        The loader goes on from the epochs that this dataset's loaders have started. With its own `seed`, it starts
        at epoch 0. `epoch` sets where it starts. `drop_last` leaves out the items that do not fill a batch.
        `shard=(rank, count)` gives one of `count` processes its part of each epoch.
        """
        return Loader(self, size, shuffle=shuffle, seed=seed, epoch=epoch, drop_last=drop_last, shard=shard)

    def _batches_at_once(self, size: int) -> int:
        return 1 if self._is_custom else max(1, GROUP_VALUES // (size * math.prod(self._held.scaler.item)))

    def _make_batches(self, positions: Array, bounds: list[int], seed: list[int]) -> list[Any]:
        """The batches that `bounds` cuts these positions into."""
        if self._is_custom:
            previous = randomness.of_loader.set(np.random.default_rng(seed))
            try:
                return [collated([self[position] for position in positions.tolist()])]
            finally:
                randomness.of_loader.reset(previous)
        images, labels = self._held.take(self._originals[positions], seed)
        batches = map(slice, bounds, bounds[1:])
        return [images[batch] if labels is None else (images[batch], labels[batch]) for batch in batches]

    # Subsets

    def subset(self, indices: Any) -> "Dataset":
        """A `Dataset` of these items. `indices` is a list, a slice or a boolean mask.

        With `copies`, the indices count the original items, and each item brings all its copies.
        """
        positions = self._positions_by_item()
        key = indices if isinstance(indices, slice) else np.asarray(indices)
        if isinstance(key, np.ndarray):
            if key.ndim != 1:
                raise IndexError("a subset takes a list, a slice or a boolean mask")
            if key.dtype == bool and len(key) == len(self):
                key = key[positions[:, 0]]
            key = key if key.size else key.astype(np.intp)
        return _Subset(self, positions[key].reshape(-1))

    def folds(self, count: int = 5, seed: int = 0) -> list[tuple["Dataset", "Dataset"]]:
        """Stratified `(train, val)` pairs for cross-validation. The validation part is not augmented."""
        classes = self._classes()
        count = number("count", count, 2, len(classes))
        fold_of = parts.stratified(classes, count, number("seed", seed, 0, MAX_SEED))
        positions, plain = self._positions_by_item(), self._for_validation()
        return [
            (_Subset(self, positions[fold_of != fold].reshape(-1)), _Subset(plain, positions[fold_of == fold, 0]))
            for fold in range(count)
        ]

    def partition(self, count: int, alpha: float | None = None, seed: int = 0) -> list["Dataset"]:
        """Parts for federated learning. Every item is in one part, and no part is empty.

        The parts are equal and random. With `alpha`, each class is shared out by a Dirichlet distribution instead.
        A smaller `alpha` gives more skew.
        """
        classes = self._classes()
        count, seed = number("count", count, 1, len(classes)), number("seed", seed, 0, MAX_SEED)
        if alpha is None:
            part_of = parts.stratified(np.zeros_like(classes), count, seed)
        elif self._held.labels is None:
            raise UsageError(f"{self._held.name} has no labels for alpha= to skew")
        elif 0 < alpha < math.inf:
            part_of = parts.dirichlet(classes, count, alpha, seed)
        else:
            raise UsageError(f"alpha= cannot be {alpha}", "give a number above 0, such as 0.5")
        return [self.subset(np.flatnonzero(part_of == part)) for part in range(count)]

    def _positions_by_item(self) -> Array:
        """A row for each original item, with the positions of its copies."""
        if len(self) != len(self._originals):
            message = f"{type(self).__name__} has its own length, so it cannot be divided by items"
            raise UsageError(message, "divide a plain Dataset, and wrap each part")
        return np.arange(len(self._originals)).reshape(-1, self._held.copies)

    def _classes(self) -> Array:
        """The class of each original item. Items with no labels count as one class."""
        positions = self._positions_by_item()[:, 0]
        if self.labels is None:
            return np.zeros_like(positions)
        labels = np.asarray(self.labels)[positions].reshape(len(positions), -1)
        return np.asarray(labels.argmax(axis=1) if self._held.one_hot else labels[:, 0])

    def _for_validation(self) -> "Dataset":
        """The same items at the same positions, with no augmentation."""
        plain = copy.copy(self)
        plain._held = replace(self._held, augmenter=None, copies=1)
        plain._image_transform = self._val_transform
        return plain


class _Subset(Dataset):
    """Some positions of another dataset."""

    def __init__(self, whole: Dataset, positions: Array) -> None:
        self._whole, self._positions = whole, positions
        self._held, self._randomness = whole._held, whole._randomness
        self.class_names, self.mean, self.std = whole.class_names, whole.mean, whole.std
        self._originals = whole._originals[positions]
        self._epochs = whole._epochs

    def __getitem__(self, key: Any) -> Any:
        positions = self._positions[np.asarray(key) if hasattr(key, "__array__") else key]
        if positions.ndim == 1 and self._is_custom:
            return collated([self._whole[position] for position in positions.tolist()])
        return self._whole[positions if positions.ndim else int(positions)]

    def _find_labels(self) -> Array | None:
        return None if self._whole.labels is None else np.asarray(self._whole.labels)[self._positions]

    @property
    def _is_custom(self) -> bool:
        return self._whole._is_custom

    def _for_validation(self) -> Dataset:
        return _Subset(self._whole._for_validation(), self._positions)


def _applied(transform: Transform | None, value: Any) -> Any:
    return value if transform is None else transform(value)
