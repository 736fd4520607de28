"""Python's arguments, turned into what the commands' own code takes."""

import inspect
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

from .. import catalog
from ..events import Events
from ..formats import ReadOptions
from ..ops.fetch import FetchOptions
from ..prepare.recipe import OPTIONS, Recipe

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ..data import Array

StrPath = str | os.PathLike[str]
Source = StrPath | Sequence[StrPath]
PACKAGE = __name__.partition(".")[0]


class FetchArguments(TypedDict, total=False):
    root: StrPath | None
    mirror: StrPath | Sequence[StrPath]
    mirrors_file: StrPath | None
    offline: bool
    timeout: float
    retries: int


class ReadArguments(TypedDict, total=False):
    label_column: str | int | None
    image_shape: str | Sequence[int] | None
    axes: str | None
    encoding: str | None
    as_stored: bool


class Options(FetchArguments, ReadArguments, total=False):
    """The keywords of `load`, for type checkers and editors. What is accepted at run time comes from `Recipe`."""

    index: "int | str | Sequence[int] | Array | None"
    classes: "int | str | Sequence[int] | Array | None"
    val: float | None
    val_seed: int | None
    shuffle: bool
    seed: int
    per_class: int | None
    limit: int | None
    relabel: bool
    as_mnist: bool
    resize: int | str | Sequence[int] | None
    pad: int
    channels: Literal[1, 3] | None
    augment: str | None
    copies: int
    binarize: bool
    scale: Literal["unit", "standard", "byte"] | None
    shape: Literal["flat", "chw", "hwc"] | None
    dtype: "DTypeLike | None"
    label_dtype: "DTypeLike | None"
    one_hot: bool
    only: Literal["images", "labels"] | None


class PythonEvents(Events):
    """Warnings go through `warnings`, and the rest to the package's logger."""

    def warn(self, text: str) -> None:
        warnings.warn(text, stacklevel=_caller_level())

    def note(self, text: str) -> None:
        import logging

        logging.getLogger(PACKAGE).info(text)

    def detail(self, text: str) -> None:
        import logging

        logging.getLogger(PACKAGE).debug(text)


def _caller_level() -> int:
    """The `stacklevel`, for the function that calls this one, of the line that called into the package."""
    frame = inspect.currentframe()
    level = outermost = 0
    while frame:
        if frame.f_globals.get("__name__", "").partition(".")[0] == PACKAGE:
            outermost = level
        frame = frame.f_back
        level += 1
    return outermost + 1


class Request(NamedTuple):
    """One split of a source, and how to fetch, read and prepare it."""

    sources: list[str]
    splits: list[str]  # the one that is wanted, or none for the source's first
    fetching: FetchOptions
    reading: ReadOptions
    recipe: Recipe

    @classmethod
    def of(cls, source: Source, split: str | None, options: Mapping[str, Any]) -> "Request":
        """From the arguments of `load`, `batches` or `Dataset`."""
        unknown = options.keys() - {*OPTIONS, *FetchArguments.__annotations__, *ReadArguments.__annotations__}
        if unknown:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        recipe = Recipe.of(options)
        fetching = FetchOptions.of(**_among(options, FetchArguments.__annotations__))
        reading = ReadOptions.of(PythonEvents(), **_among(options, ReadOptions._fields))

        given = [source] if isinstance(source, str | os.PathLike) else source
        # A path object is always a path, even if it is spelled like a built-in dataset.
        sources = [word if isinstance(word, str) else os.path.abspath(word) for word in given]
        if split is None and recipe.val:
            split = "train"
        elif split is None and catalog.is_dataset(sources[0]):
            split = catalog.get(sources[0]).splits[0]  # so that no other split is fetched
        return cls(sources, [split] if split else [], fetching, reading, recipe)


def _among(options: Mapping[str, Any], names: Sequence[str] | Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in names}
