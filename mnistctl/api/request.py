"""From Python's arguments to an opened source."""

import os
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from .. import catalog
from ..data import Data
from ..errors import UsageError
from ..formats import ReadOptions
from ..ops.convert import open_for
from ..ops.fetch import FetchOptions
from ..ops.read import NoSuchSplit
from ..prepare.recipe import Recipe
from .keywords import FetchArguments, Options, ReadArguments, check_names, flag
from .messages import PythonEvents


class Request(NamedTuple):
    """A source, and how to fetch, read and prepare it."""

    source: list[str] | Data  # names and paths, or the arrays that the user gave
    fetching: FetchOptions
    reading: ReadOptions
    recipe: Recipe

    @classmethod
    def of(cls, source: Any, options: Mapping[str, Any]) -> "Request":
        """From the arguments of `load`, `batches`, `splits` or `Dataset`."""
        check_names(options, Options.__annotations__)
        recipe = Recipe.of(options)
        reading = ReadOptions.of(PythonEvents(), **_among(options, ReadArguments.__annotations__))
        return cls(_checked_source(source, reading), fetch_options(options), reading, recipe)

    def open(self, splits: Collection[str] = ()) -> Data:
        """Open these splits, or all of them."""
        if isinstance(self.source, Data):
            return self.source
        return open_for(self.source, splits, self.fetching, self.reading, self.recipe)

    def open_one(self, split: str | None) -> tuple[Data, str]:
        """Open one split, or the source's first. Also return the split's name."""
        if not isinstance(split, str | None):
            raise TypeError('split must be a name, such as "train" or "test"')
        if split is None and self.recipe.val:
            split = "train"
        if isinstance(self.source, Data):
            if split not in (None, "train") and not (split == "val" and self.recipe.val):
                raise UsageError(f"arrays have no {split} split", "leave out the split's name")
        elif split is None and catalog.is_dataset(self.source[0]):
            split = catalog.get(self.source[0]).splits[0]  # so that no other split is fetched
        try:
            data = self.open([split] if split else [])
        except NoSuchSplit as error:
            if split != "val":
                raise
            hint = "mnistctl.splits(source, val=0.1) makes a train and a val split that share no item"
            raise UsageError(error.message, hint) from None
        return data, split or data.splits[0].name


def fetch_options(options: Mapping[str, Any]) -> FetchOptions:
    return FetchOptions.of(**_among(options, FetchArguments.__annotations__))


def _among(options: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if name in names}
    return given | {name: flag(name, given[name]) for name in given.keys() & {"offline", "as_stored"}}


def _checked_source(source: Any, reading: ReadOptions) -> list[str] | Data:
    parts = source if isinstance(source, list | tuple) else [source]
    if parts and all(isinstance(part, str | os.PathLike) for part in parts):
        # A path object is always a path, even if it is spelled like a built-in dataset.
        return [part if isinstance(part, str) else os.path.abspath(part) for part in parts]
    if len(parts) != 2:
        raise TypeError("the source must be a name, a path, a list of paths, or a pair (images, labels)")
    from .arrays import data_of

    return data_of(parts[0], parts[1], reading)
