"""Opt-in: each real framework loads our output with no network, and returns the official arrays."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
import stand_ins
from helpers import reference

pytestmark = pytest.mark.frameworks
DATASETS = ["mnist", "fashion-mnist"]
# What turns the `train` of each printed line into x and y.
UNPACK = {
    "keras": "x, y = train",
    "torchvision": "x, y = train.data.numpy(), train.targets.numpy()",
    "mindspore": "ordered = type(train)(train.dataset_dir, train.usage, shuffle=False)\n"
    "x, y = zip(*ordered.create_tuple_iterator(output_numpy=True))",
    "paddle": "x, y = train.images, train.labels",
    "tfds": "x, y = zip(*((item['image'], item['label']) for item in tfds.as_numpy(train)))",
    "medmnist": "x, y = train.imgs, train.labels",
}


def run(code):
    """The `x` and `y` that some code leaves, as a row of pixels and a label for each item."""
    script = f"{code}\nimport numpy; numpy.savez('loaded.npz', x=numpy.array(x), y=numpy.array(y))"
    env = os.environ | {"KERAS_BACKEND": "torch", "HF_HUB_OFFLINE": "1", "HF_HOME": "hf"}
    # TensorFlow's own sockets are beyond the guard, so the process gets no network at all.
    isolation = ["unshare", "-rn"] if sys.platform == "linux" else []
    subprocess.run([*isolation, sys.executable, "-c", script], check=True, env=env)
    with np.load("loaded.npz") as arrays:
        return table(arrays["x"], arrays["y"])


def table(images, labels):
    return np.column_stack([images.reshape(len(images), -1), labels]).astype("uint8")


def loaded(code, expected, split="train"):
    return np.array_equal(run(code), table(expected[f"x_{split}"], expected[f"y_{split}"]))


@pytest.mark.parametrize("place", ["", "-o elsewhere"])
@pytest.mark.parametrize("dataset", DATASETS)
@pytest.mark.parametrize("framework", ["keras", "torchvision", "mindspore", "paddle"])
def test_the_printed_line_loads_the_official_arrays(cli, full, framework, dataset, place):
    line = cli(f"export {framework} {dataset} {place} --offline --root", full).out
    assert loaded(line + UNPACK[framework], reference(full / dataset))


@pytest.mark.parametrize(("dataset", "place"), [("mnist", ""), ("fashion-mnist", "-o elsewhere")])
def test_tfds_builds_the_official_items_in_an_order_of_its_own(cli, full, dataset, place):
    line = cli(f"export tfds {dataset} {place} --offline --root", full).out
    official = reference(full / dataset)
    expected = table(official["x_train"], official["y_train"])
    assert sorted(map(bytes, run(line + UNPACK["tfds"]))) == sorted(map(bytes, expected))


@pytest.mark.parametrize(("dataset", "place"), [("breastmnist", ""), ("retinamnist", "-o elsewhere")])
def test_medmnist(cli, full, dataset, place):
    line = cli(f"export medmnist {dataset} {place} --offline --root", full).out
    with np.load(full / dataset / f"{dataset}.npz") as official:
        assert np.array_equal(run(line + UNPACK["medmnist"]), table(official["train_images"], official["train_labels"]))


def md5(data):
    return hashlib.md5(data).hexdigest()


def trusting(framework, number, archive, members):
    """Code that points a loader's hash checks at a stand-in for CIFAR."""
    if framework == "keras":
        return f"""import keras.src.datasets.cifar{number} as module
get_file = module.get_file
module.get_file = lambda **given: get_file(**given | {{"file_hash": {hashlib.sha256(archive).hexdigest()!r}}})
"""
    if framework == "paddle":
        return f"import paddle; paddle.vision.datasets.cifar.CIFAR{number}_MD5 = {md5(archive)!r}\n"
    hashes = {name.partition("/")[2]: md5(data) for name, data in members.items()}
    return f"""import torchvision
loader, hashes = torchvision.datasets.CIFAR{number}, {hashes}
for entry in loader.train_list + loader.test_list:
    entry[1] = hashes[entry[0]]
loader.meta["md5"] = hashes[loader.meta["filename"]]
"""


UNPACK_CIFAR = {
    "keras": "x, y = train",
    "torchvision": "x, y = train.data, train.targets",
    "paddle": "x, y = zip(*((row.reshape(3, 32, 32).transpose(1, 2, 0), label) for row, label in train.data))",
}


@pytest.mark.parametrize(("number", "place"), [(10, ""), (100, ""), (10, "-o elsewhere")])
@pytest.mark.parametrize("framework", UNPACK_CIFAR)
def test_a_stand_in_for_cifar(cli, monkeypatch, framework, number, place):
    name = f"cifar-{number}"
    # Only Keras insists on the real number of images.
    files, members, images, labels = stand_ins.cifar(name, 50_000 if framework == "keras" else 50)
    stand_ins.pin(monkeypatch, name, files)
    line = cli(f"export {framework} {name} {place} --offline").out
    # The printed line may set KERAS_HOME, which has to come before the first import.
    setting, _, call = line.rpartition("import ")
    code = f"{setting}\n{trusting(framework, number, *files.values(), members)}import {call}{UNPACK_CIFAR[framework]}"
    assert np.array_equal(run(code), table(images, labels))


@pytest.mark.parametrize("framework", ["torchvision", "mindspore"])
def test_a_stand_in_for_usps(cli, monkeypatch, framework):
    files, images, labels = stand_ins.usps(30)
    stand_ins.pin(monkeypatch, "usps", files)
    line = cli(f"export {framework} usps --offline").out
    unpack = "x, y = train.data, train.targets" if framework == "torchvision" else UNPACK[framework]
    assert np.array_equal(run(line + unpack), table(images, labels))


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
