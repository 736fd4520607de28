"""Data and file builders for the tests. They use none of the project's code."""

import gzip
import hashlib
import io
import os
import struct
import tarfile
import zipfile
from pathlib import Path

import idx2numpy
import numpy as np
import pytest

PROJECT = Path(__file__).parent.parent
SAMPLE = PROJECT / "mnistctl/catalog/sample/mnist-sample"
NAMES = {
    "x_train": "train-images-idx3-ubyte",
    "y_train": "train-labels-idx1-ubyte",
    "x_test": "t10k-images-idx3-ubyte",
    "y_test": "t10k-labels-idx1-ubyte",
}
IMAGES, LABELS = NAMES["x_test"], NAMES["y_test"]
CODES = {"uint8": 8, "int8": 9, "int16": 11, "int32": 12, "float32": 13, "float64": 14}


def reference(folder):
    return {key: idx2numpy.convert_from_string(gzip.decompress(packed(name, folder))) for key, name in NAMES.items()}


def packed(name, folder=SAMPLE):
    return (folder / f"{name}.gz").read_bytes()


def unpacked(name, folder=SAMPLE):
    return gzip.decompress(packed(name, folder))


ARRAYS = reference(SAMPLE)
X, Y = ARRAYS["x_test"][:20], ARRAYS["y_test"][:20]


def idx_bytes(array):
    header = struct.pack(f">2x2B{array.ndim}I", CODES[array.dtype.name], array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def npy_bytes(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def zip_bytes(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


def tar_bytes(files):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return stream.getvalue()


def lay(folder, files):
    for name, data in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
    return str(folder)


def symlink(target, name):
    """Make a symbolic link, or skip the test. Windows asks for a privilege, and Wine silently makes nothing."""
    try:
        os.symlink(target, name)
    except OSError:
        if os.name != "nt":
            raise
    if not os.path.islink(name):
        pytest.skip("needs symbolic links")


def sample_files(prefix=""):
    return {f"{prefix}{name}.gz": packed(name) for name in NAMES.values()}


def tree(folder):
    """Every file under a folder, by its relative path."""
    paths = sorted(Path(folder).rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.is_file()}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def flip(data, offset):
    return data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :]


def same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)
