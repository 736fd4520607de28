"""Keras: `keras.datasets.<name>.load_data()`, which deletes a cached file whose SHA-256 is not the official one.

Beside `name`, a loader has one of these keys:

- `folder`: the official files go in this subfolder.
- `archives`: the one official file goes under each of these names, as releases of Keras differ.
- `rebuilt`: the catalog's entry for a file of Keras's own, which is made from the IDX files.
"""

import os
import zipfile
from importlib import metadata
from pathlib import Path

from .. import catalog, idx
from ..catalog import File
from ..files import compression
from ..files.entry import Entry
from ..layout import Slot
from .job import Files, Job, Plan, is_official

_USUAL_HOME = "~/.keras"  # Keras 2 ignores KERAS_HOME, and always reads this

# How NumPy wrote mnist.npz on 17 February 2017: each member's name, its content and its time of day.
_MEMBERS = (
    ("x_test.npy", Slot("test", "images"), (17, 13, 54)),
    ("x_train.npy", Slot("train", "images"), (17, 13, 56)),
    ("y_train.npy", Slot("train", "labels"), (17, 13, 56)),
    ("y_test.npy", Slot("test", "labels"), (17, 13, 56)),
)
_DATE = (2017, 2, 17)
_UNIX = 3
_PRIVATE_FILE = 0o100600


def plan(job: Job) -> Plan:
    is_keras_2 = _installed_version().startswith("2.")
    home = job.home(_USUAL_HOME if is_keras_2 else os.environ.get("KERAS_HOME") or _USUAL_HOME)
    if job.output_folder and Path(os.path.abspath(home)).name == "datasets":
        home = Path(os.path.normpath(home / os.pardir))
    folder = home / "datasets"
    if os.path.realpath(home) != os.path.realpath(os.path.expanduser(_USUAL_HOME)):
        tell = job.events.warn if is_keras_2 else job.events.note
        tell(f"Keras 2 (TensorFlow 2.15 and older) reads only {_USUAL_HOME}; for it, export with -o {_USUAL_HOME}")

    if "rebuilt" in job.loader:
        [file] = catalog.get(job.loader["rebuilt"]).files
        files = _own_file(job, folder, file)
    elif "archives" in job.loader:
        [archive] = job.dataset.files
        files = job.official(folder, dict.fromkeys(job.loader["archives"], archive))
    else:
        files = job.official(folder, {f"{job.loader['folder']}/{file.name}": file for file in job.dataset.files})

    code = f"import keras; train, test = keras.datasets.{job.loader['name']}.load_data()"
    if job.output_folder:
        code = f"import os; os.environ['KERAS_HOME'] = {str(home)!r}; {code}"
    return Plan(folder, files, code)


def _installed_version() -> str:
    """The version of Keras in this environment, or "". Keras is not imported."""
    try:
        return metadata.version("keras")
    except metadata.PackageNotFoundError:
        return ""


def _own_file(job: Job, folder: Path, file: File) -> Files:
    """Keras's mnist.npz. It is copied if it is stored, rebuilt if this zlib gives the same bytes, or else fetched."""
    at_hand = (folder / file.name, job.fetch_options.root / file.path)
    if not any(is_official(path, file) for path in at_hand):
        rebuilt = job.temporary_folder() / file.name
        _rebuild(rebuilt, {stored.slots[0]: entry for stored, entry in job.stored().items()})
        if is_official(rebuilt, file):
            return [(file.name, Entry.of(rebuilt).chunks())]
        job.events.note("this Python's zlib cannot reproduce the file that Keras accepts; fetching it")
    return job.official(folder, {file.name: file})


def _rebuild(path: Path, idx_files: dict[Slot, Entry]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, slot, time in _MEMBERS:
            info = zipfile.ZipInfo(name, _DATE + time)
            info.create_system = _UNIX
            info.external_attr = _PRIVATE_FILE << 16
            info.compress_type = zipfile.ZIP_DEFLATED
            entry = idx_files[slot]
            with compression.decompressed(entry) as (source, _), archive.open(info, "w") as member:
                header = idx.read_header(source, entry.name)
                member.write(_npy_header(header.shape))
                member.writelines(header.body.read(source, entry.name))


def _npy_header(shape: tuple[int, ...]) -> bytes:
    """NumPy then padded a header to 80 bytes, where it now takes 128."""
    fields = f"{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}, }}"
    return b"\x93NUMPY\1\0F\0" + f"{fields:<69}\n".encode()
