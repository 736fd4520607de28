"""Which way the stored images lie. What the bytes cannot show is asked, and not guessed.

Each array of images has a list of possible readings. Exact evidence removes some: the number of labels, an image
of the built-in sample, or a pinned hash. One option applies to all the splits, so what one split shows holds for all.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from ... import catalog
from ...catalog import Dataset
from ...data import SMALLEST_IMAGE, Array
from ...errors import Answer, Error, question
from ...layout import IMAGES, LABELS, Slot
from ..claims import Basis, Claim, Problem
from . import shapes

_CLEARLY = 1.1  # how many times smoother one reading of colour images must be
_PREVIEWS = 3
_MEANINGS = {
    "nhw": "the items are along the first axis, and each image runs by rows",
    "nwh": "the items are along the first axis, and each image runs by columns",
    "hwn": "the items are along the last axis, and each image runs by rows",
    "whn": "the items are along the last axis, and each image runs by columns",
    "nhwc": "the items are along the first axis, and the channels of each pixel are together",
    "nchw": "the items are along the first axis, and each colour channel is stored whole",
    "hwcn": "the items are along the last axis",
}


def settle(filled: Mapping[Slot, Claim]) -> tuple[dict[Slot, Claim], list[Problem]]:
    """The claims with their reading, and a question if some have more than one. Those claims stay as they are."""
    images = {slot: claim for slot, claim in filled.items() if slot.role == IMAGES and claim.basis is not Basis.PIN}
    labels = (claim for slot, claim in filled.items() if slot.role == LABELS and images)
    turned = next(filter(None, map(_turned_dataset, labels)), None)
    readings = {slot: _readings(claim, filled.get(Slot(slot.split, LABELS)), turned) for slot, claim in images.items()}
    certain = [own[0] for own in readings.values() if len(own) == 1]
    certain += [claim for slot, claim in filled.items() if slot.role == IMAGES and slot not in images]
    readings = {slot: _like_other_splits(own, certain) for slot, own in readings.items()}
    settled = {slot: own[0] for slot, own in readings.items() if len(own) == 1}
    unclear = [own for own in readings.values() if len(own) > 1]
    return {**filled, **settled}, list(map(_ask, unclear[:1]))


def _like_other_splits(readings: list[Claim], certain: Sequence[Claim]) -> list[Claim]:
    """The readings that agree with the splits whose reading is certain, in the size of the images and in their axes."""
    sizes, ways = {own.image_size for own in certain}, set(map(_way, certain))
    readings = [own for own in readings if own.image_size in sizes] or readings
    readings = [own for own in readings if _way(own) in ways] or readings
    if _is_usual_tie(readings[0].item.shape):
        return [own for own in readings if not own.item_axis] or readings
    return readings


def _is_usual_tie(shape: tuple[int, ...]) -> bool:
    """Whether the number of items only happens to equal the last axis, as in (28, 28, 28) and (784, 784)."""
    return shape[0] == shape[-1] and (len(shape) == 3 or shape[0] == shapes.MNIST_SIZE)


def _way(reading: Claim) -> tuple[object, ...]:
    """How a reading lies. Only arrays of the same format and rank can be compared by it."""
    return reading.item.format, len(reading.item.shape), _axes(reading), reading.binding.first_column


def _axes(reading: Claim) -> str:
    return reading.binding.axes or ("nhwc" if len(reading.item.shape) == 4 else "nhw")


def _readings(images: Claim, labels: Claim | None, turned: Dataset | None) -> list[Claim]:
    """The possible readings, with the most likely first. `turned` is the dataset that some split's labels are from."""
    if any(part.from_zero for part in images.parts):
        return _proved_by_sample([images.read_with(first_column=first) for first in (1, 0)])
    if images.binding.axes or images.item.is_image_files:
        return [images]
    if turned and images.item.format == "idx" and images.item.shape[1:] == (28, 28):
        return _proved_by_hash(images, turned)
    readings = [own for reading in _item_axes(images, labels) for own in _pixel_orders(reading)]
    return _proved_by_sample(readings) if len(readings) > 1 else readings


def _item_axes(images: Claim, labels: Claim | None) -> list[Claim]:
    readings = shapes.item_axis_readings(images)
    shape, table = images.item.shape, images.item.table
    if len(readings) == 1:
        return readings
    first, last = readings
    if labels and last.image_count not in labels.label_counts:
        return [first]
    if labels and first.image_count not in labels.label_counts:
        return [replace(last, why=f"{last.why}; the number of labels shows that its items are along its last axis")]
    if _is_usual_tie(shape):
        return readings
    if len(shape) == 3:
        return [first] if _elongation(*shape[1:]) <= _elongation(*shape[:2]) else [last, first]
    if shape[1:] == (shapes.MNIST_SIZE,) or (table and table.has_header):
        return [first]
    only_last_fits = images.binding.shape and first.image_size != math.prod(images.binding.shape)
    return [last] if only_last_fits else [last, first]


def _elongation(height: int, width: int) -> float:
    return max(height, width) / max(1, min(height, width))


def _pixel_orders(images: Claim) -> list[Claim]:
    """Flat images may run by rows or by columns. Flat colour images may have their channels first or last."""
    size = images.image_size
    if len(images.item.shape) != 2:
        return [images]
    side = math.isqrt(size // 3)
    shape = images.binding.shape or ((side, side, 3) if not shapes.is_square(size) else (math.isqrt(size),) * 2)
    if math.prod(shape) != size or size < SMALLEST_IMAGE or 1 in shape[:2]:
        return [images]
    if len(shape) == 3 and not images.item_axis and _is_smoother_as_planes(images.item.sample, *shape):
        return [images.read_with(axes="nchw"), images.read_with(axes="nhwc")]
    if len(shape) == 2 and images.item.may_be_by_column:
        return [images.read_with(axes=_axes(images).replace("hw", "wh")), images]
    return [images]


def _is_smoother_as_planes(flat: Array, height: int, width: int, channels: int) -> bool:
    import numpy as np

    values = flat.astype("float64")
    if not 1 < channels < min(height, width) or not len(values):
        return False
    as_planes = values.reshape(-1, channels, height, width).transpose(0, 2, 3, 1)
    as_pixels = values.reshape(-1, height, width, channels)
    planes, pixels = (
        np.abs(np.diff(own, axis=1)).mean() + np.abs(np.diff(own, axis=2)).mean() for own in (as_planes, as_pixels)
    )
    return bool(_CLEARLY * planes < pixels)


# Exact evidence


@cache
def _sample_images() -> frozenset[bytes]:
    from ...formats.idx import sample_images

    return frozenset(image.tobytes() for split in sample_images() for image in split)


def _has_sample_image(reading: Claim) -> bool:
    from ... import pixels
    from ..assemble.content import images_of

    with suppress(Error):  # it comes up again when the images are read
        blocks = pixels.grey_levels(images_of(reading)).blocks() if reading.image_size == shapes.MNIST_SIZE else ()
        return any(image.tobytes() in _sample_images() for block in blocks for image in block)
    return False


def _proved_by_sample(readings: list[Claim]) -> list[Claim]:
    proved = list(filter(_has_sample_image, readings))
    if len(proved) != 1:
        return readings
    return [replace(proved[0], why=f"{proved[0].why}; this reading gives images of mnist-sample")]


def _turned_dataset(labels: Claim) -> Dataset | None:
    """The dataset that these labels are from, if its images are published transposed."""
    dataset = labels.dataset
    if not dataset and labels.item.format == "idx":
        from ..assemble.label_values import content_hash

        with suppress(Error):
            file = catalog.by_hash(content_hash(labels.item.values))
            dataset = catalog.get(file.dataset) if file else None
    return dataset if dataset and dataset.is_idx and dataset.turns_images else None


def _proved_by_hash(images: Claim, dataset: Dataset) -> list[Claim]:
    """The images are as published if they have a pinned hash. They are upright if their transpose has one."""
    from ..assemble.content import images_of
    from ..assemble.image_arrays import content_hash

    as_published = replace(images.read_with(axes="nwh"), dataset=dataset)
    for stored, reading in ((images, as_published), (as_published, images)):
        with suppress(Error):
            if catalog.by_hash(content_hash(images_of(stored))):
                return [reading]
    return [as_published, images]


# The question


def _ask(readings: Sequence[Claim]) -> Problem:
    first = readings[0]
    if first.binding.first_column is not None:
        what = "whether its columns count from 0 or from 1"
    elif first.dataset:
        what = f"whether it is upright; its labels are {first.dataset.name}'s, whose images are published transposed"
    elif len({reading.item_axis for reading in readings}) > 1:
        what = f"which axis of {first.item.shape} holds the items"
    else:
        what = "in which order its flat images are stored"
    hint = "choose one, then check with mnistctl show that the images are upright and not mirrored"
    error = question(f"{first.address}: nothing shows {what}", hint, list(_answers(readings)))
    return Problem(error, (first.item,))


def _answers(readings: Sequence[Claim]) -> Iterator[Answer]:
    from ..assemble.content import images_of

    for reading in readings:
        first_column, axes = reading.binding.first_column, _axes(reading)
        options: dict[str, str | int] = {"axes": axes} if first_column is None else {"first_column": first_column}
        meaning = _MEANINGS[axes] if first_column is None else f"columns count from {first_column}"
        if not reading.binding.shape and len(reading.item.shape) == 2 and not _makes_a_square(reading):
            options["image_shape"] = f"1x{reading.image_size}"
        images = None
        with suppress(Error, StopIteration):
            images = next(images_of(reading).blocks())[:_PREVIEWS].copy()
        yield Answer(meaning, options=options, images=images)


def _makes_a_square(reading: Claim) -> bool:
    return math.isqrt(size := reading.image_size // (3 if "c" in _axes(reading) else 1)) ** 2 == size
