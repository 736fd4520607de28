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
MAX_SHOWN = 200  # characters of a wrong value, in a message


class Option(NamedTuple):
    """What the interfaces need to know about an option. One with neither `metavar` nor `choices` is a flag."""

    help: str
    metavar: str | None = None
    parse: Callable[[Any], Any] = values.true_or_false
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
    index: tuple[int, ...] | None = _value("0,5-7", values.index_list, "Only these items, from 0; or @FILE.")
    classes: tuple[int | str, ...] | None = _value("0,1", values.class_list, "Only these labels or class names.")
    val: float | None = _value("N", values.count_or_fraction, "Move the last N items, or a fraction, of train to val.")
    val_seed: int | None = _value("S", whole_number(0, MAX_SEED), "Draw the val items at random, with this seed.")
    shuffle: bool = _flag("Shuffle the items, the same way on every machine.")
    seed: int = _value("N", whole_number(0, MAX_SEED), "For shuffling and augmentation.  [default: 0]", default=0)
    per_class: int | None = _value("N", whole_number(1), "Keep the first N items of each class, in each split.")
    limit: int | None = _value("N", whole_number(1), "Keep the first N items of each split.")
    relabel: bool = _flag("Number the classes from 0, in the order of --classes.")

    # Changing images
    as_mnist: bool = _flag("Make a photo or drawing of one character look like MNIST.")
    resize: tuple[int, int] | None = _value("HxW", values.image_size, "Resize to this height and width.")
    pad: int = _value("N", whole_number(0, values.MAX_SIDE), "Add N zeros on each side.", default=0)
    channels: int | None = _choice((1, 3), "Convert to grey (1) or to RGB (3).")
    augment: Augmentation | None = _value(
        "SETTINGS", values.augmentation, "Augment training images: rotate=10,shift=2,crop=4,noise=0.1,elastic=34:4,flip"
    )
    copies: int = _value(
        "N", whole_number(1, MAX_COPIES), "Augmented images to make of each image.  [default: 1]", default=1
    )
    binarize: bool = _flag("Set pixels of 128 or more to 255, and the rest to 0.")

    # Scale, shape and types
    scale: str | None = _choice(
        ("unit", "standard", "byte"), "unit: 0 to 1. standard: mean 0 and std 1. byte: 0 to 255."
    )
    mean: tuple[float, ...] | None = _value("M", values.for_each_channel, "For --scale standard, on the 0-1 scale.")
    std: tuple[float, ...] | None = _value("S", values.for_each_channel, "For --scale standard, on the 0-1 scale.")
    shape: str | None = _choice(("flat", "chw", "hwc"), "flat: (N, 784). chw: (N, 1, 28, 28). hwc: (N, 28, 28, 1).")
    dtype: str | None = _value("TYPE", values.dtype_name, "The type of the pixels. Scaled pixels are float32.")
    label_dtype: str | None = _value("TYPE", values.dtype_name, "The type of the labels, such as int64.")
    one_hot: bool = _flag("Give one-hot labels. Column k is label k.")
    only: str | None = _choice(("images", "labels"), "Keep only the images, or only the labels.")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Recipe":
        """The recipe for the preparation options among `given`. A value of None counts as not given."""
        names = [name for name in OPTIONS if given.get(name) is not None]
        recipe = cls(**{name: checked(flag_name(name), given[name], OPTIONS[name].parse) for name in names})
        recipe._check_selection()
        recipe._check_scale()
        return recipe

    def _check_selection(self) -> None:
        if self.val_seed is not None and not self.val:
            raise UsageError("--val-seed needs --val", "say how many items to draw, such as --val 0.1")
        if self.val and self.index and len(set(self.index)) < len(self.index):
            raise UsageError("--index repeats an item, so --val could put it in both train and val", "name each once")
        if self.per_class and self.limit:
            raise UsageError("--per-class and --limit both say how many items to keep", "leave one out")
        if self.copies > 1 and not self.augment:
            raise UsageError("--copies needs --augment", "say how the copies differ, such as --augment rotate=10")

    def _check_scale(self) -> None:
        if (self.mean or self.std) and not (self.mean and self.std and self.scale == "standard"):
            raise UsageError("--mean and --std go together with --scale standard", "give all three options")
        if self.std and min(self.std) <= 0:
            raise UsageError("--std must be above 0")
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
    def measures(self) -> bool:
        """Whether the mean and std have to be measured on the training split."""
        return self.scale == "standard" and not self.mean

    @property
    def needing_maximum(self) -> list[str]:
        """The given options whose steps have to know the maximum pixel value: 1 or 255."""
        return [name for name in ("augment", "binarize", "scale") if getattr(self, name)]


OPTIONS: dict[str, Option] = {declared.name: declared.metadata["option"] for declared in fields(Recipe)}


def flag_name(name: str) -> str:
    """How the command line spells the option that Python calls `name`."""
    return "--" + name.replace("_", "-")


def checked(option: str, value: Any, parser: Callable[[Any], Any]) -> Any:
    """The parsed value, or an error that names the option."""
    try:
        return parser(value)
    except ValueError as error:
        raise UsageError(f"{option} cannot be '{str(value)[:MAX_SHOWN]}'", str(error)) from None
