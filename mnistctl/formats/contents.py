"""What a reader finds in a file: arrays, tables, and things that are neither."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from ..data import Array, Rows
from ..errors import DataError, Kind


class Stored(NamedTuple):
    """An array of numbers or of text."""

    key: str  # its name within the file; empty if it is all that the file holds
    rows: Rows
    class_names: Mapping[int, str] = {}
    start: Callable[[], None] | None = None  # begins reading in the background
    may_be_by_column: bool = False  # its format does not say in which order images are flattened
    from_zero: Rows | None = None  # the other reading, if the file does not say whether columns count from 0 or 1


class Unusable(NamedTuple):
    """Something that is not an array, or that could not be read. The error says which."""

    key: str
    error: DataError


def no_array(name: str, key: str, what: str, kind: str = Kind.NOT_DATA) -> Unusable:
    """A part of the file `name` that is not damaged, but is `what` and not an array."""
    hint = "save the images and the labels as plain arrays, with numpy.savez"
    return Unusable(key, DataError(f"{address(name, key)}: {what}", hint, kind))


def address(name: str, key: str) -> str:
    return f"{name}:{key}" if key else name


class ColumnType(Enum):
    NUMBERS = auto()
    TEXT = auto()
    BLANK = auto()
    IMAGE_FILES = auto()  # each cell is the bytes of an image file
    LISTS = auto()  # each cell is a list of numbers
    OTHER = auto()


class Use(Enum):
    """How strictly a table reads some of its columns."""

    PIXELS = auto()  # every cell must be a number; there may be gigabytes of them
    LABELS = auto()  # every cell must have a value
    EXTRA = auto()  # anything goes; a missing value becomes empty text


class Selection(NamedTuple):
    columns: Sequence[int]
    use: Use


class Table(NamedTuple):
    """Columns of equal length. `source.resolve.columns` decides what each is, and then has them read."""

    header: Sequence[str]  # empty if there is none
    types: Sequence[ColumnType]
    # The values of some columns of numbers, a block of rows at a time, for as long as the caller needs.
    preview: Callable[[Sequence[int]], Iterator[Array]]
    # An array for each selection. It has one axis if the selection is one column of numbers or text.
    read: Callable[[Sequence[Selection]], Sequence[Rows | DataError]]
    example: Sequence[str] = ()  # one row as text, if the table has text
    class_names: Mapping[int, Mapping[int, str]] = {}  # for the columns that name their values
    description: str = ""  # how the file was parsed, if that had to be worked out

    @property
    def width(self) -> int:
        return len(self.types)


Content = Stored | Table | Unusable
