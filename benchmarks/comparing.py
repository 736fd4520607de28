"""Time diff and the search for near copies, and print a Markdown table: python -m benchmarks.comparing ROOT

ROOT must hold mnist. The comparison with CleanVision needs `pip install cleanvision`.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from . import timing

DICTIONARY = """import sys, numpy as np
a, b = (np.load(path) for path in sys.argv[1:])
labels = {image.tobytes(): label for image, label in zip(b["x"], b["y"].tolist())}
found = [(labels.get(image.tobytes()), label) for image, label in zip(a["x"], a["y"].tolist())]
print(sum(other is not None for other, _ in found), sum(other not in (None, own) for other, own in found))"""
CLEANVISION = """from cleanvision import Imagelab
lab = Imagelab("png")
lab.find_issues({"exact_duplicates": {}, "near_duplicates": {}})
print(lab.issue_summary)"""


class Job(NamedTuple):
    name: str
    needs: object  # the function that writes its input
    ours: str
    against: str = ""
    theirs: str = ""


def python(script, *arguments):
    return shlex.join([sys.executable, "-c", script, *arguments])


def mnistctl(arguments):
    subprocess.run(["mnistctl", *arguments.split(), "-q"], check=True, stdout=subprocess.DEVNULL)


def write_pair(images, labels, save):
    """a.npz, and b.npz with the same items in another order."""
    order = np.random.default_rng(0).permutation(len(images))
    save("a.npz", x=images, y=labels)
    save("b.npz", x=images[order], y=labels[order])


def all_of_mnist():
    mnistctl("convert mnist -o mnist.npz")
    with np.load("mnist.npz") as arrays:
        return [np.concatenate([arrays[f"{key}_train"], arrays[f"{key}_test"]]) for key in "xy"]


def compressed():
    write_pair(*all_of_mnist(), np.savez_compressed)


def uncompressed():
    write_pair(*all_of_mnist(), np.savez)


def large():
    images, labels = (array[:60_000] for array in all_of_mnist())
    write_pair(np.concatenate([np.roll(images, shift, axis=2) for shift in range(10)]), np.tile(labels, 10), np.savez)


def png_files():
    mnistctl("convert mnist --split train,test --limit 5000 -f png -o png")


DIFF, SCRIPT = "mnistctl diff a.npz b.npz", python(DICTIONARY, "a.npz", "b.npz")
JOBS = [
    Job("diff, 70,000 images a side, compressed npz", compressed, DIFF, "a dictionary of bytes", SCRIPT),
    Job("diff, 70,000 images a side, uncompressed npz", uncompressed, DIFF, "a dictionary of bytes", SCRIPT),
    Job("diff, 600,000 images a side, uncompressed npz", large, DIFF, "a dictionary of bytes", SCRIPT),
    Job("stats --near, 10,000 PNG files", png_files, "mnistctl stats png --near", "CleanVision", python(CLEANVISION)),
    Job("stats --near, MNIST", all_of_mnist, "mnistctl stats mnist --near"),
]


def table(only):
    timing.heading("Comparing", "Job", "mnistctl", "Memory", "Against", "Time", "Memory", "Ratio")
    for job in (job for job in JOBS if only.search(job.name)):
        job.needs()
        ours, *rival = timing.compare(list(filter(None, [job.ours, job.theirs])))
        cells = ["", "", "", ""]
        for theirs in rival:
            ratio = "" if ours.failure or theirs.failure else f"{theirs.seconds / ours.seconds:.2f}x"
            cells = [job.against, timing.seconds(theirs), f"{theirs.memory:.0f} MB", ratio]
        timing.row(job.name, timing.seconds(ours), f"{ours.memory:.0f} MB", *cells)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.comparing", description=__doc__)
    parser.add_argument("root", type=Path, help="a root that holds mnist")
    parser.add_argument("--only", type=re.compile, default="", help="a pattern for the jobs to run")
    given = parser.parse_args()
    os.environ.update(MNISTCTL_ROOT="root", MNISTCTL_MIRROR=str(given.root.resolve()), MNISTCTL_OFFLINE="1")
    os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        table(given.only)


if __name__ == "__main__":
    main()
