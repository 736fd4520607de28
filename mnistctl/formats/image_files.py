"""Decoding image files with Pillow, for folders of image files and for Parquet."""

import io
import itertools
import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from .. import limits
from ..data import Array, Rows, rows_per_block
from ..errors import DataError, Error, Kind
from ..files import diagnose
from ..idx import AGAIN
from . import IMAGE_SIGNATURES, is_image_file
from .plain_png import Decoder

ImageFiles = Callable[[], Iterator[tuple[str, bytes]]]  # yields each file's name and bytes

_SAMPLE_COUNT = 16  # this many files after the first decide how many channels a set has
_LARGEST_SAMPLED = 1 << 20  # values in an image; larger images take too long to sample
_SAVE_AS_PNG = "save it as PNG"


def _opened(data: bytes) -> Image.Image:
    return Image.open(io.BytesIO(data), formats=tuple(IMAGE_SIGNATURES))


def _decode_one(name: str, data: bytes) -> Array:
    try:
        _opened(data).verify()  # loading alone skips PNG's checksums
        image = _opened(data)
        limits.check_shape(name, (1, *image.size), len(image.getbands()))
        # Phones add a preview to their JPEG files, which Pillow then calls MPO.
        if getattr(image, "is_animated", False) and image.format != "MPO":
            raise DataError(f"{name}: holds several images", "save each image as a file of its own", Kind.UNSUPPORTED)
        ImageOps.exif_transpose(image, in_place=True)
        decoded = _pixels(image)
    except (Error, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders raise many types
        raise _explained(name, data, error) from None
    return decoded.astype(decoded.dtype.newbyteorder("="), copy=False)


def _pixels(image: Image.Image) -> Array:
    """The image as grey or RGB values, with its transparency if it has any."""
    if image.mode == "1":
        return np.asarray(image.convert("L"))
    if image.mode not in ("P", "PA", "CMYK", "YCbCr"):
        return np.asarray(image)
    colour = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    # GIF has no grey mode, so it stores grey images with a palette of greys.
    grey = _with_channels(colour, 1) if image.mode == "P" else None
    return colour if grey is None else grey


def _explained(name: str, data: bytes, error: Exception) -> DataError:
    """Why Pillow could not decode a file."""
    head = data[:1024]
    if not is_image_file(head):
        found = diagnose.not_data(name, head, ())
        if found.kind not in (Kind.UNRECOGNISED, Kind.NOT_DATA):
            return found
        message = f"{name}: not an image in one of these formats: {', '.join(IMAGE_SIGNATURES)}"
        return DataError(message, f"if it is an image, {_SAVE_AS_PNG}", Kind.UNRECOGNISED)
    if isinstance(error, Image.DecompressionBombError):
        return limits.exceeded(name, "its pixels take too many bytes", limits.ITEM_BYTES)
    if isinstance(error, UnidentifiedImageError) and head.startswith((b"II", b"MM")):
        message = f"{name}: a TIFF file that Pillow cannot open, such as one with 64-bit values or over 4 channels"
        return DataError(message, _SAVE_AS_PNG, Kind.UNSUPPORTED)
    return DataError(f"{name}: an image file that is truncated or damaged", AGAIN)


def _with_channels(image: Array, count: int) -> Array | None:
    """The image with this many channels, or None if that would lose its colour or its transparency."""
    planes = image.reshape(*image.shape[:2], -1)
    has_alpha = planes.shape[2] in (2, 4)
    colour = planes[..., :-1] if has_alpha else planes
    alpha = planes[..., -1:] if has_alpha else np.full_like(planes[..., :1], 255)
    if count >= 3:
        colour = np.broadcast_to(colour, (*image.shape[:2], 3))
    elif (colour == colour[..., :1]).all():
        colour = colour[..., :1]
    else:
        return None
    if count in (2, 4):
        return np.concatenate([colour, alpha], axis=2)
    if (alpha != 255).any():
        return None
    return colour[..., 0] if count == 1 else colour


def _first_image(files: Iterator[tuple[str, bytes]]) -> tuple[str, Array]:
    """The first file's name, and its image with the channels that the whole set will have.

    Editors save some grey images as colour. So the set gets the fewest channels that its first files need.
    """
    name, data = next(files)
    first = _decode_one(name, data)
    if first.dtype != np.uint8 or first.size > _LARGEST_SAMPLED:
        return name, first
    blocks = Decoder(first).blocks(itertools.islice(files, _SAMPLE_COUNT), _decode_one)
    sample = [first, *itertools.chain.from_iterable(blocks)]
    for count in sorted({image[0, 0].size for image in sample}):
        converted = [_with_channels(image, count) for image in sample]
        if all(image is not None for image in converted) and converted[0] is not None:
            return name, converted[0]
    return name, first


def _joined(blocks: Iterable[Array]) -> Iterator[Array]:
    """Join small blocks that have the same image shape and type into full blocks."""
    for (item, dtype), alike in itertools.groupby(blocks, key=lambda block: (block.shape[1:], block.dtype)):
        run = Rows((0, *item), dtype.name, alike.__iter__)
        yield from map(np.ascontiguousarray, run.batches(rows_per_block(math.prod(item) * dtype.itemsize)))


def decode(count: int, files: ImageFiles, mixed_sizes: bool = False) -> Rows:
    """The images in `count` files. They must have one size and type, unless `mixed_sizes` is set."""
    first_name, first = _first_image(files())

    def decode_like_first(name: str, data: bytes) -> Array:
        image = _decode_one(name, data)
        if image.shape == first.shape and image.dtype == first.dtype:
            return image
        is_same_size = image.shape[:2] == first.shape[:2] and image.dtype == first.dtype == np.uint8
        if is_same_size and (converted := _with_channels(image, first[0, 0].size)) is not None:
            return converted
        if mixed_sizes:
            return image
        raise DataError(
            f"{name} is {image.dtype} {image.shape}, but {first_name} is {first.dtype} {first.shape}",
            "give all images one size with --resize HxW or --as-mnist",
            Kind.MISMATCH,
        )

    def blocks() -> Iterator[Array]:
        return _joined(Decoder(first).blocks(files(), decode_like_first))

    return Rows((count, *first.shape), first.dtype.name, blocks)
