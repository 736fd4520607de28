"""The keywords of the Python interface: their types, their checks and their help."""

import os
import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar

from ..prepare import recipe, values
from .messages import in_python_words

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

    from ..data import Array

StrPath = str | os.PathLike[str]
Source = StrPath | Sequence[StrPath] | tuple["ArrayLike", "ArrayLike | None"]
Function = TypeVar("Function", bound=Callable[..., Any])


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
    first_column: Literal[0, 1] | None
    encoding: str | None
    as_stored: bool


class SourceArguments(FetchArguments, ReadArguments, total=False):
    pass


class Options(SourceArguments, total=False):
    """The keywords of `load`, for type checkers and editors. What is accepted at run time comes from `Recipe`."""

    index: "int | str | Sequence[int] | Array | None"
    classes: "int | str | Sequence[int | str] | Array | None"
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
    augment: str | Mapping[str, Any] | None
    copies: int
    binarize: bool
    scale: Literal["unit", "standard", "byte"] | None
    mean: float | Sequence[float] | None
    std: float | Sequence[float] | None
    shape: Literal["flat", "chw", "hwc"] | None
    dtype: "DTypeLike | None"
    label_dtype: "DTypeLike | None"
    one_hot: bool
    only: Literal["images", "labels"] | None


def check_names(given: Mapping[str, Any], known: Collection[str]) -> None:
    """Refuse a keyword that does not exist, as Python would, and suggest the nearest one."""
    for name in sorted(given.keys() - set(known)):
        from difflib import get_close_matches

        advice = "".join(f"; did you mean {near!r}?" for near in get_close_matches(name, known, 1, 0.7))
        raise TypeError(f"unexpected keyword argument {name!r}{advice}")


def flag(name: str, value: Any) -> bool:
    """The checked value of a keyword that is True or False."""
    return bool(recipe.checked(f"{name}=", value or False, values.true_or_false))


def number(name: str, value: Any, lowest: int, highest: int | None = None) -> int:
    """The checked value of a keyword that is a whole number."""
    return int(recipe.checked(f"{name}=", value, values.whole_number(lowest, highest)))


def lists_options(function: Function) -> Function:
    """Add the options to a docstring, so that `help()` shows them."""
    lines = ["Options that prepare the data, in the order that they apply:"]
    for name, option in recipe.OPTIONS.items():
        lines.append(f"    {name:<13}{in_python_words(option.help)}")
    lines += ["Options that say how to read files:", f"    {', '.join(ReadArguments.__annotations__)}"]
    lines += ["Options that say where to fetch from:", f"    {', '.join(FetchArguments.__annotations__)}"]
    options = textwrap.indent("\n".join(lines), "    ")
    function.__doc__ = f"{(function.__doc__ or '').rstrip()}\n\n{options}"
    return function
