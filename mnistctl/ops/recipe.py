"""The preparation options, checked. Both interfaces build a `Recipe`; it needs no NumPy."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..errors import UsageError

SCALES = ("unit", "standard", "byte")
SHAPES = ("flat", "chw", "hwc")
DTYPES = tuple("uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 float32 float64".split())  # noqa: SIM905


class Augment(NamedTuple):
    rotate: float = 0.0  # degrees either way
    shift: float = 0.0  # pixels either way
    noise: float = 0.0  # a standard deviation, on the 0-1 scale
    elastic: float = 0.0  # the strength (alpha) of the distortion
    smoothness: float = 4.0  # and its sigma

    @classmethod
    def parse(cls, text: str) -> "Augment":
        values: dict[str, float] = {}
        for setting in text.split(","):
            name, _, value = setting.strip().partition("=")
            keys = {"rotate": 1, "shift": 1, "noise": 1, "elastic": 2}
            try:
                numbers = [float(number) for number in value.split(":", keys[name] - 1)]
                if name in values or not all(0 <= n <= 1000 for n in numbers) or numbers[1:] == [0]:
                    raise ValueError
            except (KeyError, ValueError):
                raise UsageError(
                    f"--augment: cannot use '{setting}'",
                    "give each setting once, from 0 to 1000: rotate=10,shift=2,noise=0.1,elastic=34:4",
                ) from None
            values.update(zip((name, "smoothness"), numbers, strict=False))
        return cls(**values)


class Recipe(NamedTuple):
    classes: Sequence[int] | None = None
    shuffle: bool = False
    seed: int = 0
    val: float | None = None
    limit: int | None = None
    augment: str | None = None
    copies: int = 1
    scale: str | None = None
    shape: str | None = None
    dtype: str | None = None
    label_dtype: str | None = None
    one_hot: bool = False

    def check(self) -> None:
        choices: Mapping[str, Sequence[str]] = {
            "scale": SCALES,
            "shape": SHAPES,
            "dtype": DTYPES,
            "label_dtype": DTYPES,
        }
        for name, known in choices.items():
            if getattr(self, name) not in (None, *known):
                raise UsageError(f"{name} is one of {', '.join(known)}, not {getattr(self, name)}")
        val = 1 if self.val is None else self.val
        for wrong, message in (
            (not 0 < val < math.inf or (val > 1 and val % 1), "--val is a count, or a fraction between 0 and 1"),
            (self.classes is not None and not len(self.classes), "--classes needs at least one class"),
            (self.limit is not None and self.limit < 1, "--limit is at least 1"),
            (not 0 <= self.seed < 2**32, "--seed is from 0 to 4294967295"),
            (not 1 <= self.copies <= 10_000, "--copies is from 1 to 10,000"),
            (self.copies > 1 and not self.augment, "--copies needs --augment"),
            (
                self.scale in ("unit", "standard") and "int" in (self.dtype or ""),
                f"{self.dtype} cannot hold scaled pixels; leave out --dtype, or choose a float",
            ),
        ):
            if wrong:
                raise UsageError(message)
        if self.augment:
            Augment.parse(self.augment)


def integers(text: str, option: str) -> list[int]:
    """The numbers in a list such as `0,3,5-7`."""
    numbers: list[int] = []
    for item in text.split(","):
        low, dash, high = item.strip().partition("-")
        high = high if dash else low
        if not (low.isdecimal() and high.isdecimal() and 0 <= int(high) - int(low) < 1 << 16 and len(high) < 12):
            raise UsageError(f"{option}: cannot use '{item}'", "give numbers and ranges, such as 0,3,5-7")
        numbers += range(int(low), int(high) + 1)
    return numbers
