"""Checking against the user's own checksum file."""

import os
from collections.abc import Mapping

from ... import idx
from ...formats import names
from ...source.survey import Survey
from .report import Checked, Report, Standard


def check_sums(
    survey: Survey, sums: Mapping[str, str], standard: Standard, hashes: dict[str, str], report: Report
) -> None:
    """Hold the files to the user's own list, in which a name may have more or fewer folders before it."""
    by_base: dict[str, list[str]] = {}
    for name in sums:
        by_base.setdefault(name.rpartition("/")[2], []).append(name)
    rows: dict[str, list[Checked]] = {}
    for checked in report.files:
        rows.setdefault(checked.path, []).append(checked)
    met, covered = set(), []
    for entry in survey.entries:
        path = entry.name.replace("\\", "/").replace(":", "/").split("/")[::-1]
        candidates = by_base.get(entry.basename, [])
        depth = {name: len(os.path.commonprefix([path, name.split("/")[::-1]])) for name in candidates}
        best = [name for name in candidates if depth[name] == max(depth.values())]
        if not best or (standard.splits and entry.name not in rows):
            continue
        digest = hashes.get(entry.name) or entry.sha256()
        name = next((name for name in best if sums[name] == digest), best[0])
        met.add(name)
        inside = [c for path, group in rows.items() if path.startswith(f"{entry.name}:") for c in group]
        if entry.name not in rows and not (inside and digest == sums[name]):
            report.files.append(extra := Checked(entry.name, "unknown", size=entry.size, sha256=digest))
            inside.append(extra)
        for checked in rows.get(entry.name, []) + inside:
            covered.append(id(checked))
            if digest != sums[name] and not checked.problem:
                checked.fail("corrupt", f"its SHA-256 is not the one listed for {name}", idx.AGAIN)
            elif not checked.problem:
                checked.status = "ok"
    listed = set(covered)
    for checked in (checked for group in rows.values() for checked in group):
        if id(checked) not in listed and not checked.problem and checked.sha256:
            checked.fail("unknown", "it is not in the checksum file", "add it with: sha256sum FILE >> SUMS")
    for name in sums if survey.whole else ():
        if name not in met and (not standard.splits or names.split_of(name) in standard.splits):
            report.files.append(Checked(name, "missing", problem="missing", hint="it is in the checksum file"))
