"""One module a format, imported on demand.

Each has `read(entry, reading) -> list[Part]` and `write(data, writing)`. An npz is read
as the zip of npy files that it is, and a tree of images is read from all its entries at once.
"""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import IO, TYPE_CHECKING, NamedTuple

from ..data import Data, Rows, Split
from ..errors import DataError, UsageError
from ..events import Events
from ..files.entry import Entry

if TYPE_CHECKING:
    from ..files.output import Output


class Format(NamedTuple):
    suffixes: tuple[str, ...] = ()  # of an `-o` that selects it
    pictures: bool = False  # it stores encoded pictures with a class each, not arrays


FORMATS = {
    "npz": Format((".npz",)),
    "hdf5": Format((".h5", ".hdf5")),
    "npy": Format((".npy",)),
    "csv": Format((".csv", ".csv.gz")),
    "idx": Format(),
    "parquet": Format((".parquet",), pictures=True),
    "png": Format(pictures=True),
}


def module(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name}")


def by_suffix(place: str) -> str | None:
    return next((name for name, known in FORMATS.items() if place.lower().endswith(known.suffixes)), None)


class ReadOptions(NamedTuple):
    events: Events = Events()
    label_column: str | None = None
    image_shape: tuple[int, ...] | None = None
    as_stored: bool = False
    mixed_sizes: bool = False  # pictures may come in blocks of differing shapes, which the caller makes alike

    @classmethod
    def of(
        cls,
        events: Events,
        label_column: str | int | None = None,
        image_shape: str | Sequence[int] | None = None,
        as_stored: bool = False,
    ) -> ReadOptions:
        """From options, as either interface gives them."""
        sizes = re.split("[xX,]", image_shape) if isinstance(image_shape, str) else image_shape or ()
        if not all(re.fullmatch("[1-9][0-9]{0,8}", str(size).strip()) for size in sizes):
            raise UsageError(f"--image-shape: cannot use '{image_shape}'", "write it like 28x28 or 32x32x3")
        column = None if label_column is None else str(label_column)
        return cls(events, column, tuple(map(int, sizes)) or None, as_stored)


class WriteOptions(NamedTuple):
    format: str
    output: Output
    compress: bool = True
    header: bool = True

    @property
    def one_file(self) -> bool:
        """Whether `-o` names a file, which matters to the formats that can also be a folder."""
        return self.output.is_stream or by_suffix(self.output.place) == self.format


@dataclass(frozen=True)
class Part:
    """One array that a reader found. The source works out the `role` and `split` that it leaves open."""

    entry: Entry
    format: str
    rows: Rows
    key: str = ""  # its name within the file, if that holds several
    role: str = ""  # images or labels
    split: str = ""
    class_names: Mapping[int, str] = field(default_factory=dict)
    bare: bool = False  # IDX, or CSV with no header: the forms that EMNIST is published in
    start: Callable[[], None] = lambda: None  # begin reading in the background

    @property
    def name(self) -> str:
        return f"{self.entry.name}:{self.key}" if self.key else self.entry.name


class Unrelated(DataError):
    """A sound file that holds something else. In a folder it is passed over."""


def per_split(
    data: Data, writing: WriteOptions, write: Callable[[Split, IO[bytes]], None], binary: bool = True
) -> None:
    """Write a format that has a file for each split."""
    name, output = writing.format, writing.output
    if not writing.one_file:
        with output.folder() as folder:
            for split in data.splits:
                with open(folder / f"{split.name}.{name}", "wb") as file:
                    write(split, file)
    elif len(data.splits) == 1:
        with output.stream(binary) as stream:
            write(data.splits[0], stream)
    else:
        raise UsageError(
            f"one {name} file holds one split, and there are {', '.join(split.name for split in data.splits)}",
            f"choose one with --split, or write a folder: -f {name} -o FOLDER",
        )
