"""torchvision: `torchvision.datasets.<name>(ROOT<arguments>)`.

A loader's `layout` is one of these:

- `raw`, the default: the IDX files, uncompressed, in `ROOT/<name>/raw`.
- `members`: the pinned members of the official archive, under their own paths in `ROOT`.
- `official`: the official files, in `ROOT`.
"""

import tarfile
from collections.abc import Iterator

from ..files import compression
from ..files.entry import chunks
from .job import Files, Job, Plan


def plan(job: Job) -> Plan:
    root = job.home("data")
    name = job.loader["name"]
    arguments = job.loader.get("arguments", "")
    code = f"import torchvision; train = torchvision.datasets.{name}({str(root)!r}{arguments})"
    layout = job.loader.get("layout", "raw")
    if layout == "members":
        return Plan(root, _members(job), code)
    if layout == "official":
        return Plan(root, job.official(root, {file.name: file for file in job.dataset.files}), code)
    unpacked: Files = [(file.unpacked_name, compression.content(entry)) for file, entry in job.stored().items()]
    return Plan(root / name / "raw", unpacked, code)


def _members(job: Job) -> Iterator[tuple[str, Iterator[bytes]]]:
    """The members in the archive's own order, so that it is decompressed only once."""
    for file, entry in job.stored().items():
        pinned = {member.name for member in file.members}
        with compression.decompressed(entry) as (stream, _), tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                if member.name in pinned and (content := archive.extractfile(member)):
                    yield member.name, chunks(content)
