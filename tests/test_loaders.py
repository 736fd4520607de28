"""scikit-learn and Hugging Face load an export with no network. The larger frameworks are in test_frameworks.py."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import stand_ins
from helpers import ARRAYS, SAMPLE, reference, tree

# Code that turns what the printed line has loaded into a list of (x, y), and the splits that each holds.
UNPACK = {
    "sklearn": ("found = [(dataset.data, dataset.target)]", ["train", "test"]),
    "huggingface": ("found = [(list(train['image']), list(train['label']))]", ["train"]),
}
PACKAGES = {"sklearn": ["sklearn", "pandas"], "huggingface": ["datasets"]}


def needs(framework):
    for package in PACKAGES[framework]:
        pytest.importorskip(package)


def check(code, arrays, splits):
    """Run `code` in a process that may open no socket. Each (x, y) in its `found` must be these splits, joined."""
    np.save("x.npy", np.concatenate([arrays[f"x_{split}"] for split in splits]))
    np.save("y.npy", np.concatenate([arrays[f"y_{split}"] for split in splits]))
    script = f"""{code}
import numpy as np
assert found
for x, y in found:
    assert np.array_equal(np.array(x).reshape(-1, 28, 28), np.load("x.npy"))
    assert np.array_equal(np.array(y).astype(int), np.load("y.npy"))"""
    env = os.environ | {"HF_HUB_OFFLINE": "1", "SOCKETS_FORBIDDEN": "1"}
    subprocess.run([sys.executable, "-c", script], check=True, env=env)


@pytest.mark.parametrize("framework", UNPACK)
def test_the_printed_line_loads_the_official_arrays(cli, full, framework):
    needs(framework)
    line = cli(f"export {framework} --offline --root", full).out
    unpack, splits = UNPACK[framework]
    check(line + unpack, reference(full / "mnist"), splits)


@pytest.mark.parametrize("framework", UNPACK)
def test_another_dataset_in_another_folder(cli, monkeypatch, framework):
    needs(framework)
    stand_ins.lend_loaders(monkeypatch, "fashion-mnist")
    line = cli(f"export {framework} mnist-sample -o elsewhere").out
    unpack, splits = UNPACK[framework]
    check(line + unpack, reference(SAMPLE), splits)
    used = tree("elsewhere")
    cli(f"export {framework} mnist-sample -o elsewhere")
    assert tree("elsewhere") == used


def test_each_way_that_notebooks_call_fetch_openml(cli, monkeypatch):
    needs("sklearn")
    stand_ins.lend_loaders(monkeypatch, "mnist")
    cli("export sklearn mnist-sample")
    code = """from sklearn.datasets import fetch_openml
found = [
    fetch_openml("mnist_784", return_X_y=True),
    fetch_openml("mnist_784", version=1, return_X_y=True, as_frame=False),
    fetch_openml("mnist_784", version=1, return_X_y=True, as_frame=False, parser="liac-arff"),
    fetch_openml(data_id=554, return_X_y=True),
]
assert all(list(y[:2]) == [str(label) for label in y[:2]] and len(y[0]) == 1 for _, y in found)
assert list(found[0][0].columns[[0, -1]]) == ["pixel1", "pixel784"]"""
    check(code, ARRAYS, ["train", "test"])


@pytest.mark.parametrize("place", ["plain", "with space, 100% #1"])
def test_scikit_learn_recovers_from_a_parse_error_with_no_network(cli, monkeypatch, place):
    needs("sklearn")
    stand_ins.lend_loaders(monkeypatch, "mnist")
    report = cli("export sklearn mnist-sample --json -o", place).json
    for path in report["files"]:
        if path.endswith(".arff.gz"):
            Path(path).write_bytes(b"damaged")
    unpack, splits = UNPACK["sklearn"]
    check(f"{report['code']}\n{unpack}", ARRAYS, splits)


def test_each_way_that_notebooks_call_load_dataset(cli, monkeypatch):
    needs("huggingface")
    stand_ins.lend_loaders(monkeypatch, "mnist")
    cli("export huggingface mnist-sample")
    code = """from datasets import load_dataset
splits = [
    load_dataset("mnist")["test"],
    load_dataset("ylecun/mnist", split="test[:200]"),
    load_dataset("ylecun/mnist", "mnist", split="test"),
    load_dataset("ylecun/mnist", split="test", streaming=True),
]
assert all(split.features["label"].num_classes == 10 for split in splits)
found = [zip(*((row["image"], row["label"]) for row in split)) for split in splits]"""
    check(code, ARRAYS, ["test"])
