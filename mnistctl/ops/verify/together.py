"""What can be wrong with a set of files that are each sound."""

import os
from collections.abc import Collection, Iterator, Sequence

from ... import catalog
from ...catalog import Dataset, File
from ...errors import DataError
from ...formats import names
from ...source import places
from ...source.survey import Survey
from .report import Checked
from .single import Seen


def missing(
    datasets: Sequence[Dataset], seen: list[Seen], survey: Survey, top: str, splits: Collection[str]
) -> Iterator[Checked]:
    """The official files for which there is nothing, not even a broken copy."""
    present = {item.file for item in seen}
    taken = {(item.part.split, item.part.role) for item in seen if len(datasets) == 1}
    for entry, _ in survey.failures if len(datasets) == 1 else ():
        taken.add((names.split_of(entry.inner), names.role_of(entry.basename) or "images"))
    for file in (file for dataset in datasets for file in dataset.files if not splits or file.split in splits):
        if file not in present and (file.split, file.role) not in taken:
            path = os.path.join(top, file.name if len(datasets) == 1 else file.path)
            hint = f"run mnistctl fetch {file.dataset}, or check one split with --split"
            yield Checked(path, "missing", file.dataset, problem="missing", hint=hint, split=file.split, role=file.role)


def conflicts(seen: list[Seen], paired: bool) -> Iterator[DataError]:
    """What is wrong between files that are each sound. `paired` asks for images wherever there are labels."""
    paired = paired and all(item.sound for item in seen)
    seen = [item for item in seen if item.sound]
    folders: dict[str, Seen] = {}
    for item in seen:
        first = folders.setdefault(item.part.entry.inner.rpartition("/")[0], item) if item.file else item
        if item.file and first.file and not _share_a_folder(first.file, item.file):
            yield DataError(
                f"two datasets are mixed: {first.part.name} holds {first.file}, and {item.part.name} holds {item.file}",
                "keep each dataset in its own folder",
            )
    # Official files of different datasets do not compete, and their counts are known to agree.
    several = len({item.file.dataset for item in seen if item.file}) > 1
    groups: dict[places.Place, list[Seen]] = {}
    unofficial = {item.part.split for item in seen if not item.file}
    for item in seen if not several else ():
        split = item.file.split if item.file and item.part.split not in unofficial else item.part.split
        groups.setdefault((split, item.part.role), []).append(item)
    for (split, role), (first, *others) in groups.items():
        try:
            for other in others:
                if (first.file or first.content) != (other.file or other.content):
                    raise places.rivals(first.part, other.part)
            if role == "images" and (split, "labels") in groups:
                places.check_counts(first.part, groups[split, "labels"][0].part)
            elif paired and role == "labels" and (split, "images") not in groups:
                raise DataError(
                    f"{first.part.name}: has no {split} images beside it", "name the file to check it alone"
                )
        except DataError as error:
            yield error


def _share_a_folder(one: File, other: File) -> bool:
    """EMNIST's variants are published side by side, as are QMNIST's."""
    a, b = catalog.get(one.dataset), catalog.get(other.dataset)
    return a is b or (a.credit == b.credit and not {f.name for f in a.files} & {f.name for f in b.files})
