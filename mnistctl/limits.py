"""The limits on input. docs/formats.md lists them."""

import math

from .errors import DataError, Kind

RANK = 32
CHANNELS = 4  # grey, grey with alpha, RGB or RGBA
ITEMS = 100_000_000
ITEM_BYTES = 64 << 20
IMAGE_FILE_BYTES = 256 << 20
LAYERS = 3  # of compression around one file, and of archives inside archives
CSV_COLUMNS = 1_000_000  # that are written
CSV_LINE = 32 * CSV_COLUMNS  # characters that are read; no written cell takes more than 32
ARCHIVE_MEMBERS = 250_000
SPOOL_BYTES = 32 << 30  # of a stream that has to be copied to disk before it can be read
REMOTE_ZIP_BYTES = 2 << 30
TEXT_FILE_BYTES = 32 << 20  # a mirrors file or a checksum file
IN_MEMORY_BYTES = 2 << 30  # of a pickle or a MATLAB file, which cannot be read in pieces
LABEL = 65_535


def exceeded(name: str, what: str, limit: int) -> DataError:
    return DataError(
        f"{name}: {what}, and the limit is {limit:,}",
        "if the data is really this large, divide it or shrink it; otherwise fetch or copy the file again",
        Kind.OVER_LIMIT,
    )


def check_shape(name: str, shape: tuple[int, ...], itemsize: int) -> None:
    """Refuse a declared shape before anything is allocated for it."""
    if len(shape) > RANK:
        raise exceeded(name, f"its header declares {len(shape)} dimensions", RANK)
    # An empty dimension counts as one, so that a zero cannot hide a huge dimension.
    if (size := math.prod(abs(n) or 1 for n in shape[1:]) * itemsize) > ITEM_BYTES:
        raise exceeded(name, f"its header declares items of {size:,} bytes each", ITEM_BYTES)
    if shape and shape[0] > ITEMS:
        raise exceeded(name, f"its header declares {shape[0]:,} items", ITEMS)
