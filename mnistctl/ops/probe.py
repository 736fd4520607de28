"""Trying each mirror: whether it answers, how fast, and whether its bytes are right."""

import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .. import catalog
from ..catalog.mirrors import Mirror, is_remote
from ..download import Outcome, local
from ..download.engine import Download
from ..events import Events


@dataclass(frozen=True)
class Probe:
    answers: bool
    right_bytes: bool | None  # None if no whole file came
    latency: float | None  # seconds
    speed: float | None  # bytes a second
    problem: str | None


class _Meter(Events):
    done = 0

    def progress(self, task: str, done: int, total: int, unit: str) -> None:
        self.done = max(self.done, done)


def probe(mirror: Mirror, datasets: Sequence[str], timeout: float) -> Probe:
    """Fetch the last split of the mirror's first dataset into a scratch folder, for at most `timeout` seconds."""
    name, address = next((name, address) for name in datasets if (address := mirror.address(name)))
    files = catalog.get(name).files[-2:]
    outcome, meter, began = Outcome(), _Meter(), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        download = Download(Path(scratch), outcome, meter, timeout, retries=0)
        if is_remote(address):
            download.run([mirror], files, patience=timeout + 0.5)
        else:
            local.fetch(Path(scratch), mirror.name, address, files, outcome)
    size = max(meter.done, sum(sum(sizes.values()) for sizes in outcome.suppliers.values()))
    latency = next((standing.latency for standing in download.standings.values()), None)
    problem = next((why for (_, file), why in outcome.faults.items() if file not in outcome.stored), None)
    wrong = any("wrong bytes" in why or "it sent" in why for why in outcome.faults.values())
    return Probe(
        answers=size > 1 or wrong or (problem or "").startswith("HTTP"),
        right_bytes=False if wrong else True if outcome.stored else None,
        latency=latency,
        speed=size / (time.monotonic() - began) if size > 1 else None,
        problem=problem or (None if outcome.stored else f"no whole file within {timeout:g} s"),
    )


def probe_all(mirrors: Sequence[Mirror], datasets: Sequence[str], timeout: float) -> list[Probe]:
    with ThreadPoolExecutor(max(1, len(mirrors))) as pool:
        return list(pool.map(lambda mirror: probe(mirror, datasets, timeout), mirrors))
