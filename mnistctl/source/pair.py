"""Pairing parts into splits, and working out which dataset they are."""

from collections.abc import Mapping, Sequence

from .. import catalog
from ..catalog import Dataset, File
from ..data import SPLITS, Array, Data, Split
from ..errors import DataError
from ..formats import Part, ReadOptions, names
from . import intent, places, tidy


def _choose(candidates: Sequence[Part], pinned: Mapping[str, File]) -> Part:
    """One of several copies of the same thing; the largest IDX file is the quickest to read."""
    best, *others = sorted(candidates, key=lambda part: (part.format != "idx", -part.entry.size))
    different = [part for part in others if pinned.get(part.name, 0) != pinned.get(best.name, 1)]
    content = tidy.content_hash(best) if different else None
    for other in different:
        if tidy.content_hash(other) != content:
            raise places.rivals(best, other)
    return best


def _sideways(part: Part, pinned: File | None) -> Dataset | None:
    """The EMNIST variant whose transposed images these are.

    The hashes of its unpacked images have not been published, so those go by their official names.
    """
    name = pinned.dataset if pinned else names.emnist_variant(part.entry.basename) if part.bare else ""
    dataset = catalog.datasets().get(name)
    return dataset if dataset and dataset.transposed else None


def pair(source: str, parts: Sequence[Part], pinned: Mapping[str, File], reading: ReadOptions) -> Data:
    """`pinned` gives the official file that a part is known to be, by the part's name."""
    chosen = {place: _choose(group, pinned) for place, group in places.group(parts).items()}
    labels = {split: tidy.labels(part) for (split, role), part in chosen.items() if role == "labels"}
    known = {place: pinned.get(part.name) for place, part in chosen.items()}
    for split, values in labels.items():
        known[split, "labels"] = known[split, "labels"] or catalog.by_hash(tidy.labels_hash(values))
    dataset = _dataset(chosen, known)
    class_names = {label: name for part in chosen.values() for label, name in part.class_names.items()}
    if any(values.dtype.kind == "U" for values in labels.values()):
        numbers = tidy.number_words(labels.values())
        labels = {split: tidy.numbered(values, numbers) for split, values in labels.items()}
        class_names = {number: word for word, number in numbers.items()}
        shown = ", ".join(f"{word}={number}" for word, number in list(numbers.items())[:12])
        reading.events.note(f"{source}: numbered its classes {shown}{', ...' * (len(numbers) > 12)}")

    splits, sideways = [], None
    for split in SPLITS:
        part = chosen.get((split, "images"))
        images = tidy.images(part, reading.image_shape) if part else None
        if part and images and (emnist := _sideways(part, pinned.get(part.name))):
            sideways = emnist
            if not reading.as_stored and len(images.item) == 2:
                images = images.map(lambda block: block.transpose(0, 2, 1), images.item[::-1])
                reading.events.detail(f"{part.name}: turned upright; --as-stored keeps it transposed")
        if part and split in labels:
            places.check_counts(part, chosen[split, "labels"])
        elif part and not reading.label_column and intent.has_spare_column(part, reading):
            reading.events.warn(f"{part.name}: has a spare column; if a label, give --label-column first or last")
        if part or split in labels:
            splits.append(Split(split, images, _classes(labels.get(split), reading)))
    named = dataset or sideways
    classes = dict(named.classes) if named else class_names
    return Data(source, tuple(splits), dataset, classes, sideways if reading.as_stored else None)


def _classes(labels: Array | None, reading: ReadOptions) -> Array | None:
    if labels is None or labels.ndim == 1 or reading.as_stored:
        return labels
    return tidy.narrow(labels[:, 0])


def _dataset(chosen: Mapping[places.Place, Part], known: Mapping[places.Place, File | None]) -> Dataset | None:
    """The dataset that all the labels are from. Official images under another file's labels are refused."""
    for (split, role), file in known.items():
        other = known.get((split, "labels"))
        if role == "images" and file and other and (file.dataset, file.split) != (other.dataset, other.split):
            raise DataError(
                f"{chosen[split, role].name} holds {file}, but {chosen[split, 'labels'].name} holds {other}",
                "keep each dataset in its own folder, under the official names",
            )
    files = [file for (_, role), file in known.items() if file or role == "labels"]
    owners = {file.dataset if file else None for file in files}
    name = owners.pop() if len(owners) == 1 else None
    return catalog.get(name) if name else None
