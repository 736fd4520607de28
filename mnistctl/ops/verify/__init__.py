"""Checking that files are a known dataset. It never downloads or writes.

`by_hash` checks a dataset's pinned files, which need only their hashes. Any other source is opened as for `convert`.
`identify` finds out what each of its arrays is, and `by_items` recognises official data in another order or in other
splits. `judge` checks the results against the standard.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ... import catalog, source, store
from ...catalog import Dataset
from ...errors import DataError, Kind
from ...files.entry import Entry
from ...formats import ReadOptions
from ...source import declared
from ..fetch import FetchOptions
from ..read import layout_of_dataset
from . import by_hash, checksums
from .judge import Judge
from .report import UNKNOWN, Report, Standard


def verify(sources: Sequence[str], root: Path, standard: Standard, options: ReadOptions) -> Report:
    report = Report()
    sources = list(dict.fromkeys(sources)) or [standard.dataset.argument if standard.dataset else catalog.DEFAULT]
    for word in filter(catalog.is_dataset, sources):
        _verify_dataset(catalog.get(word), root, standard, options, report)
    # Each folder must be complete in itself; files that are named one by one belong together.
    places = [word for word in sources if not catalog.is_dataset(word)]
    folders = [[place] for place in places if os.path.isdir(place)]
    files = [place for place in places if not os.path.isdir(place)]
    for group in filter(None, [*folders, files]):
        if (beside := _as_if_beside(standard.dataset, group[0])) and group in folders:
            by_hash.check(beside, root, standard, report)
            continue
        report.sources += group
        _verify_places(group, group[0], standard, options, report)
    return report


def _as_if_beside(dataset: Dataset | None, folder: str) -> Dataset | None:
    """A dataset file as if it lay in this folder, provided that the folder has all its pinned files."""
    if dataset and dataset.origin and dataset.files:
        moved = dataset._replace(origin=Path(folder, dataset.origin.name))
        return moved if all(path.is_file() for path in moved.originals().values()) else None
    return None


def _verify_places(
    places: Sequence[str], top: str, standard: Standard, options: ReadOptions, report: Report, is_root: bool = False
) -> None:
    layout = source.layout_of(places, options._replace(labels_suffice=True), standard.dataset)
    inventory = layout.inventory
    bundled = by_hash.own_bundled_datasets(inventory.entries) if standard.needs_official else {}
    if bundled and (not standard.dataset or standard.dataset.origin):
        by_hash.check_bundle(top, bundled, standard, report)
        return
    if not layout.problems and not is_root:
        source.warn_of_unexplained(layout, options)
    first = len(report.files)
    judge = Judge(top, layout, standard, options, report, inventory.sha256)
    judge.check(is_whole=inventory.is_whole or is_root, is_root=is_root)
    if standard.sums:
        checksums.check(inventory, report.files[first:], standard, report)


def _check_readable(dataset: Dataset, root: Path, options: ReadOptions, report: Report) -> None:
    """Matching hashes do not show a file that was added to a pinned folder. Finding the layout does."""
    try:
        layout_of_dataset(dataset, (), FetchOptions(root, offline=True), options)
    except DataError as error:
        report.conflicts.append(error)


def _verify_dataset(dataset: Dataset, root: Path, standard: Standard, options: ReadOptions, report: Report) -> None:
    if dataset.origin and not dataset.files:
        report.sources.append(dataset.argument)
        dataset.check_splits(standard.splits)
        layout = declared.layout_of(dataset, dataset.splits, dataset.origin.parent, {}, options)
        Judge(dataset.argument, layout, standard, options, report, Entry.sha256).check(is_whole=False)
        return
    if not dataset.is_idx:
        by_hash.check(dataset, root, standard, report)
        if dataset.origin and not standard.splits and not any(file.problem for file in report.files):
            _check_readable(dataset, root, options, report)
        return
    # IDX files may also be stored with other compression, and their damage can be described exactly.
    folder = root / dataset.name
    report.sources.append(str(folder))
    paths = [folder / name for file in dataset.select(standard.splits) for name in file.names]
    first = len(report.files)
    copies = [str(path) for path in paths if store.is_copy(path)]
    _verify_places(copies, str(folder), replace(standard, dataset=dataset), options, report, is_root=True)
    for file in report.files[first:]:
        if file.problem:
            is_someones_data = file.status == UNKNOWN or file.kind == Kind.MISMATCH
            file.hint = f"run: mnistctl fetch {dataset.name}" + (" --force" if is_someones_data else "")
