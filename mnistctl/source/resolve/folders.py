"""Dividing image files into sets by their folders. It works on paths alone.

A set is the image files directly in one folder, or those in a folder's class folders. Every file is in one set.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..inventory.items import ImageFile
from . import names

Path = tuple[str, ...]
NAME_FIELD = re.compile(r"\d+|[^\W\d_]+")  # a number or a word in the name of a file
_NUMBER = re.compile(r"\d{1,18}")
_LABEL_IN_NAME = re.compile(r"(?<![a-z])(?:label|lbl|class)[ _=-]?([^\W_]+)", re.I)
_NO_DIGITS = str.maketrans("", "", "0123456789")
_FEWEST_OF_EACH = 2  # files for each value, on average, for a part of their names to look like a class


class ImageSet(NamedTuple):
    folder: Path
    tags: Path  # what sets it apart from other sets in the same folders: a split, or a word such as mask
    members: list[ImageFile]
    classes: list[str] | None = None  # each member's class folder
    lies_beside_classes: bool = False


@dataclass
class _Folder:
    files: list[ImageFile] = field(default_factory=list)
    children: dict[str, "_Folder"] = field(default_factory=dict)

    def all_files(self) -> list[ImageFile]:
        return self.files + [file for child in self.children.values() for file in child.all_files()]

    def is_leaf(self, name: str) -> bool:
        """Whether most of its files lie directly in it. Extracting often wraps a folder in one of the same name."""
        if list(self.children) == [name] and not self.files:
            return self.children[name].is_leaf(name)
        return not self.children or 2 * len(self.files) > len(self.all_files())


def divide(files: Sequence[ImageFile]) -> list[ImageSet]:
    by_folder: dict[str, list[ImageFile]] = {}
    for file in files:
        by_folder.setdefault(file.entry.inner.rpartition("/")[0], []).append(file)
    top = _Folder()
    for path, members in by_folder.items():
        folder = top
        for name in path.split("/") if path else ():
            folder = folder.children.setdefault(name, _Folder())
        folder.files = members
    return list(_sets(top, ()))


def _sets(folder: _Folder, path: Path) -> Iterator[ImageSet]:
    classes = _class_folders(folder, path)
    depth = len(path)
    for tags, members in _by_tags([file for name in classes for file in folder.children[name].all_files()], depth + 1):
        yield ImageSet(path, tags, members, [classes[file.entry.inner.split("/")[depth]] for file in members])
    for tags, members in _by_tags(folder.files, depth):
        yield ImageSet(path, tags, members, lies_beside_classes=bool(classes))
    for name, child in folder.children.items():
        if name not in classes:
            yield from _sets(child, (*path, name))


def _class_folders(folder: _Folder, path: Path) -> dict[str, str]:
    """The subfolders that are classes, each with the name of its class."""
    children = {name: re.sub(r"(?i)\.(zip|tar|tgz|tar\.gz)$", "", name) for name in folder.children}
    numbered = [name for name in children if children[name].isdecimal()]
    if any(sum(map(str.isdecimal, folder.children[name].children)) > 1 for name in numbered):
        return {}  # numbered folds or runs, each with all the classes
    is_mostly_numbered = 2 * len(numbered) > len(children)
    classes = [name for name in children if is_mostly_numbered or folder.children[name].is_leaf(name)]
    splits = {names.meaning(name).split for name in children} - {""}
    # Among bus, car and train, the last is a class too. Beside test, or beside one other folder, it is a split.
    if not names.split_of(path) and (len(splits) > 1 or len(classes) <= 2):
        classes = [name for name in classes if not names.meaning(name).split]
    if len(classes) == 1 and not numbered and not _is_only_class(classes[0], path):
        return {}
    return {name: children[name] for name in classes}


def _is_only_class(name: str, parent: Path) -> bool:
    """A single folder with a word for its name is a class only directly inside a split."""
    is_wrapper = name.lower() in names.PLACEHOLDERS or not names.meaning(name).qualifiers
    return bool(parent) and names.is_just_a_split(parent[-1]) and not is_wrapper


def likely_subset(own: ImageSet) -> ImageSet | None:
    """The set without the folders that may not be classes. None if there is no such doubt."""
    classes = set(own.classes or ())
    numbers = set(filter(str.isdecimal, classes))
    others = len(classes) - len(numbers)
    if 0 < others < len(numbers) and others <= max(1, len(numbers) // 3):
        kept, tag = numbers, "numbered"
    elif called_images := sorted(filter(names.is_just_images, classes)):
        kept, tag = {called_images[0]}, called_images[0]
    else:
        return None
    class_of = {file.entry.name: name for file, name in zip(own.members, own.classes or (), strict=True)}
    members = in_order([file for file in own.members if class_of[file.entry.name] in kept])
    labels = [class_of[file.entry.name] for file in members] if kept is numbers else None
    return ImageSet(own.folder, (*own.tags, tag), members, labels)


def _by_tags(files: list[ImageFile], depth: int) -> list[tuple[Path, list[ImageFile]]]:
    """The files in order, divided by what their paths say below `depth`, as in 3/test/0.png and 7_mask.png."""
    # Most paths differ only in their digits, so each form of path is looked at once.
    by_form: dict[str, list[ImageFile]] = {}
    for file in files:
        by_form.setdefault(file.entry.inner.translate(_NO_DIGITS), []).append(file)
    tags = {form: _tags(tuple(own[0].entry.inner.split("/")), depth) for form, own in by_form.items()}
    all_name_a_split = all(split for split, _ in tags.values())
    some_are_plain = not all(derived for _, derived in tags.values())
    divided: dict[Path, list[ImageFile]] = {}
    for form, (split, derived) in tags.items():
        own = (split if all_name_a_split else "", derived if some_are_plain else "")
        divided.setdefault(tuple(filter(None, own)), []).extend(by_form[form])
    return [(own, in_order(members)) for own, members in divided.items()]


def _tags(path: Path, depth: int) -> tuple[str, str]:
    """The split, and a word such as mask, that a path has below `depth` and not above it."""
    above, below = path[:depth], path[depth:]
    split = "" if names.split_of(above) else names.split_of(below)
    said_above = {word for name in above for word in names.words(name)}
    derived = {word for name in below for word in names.words(name)} & names.DERIVED_IMAGES - said_above
    return split, min(derived, default="")


def in_order(files: list[ImageFile]) -> list[ImageFile]:
    """The files by the first number in their names, if each has its own, as 7.png and img_7.png do. Else by path."""
    by_number, prefixes = {}, set()
    for file in files:
        name = file.entry.basename
        if number := _NUMBER.search(name):
            by_number[int(number[0])] = file
            prefixes.add(name[: number.start()])
    if len(by_number) == len(files) and len(prefixes) == 1:
        return [by_number[number] for number in sorted(by_number)]
    return sorted(files, key=lambda file: file.entry.inner)


def labels_in_names(files: Sequence[ImageFile]) -> list[str] | None:
    """The labels, if every name says `label` before one, as id_18_label_3.png does."""
    first = files[0].entry.basename
    if not _LABEL_IN_NAME.search(first) or names.mentions([first], names.PREDICTIONS):
        return None
    matches = [_LABEL_IN_NAME.search(file.entry.basename.rpartition(".")[0]) for file in files]
    return [match[1] for match in matches if match] if all(matches) else None


def repeating_fields(files: Sequence[ImageFile]) -> dict[int, list[str]]:
    """The parts of names such as cat.12.jpg or 3_0012.png that could be a class, by their position from 1."""
    stems = (name.rpartition(".")[0] or name for name in (file.entry.basename for file in files))
    fields = [NAME_FIELD.findall(stem) for stem in stems]
    columns = dict(enumerate(map(list, zip(*fields, strict=False)), 1))
    return {place: own for place, own in columns.items() if 1 < len(set(own)) <= len(own) // _FEWEST_OF_EACH}
