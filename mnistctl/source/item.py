"""An item: one thing that the inventory found in a source."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from ..catalog import Dataset, File
from ..data import Array, Rows
from ..errors import Error
from ..files.entry import Entry
from . import names

ID = "id"  # the role of a column that says which item a row is


class Naming(Enum):
    FOUND = auto()  # in a folder, an archive, or a file of several arrays
    NAMED = auto()  # the user named a file, and this is all that it holds
    ADDRESSED = auto()  # the user gave this item's own address


class Pin(NamedTuple):
    """The pinned file that an item was found in, going by its hash."""

    dataset: Dataset
    file: File
    address: str  # of the item, as the dataset's bindings would write it


class Picture(NamedTuple):
    entry: Entry
    file: Entry  # on disk: the same, or the archive that holds it

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(self.entry.inner.split("/"))


@dataclass(eq=False)
class RowSet:
    """What the columns of one table, or pictures and their labels, have in common: row k of each is one item."""

    address: str
    ids: Array | None = None  # of the rows, if a column gives them
    guessed_id_column: str | None = None  # its number, if only its values say that it is the ids
    has_header: bool = False
    has_images: bool = False
    has_labels: bool = False
    note: str = ""  # how it was read, to be said if it is used
    pictures: tuple[str, ...] = ()  # the files' names, if the rows are picture files


@dataclass(eq=False)
class Item:
    address: str  # as the user would type it
    path: tuple[str, ...]  # the names of its folders, its file, and itself within that
    rows: Rows | None = None  # if it is an array
    error: Error | None = None  # if it is not, why not
    entry: Entry | None = None  # the file that holds it
    format: str = ""
    key: str = ""  # its name within that file
    files: tuple[Entry, ...] = ()  # the files on disk that it comes from
    naming: Naming = Naming.FOUND
    pin: Pin | None = None
    class_names: Mapping[int, str] = field(default_factory=dict)
    start: Callable[[], None] | None = None  # begins reading in the background
    caveat: str = ""  # what its format leaves open
    may_be_by_column: bool = False  # its format does not say in which order images are flattened
    doubt: Error | None = None  # why its rows cannot be taken for images as they stand
    duplicate_of: str = ""  # for a file that is not opened, as its content is at hand elsewhere
    ids: "Item | None" = None  # an array beside it that says which item each row is

    # For a group of columns, and for pictures and their labels:
    row_set: RowSet | None = None
    role: str = ""  # what its place there makes it: images, labels, an id, or nothing in particular
    guess: str = ""  # why, if no name says so
    is_chosen: bool = False  # the user named this column as the label

    parts: tuple["Item", ...] = ()  # if it is several shards, joined

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.shape if self.rows else ()

    @property
    def pieces(self) -> tuple["Item", ...]:
        return self.parts or (self,)

    @property
    def is_pictures(self) -> bool:
        return bool(self.row_set and self.row_set.pictures and self.rows and self.rows.item)

    @property
    def is_unlabelled_pictures(self) -> bool:
        """Whether it is, or is part of, a set of pictures that nothing labels."""
        return bool(self.row_set and self.row_set.pictures and not self.row_set.has_labels)

    @cached_property
    def meaning(self) -> names.Meaning:
        return names.meaning_of(self.path)

    @cached_property
    def whole_meaning(self) -> names.Meaning:
        """What the name of the whole that it is part of says: a column's table, or the pictures' folder."""
        return names.meaning_of(self.path[:-1]) if self.row_set else self.meaning

    @cached_property
    def values(self) -> Array:
        """All of it, for items as small as labels."""
        assert self.rows
        return self.rows.read()

    @cached_property
    def sample(self) -> Array:
        """Its first rows."""
        assert self.rows
        return next(self.rows.blocks()) if len(self.rows) else self.values
