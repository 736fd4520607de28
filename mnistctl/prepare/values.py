"""The values of preparation options, from the command line's text or from Python's objects.

Each parser takes either form and returns the one that the steps use. For a value that it cannot use it
raises `ValueError`, saying what would do; `Recipe.of` adds the option's name.
"""

import math
import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

DTYPES = (
    *("uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"),
    *("float16", "float32", "float64"),
)
MAX_LISTED = 2_000_000  # numbers in a list with ranges: over twice the items of the largest dataset
MAX_SIDE = 4096  # pixels, so that a mistyped size cannot fill the memory
MAX_STRENGTH = 1000  # of any setting of --augment


def whole_number(lowest: int, highest: int | None = None) -> Callable[[Any], int]:
    """A parser for whole numbers from `lowest` to `highest`."""
    if highest is None:
        expected = f"give a whole number, at least {lowest}"
    else:
        expected = f"give a whole number from {lowest} to {highest:,}"

    def parse(value: Any) -> int:
        if isinstance(value, str) and not re.fullmatch(r"\d{1,18}", value.strip()):
            raise ValueError(expected)
        number = int(value) if isinstance(value, str) else operator.index(value)
        if number < lowest or (highest is not None and number > highest):
            raise ValueError(expected)
        return number

    return parse


def count_or_fraction(value: Any) -> float:
    """A whole number of items, or a share of them below 1."""
    expected = "give a count, or a fraction between 0 and 1"
    try:
        number = float(value)
    except ValueError:
        raise ValueError(expected) from None
    is_fraction = 0 < number < 1
    is_count = 1 <= number < math.inf and number.is_integer()
    if not (is_fraction or is_count):
        raise ValueError(expected)
    return number


def number_list(value: Any) -> tuple[int, ...]:
    """The numbers in text such as `0,3,5-7`, in a Python sequence, or a single number."""
    if isinstance(value, str):
        return _expand_ranges(value)
    numbers = tuple(map(operator.index, value if hasattr(value, "__iter__") else [value]))
    if not numbers:
        raise ValueError("give at least one number")
    return numbers


def _expand_ranges(text: str) -> tuple[int, ...]:
    numbers: list[int] = []
    for item in text.split(","):
        match = re.fullmatch(r"(\d{1,11})(?:-(\d{1,11}))?", item.strip())
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span:
            raise ValueError("give numbers and ranges, such as 0,3,5-7")
        if len(numbers) + len(span) > MAX_LISTED:
            raise ValueError(f"give at most {MAX_LISTED:,} numbers")
        numbers += span
    return tuple(numbers)


def picture_size(value: Any) -> tuple[int, int]:
    """A height and a width, from `32x24`, from `(32, 24)`, or from one number for both."""
    if isinstance(value, str):
        sides = re.split("[xX,]", value)
    elif hasattr(value, "__iter__"):
        sides = list(value)
    else:
        sides = [value]
    if len(sides) not in (1, 2):
        raise ValueError("give a height and a width, such as 32x32")
    side = whole_number(1, MAX_SIDE)
    return side(sides[0]), side(sides[-1])


def dtype_name(value: Any) -> str:
    """The name of a numeric type, from that name or from anything that NumPy takes as a type."""
    if not isinstance(value, str):
        import numpy as np

        value = np.dtype(value).name
    if value not in DTYPES:
        raise ValueError(f"choose from {', '.join(DTYPES)}")
    return str(value)


class Augmentation(NamedTuple):
    """How much the variants of an image differ from it."""

    rotate: float = 0.0  # degrees either way
    shift: float = 0.0  # pixels either way
    noise: float = 0.0  # a standard deviation, on the 0-1 scale
    elastic: float = 0.0  # the strength (alpha) of the distortion
    smoothness: float = 4.0  # and its sigma
    flip: bool = False
    crop: int = 0  # zeros added on each side, before cropping back at a random place

    @property
    def moves_pixels(self) -> bool:
        return bool(self.rotate or self.shift or self.elastic)


def augmentation(text: str) -> Augmentation | None:
    """The settings in text such as `rotate=10,flip`, or None if it is empty."""
    if not text:
        return None
    expected = f"give each setting once, from 0 to {MAX_STRENGTH}: rotate=10,shift=2,noise=0.1,elastic=34:4,flip"
    settings: dict[str, Any] = {}
    for setting in text.split(","):
        try:
            found = _augmentation_setting(setting.strip())
        except ValueError:
            raise ValueError(expected) from None
        if found.keys() & settings.keys():
            raise ValueError(expected)
        settings.update(found)
    return Augmentation(**settings)


def _augmentation_setting(setting: str) -> dict[str, Any]:
    """The fields of `Augmentation` that one setting gives."""
    if setting == "flip":
        return {"flip": True}
    name, _, value = setting.partition("=")
    numbers = [float(number) for number in value.split(":")]
    if not all(0 <= number <= MAX_STRENGTH for number in numbers):
        raise ValueError(setting)
    if name in ("rotate", "shift", "noise", "elastic") and len(numbers) == 1:
        return {name: numbers[0]}
    if name == "crop" and len(numbers) == 1 and numbers[0].is_integer():
        return {name: int(numbers[0])}
    if name == "elastic" and len(numbers) == 2 and numbers[1] > 0:
        return {"elastic": numbers[0], "smoothness": numbers[1]}
    raise ValueError(setting)
