"""Checking a run's files against the folder that they will join, and making the folder's new record.

Nothing is ever deleted to make room, because a file with the right name may be the user's own.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from itertools import product
from pathlib import Path

from ...errors import Kind, LocalError
from ...events import Events
from . import entries
from .conflicts import conflicts, have_different_training_sets, is_train_and_val
from .describe import Run
from .entries import Entry
from .parts import Part, checksum, parts_in, png_files


def update(run: Run, force: bool, events: Events, staged: Path, folder: Path, changes_folder: bool) -> None:
    """Write the record to `staged`. Raises LocalError if the files in `staged` may not join those in `folder`."""
    new_parts, old_parts = parts_in(staged), parts_in(folder)
    new = {name: run.entry(part, checksum(staged / name)) for name, part in new_parts.items()}
    staying = {name: part for name, part in old_parts.items() if name not in new}
    old = entries.unchanged(folder, {name: entry for name, entry in entries.load(folder).items() if name in staying})
    _refuse_stale_images(staged, folder, sorted(old_parts.keys() & new.keys()))
    if changes_folder:
        _refuse_second_copies(folder, new_parts, staying)
        _refuse_conflicts(run, folder, new, old)
        if doubt := next(_doubts(folder, new, old, staying.keys() - old.keys()), None):
            if not force:
                raise LocalError(doubt, "write to a new folder, or add --force if the files belong together")
            events.warn(doubt)
    entries.save(staged, old | new)


def _refuse_stale_images(staged: Path, folder: Path, replaced: Collection[str]) -> None:
    """Refuse if a split of PNG files would keep some old files, even if all the new ones are there already."""
    for name in replaced:
        if stale := set(png_files(folder / name)) - set(png_files(staged / name)):
            raise _stale(folder / name / min(stale), folder / name)


def _refuse_second_copies(folder: Path, new: Mapping[str, Part], staying: Mapping[str, Part]) -> None:
    """Refuse if a part would be there twice in one format, such as with and without .gz."""
    for name, part in staying.items():
        if part in new.values():
            raise _stale(folder / name, folder / name)


def _stale(file: Path, part: Path) -> LocalError:
    return LocalError(
        f"{file} is not part of this output, but it would be read together with it",
        f"write to a new folder, or first move {part} away",
        Kind.MISMATCH,
    )


def _refuse_conflicts(run: Run, folder: Path, new: Mapping[str, Entry], old: Mapping[str, Entry]) -> None:
    for (new_name, added), (old_name, there) in product(new.items(), old.items()):
        found = list(conflicts(added, there))
        is_val_from_training = added.split == "val" and added.taken and is_train_and_val(added, there)
        if is_val_from_training and _reads(run, folder / old_name):
            found.append("the validation items are taken from it, so they would also be training items")
        if found:
            raise LocalError(
                f"{folder / old_name} does not belong with the new {new_name}: {found[0]}",
                "give both commands the same source and options, or write to a new folder",
                Kind.MISMATCH,
            )


def _reads(run: Run, part: Path) -> bool:
    """Whether a part is among the run's sources."""
    return os.path.realpath(part / next(png_files(part), "")) in map(os.path.realpath, run.data.paths)


def _doubts(
    folder: Path, new: Mapping[str, Entry], old: Mapping[str, Entry], unrecorded: Collection[str]
) -> Iterator[str]:
    """What the record cannot show, so that the user has to decide."""
    if unrecorded:
        names = ", ".join(sorted(unrecorded))
        yield f"{folder} has {names}, with no record of how it was made, so the new files cannot be checked against it"
    for (new_name, added), (old_name, there) in product(new.items(), old.items()):
        if have_different_training_sets(added, there):
            yield f"{folder / old_name} and the new {new_name} come from different sources, so they may share items"
