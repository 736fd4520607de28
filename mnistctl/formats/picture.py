"""One picture to bytes and back, for trees of pictures and for Parquet.

For pictures this small, Pillow spends nine tenths of its time setting up. So a plain PNG file's
three chunks are put together and taken apart here, and Pillow is given only the pixel data.
"""

import io
import itertools
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from PIL import Image, ImageOps

from .. import limits, pixels
from ..data import Array, Rows, rows_per_block
from ..errors import DataError, Kind
from ..files import diagnose
from ..files.deflate import zlib
from ..idx import AGAIN
from . import IMAGE_SIGNATURES

Pictures = Callable[[], Iterator[tuple[str, bytes]]]  # each file's name and bytes

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}  # Pillow's name, by the number of channels
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # PNG's code for the same
_SAMPLED = 16  # pictures that settle how many channels a set has
_LARGEST_SAMPLED = 1 << 20  # values; photographs take too long
_FORMATS = tuple(IMAGE_SIGNATURES)


def _chunk(kind: bytes, data: bytes) -> bytes:
    body = kind + data
    checksum: int = zlib.crc32(body)
    return len(data).to_bytes(4) + body + checksum.to_bytes(4)


_END = _chunk(b"IEND", b"")


def _start(height: int, width: int, channels: int = 1) -> bytes:
    return _SIGNATURE + _chunk(b"IHDR", struct.pack(">2I5B", width, height, 8, _COLOUR_TYPES[channels], 0, 0, 0))


def encode(images: Rows) -> Iterator[bytes]:
    """Each image as a PNG file."""
    images = pixels.grey_levels(pixels.channels_last(images))
    height, width, channels = images.item
    start = _start(height, width, channels)
    for block in images.blocks():
        # Each line starts with a zero, which says that it is not filtered.
        lines = np.zeros((len(block), height, 1 + width * channels), "uint8")
        lines[..., 1:] = block.reshape(len(block), height, -1)
        for image in lines:
            yield start + _chunk(b"IDAT", zlib.compress(image, 1)) + _END


def _decode_any(name: str, data: bytes) -> Array:
    try:
        Image.open(io.BytesIO(data), formats=_FORMATS).verify()  # loading skips PNG's checksums
        image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
        limits.check_shape(name, (1, *image.size), len(image.getbands()))
        # Phones add a preview to their JPEG files, which Pillow then calls MPO.
        if getattr(image, "is_animated", False) and image.format != "MPO":
            raise DataError(f"{name}: holds several pictures", "save each as a file of its own", Kind.UNSUPPORTED)
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "1":
            image = image.convert("L")
        elif image.mode in ("P", "PA", "CMYK", "YCbCr"):
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        decoded = np.asarray(image)
    except (OSError, SyntaxError, ValueError, IndexError, Image.DecompressionBombError):
        if diagnose.impostor(data[:1024]):
            raise diagnose.not_data(name, data[:1024], ()) from None
        raise DataError(f"{name}: not a picture, or one that is cut short or damaged", AGAIN) from None
    return decoded.astype(decoded.dtype.newbyteorder("="), copy=False)


def _decoder(like: Array) -> Callable[[str, bytes], Array]:
    """A function that decodes any picture, and is quick for plain PNG files of the same shape as `like`."""
    if like.dtype != np.uint8:
        return _decode_any
    start, shape = _start(*like.shape), like.shape
    canvas = Image.new(_MODES[like[0, 0].size], (shape[1], shape[0]))

    def decode_one(name: str, data: bytes) -> Array:
        deflated = data[len(start) + 8 : -len(_END) - 4]  # less a chunk's length and type, and its checksum
        if data == start + _chunk(b"IDAT", deflated) + _END:
            with suppress(ValueError):
                canvas.frombytes(deflated, "zip", canvas.mode)
                return np.ndarray(shape, "uint8", canvas.tobytes())
        return _decode_any(name, data)

    return decode_one


def _with_channels(image: Array, count: int) -> Array | None:
    """The picture with this many channels, unless that would lose its colour or its transparency."""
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


def _first_picture(pictures: Pictures) -> tuple[str, Array]:
    """The first picture, with the channels that the set is to have.

    Editors save some grey pictures as colour, so that is the fewest channels that the first few need.
    """
    found = pictures()
    name, data = next(found)
    first = _decode_any(name, data)
    if first.dtype != np.uint8 or first.size > _LARGEST_SAMPLED:
        return name, first
    decode_one = _decoder(first)
    sample = [first, *itertools.starmap(decode_one, itertools.islice(found, _SAMPLED))]
    for count in sorted({image[0, 0].size for image in sample}):
        converted = [_with_channels(image, count) for image in sample]
        if all(image is not None for image in converted) and converted[0] is not None:
            return name, converted[0]
    return name, first


def decode(count: int, pictures: Pictures, mixed_sizes: bool = False) -> Rows:
    """The `count` files that `pictures` yields. Unless `mixed_sizes` is set, they must agree in size and type."""
    first_name, first = _first_picture(pictures)

    def like_first(name: str, image: Array) -> Array:
        if image.shape == first.shape and image.dtype == first.dtype:
            return image
        is_same_size = image.shape[:2] == first.shape[:2] and image.dtype == first.dtype == np.uint8
        if is_same_size and (converted := _with_channels(image, first[0, 0].size)) is not None:
            return converted
        if mixed_sizes:
            return image
        raise DataError(
            f"{name} is {image.dtype} {image.shape}, but {first_name} is {first.dtype} {first.shape}",
            "make them alike with --resize HxW or --as-mnist",
            Kind.MISMATCH,
        )

    def images() -> Iterator[Array]:
        decode_one = _decoder(first)
        return (like_first(name, decode_one(name, data)) for name, data in pictures())

    def blocks() -> Iterator[Array]:
        for (shape, dtype), alike in itertools.groupby(images(), key=lambda image: (image.shape, image.dtype)):
            step = rows_per_block(int(np.prod(shape)) * dtype.itemsize)
            while block := list(itertools.islice(alike, step)):
                yield np.array(block)

    return Rows((count, *first.shape), first.dtype.name, blocks)
