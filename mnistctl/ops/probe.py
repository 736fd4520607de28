"""Trying each mirror: whether it answers, how fast, and whether its bytes are right."""

import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ..catalog import Dataset, File
from ..catalog.mirrors import Mirror, is_remote
from ..download import Destination
from ..download.engine import Download
from ..download.faults import FaultKind
from ..download.forms import expected_size
from ..download.local import LocalMirror
from ..events import Events

SAMPLED_FILES = 2  # a dataset's last two files are usually its test split, which is the smallest
QUICK_BYTES = 10_000_000  # a sample of this size can arrive whole within the timeout, and so be checked
GRACE = 0.5  # seconds past the timeout, so that a silent mirror is reported as silent


class Probe(NamedTuple):
    answers: bool
    right_bytes: bool | None  # None if no whole file came
    latency: float | None  # seconds
    speed: float | None  # bytes a second
    problem: str | None


def probe_all(mirrors: Sequence[Mirror], datasets: Sequence[Dataset], timeout: float) -> list[Probe]:
    """Probe the mirrors in parallel. Each has an address for at least one of the datasets."""
    with ThreadPoolExecutor(max(1, len(mirrors))) as pool:
        return list(pool.map(lambda mirror: probe(mirror, datasets, timeout), mirrors))


def probe(mirror: Mirror, datasets: Sequence[Dataset], timeout: float) -> Probe:
    """Fetch a sample of the mirror's files into a temporary folder, for at most `timeout` seconds."""
    files = _sample([dataset for dataset in datasets if dataset.name in mirror.addresses])
    if not files:
        return Probe(answers=False, right_bytes=None, latency=None, speed=None, problem="every pinned file is empty")
    address = mirror.addresses[files[0].dataset]

    began = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        destination = Destination(Path(scratch), Events())
        outcome = destination.outcome
        if is_remote(address):
            download = Download([mirror], files, destination, timeout, retries=0)
            download.run(time_limit=timeout + GRACE)
            received = download.plan.gained
            latency = next((health.latency for health in download.health.values()), None)
            no_file = f"no whole file within {timeout:g} s"
        else:
            LocalMirror(mirror, address).fetch(files, destination)
            received = sum(sizes[mirror.name] for sizes in outcome.suppliers.values())
            latency = None
            no_file = "it does not have the files"
    seconds = max(time.monotonic() - began, 1e-3)  # the clock may not have ticked

    faults = [fault for (_, file), fault in outcome.faults.items() if file not in outcome.stored]
    kinds = {fault.kind for fault in faults}
    right_bytes = None
    if kinds & {FaultKind.WRONG_CONTENT, FaultKind.PLACEHOLDER}:
        right_bytes = False
    elif outcome.stored:
        right_bytes = True
    problem = None
    if faults or not outcome.stored:
        problem = faults[0].reason if faults else no_file
    return Probe(
        answers=received > 0 or bool(kinds - {FaultKind.UNREACHABLE}),
        right_bytes=right_bytes,
        latency=latency,
        speed=received / seconds if received else None,
        problem=problem,
    )


def _sample(datasets: Sequence[Dataset]) -> list[File]:
    """The last files of the first dataset in which they are small, or else of the first dataset."""
    not_empty = ([file for file in dataset.select() if file.size != 0] for dataset in datasets)
    samples = [files[-SAMPLED_FILES:] for files in not_empty]
    quick = [files for files in samples if sum(map(expected_size, files)) <= QUICK_BYTES]
    return (quick or samples)[0]
