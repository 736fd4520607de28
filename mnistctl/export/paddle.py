"""PaddlePaddle: `paddle.vision.datasets.<name>(mode="train")`, with the official files in `<folder>`.

In its own cache it checks their MD5. Elsewhere it is told their paths, and checks nothing; a
loader's `paths` are the keywords for that, one for each file of the training split.
"""

from collections.abc import Iterable

from ..catalog import File
from ..files import compression
from ..files.entry import Bytes, Entry
from .job import Files, Job, Plan, is_official


def plan(job: Job) -> Plan:
    folder = job.home("~/.cache/paddle/dataset") / job.loader["folder"]
    files: Files
    arguments = []
    if job.output_folder:
        files = [(file.name, _gzipped(job, file, entry)) for file, entry in job.stored().items()]
        for keyword, file in zip(job.loader["paths"], job.dataset.select(["train"]), strict=True):
            arguments.append(f"{keyword}={str(folder / file.name)!r}")
    else:
        files = job.official(folder, {file.name: file for file in job.dataset.files})
    arguments.append('mode="train"')
    code = f"import paddle; train = paddle.vision.datasets.{job.loader['name']}({', '.join(arguments)})"
    return Plan(folder, files, code)


def _gzipped(job: Job, file: File, entry: Entry) -> Iterable[Bytes]:
    """The official file if the root has it, or else `entry`, compressed again."""
    packed = job.fetch_options.root / file.path
    if is_official(packed, file):
        return Entry.of(packed).chunks()
    return compression.gzipped(compression.content(entry))
