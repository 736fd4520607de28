"""Coverage-guided fuzzing of the IDX and CSV readers, which may raise only the project's own errors.

python tests/fuzz.py -max_total_time=300
"""

import gzip
import io
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
from helpers import CODES, X, idx_bytes

with atheris.instrument_imports(include=["mnistctl"]):
    from mnistctl.errors import Error
    from mnistctl.events import Events
    from mnistctl.files.entry import Entry
    from mnistctl.formats import ReadOptions, csv, idx
    from mnistctl.source import tidy

SHAPES = (None, (2, 2), (1, 3), None)
COLUMNS = (None, "first", "last", "none")


def read(data):
    """The first byte chooses the reader and its options."""
    choice, body = data[0] if data else 0, data[1:]
    name = "labels.csv" if choice & 32 else "train.csv"
    entry = Entry(name, name, len(body), lambda: io.BufferedReader(io.BytesIO(body)))
    reading = ReadOptions(Events(), COLUMNS[choice >> 1 & 3], SHAPES[choice >> 3 & 3])
    with suppress(Error):
        for part in (csv if choice & 1 else idx).read(entry, reading):
            assert part.rows.read().shape == part.rows.shape
            if part.role == "labels" or not part.rows.item:
                tidy.labels(part)
            else:
                tidy.images(part).read()


def seeds():
    for dtype in CODES:
        yield b"\0" + idx_bytes(X[:2, 12:15, 12:15].astype(dtype))
    yield b"\0" + gzip.compress(idx_bytes(np.arange(5, dtype="uint8")))
    rows = "".join(f"{n},{','.join(map(str, image.flat))}\n" for n, image in enumerate(X[:3, 4:12, 4:12]))
    yield b"\1" + rows.encode()
    yield b"\1" + f"label,{','.join(f'pixel{i}' for i in range(64))}\n{rows}".encode()
    yield b'\x09Title\r\n\r\n;"label";a;b;c;d;\r\n0;"A";0,5;1e2;3;4;\r\n1;B;0;0;0;256;\r\n'
    yield b"\x0b7\t1\t2\t3\t4\n2\t0\t0\t0\t255\n"
    yield b"\x21id,label\n1,7\n2,3\n"


if __name__ == "__main__":
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", ResourceWarning)
    corpus = tempfile.mkdtemp()
    for number, seed in enumerate(seeds()):
        Path(corpus, str(number)).write_bytes(seed)
    atheris.Setup([*sys.argv, corpus], read)
    atheris.Fuzz()
