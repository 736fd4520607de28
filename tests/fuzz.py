"""Coverage-guided fuzzing of the readers and of resolving, which may raise only the project's own errors.

python tests/fuzz.py -max_total_time=300

The parsers of HDF5, Parquet, MATLAB and pictures are other projects' compiled code, and are left out.
"""

import gzip
import os
import pickle
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
from forms import csv, flat, libsvm, python_2_array
from helpers import CODES, X, Y, idx_bytes, npy_bytes

with atheris.instrument_imports(include=["mnistctl"]):
    from mnistctl import limits, source
    from mnistctl.errors import Error
    from mnistctl.formats import ReadOptions, arff, by_content, npy  # noqa: F401
    from mnistctl.formats import libsvm as libsvm_format  # noqa: F401
    from mnistctl.formats import pickle as pickle_format  # noqa: F401
    from mnistctl.source.assemble import splits  # noqa: F401
    from mnistctl.source.resolve import image_files, tables  # noqa: F401

limits.IN_MEMORY_BYTES = 1 << 26  # so that the fuzzer's own cap on memory is not what stops a large input
NAMES = ("train.csv", "labels.csv", "d", "x_test.npy")
COLUMNS = (None, "first", "last", "none")
SHAPES = (None, (2, 2), (8, 8), None)
AXES = (None, None, "nwh", "hwn")
FOLDER = tempfile.mkdtemp()


def read(data):
    """The first byte chooses the file's name and the options."""
    choice, body = data[0] if data else 0, data[1:]
    if by_content(body) in ("hdf5", "parquet", "matlab", "png"):
        return
    path = Path(FOLDER, NAMES[choice & 3])
    path.write_bytes(body)
    options = ReadOptions(
        label_column=COLUMNS[choice >> 2 & 3], image_shape=SHAPES[choice >> 4 & 3], axes=AXES[choice >> 6]
    )
    with suppress(Error):
        for split in source.open_layout("d", source.layout_of([os.fspath(path)], options), options).splits:
            assert not split.images or split.images.read().shape == split.images.shape
            assert split.labels is None or len(split.labels) == split.count


def seeds():
    small, labels = X[:3, 10:18, 10:18], Y[:3]
    for dtype in CODES:
        yield b"\0" + idx_bytes(X[:2, 12:15, 12:15].astype(dtype))
    yield b"\2" + gzip.compress(idx_bytes(np.arange(5, dtype="uint8")))
    header = ["label", *(f"pixel{i}" for i in range(64))]
    for text in (csv(None, labels, flat(small)), csv(header, labels, flat(small)), libsvm(small, labels)):
        yield b"\0" + text.encode()
        yield b"\x22" + text.encode()
    yield b'\x10Title\r\n\r\n;"label";a;b;c;d;split\r\n0;"A";0,5;1e2;3;4;train\r\n1;B;0;0;0;256;test\r\n'
    yield b"\x147\t1\t2\t3\t4\n2\t0\t0\t0\t255\n"
    yield b"\1id,label\n1,7\n2,3\n"
    yield b"\x12" + b"1 1:0 2:1 3:0.5 4:2\n2 1:1 2:1 3:1 4:1\n"
    attributes = "".join(f"@attribute pixel{i} real\n" for i in range(4))
    yield f"\x12@relation d\n{attributes}@attribute 'class' {{a,b}}\n@data\n%\n1,2,3,4,'a'\n0,0,0,9,b\n".encode()
    for protocol in (0, 2, 5):
        yield b"\2" + pickle.dumps({"x": small, "y": labels.tolist()}, protocol)
        yield b"\2" + pickle.dumps([(small, labels), (small[:1].tolist(), ["a"])], protocol)
    yield b"\2\x80\2" + python_2_array(small) + b"."
    for array in (small, np.c_[labels, flat(small)], np.asfortranarray(small), np.array({"x": small})):
        yield b"\3" + npy_bytes(array)


if __name__ == "__main__":
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", ResourceWarning)
    corpus = tempfile.mkdtemp()
    for number, seed in enumerate(seeds()):
        Path(corpus, str(number)).write_bytes(seed)
    atheris.Setup([*sys.argv, corpus], read)
    atheris.Fuzz()
