"""Opening what the user named: a built-in dataset, a dataset file, or any other source."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from .. import catalog
from ..catalog import Dataset, File
from ..data import Data
from ..errors import DataError, Kind, UsageError
from ..events import Events
from ..files.entry import Entry
from ..formats import ReadOptions
from ..store import decoded
from .fetch import FetchOptions, fetch_dataset

if TYPE_CHECKING:
    from ..source.claims import Layout


def dataset_of(sources: Sequence[str]) -> Dataset | None:
    """The dataset that the sources name, if they name one. A built-in dataset's bare name never means a folder."""
    words = list(filter(catalog.is_dataset, sources or [catalog.DEFAULT]))
    if words and len(sources) > 1:
        raise UsageError(
            f"the dataset {words[0]} cannot be joined with other sources",
            f"run the command for each; for a folder of that name, write ./{words[0]}",
        )
    return catalog.get(words[0]) if words else None


class NoSuchSplit(UsageError):
    """The source does not have a split that was asked for."""


def no_such_split(name: str, wanted: Collection[str], there: Collection[str]) -> NoSuchSplit:
    hint = f"it has: {', '.join(there)}"
    if "val" in wanted:
        hint += "; --val N makes one"
    return NoSuchSplit(f"{name} has no {' or '.join(wanted)} split", hint)


def _in_place(dataset: Dataset, events: Events) -> dict[File, Path] | None:
    """A dataset file's pinned files, checked, if they all lie beside it."""
    paths = dataset.originals()
    if absent := [path for path in paths.values() if not path.is_file()]:
        if len(absent) < len(paths):
            events.note(f"{absent[0]} is missing, so the data that {dataset.origin} pins is read from the root")
        return None
    for file, path in paths.items():
        if Entry.of(path).sha256() != file.sha256:
            raise DataError(
                f"{path}: does not match the checksum in {dataset.origin}",
                f"restore the file; or, if you changed it on purpose, run: {dataset.pin_command}",
                Kind.WRONG_CONTENT,
            )
    return paths


def layout_of_dataset(
    dataset: Dataset, wanted: Collection[str], fetching: FetchOptions, options: ReadOptions
) -> tuple[str, "Layout"]:
    """Where a dataset's files are, fetched if need be, and its layout."""
    from ..source import declared

    if not dataset.listed:
        raise UsageError(f"{dataset.name} is only for export; read {catalog.DEFAULT} instead")
    # A dataset file's classes and pixel range may have to be found from the data, so all its splits are opened.
    splits = [split for split in dataset.splits if not wanted or split in wanted or dataset.origin]
    if dataset.origin and (paths := _in_place(dataset, options.events)) is not None:
        return str(dataset.origin), declared.layout_of(dataset, splits, dataset.origin.parent, paths, options)
    folder, paths = fetch_dataset(dataset, splits, fetching, options.events)
    return str(folder), declared.layout_of(dataset, splits, folder, paths, options)


def open_dataset(
    dataset: Dataset, name: str, layout: "Layout", options: ReadOptions, first: Sequence[str] = ()
) -> Data:
    from .. import source

    data = source.open_layout(name, layout, options, first)
    if not dataset.origin:
        return data
    _check_declarations(dataset, data)
    # No output may replace an original, even when a copy in the root is what was read.
    return replace(data, paths=data.paths | set(map(str, [dataset.origin, *dataset.originals().values()])))


def read(
    sources: Sequence[str],
    fetching: FetchOptions,
    options: ReadOptions,
    splits: Collection[str] = (),
    also: Collection[str] = (),
) -> Data:
    """Open `splits`, and those in `also` that the source has. With neither, open all."""
    wanted = [*splits, *also]
    dataset = dataset_of(sources)
    if dataset:
        if absent := [split for split in splits if split not in dataset.splits and dataset.listed]:
            raise no_such_split(dataset.name, absent, dataset.splits)
        if _is_cached(dataset, options):
            data = _open_through_cache(dataset, wanted, fetching, options)
        else:
            data = open_dataset(dataset, *layout_of_dataset(dataset, wanted, fetching, options), options, wanted)
    else:
        from .. import source

        data = source.open_layout(source.name_of(sources), source.layout_of(sources, options), options, wanted)
    there = [split.name for split in data.splits]
    if absent := [split for split in splits if split not in there]:
        raise no_such_split(data.source, absent, there)
    return replace(data, splits=tuple(split for split in data.splits if not wanted or split.name in wanted))


def _is_cached(dataset: Dataset, options: ReadOptions) -> bool:
    """Only a built-in dataset is cached, and only as it is usually read."""
    is_read_as_usual = not (options.as_stored or options.axes or options.image_shape or options.label_column)
    return dataset.listed and not dataset.origin and is_read_as_usual and decoded.is_enabled()


def _open_through_cache(dataset: Dataset, wanted: Sequence[str], fetching: FetchOptions, options: ReadOptions) -> Data:
    """Check the pinned files, and decode only the splits that have no entry in the cache."""
    names = [split for split in dataset.splits if not wanted or split in wanted]
    folder, paths = fetch_dataset(dataset, names, fetching, options.events)
    entries = {name: decoded.path_of(fetching.root, dataset, name) for name in names}
    found = {name: split for name, entry in entries.items() if (split := decoded.load(entry, name))}
    if missing := [name for name in names if name not in found]:
        from ..source import declared

        needed = {file: paths[file] for file in dataset.select(missing)}
        layout = declared.layout_of(dataset, missing, folder, needed, options)
        for split in open_dataset(dataset, str(folder), layout, options, missing).splits:
            found[split.name] = decoded.saving(split, entries[split.name])
    splits = tuple(found[name] for name in names)
    files = frozenset(map(str, paths.values()))
    return Data(str(folder), splits, dataset, dict(dataset.classes), paths=files, whole=splits)


def _check_declarations(dataset: Dataset, data: Data) -> None:
    """Check the data against the counts and the classes in its dataset file."""
    hint = f"if the data has changed on purpose, run: {dataset.pin_command}"
    for split in data.splits:
        if split.count != dataset.counts.get(split.name, split.count):
            message = f"{dataset.origin}: {split.name} has {split.count:,} items, not {dataset.counts[split.name]:,}"
            raise DataError(message, hint, Kind.MISMATCH)
        present = set() if split.labels is None or split.labels.ndim > 1 else set(split.labels.tolist())
        if dataset.classes and (unknown := present - dataset.classes.keys()):
            message = f"{dataset.origin}: {split.name} has the label {min(unknown)}, which `classes` does not name"
            raise DataError(message, f"`offset` or `first_label` shifts the labels or the names; {hint}", Kind.MISMATCH)
