"""Finding out what one array is: an official file, its content in another format, or something else."""

from collections.abc import Callable
from dataclasses import dataclass

from ... import catalog, idx
from ...data import Array
from ...errors import DataError
from ...events import Events
from ...files.entry import Entry
from ...layout import IMAGES, Slot
from ...source.claims import Basis, Claim, Fate, Layout
from ...source.inventory.items import ArrayItem, Item
from .report import CORRUPT, OK, REPACKED, UNKNOWN, Checked, Official

Hasher = Callable[[Entry], str]


@dataclass
class Finding:
    claim: Claim
    rows: list[Checked]  # one for each shard
    official: list[Official]  # what it is; several if official splits were joined
    difference: DataError | None = None  # from the official data that has the same images

    @property
    def is_sound(self) -> bool:
        return all(row.status != CORRUPT for row in self.rows)

    def prove(self, official: list[Official], status: str, how: str | None = None) -> None:
        self.official = official
        for row in self.rows:
            row.status, row.how = status, how

    def explain(self, how: str, difference: DataError) -> None:
        self.difference = difference
        for row in self.rows:
            row.how = how

    def fail(self, status: str, error: DataError) -> None:
        for row in self.rows:
            row.fail(status, error.message, error.hint, error.kind)


def row_for(item: Item, sha256: Hasher) -> Checked:
    """The report's row for an item, before any check."""
    entry = item.entry
    row = Checked(entry.name if entry else item.address.removesuffix(f":{item.key}"), UNKNOWN, array=item.key or None)
    if entry:
        try:
            row.size, row.sha256 = entry.size, sha256(entry)
        except (DataError, PermissionError) as error:
            if isinstance(item, ArrayItem) and isinstance(error, DataError):
                row.fail(CORRUPT, error.message, error.hint, error.kind)
    if isinstance(item, ArrayItem):
        row.shape, row.dtype = item.rows.shape, item.rows.dtype
        if item.format == "idx" and not item.table:
            row.magic = idx.Header(item.rows.dtype, item.rows.shape).magic
    return row


def stored_labels(claim: Claim, layout: Layout) -> Array:
    from ...source.assemble import content

    images = layout.filled.get(Slot(claim.slot.split, IMAGES))
    return content.labels_of(claim, images.image_count if images else None)


def identify(claim: Claim, layout: Layout, sha256: Hasher, events: Events) -> Finding:
    finding = Finding(claim, [row_for(item, sha256) for item in claim.parts], [])
    for row in finding.rows:
        row.split, row.role = claim.slot
    if claim.basis is Basis.PIN and claim.dataset:
        finding.prove([Official(claim.dataset, claim.slot)], OK)
    elif finding.is_sound:
        try:
            _by_content(finding, layout, events)
        except DataError as error:
            finding.fail(CORRUPT, error)
    return finding


def _by_content(finding: Finding, layout: Layout, events: Events) -> None:
    """Hash the array as if it were saved as IDX. Reading all of it also finds any damage."""
    from ...source.assemble import content, image_arrays, label_values

    claim = finding.claim
    if claim.slot.role == IMAGES:
        rows = content.images_of(claim, as_stored=True)
        digest = image_arrays.content_hash(rows.watched(f"checking {claim.slot}", events))
    else:
        digest = label_values.content_hash(stored_labels(claim, layout))
    original = layout.filled.get(claim.slot)
    is_copy = layout.verdicts[claim.item].fate is Fate.COPY
    if file := catalog.by_hash(digest):
        finding.prove([Official(catalog.get(file.dataset), file.slots[0])], REPACKED)
    elif is_copy and original and original.basis is Basis.PIN and original.dataset:
        # Where no hash of the content is published, an official file beside it gives one.
        is_just_unpacked = finding.rows[0].sha256 == digest
        finding.prove([Official(original.dataset, original.slot)], OK if is_just_unpacked else REPACKED)
