"""The steps that give images their size, channels and order of axes: as-mnist, resize, pad, channels, shape.

Between the first step and the last, blocks are (count, height, width, channels). A source of mixed
pictures yields blocks that differ from its declared shape and type, so the first step goes by each block.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain

import numpy as np

from .. import pixels
from ..data import Array, Rows, rows_per_block
from ..errors import DataError, Kind
from .recipe import Recipe

GREY, RGB = 1, 3
WITH_ALPHA = (2, 4)  # numbers of channels
CHANNELS_FIRST, CHANNELS_LAST = 1, 3  # axes of a block
LUMA = np.array([19595, 38470, 7471], "float32") / 65536  # ITU-R 601, with the rounding that Pillow uses
DEPTH_RATIO = 257  # white in 16 bits, over white in 8


def transform(
    rows: Rows, indices: Array | None, recipe: Recipe, channels: int | None, where: str
) -> tuple[Rows, int | None]:
    """The images at `indices` (or all) after these steps, and which axis of a block then holds the channels.

    `channels` is how many they are to have, if that may change. `where` names the split in messages.
    """
    stored_item = rows.item
    # Items are read and made alike in their stored order, because only like items can be reordered.
    needed, order = _reading_order(indices)
    rows = rows if needed is None else rows.take(needed)
    if not (recipe.sets_size or recipe.pad or channels or recipe.augment or recipe.shape in ("chw", "hwc")):
        return _reordered(rows, order), _stored_channel_axis(stored_item)

    if recipe.as_mnist:
        from .as_mnist import as_mnist

        rows = as_mnist(rows, range(len(rows)) if needed is None else needed.tolist(), where)
        stored_item = rows.item[:2]
    elif not recipe.resize:
        rows = pixels.channels_last(rows)
    if recipe.resize:
        rows = _resized(rows, recipe.resize, channels)
    rows = _reordered(rows, order)

    height, width, present = rows.item
    if channels and channels != present:
        rows = rows.map(partial(_with_channels, count=channels), (height, width, channels))
    if recipe.pad:
        rows = _padded(rows, recipe.pad)
    axis = _final_channel_axis(stored_item, rows.item[2], recipe.shape)
    return _arranged(rows, axis), axis


def _reading_order(indices: Array | None) -> tuple[Array | None, Array | None]:
    """The rising indices to read, and the order to put those items in, if it is another."""
    if indices is None or (indices[1:] > indices[:-1]).all():
        return indices, None
    return np.unique(indices, return_inverse=True)


def _reordered(rows: Rows, order: Array | None) -> Rows:
    """The items in this order. They are held in memory from the first pass on, so a second reads nothing."""
    if order is None:
        return rows
    held = cache(rows.read)
    step = rows_per_block(rows.item_bytes)

    def blocks() -> Iterator[Array]:
        for start in range(0, len(order), step):
            yield held().take(order[start : start + step], axis=0)

    return replace(rows, shape=(len(order), *rows.item), blocks=blocks)


def channels_last(block: Array) -> Array:
    """One block as (count, height, width, channels), whatever the other blocks of its source are like."""
    return pixels.channels_last(Rows.of(block)).read()


def same_depth(rows: Rows, source: str) -> Rows:
    """Pictures of 8 and of 16 bits, all in the depth of the first."""

    def convert(block: Array) -> Array:
        change = (block.dtype.name, rows.dtype)
        if change == ("uint8", "uint16"):
            return np.asarray(block.astype("uint16") * DEPTH_RATIO)
        if change == ("uint16", "uint8"):
            return np.asarray(np.rint(block / DEPTH_RATIO))
        if block.dtype != rows.dtype:
            raise DataError(
                f"{source}: some pictures have {rows.dtype} pixels, and others {block.dtype}",
                "save them all with 8 or 16 bits a channel",
                Kind.MISMATCH,
            )
        return block

    return rows.map(convert)


def common_channels(sources: Sequence[Rows]) -> int | None:
    """The channels that all these pictures can share: their own if they agree, else colour if any has it."""
    declared = (rows.item for rows in sources)
    # Looking at every picture takes a pass of its own, so it stops once the answer is certain.
    found = (block.shape[1:] for rows in sources if not rows.verified for block in rows.blocks())
    counts = set()
    for item in chain(declared, found):
        counts.add(_channel_count(item))
        if RGB in counts:
            return RGB
    if len(counts) <= 1:
        return None
    return RGB if max(counts) > RGB else GREY


def _channel_count(item: tuple[int, ...]) -> int:
    axis = pixels.channel_axis(item)
    return GREY if axis is None else item[axis]


def _resized(rows: Rows, size: tuple[int, int], channels: int | None) -> Rows:
    """The images in one size, with one number of channels."""
    item = (*size, channels or pixels.channels_last(rows).item[2])
    step = rows_per_block(replace(rows, shape=(1, *item)).item_bytes)  # enlarging makes blocks grow

    def blocks() -> Iterator[Array]:
        for block in map(channels_last, rows.blocks()):
            for start in range(0, len(block), step):
                resized = _resize_block(block[start : start + step], *size)
                yield np.ascontiguousarray(_with_channels(resized, item[2]))

    return replace(rows, shape=(len(rows), *item), blocks=blocks)


def _resize_block(block: Array, height: int, width: int) -> Array:
    """Pillow's bilinear resampling of each image, which averages when it shrinks."""
    if block.dtype == np.uint8:
        return _resize_stacked(block, height, width)
    # For any other type, Pillow has only pictures of one channel of float32.
    planes = np.split(block.astype("float32"), block.shape[3], axis=3)
    resized = np.concatenate([_resize_stacked(plane, height, width) for plane in planes], axis=3)
    return _rounded_to(resized, block.dtype)


def _resize_stacked(block: Array, height: int, width: int) -> Array:
    """Pillow resamples across and then down. Each pass takes the whole block here, as one long picture."""
    count, old_height, old_width, channels = block.shape
    tall = block.reshape(count * old_height, old_width, channels)
    tall = _resize_picture(tall, count * old_height, width)
    wide = tall.reshape(count, old_height, -1).swapaxes(0, 1).reshape(old_height, count * width, channels)
    wide = _resize_picture(wide, height, count * width)
    return wide.reshape(height, count, width, channels).swapaxes(0, 1)


def _resize_picture(picture: Array, height: int, width: int) -> Array:
    from PIL import Image

    image = Image.fromarray(picture[..., 0] if picture.shape[2] == GREY else picture)
    return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)).reshape(height, width, -1)


def _with_channels(block: Array, count: int) -> Array:
    """The block with this many channels. What is transparent is seen against white, as a viewer shows it."""
    if block.shape[3] == count:
        return block
    if block.shape[3] in WITH_ALPHA:
        colour, alpha = block[..., :-1], block[..., -1:]
        white = pixels.white(0, alpha.max()) or np.iinfo("uint16").max
        opacity = alpha.astype("float32") / white
        block = _rounded_to(colour * opacity + white * (1 - opacity), block.dtype)
    if block.shape[3] == RGB and count == GREY:
        return _rounded_to(block @ LUMA, block.dtype)[..., None]
    return block.repeat(count // block.shape[3], axis=3)


def _rounded_to(values: Array, dtype: np.dtype[np.generic]) -> Array:
    return (values if dtype.kind == "f" else np.floor(values + 0.5)).astype(dtype)


def _padded(rows: Rows, margin: int) -> Rows:
    height, width, channels = rows.item
    item = (height + 2 * margin, width + 2 * margin, channels)
    step = rows_per_block(replace(rows, shape=(1, *item)).item_bytes)
    margins = ((0, 0), (margin, margin), (margin, margin), (0, 0))
    return replace(rows, blocks=partial(rows.batches, step)).map(lambda block: np.pad(block, margins), item)


def _stored_channel_axis(item: tuple[int, ...]) -> int | None:
    axis = pixels.channel_axis(item)
    return None if axis is None else axis + 1


def _final_channel_axis(stored_item: tuple[int, ...], channels: int, shape: str | None) -> int | None:
    """Where --shape puts the channels, or else where the source has them. Images made grey have no such axis."""
    if shape == "chw":
        return CHANNELS_FIRST
    if shape == "hwc":
        return CHANNELS_LAST
    stored_axis = _stored_channel_axis(stored_item)
    if channels != GREY:
        return stored_axis or CHANNELS_LAST
    return stored_axis if _channel_count(stored_item) == GREY else None


def _arranged(rows: Rows, channel_axis: int | None) -> Rows:
    height, width, channels = rows.item
    if channel_axis is None:
        return rows.reshape((height, width))
    if channel_axis == CHANNELS_FIRST:
        return rows.map(lambda block: block.transpose(0, 3, 1, 2), (channels, height, width))
    return rows
