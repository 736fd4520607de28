"""The rule that keeps a folder from holding parts of two runs that do not belong together.

A run may replace the whole of the dataset in a folder, or add a part that it lacks. It may not
replace some of it and leave the rest, since labels, scaling and the validation set tie the files to
each other. Nothing is ever removed to make room: a file with the right name may be the user's own.

A folder's dataset is the files that are named as mnistctl names its output, in the format being written.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..data import SPLITS
from ..errors import Kind, LocalError
from .staging import Move

# Takes the paths of the new parts, and of the parts that are there already. Raises if they do not match.
AdditionCheck = Callable[[Sequence[Path], Sequence[Path]], None]

_SPLIT = f"(?P<split>{'|'.join(SPLITS)}|t10k)"
_NAMES = {
    "npy": rf"(?P<role>[xy])_{_SPLIT}\.npy",
    "csv": rf"{_SPLIT}\.csv(\.gz)?",
    "parquet": rf"{_SPLIT}\.parquet",
    "idx": rf"(.*{_SPLIT})?.*-idx(?P<role>\d)-(ubyte|int)(\.gz)?",
    "png": _SPLIT,  # a folder of pictures
}
_IMAGE_ROLES = ("x", "3")  # x_train.npy and train-images-idx3-ubyte


class Part(NamedTuple):
    """What a file, or a folder of pictures, holds of a dataset."""

    format: str
    split: str
    role: str  # images, labels or both


def part_named(name: str) -> Part | None:
    """The part that mnistctl writes under this name, if there is one."""
    for format, pattern in _NAMES.items():
        if match := re.fullmatch(pattern, name):
            split = "test" if match["split"] == "t10k" else match["split"] or "data"
            if "role" not in match.groupdict():
                return Part(format, split, "both")
            return Part(format, split, "images" if match["role"] in _IMAGE_ROLES else "labels")
    return None


def check_folder(staged: Path, folder: Path, moves: Sequence[Move], check_addition: AdditionCheck | None) -> None:
    """Raise `LocalError` unless the content of `staged` may join that of `folder`."""
    _check(_parts_in(staged), _parts_in(folder), moves, check_addition)


def check_file(move: Move, check_addition: AdditionCheck | None) -> None:
    """Raise `LocalError` unless one file, such as cv/train.csv, may join the files beside it."""
    part = part_named(move.final.name)
    # One IDX file is one array from `write_idx`, whose caller replaces the others in turn.
    if part is None or part.format in ("idx", "png"):
        return
    # Any folder may have a data.csv, which has nothing to do with a train.csv beside it.
    neighbours = {
        path: other
        for path, other in _parts_in(move.final.parent).items()
        if (other.split == "data") == (part.split == "data")
    }
    _check({move.staged: part}, neighbours, [move], check_addition)


def _check(
    new: dict[Path, Part], old: dict[Path, Part], moves: Sequence[Move], check_addition: AdditionCheck | None
) -> None:
    formats = {part.format for part in new.values()}
    old = {path: part for path, part in old.items() if part.format in formats and any(_files_left(path, None))}
    staged_as = {path.name: path for path in new}
    staying = {}  # each old part that would outlast this run, with a file that shows it
    for path in sorted(old):
        if left := next(_files_left(path, staged_as.get(path.name)), None):
            staying[path] = left
    if not staying:
        return

    held_twice = any(old[path] in new.values() for path in staying)  # such as with and without .gz
    changed = {path for move in moves for path in (move.final, *move.final.parents)}
    if held_twice or changed & old.keys():
        listed = ", ".join(path.name for path in staying)
        raise LocalError(
            f"{next(iter(staying.values()))} is not part of this output, and would be read as if it were",
            f"write to a new folder, or first move away what would stay: {listed}",
            Kind.MISMATCH,
        )
    if moves and check_addition:
        check_addition(list(new), list(staying))


def _parts_in(folder: Path) -> dict[Path, Part]:
    names = os.listdir(folder) if folder.is_dir() else []
    parts = {folder / name: part for name in names if (part := part_named(name))}
    return {path: part for path, part in parts.items() if path.is_dir() == (part.format == "png")}


def _files_left(old: Path, staged: Path | None) -> Iterator[Path]:
    """The files of an old part that its staged namesake, if it has one, would not replace."""
    if not old.is_dir():
        if staged is None:
            yield old
        return
    for parent, _, names in os.walk(old):
        pictures = {name for name in names if name.endswith(".png") and not name.startswith(".")}
        if staged and (counterpart := staged / os.path.relpath(parent, old)).is_dir():
            pictures -= set(os.listdir(counterpart))
        yield from (Path(parent, name) for name in sorted(pictures))
