"""The examples of docs/training.md and docs/preparing.md, run as they are written."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import ARRAYS, PROJECT, same
from PIL import Image

import mnistctl


def example(heading, language="python", page="training.md"):
    section = (PROJECT / "docs" / page).read_text("utf-8").split(f"# {heading}\n")[1]
    return re.search(rf"```{language}\n(.*?)```", section, re.S)[1]


def run_on_sample(heading):
    exec(example(heading).replace('"mnist"', '"mnist-sample"'), names := {})
    return names


@pytest.fixture
def stored(full, monkeypatch):
    monkeypatch.setenv("MNISTCTL_ROOT", str(full))
    monkeypatch.setenv("MNISTCTL_OFFLINE", "1")


def test_the_first_example(stored):
    exec(example("Training"), names := {})
    assert (len(names["train"]), len(names["val"]), len(names["test"])) == (55_000, 5000, 10_000)


@pytest.mark.parametrize(
    ("page", "heading"),
    [
        ("../README.md", "mnistctl"),
        ("quickstart.zh-CN.md", "快速上手"),
        ("python.md", "Training a classifier"),
        ("training.md", "Training"),
        ("training.md", "Cross-validation"),
        ("training.md", "Federated learning"),
    ],
)
def test_no_example_repeats_an_epoch(page, heading, monkeypatch):
    epochs, iterate = [], mnistctl.Loader.__iter__

    def recording(loader):
        batches = list(iterate(loader))
        epochs.append(b"".join(images.tobytes() for images, _ in batches))
        return iter(batches)

    monkeypatch.setattr(mnistctl.Loader, "__iter__", recording)
    code = example(heading, page=page).replace('"mnist"', '"mnist-sample"').replace("val=5000", "val=100")
    exec(code.replace(', mirror="cn"', ""), {})
    assert len(set(epochs)) == len(epochs) >= 2


def test_scaling_a_second_dataset_like_the_first(stored):
    exec(example("Scaling a second dataset like the first"), names := {})
    assert names["other"].mean == pytest.approx(0.1307, abs=1e-4) and names["other"][:][0].mean() > 0.4


def test_a_few_shot_subset():
    assert np.bincount(run_on_sample("A few-shot subset")["labels"]).tolist() == [5] * 10


def test_split_mnist():
    tasks = [task["train"] for task in run_on_sample("Split MNIST")["tasks"]]
    assert sum(map(len, tasks)) == 1000 and tasks[3].class_names == ["6", "7"]
    assert all(set(task[:][1]) == {0, 1} for task in tasks)


def test_permuted_mnist():
    permuted = run_on_sample("Permuted MNIST")["permuted"]
    first, again, other = (np.concatenate([images for images, _ in permuted(task)]).max(axis=0) for task in (1, 1, 2))
    same(first, again)
    same(np.sort(first), np.sort(other))
    assert (first != other).any()


@pytest.mark.skipif(os.name == "nt" or not shutil.which("cc"), reason="needs a POSIX shell and a C compiler")
def test_reading_idx_from_c():
    Path("first.c").write_text(example("Reading IDX from C", "c"))
    script = example("Reading IDX from C", "sh").replace("convert mnist", "convert mnist-sample")
    title, *lines = subprocess.check_output(["sh", "-ec", script], text=True).splitlines()
    assert title == f"{len(ARRAYS['x_test'])} images; this is a 7"
    same(np.array([[character == "#" for character in line] for line in lines]), ARRAYS["x_test"][0] >= 128)


def test_your_own_digits():
    Image.fromarray(255 - ARRAYS["x_test"][0]).resize((300, 400)).save("photo.jpg")
    exec(example("Your own digits", page="preparing.md"), names := {})
    assert names["images"].max() == 1 and names["images"].mean() < 0.2
