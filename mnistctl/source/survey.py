"""Finding the arrays in what the user gave: folders, archives, files and standard input.

A file that was named must be data. One that was only found is passed over if it is something else,
but its damage is reported if its name says that it belongs to the dataset.
"""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from .. import catalog, formats, limits
from ..errors import DataError, UsageError
from ..files import diagnose, packing, walk
from ..files.entry import Entry
from ..formats import Part, Reading, Unrelated, names

Failure = tuple[Entry, DataError]


@dataclass
class Survey:
    reading: Reading
    splits: Collection[str] = ()  # files that are named for other splits are not read
    parts: list[Part] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)  # every file met, data or not
    used: list[Entry] = field(default_factory=list)  # the archives and pictures that parts came from
    skipped: set[str] = field(default_factory=set)  # the splits left out
    whole: bool = False  # a folder or an archive was given, rather than chosen files

    def add(self, places: Sequence[str]) -> "Survey":
        for place in dict.fromkeys(places):
            if os.path.isdir(place):
                self.whole = True
                top = Entry(place, "", 0, lambda: open(os.devnull, "rb"))  # noqa: SIM115
                self._container(top, walk.folder(place, _split_folder(place)), 0)
            elif place == "-" or os.path.lexists(place):
                entry = walk.given(place)
                self._named(replace(entry, inner=_split_folder(os.path.dirname(place)) + entry.inner))
            else:
                raise DataError(
                    f"{place}: no such file, folder or dataset", catalog.suggest(place) or "see: mnistctl list"
                )
        return self

    def _named(self, entry: Entry) -> None:
        self.entries.append(entry)
        self.used.append(entry)
        try:
            kind = _kind(entry)
            if kind in diagnose.ARCHIVES:
                before = len(self.parts)
                self._container(entry, walk.archive(entry), 1)
                self.whole |= any(part.format != "npy" for part in self.parts[before:])
            elif kind == "png":
                self._keep(formats.module("png").read_tree(entry, [replace(entry, inner="")], self.reading))
            else:
                self._keep(self._read(entry, kind))
        except DataError as error:
            self.failures.append((entry, error))

    def _container(self, top: Entry, members: Iterable[Entry], depth: int) -> None:
        if depth > limits.LAYERS:
            raise limits.exceeded(top.name, "its archives are nested too deep", limits.LAYERS)
        before = self._progress()
        parts: list[Part] = []
        pictures, archives, others = self._sort(top, members, parts)
        if any(map(_claimed, parts)):
            parts = [part for part in parts if _claimed(part) or part.format not in ("npy", "hdf5")]
        # Archives come second, as they are often what the files beside them were unpacked from.
        found = bool(parts) or self._progress() != before
        for entry in archives:
            if not found or entry.basename.lower().endswith(".npz"):
                inner = Survey(self.reading, self.splits)
                inner._attempt(entry, depth + 1)
                keep = [part for part in inner.parts if _claimed(part) or not found]
                parts += keep
                self.entries += inner.entries
                self.used += [entry] * bool(keep)
                self.skipped |= inner.skipped
                claimed = keep or _claims(entry)
                (self.failures if claimed else others).extend(inner.failures)
        self._keep(parts)
        if self._progress() == before and pictures:
            self.used += pictures
            self._keep(formats.module("png").read_tree(top, pictures, self.reading))
        if self._progress() != before:
            for entry, error in others:
                say = self.reading.events.note if _expected(entry) else self.reading.events.detail
                say(f"passed over {error.message}")
            return
        telling = [f for f in others if _expected(f[0]) or "pickle" in f[1].message]
        nothing = DataError(f"{top.name}: holds no images or labels", "mnistctl -v says what was passed over")
        self.failures.append(telling[0] if telling else (top, nothing))
        for _, error in others:
            self.reading.events.detail(f"passed over {error.message}")

    def _attempt(self, entry: Entry, depth: int) -> None:
        try:
            self._container(entry, walk.archive(entry), depth)
        except DataError as error:
            self.failures.append((entry, error))

    def _sort(
        self, top: Entry, members: Iterable[Entry], parts: list[Part]
    ) -> tuple[list[Entry], list[Entry], list[Failure]]:
        """Read the data files into `parts`, and set aside pictures, archives and what is neither."""
        pictures, archives = [], []
        others: list[Failure] = []
        listed: list[Entry] = []
        try:
            listed.extend(members)
        except DataError as error:
            self.failures.append((top, error))
        self.entries += listed
        for entry in listed:
            if entry.inner.lower().endswith(names.PICTURES):
                pictures.append(entry)
                continue
            try:
                kind = _kind(entry)
                if kind in diagnose.ARCHIVES:
                    archives.append(entry)
                elif kind == "idx" or (kind != "png" and names.is_data_file(entry.basename)):
                    parts += self._read(entry, kind)
            except PermissionError:
                if _claims(entry):
                    raise
            except (DataError, UsageError) as error:
                if _claims(entry) and isinstance(error, UsageError):
                    raise
                failure = (entry, error if isinstance(error, DataError) else DataError(error.message))
                reported = _claims(entry) and not isinstance(error, Unrelated)
                (self.failures if reported else others).append(failure)
        return pictures, archives, others

    def _read(self, entry: Entry, kind: str) -> list[Part]:
        split = names.split_of(entry.inner)
        if kind == "csv" and self.splits and (split or "data") not in self.splits:
            self.skipped.add(split or "data")  # the other formats are cheap to open
            return []
        parts: list[Part] = formats.module(kind).read(entry, self.reading)
        if not parts:
            raise Unrelated(f"{entry.name}: holds no arrays of numbers")
        return [part for part in parts if _claimed(part)] or parts

    def _keep(self, parts: list[Part]) -> None:
        for part in parts:
            split = part.split or names.split_of(_path(part)) or "data"
            if self.splits and split not in self.splits:
                self.skipped.add(split)
                continue
            try:
                self.parts.append(replace(part, split=split, role=part.role or _role(part)))
            except DataError as error:
                self.failures.append((part.entry, error))

    def _progress(self) -> tuple[int, int, int]:
        return len(self.parts), len(self.failures), len(self.skipped)


def _kind(entry: Entry) -> str:
    head, layers = packing.head(entry)
    kind = diagnose.kind(head)
    if not kind or (kind == "csv" and re.search("idx|ubyte", entry.basename) and head.count(b",") < 64):
        raise diagnose.not_data(entry.name, head, layers)
    return kind


def _split_folder(path: str) -> str:
    """The folder that the user named says something about the split only if that is all it says."""
    name = os.path.basename(os.path.normpath(path))
    return f"{name}/" if names.is_split(name) else ""


def _path(part: Part) -> str:
    return f"{part.entry.inner}/{part.key}" if part.key else part.entry.inner


def _claims(entry: Entry) -> bool:
    name = entry.basename
    said = names.split_of(name) or names.role_of(name) or re.search("idx|ubyte|mnist", name, re.I)
    in_npz = ".npz/" in entry.inner.lower()
    return names.is_data_file(name) and bool(said) and not (in_npz and not names.role_of(name))


def _claimed(part: Part) -> bool:
    """Whether an array is meant as images or labels, unlike weights or statistics saved beside them."""
    name = part.key or part.entry.basename
    return part.format not in ("npy", "hdf5") or bool(names.role_of(name) or names.is_plain_data(name))


def _expected(entry: Entry) -> bool:
    return names.is_data_file(entry.basename) or entry.basename.lower().endswith((".zip", ".tar", ".tgz", ".tar.gz"))


def _role(part: Part) -> str:
    """Images or labels, by shape. The name decides only for tables, which can be either."""
    said = names.role_of(part.key or part.entry.basename)
    item = part.rows.item
    if len(item) == 1:
        return said or ("labels" if item[0] < 64 else "images")
    role = "images" if item else "labels"
    if said and said != role:
        raise DataError(
            f"{part.name}: named as {said}, but holds {role}, of shape {part.rows.shape}",
            "were the images and the labels swapped? Give each its own name back",
        )
    return role
