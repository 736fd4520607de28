"""The last step of opening a source: from a layout to data. It reads what was decided, and says what was guessed."""

from collections.abc import Mapping

import numpy as np

from .. import catalog, pixels
from ..catalog import Dataset
from ..data import SPLITS, Array, Data, Rows, Split
from ..errors import DataError, Kind
from ..events import Events
from ..formats import ReadOptions
from ..layout import IMAGES, LABELS, Slot
from . import content, pairing
from . import labels as label_values
from .layout import Basis, Claim, Layout

_MOST_CLASSES_SHOWN = 12


def assemble(source: str, layout: Layout, options: ReadOptions) -> Data:
    filled, events = layout.filled, options.events
    images = {slot.split: _images(claim, options) for slot, claim in filled.items() if slot.role == IMAGES}
    labels = {slot.split: _labels(claim, filled, events) for slot, claim in filled.items() if slot.role == LABELS}
    for claim in filled.values():
        if claim.dataset and claim.is_declared_by_dataset:
            _warn_if_misnamed(claim, claim.dataset, events)
        else:
            _report_guesses(claim, options)
    _warn_of_unlike_splits(source, images, options)
    dataset = _dataset(filled, labels)
    namesake = next((claim.dataset for claim in filled.values() if claim.dataset), None)
    named = dataset or namesake
    class_names = dict(named.classes) if named and named.classes else _stored_class_names(filled)
    labels_were_words = any(values.dtype.kind == "U" for values in labels.values())
    if labels_were_words:
        labels, class_names = _numbered(source, labels, named, events)
    classes = {split: _classes(filled[Slot(split, LABELS)], values, options) for split, values in labels.items()}
    splits = tuple(
        Split(name, images.get(name), classes.get(name)) for name in SPLITS if name in images.keys() | classes
    )
    would_be_turned = bool(namesake and namesake.turns_images and namesake.is_idx)
    files = (file for claim in layout.claims for item in claim.item.pieces for file in item.files)
    return Data(
        source,
        splits,
        dataset,
        class_names,
        left_as_stored=namesake if options.as_stored and would_be_turned else None,
        labels_were_words=labels_were_words,
        paths=frozenset(file.path for file in files if file.path),
        whole=splits,
    )


def _images(claim: Claim, options: ReadOptions) -> Rows:
    rows = content.images_of(claim, options.as_stored)
    item = claim.item
    if item.format == "csv" and rows.dtype != "uint8" and pixels.white(*pixels.extent(rows)) is None:
        options.events.warn(f"{item.address}: has pixels outside 0 to 255; they are kept, as {rows.dtype}")
    if len(rows.item) == 1 and not claim.binding.shape and not options.as_stored:
        how = "if they are images, give --image-shape, and --axes nchw for one colour's plane after another"
        options.events.note(f"{item.address}: its items stay flat rows of {rows.item[0]:,} values; {how}")
    return rows


def _labels(claim: Claim, filled: Mapping[Slot, Claim], events: Events) -> Array:
    images = filled.get(Slot(claim.slot.split, IMAGES))
    return pairing.labels_for(images, claim, events) if images else content.labels_of(claim)


def _classes(claim: Claim, values: Array, options: ReadOptions) -> Array:
    """A table of labels is reduced to its class column, unless it is wanted as stored."""
    if values.ndim == 1 or options.as_stored:
        return values
    column = claim.binding.column or label_values.class_column(values) or 1
    if column > values.shape[1]:
        raise DataError(f"{claim.item.address}: has no column {column}", "correct the dataset file", Kind.MISMATCH)
    if not claim.binding.column:
        options.events.note(f"{claim.item.address}: column {column} is taken for the class; --as-stored keeps all")
    return label_values.narrow(values[:, column - 1])


def _warn_if_misnamed(claim: Claim, dataset: Dataset, events: Events) -> None:
    named_split = claim.item.meaning.split
    if claim.basis is Basis.PIN and named_split not in ("", claim.slot.split):
        events.warn(f"{claim.item.address} is named as {named_split}, but is {dataset.name}'s {claim.slot}")


def _report_guesses(claim: Claim, options: ReadOptions) -> None:
    item, events = claim.item, options.events
    table_notes = [piece.row_set.note for piece in item.pieces if piece.row_set and piece.row_set.note]
    for note in table_notes:
        events.note(note)
    is_turned = claim.slot.role == IMAGES and claim.binding.axes and not options.axes
    is_in_table_note = bool(table_notes) and (claim.has_images_beside or claim.slot.role == IMAGES)
    if is_turned and claim.dataset:
        if not options.as_stored:
            events.note(
                f"{item.address}: turned upright, as it is named after {claim.dataset.name}; --as-stored leaves it"
            )
    elif is_turned or (claim.basis is Basis.GUESS and not is_in_table_note):
        events.note(f"took {item.address} for the {claim.slot}: {claim.why}")
    if item.caveat and claim.slot.role == IMAGES:
        events.note(f"{item.address}: {item.caveat}")


def _warn_of_unlike_splits(source: str, images: Mapping[str, Rows], options: ReadOptions) -> None:
    if len({rows.item for rows in images.values()}) > 1 and not options.mixed_sizes:
        shapes = ", ".join(f"{split} {'x'.join(map(str, rows.item))}" for split, rows in images.items())
        options.events.warn(f"{source}: its splits' images differ in shape: {shapes}")


def _stored_class_names(filled: Mapping[Slot, Claim]) -> dict[int, str]:
    """The names that the files give their labels. They must agree, or one number would mean two classes."""
    found: dict[int, str] = {}
    for item in (piece for claim in filled.values() for piece in claim.item.pieces):
        for label, name in item.class_names.items():
            if found.setdefault(label, name) != name:
                message = f"{item.address} calls the label {label} {name}, but another file calls it {found[label]}"
                raise DataError(message, "number the classes alike in all the files", Kind.MISMATCH)
    return found


def _numbered(
    source: str, labels: Mapping[str, Array], named: Dataset | None, events: Events
) -> tuple[dict[str, Array], dict[int, str]]:
    """Words as numbers, the same in every split; and the words for those numbers."""
    words = {split: values.astype(str) for split, values in labels.items()}
    present = {split: set(np.unique(values).tolist()) for split, values in words.items()}
    of_words = set().union(*(present[split] for split in labels if labels[split].dtype.kind == "U"))
    for split in (split for split in labels if labels[split].dtype.kind != "U"):
        if present[split] and not present[split] & of_words:
            message = f"{source}: its {split} labels are numbers, and others are words"
            raise DataError(message, "write them alike, or list the classes in a dataset file", Kind.MISMATCH)
    if named and named.classes:
        numbers = {name: label for label, name in named.classes.items()}
        if unknown := set().union(*present.values()) - numbers.keys():
            message = f"{source}: has the label {min(unknown)}, which is not one of {named.name}'s classes"
            raise DataError(message, "correct that label, or add it to `classes`", Kind.MISMATCH)
    else:
        numbers = label_values.number_words(words.values())
        shown = [f"{word}={number}" for word, number in numbers.items()]
        if len(shown) > _MOST_CLASSES_SHOWN:
            shown = [*shown[:_MOST_CLASSES_SHOWN], "..."]
        events.note(f"{source}: numbered its classes {', '.join(shown)}")
    numbered = {split: label_values.numbered(values, numbers) for split, values in words.items()}
    return numbered, {number: word for word, number in numbers.items()}


def _dataset(filled: Mapping[Slot, Claim], labels: Mapping[str, Array]) -> Dataset | None:
    """The dataset that all the labels are from. Official images under another file's labels are refused."""
    owners: dict[Slot, tuple[Dataset, str] | None] = {}  # whose each slot's content is, and of which split
    for slot, claim in filled.items():
        if claim.dataset and claim.is_declared_by_dataset:
            owners[slot] = (claim.dataset, slot.split)
        elif slot.role == LABELS:
            file = catalog.by_hash(label_values.content_hash(labels[slot.split]))
            owners[slot] = (catalog.get(file.dataset), file.slots[0].split) if file else None
    for split in labels:
        of_images, of_labels = owners.get(Slot(split, IMAGES)), owners[Slot(split, LABELS)]
        if of_images and of_labels and (of_images[0].name, of_images[1]) != (of_labels[0].name, of_labels[1]):
            raise DataError(
                f"{filled[Slot(split, IMAGES)].item.address} holds {of_images[0].name}'s {of_images[1]} images, but "
                f"{filled[Slot(split, LABELS)].item.address} holds {of_labels[0].name}'s {of_labels[1]} labels",
                "keep each dataset in its own folder, under the official names",
                Kind.MISMATCH,
            )
    datasets = [owner[0] for owner in owners.values() if owner]
    all_have_one_owner = len(datasets) == len(owners) and len({dataset.name for dataset in datasets}) == 1
    return datasets[-1] if all_have_one_owner else None
