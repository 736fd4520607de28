"""Reading each split's images and labels, and saying what was guessed about them."""

from collections.abc import Mapping

from ... import catalog, pixels
from ...catalog import Dataset
from ...data import Array, Data, Rows, Split
from ...errors import DataError, Kind
from ...formats import ReadOptions
from ...layout import IMAGES, LABELS, SPLITS, Slot
from ..claims import Basis, Claim, Layout
from . import classes, content, label_values, pairing
from .image_arrays import check_no_total_row


def assemble(source: str, layout: Layout, options: ReadOptions) -> Data:
    filled, events = layout.filled, options.events
    images = {slot.split: _images(claim, options) for slot, claim in filled.items() if slot.role == IMAGES}
    labels = _labels(filled, options)
    _report(source, layout, images, options)
    dataset = _dataset(filled, labels)
    namesake = next((claim.dataset for claim in filled.values() if claim.dataset), None)
    labels_are_text = any(values.dtype.kind == "U" for values in labels.values())
    if labels_are_text:
        labels, class_names = classes.numbered(source, labels, dataset or namesake, events)
    else:
        class_names = classes.stored_names(filled, dataset or namesake)
    labels = {split: _class_column(filled[Slot(split, LABELS)], values, options) for split, values in labels.items()}
    splits = tuple(Split(name, images.get(name), labels.get(name)) for name in SPLITS if name in images | labels)
    would_be_turned = bool(namesake and namesake.turns_images and namesake.is_idx)
    files = (file for claim in layout.claims for item in claim.parts for file in item.files)
    return Data(
        source,
        splits,
        dataset,
        class_names,
        left_as_stored=namesake if options.as_stored and would_be_turned else None,
        labels_were_text=labels_are_text,
        paths=frozenset(file.path for file in files if file.path),
        whole=splits,
    )


def _images(claim: Claim, options: ReadOptions) -> Rows:
    rows = content.images_of(claim, options.as_stored)
    if claim.item.format == "csv" and rows.dtype != "uint8":
        check_no_total_row(claim.address, rows)
        if pixels.max_value(*pixels.extent(rows)) is None:
            options.events.warn(f"{claim.address}: has pixels outside 0 to 255; they are kept, as {rows.dtype}")
    if len(rows.item) == 1 and not claim.binding.shape and not options.as_stored:
        how = "if they are images, give --image-shape, and --axes nchw if each colour channel is stored whole"
        options.events.note(f"{claim.address}: its items stay flat rows of {rows.item[0]:,} values; {how}")
    return rows


def _labels(filled: Mapping[Slot, Claim], options: ReadOptions) -> dict[str, Array]:
    """The labels of each split. A split whose labels are all -1 has none, unless another split uses -1 as a class."""
    labels = {}
    for slot, claim in filled.items():
        if slot.role == LABELS:
            images = filled.get(Slot(slot.split, IMAGES))
            labels[slot.split] = (
                pairing.labels_for(images, claim, options.events) if images else content.labels_of(claim)
            )
    unknown = {split: own == -1 for split, own in labels.items() if own.dtype.kind == "i" and len(own)}
    if not any(is_unknown.any() and not is_unknown.all() for is_unknown in unknown.values()):
        for split in (split for split in unknown if unknown[split].all() and Slot(split, IMAGES) in filled):
            options.events.note(f"{filled[Slot(split, LABELS)].address}: all its labels are -1, so {split} has none")
            del labels[split]
    return labels


def _class_column(claim: Claim, values: Array, options: ReadOptions) -> Array:
    """A table of labels is reduced to its class column, unless it is wanted as stored."""
    if values.ndim == 1 or options.as_stored:
        return values
    column = claim.binding.column or 1
    if column > values.shape[1]:
        raise DataError(f"{claim.address}: has no column {column}", "correct the dataset file", Kind.MISMATCH)
    if not claim.binding.column:
        options.events.note(f"{claim.address}: column {column} is taken for the class; --as-stored keeps all")
    return label_values.narrow(values[:, column - 1])


def _report_guesses(claim: Claim, options: ReadOptions) -> None:
    events = options.events
    table_notes = [part.table.note for part in claim.parts if part.table and part.table.note]
    for note in table_notes:
        events.note(note)
    is_turned = claim.slot.role == IMAGES and claim.binding.axes and not options.axes
    is_in_table_note = bool(table_notes) and (claim.has_images_beside or claim.slot.role == IMAGES)
    if is_turned and claim.dataset:
        if not options.as_stored:
            events.note(f"{claim.address}: turned upright, as {claim.dataset.name} needs; --as-stored leaves it")
    elif is_turned or (claim.basis is Basis.GUESS and not is_in_table_note):
        events.note(f"took {claim.address} for the {claim.slot}: {claim.why}")


def _report(source: str, layout: Layout, images: Mapping[str, Rows], options: ReadOptions) -> None:
    for warning in layout.warnings:
        options.events.warn(warning)
    for claim in layout.filled.values():
        if not claim.binding.addresses:
            _report_guesses(claim, options)
    if len({rows.item for rows in images.values()}) > 1 and not options.mixed_sizes:
        shapes = ", ".join(f"{split} {'x'.join(map(str, rows.item))}" for split, rows in images.items())
        options.events.warn(f"{source}: its splits' images differ in shape: {shapes}")


def _dataset(filled: Mapping[Slot, Claim], labels: Mapping[str, Array]) -> Dataset | None:
    """The dataset that all the labels are from. Official images with another official file's labels are refused."""
    owners: dict[Slot, tuple[Dataset, str] | None] = {}  # the dataset and the split that each slot's content is from
    for slot, claim in filled.items():
        if claim.dataset and claim.binding.addresses:
            owners[slot] = (claim.dataset, slot.split)
        elif slot.role == LABELS and slot.split in labels:
            file = catalog.by_hash(label_values.content_hash(labels[slot.split]))
            owners[slot] = (catalog.get(file.dataset), file.slots[0].split) if file else None
    for split in labels:
        of_images, of_labels = owners.get(Slot(split, IMAGES)), owners[Slot(split, LABELS)]
        if of_images and of_labels and (of_images[0].name, of_images[1]) != (of_labels[0].name, of_labels[1]):
            raise DataError(
                f"{filled[Slot(split, IMAGES)].address} holds {of_images[0].name}'s {of_images[1]} images, but "
                f"{filled[Slot(split, LABELS)].address} holds {of_labels[0].name}'s {of_labels[1]} labels",
                "keep each dataset in its own folder, under the official names",
                Kind.MISMATCH,
            )
    datasets = [owner[0] for owner in owners.values() if owner]
    all_have_one_owner = len(datasets) == len(owners) and len({dataset.name for dataset in datasets}) == 1
    return datasets[-1] if all_have_one_owner else None
