"""The steps that set the size, channels and axis order of images: as-mnist, resize, pad, channels and shape.

Between the first step and the last, blocks are (count, height, width, channels). A source of mixed image files
yields blocks that differ from its declared shape and type, so the first step looks at each block.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from .. import pixels
from ..data import Array, Rows, rows_per_block
from ..errors import DataError, Kind
from ..pixels import GREY, LUMA, RGB, WITH_ALPHA
from .recipe import Recipe

CHANNELS_FIRST, CHANNELS_LAST = 1, 3  # axes of a block
DEPTH_RATIO = 257  # the maximum of a 16-bit pixel, divided by that of an 8-bit pixel


def transform(
    rows: Rows, indices: Array | None, recipe: Recipe, channels: int | None, where: str
) -> tuple[Rows, int | None]:
    """The images at `indices` (or all) after these steps, and which axis of a block then holds the channels.

    `channels` is the number of channels to give them, or None to keep their own. `where` names the split in messages.
    """
    stored_item = rows.item
    # Only images of one size can be reordered, so they are read and resized in their stored order first.
    needed, order = _reading_order(indices)
    rows = rows if needed is None else rows.take(needed)
    if not (recipe.sets_size or recipe.pad or channels or recipe.augment or recipe.shape in ("chw", "hwc")):
        return rows if order is None else rows.take(order), _stored_channel_axis(stored_item)

    if recipe.as_mnist:
        from .as_mnist import as_mnist

        rows = as_mnist(rows, range(len(rows)) if needed is None else needed.tolist(), where)
        stored_item = rows.item[:2]
    elif not recipe.resize:
        rows = pixels.channels_last(rows)
    if recipe.resize:
        rows = _resized(rows, recipe.resize, channels)
    if order is not None:
        rows = rows.take(order)

    height, width, present = rows.item
    if channels and channels != present:
        rows = rows.map(partial(_with_channels, count=channels), (height, width, channels))
    if recipe.pad:
        rows = _padded(rows, recipe.pad)
    axis = _final_channel_axis(stored_item, rows.item[2], recipe.shape)
    return _arranged(rows, axis), axis


def _reading_order(indices: Array | None) -> tuple[Array | None, Array | None]:
    """The sorted indices to read, and the order to put those items in. The order is None if it stays."""
    if indices is None or (indices[1:] > indices[:-1]).all():
        return indices, None
    return np.unique(indices, return_inverse=True)


def same_depth(rows: Rows, source: str) -> Rows:
    """A mixture of 8-bit and 16-bit images, all converted to the bit depth of the first."""

    def convert(block: Array) -> Array:
        change = (block.dtype.name, rows.dtype)
        if change == ("uint8", "uint16"):
            return np.asarray(block.astype("uint16") * DEPTH_RATIO)
        if change == ("uint16", "uint8"):
            return np.asarray(np.rint(block / DEPTH_RATIO))
        if block.dtype != rows.dtype:
            raise DataError(
                f"{source}: some images have {rows.dtype} pixels, and others have {block.dtype} pixels",
                "save all the images with 8 or 16 bits per channel",
                Kind.MISMATCH,
            )
        return block

    return rows.map(convert)


def common_channels(sources: Sequence[Rows]) -> int | None:
    """None if all these images have the same channels. Otherwise RGB if any image has colour, or else GREY."""
    declared = (rows.item for rows in sources)
    # This reads every image one more time, so it stops as soon as the answer is certain.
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
        for block in map(pixels.block_channels_last, rows.blocks()):
            for start in range(0, len(block), step):
                resized = _resize_block(block[start : start + step], *size)
                yield np.ascontiguousarray(_with_channels(resized, item[2]))

    return replace(rows, shape=(len(rows), *item), blocks=blocks)


def _resize_block(block: Array, height: int, width: int) -> Array:
    """Pillow's bilinear resampling of each image, which averages when it shrinks."""
    if block.dtype == np.uint8:
        return _resize_stacked(block, height, width)
    # Pillow can resize other types only as float32, one channel at a time.
    planes = np.split(block.astype("float32"), block.shape[3], axis=3)
    resized = np.concatenate([_resize_stacked(plane, height, width) for plane in planes], axis=3)
    return _rounded_to(resized, block.dtype)


def _resize_stacked(block: Array, height: int, width: int) -> Array:
    """Resize the width and then the height, as Pillow does. For speed, the block is joined into one long image."""
    count, old_height, old_width, channels = block.shape
    tall = block.reshape(count * old_height, old_width, channels)
    tall = _resize_image(tall, count * old_height, width)
    wide = tall.reshape(count, old_height, -1).swapaxes(0, 1).reshape(old_height, count * width, channels)
    wide = _resize_image(wide, height, count * width)
    return wide.reshape(height, count, width, channels).swapaxes(0, 1)


def _resize_image(array: Array, height: int, width: int) -> Array:
    from PIL import Image

    image = Image.fromarray(array[..., 0] if array.shape[2] == GREY else array)
    return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)).reshape(height, width, -1)


def _with_channels(block: Array, count: int) -> Array:
    """The block with this many channels. Transparent pixels become white, as in an image viewer."""
    if block.shape[3] == count:
        return block
    if block.shape[3] in WITH_ALPHA:
        colour, alpha = block[..., :-1], block[..., -1:]
        maximum = pixels.max_value(0, alpha.max()) or np.iinfo("uint16").max
        opacity = alpha.astype("float32") / maximum
        block = _rounded_to(colour * opacity + maximum * (1 - opacity), block.dtype)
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
    """Where --shape puts the channels, or else where the source has them. Images turned grey lose the axis."""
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
