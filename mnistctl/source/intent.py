"""What a file or an array that was found is meant to be, going by its name and shape."""

import os
import re

from ..errors import DataError
from ..files.entry import Entry
from ..formats import Part, names


def is_picture(entry: Entry) -> bool:
    return entry.inner.lower().endswith(names.PICTURES)


def split_folder(folder: str) -> str:
    """The folder that the user named says something about the split only if that is all it says."""
    name = os.path.basename(os.path.normpath(folder))
    return f"{name}/" if names.is_split(name) else ""


def path(part: Part) -> str:
    return f"{part.entry.inner}/{part.key}" if part.key else part.entry.inner


def file_is_meant(entry: Entry) -> bool:
    """Whether its name says that it belongs to the dataset, so that damage to it is an error."""
    name = entry.basename
    said = names.split_of(name) or names.role_of(name) or re.search("idx|ubyte|mnist", name, re.I)
    in_npz = ".npz/" in entry.inner.lower()
    return names.is_data_file(name) and bool(said) and not (in_npz and not names.role_of(name))


def array_is_meant(part: Part) -> bool:
    """Whether an array is meant as images or labels, unlike weights or statistics saved beside them."""
    name = part.key or part.entry.basename
    return part.format not in ("npy", "hdf5") or bool(names.role_of(name) or names.is_plain_data(name))


def worth_a_note(entry: Entry) -> bool:
    """Whether the user may have expected it to be read."""
    name = entry.basename.lower()
    return names.is_data_file(name) or names.is_split_text(name) or name.endswith((".zip", ".tar", ".tgz", ".tar.gz"))


def role(part: Part) -> str:
    """Images or labels, by shape. The name decides only for tables, which can be either."""
    said = names.role_of(part.key or part.entry.basename)
    item = part.rows.item
    if len(item) == 1:
        return said or ("labels" if item[0] < 64 else "images")
    shown = "images" if item else "labels"
    if said and said != shown:
        raise DataError(
            f"{part.name}: named as {said}, but holds {shown}, of shape {part.rows.shape}",
            "were the images and the labels swapped? Give each its own name back",
        )
    return shown
