"""The options that readers and writers are given."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..errors import UsageError
from ..events import Events
from ..layout import IMAGES, Binding, valid_axes

if TYPE_CHECKING:
    from ..files.output import Output


class ReadOptions(NamedTuple):
    events: Events = Events()
    label_column: str | None = None
    image_shape: tuple[int, ...] | None = None
    axes: str | None = None
    encoding: str | None = None
    as_stored: bool = False
    first_column: int | None = None  # whether LIBSVM columns count from 0 or from 1
    mixed_sizes: bool = False  # blocks of images may differ in shape, because the caller resizes them
    id_column: str | None = None  # only a dataset file names one
    labels_suffice: bool = False  # a source with labels and no images is not an error

    @classmethod
    def of(
        cls,
        events: Events,
        label_column: str | int | None = None,
        image_shape: str | Sequence[int] | None = None,
        axes: str | None = None,
        encoding: str | None = None,
        as_stored: bool = False,
        first_column: int | None = None,
    ) -> ReadOptions:
        """Check the options, as either interface gives them."""
        if axes is not None and not valid_axes(axes.lower()):
            raise UsageError(f"--axes: cannot use '{axes}'", "give n, h, w and perhaps c in their stored order: nchw")
        if encoding is not None:
            check_encoding(encoding)
        if first_column not in (None, 0, 1):
            raise UsageError(f"--first-column: cannot use '{first_column}'", "give 0 or 1")
        column = None if label_column is None else str(label_column)
        return cls(events, column, _shape(image_shape), axes and axes.lower(), encoding, as_stored, first_column)

    def with_binding(self, role: str, binding: Binding) -> ReadOptions:
        """These options, with what a dataset file says about reading the images or the labels."""
        options = self
        if binding.encoding:
            check_encoding(binding.encoding)
            options = options._replace(encoding=binding.encoding)
        if binding.key is not None:
            options = options._replace(id_column=binding.key)
        if role == IMAGES:
            options = options._replace(image_shape=binding.shape, axes=binding.axes, first_column=binding.first_column)
        return options


def _shape(given: str | Sequence[int] | None) -> tuple[int, ...] | None:
    if given is None:
        return None
    sizes = re.split("[xX,]", given) if isinstance(given, str) else given
    if not all(re.fullmatch("[1-9][0-9]{0,8}", str(size).strip()) for size in sizes):
        raise UsageError(f"--image-shape: cannot use '{given}'", "write it like 28x28 or 32x32x3")
    return tuple(map(int, sizes)) or None


def check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise UsageError(f"there is no encoding called '{name}'", "try gbk, shift_jis, cp1252 or utf-16") from None


class WriteOptions(NamedTuple):
    format: str
    output: Output
    compress: bool = True
    header: bool = True
