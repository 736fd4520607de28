"""Tables that list pictures, such as labels.csv and train.txt, and which picture each of their lines means."""

from collections.abc import Sequence

from ..errors import DataError, Kind
from . import names, picture_sets
from .item import Item, Picture, RowSet

_MEND = "correct or delete that line"


def among(items: Sequence[Item]) -> list[list[Item]]:
    """The items of each table that may be a list: it has ids, says something of them, and has no images itself."""
    tables: dict[RowSet, list[Item]] = {}
    for item in items:
        if item.row_set and item.row_set.ids is not None and not item.row_set.has_images:
            tables.setdefault(item.row_set, []).append(item)
    lists = []
    for table in tables.values():
        says_something = len(table) > 1 or table[0].meaning.split
        if says_something and not names.mentions(table[0].path[:-1], names.PREDICTIONS | names.RESULTS):
            lists.append(table)
    return lists


def _plain(name: str) -> str:
    """A file's name as a list may spell it: 007 and 7 are one number."""
    return (name.lstrip("0") or "0") if name.isdecimal() else name


class Index:
    """Finds the picture that a list means by a path, a file's name, or that name without its extension."""

    def __init__(self, pictures: Sequence[Picture]) -> None:
        self._pictures = pictures
        self._paths = [picture.path for picture in pictures]
        self._by_name: dict[str, list[int]] = {}
        for number, path in enumerate(self._paths):
            for spelling in (path[-1], _plain(path[-1].rpartition(".")[0])):
                self._by_name.setdefault(spelling, []).append(number)

    def match(self, column: Item) -> tuple[list[int], list[Picture]] | None:
        """The column's rows in the order of their pictures, and those pictures; or None if it names few of them."""
        given = [str(value) for value in column.values.tolist()]
        candidates = [self._find(name, column.path[:-1]) for name in given]
        if 2 * sum(map(bool, candidates)) < len(given):
            return None
        row_of: dict[int, int] = {}
        for row, (name, numbers) in enumerate(zip(given, candidates, strict=True)):
            if not numbers:
                raise DataError(f"{column.address}: lists {name}, and there is no such picture", _MEND, Kind.MISMATCH)
            if len(numbers) > 1:
                either = " or ".join(self._pictures[number].entry.name for number in numbers[:2])
                raise DataError(f"{column.address}: {name} could be {either}", "give its folder too", Kind.AMBIGUOUS)
            if row_of.setdefault(numbers[0], row) != row:
                message = f"{column.address}: lists {name} twice; multi-label data is not read"
                raise DataError(message, _MEND, Kind.MISMATCH)
        order = picture_sets.in_order(list(row_of), self._paths)
        return [row_of[number] for number in order], [self._pictures[number] for number in order]

    def _find(self, given: str, list_path: tuple[str, ...]) -> list[int]:
        """The likeliest pictures: one, unless it is unclear."""
        *folders, name = given.replace("\\", "/").split("/")
        candidates = self._by_name.get(_plain(name), [])
        if len(candidates) < 2:
            return candidates
        fits = {number: _fit(self._paths[number], folders, list_path) for number in candidates}
        best = max(fits.values())
        return [number for number in candidates if fits[number] == best]


def _fit(path: tuple[str, ...], folders: list[str], list_path: tuple[str, ...]) -> tuple[int, bool, bool, int]:
    """How well a picture fits a list's line: by the folders that the line gives, its split, its kind, its nearness."""
    return (
        names.shared_start(path[-2::-1], folders[::-1]),
        (names.split_of(path[:-1]) or "train") == (names.split_of(list_path) or "train"),
        not names.mentions(path[:-1], names.DERIVED),
        names.shared_start(path, list_path),
    )
