"""The frameworks' layouts, by hash. test_frameworks.py loads them with the frameworks themselves."""

import gzip
import hashlib
import os
import sys
import zlib
from pathlib import Path

import pytest
from helpers import IMAGES, NAMES, lay, sample_files, sha256, tree, unpacked

KERAS = "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1"
classic_zlib = pytest.mark.skipif("ng" in zlib.ZLIB_RUNTIME_VERSION, reason="zlib-ng compresses differently")


def test_torchvision(cli):
    assert (
        cli("export torchvision mnist-sample").out == "import torchvision; train = torchvision.datasets.MNIST('data')\n"
    )
    assert tree("data") == {f"MNIST/raw/{name}": unpacked(name) for name in NAMES.values()}


def test_mindspore_gets_its_files_and_nothing_else(cli):
    for _ in range(2):
        assert "MnistDataset" in cli("export mindspore mnist-sample -o out").out
    assert tree("out") == {f"MNIST_Data/{key[2:]}/{name}": unpacked(name) for key, name in NAMES.items()}
    lay("out/MNIST_Data/test", {f"{IMAGES}.gz": b""})
    assert f"{IMAGES}.gz" in cli("export mindspore mnist-sample -o out", code=4).err


def test_harm_to_an_export_does_not_reach_the_root(cli):
    cli("export torchvision mnist-sample")
    for path in Path("data/MNIST/raw").iterdir():
        path.write_bytes(b"spoilt")
    assert tree("root/mnist-sample") == sample_files()
    cli("export torchvision mnist-sample", code=4)
    cli("export torchvision mnist-sample --force")
    assert tree("data")[f"MNIST/raw/{IMAGES}"] == unpacked(IMAGES)


@pytest.mark.parametrize("command", ["keras kmnist", "paddle mnist-sample", "torchvision kannada-mnist"])
def test_a_dataset_without_a_loader_is_refused(cli, command):
    assert "no loader" in cli(f"export {command} --offline", code=2).err and not os.listdir()


@classic_zlib
def test_keras_mnist_is_rebuilt_exactly_or_else_fetched(cli, full, serve, monkeypatch):
    cli("export keras --offline --mirror", full)
    exact = Path("home/.keras/datasets/mnist.npz").read_bytes()
    assert sha256(exact) == KERAS
    other_zlib = type(sys)("zlib")
    vars(other_zlib).update(vars(zlib), Z_DEFAULT_COMPRESSION=1)
    monkeypatch.setattr("zipfile.zlib", other_zlib)
    monkeypatch.setenv("KERAS_HOME", "elsewhere")
    cli("export keras --offline", code=3)
    assert not Path("elsewhere").exists()
    cli("export keras --mirror", serve({"/mnist.npz": exact}).url)
    assert tree("elsewhere") == {"datasets/mnist.npz": exact}


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        ("keras fashion-mnist", ".keras/datasets/fashion-mnist"),
        ("paddle mnist", ".cache/paddle/dataset/mnist"),
        ("paddle fashion-mnist", ".cache/paddle/dataset/fashion-mnist"),
    ],
)
def test_layouts_of_the_official_packed_files(cli, full, command, folder):
    cli(f"export {command} --offline --root", full)
    assert tree("home") == {f"{folder}/{name}": data for name, data in tree(full / command.split()[1]).items()}


def test_paddle_from_an_unpacked_root_stays_out_of_its_md5_check(cli, full):
    lay("root/mnist", {name: unpacked(name, full / "mnist") for name in NAMES.values()})
    assert "image_path=" in cli("export paddle --offline").out
    found = gzip.decompress(tree("home")[f".cache/paddle/dataset/mnist/{IMAGES}.gz"])
    assert hashlib.sha256(found).digest() == hashlib.sha256(unpacked(IMAGES, full / "mnist")).digest()
