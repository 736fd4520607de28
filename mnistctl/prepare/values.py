"""The values of preparation options, from the command line's text or from Python's objects.

Each parser takes either form, and returns the value that the steps use. A wrong value raises a `ValueError`
that says what to give. `Recipe.of` adds the option's name.
"""

import math
import operator
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from .. import limits

DTYPES = (
    *("uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"),
    *("float16", "float32", "float64"),
)
MAX_LISTED = 2_000_000  # numbers in a list with ranges: over twice the items of the largest dataset
MAX_SIDE = 4096  # pixels, so that a mistyped size cannot fill the memory
MAX_STRENGTH = 1000  # of any setting of --augment


def true_or_false(value: Any) -> bool:
    """A flag. Text is refused, because Python counts "no" as true."""
    if value not in (True, False):
        raise ValueError("give True or False")
    return bool(value)


def _plain(value: Any) -> Any:
    """An array, a tensor or one of NumPy's numbers as Python's own list or number."""
    return value.tolist() if hasattr(value, "tolist") else value


def _as_list(value: Any) -> list[Any]:
    value = _plain(value)
    is_sequence = hasattr(value, "__iter__") and not isinstance(value, str)
    items = list(map(_plain, value)) if is_sequence else [value]
    if not items:
        raise ValueError("give at least one value")
    return items


def _integer(value: Any) -> int:
    if isinstance(value, bool):
        raise ValueError("give numbers, not True or False; np.flatnonzero(mask) turns a mask into numbers")
    return operator.index(value)


def whole_number(lowest: int, highest: int | None = None) -> Callable[[Any], int]:
    """A parser for whole numbers from `lowest` to `highest`."""
    if highest is None:
        expected = f"give a whole number, at least {lowest}"
    else:
        expected = f"give a whole number from {lowest} to {highest:,}"

    def parse(value: Any) -> int:
        if not re.fullmatch(r"\d{1,18}", str(_plain(value)).strip()):
            raise ValueError(expected)
        number = int(value)
        if number < lowest or (highest is not None and number > highest):
            raise ValueError(expected)
        return number

    return parse


def count_or_fraction(value: Any) -> float:
    """A whole number of items, or a fraction of them below 1."""
    expected = "give a count such as 5000, or a fraction below 1 such as 0.1"
    try:
        number = float(value)
    except ValueError:
        raise ValueError(expected) from None
    is_fraction = 0 < number < 1
    is_count = 1 <= number < math.inf and number.is_integer()
    could_mean_all = number == 1 and str(value).strip() != "1"
    if could_mean_all or not (is_fraction or is_count):
        raise ValueError(expected)
    return number


def index_list(value: Any) -> tuple[int, ...]:
    """The numbers in text such as `0,3,5-7`, in the file that `@file` names, or in a Python sequence."""
    if not isinstance(value, str):
        return tuple(map(_integer, _as_list(value)))
    text = _read_list(value[1:]) if value.startswith("@") else value
    numbers = _expand_ranges(text.replace(",", " ").split())
    if not numbers:
        raise ValueError("give at least one number")
    for number in numbers:
        if isinstance(number, str):
            raise ValueError(f"{number[:30]!r} is not an index; give numbers and ranges such as 0,3,5-7, or @FILE")
    return numbers


def _read_list(path: str) -> str:
    try:
        with open(os.path.expanduser(path), encoding="utf-8-sig", errors="replace") as file:
            text = file.read(limits.TEXT_FILE_BYTES + 1)
    except OSError as error:
        raise ValueError(f"that file cannot be read: {error.strerror}") from None
    if len(text) > limits.TEXT_FILE_BYTES:
        raise ValueError(f"give a file of at most {limits.TEXT_FILE_BYTES:,} bytes")
    return text


def class_list(value: Any) -> tuple[int | str, ...]:
    """The labels and class names in text such as `0,5-7,Coat`, or in a Python sequence."""
    items = value.split(",") if isinstance(value, str) else _as_list(value)
    return _expand_ranges(item if isinstance(item, str) else _integer(item) for item in items)


def _expand_ranges(items: Iterable[int | str]) -> tuple[Any, ...]:
    """The items, with each number or range such as `5-7` as numbers. Other text is kept."""
    found: list[int | str] = []
    for item in items:
        match = re.fullmatch(r"(-?\d{1,11})(?:-(\d{1,11}))?", str(item).strip())
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if len(found) + len(span) > MAX_LISTED:
            raise ValueError(f"give at most {MAX_LISTED:,} numbers")
        found += span or [str(item).strip()]
    return tuple(found)


def for_each_channel(value: Any) -> tuple[float, ...]:
    """One number, or one for each colour channel."""
    try:
        numbers = tuple(map(float, value.split(",") if isinstance(value, str) else _as_list(value)))
    except ValueError:
        numbers = ()
    if not numbers or not all(map(math.isfinite, numbers)):
        raise ValueError("give a number such as 0.13, or one for each channel such as 0.49,0.48,0.45")
    return numbers


def image_size(value: Any) -> tuple[int, int]:
    """A height and a width, from `32x24`, from `(32, 24)`, or from one number for both."""
    sides = re.split("[xX,]", value) if isinstance(value, str) else _as_list(value)
    expected = f"give a height and a width from 1 to {MAX_SIDE:,}, such as 32x32"
    if len(sides) not in (1, 2):
        raise ValueError(expected)
    side = whole_number(1, MAX_SIDE)
    try:
        return side(sides[0]), side(sides[-1])
    except ValueError:
        raise ValueError(expected) from None


def dtype_name(value: Any) -> str:
    """The name of a numeric type, from that name or from anything that NumPy takes as a type."""
    if not isinstance(value, str):
        import numpy as np

        value = np.dtype(value).name
    if value not in DTYPES:
        raise ValueError(f"choose from {', '.join(DTYPES)}")
    return str(value)


class Augmentation(NamedTuple):
    """How much an augmented image may differ from the original."""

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


def augmentation(value: str | Mapping[str, Any]) -> Augmentation | None:
    """The settings in `rotate=10,flip` or in `{"rotate": 10, "flip": True}`, or None if there are none."""
    text = _settings_as_text(value) if isinstance(value, Mapping) else value
    if not text:
        return None
    example = "rotate=10,shift=2,crop=4,noise=0.1,elastic=34:4,flip"
    expected = f"give each setting once, with a value from 0 to {MAX_STRENGTH}, as in {example}"
    settings: dict[str, Any] = {}
    for setting in str(text).split(","):
        try:
            found = _augmentation_setting(setting.strip())
        except ValueError:
            raise ValueError(expected) from None
        if found.keys() & settings.keys():
            raise ValueError(expected)
        settings.update(found)
    return Augmentation(**settings)


def _settings_as_text(settings: Mapping[str, Any]) -> str:
    texts = []
    for name, value in settings.items():
        if value is True:
            texts.append(name)
        elif value is not False:
            texts.append(f"{name}={':'.join(map(str, _as_list(value)))}")
    return ",".join(texts)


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
