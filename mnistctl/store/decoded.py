"""The cache of decoded arrays, in `ROOT/.decoded/<dataset>/`. Only built-in datasets are cached.

An entry holds one split: the pixels, the labels, a JSON description, and the description's length and a CRC-32.
It is written whole under a temporary name, and is never changed. Its checksum is checked each time that it is opened.
It is only a cache, so every failure here means that the files are decoded again.
"""

import hashlib
import json
import math
import mmap
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..catalog import Dataset
from ..data import BLOCK_BYTES, Array, Rows, Split, raw
from ..files.deflate import zlib

_FOLDER = ".decoded"
_FORMAT = 1  # raise this when an entry's form changes, or when a dataset is decoded differently
_TAIL = struct.Struct("<2I")  # the description's length, and the checksum of the entry's name and all earlier bytes
_SPARE_BYTES = 256 << 20  # the cache leaves at least this much of the disk free


def is_enabled() -> bool:
    return os.environ.get("MNISTCTL_CACHE", "").strip().lower() not in ("0", "false", "no", "off")


def path_of(root: Path, dataset: Dataset, split: str) -> Path:
    """An entry's path. Its name changes with the dataset's pins and layout."""
    pins = [(file.name, file.sha256) for file in dataset.files]
    key = hashlib.sha256(repr((_FORMAT, pins, dataset.bindings, struct.pack("=H", 1))).encode()).hexdigest()
    return root / _FOLDER / dataset.name / f"{split}-{key[:16]}"


def files_of(root: Path, dataset: Dataset) -> list[Path]:
    """The dataset's entries, also old and unfinished ones."""
    folder = root / _FOLDER / dataset.name
    return [] if dataset.origin or folder.is_symlink() else sorted(filter(Path.is_file, folder.glob("*-*")))


def load(path: Path, name: str) -> Split | None:
    """The split in an entry, unless the entry is missing, damaged or another user's."""
    with suppress(OSError, ValueError, struct.error):
        if path.is_file() and not _is_another_users(path):
            with open(path, "rb") as file:
                return _checked_split(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), path, name)
    return None


def saving(split: Split, path: Path) -> Split:
    """The same split. Reading all its images also writes the entry."""
    assert split.images and split.labels is not None
    return replace(split, images=replace(split.images, blocks=_Saving(split.images, split.labels, path)))


def _is_another_users(path: Path) -> bool:
    """Anyone can compute a CRC, so another user's entry proves nothing."""
    return hasattr(os, "geteuid") and path.exists() and path.stat().st_uid != os.geteuid()


def _checked_split(memory: mmap.mmap, path: Path, name: str) -> Split | None:
    end = len(memory) - _TAIL.size
    length, expected = _TAIL.unpack(memory[end:])
    checksum = zlib.crc32(path.name.encode())
    for start in range(0, end, BLOCK_BYTES):
        checksum = zlib.crc32(memoryview(memory)[start : min(start + BLOCK_BYTES, end)], checksum)
        _release_pages(memory)
    if checksum != expected:
        return None

    import numpy as np

    (shape, dtype), label_dtype = json.loads(memory[end - length : end])
    images = np.frombuffer(memory, dtype, math.prod(shape)).reshape(shape)
    labels = np.frombuffer(memory, label_dtype, len(images), images.nbytes).copy()
    return Split(name, Rows(images.shape, dtype, _Mapped(images, memory), verified=True), labels)


def _release_pages(memory: mmap.mmap) -> None:
    """Stop counting the pages that were read as this process's memory. They stay in the system's file cache."""
    if hasattr(mmap, "MADV_DONTNEED"):
        memory.madvise(mmap.MADV_DONTNEED)


class _Mapped:
    """The blocks of an entry's images."""

    def __init__(self, images: Array, memory: mmap.mmap) -> None:
        self._images, self._memory = images, memory

    def __call__(self) -> Iterator[Array]:
        for block in Rows.of(self._images).blocks():
            yield block
            _release_pages(self._memory)

    def shared(self) -> Array:
        return self._images


class _Saving:
    """The blocks of images that are being decoded. After the first whole pass, they come from the new entry."""

    def __init__(self, images: Rows, labels: Array, path: Path) -> None:
        self._images, self._labels, self._path = images, labels, path

    def __call__(self) -> Iterator[Array]:
        saved = load(self._path, "")
        return saved.images.blocks() if saved and saved.images else self._decode_and_save()

    def shared(self) -> Array:
        own = replace(self._images, blocks=self).read()
        saved = load(self._path, "")
        mapped = saved.images.shared() if saved and saved.images else None
        return own if mapped is None else mapped

    def _decode_and_save(self) -> Iterator[Array]:
        remaining = len(self._images)
        writer = _Writer(self._path, remaining * self._images.item_bytes)
        try:
            for block in self._images.blocks():
                writer.write(raw(block))
                remaining -= len(block)
                if not remaining:  # the reader may never ask for more after the last block
                    writer.write(self._labels.tobytes())
                    writer.finish(json.dumps([(self._images.shape, self._images.dtype), self._labels.dtype.str]))
                yield block
        finally:
            writer.discard()


class _Writer:
    """Writes one entry. After any failure it writes nothing more."""

    def __init__(self, path: Path, size: int) -> None:
        self._path = path
        self._temporary = path.with_name(f"{path.name}.{os.urandom(6).hex()}.tmp")
        self._checksum = zlib.crc32(path.name.encode())
        self._file = None
        with suppress(OSError):
            if _may_write(path, size):
                path.parent.mkdir(parents=True, exist_ok=True)
                (path.parent.parent / ".gitignore").write_bytes(b"*\n")
                self._file = open(self._temporary, "xb", buffering=0, opener=_only_owner_writes)  # noqa: SIM115

    def write(self, data: bytes | memoryview) -> None:
        if self._file:
            self._checksum = zlib.crc32(data, self._checksum)
            with suppress(OSError):
                if self._file.write(data) == len(data):
                    return
            self.discard()

    def finish(self, description: str) -> None:
        self.write(description.encode())
        self.write(_TAIL.pack(len(description), self._checksum))
        if self._file:
            with suppress(OSError):  # on Windows, another process may have mapped its own copy of the entry
                self._file.close()
                os.replace(self._temporary, self._path)
                for abandoned in self._path.parent.glob(f"{self._path.name}.*.tmp"):
                    abandoned.unlink()

    def discard(self) -> None:
        if self._file:
            file, self._file = self._file, None
            with suppress(OSError):
                file.close()
                self._temporary.unlink()


def _may_write(path: Path, size: int) -> bool:
    import shutil

    root = path.parents[2]
    is_read_only = not root.stat().st_mode & 0o222  # the system would let an administrator write there
    return not is_read_only and not _is_another_users(path) and shutil.disk_usage(root).free > size + _SPARE_BYTES


def _only_owner_writes(path: str, flags: int) -> int:
    return os.open(path, flags, 0o644)
