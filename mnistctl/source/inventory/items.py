"""The types of item in a source: arrays, tables and their columns, and what cannot be read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

from ...catalog import Dataset, File
from ...data import Array, Rows
from ...errors import Error
from ...files.entry import Entry
from ...formats.contents import Table


class Naming(Enum):
    FOUND = auto()  # in a folder, an archive, or a file of several arrays
    NAMED = auto()  # the user named a file, and this is all that the file holds
    ADDRESSED = auto()  # the user gave this item's own address


class Pin(NamedTuple):
    """The pinned file that an item was found in, recognised by its hash."""

    dataset: Dataset
    file: File
    address: str  # of the item, as the dataset's bindings would write it


class ImageFile(NamedTuple):
    entry: Entry
    file: Entry  # the file on disk: the same entry, or the archive that holds it


@dataclass(eq=False, kw_only=True)
class Item:
    """Where a thing was found."""

    address: str  # as the user would type it
    path: tuple[str, ...] = ()  # the names of its folders, its file, and its keys in that file
    key: str = ""  # its name in its file
    entry: Entry | None = None  # the file that holds it
    format: str = ""
    files: tuple[Entry, ...] = ()  # the files on disk that it comes from
    naming: Naming = Naming.FOUND
    pin: Pin | None = None

    def location(self, **changes: Any) -> dict[str, Any]:
        """The fields above, for making another item in the same place."""
        return {own.name: getattr(self, own.name) for own in fields(Item)} | changes


@dataclass(eq=False)
class RowSet:
    """What the columns of one table have in common. Image files and their labels count as a table too."""

    has_header: bool = False
    has_images: bool = False
    has_labels: bool = False
    index_column: str = ""  # the number of a column that only its position shows to be an index
    note: str = ""  # how it was read
    image_files: tuple[ImageFile, ...] = ()  # if its rows are image files


@dataclass(eq=False, kw_only=True)
class ArrayItem(Item):
    """An array of numbers or of text."""

    rows: Rows
    class_names: Mapping[int, str] = field(default_factory=dict)
    ids: Rows | None = None  # says which item each row is
    start: Callable[[], None] | None = None  # begins reading in the background
    may_be_by_column: bool = False  # its format does not say in which order images are flattened
    from_zero: Rows | None = None  # the other reading, if the file does not say how it counts columns
    table: RowSet | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.shape

    @property
    def is_image_files(self) -> bool:
        return bool(self.table and self.table.image_files and self.rows.item)

    @cached_property
    def values(self) -> Array:
        """The whole array. Use it only for items as small as labels."""
        return self.rows.read()

    @cached_property
    def sample(self) -> Array:
        """The first rows."""
        return next(self.rows.blocks()) if len(self.rows) else self.values


@dataclass(eq=False, kw_only=True)
class ColumnItem(ArrayItem):
    """A group of a table's columns, a set of image files, or the labels in their paths."""

    table: RowSet
    role: str = ""  # what its place in the table makes it: images, labels, an id, or nothing
    guess: str = ""  # why it has that role, if no name or option says so
    is_chosen: bool = False  # the user named this column as the label


@dataclass(eq=False, kw_only=True)
class TableItem(Item):
    """A table whose rows have not been read yet. `resolve` divides it into groups of columns."""

    table: Table


@dataclass(eq=False, kw_only=True)
class UnreadItem(Item):
    """Something that could not be read, or did not need to be."""

    error: Error
    role: str = ""  # what it would have been, if it is part of a table or a set of image files
    is_copy: bool = False  # the same content is read from another place
