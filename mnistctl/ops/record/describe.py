"""Making the entries for what one run writes."""

import json
import os
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ... import catalog, pixels
from ...data import Array, Data, Split, raw
from ...files.deflate import zlib
from ...formats import ReadOptions
from ...layout import IMAGES, LABELS
from ...prepare.labels import known_classes
from ...prepare.pipeline import Prepared
from ...prepare.recipe import Recipe
from ...prepare.selection import training_name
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
        self._opened = opened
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
        return _SCALES[pixels.white(*extent)] if any(extent) else None

    def _labels(self, split: Split) -> dict[str, Any]:
        rows = dict(split.arrays()).get(f"y_{split.name}")
        if not rows:
            return {}
        encoding = "one number each"
        if rows.item:
            encoding = f"{'one-hot' if self._recipe.one_hot else 'a table'} with {rows.item[0]} columns"
        names = self.data.class_names
        return {"encoding": encoding, "names": names, "chosen": self._chosen_classes()}

    def _chosen_classes(self) -> list[str] | None:
        """Each label with its class, if the options chose or renumbered the classes."""
        names = self.data.class_names
        if self._recipe.relabel:
            return [f"{label}={name}" for label, name in sorted(names.items())]
        if self._recipe.classes is None:
            return None
        chosen = set(map(str, self._recipe.classes))
        known = known_classes(replace(self._opened, splits=self._opened.whole))
        return [str(label) for label in known if chosen & {str(label), names.get(label)}]

    def _items(self, split: Split) -> dict[str, Any]:
        """Which of the source's items a split has.

        - `count` and `order` are the number of written items, and a checksum of their positions in the source.
        - `labels` is a checksum of the labels of that split of the source, if it has images and labels.
        - `training` identifies the source's training split, if it has one.
        - `taken` has a bit for each item of that training split, in hexadecimal. -1 means all of them.
        """
        sources = {own.name: own for own in self._opened.whole or self._opened.splits}
        training = sources.get(training_name(sources) or "")
        is_made_by_val = training and self._recipe.val and split.name in ("train", "val")
        source = training if training and is_made_by_val else sources[split.name]
        indices = self._prepared.indices[split.name]
        items: dict[str, Any] = {
            "count": split.count,
            "order": _checksum(np.arange(source.count) if indices is None else indices),
            "labels": _checksum(source.classes) if source.images and source.classes is not None else None,
        }
        if training and split.name != "test":
            items["training"] = self._identity(training)
            items["taken"] = f"{_bits(indices, source.count) if source is training else 0:x}"
        return items

    def _identity(self, split: Split) -> str:
        """Labels identify a split whatever its file is called. A checksum of the images would take a second read."""
        return f"{split.count}-{self._source if split.classes is None else _checksum(split.classes)}"


def _checksum(numbers: Array) -> str:
    return f"{zlib.crc32(raw(np.ascontiguousarray(numbers, '<i8'))):08x}"


def _bits(indices: Array | None, count: int) -> int:
    chosen = np.zeros(count, bool)
    chosen[slice(None) if indices is None else indices] = True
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
