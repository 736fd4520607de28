"""Proving what files are. It never downloads or writes, and pinned bytes need no more than their hash."""

import os
from collections.abc import Sequence
from pathlib import Path

from ... import catalog, store
from ...catalog import Dataset
from ...errors import DataError
from ...formats import ReadOptions
from ...source import no_such_split
from ...source.survey import Survey
from . import single, sums, together
from .report import Report, Standard


def verify(sources: Sequence[str], root: Path, standard: Standard, reading: ReadOptions) -> Report:
    report = Report()
    sources = list(dict.fromkeys(sources)) or [standard.dataset.name if standard.dataset else catalog.DEFAULT]
    for name in sources:
        if name in catalog.datasets():
            _stored(catalog.get(name), root, standard, reading, report)
    # Each folder or archive must be complete in itself; files that are named one by one belong together.
    given = [place for place in sources if place not in catalog.datasets()]
    folders = [[place] for place in given if os.path.isdir(place)]
    for group in filter(None, [*folders, [place for place in given if not os.path.isdir(place)]]):
        survey = Survey(reading, standard.splits).add(group)
        report.sources += group
        if absent := set(standard.splits) - {part.split for part in survey.parts} if not survey.failures else ():
            error = no_such_split(", ".join(group), sorted(absent), survey.skipped)
            report.conflicts.append(DataError(error.message, error.hint))
        _judge(survey, group[0], standard, report)
    return report


def _stored(dataset: Dataset, root: Path, standard: Standard, reading: ReadOptions, report: Report) -> None:
    folder = root / dataset.name
    paths = [folder / name for file in dataset.select(standard.splits) for name in file.names]
    survey = Survey(reading).add([str(path) for path in paths if store.is_copy(path)])
    survey.whole = True
    report.sources.append(str(folder))
    before = len(report.files)
    _judge(survey, str(folder), Standard(standard.splits, dataset, standard.sums, standard.structure_only), report)
    for file in report.files[before:]:
        if file.problem:
            foreign = file.status == "unknown" or "these are" in file.problem
            file.hint = f"run: mnistctl fetch {dataset.name}{' --force' * foreign}"


def _judge(survey: Survey, top: str, standard: Standard, report: Report) -> None:
    hashes: dict[str, str] = {}  # several parts may share a file
    seen = [single.look(part, hashes, survey.reading) for part in survey.parts]
    single.vouch_for_twins(seen)
    owners = list(dict.fromkeys(item.file.dataset for item in seen if item.file))
    datasets = [standard.dataset] if standard.dataset else list(map(catalog.get, owners))
    expected = datasets[0] if len(datasets) == 1 else None
    for item in seen:
        item.checked.dataset = item.file.dataset if item.file else expected.name if expected else None
        if item.sound:
            single.hold_to(item, standard, expected)
    report.files += [item.checked for item in seen]
    report.files += [single.failed(entry, error, expected) for entry, error in survey.failures]
    if standard.sums:
        sums.check_sums(survey, standard.sums, standard, hashes, report)
    elif survey.whole and (standard.dataset or not standard.structure_only):
        report.files += together.missing(datasets, seen, survey, top, standard.splits)
    elif not standard.structure_only and any(part.key or ".npz/" in part.entry.inner for part in survey.parts):
        # A file that holds several arrays may have fewer splits, but not images without their labels.
        report.files += together.missing(datasets, seen, survey, top, {item.file.split for item in seen if item.file})
    report.conflicts += together.conflicts(seen, bool(survey.whole and not survey.failures and not datasets))
