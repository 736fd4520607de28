"""Every job on one input."""

import os
import shutil
import subprocess
from pathlib import Path

from . import timing
from .jobs import JOBS

INPUTS = ("mnist-sample", "mnist", "fashion-mnist", "600k")


def mnistctl(arguments):
    subprocess.run(["mnistctl", *arguments.split(), "-q"], check=True, stdout=subprocess.DEVNULL)


def table(name, root, only):
    large = name == "600k"
    jobs = [job for job in JOBS if only.search(job.name) and not (large and job.named)]
    jobs = [job for job in jobs if not (name == "mnist-sample" and job.name.startswith("export"))]  # it has no loader
    if not jobs:
        return
    os.environ.update(MNISTCTL_ROOT="root", MNISTCTL_OFFLINE="1", SOURCE=name, DATA=name if large else f"root/{name}")
    if not Path("root").exists():
        for dataset in ("mnist", "fashion-mnist"):
            shutil.copytree(root / dataset, f"root/{dataset}")
    mnistctl("convert mnist --augment rotate=10,shift=2 --copies 10 -f idx -o 600k" if large else f"fetch {name}")
    timing.heading(name, "Job", "mnistctl", "Memory", "Against", "Time", "Memory", "Ratio", "Size")
    for job in jobs:
        if job.needs:
            subprocess.run(job.needs, shell=True, check=True, capture_output=True)
        ours, *rival = timing.compare([job.ours] if large and job.slow else [job.ours, job.theirs])
        cells = ["not run", "", "", "", ""]
        for theirs in rival:
            ratio = f"{theirs.seconds / ours.seconds:.{1 if theirs.seconds > ours.seconds else 2}f}x"
            size = f"{ours.written / theirs.written - 1:+.0%}" if theirs.written > 0 else ""
            size = "" if size in ("+0%", "-0%") or job.needs else size
            cells = [job.against, timing.seconds(theirs), f"{theirs.memory:.0f} MB", ratio, size]
        timing.row(job.name, timing.seconds(ours), f"{ours.memory:.0f} MB", *cells)
        shutil.rmtree("in", ignore_errors=True)
    del os.environ["MNISTCTL_OFFLINE"]
