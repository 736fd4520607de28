"""One picture to bytes and back, for the PNG and Parquet formats.

For pictures this small, Pillow spends nine tenths of its time setting up. So PNG's three chunks
are written here, and files made of just those three are stacked into one tall picture for Pillow to decode.
"""

import io
import itertools
import struct
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from isal import isal_zlib
from PIL import Image, ImageOps

from .. import limits, pixels
from ..data import Array, Rows, rows_per_block
from ..errors import DataError
from ..idx import AGAIN

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_MODES = {1: ("L", 0), 2: ("LA", 4), 3: ("RGB", 2), 4: ("RGBA", 6)}  # by channels: Pillow's name, PNG's code


def _chunk(kind: bytes, data: bytes) -> bytes:
    body = kind + data
    return len(data).to_bytes(4) + body + isal_zlib.crc32(body).to_bytes(4)


_END = _chunk(b"IEND", b"")


def _start(height: int, width: int, channels: int = 1) -> bytes:
    return _SIGNATURE + _chunk(b"IHDR", struct.pack(">2I5B", width, height, 8, _MODES[channels][1], 0, 0, 0))


def _unfiltered(images: Array) -> Array:
    """Each line's bytes after a zero, which says that it is not filtered."""
    lines = np.zeros((*images.shape[:2], 1 + images[0, 0].nbytes), "uint8")
    lines[..., 1:] = images.reshape(*images.shape[:2], -1).view("uint8")
    return lines


def encode(images: Rows) -> Iterator[bytes]:
    """Each image as a PNG file."""
    images = pixels.grey_levels(pixels.channels_last(images))
    start = _start(*images.item)
    for block in images.blocks():
        for image in _unfiltered(block):
            yield start + _chunk(b"IDAT", isal_zlib.compress(image, 1)) + _END


def _decode(name: str, data: bytes) -> Array:
    try:
        with warnings.catch_warnings(action="ignore"):
            kinds = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "PPM", "WEBP")
            Image.open(io.BytesIO(data), formats=kinds).verify()  # loading skips PNG's checksums
            image: Image.Image = Image.open(io.BytesIO(data), formats=kinds)
            limits.check_shape(name, (1, *image.size), len(image.getbands()))
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode in ("1", "P", "PA", "CMYK", "YCbCr"):
                clear = image.has_transparency_data
                image = image.convert("L" if image.mode == "1" else "RGBA" if clear else "RGB")
            return np.asarray(image)
    except (OSError, SyntaxError, ValueError, IndexError, Image.DecompressionBombError):
        raise DataError(f"{name}: not a picture, or one that is cut short or damaged", AGAIN) from None


def decode(count: int, pictures: Callable[[], Iterator[tuple[str, bytes]]]) -> Rows:
    """The `count` named files that `pictures` yields, which must agree in size and kind."""
    first_name, data = next(pictures())
    first = _decode(first_name, data)
    height, stride = len(first), first[0].nbytes + 1  # a line starts with the number of its filter, up to 4
    eight_bit = first.dtype == np.uint8
    start = _start(*first.shape) if eight_bit else b"not plain"
    mode, width = (_MODES[first[0, 0].size][0], first.shape[1]) if eight_bit else ("L", stride - 1)

    def lines(name: str, data: bytes) -> bytes:
        stream = data[41:-16]
        if data == start + _chunk(b"IDAT", stream) + _END:
            with suppress(isal_zlib.error):  # type: ignore[arg-type]
                found = (inflater := isal_zlib.decompressobj()).decompress(stream, height * stride + 1)
                if inflater.eof and len(found) == height * stride and max(found[::stride]) <= 4:
                    return found
        image = _decode(name, data)
        if (image.shape, image.dtype) != (first.shape, first.dtype):
            raise DataError(
                f"{name} is {image.dtype} {image.shape}, but {first_name} is {first.dtype} {first.shape}",
                "give all the pictures one size and one number of channels",
            )
        return _unfiltered(image[None]).tobytes()

    def blocks() -> Iterator[Array]:
        found = itertools.starmap(lines, pictures())
        while batch := list(itertools.islice(found, rows_per_block(first.nbytes))):
            # A filter may refer to the line above, which for a picture's first line is zeros.
            stacked = zlib.compress(bytes(stride).join([b"", *batch]), 0)
            tall = Image.frombytes(mode, (width, len(batch) * (height + 1)), stacked, "zip", mode)
            block = np.frombuffer(tall.tobytes(), first.dtype).reshape(len(batch), height + 1, *first.shape[1:])
            yield np.ascontiguousarray(block[:, 1:], first.dtype.name)

    return Rows((count, *first.shape), first.dtype.name, blocks)
