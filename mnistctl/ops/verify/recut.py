"""Recognising official data that was cut differently: as one table, with a validation set, or scaled by 256.

The source's splits are laid end to end, and cut again where the dataset cuts them.
"""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np

from ... import catalog, idx, pixels
from ...catalog import Dataset
from ...data import Array, Rows, raw
from ...errors import Error
from ...layout import IMAGES, LABELS, Slot
from ...source import content
from .identify import Finding
from .report import REPACKED, Official

_ORDER = ("train", "val", "data", "test")
_WHITES = (255, 256)  # Michael Nielsen's well-known pickle divides by 256


def recognise(findings: Sequence[Finding]) -> None:
    """Mark findings as official if their splits, joined end to end, hash to a built-in dataset."""
    by_slot = {finding.claim.slot: finding for finding in findings}
    splits = [split for split in _ORDER if Slot(split, IMAGES) in by_slot]
    # The test split is often official as it stands, or is someone's own.
    for run in filter(None, (splits, [split for split in splits if split != "test"])):
        images = [by_slot[Slot(split, IMAGES)] for split in run]
        labels = [by_slot[slot] for split in run if (slot := Slot(split, LABELS)) in by_slot]
        if all(finding.official for finding in images) or len(labels) not in (0, len(images)):
            continue
        total = sum(finding.claim.image_count for finding in images)
        if any(_prove(dataset, official, images, labels) for dataset, official in _runs_of(total)):
            return


def _runs_of(total: int) -> Iterator[tuple[Dataset, list[str]]]:
    """The datasets and splits that have this many items, one split alone or all together."""
    for dataset in (dataset for dataset in catalog.listed() if dataset.is_idx):
        runs = [[split] for split in dataset.splits]
        if len(runs) > 1:
            runs.append(dataset.splits)
        yield from ((dataset, run) for run in runs if sum(dataset.counts[split] for split in run) == total)


def _prove(dataset: Dataset, splits: list[str], images: list[Finding], labels: list[Finding]) -> bool:
    try:
        # The labels come first, as they are the quicker way to rule a dataset out.
        label_arrays = [Rows.of(content.labels_of(finding.claim)) for finding in labels]
        if labels and not _matches(dataset, splits, LABELS, label_arrays, 1):
            return False
        image_arrays = [content.images_of(finding.claim, as_stored=True) for finding in images]
        is_scaled = "float" in image_arrays[0].dtype and pixels.white(*pixels.extent(image_arrays[0])) == 1
        factors = _WHITES if is_scaled else (1,)
        factor = next((own for own in factors if _matches(dataset, splits, IMAGES, image_arrays, own)), None)
    except Error:
        return False
    if factor is None:
        return False
    counts = " + ".join(f"{len(rows):,}" for rows in image_arrays)
    how = f"{dataset.name}'s {' and '.join(splits)}, in order, cut as {counts}"
    if factor == 256:
        how += ", with its pixels divided by 256"
    for role, findings in ((IMAGES, images), (LABELS, labels)):
        for finding in findings:
            finding.prove([Official(dataset, Slot(split, role)) for split in splits], REPACKED, how)
    return True


def _matches(dataset: Dataset, splits: list[str], role: str, arrays: list[Rows], factor: int) -> bool:
    """Whether the arrays, end to end and times `factor`, are the dataset's files for this role."""
    if any(rows.holds_words or rows.item != arrays[0].item for rows in arrays):
        return False
    blocks = (block for rows in arrays for block in rows.blocks())
    rest: Array = np.empty(0)
    for split in splits:
        [file] = [file for file in dataset.files if file.slots == (Slot(split, role),)]
        left = dataset.counts[split]
        digest = hashlib.sha256(idx.Header("uint8", (left, *arrays[0].item)).pack())
        while left and file.unpacked_sha256:
            block = rest if len(rest) else next(blocks, None)
            if block is None or (levels := _bytes(block[:left], factor)) is None:
                return False
            digest.update(raw(levels))
            rest, left = block[left:], left - len(levels)
        if digest.hexdigest() != file.unpacked_sha256:
            return False
    return True


def _bytes(block: Array, factor: int) -> Array | None:
    if block.dtype == np.uint8:
        return block
    scaled = np.multiply(block, factor, dtype="float64")
    levels: Array = np.rint(scaled).clip(0, 255)
    return None if (np.abs(scaled - levels) > pixels.LEVEL_TOLERANCE).any() else levels.astype("uint8")
