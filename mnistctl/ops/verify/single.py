"""What one file is, and whether that is what it should be."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace

from ... import catalog, idx, store
from ...catalog import Dataset, File
from ...errors import DataError
from ...files.entry import Entry
from ...formats import Part, ReadOptions
from .report import Checked, Standard

OWN_DATA = "for your own data, use --checksums FILE or --structure-only"


@dataclass
class Seen:
    part: Part
    checked: Checked
    file: File | None = None  # the official one that it is
    content: str | None = None  # the hash of the IDX bytes that it amounts to

    @property
    def sound(self) -> bool:
        return self.checked.status != "corrupt"

    def content_hash(self) -> str:
        if self.content is None:
            from ...source import tidy

            self.content = tidy.content_hash(self.part)
        return self.content


def look(part: Part, hashes: dict[str, str], reading: ReadOptions) -> Seen:
    entry, rows = part.entry, part.rows
    checked = Checked(entry.name, "unknown", array=part.key or None, split=part.split, role=part.role)
    checked.shape, checked.dtype = rows.shape, rows.dtype
    seen = Seen(part, checked)
    try:
        if part.format != "png":
            checked.size = entry.size
            checked.sha256 = hashes[entry.name] = hashes.get(entry.name) or entry.sha256()
        if part.format == "idx":
            checked.magic = idx.Header(rows.dtype, rows.shape).magic
        if file := catalog.by_hash(checked.sha256):
            seen.file, seen.content, checked.status = file, file.unpacked_sha256, "ok"
            return seen
        seen.part = replace(part, rows=rows.watched(f"checking {part.split} {part.role}", reading.events))
        if file := catalog.by_hash(seen.content_hash()):
            seen.file, checked.status = file, "repacked"
    except DataError as error:
        checked.fail("corrupt", error.message, error.hint)
    return seen


def failed(entry: Entry, error: DataError, expected: Dataset | None) -> Checked:
    checked = Checked(entry.name, "corrupt", expected.name if expected else None)
    checked.fail("corrupt", error.message, error.hint)
    with suppress(DataError):
        if not os.path.isdir(entry.name):
            checked.size, checked.sha256 = entry.size, entry.sha256()
    return checked


def vouch_for_twins(seen: list[Seen]) -> None:
    """Where no hash of the unpacked file is published, an official packed copy beside it gives one."""
    for item in seen:
        for twin in seen if item.sound and not item.file else ():
            alike = twin.file and not twin.file.unpacked_sha256 and twin.part.rows.shape == item.part.rows.shape
            if alike and twin.content_hash() == item.content:
                item.file, item.checked.status = (
                    twin.file,
                    "ok" if item.checked.sha256 == item.content else "repacked",
                )


def hold_to(item: Seen, standard: Standard, expected: Dataset | None) -> None:
    part, checked, file = item.part, item.checked, item.file
    wanted = next(
        (f for f in (expected.files if expected else ()) if (f.split, f.role) == (part.split, part.role)), None
    )
    if file and (part.split not in (file.split, "data") or (expected and file.dataset != expected.name)):
        problem = f"these are {file}, not {wanted or f'{part.split} {part.role}'}"
        checked.fail("corrupt", problem, "keep each dataset in its own folder, under the official names")
    elif file:
        checked.split = file.split
    elif part.role == "labels" and (problem := _label_range(part, standard.dataset if standard.sums else expected)):
        checked.fail("corrupt", problem, idx.AGAIN)
    elif wanted and standard.dataset and len(part.rows) != standard.dataset.counts[part.split]:
        checked.fail(
            "unknown",
            f"has {len(part.rows):,} items, but {wanted} are {standard.dataset.counts[part.split]:,}",
            idx.AGAIN,
        )
    elif not standard.sums and not standard.structure_only:
        problem = store.mismatch(wanted, [checked.sha256])
        if problem.startswith("wrong"):
            problem = f"well formed, but its content is not {wanted or 'that of any known file'}"
            if wanted and not wanted.unpacked_sha256:
                problem = f"well formed, but only the packed file's hash is published for {wanted}"
        checked.fail("unknown", problem, f"get the official files with mnistctl fetch; {OWN_DATA}")


def _label_range(part: Part, dataset: Dataset | None) -> str:
    from ...source import tidy

    labels = tidy.labels(part)
    if labels.dtype.kind == "U":
        return ""
    labels = labels[:, 0] if labels.ndim == 2 else labels
    low, high = (min(dataset.classes), max(dataset.classes)) if dataset else (0, labels.max(initial=0))
    outside = ((labels < low) | (labels > high)).nonzero()[0]
    return f"item {outside[0]} has the label {labels[outside[0]]}, outside {low} to {high}" if len(outside) else ""
