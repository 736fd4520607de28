"""Laying a dataset out where a framework's own loader finds it.

Files are copied, never linked, so nothing that a framework does to them can reach the root.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .. import catalog, idx, store
from ..catalog import Dataset, File
from ..errors import LocalError, UsageError
from ..events import Events
from ..files import output as files
from ..files import packing
from ..files.entry import Bytes, Entry, Shared
from .fetch import FetchOptions, fetch

KERAS_FILE = "mnist-keras"


@dataclass(frozen=True)
class Exported:
    folder: Path
    files: list[str]
    code: str


Layout = tuple[Path, dict[str, Iterable[Bytes]], str]  # a folder, the files in it, and the code that loads them


@dataclass(frozen=True)
class _Export:
    dataset: Dataset
    loader: str
    place: str | None
    supply: FetchOptions
    events: Events

    def stored(self, files: Iterable[File] = ()) -> dict[File, Entry]:
        wanted = list(files or self.dataset.files)
        paths = fetch(wanted, self.supply, self.events).stored
        return {file: Entry.of(paths[file]) for file in wanted}

    def home(self, default: str) -> Path:
        return Path(self.place or os.path.expanduser(default))


def _torchvision(job: _Export) -> Layout:
    root = job.home("data")
    laid = {file.unpacked_name: packing.content(entry) for file, entry in job.stored().items()}
    call = f"torchvision.datasets.{job.loader}({str(root)!r}{job.dataset.loader_arguments})"
    return root / job.loader / "raw", dict(laid), f"import torchvision; train = {call}"


def _mindspore(job: _Export) -> Layout:
    folder = job.home(".") / f"{job.loader.removesuffix('Dataset').replace('Mnist', 'MNIST')}_Data"
    laid = {f"{file.split}/{file.unpacked_name}": packing.content(entry) for file, entry in job.stored().items()}
    call = f"mindspore.dataset.{job.loader}({str(folder / 'train')!r})"
    return folder, dict(laid), f"import mindspore.dataset; train = {call}"


def _paddle(job: _Export) -> Layout:
    folder = job.home("~/.cache/paddle/dataset") / job.dataset.name
    # Its own folder is checked by MD5, so only the official .gz bytes will do there.
    laid, official = {}, True
    for file, entry in job.stored().items():
        entry = Entry.of(store.find(job.supply.root, file) or entry.name)
        official &= entry.sha256() == file.sha256
        laid[file.name] = _gzipped(file, entry)
    images, labels = (repr(str(folder / file.name)) for file in job.dataset.select(["train"]))
    paths = "" if official and not job.place else f"image_path={images}, label_path={labels}, "
    return folder, laid, f'import paddle; train = paddle.vision.datasets.{job.loader}({paths}mode="train")'


def _gzipped(file: File, entry: Entry) -> Iterable[Bytes]:
    return entry.chunks() if entry.sha256() == file.sha256 else packing.gzipped(packing.content(entry))


def _keras(job: _Export) -> Layout:
    home = job.home(os.environ.get("KERAS_HOME") or "~/.keras")
    laid: dict[str, Iterable[Bytes]]
    if job.loader == "mnist":
        laid = {"mnist.npz": _keras_mnist(job).chunks()}
    else:
        laid = {f"{job.dataset.name}/{file.name}": _gzipped(file, entry) for file, entry in job.stored().items()}
    setting = f"import os; os.environ['KERAS_HOME'] = {str(home)!r}; " if job.place else ""
    return (home / "datasets", laid, f"{setting}import keras; train, test = keras.datasets.{job.loader}.load_data()")


def _keras_mnist(job: _Export) -> Entry:
    """The one file that Keras accepts: rebuilt if this zlib compresses as the original did, else fetched."""
    [pinned] = catalog.get(KERAS_FILE).files
    there = job.home(os.environ.get("KERAS_HOME") or "~/.keras") / "datasets" / pinned.name
    for path in (there, job.supply.root / pinned.path):
        if path.is_file() and Entry.of(path).sha256() == pinned.sha256:
            return Entry.of(path)
    rebuilt = rebuild_keras_file({(file.role, file.split): entry for file, entry in job.stored().items()})
    if rebuilt.sha256() == pinned.sha256:
        return rebuilt
    job.events.note("this Python's zlib cannot reproduce the file that Keras accepts; fetching it")
    return job.stored([pinned])[pinned]


def rebuild_keras_file(entries: dict[tuple[str, str], Entry]) -> Entry:
    """mnist.npz, as NumPy wrote it on 17 February 2017."""
    import tempfile
    import zipfile

    shared = Shared(stream := tempfile.TemporaryFile())  # noqa: SIM115
    with zipfile.ZipFile(stream, "w") as archive:
        for number, key in enumerate(("x_test", "x_train", "y_train", "y_test")):
            info = zipfile.ZipInfo(f"{key}.npy", (2017, 2, 17, 17, 13, 56 if number else 54))
            info.create_system, info.external_attr, info.compress_type = (3, 0o100600 << 16, zipfile.ZIP_DEFLATED)
            entry = entries["images" if key[0] == "x" else "labels", key[2:]]
            with packing.unpacked(entry) as (source, _), archive.open(info, "w") as member:
                header = idx.read_header(source, entry.name)
                fields = f"{{'descr': '|u1', 'fortran_order': False, 'shape': {header.shape}, }}"
                member.write(b"\x93NUMPY\1\0F\0" + f"{fields:<69}\n".encode())
                member.writelines(header.body.read(source, entry.name))
    return shared.entry("mnist.npz", "mnist.npz")


FRAMEWORKS = {"keras": _keras, "torchvision": _torchvision, "mindspore": _mindspore, "paddle": _paddle}


def export(
    framework: str, dataset: Dataset, place: str | None, force: bool, supply: FetchOptions, events: Events
) -> Exported:
    if framework not in dataset.loaders:
        loadable = [other.name for other in catalog.listed() if framework in other.loaders]
        raise UsageError(
            f"{framework} has no loader for {dataset.name}; it has them for {', '.join(loadable)}",
            f"write arrays instead: mnistctl convert {dataset.name} -o {dataset.name}.npz",
        )
    if place == "-":
        raise UsageError("export writes a folder, so it cannot go to a pipe", "pipe mnistctl bundle -o -")
    folder, laid, code = FRAMEWORKS[framework](_Export(dataset, dataset.loaders[framework], place, supply, events))
    for name in laid if framework == "mindspore" else ():
        # It opens every file whose name contains the official one.
        for stray in (folder / name).parent.glob(f"*{Path(name).name}*"):
            if stray != folder / name:
                raise LocalError(f"{stray} would break MindSpore's loader", "move it away")
    with files.Output(str(folder), force).folder(one_dataset=False) as stage:
        for name, pieces in laid.items():
            (stage / name).parent.mkdir(exist_ok=True)
            files.write(stage / name, pieces)
    return Exported(folder, [str(folder / name) for name in laid], code)
