"""A dataset and its pinned files. Built-in datasets and users' dataset files are the same type."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import UsageError
from ..layout import Binding, Slot


class Member(NamedTuple):
    """A file inside a pinned archive. Its own hash lets an unpacked copy be recognised."""

    name: str
    size: int
    sha256: str


class File(NamedTuple):
    """A pinned file. If it may not be stored unpacked, its `unpacked_` fields repeat the others."""

    dataset: str
    name: str  # its path in the dataset's folder, with forward slashes
    size: int | None  # None where nobody has published it
    sha256: str
    unpacked_name: str
    unpacked_size: int
    unpacked_sha256: str | None
    slots: tuple[Slot, ...] = ()  # those that it fills, alone or with other files
    members: tuple[Member, ...] = ()

    @property
    def names(self) -> dict[str, str | None]:
        """The names that it may have in a root, packed first, each with its hash if known."""
        return {self.name: self.sha256, self.unpacked_name: self.unpacked_sha256}

    @property
    def path(self) -> str:
        return f"{self.dataset}/{self.name}"

    def is_needed_for(self, splits: Collection[str]) -> bool:
        """A file that no binding names, such as a picture in a list, may be needed for any split."""
        return not self.slots or any(slot.split in splits for slot in self.slots)

    def __str__(self) -> str:
        return f"{self.dataset}'s {self.slots[0] if len(self.slots) == 1 else self.name}"


class Dataset(NamedTuple):
    name: str
    title: str
    classes: dict[int, str]
    licence: str
    credit: str
    bindings: dict[Slot, Binding]
    counts: dict[str, int]  # the items of each split, where they are declared
    files: tuple[File, ...]
    mirrors: tuple[str, ...] = ()  # a dataset file's own; the built-in ones are in mirrors.toml
    origin: Path | None = None  # the dataset file, unless it is built in
    withdrawn: Collection[str] = ()  # the hashes of a release that its authors took back
    listed: bool = True  # not so the one file that Keras accepts, which only `export` uses
    loaders: Mapping[str, Mapping[str, Any]] = {}  # by framework: what its module in export/ needs to know

    @property
    def is_idx(self) -> bool:
        """Whether it is built in, and published as an IDX file for each slot."""
        return not self.origin and all("-idx" in file.name for file in self.files)

    @property
    def turns_images(self) -> bool:
        """Whether its images are stored with their axes in an unusual order."""
        return any(binding.axes for binding in self.bindings.values())

    @property
    def argument(self) -> str:
        """What the user types for it on the command line."""
        return str(self.origin or self.name)

    @property
    def splits(self) -> list[str]:
        return list(dict.fromkeys(slot.split for slot in self.bindings))

    def check_splits(self, splits: Collection[str]) -> None:
        for split in splits:
            if split not in self.splits:
                raise UsageError(f"{self.name} has no {split} split", f"it has: {', '.join(self.splits)}")

    def select(self, splits: Collection[str] = ()) -> list[File]:
        """The pinned files that these splits need, or all of them."""
        self.check_splits(splits)
        if not self.files:
            raise UsageError(
                f"{self.argument} pins no files, so it can only be read in place",
                f"add a [files] table, as this writes it: mnistctl inspect {self.argument} -o pinned.toml",
            )
        if not splits:
            return list(self.files)
        return [file for file in self.files if file.is_needed_for(splits)]
