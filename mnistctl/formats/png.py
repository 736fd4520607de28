"""Trees of pictures: `<split>/<label>/<index>.png`. Reading takes other names and picture formats too."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ..data import Data, Rows
from ..errors import DataError
from ..files.entry import Entry
from . import Part, ReadOptions, WriteOptions, names, picture

Folders = tuple[str, ...]


def _splits(paths: set[Folders]) -> dict[Folders, tuple[str, Folders]]:
    """For each path of folders, its split and the folders below that. A split has one folder."""
    # A folder of pictures that is named like a split is a class, if its siblings mostly are: bus, car, train.
    plain = Counter(path[:-1] for path in paths if path and not names.split_of(path[-1]))
    splits = Counter(path[:-1] for path in paths if path and names.is_split(path[-1]))
    found = {}
    homes: dict[str, Folders] = {}
    for path in sorted(paths):
        depth = len(path) - (bool(path) and plain[path[:-1]] >= max(1, splits[path[:-1]]))
        while depth and not names.split_of(path[depth - 1]):
            depth -= 1
        split = names.split_of(path[depth - 1]) if depth else "data"
        if (home := homes.setdefault(split, path[:depth])) != path[: len(home)]:
            raise DataError(
                f"{'/'.join(home)} and {'/'.join(path[:depth])} differ, and both would be the {split} pictures",
                "name only the subfolders that you mean",
            )
        found[path] = (split, path[depth:])
    return found


def _label(members: list[tuple[Entry, Folders]]) -> list[tuple[Entry, str]]:
    """The class is the first folder in which paths differ, or the only one. Others are left out."""
    shared = len(os.path.commonprefix([folders for _, folders in members]))
    labelled = [(entry, folders[shared]) for entry, folders in members if len(folders) > shared]
    return labelled or [(entry, folders[-1] if folders else "") for entry, folders in members]


def _ordered(members: list[tuple[Entry, str]]) -> list[tuple[Entry, str]]:
    """By index if the files are named like 7.png or img_7.png, which restores the order that they were written in."""
    prefix = re.split(r"\d", members[0][0].basename)[0]
    stems = [entry.basename.removeprefix(prefix).partition(".")[0] for entry, _ in members]
    if all(stem.isdecimal() for stem in stems) and len(set(stems)) == len(stems):
        return [members[i] for i in sorted(range(len(stems)), key=lambda i: int(stems[i]))]
    return sorted(members, key=lambda member: member[0].inner)


def read_tree(top: Entry, entries: Sequence[Entry], reading: ReadOptions) -> list[Part]:
    groups: dict[str, list[tuple[Entry, Folders]]] = {}
    paths = [tuple(entry.inner.split("/")[:-1]) for entry in entries]
    below = _splits(set(paths))
    for entry, path in zip(entries, paths, strict=True):
        split, folders = below[path]
        groups.setdefault(split, []).append((entry, folders))
    if len(groups) > 1:
        groups.pop("data", None)
    splits = {split: _ordered(_label(members)) for split, members in groups.items()}
    if left := len(entries) - sum(map(len, splits.values())):
        reading.events.warn(f"{top.name}: passed over {left:,} picture(s) outside the class folders")
    classes = {label for members in splits.values() for _, label in members if label}
    parts = []
    for split, members in splits.items():

        def pictures(members: list[tuple[Entry, str]] = members) -> Iterator[tuple[str, bytes]]:
            for entry, _ in members:
                with entry.open() as stream:
                    yield entry.name, stream.read(1 << 28 if entry.size > 1 << 28 else -1)

        parts.append(Part(top, "png", picture.decode(len(members), pictures), f"x_{split}", "images", split))
        # A lone folder with a word for a name is just where the pictures are kept.
        if members[0][1] and (len(classes) > 1 or members[0][1].isdecimal()):
            labels = np.array([label for _, label in members])
            parts.append(Part(top, "png", Rows.of(labels), f"y_{split}", "labels", split))
    return parts


def write(data: Data, writing: WriteOptions) -> None:
    # ImageFolder numbers classes in the order of their names, so 2 must sort before 10.
    digits = len(str(data.label_count() - 1))
    with writing.output.folder(whole=[split.name for split in data.splits]) as folder:
        for split in data.splits:
            assert split.images
            labels = np.zeros(split.count, int) if split.labels is None else split.labels
            places = {
                label: folder / split.name / ("" if split.labels is None else f"{label:0{digits}}")
                for label in set(labels.tolist())
            }
            for place in places.values():
                place.mkdir(parents=True, exist_ok=True)
            for index, (png, label) in enumerate(zip(picture.encode(split.images), labels, strict=True)):
                with open(f"{places[label]}/{index}.png", "wb", buffering=1 << 12) as file:
                    file.write(png)
