"""Checking a source's arrays against the standard: first each array alone, and then all together."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from ... import catalog, idx, shell, store
from ...catalog import Dataset
from ...data import Data
from ...errors import DataError, Kind
from ...events import Events
from ...formats import ReadOptions
from ...layout import IMAGES, LABELS, SPLITS, Slot, within
from ...source.claims import Basis, Layout, Problem
from ...source.inventory.items import Item, Naming, UnreadItem
from ...source.resolve import names
from .identify import Finding, Hasher, identify, row_for, stored_labels
from .report import CORRUPT, REPACKED, UNKNOWN, Official, Report, Standard, missing

if TYPE_CHECKING:
    from .by_items import Recognised

_OWN_FOLDER = "keep each dataset in its own folder, under the official names"
_OWN_DATA = (
    "get the official files with mnistctl fetch; for your own data, use a dataset file, --checksums or --structure-only"
)


class Judge:
    """`top` is the folder or the first file that the user named."""

    def __init__(
        self, top: str, layout: Layout, standard: Standard, options: ReadOptions, report: Report, sha256: Hasher
    ) -> None:
        self._top, self._layout, self._standard, self._options = top, layout, standard, options
        self._report, self._sha256 = report, sha256
        claims = [claim for claim in layout.claims if standard.includes(claim.slot.split)]
        claims.sort(key=lambda claim: (SPLITS.index(claim.slot.split), claim.slot.role))
        self._findings = [identify(claim, layout, sha256, options.events) for claim in claims]
        self._used = [finding for finding in self._findings if layout.filled.get(finding.claim.slot) is finding.claim]
        self._unknown_hint = _OWN_DATA
        self._pairing_errors: list[DataError] = []
        is_sound = all(finding.is_sound for finding in self._findings) and not layout.problems
        if is_sound and not all(finding.claim.basis is Basis.PIN for finding in self._findings):
            self._check_items()
        found = {own.dataset.name: own.dataset for finding in self._findings for own in finding.official}
        self._has_several_datasets = len(found) > 1
        self._datasets = [standard.dataset] if standard.dataset else list(found.values())
        self._expected = self._datasets[0] if len(self._datasets) == 1 else None
        self._broken_slots: set[Slot] = set()

    def check(self, is_whole: bool, is_root: bool = False) -> None:
        """Add to the report. `is_whole` says that the source must hold all of its dataset."""
        top, standard, report = self._top, self._standard, self._report
        for finding in self._findings:
            for row in finding.rows:
                row.dataset = _name(finding.official[0].dataset if finding.official else self._expected)
            if finding.is_sound:
                self._hold_to_standard(finding)
            report.files += finding.rows
            report.proved += finding.official
        for problem in self._layout.problems if self._layout.items else ():
            self._add_problem(problem)
        report.conflicts += self._mixed_datasets()
        is_sound = all(finding.is_sound for finding in self._findings) and not self._layout.problems
        if is_sound and not self._has_several_datasets:
            report.conflicts += self._pairing_errors
        if is_sound and is_whole and not self._datasets:
            report.conflicts += self._labels_without_images()
        if not is_root and not self._layout.problems:
            report.conflicts += self._absent_splits(top)
        if not standard.sums and (standard.dataset or not standard.structure_only):
            self._add_missing(top, is_whole)

    # Images and labels, read together

    def _check_items(self) -> None:
        from ...source.assemble.splits import assemble

        try:
            data = assemble(self._top, self._layout, self._options._replace(events=Events(), as_stored=True))
        except DataError as error:
            self._pairing_errors.append(error)
            return
        data = replace(data, splits=tuple(split for split in data.splits if self._standard.includes(split.name)))
        self._pairing_errors += self._wrong_ids(data)
        if self._unproved_splits():
            self._recognise(data)

    def _unproved_splits(self) -> set[str]:
        return {finding.claim.slot.split for finding in self._used if not finding.official}

    def _wrong_ids(self, data: Data) -> Iterator[DataError]:
        """Official labels are wrong after all if an id column gives them to other images."""
        paired = {split.name: split.labels for split in data.splits}
        for labels in self._used:
            if labels.official and labels.claim.slot.role == LABELS:
                as_stored = stored_labels(labels.claim, self._layout)
                if as_stored.dtype.kind != "U" and (as_stored != paired[labels.claim.slot.split]).any():
                    message = f"{labels.claim.item.address}: its ids pair these labels with other images"
                    yield DataError(message, "correct the ids", Kind.MISMATCH)

    def _recognise(self, data: Data) -> None:
        """Find out what the splits are that no file hash has proved."""
        from . import by_items

        events = self._options.events
        recogniser = by_items.Recogniser(data, events)
        unknown = self._unproved_splits()
        for found in recogniser.recognise(unknown):
            findings = [finding for finding in self._used if finding.claim.slot.split in found.splits]
            self._accept(found, findings)
            if not found.has_other_labels:
                unknown -= set(found.splits)
        for split in by_items.with_unrelated_labels(data, unknown):
            events.warn(
                f"{self._top}: the {split} labels seem unrelated to the images. "
                "Check that images and labels were not shuffled or sorted separately."
            )
        if self._standard.needs_official and recogniser.has_sample_images(unknown):
            self._unknown_hint = (
                "it has images from MNIST, and --structure-only would pass it. "
                f"To see what differs, run: {self._diff_command(catalog.DEFAULT)}"
            )

    def _diff_command(self, dataset: str) -> str:
        """`diff` takes one source, so files that were named one by one are given as their folder."""
        is_one_source = os.path.isdir(self._top) or all(within(own.rows[0].path, self._top) for own in self._used)
        words = ["diff", self._top if is_one_source else os.path.dirname(self._top) or ".", dataset]
        options = self._options
        shape = "x".join(map(str, options.image_shape or ()))
        given = {
            "label-column": options.label_column,
            "image-shape": shape,
            "axes": options.axes,
            "first-column": None if options.first_column is None else str(options.first_column),
            "encoding": options.encoding,
        }
        return shell.command(*words, *(f"--{name}={value}" for name, value in given.items() if value))

    def _accept(self, found: Recognised, findings: list[Finding]) -> None:
        dataset = found.official.dataset
        if not found.problem and (found.in_order or self._standard.any_order):
            for finding in findings:
                slots = [Slot(split, finding.claim.slot.role) for split in found.official.splits]
                finding.prove([Official(dataset, slot) for slot in slots], REPACKED, found.how)
            return
        if found.problem:
            hint = f"to see what differs, run: {self._diff_command(dataset.name)}"
        else:
            hint = "if the order does not matter, add --any-order"
        problem = f"has {found.official} images, but {found.problem or 'in another order'}"
        for finding in findings:
            if not finding.official:
                finding.explain(found.how, DataError(problem, hint, Kind.WRONG_CONTENT))

    # Each array alone

    def _hold_to_standard(self, finding: Finding) -> None:
        if finding.official:
            self._check_place(finding)
        elif finding.claim.slot.role == LABELS and (error := self._label_out_of_range(finding)):
            finding.fail(CORRUPT, error)
        elif finding.difference and self._standard.needs_official:
            finding.fail(UNKNOWN, finding.difference)
        elif error := self._wrong_count(finding) or self._not_official(finding):
            finding.fail(UNKNOWN, error)

    def _wanted(self, slot: Slot) -> Official | None:
        expected = self._expected
        return Official(expected, slot) if expected and slot in expected.bindings else None

    def _check_place(self, finding: Finding) -> None:
        """Official content must be of the expected dataset, and under its own split's name."""
        official, named_split = finding.official[0], names.split_of(finding.claim.item.path)
        is_misnamed = named_split not in ("", official.slot.split) and not finding.rows[0].how
        if is_misnamed or (self._expected and official.dataset.name != self._expected.name):
            slot = Slot(named_split or official.slot.split, official.slot.role)
            problem = f"these are {official}, not {self._wanted(slot) or slot}"
            finding.fail(CORRUPT, DataError(problem, _OWN_FOLDER, Kind.MISMATCH))
            self._broken_slots.add(slot)
        elif not finding.rows[0].how:
            for row in finding.rows:
                row.split = official.slot.split

    def _label_out_of_range(self, finding: Finding) -> DataError | None:
        dataset = self._standard.dataset if self._standard.sums else self._expected
        labels = stored_labels(finding.claim, self._layout)
        if labels.dtype.kind == "U":
            return None
        labels = labels[:, 0] if labels.ndim == 2 else labels
        low, high = (
            (min(dataset.classes), max(dataset.classes)) if dataset and dataset.classes else (0, labels.max(initial=0))
        )
        [outside] = ((labels < low) | (labels > high)).nonzero()
        if not len(outside):
            return None
        hint = idx.AGAIN if dataset else "number the classes from 0, or leave out the labels of items that have none"
        return DataError(f"item {outside[0]} has the label {labels[outside[0]]}, outside {low} to {high}", hint)

    def _wrong_count(self, finding: Finding) -> DataError | None:
        wanted = self._wanted(finding.claim.slot)
        count = sum(piece.shape[0] for piece in finding.claim.parts)
        if not wanted or not self._standard.dataset or count == wanted.dataset.counts.get(wanted.slot.split, count):
            return None
        problem = f"has {count:,} items, but {wanted} are {wanted.dataset.counts[wanted.slot.split]:,}"
        return DataError(problem, idx.AGAIN, Kind.WRONG_CONTENT)

    def _not_official(self, finding: Finding) -> DataError | None:
        if not self._standard.needs_official:
            return None
        wanted, digest = self._wanted(finding.claim.slot), finding.rows[0].sha256
        problem = f"well formed, but it does not match {wanted or 'any known dataset'}"
        if any(digest in dataset.withdrawn for dataset in catalog.listed()):
            problem = store.mismatch(None, [digest])
        elif wanted and not _has_content_hash(wanted):
            problem = f"well formed, but {wanted} can be verified only in their official file"
        return DataError(problem, self._unknown_hint, Kind.WRONG_CONTENT)

    # All together

    def _add_problem(self, problem: Problem) -> None:
        """A problem with one file goes in that file's row. A problem between files is reported only if each passes."""
        error = problem.error
        if not isinstance(error, DataError):
            raise error
        involved = [finding for finding in self._findings if finding.claim.item in problem.items]
        splits = {names.split_of(item.path) for item in problem.items} - {""}
        if splits and not any(map(self._standard.includes, splits)):
            return
        if len(problem.items) == 1 and not involved and not error.answers:
            self._add_broken_item(problem.items[0], error)
            return
        is_said_already = self._expected and any(row.problem for finding in involved for row in finding.rows)
        are_other_datasets = self._has_several_datasets and all(finding.official for finding in involved)
        if not (is_said_already or (involved and are_other_datasets)):
            self._report.conflicts.append(error)

    def _add_broken_item(self, item: Item, error: DataError) -> None:
        is_merely_unclear = error.kind == Kind.AMBIGUOUS and not isinstance(item, UnreadItem)
        row = row_for(item, self._sha256)
        row.dataset = _name(self._expected)
        row.fail(UNKNOWN if is_merely_unclear else CORRUPT, error.message, error.hint, error.kind)
        self._report.files.append(row)
        meaning = names.meaning_of(item.path)
        self._broken_slots.add(Slot(meaning.split, meaning.role or IMAGES))

    def _mixed_datasets(self) -> Iterator[DataError]:
        first_in_folder: dict[tuple[str, ...], Finding] = {}
        for finding in (finding for finding in self._findings if finding.official and finding.is_sound):
            entry = finding.claim.item.entry
            first = first_in_folder.setdefault(tuple(entry.inner.split("/")[:-1]) if entry else (), finding)
            if not _may_share_a_folder(first.official[0].dataset, finding.official[0].dataset):
                one, other = (f"{own.claim.item.address} holds {own.official[0]}" for own in (first, finding))
                yield DataError(f"two datasets are mixed: {one}, and {other}", _OWN_FOLDER, Kind.MISMATCH)

    def _labels_without_images(self) -> Iterator[DataError]:
        for claim in (finding.claim for finding in self._findings):
            if Slot(claim.slot.split, IMAGES) not in self._layout.filled:
                message = f"{claim.item.address}: has no {claim.slot.split} images beside it"
                yield DataError(message, "name the file to check it alone", Kind.MISSING)

    def _absent_splits(self, top: str) -> Iterator[DataError]:
        there = list(dict.fromkeys(claim.slot.split for claim in self._layout.claims))
        if absent := [split for split in self._standard.splits if split not in there]:
            yield DataError(f"{top} has no {' or '.join(absent)} split", f"it has: {', '.join(there)}", Kind.MISSING)

    def _add_missing(self, top: str, is_whole: bool) -> None:
        """Report the official files that have no copy, not even a damaged one.

        A file of several arrays may have fewer splits than its dataset, but not images without their labels.
        """
        present = {own.key for finding in self._findings for own in finding.official}
        holds_several = any(_is_inside_a_file(finding.claim.item) for finding in self._findings)
        if not is_whole and not holds_several:
            return
        splits = self._standard.splits if is_whole else {slot.split for _, slot in present} or {""}
        taken = {finding.claim.slot for finding in self._findings} | self._broken_slots if self._expected else set()
        for dataset in self._datasets:
            for file in dataset.files:
                slots = [slot for slot in file.slots if not splits or slot.split in splits]
                if lacking := [slot for slot in slots if (dataset.name, slot) not in present and slot not in taken]:
                    path = os.path.join(top, file.name if self._expected else file.path)
                    hint = f"run mnistctl fetch {dataset.argument}, or check one split with --split"
                    self._report.files.append(missing(path, hint, dataset.name, lacking[0]))


def _is_inside_a_file(item: Item) -> bool:
    is_member = item.entry is not None and item.entry is not item.files[0]
    return (bool(item.key) or is_member) and item.naming is not Naming.ADDRESSED


def _name(dataset: Dataset | None) -> str | None:
    return dataset.name if dataset else None


def _has_content_hash(official: Official) -> bool:
    files = [file for file in official.dataset.files if file.slots == (official.slot,)]
    return official.dataset.is_idx and all(file.unpacked_sha256 for file in files)


def _may_share_a_folder(one: Dataset, other: Dataset) -> bool:
    """Datasets clash if their files have the same names, as MNIST's and Fashion-MNIST's do."""
    return one.name == other.name or not {file.name for file in one.files} & {file.name for file in other.files}
