"""Whole processes, timed in turn, so that a change in the machine's load falls on all alike."""

import os
import shutil
import signal
import statistics
import subprocess
import threading
import time
from pathlib import Path
from typing import NamedTuple

ROUNDS = 9
ENOUGH = 12  # seconds, after which no new round starts


class Run(NamedTuple):
    seconds: float
    memory: float  # MB resident, in the largest process
    written: int
    failure: str = ""


def once(command, limit):
    """Run a shell command that may write to `out`."""
    shutil.rmtree("out", ignore_errors=True)
    os.mkdir("out")
    with open("errors", "w+") as errors:
        began = time.perf_counter()
        # GNU time, because a process inherits the peak memory of the one that started it.
        arguments = ["time", "-qf", "%M", "-o", "peak", "sh", "-c", command]
        child = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=errors, start_new_session=True)
        timer = threading.Timer(limit, os.killpg, (child.pid, signal.SIGKILL))
        timer.start()
        code, seconds = child.wait(), time.perf_counter() - began
        timer.cancel()
    if code:
        return Run(seconds, 0, 0, f"over {limit} s" if seconds >= limit else "fails")
    written = sum(os.path.getsize(f"{folder}/{name}") for folder, _, names in os.walk("out") for name in names)
    return Run(seconds, int(Path("peak").read_text()) * 1024 / 1e6, written)


def compare(commands, limit=3600):
    """Each command's median time and highest memory. A first round that was quick only warms the caches."""
    runs, began = [[] for _ in commands], time.perf_counter()
    while len(runs[0]) <= ROUNDS and (not runs[0] or time.perf_counter() - began < ENOUGH):
        for command, own in zip(commands, runs, strict=True):
            if own and own[-1].failure:
                own.append(own[-1])
                continue
            own.append(once(command, limit))
            began += own[-1].seconds * bool(own[-1].failure)
    kept = [own[1:] or own for own in runs]
    return [
        own[-1]._replace(seconds=statistics.median(r.seconds for r in own), memory=max(r.memory for r in own))
        for own in kept
    ]


def seconds(run):
    return run.failure or f"{run.seconds:.{3 if run.seconds < 1 else 2 if run.seconds < 10 else 1}f} s"


def row(*cells):
    print(f"| {' | '.join(cells)} |")


def heading(title, *cells):
    print(f"\n### {title}\n")
    row(*cells)
    print("|---" * len(cells) + "|")
