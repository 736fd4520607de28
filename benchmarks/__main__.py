"""Time mnistctl beside the best alternatives, and print Markdown tables: python -m benchmarks ROOT"""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

from . import downloads, features

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("root", type=Path, help="a root that holds mnist and fashion-mnist")
parser.add_argument("--only", type=re.compile, default="", help="a pattern for the jobs to run; 'mirror' for fetch")
parser.add_argument("--on", nargs="+", choices=features.INPUTS, default=features.INPUTS, help="the inputs to use")
given = parser.parse_args()
root = given.root.resolve()

for name in list(os.environ):
    if name.startswith("MNISTCTL") or name.upper().endswith("_PROXY") or name == "PYTHONDONTWRITEBYTECODE":
        del os.environ[name]
os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
os.environ["HF_HUB_OFFLINE"] = "1"
sys.stdout.reconfigure(line_buffering=True)
with tempfile.TemporaryDirectory() as work:
    os.chdir(work)
    for name in given.on:
        features.table(name, root, given.only)
    downloads.table(root, given.only)
