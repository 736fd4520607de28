"""The messages at the end of a fetch. Each mirror gets one line, however many files there were."""

from collections.abc import Sequence
from pathlib import Path

from ..catalog import Dataset, File
from ..catalog.mirrors import SAMPLE
from ..download import Outcome
from ..download.faults import Fault
from ..errors import FetchError
from ..events import Events

REASONS_SHOWN = 3  # for each mirror


def note_success(outcome: Outcome, events: Events) -> None:
    mirrors = dict.fromkeys(mirror for sizes in outcome.suppliers.values() for mirror in sizes)
    if mirrors:
        events.note(f"fetched {len(outcome.suppliers):,} file(s) from {', '.join(mirrors)}")
    last_faults = {mirror: (file, fault) for (mirror, file), fault in outcome.faults.items()}
    for mirror, (file, fault) in last_faults.items():
        events.note(f"skipped the mirror {mirror}: {file.name}: {fault.reason}")


def failure(
    failed: Sequence[File], datasets: Sequence[Dataset], outcome: Outcome, root: Path, offline: bool
) -> FetchError:
    """The error for the files that no mirror delivered."""
    failed_names = {file.dataset for file in failed}
    datasets = [dataset for dataset in datasets if dataset.name in failed_names]
    names = " ".join(dataset.argument for dataset in datasets)

    faults: dict[str, dict[File, Fault]] = {}
    for (mirror, file), fault in outcome.faults.items():
        if file not in outcome.stored:
            faults.setdefault(mirror, {})[file] = fault
    lines = "".join(f"\n  {mirror}: {_summary(own)}" for mirror, own in faults.items())

    other_way = f"or make a bundle elsewhere (mnistctl bundle {names} -o data.tar) and add --mirror data.tar"
    if failed_names == {SAMPLE}:
        other_way = "or leave out --mirror: the sample is bundled with the package"
    if offline:
        message = f"{names}: {failed[0].name} is not stored in {root}, and --offline is set{lines}"
        return FetchError(message, f"fetch without --offline, {other_way}")
    if faults:
        hint = _local_cause(faults) or f"try another --mirror, {other_way}"
        return FetchError(f"no mirror could deliver {names}:{lines}", hint)
    if datasets[0].origin:
        message = f"{datasets[0].origin}: {failed[0].name} is not in its folder, and it names no mirror"
        return FetchError(message, f"say where the files are with --mirror, {other_way}")
    return FetchError(f"none of the chosen mirrors has {names}", "see which do: mnistctl mirrors")


def _summary(faults: dict[File, Fault]) -> str:
    """The first few reasons, each with the first file that it applies to."""
    first_files: dict[str, File] = {}
    for file, fault in faults.items():
        first_files.setdefault(fault.reason, file)
    shown = [f"{file.name}: {reason}" for reason, file in first_files.items()][:REASONS_SHOWN]
    summary = "; ".join(shown)
    if len(faults) > len(shown):
        summary += f" ({len(faults):,} files in all)"
    return summary


def _local_cause(faults: dict[str, dict[File, Fault]]) -> str | None:
    """The hint that all mirrors' faults share. If all fail in the same way, the cause is probably local."""
    hints = {next((fault.hint for fault in own.values() if fault.hint), "") for own in faults.values()}
    hint = hints.pop() if len(hints) == 1 else None
    if hint and len(faults) > 1:
        return f"every mirror failed alike, so the cause is probably local: {hint}"
    return hint
