"""The request to `verify`, and its report."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ...catalog import Dataset
from ...errors import DataError, Kind
from ...layout import Slot

OK, REPACKED, UNKNOWN, MISSING, CORRUPT = "ok", "repacked", "unknown", "missing", "corrupt"
_MOST_NAMES = 4  # in one message


@dataclass(frozen=True)
class Standard:
    """What the files are checked against."""

    splits: Collection[str] = ()
    dataset: Dataset | None = None
    sums: Mapping[str, str] | None = None
    structure_only: bool = False
    any_order: bool = False

    @property
    def needs_official(self) -> bool:
        """Whether only a known dataset passes."""
        return not (self.sums or self.structure_only)

    def includes(self, split: str) -> bool:
        return not self.splits or split in self.splits


class Official(NamedTuple):
    """A dataset's official images or labels for one split."""

    dataset: Dataset
    slot: Slot

    @property
    def key(self) -> tuple[str, Slot]:
        return self.dataset.name, self.slot

    def __str__(self) -> str:
        return f"{self.dataset.name}'s {self.slot}"


@dataclass
class Checked:
    """One file, or one array of a file that holds several."""

    path: str
    status: str
    dataset: str | None = None
    size: int | None = None
    sha256: str | None = None
    problem: str | None = None
    hint: str | None = None
    array: str | None = None
    split: str | None = None
    role: str | None = None
    magic: int | None = None
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    how: str | None = None  # official data was ordered, cut or scaled
    kind: str | None = None  # of the problem

    @property
    def name(self) -> str:
        return f"{self.path}:{self.array}" if self.array else self.path

    def fail(self, status: str, problem: str, hint: str, kind: str = Kind.WRONG_CONTENT) -> None:
        self.status, self.hint, self.kind = status, hint or None, kind
        without_path = problem.removeprefix(self.path).removeprefix(self.path.removesuffix(".npy"))
        self.problem = without_path.removeprefix(f":{self.array}").removeprefix(": ")


def missing(path: str, hint: str, dataset: str | None = None, slot: Slot | None = None) -> Checked:
    split, role = slot or (None, None)
    return Checked(path, MISSING, dataset, problem="missing", hint=hint, split=split, role=role, kind=Kind.MISSING)


@dataclass
class Report:
    sources: list[str] = field(default_factory=list)
    files: list[Checked] = field(default_factory=list)
    conflicts: list[DataError] = field(default_factory=list)  # between files
    proved: list[Official] = field(default_factory=list)

    @property
    def errors(self) -> list[DataError]:
        """Each problem once, with all the files that have it."""
        names: dict[tuple[str, str, str], list[str]] = {}
        for file in self.files:
            if file.problem:
                names.setdefault((file.problem, file.hint or "", file.kind or ""), []).append(file.name)
        own = [DataError(f"{_listed(files)}: {problem}", *rest) for (problem, *rest), files in names.items()]
        return own + self.conflicts

    def extent(self) -> str:
        """The datasets that were proved, each with the parts that were checked if those were not all."""
        described = []
        for name, dataset in {official.dataset.name: official.dataset for official in self.proved}.items():
            slots = dict.fromkeys(official.slot for official in self.proved if official.dataset.name == name)
            is_whole = len(slots) >= len(dataset.bindings)
            described.append(name if is_whole else f"{name} ({', '.join(map(str, slots))})")
        return ", ".join(described)


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMES:
        return f"{', '.join(names[:_MOST_NAMES])} and {len(names) - _MOST_NAMES:,} more"
    return ", ".join(names)
