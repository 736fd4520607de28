"""Checking against the user's own checksum file. Its names may have more or fewer parent folders than the files."""

from collections.abc import Mapping, Sequence

from ... import idx
from ...errors import Kind
from ...files.entry import Entry
from ...source.inventory import Inventory
from ...source.resolve import names
from .report import CORRUPT, OK, UNKNOWN, Checked, Report, Standard, missing


def check(inventory: Inventory, rows: Sequence[Checked], standard: Standard, report: Report) -> None:
    """Check every file of a source against the list. `rows` are the report's rows for that source so far."""
    sums = standard.sums or {}
    by_basename: dict[str, list[str]] = {}
    for name in sums:
        by_basename.setdefault(name.rpartition("/")[2], []).append(name)
    rows_by_path: dict[str, list[Checked]] = {}
    for row in rows:
        rows_by_path.setdefault(row.path, []).append(row)
    met: set[str] = set()
    covered: set[int] = set()
    for entry in inventory.entries:
        candidates = _best_names(entry, by_basename.get(entry.basename, []))
        if not candidates or (standard.splits and entry.name not in rows_by_path):
            continue
        digest = inventory.sha256(entry)
        name = next((name for name in candidates if sums[name] == digest), candidates[0])
        met.add(name)
        is_right = digest == sums[name]
        for row in _rows_of(entry, digest, is_right, rows_by_path, report):
            covered.add(id(row))
            _mark(row, is_right, name)
    for row in rows:
        if id(row) not in covered and not row.problem and row.sha256:
            row.fail(UNKNOWN, "it is not in the checksum file", "add it with: sha256sum FILE >> SUMS", Kind.MISSING)
    if inventory.is_whole:
        absent = [name for name in sums if name not in met and standard.includes(names.split_of(name.split("/")))]
        report.files += [missing(name, "it is in the checksum file") for name in absent]


def _mark(row: Checked, is_right: bool, listed_name: str) -> None:
    """A problem that was found already says more than the hash does, so it stays."""
    if row.problem:
        return
    if is_right:
        row.status = OK
    else:
        row.fail(CORRUPT, f"its SHA-256 is not the one listed for {listed_name}", idx.AGAIN)


def _best_names(entry: Entry, listed: Sequence[str]) -> list[str]:
    """Of the listed names that end as the entry's does, those that share the most folders with it."""
    backwards = entry.name.replace("\\", "/").replace(":", "/").split("/")[::-1]
    shared = {name: names.shared_start(backwards, name.split("/")[::-1]) for name in listed}
    return [name for name in listed if shared[name] == max(shared.values())]


def _rows_of(
    entry: Entry, digest: str, is_right: bool, rows_by_path: Mapping[str, list[Checked]], report: Report
) -> list[Checked]:
    """The rows that a file's hash covers: its own and its members'. A file that has no row gets one."""
    own = rows_by_path.get(entry.name, [])
    members = [row for path, rows in rows_by_path.items() if path.startswith(f"{entry.name}:") for row in rows]
    if not own and not (members and is_right):
        own = [Checked(entry.name, UNKNOWN, size=entry.size, sha256=digest)]
        report.files += own
    return own + members
