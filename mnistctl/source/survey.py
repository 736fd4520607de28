"""Finding the arrays in what the user gave: folders, archives, files and standard input.

A file that was named must be data. One that was only found is passed over if it is something else,
but its damage is reported if its name says that it belongs to the dataset.
"""

import itertools
import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from .. import catalog, formats, limits
from ..data import Rows
from ..errors import DataError, UsageError
from ..files import diagnose, packing, walk
from ..files.entry import Entry
from ..formats import Part, ReadOptions, Unrelated, names
from . import intent

Failure = tuple[Entry, DataError]
FIGURES = 20  # from this many on, pictures beside other data are taken for data too


@dataclass
class Survey:
    reading: ReadOptions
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
                self._container(top, walk.folder(place, intent.split_folder(place)), 0)
            elif place == "-" or os.path.lexists(place):
                entry = walk.given(place)
                self._named(replace(entry, inner=intent.split_folder(os.path.dirname(place)) + entry.inner))
            else:
                raise DataError(
                    f"{place}: no such file, folder or dataset", catalog.suggest(place) or "see: mnistctl list"
                )
        self.parts = list(map(self._without_pandas_header, self.parts))
        return self

    def _without_pandas_header(self, part: Part) -> Part:
        """pandas heads an unnamed column with 0. Only the images' count and header show that it is no label."""
        if (part.format, part.role, part.bare, part.rows.item) == ("csv", "labels", True, ()):
            headed = [p for p in self.parts if (p.format, p.role, p.bare) == ("csv", "images", False)]
            images = {(p.split, len(p.rows) + 1) for p in headed}
            if (part.split, len(part.rows)) in images and (values := part.rows.read())[0] == 0:
                self.reading.events.note(f"{part.entry.name}: its first line, 0, is taken for a header")
                return replace(part, rows=Rows.of(values[1:]))
        return part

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
        parts = self._meant(parts)
        # Archives come second, as they are often what the files beside them were unpacked from.
        found = bool(parts) or self._progress() != before
        there = {"", *self.skipped, *(names.split_of(intent.path(part)) for part in parts)}
        for entry in archives:
            if found and not entry.basename.lower().endswith(".npz") and names.split_of(entry.basename) in there:
                self.reading.events.detail(f"passed over {entry.name}: an archive, with data beside it")
            else:
                inner = Survey(self.reading, self.splits)
                inner._attempt(entry, depth + 1)
                keep = inner.parts if not found or any(map(intent.array_is_meant, inner.parts)) else []
                parts += keep
                self.entries += inner.entries
                self.used += [entry] * bool(keep)
                self.skipped |= inner.skipped
                claimed = keep or intent.file_is_meant(entry)
                (self.failures if claimed else others).extend(inner.failures)
        self._keep(parts)
        if pictures:
            self._pictures(top, pictures, before)
        if self._progress() != before:
            for entry, error in others:
                say = self.reading.events.note if intent.worth_a_note(entry) else self.reading.events.detail
                say(f"passed over {error.message}")
            return
        telling = [f for f in others if intent.worth_a_note(f[0]) or "pickle" in f[1].message]
        nothing = DataError(f"{top.name}: holds no images or labels", "mnistctl -v says what was passed over")
        self.failures.append(telling[0] if telling else (top, nothing))
        for _, error in others:
            self.reading.events.detail(f"passed over {error.message}")

    def _pictures(self, top: Entry, pictures: list[Entry], before: tuple[int, int, int]) -> None:
        """Read those of the splits that have no other images. A few beside other data are only figures."""
        beside = self.parts[before[0] :]
        taken = {part.split for part in beside if part.role == "images"}
        wanted = pictures
        if taken or self._progress()[1:] != before[1:]:
            taken |= {"", *self.skipped}
            wanted = [entry for entry in pictures if names.split_of(entry.inner.rpartition("/")[0]) not in taken]
        if len(wanted) < FIGURES and self._progress() != before:
            wanted = []
        if left := len(pictures) - len(wanted):
            say = self.reading.events.note if left >= FIGURES else self.reading.events.detail
            say(f"{top.name}: passed over {left:,} picture(s), as other data is beside them")
        if not wanted:
            return
        tree = formats.module("png").read_tree(top, wanted, self.reading)
        for part in beside:
            if not taken or part.split in {found.split for found in tree}:
                if intent.array_is_meant(part) and all(found.role == "images" for found in tree):
                    raise DataError(f"{part.name}: labels in a file are not matched to pictures", names.CLASS_FOLDERS)
                self.reading.events.note(f"passed over {part.name}: pictures take their labels from their folders")
                self.parts = [other for other in self.parts if other is not part]
        self.used += wanted
        self._keep(tree)

    def _meant(self, parts: list[Part]) -> list[Part]:
        """Leave out the arrays that were saved beside the images and labels, if any are named as those."""
        named = list(filter(intent.array_is_meant, parts))
        kept = named.copy()
        for part in itertools.filterfalse(intent.array_is_meant, parts if named else ()):
            alike = {intent.could_be_images(other) for other in named if len(other.rows) == len(part.rows)}
            if alike == {False} and intent.could_be_images(part):
                kept.append(part)  # the images for labels that have no others
            elif alike == {True} and not part.rows.item:
                self.reading.events.warn(f"passed over {part.name}; if it is the labels, name it y or labels")
            else:
                self.reading.events.detail(f"passed over {part.name}: not named as images or labels")
        return kept or parts

    def _attempt(self, entry: Entry, depth: int) -> None:
        try:
            self._container(entry, walk.archive(entry), depth)
        except DataError as error:
            self.failures.append((entry, error))

    def _sort(
        self, top: Entry, members: Iterable[Entry], parts: list[Part]
    ) -> tuple[list[Entry], list[Entry], list[Failure]]:
        """Read the data files into `parts`, and set aside pictures, archives and what is neither."""
        archives = []
        others: list[Failure] = []
        listed: list[Entry] = []
        try:
            listed.extend(members)
        except DataError as error:
            self.failures.append((top, error))
        self.entries += listed
        pictures = list(filter(intent.is_picture, listed))
        for entry in itertools.filterfalse(intent.is_picture, listed):
            try:
                kind = _kind(entry)
                # Beside pictures, a train.txt is a list of them.
                text = kind == "csv" and names.is_split_text(entry.basename) and not pictures
                if kind in diagnose.ARCHIVES:
                    archives.append(entry)
                elif kind == "idx" or (kind != "png" and names.is_data_file(entry.basename)) or text:
                    parts += self._read(entry, kind)
                else:
                    self.reading.events.detail(f"passed over {entry.name}: not named as data")
            except PermissionError:
                if intent.file_is_meant(entry):
                    raise
            except (DataError, UsageError) as error:
                if intent.file_is_meant(entry) and isinstance(error, UsageError):
                    raise
                failure = (entry, error if isinstance(error, DataError) else DataError(error.message))
                reported = intent.file_is_meant(entry) and not isinstance(error, Unrelated)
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
        return [piece for part in self._meant(parts) for piece in intent.without_label_column(part, self.reading)]

    def _keep(self, parts: list[Part]) -> None:
        for part in parts:
            split = part.split or names.split_of(intent.path(part)) or "data"
            if self.splits and split not in self.splits:
                self.skipped.add(split)
                continue
            try:
                self.parts.append(replace(part, split=split, role=part.role or intent.role(part)))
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
