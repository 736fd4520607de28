"""The roles of a table's columns, whether it is CSV, Parquet, ARFF or a 2-D array.

The options decide first, then the header, and then the values. Every column ends up in a group.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...data import SMALLEST_IMAGE
from ...errors import Answer, DataError, Kind, UsageError, question
from ...formats import ReadOptions
from ...formats.contents import ColumnType, Table
from ...layout import IMAGES, LABELS
from ..inventory.files import has_image_extension
from . import names, spare_columns
from .rules import ID
from .spare_columns import WHICH_LABEL

SPLIT = "split"  # the role of a column that gives each row's split
_COLOUR_ORDERS = {"nhwc": "the channels of each pixel are together", "nchw": "each colour channel is stored whole"}
_ENDS = 3  # how many columns at either end may be something other than pixels


class Group(NamedTuple):
    key: str
    columns: list[int]
    role: str = ""
    guess: str = ""  # why it has that role, if neither an option nor a name says so
    is_chosen: bool = False  # by --label-column
    shape: tuple[int, ...] | None = None  # of the images, if the header gives it


def divide(name: str, table: Table, options: ReadOptions) -> list[Group]:
    """The groups of the table in the file `name`."""
    return _Divider(name, table, options).divide()


def key_of(table: Table, column: int) -> str:
    """A column's name in an address. One with no name of its own goes by its number, from 1."""
    own = table.header[column] if table.header else ""
    return own if own and not own.isdecimal() else str(column + 1)


def find_column(table: Table, key: str) -> int | None:
    """The column with this name or number."""
    if key.isdecimal() and 1 <= int(key) <= table.width:
        return int(key) - 1
    lowered = [name.lower() for name in table.header]
    return lowered.index(key.lower()) if key.lower() in lowered else None


class _Divider:
    def __init__(self, name: str, table: Table, options: ReadOptions) -> None:
        self._name, self._table, self._options = name, table, options
        self._header = table.header
        self._free = list(range(table.width))  # the columns that are in no group yet
        self._groups: list[Group] = []
        self._label_is_settled = False

    def divide(self) -> list[Group]:
        self._take_bookkeeping()
        self._take_labels()
        self._take_cells_of_images()
        if self._has_pixel_columns():
            self._take_pixels()
        else:
            self._take_narrow_labels()
        for column in list(self._free):
            self._take([column])
        return self._groups

    def _take(self, columns: Sequence[int], role: str = "", guess: str = "", key: str = "") -> None:
        key = key or (key_of(self._table, columns[0]) if len(columns) == 1 else "label")
        self._groups.append(Group(key, list(columns), role, guess))
        taken = set(columns)
        self._free = [column for column in self._free if column not in taken]
        self._label_is_settled |= role == LABELS

    def _of_type(self, *types: ColumnType) -> list[int]:
        return [column for column in self._free if self._table.types[column] in types]

    def _has(self, role: str) -> bool:
        return any(group.role == role for group in self._groups)

    # By option and by name

    def _take_bookkeeping(self) -> None:
        """Ids, splits and empty columns."""
        option = self._options.label_column
        chosen_label = find_column(self._table, option) if option else None
        for column in self._of_type(ColumnType.NUMBERS, ColumnType.TEXT):
            if column != chosen_label and self._is_id(column):
                self._take([column], ID)
        for column in self._of_type(ColumnType.NUMBERS, ColumnType.TEXT) if self._header else ():
            if column != chosen_label and names.is_split_column(self._header[column]):
                self._take([column], SPLIT)
        for column in self._of_type(ColumnType.BLANK):
            if not self._header or names.is_label_column(self._header[column]):
                self._take([column])

    def _is_id(self, column: int) -> bool:
        if self._options.id_column:
            return column == find_column(self._table, self._options.id_column)
        if self._table.example and has_image_extension(self._table.example[column]):
            return True
        return bool(self._header) and names.is_id_column(self._header[column])

    def _take_labels(self) -> None:
        if self._is_all_pixels():  # such as Kaggle's test.csv; a --label-column is meant for the file beside it
            self._label_is_settled = True
        elif self._options.label_column is not None:
            self._take_chosen_label(self._options.label_column)
        elif self._header:
            self._take_named_labels()

    def _is_all_pixels(self) -> bool:
        axes = self._options.axes
        if axes and not axes.startswith("n"):  # each column is an image
            return len(self._free) > 1
        is_whole_image = len(self._free) == math.prod(self._shape_for(len(self._free)))
        if self._header:
            return is_whole_image and all(self._header[column].lower().startswith("pix") for column in self._free)
        return is_whole_image and len(self._free) >= SMALLEST_IMAGE

    def _take_chosen_label(self, option: str) -> None:
        ends = {"first": self._free[:1], "last": self._free[-1:], "none": []}
        if option.lower() in ends:
            chosen = ends[option.lower()]
        elif (column := find_column(self._table, option)) is not None:
            chosen = [column]
        else:
            raise UsageError(f"{self._name}: has no column {option}; columns count from 1", WHICH_LABEL)
        if chosen and chosen[0] in self._free:  # else it is blank, as in a test split
            self._take(chosen, LABELS)
            self._groups[-1] = self._groups[-1]._replace(is_chosen=True)
        self._label_is_settled = True

    def _take_named_labels(self) -> None:
        """Columns whose names differ only in a number, as label_0 and label_1 do, are one-hot labels."""
        by_pattern: dict[str, list[int]] = {}
        for column in self._of_type(ColumnType.NUMBERS, ColumnType.TEXT):
            if names.is_label_column(self._header[column]):
                by_pattern.setdefault(_pattern(self._header[column]), []).append(column)
        for columns in by_pattern.values():
            self._take(columns, LABELS)

    def _take_cells_of_images(self) -> None:
        """Columns in which each cell is an image file or a list. Their names and shapes say what they are."""
        for column in self._of_type(ColumnType.IMAGE_FILES, ColumnType.LISTS):
            is_labels = names.is_label_column(self._header[column])
            self._take([column], LABELS if is_labels else IMAGES)

    # Pixels

    def _shape_for(self, columns: int) -> tuple[int, ...]:
        """The shape of the largest image that this many columns can hold."""
        if self._options.image_shape:
            return self._options.image_shape
        channels = 3 if "c" in (self._options.axes or "") else 1
        side = math.isqrt(columns // channels)
        return (side, side, channels)[: 2 + (channels > 1)]

    def _named_pixels(self) -> list[int]:
        """The columns whose names differ only in their numbers, if there are enough of those."""
        if not self._header or not self._free:
            return []
        patterns = {column: _pattern(self._header[column]) for column in self._free}
        [(pattern, count)] = Counter(patterns.values()).most_common(1)
        if "0" not in pattern or (count < SMALLEST_IMAGE and not pattern.startswith("pix")):
            return []
        return [column for column, own in patterns.items() if own == pattern]

    def _has_pixel_columns(self) -> bool:
        numbers = len(self._of_type(ColumnType.NUMBERS))
        if self._is_all_pixels():
            return numbers > 0
        fewest = min(SMALLEST_IMAGE, math.prod(self._options.image_shape or (SMALLEST_IMAGE,)))
        return numbers >= fewest or (bool(self._named_pixels()) and numbers > 1)

    def _take_pixels(self) -> None:
        candidates = self._named_pixels() or self._without_text_at_the_ends()
        if self._header:
            order = names.pixel_order([self._header[column] for column in candidates])
            candidates = [candidates[place] for place in order]
        axes = self._options.axes
        grid = self._grid(candidates)
        if axes and not axes.startswith("n"):
            pixels = candidates
        else:
            pixels = self._without_spare_columns(candidates, grid or self._shape_for(len(candidates)))
        is_named = bool(self._header) and (self._is_named_as_pixels(pixels) or self._has(LABELS))
        self._take(pixels, IMAGES, "" if is_named else "its columns make an image", "pixels")
        self._groups[-1] = self._groups[-1]._replace(shape=grid)
        others = self._of_type(ColumnType.NUMBERS, ColumnType.TEXT)
        if len(others) == 1 and not self._label_is_settled:
            self._take(others, LABELS, "it is the only column that is not a pixel")

    def _without_text_at_the_ends(self) -> list[int]:
        """Text in the middle of the pixels is a mistake, which the reader will locate."""
        ends = {*self._free[:_ENDS], *self._free[-_ENDS:]}
        numbers = set(self._of_type(ColumnType.NUMBERS))
        others = set(self._of_type(ColumnType.OTHER))
        return [column for column in self._free if column in numbers or not (column in ends or column in others)]

    def _is_named_as_pixels(self, columns: Sequence[int]) -> bool:
        return bool(self._header) and bool(re.match(r"pix|1x1$", self._header[columns[0]].lower()))

    def _grid(self, columns: Sequence[int]) -> tuple[int, ...] | None:
        """The shape that names from 1x1 to 28x28 give."""
        if self._options.image_shape or not self._header or self._header[columns[0]] != "1x1":
            return None
        corner = re.fullmatch(r"(\d{1,6})x(\d{1,6})", self._header[columns[-1]])
        return (int(corner[1]), int(corner[2])) if corner else None

    def _without_spare_columns(self, candidates: list[int], shape: tuple[int, ...]) -> list[int]:
        """The pixels, once the label has been found among the columns that an image does not need."""
        spare = len(candidates) - math.prod(shape)
        if spare == 0:
            return candidates
        if spare < 0 or self._is_named_as_pixels(candidates):
            raise _no_image(self._name, len(candidates), shape)
        if self._label_is_settled or self._of_type(ColumnType.TEXT):
            if spare > 1 or not spare_columns.has_no_repeats(self._table, candidates[0]):
                raise _no_image(self._name, len(candidates), shape)
            self._take(candidates[:1], ID, "it is the only spare column")
            return candidates[1:]
        found = spare_columns.find_label(self._name, self._table, candidates, spare)
        if not found:
            raise _no_image(self._name, len(candidates), shape)
        self._take(found.labels, LABELS, "its values look like labels")
        return found.pixels

    # Tables without pixels

    def _take_narrow_labels(self) -> None:
        """In a table of one column, or of an id and one column, that column may be labels. So may one-hot columns."""
        for cell in self._table.example:
            if len(re.findall(r"\d+(?:[\s,]|\.\d*[\s,])", cell)) >= SMALLEST_IMAGE - 1:
                hint = "save it with a column for each pixel"
                raise DataError(f"{self._name}: each image is in a single cell", hint, Kind.UNSUPPORTED)
        if self._label_is_settled:
            return
        others = self._of_type(ColumnType.NUMBERS, ColumnType.TEXT)
        numbers = self._of_type(ColumnType.NUMBERS)
        if len(others) == 1 and not names.mentions(self._header, names.PREDICTIONS):
            self._take(others, LABELS, "it is the table's only column of values")
        elif len(numbers) == len(others) > 1 and spare_columns.are_one_hot(self._table, numbers):
            self._take(numbers, LABELS, "its columns are one-hot")
        elif (
            len(others) == 2 and not self._has(ID) and not self._header and spare_columns.has_no_repeats(self._table, 0)
        ):
            self._take(others[:1], ID)
            self._take(others[1:], LABELS, "it is the only column beside an index")


def _pattern(name: str) -> str:
    """A name with 0 for each number in it. pandas renames a second 0 to 0.1."""
    return re.sub(r"^0\.1$|\d+", "0", name.lower())


def _no_image(name: str, columns: int, shape: tuple[int, ...]) -> DataError:
    """The question for columns that make no square. Its answers are the other images that they could make."""
    answers = []
    for size in (columns, columns - 1):
        side = math.isqrt(size // 3)
        for axes, meaning in _COLOUR_ORDERS.items() if side and 3 * side * side == size else ():
            answers.append(Answer(meaning, options={"image_shape": f"{side}x{side}x3", "axes": axes}))
    for size in (columns, columns - 1):
        width = max((side for side in range(1, math.isqrt(size) + 1) if size % side == 0), default=0)
        for sides in dict.fromkeys([(size // width, width), (width, size // width)]) if size < 3 * width**2 else ():
            answers.append(
                Answer(
                    f"the images are {sides[0]} high and {sides[1]} wide",
                    options={"image_shape": "{}x{}".format(*sides)},
                )
            )
    hint = f"give their size with --image-shape, and the label with --label-column; --image-shape 1x{columns} keeps all"
    return question(f"{name}: {columns:,} columns do not make {'x'.join(map(str, shape))} images", hint, answers)
