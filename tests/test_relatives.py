"""The datasets that are not four IDX files, official data that was cut differently."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import stand_ins
from forms import flat, labelled_csv
from helpers import ARRAYS, flip, lay, same, sha256

import mnistctl
from mnistctl import catalog

IMAGES, LABELS = (np.concatenate([ARRAYS[f"{key}_train"], ARRAYS[f"{key}_test"]]) for key in "xy")


@pytest.mark.parametrize("name", ["cifar-10", "cifar-100"])
def test_cifar(cli, monkeypatch, name):
    files, _, images, labels = stand_ins.cifar(name, 50)
    stand_ins.pin(monkeypatch, name, files)
    found = mnistctl.load(name, offline=True)
    same(found[0], images)
    assert found[1].tolist() == labels.tolist()
    assert catalog.get(name).classes[0] in cli(f"stats {name} --offline -v").out
    cli(f"verify {name}")
    lay(f"root/{name}", {file: flip(data, 999) for file, data in files.items()})
    cli(f"verify {name}", code=1)


def test_unpacked_cifar_is_known_by_its_members(cli, converted, monkeypatch):
    _, members, images, _ = stand_ins.cifar("cifar-10", 52)
    dataset = catalog.get("cifar-10")
    [file] = dataset.files
    pins = tuple(own._replace(size=len(members[own.name]), sha256=sha256(members[own.name])) for own in file.members)
    monkeypatch.setitem(catalog.datasets(), "cifar-10", dataset._replace(files=(file._replace(members=pins),)))
    same(converted(lay("data", members))["x_train"], images)
    assert "official cifar-10" in cli("verify data").out
    os.remove("data/cifar-10-batches-py/data_batch_3")
    assert "data_batch_3" in cli("stats data", code=1).err


def test_usps(monkeypatch):
    files, images, labels = stand_ins.usps(30)
    stand_ins.pin(monkeypatch, "usps", files)
    found = mnistctl.load("usps", offline=True)
    same(found[0], images)
    assert found[1].tolist() == labels.tolist()
    assert mnistctl.load("usps", offline=True, as_stored=True)[0].min() == -1


def test_kuzushiji_49(monkeypatch):
    names = {"x_train": "train-imgs", "y_train": "train-labels", "x_test": "test-imgs", "y_test": "test-labels"}
    stand_ins.pin(
        monkeypatch, "kuzushiji-49", {f"k49-{n}.npz": stand_ins.npz(arr_0=ARRAYS[k]) for k, n in names.items()}
    )
    same(mnistctl.load("kuzushiji-49", "test", offline=True)[0], ARRAYS["x_test"])


@pytest.mark.parametrize("name", ["breastmnist", "retinamnist"])
def test_real_medmnist(cli, converted, full, name):
    cli(f"fetch {name} --offline --mirror", full)
    cli(f"verify {name}")
    with np.load(full / name / f"{name}.npz") as official:
        for source in (f"{name} --offline", f"root/{name}"):
            found = converted(source)
            for split in ("train", "val", "test"):
                same(found[f"x_{split}"], official[f"{split}_images"])
                same(found[f"y_{split}"], official[f"{split}_labels"][:, 0])


def test_real_kannada_digits(cli, full):
    for name, each in (("dig-mnist", 1024), ("kannada-mnist", 1000)):
        report = cli(f"stats {name} --split test --json --offline --root", full).json
        assert list(report["splits"]["test"]["labels"].values()) == [each] * 10 and report["dataset"] == name


FULL_SIZE_CIFAR = """import sys, mnistctl.catalog, mnistctl.cli
mnistctl.catalog._tables()["cifar-10"]["files"][name := "cifar-10-python.tar.gz"]["size"] = int(sys.argv[1])
mnistctl.catalog._sums()[f"cifar-10/{name}"] = sys.argv[2]
assert not mnistctl.cli.run(sys.argv[3:])
print(open("/proc/self/status").read())"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_cifar_at_full_size_stays_within_200_mb(full, serve):
    files, _, images, _ = stand_ins.cifar("cifar-10", 50_000)
    [archive] = files.values()
    mirror = serve(lay("mirror", files)).url
    for command in (f"fetch --mirror {mirror}", "verify", "stats --offline", "convert --offline -f npy -o out"):
        arguments = [str(len(archive)), sha256(archive), *command.split(), "cifar-10"]
        status = subprocess.check_output([sys.executable, "-c", FULL_SIZE_CIFAR, *arguments], text=True)
        assert int(status.split("VmHWM:")[1].split()[0]) < 195_000
    assert (np.load("out/x_train.npy", mmap_mode="r") == images).all()


def nielsens(images):
    pairs = zip(np.split(flat(images) / np.float32(256), [900, 1000]), np.split(LABELS, [900, 1000]), strict=True)
    return {"mnist.pkl": pickle.dumps(tuple(pairs))}


@pytest.mark.parametrize(
    ("files", "how"),
    [(lambda images: {"all.csv": labelled_csv(images, LABELS)}, "cut as 1,200"), (nielsens, "divided by 256")],
)
def test_official_data_that_was_cut_differently(cli, files, how):
    report = cli("verify --json", lay("d", files(IMAGES))).json
    assert all(file["status"] == "repacked" and how in file["how"] for file in report["files"])
    assert how in cli("verify d").out
    changed = IMAGES.copy()
    changed[-1, 0, 0] = 1
    cli("verify", lay("d", files(changed)), code=1)


def test_a_validation_set_is_official_data_too(cli):
    cli("convert mnist-sample --val 100 -o a.npz")
    assert "900 + 100" in cli("verify a.npz --dataset mnist-sample").out
    cli("convert mnist-sample --val 100 --limit 850 -o b.npz")
    cli("verify b.npz", code=1)


def test_verify_says_each_problem_once(cli):
    assert cli("verify mnist-sample", code=1).err.count("error:") == 1
