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
        "name the files that you mean, or put train, val or test in each one's name",
    )


def check_counts(images: Part, labels: Part) -> None:
    if len(images.rows) != len(labels.rows):
        raise DataError(
            f"{images.name} has {len(images.rows):,} images, but {labels.name} has {len(labels.rows):,} labels",
            "get both files again from one place",
        )
