"""Opening a source: from files, through parts (`survey`) and their one form (`tidy`), to splits (`pair`)."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from .. import catalog
from ..catalog import File
from ..data import Data
from ..errors import UsageError
from ..files.entry import Entry
from ..formats import Part, ReadOptions, idx


def open_stored(folder: Path, stored: Mapping[File, Path], reading: ReadOptions) -> Data:
    """Files of a root, whose hashes were just checked."""
    parts, pinned = [], {}
    for file, path in stored.items():
        parts.append(replace(idx.read(Entry.of(path))[0], split=file.split, role=file.role))
        pinned[parts[-1].name] = file
    return _open(str(folder), parts, pinned, reading, [part.entry for part in parts])


def open_places(places: Sequence[str], splits: Collection[str], reading: ReadOptions) -> Data:
    """The data in folders, archives and files. Splits other than `splits` may be left out."""
    from .survey import Survey

    survey = Survey(reading, splits).add(places)
    if survey.skipped and "-" not in places and any(part.rows.dtype[1] in "US" for part in survey.parts):
        survey = Survey(reading).add(places)  # labels that are words are numbered over all the splits
    if survey.failures:
        raise survey.failures[0][1]
    source = ", ".join("standard input" if place == "-" else place for place in places)
    if not survey.parts:
        raise no_such_split(source, splits, survey.skipped)
    pinned = {part.name: file for part in survey.parts if (file := _pinned(part))}
    return _open(source, survey.parts, pinned, reading, [part.entry for part in survey.parts] + survey.used)


def no_such_split(source: str, wanted: Collection[str], there: Collection[str]) -> UsageError:
    hint = f"it has: {', '.join(sorted(there))}" + "; --val N makes one" * ("val" in wanted)
    return UsageError(f"{source} has no {' or '.join(wanted)} split", hint)


def _pinned(part: Part) -> File | None:
    sizes = {size for file in catalog.files() for size in (file.size, file.unpacked_size)}
    return catalog.by_hash(part.entry.sha256()) if part.format == "idx" and part.entry.size in sizes else None


def _open(source: str, parts: list[Part], pinned: dict[str, File], reading: ReadOptions, entries: list[Entry]) -> Data:
    if first := next((part for part in parts if part.role == "images"), None):
        first.start()
    from .pair import pair  # imports NumPy, while that part inflates

    parts = [replace(part, rows=replace(part.rows, verified=part.name in pinned)) for part in parts]
    data = pair(source, parts, pinned, reading)
    return replace(data, paths=frozenset(entry.path for entry in entries if entry.path))
