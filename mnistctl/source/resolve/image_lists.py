"""Tables that list image files, such as labels.csv and train.txt, and which file each of their lines means."""

from collections.abc import Sequence

from ...errors import DataError, Kind
from ..inventory.items import ColumnItem, ImageFile, Item, RowSet
from . import folders, names

_MEND = "correct or delete that line"


def among(items: Sequence[Item]) -> list[list[ColumnItem]]:
    """The columns of each table that may be a list: it has ids, says something about them, and has no images."""
    tables: dict[RowSet, list[ColumnItem]] = {}
    for item in items:
        if isinstance(item, ColumnItem) and item.ids and not item.table.has_images:
            tables.setdefault(item.table, []).append(item)
    lists = []
    for columns in tables.values():
        path = columns[0].path[:-1]
        if (len(columns) > 1 or names.split_of(path)) and not names.mentions(path[-1:], names.PREDICTIONS):
            lists.append(columns)
    return lists


def _plain(name: str) -> str:
    """A file's name as a list may spell it: 007 and 7 are one number."""
    return (name.lstrip("0") or "0") if name.isdecimal() else name


class Index:
    """Finds the image file that a list means by a path, by a file's name, or by that name without its extension."""

    def __init__(self, files: Sequence[ImageFile]) -> None:
        self._by_name: dict[tuple[str, str], list[ImageFile]] = {}  # by name, with the file's folder and without it
        for file in files:
            *_, folder, name = "", *file.entry.inner.split("/")
            for spelling in {name, _plain(name.rpartition(".")[0])}:
                for key in {(folder, spelling), ("", spelling)}:
                    self._by_name.setdefault(key, []).append(file)

    def match(self, column: ColumnItem) -> tuple[list[int], list[ImageFile]] | None:
        """The column's rows in the order of their files, and those files. None if it names few of the files."""
        given = [str(value) for value in column.values.tolist()]
        candidates = [self._find(name, column.path[:-1]) for name in given]
        if not given or 2 * sum(map(bool, candidates)) < len(given):
            return None
        row_of: dict[str, int] = {}
        for row, (name, files) in enumerate(zip(given, candidates, strict=True)):
            if not files:
                raise DataError(f"{column.address}: lists {name}, and there is no such file", _MEND, Kind.MISMATCH)
            if len(files) > 1:
                either = " or ".join(file.entry.name for file in files[:2])
                raise DataError(f"{column.address}: {name} could be {either}", "give its folder too", Kind.AMBIGUOUS)
            if row_of.setdefault(files[0].entry.name, row) != row:
                message = f"{column.address}: lists {name} twice; multi-label data is not read"
                raise DataError(message, _MEND, Kind.MISMATCH)
        ordered = folders.in_order([files[0] for files in candidates])
        return [row_of[file.entry.name] for file in ordered], ordered

    def _find(self, given: str, list_path: tuple[str, ...]) -> list[ImageFile]:
        """The likeliest files. There is one, unless the line is unclear."""
        *above, name = "", *given.replace("\\", "/").split("/")
        candidates = self._by_name.get((above[-1], _plain(name))) or self._by_name.get(("", _plain(name)), [])
        if len(candidates) < 2:
            return candidates
        fits = [_fit(file.entry.inner.split("/")[:-1], above, list_path) for file in candidates]
        best = max(fits)
        return [file for file, fit in zip(candidates, fits, strict=True) if fit == best]


def _fit(path: list[str], given: list[str], list_path: tuple[str, ...]) -> tuple[int, bool, bool, int]:
    """How well a file's folders fit a line of a list. The first test that tells two files apart decides."""
    shared_with_line = names.shared_start(path[::-1], given[::-1])
    is_in_lists_split = (names.split_of(path) or "train") == (names.split_of(list_path) or "train")
    is_not_derived = not names.mentions(path, names.DERIVED)
    return shared_with_line, is_in_lists_split, is_not_derived, names.shared_start(path, list_path)
