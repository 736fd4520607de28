"""The built-in datasets, from datasets.json and checksums.sha256, and users' dataset files.

Both have one schema. The built-in ones are JSON because every command reads them, and TOML would
add a tenth to the time of the quick commands.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import UsageError
from . import checksums, schema, tables
from .dataset import Dataset, File

__all__ = ["Dataset", "File"]

HERE = Path(__file__).parent
DEFAULT = "mnist"
DIGEST_LENGTH = 12  # hexadecimal digits
_BUILT_IN_KEYS = ("listed", "withdrawn", "loaders")


def shipped(name: str) -> Path:
    """A top-level data file: inside the package once installed, two folders up in a checkout."""
    return HERE / name if (HERE / name).exists() else HERE.parent.parent / name


def _built_in(name: str, table: dict[str, Any], sums: Mapping[str, str]) -> Dataset:
    """The hashes are kept apart, in a file that `sha256sum -c` can read."""
    for file, pin in table["files"].items():
        pin["sha256"] = sums[f"{name}/{file}"]
        if unpacked := sums.get(f"{name}/{schema.unpacked_name(file)}"):
            pin["unpacked_sha256"] = unpacked
        for member, own in pin.get("members", {}).items():
            own["sha256"] = sums[f"{name}/{member}"]
    extras = {key: table.pop(key) for key in _BUILT_IN_KEYS if key in table}
    return schema.parse(table, name)._replace(**extras)


@cache
def _tables() -> dict[str, Any]:
    by_name: dict[str, Any] = json.loads((HERE / "datasets.json").read_bytes())
    return by_name


@cache
def _sums() -> dict[str, str]:
    return checksums.read(shipped("checksums.sha256"))


@cache
def _get_built_in(name: str) -> Dataset:
    return _built_in(name, _tables()[name], _sums())


@cache
def datasets() -> dict[str, Dataset]:
    """The built-in datasets, by name."""
    return {name: _get_built_in(name) for name in _tables()}


def listed() -> list[Dataset]:
    return [dataset for dataset in datasets().values() if dataset.listed]


def _built_in_name(word: str) -> str | None:
    """The built-in dataset that a word names. Another spelling, such as FashionMNIST, counts unless it is a path."""
    if word in _tables():
        return word
    name = next((name for name in _tables() if _letters(name) == _letters(word)), None)
    return None if name is None or os.path.lexists(word) else name


def _letters(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


def is_dataset(word: str) -> bool:
    """Whether a word is a built-in dataset's name or the path of a dataset file."""
    return bool(_built_in_name(word)) or word.lower().endswith(".toml")


def get(word: str) -> Dataset:
    """The built-in dataset of this name, or the dataset file at this path."""
    if name := _built_in_name(word):
        return _get_built_in(name)
    if is_dataset(word):
        return from_table(tables.read(Path(word)), Path(word))
    raise UsageError(f"there is no dataset called {word}", suggest(word) or "see: mnistctl list")


def from_table(table: Mapping[str, Any], path: Path) -> Dataset:
    """The dataset that the dataset file at `path` describes, given its content."""
    dataset = schema.parse(table, path.stem, path)
    if is_built_in(dataset.name):
        raise UsageError(f"{path}: {dataset.name} is a built-in dataset's name", 'set another with name = "..."')
    if not dataset.bindings:
        raise UsageError(f"{path}: declares no images or labels", 'add a table such as [train], with images = "FILE"')
    version = _digest(dataset.files)
    return dataset._replace(files=tuple(file._replace(version=version) for file in dataset.files))


def _digest(files: Iterable[File]) -> str:
    """What tells one version of a dataset from another. It names folders in users' roots, so it must never change."""
    import hashlib

    pins = dict(sorted((file.name, file.sha256) for file in files))
    return hashlib.sha256(checksums.render(pins)).hexdigest()[:DIGEST_LENGTH]


def is_built_in(name: str) -> bool:
    """Upper and lower case count as the same, as they do on many disks."""
    return name.casefold() in _tables()


def suggest(word: str) -> str:
    """A hint with the built-in datasets that the user may have meant, or ""."""
    import difflib

    names = [dataset.name for dataset in listed()]
    family = [name for name in names if name.startswith(f"{word.lower()}-")]
    if len(family) > 1:
        return f"choose one of these datasets: {', '.join(family)}"
    close = difflib.get_close_matches(word.lower(), names, 1, 0.7)
    return f"did you mean the dataset {close[0]}?" if close else ""


def files() -> Iterator[File]:
    return (file for dataset in listed() for file in dataset.files)


def by_hash(sha256: str | None) -> File | None:
    """The official file with these bytes, compressed or not."""
    return next((file for file in files() if sha256 and sha256 in file.names.values()), None)


def namesake(file_name: str) -> Dataset | None:
    """The dataset that a file is named after, if that dataset's files need more than plain reading.

    A copy such as emnist-digits-test.csv keeps the dataset's name, and also its transposed images.
    """
    plain = schema.unpacked_name(file_name.lower())
    for dataset in listed():
        if dataset.is_idx and any(binding.axes or binding.column for binding in dataset.bindings.values()):
            is_official = any(plain == file.unpacked_name for file in dataset.files)
            if is_official or re.match(rf"{dataset.name}-(train|val|test)(-images|-labels|( \(\d+\))?\.csv)", plain):
                return dataset
    return None
