"""Making the entries for what one run writes."""

import json
import os
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from ... import catalog, pixels
from ...data import Array, Data, Split, raw
from ...files.deflate import zlib
from ...formats import ReadOptions
from ...layout import IMAGES, LABELS
from ...prepare.pipeline import Prepared
from ...prepare.recipe import Recipe
from ...prepare.selection import TRAINING_SPLITS
from .entries import Entry
from .parts import Part

_LONGEST_OPTION = 100  # values; a longer list, such as --index may have, is recorded only as its length
_SCALES = {255: "0 to 255", 1: "0 to 1", None: "outside 0 to 255"}


class Run:
    """One conversion. Write its `data`, and then ask it for the entry of each part."""

    def __init__(
        self, sources: Sequence[str], opened: Data, prepared: Prepared, reading: ReadOptions, recipe: Recipe
    ) -> None:
        self._source = _source_name(sources, opened)
        self._options = _options(reading, recipe)
        self._training = next((split for split in opened.whole if split.name in TRAINING_SPLITS), None)
        self._prepared = prepared
        self._recipe = recipe
        self._extents: dict[str, tuple[float, float]] = {}  # of the pixels that have been written, by split
        self.data = replace(prepared.data, splits=tuple(map(self._watched, prepared.data.splits)))

    def entry(self, part: Part, checksum: str) -> Entry:
        [split] = [split for split in self.data.splits if split.name == part.split]
        images = self._images(split) if IMAGES in part.roles else {}
        labels = self._labels(split) if LABELS in part.roles else {}
        entry = Entry(split.name, self._source, self._options, self._items(split), images, labels, checksum)
        return Entry(*json.loads(json.dumps(entry)))  # as it will be when it is loaded again

    def _watched(self, split: Split) -> Split:
        """Unscaled pixels may be on any scale. Their range is noted while they are written, to save a second read."""
        if not split.images or self._recipe.scale:
            return split

        def note_extent(block: Array) -> Array:
            low, high = self._extents.get(split.name, (0.0, 0.0))
            self._extents[split.name] = min(low, float(block.min())), max(high, float(block.max()))
            return block

        return replace(split, images=split.images.map(note_extent))

    def _images(self, split: Split) -> dict[str, Any]:
        if not split.images:
            return {}
        return {
            "shape": "x".join(map(str, split.images.item)),
            "type": split.images.dtype,
            "scale": self._scale(split),
            "orientation": "transposed" if self.data.left_as_stored else "upright",
        }

    def _scale(self, split: Split) -> str | None:
        """None if every pixel is 0, which fits any scale."""
        if standard := self._prepared.standardisation:
            return f"standardised with mean {standard.mean} and std {standard.std}"
        if self._recipe.scale:
            return _SCALES[1 if self._recipe.scale == "unit" else 255]
        extent = self._extents.get(split.name, (0, 0))
        return _SCALES[pixels.max_value(*extent)] if any(extent) else None

    def _labels(self, split: Split) -> dict[str, Any]:
        rows = split.label_rows()
        if not rows:
            return {}
        encoding = "one number each"
        if rows.item:
            encoding = f"{'one-hot' if split.one_hot else 'a table'} with {rows.item[0]} columns"
        return {"encoding": encoding, "names": self.data.class_names, "chosen": self._chosen_classes()}

    def _chosen_classes(self) -> list[str] | None:
        """The classes, if the options chose or renumbered them."""
        if self._recipe.relabel:
            return [f"{name} as {label}" for label, name in sorted(self.data.class_names.items())]
        chosen = self._prepared.classes
        return None if chosen is None else list(map(str, sorted(set(chosen))))

    def _items(self, split: Split) -> dict[str, Any]:
        """Which of the source's items a split has.

        - `count` is the number of written items, and `from` identifies the source's split.
        - `order` is a checksum of the items' positions in that split.
        - `labels` is a checksum of the items' labels, if the source pairs images with labels.
        - `training` identifies the source's training split, if it has one.
        - `taken` has a bit for each item of that training split, in hexadecimal. -1 means all of them.
        """
        selection = self._prepared.selections[split.name]
        source, indices = selection.split, selection.positions
        items: dict[str, Any] = {
            "count": split.count,
            "from": self._identity(source),
            "order": _checksum(indices),
            "labels": _checksum(source.classes[indices]) if source.images and source.classes is not None else None,
        }
        if self._training and split.name != "test":
            items["training"] = self._training_identity
            items["taken"] = f"{_bits(indices, source.count) if source.name == self._training.name else 0:x}"
        return items

    @cached_property
    def _training_identity(self) -> str:
        """Every part needs it, and it takes a read of the source."""
        assert self._training
        return f"{self._identity(self._training)}-{_first_image(self._training)}"

    def _identity(self, split: Split) -> str:
        """Labels identify a split whatever its file is called. A checksum of the images would take a second read."""
        return f"{split.count}-{self._source if split.classes is None else _checksum(split.classes)}"


def _first_image(split: Split) -> str:
    """A checksum of the first image. Class folders of equal sizes have equal labels, whatever their images are."""
    blocks = islice(split.images.blocks(), 1) if split.images else ()
    return "".join(f"{zlib.crc32(raw(block[:1])):08x}" for block in blocks)


def _checksum(numbers: Array) -> str:
    return f"{zlib.crc32(raw(np.ascontiguousarray(numbers, '<i8'))):08x}"


def _bits(indices: Array, count: int) -> int:
    chosen = np.zeros(count, bool)
    chosen[indices] = True
    return -1 if chosen.all() else int.from_bytes(np.packbits(chosen, bitorder="little").tobytes(), "little")


def _source_name(sources: Sequence[str], data: Data) -> str:
    """A name that says nothing about this machine: no folder above the source, and no root."""
    if data.dataset and all(map(catalog.is_dataset, sources)):
        return data.dataset.folder
    names = [os.path.basename(os.path.abspath(source)) for source in sources]
    return " ".join(names) if len(names) <= 4 else f"{names[0]} and {len(names) - 1:,} more"


def _options(reading: ReadOptions, recipe: Recipe) -> dict[str, Any]:
    """The options that differ from their defaults. Those that only the program sets are left out."""
    given = {field.name: getattr(recipe, field.name) for field in fields(recipe)} | reading._asdict()
    defaults = {field.name: field.default for field in fields(recipe)} | ReadOptions._field_defaults
    return {name: _plain(value) for name, value in given.items() if value != defaults[name] and name != "events"}


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: own for name, own in value._asdict().items() if own}
    if isinstance(value, tuple) and len(value) > _LONGEST_OPTION:
        return f"{len(value):,} values"
    return value
