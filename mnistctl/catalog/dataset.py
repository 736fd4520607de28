"""A dataset and its pinned files. Built-in datasets and users' dataset files are the same type."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from .. import shell
from ..errors import UsageError
from ..layout import Binding, Slot


class Member(NamedTuple):
    """A file inside a pinned archive. Its own hash identifies an extracted copy."""

    name: str
    size: int
    sha256: str


class File(NamedTuple):
    """A file whose size and SHA-256 are known in advance.

    The `unpacked_` fields describe it uncompressed. They repeat the other fields if it is never stored that way.
    """

    dataset: str  # the name of its dataset
    name: str  # its path in the dataset's folder, with forward slashes
    size: int | None  # None where nobody has published it
    sha256: str
    unpacked_name: str
    unpacked_size: int
    unpacked_sha256: str | None
    slots: tuple[Slot, ...] = ()  # the slots that it fills, alone or with other files
    members: tuple[Member, ...] = ()
    version: str = ""  # the digest of its dataset file's pins; empty for a built-in dataset

    @property
    def names(self) -> dict[str, str | None]:
        """The names that it may have in a root, compressed first, each with its hash if known."""
        return {self.name: self.sha256, self.unpacked_name: self.unpacked_sha256}

    @property
    def folder(self) -> str:
        """The name of its dataset's folder in a root."""
        return f"{self.dataset}@{self.version}" if self.version else self.dataset

    @property
    def path(self) -> str:
        """Its path in a root."""
        return f"{self.folder}/{self.name}"

    def is_needed_for(self, splits: Collection[str]) -> bool:
        """A file that no binding names, such as an image file in a list, may be needed for any split."""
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
    listed: bool = True  # false for Keras's own mnist.npz, which only `export` uses
    loaders: Mapping[str, Mapping[str, Any]] = {}  # by framework: what its module in export/ needs to know

    @property
    def folder(self) -> str:
        """The name of its folder in a root: `mnist`, or `acme@<digest>` for a dataset file."""
        return self.files[0].folder if self.files else self.name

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
    def pin_command(self) -> str:
        """The command that updates the dataset file's checksums."""
        return shell.command("pin", self.argument)

    @property
    def splits(self) -> list[str]:
        return list(dict.fromkeys(slot.split for slot in self.bindings))

    def originals(self) -> dict[File, Path]:
        """Where each pinned file would lie beside the dataset file. A built-in dataset has no such place."""
        return {file: self.origin.parent / file.name for file in self.files} if self.origin else {}

    def check_splits(self, splits: Collection[str]) -> None:
        for split in splits:
            if split not in self.splits:
                raise UsageError(f"{self.name} has no {split} split", f"it has: {', '.join(self.splits)}")

    def select(self, splits: Collection[str] = ()) -> list[File]:
        """The pinned files that these splits need, or all of them."""
        self.check_splits(splits)
        if not self.files:
            raise UsageError(
                f"{self.argument} pins no files, so it can only be read in place", f"run: {self.pin_command}"
            )
        if not splits:
            return list(self.files)
        return [file for file in self.files if file.is_needed_for(splits)]
