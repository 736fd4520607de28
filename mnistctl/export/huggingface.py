"""Hugging Face: `datasets.load_dataset(<repository>)`, which falls back on its cache when the Hub is out of reach.

A loader has the `name` of the dataset's configuration, and the `repositories` that notebooks ask for.
Its `spellings` are the class names that the Hub writes differently, which `str2int` must know.
The cache holds each build of a dataset in `<repository>/<configuration>/<version>/<any name>`.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import LocalError, missing_extra
from ..files.entry import Entry
from ..files.output import Output
from ..formats import WriteOptions, parquet
from .job import Job, Plan

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise missing_extra("pyarrow", "parquet") from None

_INFO = "dataset_info.json"
_VERSION = "0.0.0"
_OUR_BUILD = "mnistctl"
_BATCH_ROWS = 100  # as in the library's own files of images


def plan(job: Job) -> Plan:
    cache = job.home(_default_cache())
    name = job.loader["name"]
    build_files = [_INFO, *(f"{name}-{split}.arrow" for split in job.dataset.splits)]
    kept: list[str] = []
    to_write = []
    for repository in job.loader["repositories"]:
        folder = cache / repository.replace("/", "___")
        _refuse_unfinished_builds(folder)
        if build := next(_builds_by_the_library(folder / name, build_files), None):
            kept += [(build / file).relative_to(cache).as_posix() for file in build_files]
        else:
            to_write.append(f"{folder.name}/{name}/{_VERSION}/{_OUR_BUILD}")

    files = []
    if to_write:
        built = _build(job)
        files = [(f"{build}/{file}", Entry.of(built / file).chunks()) for build in to_write for file in build_files]
    call = f"load_dataset({job.loader['repositories'][0]!r}, split='train'{job.home_argument('cache_dir')})"
    return Plan(cache, files, f"import datasets; train = datasets.{call}", kept)


def _default_cache() -> str:
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = os.environ.get("HF_HOME") or os.path.join(caches, "huggingface")
    return os.environ.get("HF_DATASETS_CACHE") or os.path.join(home, "datasets")


def _refuse_unfinished_builds(repository: Path) -> None:
    """The loader reads the description of every build, and stops at one that has none."""
    for build in repository.glob("*/*/*"):
        if build.is_dir() and not (build / _INFO).exists():
            raise LocalError(f"{build} is unfinished, and would break Hugging Face's loader", "remove it")


def _builds_by_the_library(configuration: Path, files: list[str]) -> Iterator[Path]:
    """The loader takes the newest build, so ours would hide one of these, and all that was computed from it."""
    for build in sorted(configuration.glob("*/*")):
        if build.name != _OUR_BUILD and all((build / file).is_file() for file in files):
            yield build


def _build(job: Job) -> Path:
    """Make a temporary folder with the files of one build: the Parquet tables, as Arrow streams."""
    folder = job.temporary_folder()
    name = job.loader["name"]
    data = job.data()
    spellings = job.loader.get("spellings", {})
    data = replace(data, class_names={label: spellings.get(own, own) for label, own in data.class_names.items()})
    parquet.write(data, WriteOptions("parquet", Output(str(folder))))
    splits = {}
    for split in data.splits:
        arrow = folder / f"{name}-{split.name}.arrow"
        features = _to_arrow(folder / f"{split.name}.parquet", arrow)
        splits[split.name] = {
            "name": split.name,
            "num_examples": split.count,
            "num_bytes": arrow.stat().st_size,
            "dataset_name": name,
        }
    info = {
        "features": features,
        "builder_name": "parquet",
        "dataset_name": name,
        "config_name": name,
        "version": {"version_str": _VERSION},
        "splits": splits,
    }
    (folder / _INFO).write_bytes(json.dumps(info).encode())
    return folder


def _to_arrow(source: Path, target: Path) -> Any:
    """Copy a Parquet table to an Arrow stream, and return the description of its features."""
    with open(source, "rb") as reading, open(target, "wb") as writing:
        table = pq.ParquetFile(reading)
        with pa.ipc.new_stream(writing, table.schema_arrow) as stream:
            for batch in table.iter_batches(_BATCH_ROWS, use_threads=False):
                stream.write_batch(batch)
        return json.loads(table.schema_arrow.metadata[b"huggingface"])["info"]["features"]
