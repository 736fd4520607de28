"""The preparation options. A field of `Recipe` is an option's only declaration.

The command line's flags and help, Python's keyword arguments and the checks on their values are all
built from these fields, which are listed in the order that their steps run.
"""

# ruff: noqa: RUF009 (the calls in `Recipe` make fields, not defaults)

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from ..errors import UsageError
from . import values
from .values import Augmentation, whole_number

MAX_SEED = 2**32 - 1  # the most that np.random.RandomState takes
MAX_COPIES = 10_000


class Option(NamedTuple):
    """What the interfaces need to know about an option. One with neither `metavar` nor `choices` is a flag."""

    help: str
    metavar: str | None = None
    parse: Callable[[Any], Any] = bool
    choices: tuple[str, ...] = ()


def _declare(option: Option, default: Any = None) -> Any:
    return field(default=default, metadata={"option": option})


def _flag(help: str) -> Any:
    return _declare(Option(help), default=False)


def _value(metavar: str, parse: Callable[[Any], Any], help: str, default: Any = None) -> Any:
    return _declare(Option(help, metavar, parse), default)


def _choice(choices: tuple[Any, ...], help: str) -> Any:
    by_text = {str(choice): choice for choice in choices}

    def parse(value: Any) -> Any:
        if str(value) not in by_text:
            raise ValueError(f"choose from {', '.join(by_text)}")
        return by_text[str(value)]

    return _declare(Option(help, parse=parse, choices=tuple(by_text)))


@dataclass(frozen=True, eq=False, repr=False)
class Recipe:
    """What to do to the data. Make one with `Recipe.of`, which checks it."""

    # Choosing items
    index: tuple[int, ...] | None = _value("0,5-7", values.number_list, "Only these items, counted from 0.")
    classes: tuple[int, ...] | None = _value("0,1", values.number_list, "Only the items with these labels.")
    val: float | None = _value("N", values.count_or_fraction, "Move the last N items, or a fraction, of train to val.")
    val_seed: int | None = _value("S", whole_number(0, MAX_SEED), "Draw the val items at random, with this seed.")
    shuffle: bool = _flag("Reorder, the same way on every machine.")
    seed: int = _value("N", whole_number(0, MAX_SEED), "For the order and the variants.  [default: 0]", default=0)
    per_class: int | None = _value("N", whole_number(1), "Keep the first N items of each class, in each split.")
    limit: int | None = _value("N", whole_number(1), "Keep the first N items of each split.")
    relabel: bool = _flag("Number the classes from 0, in the order of --classes.")

    # Changing images
    as_mnist: bool = _flag("Make a photo or drawing of one character look like MNIST.")
    resize: tuple[int, int] | None = _value("HxW", values.picture_size, "Resample to this height and width.")
    pad: int = _value("N", whole_number(0, values.MAX_SIDE), "Add N zeros on each side.", default=0)
    channels: int | None = _choice((1, 3), "To grey, or to three channels.")
    augment: Augmentation | None = _value(
        "SETTINGS", values.augmentation, "Vary training images: rotate=10,shift=2,noise=0.1,elastic=34:4,flip"
    )
    copies: int = _value("N", whole_number(1, MAX_COPIES), "Variants that replace each image.  [default: 1]", default=1)
    binarize: bool = _flag("White from half of white upwards, else 0.")

    # Scale, shape and types
    scale: str | None = _choice(
        ("unit", "standard", "byte"), "To 0-1, standardised by the training items, or back to 0-255."
    )
    shape: str | None = _choice(("flat", "chw", "hwc"), "(N, 784), (N, 1, 28, 28), (N, 28, 28, 1).")
    dtype: str | None = _value("TYPE", values.dtype_name, "Of the pixels; float32 if scaled, else as they are.")
    label_dtype: str | None = _value("TYPE", values.dtype_name, "Of the labels, such as int64.")
    one_hot: bool = _flag("Column k is label k.")
    only: str | None = _choice(("images", "labels"), "Just this array, so that npy and idx can go to a pipe.")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Recipe":
        """The recipe for the preparation options among `given`. A value of None counts as not given."""
        parsed = {name: parse(name, given[name]) for name in OPTIONS if given.get(name) is not None}
        recipe = cls(**parsed)
        recipe._check_combination()
        return recipe

    def _check_combination(self) -> None:
        if self.val_seed is not None and not self.val:
            raise UsageError("--val-seed needs --val", "say how many items to draw, such as --val 0.1")
        if self.val and self.index and len(set(self.index)) < len(self.index):
            raise UsageError("--index repeats an item, so --val could put it in both train and val", "name each once")
        if self.per_class and self.limit:
            raise UsageError("--per-class and --limit both say how many items to keep", "leave one out")
        if self.copies > 1 and not self.augment:
            raise UsageError("--copies needs --augment")
        if self.scale in ("unit", "standard") and "int" in (self.dtype or ""):
            raise UsageError(f"{self.dtype} cannot hold scaled pixels; leave out --dtype, or choose a float")

    @property
    def chooses_items(self) -> bool:
        return any((self.index, self.classes, self.val, self.shuffle, self.per_class, self.limit))

    @property
    def sets_size(self) -> bool:
        """Whether all images come out in one size, so that the source's may differ."""
        return self.as_mnist or self.resize is not None

    @property
    def needing_white(self) -> list[str]:
        """The given options whose steps have to know which pixel value is white."""
        return [name for name in ("augment", "binarize", "scale") if getattr(self, name)]


OPTIONS: dict[str, Option] = {declared.name: declared.metadata["option"] for declared in fields(Recipe)}


def flag_name(name: str) -> str:
    """How the command line spells the option that Python calls `name`."""
    return "--" + name.replace("_", "-")


def parse(name: str, value: Any) -> Any:
    """The checked value of the option `name`."""
    try:
        return OPTIONS[name].parse(value)
    except ValueError as error:
        raise UsageError(f"{flag_name(name)}: cannot use '{value}'", str(error)) from None
