"""A place is a split and a role. A source has at most one content for each, and equal counts in a split."""

from collections.abc import Iterable

from ..errors import DataError
from ..formats import Part

Place = tuple[str, str]


def group(parts: Iterable[Part]) -> dict[Place, list[Part]]:
    groups: dict[Place, list[Part]] = {}
    for part in parts:
        groups.setdefault((part.split, part.role), []).append(part)
    return groups


def rivals(one: Part, other: Part) -> DataError:
    return DataError(
        f"{one.name} and {other.name} differ, and both would be the {one.split} {one.role}",
        "name only the files or the subfolder that you mean; a split comes from a name such as x_train or test.csv, "
        "and has one file of images",
    )


def check_counts(images: Part, labels: Part) -> None:
    if len(images.rows) != len(labels.rows):
        headed = labels.format == "csv" and len(labels.rows) == len(images.rows) + 1
        raise DataError(
            f"{images.name} has {len(images.rows):,} images, but {labels.name} has {len(labels.rows):,} labels",
            "if its first line is the header 0 that pandas writes, change that to: label"
            if headed
            else "get both again from one place; items must lie along the first axis",
        )
