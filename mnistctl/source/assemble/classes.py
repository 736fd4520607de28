"""Class names, and the numbers that text labels get. A class has the same number in every split."""

import string
import unicodedata
from collections.abc import Collection, Mapping

import numpy as np

from ... import pixels
from ...catalog import Dataset
from ...data import Array
from ...errors import DataError, Kind
from ...events import Events
from ...layout import Slot
from ..claims import Claim

_MOST_CLASSES_SHOWN = 12


def stored_names(filled: Mapping[Slot, Claim], dataset: Dataset | None) -> dict[int, str]:
    """The names that the dataset or the files give to numeric labels. The files must agree with each other."""
    if dataset and dataset.classes:
        return dict(dataset.classes)
    found: dict[int, str] = {}
    for item in (part for claim in filled.values() for part in claim.parts):
        for label, name in item.class_names.items():
            if found.setdefault(label, name) != name:
                message = f"{item.address} calls the label {label} {name}, but another file calls it {found[label]}"
                raise DataError(message, "number the classes alike in all the files", Kind.MISMATCH)
    return found


def numbered(
    source: str, labels: Mapping[str, Array], dataset: Dataset | None, events: Events
) -> tuple[dict[str, Array], dict[int, str]]:
    """Each split's labels as numbers, and the class name of each number."""
    names, positions = {}, {}
    for split, values in labels.items():
        distinct, positions[split] = np.unique(values.astype(str), return_inverse=True)
        names[split] = [unicodedata.normalize("NFC", name) for name in distinct.tolist()]
    of_text = {name for split in labels if labels[split].dtype.kind == "U" for name in names[split]}
    for split in labels:
        if names[split] and of_text.isdisjoint(names[split]):
            message = f"{source}: its {split} labels are numbers, and others are text"
            raise DataError(message, "write them alike, or list the classes in a dataset file", Kind.MISMATCH)
    present = set().union(*names.values())
    if dataset and dataset.classes:
        numbers = _declared_numbers(source, present, dataset)
    else:
        if not dataset:
            _check_distinct(source, present)
        numbers = _numbers(present)
        shown = [f"{name}={number}" for name, number in numbers.items()]
        more = ", ..." if len(shown) > _MOST_CLASSES_SHOWN else ""
        events.note(f"{source}: numbered its classes {', '.join(shown[:_MOST_CLASSES_SHOWN])}{more}")
    dtype = pixels.narrowest(0, max(numbers.values(), default=0))
    arrays = {split: np.array([numbers[name] for name in names[split]], dtype)[positions[split]] for split in labels}
    return arrays, {number: name for name, number in numbers.items()}


def _declared_numbers(source: str, present: set[str], dataset: Dataset) -> dict[str, int]:
    numbers = {unicodedata.normalize("NFC", name): label for label, name in dataset.classes.items()}
    if unknown := present - numbers.keys():
        message = f"{source}: has the label {min(unknown)}, which is not one of {dataset.name}'s classes"
        raise DataError(message, "correct that label, or add it to `classes`", Kind.MISMATCH)
    return numbers


def _numbers(names: Collection[str]) -> dict[str, int]:
    """Letters take their place in the alphabet, so that separate files agree. Other names are sorted."""
    for alphabet in (string.ascii_uppercase, string.ascii_lowercase):
        if set(names) <= set(alphabet):
            return {name: alphabet.index(name) for name in sorted(names)}
    return {name: number for number, name in enumerate(sorted(names))}


def _check_distinct(source: str, names: Collection[str]) -> None:
    """Refuse names that are probably one class typed in two ways. Single characters, such as `a` and `A`, are fine."""
    seen: dict[str, str] = {}
    for name in sorted(names):
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".。")
        other = seen.setdefault(plain, name)
        is_one_letter = len(name) == len(other) and len(name.rpartition("/")[2]) == 1
        if other != name and not is_one_letter:
            raise DataError(
                f'{source}: has the classes "{other}" and "{name}", which may be two spellings of one class',
                "spell them alike; if they are two classes, list both under `classes` in a dataset file",
                Kind.AMBIGUOUS,
            )
