"""What a file or an array that was found is meant to be, going by its name and shape."""

import math
import os
import re
from dataclasses import replace

from ..data import SMALLEST_IMAGE
from ..errors import DataError
from ..files.entry import Entry
from ..formats import Part, ReadOptions, names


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
    if re.search(r"\.(pkl|pickle|bin)(\.gz)?$", name):
        return bool(names.split_of(name) or names.role_of(name))
    container = re.search(r"\.(zip|tar|tgz|tar\.gz|7z|rar|zst|mat)$", name)
    return names.is_data_file(name) or names.is_split_text(name) or bool(container)


def could_be_images(part: Part) -> bool:
    return math.prod(part.rows.item) >= SMALLEST_IMAGE


def has_spare_column(part: Part, reading: ReadOptions) -> bool:
    """Whether it is an array of flat images with one value more, as `np.c_[labels, pixels]` makes."""
    if part.format not in ("npy", "hdf5", "parquet") or len(part.rows.item) != 1 or not could_be_images(part):
        return False
    size = part.rows.item[0] - 1
    return size == math.prod(reading.image_shape or (math.isqrt(size),) * 2)


def without_label_column(part: Part, reading: ReadOptions) -> list[Part]:
    """The pixels and the labels of such an array, if `--label-column` says at which end they are."""
    if reading.label_column not in ("first", "last") or not has_spare_column(part, reading):
        return [part]
    label, rest = (0, slice(1, None)) if reading.label_column == "first" else (-1, slice(-1))
    images = part.rows.map(lambda block: block[:, rest], (part.rows.item[0] - 1,))
    labels = part.rows.map(lambda block: block[:, label], ())
    key = f"{part.key}/label".lstrip("/")
    return [replace(part, rows=images, role="images"), replace(part, rows=labels, role="labels", key=key)]


def role(part: Part) -> str:
    """Images or labels, by shape. The name decides only for tables, which can be either."""
    said = names.role_of(part.key or part.entry.basename)
    item = part.rows.item
    if len(item) == 1:
        return said or ("images" if could_be_images(part) else "labels")
    shown = "images" if item else "labels"
    if said and said != shown:
        raise DataError(
            f"{part.name}: named as {said}, but holds {shown}, of shape {part.rows.shape}",
            "were the images and the labels swapped? Give each its own name back",
        )
    return shown
