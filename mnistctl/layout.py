"""Where a dataset's images and labels are: slots, and the bindings that fill them.

A dataset file declares its bindings. For any other source, `source.resolve` works them out.
"""

import os
import re
from typing import NamedTuple

SPLITS = ("train", "val", "test", "data")
IMAGES, LABELS = ROLES = ("images", "labels")


class Slot(NamedTuple):
    """A split and a role, such as the test labels."""

    split: str
    role: str

    def __str__(self) -> str:
        return f"{self.split} {self.role}"


class Binding(NamedTuple):
    """The arrays that fill one slot, and how to read them."""

    addresses: tuple[str, ...]  # such as `forms.npz:a`; several are joined, in order
    axes: str | None = None  # the stored order of n, h, w and c
    shape: tuple[int, ...] | None = None  # of one image: height, width and perhaps channels
    range: tuple[float, float] | None = None  # the lowest and highest possible pixel values, as stored
    column: int | None = None  # which column of a table of labels is the class, counted from 1
    offset: int = 0  # added to each label
    key: str | None = None  # the column that says which image each row belongs to
    encoding: str | None = None  # of text
    first_column: int | None = None  # whether LIBSVM columns count from 0 or from 1


def drive_length(address: str) -> int:
    """How long the Windows drive is that an address starts with, or 0. The colon of a drive steps inside nothing.

    Only `C:\\` and `C:/` count: `d:pictures` is an address in the folder `d`, as on every other system.
    """
    drive, rest = os.path.splitdrive(address)
    return len(drive) if rest.startswith(("/", "\\")) else 0


def within(address: str, path: str) -> bool:
    """Whether an address is the file or folder `path`, or something inside it."""
    return address == path or address.startswith((f"{path}:", f"{path}/", f"{path}\\"))


def containers(address: str) -> list[str]:
    """An address, and every file or folder that it is within."""
    return [*(address[: separator.start()] for separator in re.finditer(r"[:/\\]", address)), address]


def is_pattern(address: str) -> bool:
    """Whether an address takes labels from names, as `drawings/{label}.npy` does."""
    return "{label}" in address


def fixed_path(address: str) -> str:
    """The file or folder that a dataset file's address reads. For a pattern, that is the part with no wildcards."""
    path = address.partition(":")[0]
    wildcard = re.search(r"\{label\}|\{split\}|\*", path) if is_pattern(address) else None
    return path[: wildcard.start()].rpartition("/")[0] or "." if wildcard else path


def valid_axes(axes: str) -> bool:
    return sorted(axes) in (sorted("nhw"), sorted("nhwc"))
