"""MindSpore: `mindspore.dataset.<name>(FOLDER)`, with each split's files unpacked in `<folder>/<split>`."""

from pathlib import Path

from ..errors import LocalError
from ..files import packing
from .job import Job, Plan


def plan(job: Job) -> Plan:
    folder = job.home(".") / job.loader["folder"]
    names = {file: f"{file.slots[0].split}/{file.unpacked_name}" for file in job.dataset.files}
    for name in names.values():
        _refuse_namesakes(folder / name)
    files = [(names[file], packing.content(entry)) for file, entry in job.stored().items()]
    code = f"import mindspore.dataset; train = mindspore.dataset.{job.loader['name']}({str(folder / 'train')!r})"
    return Plan(folder, files, code)


def _refuse_namesakes(path: Path) -> None:
    """The loader opens every file whose name contains the official one, such as the .gz beside it."""
    for namesake in path.parent.glob(f"*{path.name}*"):
        if namesake != path:
            raise LocalError(f"{namesake} would break MindSpore's loader", "move it away")
