"""The known datasets and their pinned files, read from datasets.json and checksums.sha256.

Every command reads these, and TOML would add a tenth to the time of the quick ones.
"""

import json
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..errors import UsageError
from . import checksums

HERE = Path(__file__).parent
DEFAULT = "mnist"


def shipped(name: str) -> Path:
    """A top-level data file: inside the package once installed, two folders up in a checkout."""
    return HERE / name if (HERE / name).exists() else HERE.parent.parent / name


class File(NamedTuple):
    dataset: str
    split: str
    role: str
    items: int
    name: str
    sha256: str
    unpacked_sha256: str | None
    unpacked_size: int
    size: int | None = None  # where nobody has published it

    @property
    def unpacked_name(self) -> str:
        return _unpacked(self.name)

    @property
    def names(self) -> dict[str, str | None]:
        """The names that it may have in a root, packed first, each with its hash if known."""
        return {self.name: self.sha256, self.unpacked_name: self.unpacked_sha256}

    @property
    def path(self) -> str:
        return f"{self.dataset}/{self.name}"

    def __str__(self) -> str:
        return f"{self.dataset}'s {self.split} {self.role}"


class Dataset(NamedTuple):
    name: str
    title: str
    classes: dict[int, str]
    licence: str
    credit: str
    files: tuple[File, ...]
    loaders: dict[str, str] = {}  # noqa: RUF012  (each framework's name for its loader)
    loader_arguments: str = ""
    transposed: bool = False
    withdrawn: Collection[str] = ()  # the hashes of a release that its authors took back
    listed: bool = True  # not so the one file that Keras accepts, which only `export` uses

    def select(self, splits: Collection[str] = ()) -> list[File]:
        """The files of these splits, or all of them."""
        known = list(dict.fromkeys(file.split for file in self.files))
        for split in splits:
            if split not in known:
                raise UsageError(f"{self.name} has no {split} split", f"it has: {', '.join(known)}")
        return [file for file in self.files if not splits or file.split in splits]


def _unpacked(name: str) -> str:
    return name.removesuffix(".gz").removesuffix(".xz")


@cache
def datasets() -> dict[str, Dataset]:
    sums = checksums.read(shipped("checksums.sha256"))
    found = {}
    for name, table in json.loads((HERE / "datasets.json").read_bytes()).items():
        table["classes"] = dict(enumerate(table["classes"], table.pop("first_label", 0)))
        table["files"] = tuple(
            File(
                name,
                sha256=sums[f"{name}/{file['name']}"],
                unpacked_sha256=sums.get(f"{name}/{_unpacked(file['name'])}"),
                **file,
            )
            for file in table["files"]
        )
        found[name] = Dataset(name, **table)
    return found


def listed() -> list[Dataset]:
    return [dataset for dataset in datasets().values() if dataset.listed]


def get(name: str) -> Dataset:
    if name not in datasets():
        raise UsageError(f"there is no dataset called {name}", suggest(name) or "see: mnistctl list")
    return datasets()[name]


def suggest(name: str) -> str:
    import difflib

    close = difflib.get_close_matches(name.lower(), [dataset.name for dataset in listed()], 1, 0.7)
    return f"did you mean the dataset {close[0]}?" if close else ""


def files() -> Iterator[File]:
    return (file for dataset in listed() for file in dataset.files)


def by_hash(sha256: str | None) -> File | None:
    """The official file with these bytes, packed or unpacked."""
    return next((file for file in files() if sha256 and sha256 in file.names.values()), None)
