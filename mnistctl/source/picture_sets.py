"""Dividing pictures into sets by their folders. It works on paths alone.

A set is the pictures directly in one folder, or those in a folder's class folders. Every picture is in one set.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..layout import IMAGES
from . import names

Path = tuple[str, ...]
_NO_DIGITS = str.maketrans("123456789", "0" * 9)


class PictureSet(NamedTuple):
    folder: Path
    members: list[int]  # indices into the paths that were given, in the set's order
    classes: list[str] | None = None  # each member's class folder
    lies_beside_classes: bool = False
    tags: Path = ()  # what sets them apart from others in the same folders: a split, or a word such as mask


@dataclass
class _Folder:
    pictures: list[int] = field(default_factory=list)
    children: dict[str, "_Folder"] = field(default_factory=dict)

    def all_pictures(self) -> list[int]:
        return self.pictures + [index for child in self.children.values() for index in child.all_pictures()]

    def holds_only_pictures(self, name: str) -> bool:
        """Unpacking often wraps a folder in another of the same name, which does not count."""
        if list(self.children) == [name] and not self.pictures:
            return self.children[name].holds_only_pictures(name)
        return not self.children


def divide(paths: Sequence[Path]) -> list[PictureSet]:
    top = _Folder()
    for index, path in enumerate(paths):
        folder = top
        for name in path[:-1]:
            folder = folder.children.get(name) or folder.children.setdefault(name, _Folder())
        folder.pictures.append(index)
    return list(_sets(top, (), paths))


def _sets(folder: _Folder, path: Path, paths: Sequence[Path]) -> Iterator[PictureSet]:
    classes = _class_folders(folder, path)
    if classes:
        class_of = {index: name for name in classes for index in folder.children[name].all_pictures()}
        for tags, members in _by_tags(list(class_of), paths, len(path) + 1).items():
            yield PictureSet(path, members, [_class_name(class_of[index]) for index in members], tags=tags)
    for tags, members in _by_tags(folder.pictures, paths, len(path)).items():
        yield PictureSet(path, members, lies_beside_classes=bool(classes), tags=tags)
    for name, child in folder.children.items():
        if name not in classes:
            yield from _sets(child, (*path, name), paths)


def _class_name(folder: str) -> str:
    return re.sub(r"(?i)\.(zip|tar|tgz|tar\.gz)$", "", folder)


def _by_tags(members: list[int], paths: Sequence[Path], depth: int) -> dict[Path, list[int]]:
    """The members in order, divided by what their paths say below `depth`: 3/test/0.png, 7_mask.png."""
    # Most pictures' names differ only in their digits, so each pattern is looked at once.
    by_pattern: dict[tuple[Path, str], list[int]] = {}
    for index in members:
        path = paths[index]
        by_pattern.setdefault((path[:-1], path[-1].translate(_NO_DIGITS)), []).append(index)
    tags = {pattern: _tags((*pattern[0], pattern[1]), depth) for pattern in by_pattern}
    all_name_a_split = all(split for split, _ in tags.values())
    some_are_plain = not all(derived for _, derived in tags.values())
    divided: dict[Path, list[int]] = {}
    for pattern, (split, derived) in tags.items():
        own = (split if all_name_a_split else "", derived if some_are_plain else "")
        divided.setdefault(tuple(filter(None, own)), []).extend(by_pattern[pattern])
    return {own: in_order(indices, paths) for own, indices in divided.items()}


def _tags(path: Path, depth: int) -> tuple[str, str]:
    """The split, and a word such as mask, that a path has below `depth` and not above it."""
    above, below = path[:depth], path[depth:]
    split = "" if names.split_of(above) else names.split_of(below)
    said_above = {word for name in above for word in names.words(name)}
    derived = {word for name in below for word in names.words(name)} & names.DERIVED_PICTURES - said_above
    return split, min(derived, default="")


def _class_folders(folder: _Folder, path: Path) -> set[str]:
    """The names of the subfolders that are classes."""
    is_in_a_split = bool(names.split_of(path))
    if any(_holds_the_images(name) for name in folder.children):
        return set()  # then its siblings are masks, or figures
    numbered = {name for name in folder.children if _class_name(name).isdecimal()}
    leaves = {name for name, child in folder.children.items() if child.holds_only_pictures(name)}
    leaves = {name for name in leaves if name.lower() not in names.NO_CLASS}
    if not is_in_a_split:
        leaves = {name for name in leaves if not names.mentions([name], names.FIGURES)}
    like_splits = {name for name in leaves if names.meaning(name).split}
    classes = numbered | (leaves - like_splits)
    # Among bus, car and train, the last is a class too.
    if len(classes) > max(1, len(like_splits)) or (is_in_a_split and classes):
        classes |= {name for name in like_splits if name.lower() == "train"}
    has_class_folders_inside = any(sum(map(str.isdecimal, folder.children[name].children)) > 1 for name in numbered)
    if has_class_folders_inside:  # numbered folds or runs, each with all the classes
        return set()
    is_lone_word = len(classes) == 1 and not numbered
    return set() if is_lone_word and not _is_only_class(min(classes), path) else classes


def _is_only_class(name: str, parent: Path) -> bool:
    """A single folder with a word for its name is a class only directly inside a split."""
    is_placeholder = name.lower() in ("unknown", "none", "all")
    return bool(parent) and names.is_just_a_split(parent[-1]) and not is_placeholder


def _holds_the_images(name: str) -> bool:
    meaning = names.meaning(name)
    return meaning.role == IMAGES and meaning.is_conventional and not meaning.split and len(name) > 1


def in_order(members: list[int], paths: Sequence[Path]) -> list[int]:
    """By the first number in the files' names if each has its own, as 7.png and img_7.png do; else by path.

    That restores the order in which a tree was written.
    """
    numbers = {index: re.search(r"\d{1,18}", paths[index][-1]) for index in members}
    by_number = {int(number[0]): index for index, number in numbers.items() if number}
    prefixes = {paths[index][-1][: number.start()] for index, number in numbers.items() if number}
    if len(by_number) == len(members) and len(prefixes) == 1:
        return [by_number[number] for number in sorted(by_number)]
    return sorted(members, key=lambda index: "/".join(paths[index]))


_LABEL_IN_NAME = re.compile(r"(?<![a-z])(?:label|lbl|class)[ _=-]?([^\W_]+)", re.I)
_FEWEST_OF_EACH = 2  # pictures for each value, on average, for a part of their names to look like a class


def labels_in_names(file_names: Sequence[str]) -> list[str] | None:
    """The labels, if every name says `label` before one, as id_18_label_3.png does."""
    if not _LABEL_IN_NAME.search(file_names[0]) or names.mentions(file_names[:1], names.PREDICTIONS):
        return None
    matches = [_LABEL_IN_NAME.search(name.rpartition(".")[0]) for name in file_names]
    return [match[1] for match in matches if match] if all(matches) else None


def repeating_fields(file_names: Sequence[str]) -> dict[int, list[str]]:
    """The parts of names such as cat.12.jpg or 3_0012.png that could be a class, by their place from 1."""
    fields = [re.findall(r"\d+|[^\W\d_]+", name.rpartition(".")[0]) for name in file_names]
    found = {}
    for place in range(min(map(len, fields))):
        values = [own[place] for own in fields]
        if 1 < len(set(values)) <= len(values) // _FEWEST_OF_EACH:
            found[place + 1] = values
    return found
