"""Labels in one form, whichever way they were saved: an integer or a class name for each item."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np

from ... import idx, pixels
from ...data import Array, Rows, raw
from ...errors import Answer, DataError, Kind, question
from ...files.entry import sha256
from ...layout import Binding
from ..published import HABITS

_WHOLE_NUMBER = re.compile(r"[-+]?\d{1,15}([.,]0*)?|[-+]?\d\.\d+e[-+]?\d+", re.A)
_COMMON_ENCODINGS = ("gbk", "cp1252", "shift_jis", "big5", "cp1251", "euc_kr")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+(e[-+]?\d+)?", re.A)


def is_one_hot(values: Array) -> bool:
    """Whether each row has one value for "on" and a lower one, such as 0 or -1, everywhere else."""
    if values.ndim != 2 or values.dtype.kind not in "biuf" or values.shape[1] < 2 or not len(values):
        return False
    is_on = values == values.max()
    return bool((is_on.sum(axis=1) == 1).all() and (is_on | (values == values.min())).all())


def decode(
    name: str, values: Array, binding: Binding, count: int | None = None, class_names: Collection[str] = ()
) -> Array:
    """The labels in a stored array. `count` is the number of images, which shows whether the labels are transposed."""
    if values.ndim == 2 and _is_transposed(values.shape, count):
        values = values.T
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.dtype.kind in "SU" and values.ndim == 1:
        values = _from_text(name, values, binding.encoding, () if binding.offset else class_names)
        if values.dtype.kind == "U":
            return values
    if values.ndim > 2 or values.dtype.kind not in "biuf":
        raise _not_labels(name, values)
    if values.ndim == 2 and binding.column is None:
        values = _from_table(name, values)
    if values.dtype.kind in "bf":
        values = _whole(name, values)
    return narrow(values.astype("int64") + binding.offset) if binding.offset else values


def _is_transposed(shape: tuple[int, ...], count: int | None) -> bool:
    """Whether the items are its columns, as in MATLAB's (1, N)."""
    rows, columns = shape
    return (rows == 1 and columns > 1) if count is None else (rows != count and columns == count)


def _not_labels(name: str, values: Array) -> DataError:
    return DataError(
        f"{name}: holds {values.dtype} of shape {values.shape}, which is neither labels nor one-hot rows",
        "save one whole number for each image",
        Kind.UNSUPPORTED,
    )


def _from_text(name: str, values: Array, encoding: str | None, class_names: Collection[str]) -> Array:
    """Numbers if every cell spells one, else text. Cells that are all declared class names stay text."""
    distinct, places = np.unique(values, return_inverse=True)
    texts = _decoded(name, distinct.tolist(), encoding)
    if "" in texts:
        raise DataError(f"{name}: item {(places == texts.index('')).argmax()} has no label", "fill it in, or drop it")
    are_numbers = all(_WHOLE_NUMBER.fullmatch(text) or _FRACTION.fullmatch(text) for text in texts)
    if are_numbers and not (texts and set(texts) <= set(class_names)):
        numbers = [float(text.replace(",", ".")) for text in texts]
        spellings = {text.partition(".")[0] for text in texts if _WHOLE_NUMBER.fullmatch(text) and "e" not in text}
        are_distinct = len({float(text.replace(",", ".")) for text in spellings}) == len(spellings)
        if are_distinct:  # 1 and 01 are two classes
            return np.array(numbers)[places]
    return np.array(texts)[places]


def _decoded(name: str, labels: list[str | bytes], encoding: str | None) -> list[str]:
    """Readers keep bytes that they cannot decode, so text is checked too. The answers are the encodings that work."""
    with suppress(UnicodeError):
        texts = [label.decode(encoding or "utf-8") if isinstance(label, bytes) else label for label in labels]
        "".join(texts).encode()
        return texts
    answers = []
    for other in _COMMON_ENCODINGS:
        with suppress(UnicodeError):
            stored = [
                own if isinstance(own, bytes) else own.encode(encoding or "utf-8", "surrogateescape") for own in labels
            ]
            texts = [label.decode(other) for label in stored]
            answers.append(Answer(f"the labels include {', '.join(texts[-3:])}", options={"encoding": other}))
    message = f"{name}: its labels are not {encoding or 'UTF-8'} text"
    raise question(message, "say how the file was saved, with --encoding", answers)


def _from_table(name: str, values: Array) -> Array:
    """The classes of one-hot rows. A table of labels like QMNIST's is returned whole."""
    if is_one_hot(values) or not len(values):
        return narrow(values.argmax(axis=1))
    if len(np.unique(values)) <= 2:
        raise DataError(
            f"{name}: some of its one-hot rows have no class, or several; multi-label data is not read",
            "keep one class for each image",
            Kind.UNSUPPORTED,
        )
    for columns, classes in (habits.label_table for habits in HABITS if habits.label_table):
        if values.shape[1] == columns and np.isin(values[:, 0], range(classes)).all():
            return values
    raise _not_labels(name, values)


def _whole(name: str, values: Array) -> Array:
    is_whole = (values == np.rint(values)) & (np.abs(values.astype("float64")) < 2**53)
    if not is_whole.all():
        message = f"{name}: the label {values[~is_whole][0]} is not a whole number"
        raise DataError(message, "check that array", Kind.UNSUPPORTED)
    return narrow(values)


def check_byte_order(name: str, values: Array) -> None:
    """Refuse IDX labels that make sense only with their bytes reversed, such as 117440512 for 7."""
    if values.dtype.kind != "i" or values.itemsize == 1 or not values.any():
        return
    swapped = values.byteswap()
    if swapped.min() >= 0 and swapped.max() < 256:
        raise DataError(f"{name}: its labels are written little-endian, but IDX is big-endian", idx.WRITE_AGAIN)


def narrow(values: Array) -> Array:
    return values.astype(pixels.narrowest(float(values.min(initial=0)), float(values.max(initial=0))))


def are_equivalent(one: Array, other: Array) -> bool:
    """Whether two sets of labels are the same, or one has class names for the other's numbers."""
    if one.shape != other.shape:
        return False
    if (one.dtype.kind == "U") == (other.dtype.kind == "U"):
        return bool((one == other).all())
    pairs = set(zip(one.tolist(), other.tolist(), strict=True))
    return len(pairs) == len(np.unique(one)) == len(np.unique(other))


def content_hash(values: Array) -> str:
    """The SHA-256 of these labels as an IDX file."""
    if values.dtype.kind != "U":
        values = narrow(values) if values.ndim == 1 else values.astype("int32")
    is_idx_type = values.dtype.name in idx.TYPES.values()
    return sha256(idx.encode(Rows.of(values)) if is_idx_type else [raw(np.ascontiguousarray(values))])
