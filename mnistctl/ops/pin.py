"""Updating a dataset file's checksums, counts and classes after its data has changed.

The file is edited with tomlkit, which keeps its comments and its layout.
"""

import codecs
import json
import os
import tomllib
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import InlineTable, Table

from .. import catalog, limits, source
from ..catalog import Dataset, checksums, tables
from ..catalog.schema import is_safe_path
from ..data import Data
from ..errors import DataError, Kind, LocalError, UsageError
from ..events import Events
from ..files.entry import Entry
from ..files.output import Output
from ..formats import ReadOptions
from ..prepare.labels import known_classes, listed
from ..source import declared

Pin = dict[str, Any]  # a file's size and SHA-256, under the keys of a dataset file


class Changes(NamedTuple):
    added: list[str]
    changed: list[str]
    removed: list[str]
    counts: dict[str, tuple[int, int]]  # by split: the old count and the new one
    classes: dict[int, str]  # the new classes, by label


def pin(path: Path, force: bool, events: Events) -> Changes:
    """Pin the data that lies beside a dataset file. `force` allows dropping the pins of files that have gone."""
    if not path.name.lower().endswith(".toml"):
        raise UsageError(f"{path} is not a dataset file", "write one with: mnistctl inspect SOURCE -o NAME.toml")
    table = tables.read(path)
    # The old pins are set aside, because the splits may now name files that have none.
    old = table.pop("files", {})
    dataset = catalog.from_table(table, path)
    _check_old_pins(old, path)
    removed = [name for name in old if not (path.parent / name).is_file()]
    if removed and not force:
        raise DataError(
            f"{path}: {len(removed):,} pinned file(s) are not beside it, such as {removed[0]}",
            f"restore them; or, if you removed or moved them on purpose, run: {dataset.pin_command} --force",
            Kind.MISSING,
        )

    data = _read(dataset, path.parent, events)
    classes = _new_classes(dataset, data)
    # A file that is pinned but not read, such as a licence, stays pinned.
    names = sorted({_pinned_name(file, path) for file in data.paths} | old.keys() - removed)
    pins = _hashed(path.parent, names, events)
    counts = {split.name: (dataset.counts.get(split.name, split.count), split.count) for split in data.splits}
    changes = Changes(
        added=[name for name in names if name not in old],
        changed=[name for name in names if name in old and _differs(old[name], pins[name])],
        removed=removed,
        counts={split: (before, now) for split, (before, now) in counts.items() if before != now},
        classes=classes,
    )
    if any(changes):
        _save(path, _edited(checksums.read_text(path), changes, pins))
    return changes


def _check_old_pins(pins: Any, path: Path) -> None:
    if not isinstance(pins, dict) or not all(is_safe_path(name) and isinstance(pins[name], dict) for name in pins):
        catalog.get(str(path))  # this raises the error that says exactly what is wrong


def _read(dataset: Dataset, folder: Path, events: Events) -> Data:
    """The data as it is now, with no pins and no classes to check it against."""
    options = ReadOptions(mixed_sizes=True)
    layout = declared.layout_of(dataset._replace(classes={}), dataset.splits, folder, {}, options)
    data = source.open_layout(dataset.argument, layout, options)
    for split in data.splits:
        if split.images:  # damage shows only when a file is read, and must not be pinned
            deque(split.images.watched(f"reading {split.name}", events).blocks(), maxlen=0)
    return data


def _new_classes(dataset: Dataset, data: Data) -> dict[int, str]:
    """The classes to append to `classes`. No class that is there gets another number."""
    first_new = max(dataset.classes, default=-1) + 1
    if not data.labels_were_text:
        return _new_numbers(dataset, data) if dataset.classes else {}
    if not dataset.classes:
        raise DataError(
            f"{dataset.origin}: its labels are text, and it has no `classes`, so a new class could renumber the others",
            "add this line at the top of the file, and move any new classes to the end of the list:"
            f"\n  classes = {json.dumps(_keeping_numbers(data.name_list()), ensure_ascii=False)}",
            Kind.AMBIGUOUS,
        )
    new = [name for _, name in sorted(data.class_names.items()) if name not in dataset.classes.values()]
    for name in new:
        if name.isdecimal() and dataset.classes.get(int(name)) not in (None, *data.class_names.values()):
            raise DataError(
                f"{dataset.origin}: its labels mix numbers and text, so the label {name} would get a new number",
                "give every class a number, or give every class its name in `classes`",
                Kind.AMBIGUOUS,
            )
    return dict(enumerate(new, first_new))


def _new_numbers(dataset: Dataset, data: Data) -> dict[int, str]:
    """The classes to append if the labels are all numbers."""
    present = known_classes(replace(data, class_names={}))
    if set(map(str, present)) <= set(dataset.classes.values()):
        return {}  # they are the names of classes
    has_moved_number = any(name != str(label) and name in map(str, present) for label, name in dataset.classes.items())
    if has_moved_number or present[0] < min(dataset.classes):
        raise DataError(
            f"{dataset.origin}: adding the labels {listed(present)} to `classes` would renumber a class",
            "add the new labels to `classes` yourself, or correct `first_label`",
            Kind.AMBIGUOUS,
        )
    return dict(list(enumerate(data.name_list()))[max(dataset.classes) + 1 :])


def _keeping_numbers(names: list[str]) -> list[str]:
    """The names in an order that gives each number its own label, as it had before there were text labels."""
    numbers = [int(name) for name in names if name.isdecimal() and int(name) <= limits.LABEL]
    return list(dict.fromkeys([*map(str, range(max(numbers, default=-1) + 1)), *names]))


def _pinned_name(file: str, dataset_file: Path) -> str:
    """A file's path from the dataset file's folder."""
    path, folder = Path(os.path.abspath(file)), os.path.abspath(dataset_file.parent)
    if not path.is_relative_to(folder) or not is_safe_path(name := path.relative_to(folder).as_posix()):
        raise LocalError(
            f"{file} cannot be pinned in {dataset_file}",
            "keep the data below the dataset file's folder, under names that are valid on Windows too",
        )
    return name


def _hashed(folder: Path, names: list[str], events: Events) -> dict[str, Pin]:
    pins = {}
    for number, name in enumerate(names, 1):
        entry = Entry.of(folder / name)
        pins[name] = {"size": entry.size, "sha256": entry.sha256()}
        events.progress("hashing", number, len(names), "files")
    return pins


def _differs(old: Pin, new: Pin) -> bool:
    return (old.get("size"), str(old.get("sha256")).lower()) != (new["size"], new["sha256"])


def _edited(text: str, changes: Changes, pins: Mapping[str, Pin]) -> str:
    document: Any = tomlkit.parse(text if text.endswith("\n") else f"{text}\n")
    for split, (_, count) in changes.counts.items():
        document[split]["count"] = count
    if changes.classes:
        if isinstance(document["classes"], str):  # "abc" is short for one class for each character
            document["classes"] = list(document["classes"])
        document["classes"].extend(changes.classes.values())

    files = document.setdefault("files", tomlkit.table())
    for name in changes.removed:
        del files[name]
    for name in changes.changed:
        for key in files[name].keys() - pins[name].keys():  # such as `members`, which describe the old content
            del files[name][key]
        files[name].update(pins[name])
    if isinstance(files, Table) and all(isinstance(pin, InlineTable) for pin in files.values()):
        files.value.parsing(True)  # append at the end; otherwise tomlkit searches the whole table for each new key
    for name in changes.added:
        files[name] = tomlkit.value(f'{{ size = {pins[name]["size"]}, sha256 = "{pins[name]["sha256"]}" }}')
    return tomlkit.dumps(document)


def _save(path: Path, text: str) -> None:
    """Replace the file, with the line endings and the byte order mark that it had."""
    catalog.from_table(tomllib.loads(text), path)  # a file that no command could open is never written
    before = path.read_bytes()
    if b"\r\n" in before:
        text = text.replace("\n", "\r\n")
    with Output(str(path), force=True).stream() as stream:
        stream.write(text.encode("utf-8-sig" if before.startswith(codecs.BOM_UTF8) else "utf-8"))
