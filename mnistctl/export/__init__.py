"""Putting datasets where a framework's own loader finds them.

A framework is a row of `FRAMEWORKS` and a module of the same name, whose `plan(job)` says which
files go where. The loader's name for a dataset is in the catalog, under the dataset's `loaders`;
each module's docstring lists the keys that it reads there.

Files are copied, never linked, so a framework cannot change the files in the root.
"""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..errors import UsageError

if TYPE_CHECKING:
    from ..catalog import Dataset
    from ..events import Events
    from ..ops.fetch import FetchOptions
    from .job import Plan


class Framework(NamedTuple):
    aliases: tuple[str, ...] = ()  # the other names that people type
    advice: str = ""  # what to know before running the printed line


FRAMEWORKS = {
    "keras": Framework(aliases=("tensorflow",)),
    "torchvision": Framework(aliases=("pytorch", "torch")),
    "sklearn": Framework(aliases=("scikit-learn",)),
    "huggingface": Framework(aliases=("hf",), advice="set HF_HUB_OFFLINE=1, or the loader tries the network first"),
    "tfds": Framework(aliases=("tensorflow-datasets",)),
    "medmnist": Framework(),
    "mindspore": Framework(),
    "paddle": Framework(aliases=("paddlepaddle",)),
}


class Exported(NamedTuple):
    dataset: str
    folder: Path
    files: list[Path]
    code: str  # a line of Python that loads it


def framework_named(word: str) -> str:
    """The framework that the user means by `word`."""
    for name, framework in FRAMEWORKS.items():
        if word.lower() in (name, *framework.aliases):
            return name
    from ..formats import WRITABLE

    if (format := word.lower()) in WRITABLE:
        output = f"-o mnist.{format}" if format in ("npz", "hdf5") else f"-f {format} -o mnist-{format}"
        raise UsageError(f"{word} is a file format, not a framework", f"run: mnistctl convert mnist {output}")
    raise UsageError(f"there is no framework called {word}", f"choose from {', '.join(FRAMEWORKS)}")


def export(
    framework: str,
    datasets: Sequence[Dataset],
    place: str | None,
    force: bool,
    fetch_options: FetchOptions,
    events: Events,
) -> list[Exported]:
    """Export each dataset, whole or not at all, to `place` or else to the framework's own folder."""
    from ..ops.fetch import fetch
    from .job import Job

    if place == "-":
        raise UsageError("export writes a folder, so it cannot go to a pipe", "pipe mnistctl bundle -o -")
    for dataset in datasets:
        _check_loader(framework, dataset)
    if len(datasets) > 1:  # together, since a piped bundle can be read only once
        fetch([file for dataset in datasets for file in dataset.files], fetch_options, events)
    if advice := FRAMEWORKS[framework].advice:
        events.note(advice)
    module = importlib.import_module(f"{__name__}.{framework}")
    exported = []
    for dataset in datasets:
        with Job(framework, dataset, place, fetch_options, events) as job:
            plan = module.plan(job)
            exported.append(Exported(dataset.name, plan.folder, _write(plan, force or plan.is_repair), plan.code))
    return exported


def _check_loader(framework: str, dataset: Dataset) -> None:
    from .. import catalog

    if framework not in dataset.loaders:
        loadable = [other.name for other in catalog.listed() if framework in other.loaders]
        raise UsageError(
            f"{framework} has no loader for {dataset.name}; it has them for {', '.join(loadable)}",
            f"write arrays instead: mnistctl convert {dataset.argument} -o {dataset.name}.npz",
        )


def _write(plan: Plan, force: bool) -> list[Path]:
    """Write a plan's files, and return the paths of the files that the loader will read."""
    from ..files import output

    names = []
    with output.Output(str(plan.folder), force).folder() as stage:
        for name, content in plan.files:
            (stage / name).parent.mkdir(parents=True, exist_ok=True)
            output.write(stage / name, content)
            names.append(name)
    return [plan.folder / name for name in (*names, *plan.kept)]
