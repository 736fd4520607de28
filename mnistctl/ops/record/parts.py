"""The parts of a dataset in a folder: the files that have the names that `convert` writes.

A split of PNG files is one part.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ... import catalog
from ...files.deflate import zlib
from ...layout import IMAGES, LABELS, ROLES, SPLITS

_READ_BYTES = 1 << 16
_SPLIT = f"(?P<split>{'|'.join(SPLITS)}|t10k)"
_NAMES = {
    "npy": rf"(?P<role>[xy])_{_SPLIT}\.npy",
    "csv": rf"{_SPLIT}\.csv(\.gz)?",
    "parquet": rf"{_SPLIT}\.parquet",
    "idx": rf"(.*{_SPLIT})?.*-idx(?P<role>\d)-(ubyte|int)(\.gz)?",
    "png": _SPLIT,  # a folder of image files
}
_IMAGE_ROLES = ("x", "3")  # x_train.npy and train-images-idx3-ubyte


class Part(NamedTuple):
    """What a file's name says about its content."""

    format: str
    split: str
    roles: tuple[str, ...]  # images, labels or both


def _part_named(name: str) -> Part | None:
    for format, pattern in _NAMES.items():
        if match := re.fullmatch(pattern, name):
            split = "test" if match["split"] == "t10k" else match["split"] or _official_split(name)
            if "role" not in match.groupdict():
                return Part(format, split, ROLES)
            return Part(format, split, (IMAGES if match["role"] in _IMAGE_ROLES else LABELS,))
    return None


def _official_split(name: str) -> str:
    """The split of an IDX file whose name does not say it, such as X_dig_MNIST-idx3-ubyte."""
    stem = name.partition("-idx")[0]
    return next((file.slots[0].split for file in catalog.files() if file.name.partition("-idx")[0] == stem), "data")


def parts_in(folder: Path) -> dict[str, Part]:
    """The parts in a folder, by name."""
    parts = {}
    for name in sorted(os.listdir(folder)) if folder.is_dir() else ():
        if part := _part_named(name):
            path = folder / name
            if any(png_files(path)) if part.format == "png" else path.is_file():
                parts[name] = part
    return parts


def png_files(folder: Path) -> Iterator[str]:
    """The PNG files below a folder, as relative paths with forward slashes, in a fixed order."""
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        prefix = "".join(f"{name}/" for name in Path(parent).relative_to(folder).parts)
        yield from (prefix + name for name in sorted(names) if name.endswith(".png") and not name.startswith("."))


def checksum(path: Path) -> str:
    """A part's CRC-32 and size. That is enough to notice a change, and many times faster than SHA-256."""
    crc = size = 0
    for piece in _content(path):
        crc = zlib.crc32(piece, crc)
        size += len(piece)
    return f"{crc:08x}-{size}"


def _content(path: Path) -> Iterator[bytes]:
    if not path.is_dir():
        yield from _read(path)
        return
    for name in png_files(path):
        yield os.fsencode(name)  # the name holds the label and the position
        yield from _read(f"{path}/{name}".replace("/", os.sep))


def _read(path: str | Path) -> Iterator[bytes]:
    """For thousands of small files, this takes little over half the time of `open`."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        while piece := os.read(descriptor, _READ_BYTES):
            yield piece
    finally:
        os.close(descriptor)
