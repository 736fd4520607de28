"""Writing folders of PNG files: `<split>/<class>/<index>.png`."""

import os
from collections.abc import Callable
from pathlib import Path

from ..catalog.schema import is_safe_path
from ..data import Data, Split, storable_text
from . import WriteOptions, plain_png

_MOST_NAME_BYTES = 255


def _can_be_folders(names: list[str]) -> bool:
    """Whether each class name can be a folder name, and gets the same number when the folders are read back."""
    for name in names:
        if "/" in name or not is_safe_path(name) or name != storable_text(name):
            return False
        if len(name.encode()) > _MOST_NAME_BYTES:
            return False
    are_distinct = len({name.casefold() for name in names}) == len(names)  # many disks ignore case
    return are_distinct and names == sorted(names) and not all(name.isdecimal() for name in names)


def _folder_namer(data: Data) -> Callable[[int], str]:
    """Text labels keep their names. Numbers are padded with zeros, because ImageFolder sorts folder names as text."""
    if data.labels_were_text and _can_be_folders([name for _, name in sorted(data.class_names.items())]):
        return data.class_names.__getitem__
    digits = len(str(data.label_count() - 1))
    return lambda label: f"{label:0{digits}}"


def _write_split(split: Split, folder: Path, folder_name: Callable[[int], str]) -> None:
    assert split.images
    labels = [None] * split.count if split.labels is None else split.labels.tolist()
    folders = {label: folder if label is None else folder / folder_name(label) for label in set(labels)}
    for path in folders.values():
        path.mkdir(parents=True, exist_ok=True)
    for index, (png, label) in enumerate(zip(plain_png.encode(split.images), labels, strict=True)):
        with open(f"{folders[label]}{os.sep}{index}.png", "wb", buffering=1 << 12) as file:
            file.write(png)


def write(data: Data, options: WriteOptions) -> None:
    folder_name = _folder_namer(data)
    with options.output.folder() as folder:
        for split in data.splits:
            _write_split(split, folder / split.name, folder_name)
