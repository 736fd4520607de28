"""The table of formats. Each format has a module of the same name, which is imported on demand.

A module's `read(entry, options)` lists everything in a file, with the types in `contents`. It does not decide
what is images and what is labels, and it drops nothing. A writable format also has `write(data, options)`.
An npz file is read as a zip of npy files. Image files are read many at a time, by `image_files`.
"""

from __future__ import annotations

import importlib
import io
import re
from collections.abc import Callable
from types import ModuleType
from typing import IO, TYPE_CHECKING, NamedTuple

from ..data import Data, Split
from ..errors import UsageError
from ..idx import MAGIC as IDX_MAGIC
from .options import ReadOptions, WriteOptions

if TYPE_CHECKING:
    from ..files.entry import Entry

__all__ = ["ReadOptions", "WriteOptions"]


class Format(NamedTuple):
    start: bytes | None = None  # a pattern for the first bytes of a file that this module reads
    extensions: tuple[str, ...] = ()  # a file with one of these is meant as data, even if it is damaged
    writable: bool = False
    suffixes: tuple[str, ...] = ()  # an `-o` that ends in one of these selects this format
    file_per_split: bool = False  # several splits are written as a folder
    holds_image_files: bool = False  # it stores image files with one class each, and not arrays


_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_SMALLEST_USER_BLOCK = 512
_BLANK_OR_COMMENT = rb"(\xef\xbb\xbf)?(\s|[%#][^\n]*+)*+"
_IMAGE_EXTENSIONS = tuple("png jpg jpeg jfif bmp gif tif tiff pgm pbm ppm pnm webp avif".split())
# The first bytes of each kind of image file, by Pillow's name for it.
IMAGE_SIGNATURES = {
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c(48@l|]\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "PPM": rb"P[1-6]\s+(#|\d+\s+\d)",
    "WEBP": rb"RIFF.{4}WEBP",
    "AVIF": rb"\0\0..ftyp(.{4}){0,8}avi[fs]",
}
_IMAGE_START = b"(?s)" + b"|".join(IMAGE_SIGNATURES.values())

FORMATS = {
    "npz": Format(extensions=("npz",), writable=True, suffixes=(".npz",)),
    "hdf5": Format(_HDF5_SIGNATURE, ("h5", "hdf5", "hdf"), writable=True, suffixes=(".h5", ".hdf5")),
    "npy": Format(rb"\x93NUMPY", ("npy",), writable=True, suffixes=(".npy",), file_per_split=True),
    # Text has no magic number, so the CSV reader gets any text that no other format takes.
    "csv": Format(extensions=("csv", "tsv"), writable=True, suffixes=(".csv", ".csv.gz"), file_per_split=True),
    "idx": Format(IDX_MAGIC, ("idx", "ubyte"), writable=True, file_per_split=True),
    "parquet": Format(
        rb"PAR1", ("parquet",), writable=True, suffixes=(".parquet",), file_per_split=True, holds_image_files=True
    ),
    "png": Format(_IMAGE_START, _IMAGE_EXTENSIONS, writable=True, file_per_split=True, holds_image_files=True),
    "pickle": Format(
        rb"\x80[\2-\5]|\(+[ld]p\d|\(*c(numpy|copy_reg|collections)[.\w]*\r?\n|\(*[\]}]q[\0\1]", ("pkl", "pickle")
    ),
    "matlab": Format(rb"MATLAB \d\.\d MAT-file", ("mat",)),
    "arff": Format(rb"(?i)" + _BLANK_OR_COMMENT + rb"@relation\s", ("arff",)),
    "libsvm": Format(_BLANK_OR_COMMENT + rb"[-+.\d,]+( +\d+:[-+.\deE]+){3}", ("libsvm", "svm")),
    "jsonl": Format(rb'(\xef\xbb\xbf)?\s*\{ *"[^\r\n]*\}[ \t]*[\r\n]\s*\{', ("jsonl", "ndjson")),
}
WRITABLE = [name for name, known in FORMATS.items() if known.writable]


def module(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name}")


def by_content(head: bytes) -> str | None:
    """The format whose files start with these bytes."""
    return next((name for name, known in FORMATS.items() if known.start and re.match(known.start, head)), None)


def is_hdf5_with_user_block(entry: Entry, head: bytes) -> bool:
    """Whether HDF5's signature comes at byte 512, 1024, 2048 and so on. Any bytes may come before it."""
    if by_content(head) == "matlab":  # version 7.3 is such a file, and has a reader of its own
        return False
    with entry.open() as file:
        is_plain = file.seekable() and file.read(len(head)) == head
        stream, size = (file, entry.size) if is_plain else (io.BytesIO(head), len(head))
        offset = _SMALLEST_USER_BLOCK
        while offset < size:
            stream.seek(offset)
            if stream.read(len(_HDF5_SIGNATURE)) == _HDF5_SIGNATURE:
                return True
            offset *= 2
    return False


def is_image_file(head: bytes) -> bool:
    """Whether a file that starts with these bytes is an image file. The first 64 bytes are enough."""
    return bool(re.match(_IMAGE_START, head))


def by_suffix(place: str) -> str | None:
    """The format that the end of an `-o` selects."""
    return next((name for name, known in FORMATS.items() if place.lower().endswith(known.suffixes)), None)


def is_one_file(options: WriteOptions) -> bool:
    """Whether `-o` names one file, and not a folder."""
    return options.output.is_stream or by_suffix(options.output.place) == options.format


def write_splits(
    data: Data, options: WriteOptions, write: Callable[[Split, IO[bytes]], None], binary: bool = True
) -> None:
    """Write a format that has a file for each split."""
    name, output = options.format, options.output
    if not is_one_file(options):
        with output.folder() as folder:
            for split in data.splits:
                with open(folder / f"{split.name}.{name}", "wb") as file:
                    write(split, file)
    elif len(data.splits) == 1:
        with output.stream(binary) as stream:
            write(data.splits[0], stream)
    else:
        raise UsageError(
            f"one {name} file holds one split, and there are {', '.join(split.name for split in data.splits)}",
            f"choose one with --split, or write a folder: -f {name} -o FOLDER",
        )
