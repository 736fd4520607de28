"""Time mnistctl beside its alternatives, and print Markdown tables. Peers that are not installed are skipped."""

import argparse
import os
import re
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from . import downloads, features, training

GROUPS = {
    "opening": features.opening,
    "training": training.tables,
    "writing": features.writing,
    "reading": features.reading,
    "commands": features.commands,
    "growth": features.growth,
    "downloads": lambda options: downloads.table(options.root, options.only),
}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("root", type=Path, help="a folder that holds mnist and fashion-mnist; it is not changed")
parser.add_argument("groups", nargs="+", choices=GROUPS, metavar="GROUP", help=", ".join(GROUPS))
parser.add_argument("--only", type=re.compile, default="", help="a regular expression for the names of the jobs to run")
parser.add_argument("--on", choices=("mnist", "fashion-mnist"), default="mnist", help="the dataset to use")
parser.add_argument("--seconds", type=float, default=1.5, help="how long each side of a job is repeated")
parser.add_argument("--batch", type=int, default=64, help="the batch size for training")
options = parser.parse_args()
options.root = options.root.resolve()

for name in list(os.environ):
    if name.startswith("MNISTCTL") or name.upper().endswith("_PROXY") or name == "PYTHONDONTWRITEBYTECODE":
        del os.environ[name]
os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
os.environ.update(HF_HUB_OFFLINE="1", MNISTCTL_ROOT="root")
sys.stdout.reconfigure(line_buffering=True)
with tempfile.TemporaryDirectory() as work, chdir(work):
    for dataset in {"mnist", options.on}:
        shutil.copytree(options.root / dataset, f"root/{dataset}")
    for group in options.groups:
        os.environ["MNISTCTL_OFFLINE"] = "0" if group == "downloads" else "1"
        GROUPS[group](options)
