"""What `verify` is asked, and what it answers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ... import catalog
from ...catalog import Dataset
from ...errors import DataError


@dataclass
class Checked:
    """One file, or one array of a file that holds several."""

    path: str
    status: str  # ok, repacked, unknown, missing or corrupt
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

    @property
    def name(self) -> str:
        return f"{self.path}:{self.array}" if self.array else self.path

    def fail(self, status: str, problem: str, hint: str) -> None:
        self.status, self.hint = status, hint or None
        self.problem = problem.removeprefix(self.path).removeprefix(f":{self.array}").removeprefix(": ")


@dataclass
class Report:
    sources: list[str] = field(default_factory=list)
    files: list[Checked] = field(default_factory=list)
    conflicts: list[DataError] = field(default_factory=list)  # between files

    @property
    def errors(self) -> list[DataError]:
        own = [DataError(f"{f.name}: {f.problem}", f.hint or "") for f in self.files if f.problem]
        return own + self.conflicts

    def extent(self, dataset: str) -> str:
        """A dataset's name, and how much of it was checked if that was not all."""
        places = dict.fromkeys(f"{file.split} {file.role}" for file in self.files if file.dataset == dataset)
        return dataset if len(places) >= len(catalog.get(dataset).files) else f"{dataset} ({', '.join(places)})"


@dataclass(frozen=True)
class Standard:
    """What the files are held to."""

    splits: Collection[str] = ()
    dataset: Dataset | None = None
    sums: Mapping[str, str] | None = None
    structure_only: bool = False
