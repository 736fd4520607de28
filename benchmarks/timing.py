"""Timing, and Markdown tables. Competitors run in turn, so that a change in the machine's load affects all alike."""

import os
import shutil
import signal
import statistics
import subprocess
import sys
import threading
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

ROUNDS = 9


class Run(NamedTuple):
    seconds: float
    memory: float = 0  # MB resident, in the largest process
    written: int = 0  # bytes in the folder `out`
    failure: str = ""


def once(command, limit=600):
    """Run a shell command, for at most `limit` seconds. It may write to the folder `out`."""
    shutil.rmtree("out", ignore_errors=True)
    os.mkdir("out")
    with open("errors", "w+") as errors:
        began = time.perf_counter()
        # GNU time measures the memory, because a process inherits the peak memory of the one that started it.
        arguments = ["time", "-qf", "%M", "-o", "peak", "sh", "-c", command]
        child = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=errors, start_new_session=True)
        timer = threading.Timer(limit, os.killpg, (child.pid, signal.SIGKILL))
        timer.start()
        code, seconds = child.wait(), time.perf_counter() - began
        timer.cancel()
    if code:
        print(f"exit code {code}:", *Path("errors").read_text().splitlines()[-2:], file=sys.stderr)
        return Run(seconds, failure=f"over {limit} s" if seconds >= limit else "fails")
    written = sum(os.path.getsize(f"{folder}/{name}") for folder, _, names in os.walk("out") for name in names)
    return Run(seconds, int(Path("peak").read_text()) * 1024 / 1e6, written)


def call(function):
    """Time a function in this process."""
    began = time.perf_counter()
    function()
    return Run(time.perf_counter() - began)


def in_turn(competitors, budget):
    """The median time and highest memory of each competitor, which is a function that returns a `Run`.

    A competitor stops when it fails, or when it has run for `budget` seconds. Its first run only warms the caches,
    unless that is its only run.
    """
    runs = [[competitor()] for competitor in competitors]
    for _ in range(ROUNDS):
        for competitor, own in zip(competitors, runs, strict=True):
            if not own[-1].failure and sum(run.seconds for run in own) < budget:
                own.append(competitor())
    return [_summary(own[1:] or own) for own in runs]


def _summary(runs):
    median = statistics.median(run.seconds for run in runs)
    return runs[-1]._replace(seconds=median, memory=max(run.memory for run in runs))


def compare(commands, limit=600, budget=6):
    """`in_turn` for shell commands."""
    return in_turn([partial(once, command, limit) for command in commands], budget)


def installed(name, modules):
    """Whether an optional peer can run. `modules` are separated by spaces. A skipped peer is reported."""
    missing = [module for module in modules.split() if find_spec(module) is None]
    if missing:
        print(f"skipped {name}: {', '.join(missing)} is not installed", file=sys.stderr)
    return not missing


def seconds(run):
    return run.failure or f"{run.seconds:.{3 if run.seconds < 1 else 2 if run.seconds < 10 else 1}f} s"


def ratio(ours, theirs):
    """How many times as fast mnistctl is."""
    if ours.failure or theirs.failure:
        return ""
    times = theirs.seconds / ours.seconds
    return f"{times:.{2 if times < 1 else 1 if times < 10 else 0}f}x"


def row(*cells):
    print(f"| {' | '.join(cells)} |")


def heading(title, *cells):
    print(f"\n### {title}\n")
    row(*cells)
    print("|---" * len(cells) + "|")


def comparison_heading(title, uses):
    """Start a table. `uses` names mnistctl's columns, such as its first use and its later uses."""
    heading(title, "Job", *uses, "Alternative", "Its time", "Ratio" if len(uses) == 1 else "Ratio: first, later")


def comparison(job, ours, peers):
    """A row for each peer, fastest first. `ours` has a `Run` for each use, and `peers` maps names to a `Run`."""
    own = [job, *map(_time_and_memory, ours)]
    if not peers:
        row(*own, "", "", "")
    for name, run in sorted(peers.items(), key=lambda peer: (peer[1].failure, peer[1].seconds)):
        row(*own, name, _time_and_memory(run), ", ".join(ratio(use, run) for use in ours))
        own = [""] * len(own)


def _time_and_memory(run):
    return f"{seconds(run)}, {run.memory:.0f} MB" if run.memory else seconds(run)
