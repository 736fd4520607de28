"""The frameworks' layouts, by hash. test_frameworks.py loads them with the frameworks themselves."""

import bz2
import gzip
import hashlib
import json
import os
import re
import sys
import zlib
from pathlib import Path

import pytest
import stand_ins
from failures import failure
from helpers import IMAGES, NAMES, lay, sample_files, sha256, tree, unpacked

from mnistctl import catalog
from mnistctl.errors import Kind
from mnistctl.export import FRAMEWORKS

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
    failure(f"export {command} --offline", kind=Kind.USAGE, naming=command.split()[1])
    assert not os.listdir()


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


@pytest.fixture
def unpacked_root(full):
    """A root that holds Fashion-MNIST unpacked. Returns the official files."""
    lay("root/fashion-mnist", {name: unpacked(name, full / "fashion-mnist") for name in NAMES.values()})
    return tree(full / "fashion-mnist")


@pytest.mark.parametrize("framework", ["keras", "paddle", "tfds"])
def test_a_loader_that_checks_hashes_gets_the_official_bytes_or_nothing(cli, unpacked_root, full, serve, framework):
    export = f"export {framework} fashion-mnist"
    root = tree("root")
    failure(f"{export} --offline", kind=Kind.FETCH, naming="ubyte.gz")
    failure(f"{export} --mirror root", kind=Kind.FETCH, naming="ubyte.gz")
    assert not os.path.exists("home")
    cli(f"{export} --mirror", serve(full).url)
    assert {data for name, data in tree("home").items() if name.endswith(".gz")} == set(unpacked_root.values())
    assert tree("root") == root
    cli(f"{export} --offline --force")  # the framework's own copy will do


def test_the_official_file_is_preferred_to_an_unpacked_one_beside_it(cli, unpacked_root):
    lay("root/fashion-mnist", unpacked_root)
    cli("export keras fashion-mnist --offline")
    assert tree("home/.keras/datasets/fashion-mnist") == unpacked_root


def test_paddle_checks_no_hash_outside_its_cache(cli, unpacked_root):
    assert "image_path=" in cli("export paddle fashion-mnist -o out --offline").out
    assert gzip.decompress(tree("out")[f"fashion-mnist/{IMAGES}.gz"]) == gzip.decompress(unpacked_root[f"{IMAGES}.gz"])


def test_keras_datasets_folder_is_not_nested(cli, full):
    line = cli("export keras fashion-mnist -o shared/datasets/ --offline --root", full).out
    assert os.listdir("shared/datasets") == ["fashion-mnist"] and "['KERAS_HOME'] = 'shared';" in line


@pytest.mark.parametrize("alias", ["pytorch", "torch", "PyTorch"])
def test_the_names_that_people_type(cli, alias):
    assert "torchvision.datasets.MNIST" in cli(f"export {alias} mnist-sample").out
    failure("export tensorflow mnist-sample", kind=Kind.USAGE, naming="keras")
    assert "sklearn" in cli("export caffe", code=2).err


@pytest.mark.parametrize("format", ["csv", "NPZ", "hdf5"])
def test_a_format_leads_to_a_convert_command_that_works(cli, format):
    hint = failure(f"export {format}", kind=Kind.USAGE, naming=format).hint
    cli(hint.partition("mnistctl ")[2].replace(" mnist ", " mnist-sample "))
    assert os.path.exists(hint.split()[-1])


def test_several_datasets(cli, full):
    cli("export torchvision mnist-sample kannada-mnist --offline", code=2)
    assert not os.listdir()
    export = "export torchvision mnist fashion-mnist mnist --offline --root"
    assert len(cli(export, full).out.splitlines()) == 2
    report = cli(export, full, "--json").json
    assert [each["dataset"] for each in report["exports"]] == ["mnist", "fashion-mnist"]
    assert report["folder"] == "data" and set(report["files"]) == {str(Path("data", name)) for name in tree("data")}


def test_several_datasets_from_one_piped_bundle(process, full):
    bundle = process("bundle mnist fashion-mnist -o - --offline --root", full).data
    process("export torchvision mnist fashion-mnist --mirror - --offline", input=bundle)
    assert len(tree("data")) == 8


def test_every_loader_in_the_catalog_has_a_framework():
    assert {framework for dataset in catalog.listed() for framework in dataset.loaders} == FRAMEWORKS.keys()


def test_the_help_names_every_framework(cli):
    assert FRAMEWORKS.keys() <= set(re.findall(r"\w+", cli("export --help").out))


@pytest.mark.parametrize(("name", "folder"), [("cifar-10", "cifar-10-batches-py"), ("cifar-100", "cifar-100-python")])
def test_cifar(cli, monkeypatch, name, folder):
    files, members, _, _ = stand_ins.cifar(name, 10)
    stand_ins.pin(monkeypatch, name, files)
    for framework in ("torchvision", "keras", "paddle"):
        cli(f"export {framework} {name} --offline")
    assert tree("data") == members
    assert tree("home") == dict.fromkeys(
        [
            f".keras/datasets/{folder}-target_archive",
            f".keras/datasets/{folder}.tar.gz",
            f".cache/paddle/dataset/cifar/{name}-python.tar.gz",
        ],
        *files.values(),
    )


def test_usps_and_medmnist(cli, monkeypatch):
    usps, blood = stand_ins.usps(10)[0], {"bloodmnist.npz": stand_ins.npz(train_labels=[[1]])}
    stand_ins.pin(monkeypatch, "usps", usps)
    stand_ins.pin(monkeypatch, "bloodmnist", blood)
    cli("export torchvision usps --offline")
    assert "BloodMNIST" in cli("export medmnist bloodmnist --offline").out
    assert (tree("data"), tree("home/.medmnist")) == (usps, blood)
    cli("export mindspore usps --offline")
    assert tree("USPS_Data") == {name.removesuffix(".bz2"): bz2.decompress(data) for name, data in usps.items()}


def test_tfds_keeps_what_it_has_noted_about_a_download(cli, full, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", "tfds")
    name = "cvdf-datasets_mnist_t10k-labels-idx1-ubyte965g-S4A7G3r0jpgiMMdvSNx7KP_oN7677JZkkIErsY.gz.INFO"
    cli("export tfds --offline --root", full)
    assert json.loads(tree("tfds/downloads")[name]) == {"original_fname": "t10k-labels-idx1-ubyte.gz"}
    lay("tfds/downloads", {name: '{"dataset_names": ["mnist"]}'})
    before = tree("tfds")
    cli("export tfds --force --offline --root", full)
    assert tree("tfds") == before


OPENML = "home/scikit_learn_data/openml/openml.org"
THEIR_ARFF = b"@relation as OpenML wrote it"
THEIR_DESCRIPTION = {"data_set_description": {"md5_checksum": hashlib.md5(THEIR_ARFF).hexdigest()}}


@pytest.mark.parametrize("arff", ["52667.gz", "52667/mnist_784.arff.gz"])
def test_what_scikit_learn_has_downloaded_is_kept(cli, monkeypatch, arff):
    stand_ins.lend_loaders(monkeypatch, "mnist")
    theirs = {
        "api/v1/json/data/554.gz": gzip.compress(json.dumps(THEIR_DESCRIPTION).encode()),
        "api/v1/json/data/qualities/554.gz": gzip.compress(b'{"data_qualities": {"quality": []}}'),
        f"data/v1/download/{arff}": gzip.compress(THEIR_ARFF),
    }
    lay(OPENML, theirs)
    cli("export sklearn mnist-sample --force")
    assert theirs.items() <= tree(OPENML).items()
    assert [gzip.decompress(data) for data in tree(f"{OPENML}/data").values()] == [THEIR_ARFF] * 2


def test_a_description_without_its_download_is_replaced_only_by_force(cli, monkeypatch):
    stand_ins.lend_loaders(monkeypatch, "mnist")
    lay(OPENML, {"api/v1/json/data/554.gz": gzip.compress(json.dumps(THEIR_DESCRIPTION).encode())})
    assert "--force" in cli("export sklearn mnist-sample", code=4).err and len(tree(OPENML)) == 1
    cli("export sklearn mnist-sample --force")
    cached = {name: gzip.decompress(data) for name, data in tree(OPENML).items() if name.endswith(".gz")}
    assert hashlib.md5(cached["data/v1/download/52667.gz"]).hexdigest() in cached["api/v1/json/data/554.gz"].decode()


def test_an_export_that_scikit_learn_has_spoilt_is_repaired_without_force(cli, monkeypatch):
    stand_ins.lend_loaders(monkeypatch, "mnist")
    cli("export sklearn mnist-sample")
    exported = tree(OPENML)
    lay(OPENML, {"data/v1/download/52667.gz": gzip.compress(THEIR_ARFF)})  # as its older releases download it
    cli("export sklearn mnist-sample")
    assert tree(OPENML) == exported


@pytest.mark.parametrize(("version", "home"), [("2.15.0", "home/.keras"), ("3.6.0", "moved")])
def test_keras_2_ignores_keras_home(cli, monkeypatch, version, home):
    stand_ins.lend_loaders(monkeypatch, "fashion-mnist")
    lay("installed", {f"keras-{version}.dist-info/METADATA": f"Name: keras\nVersion: {version}\n"})
    monkeypatch.syspath_prepend("installed")
    monkeypatch.setenv("KERAS_HOME", "moved")
    said = cli("export keras mnist-sample").err
    assert tree(home) == sample_files("datasets/fashion-mnist/")
    assert ("-o ~/.keras" in said) == (home == "moved")


def test_hugging_face_gets_its_own_spelling_of_a_class(cli, monkeypatch):
    fashion = catalog.get("fashion-mnist")
    sample = catalog.get("mnist-sample")._replace(loaders=fashion.loaders, classes=fashion.classes)
    monkeypatch.setattr(catalog, "get", lambda _: sample)
    cli("export huggingface mnist-sample -o out")
    info = json.loads(tree("out")["fashion_mnist/fashion_mnist/0.0.0/mnistctl/dataset_info.json"])
    assert info["features"]["label"]["names"][:2] == ["T - shirt / top", "Trouser"]


def test_what_hugging_face_has_built_is_not_hidden(cli, monkeypatch):
    stand_ins.lend_loaders(monkeypatch, "mnist")
    monkeypatch.setenv("HF_HOME", "hf")
    theirs = {
        f"mnist/0.0.0/77f3/{name}": b"theirs" for name in ("dataset_info.json", "mnist-train.arrow", "mnist-test.arrow")
    }
    lay("hf/datasets/ylecun___mnist", theirs)
    cli("export huggingface mnist-sample --force")
    assert tree("hf/datasets/ylecun___mnist") == theirs and len(tree("hf/datasets/mnist")) == 3
    os.mkdir("hf/datasets/ylecun___mnist/mnist/0.0.0/88a4.incomplete")
    assert "88a4.incomplete" in cli("export huggingface mnist-sample", code=4).err
