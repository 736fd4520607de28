"""MindSpore: `mindspore.dataset.<name>(FOLDER)`, with the files uncompressed under `<folder>`.

Each split has a subfolder, unless a loader is `flat`.
"""

from pathlib import Path

from ..catalog import File
from ..errors import LocalError
from ..files import compression
from .job import Job, Plan


def plan(job: Job) -> Plan:
    folder = job.home(".") / job.loader["folder"]
    if job.loader.get("flat"):
        names = {file: _unpacked_name(file) for file in job.dataset.files}
        arguments = f"{str(folder)!r}, usage='train'"
    else:
        names = {file: f"{file.slots[0].split}/{_unpacked_name(file)}" for file in job.dataset.files}
        arguments = repr(str(folder / "train"))
        for name in names.values():
            _refuse_similar_names(folder / name)
    files = [(names[file], compression.content(entry)) for file, entry in job.stored().items()]
    return Plan(folder, files, f"import mindspore.dataset; train = mindspore.dataset.{job.loader['name']}({arguments})")


def _unpacked_name(file: File) -> str:
    return file.unpacked_name.removesuffix(".bz2")


def _refuse_similar_names(path: Path) -> None:
    """The loader opens every file whose name contains the official one, such as the .gz beside it."""
    for other in path.parent.glob(f"*{path.name}*"):
        if other != path:
            raise LocalError(f"{other} would break MindSpore's loader", "move it away")
