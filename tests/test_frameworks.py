"""Opt-in: each real framework loads our output with no network, and returns the official arrays."""

import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import reference

pytestmark = pytest.mark.frameworks
DATASETS = ["mnist", "fashion-mnist"]
# What turns the `train` of each printed line into x and y.
UNPACK = {
    "keras": "x, y = train",
    "torchvision": "x, y = train.data.numpy(), train.targets.numpy()",
    "mindspore": "ordered = type(train)(train.dataset_dir, shuffle=False)\n"
    "x, y = zip(*ordered.create_tuple_iterator(output_numpy=True))",
    "paddle": "x, y = train.images, train.labels",
}


def loaded(code, expected, split="train"):
    script = f"{code}\nimport numpy; numpy.savez('loaded.npz', x=numpy.array(x), y=numpy.array(y))"
    env = os.environ | {"KERAS_BACKEND": "torch", "HF_HUB_OFFLINE": "1", "HF_HOME": "hf"}
    subprocess.run([sys.executable, "-c", script], check=True, env=env)
    with np.load("loaded.npz") as arrays:
        return (arrays["x"].reshape(-1, 28, 28) == expected[f"x_{split}"]).all() and (
            arrays["y"].reshape(-1) == expected[f"y_{split}"]
        ).all()


@pytest.mark.parametrize("place", ["", "-o elsewhere"])
@pytest.mark.parametrize("dataset", DATASETS)
@pytest.mark.parametrize("framework", UNPACK)
def test_the_printed_line_loads_the_official_arrays(cli, full, framework, dataset, place):
    line = cli(f"export {framework} {dataset} {place} --offline --root", full).out
    assert loaded(line + UNPACK[framework], reference(full / dataset))


@pytest.mark.parametrize("dataset", DATASETS)
def test_hugging_face_opens_the_parquet(cli, full, dataset):
    cli(f"convert {dataset} -f parquet -o out --offline --root", full)
    code = """import datasets
test = datasets.load_dataset("parquet", data_dir="out")["test"]
assert isinstance(test.features["image"], datasets.Image) and test.features["label"].num_classes == 10
x, y = list(test["image"]), list(test["label"])"""
    assert loaded(code, reference(full / dataset), "test")


def test_we_read_what_hugging_face_writes(cli):
    cli("convert mnist-sample -f png -o pictures")
    code = """import datasets
for name, split in datasets.load_dataset("imagefolder", data_dir="pictures").items():
    order = sorted(range(len(split)), key=lambda i: int(split[i]["image"].filename.rpartition("/")[2][:-4]))
    rows = [{"image": row["image"].copy(), "label": row["label"]} for row in split.select(order)]
    datasets.Dataset.from_list(rows, split.features).to_parquet(f"hf-out/{name}-00000-of-00001.parquet")"""
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert cli("verify hf-out --dataset mnist-sample --json").json["ok"]


def test_image_folder_opens_the_png_tree(cli, full):
    cli("convert mnist --split test -f png -o out --offline --root", full)
    code = """import pathlib, torchvision
test = torchvision.datasets.ImageFolder("out/test")
order = sorted(range(len(test)), key=lambda i: int(pathlib.Path(test.samples[i][0]).stem))
x, y = [test[i][0].convert("L") for i in order], [test.targets[i] for i in order]"""
    assert loaded(code, reference(full / "mnist"), "test")
