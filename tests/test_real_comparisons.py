"""diff, leaks and verify on the real datasets, from the root that MNISTCTL_TEST_DATA names."""

import gzip
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import idx2numpy
import numpy as np
import pytest
from forms import as_jpeg
from helpers import PROJECT, SAMPLE, reference

from mnistctl import catalog

FORMS = os.environ.get("MNISTCTL_TEST_FORMS")
FORMS = FORMS and Path(FORMS).resolve()
PINNED = json.loads((PROJECT / "mnistctl/catalog/item_hashes.json").read_bytes())


def item_hashes(folder, name, splits):
    """A row of item_hashes.json, computed with none of the project's comparing code."""
    arrays = {"images": [], "labels": []}
    for file in catalog.get(name).select(splits):
        content = gzip.decompress((folder / file.name).read_bytes())
        assert hashlib.sha256(content).hexdigest() == file.unpacked_sha256
        arrays[file.slots[0].role] += list(idx2numpy.convert_from_string(content))
    images = [hashlib.sha256(image.tobytes()).digest()[:16] for image in arrays["images"]]
    items = [image + int(label).to_bytes(8, "little") for image, label in zip(images, arrays["labels"], strict=True)]
    records = {"images_in_order": images, "images_sorted": sorted(images), "items_sorted": sorted(items)}
    hashes = {key: hashlib.sha256(b"".join(own)).hexdigest() for key, own in records.items()}
    return {"dataset": name, "splits": splits} | hashes


@pytest.mark.parametrize("row", PINNED, ids=lambda row: "-".join([row["dataset"], *row["splits"]]))
def test_the_item_hashes_are_those_of_the_official_files(request, row):
    name = row["dataset"]
    folder = SAMPLE if name == "mnist-sample" else request.getfixturevalue("full") / name
    assert row == item_hashes(folder, name, row["splits"])


def leaks(cli, source, *more):
    report = cli("stats --near --json", source, *more).json
    return report, {(leak["a"], leak["b"]): leak for leak in report["leaks"]}


@pytest.mark.parametrize("name", ["mnist", "fashion-mnist"])
def test_mnist_and_fashion_mnist_have_no_repeat_or_leak(cli, full, name):
    report, found = leaks(cli, name, "--offline", "--root", full)
    assert [split["duplicates"] for split in report["splits"].values()] == [0, 0]
    assert found["test", "train"]["count"] == 0 and found["test", "train"]["near"] <= 30


def test_breastmnist_has_a_contradiction_and_near_copies(cli, full):
    leak = leaks(cli, full / "breastmnist")[1]["test", "train"]
    assert (leak["count"], leak["other_label"]) == (1, 1) and leak["near"] >= 28
    assert cli("stats --duplicates", full / "breastmnist").out.count("test #76 is train #115") == 2


def test_retinamnist_has_hardly_any_near_copies(cli, full):
    assert sum(leak["near"] for leak in leaks(cli, full / "retinamnist")[1].values()) <= 2


@pytest.mark.parametrize("whole_split", [False, True])
@pytest.mark.parametrize("name", ["mnist", "fashion-mnist", "breastmnist", "retinamnist"])
def test_nine_in_ten_jpeg_copies_are_found(cli, full, name, whole_split):
    if name in ("mnist", "fashion-mnist"):
        arrays = reference(full / name)
        train, test = arrays["x_train"], arrays["x_test"][:1000]
    else:
        with np.load(full / name / f"{name}.npz") as arrays:
            train, test = arrays["train_images"], arrays["test_images"]
    copies = as_jpeg(train[:400])
    np.save("train.npy", train)
    np.save("test.npy", copies if whole_split else np.concatenate([copies, test]))
    cli("diff test.npy train.npy --near -o matches.csv", code=1)
    rows = [line.split(",") for line in Path("matches.csv").read_text().splitlines()[1:401]]
    assert sum(row[3] != "none" for row in rows) >= 360


@pytest.mark.skipif(not FORMS, reason="MNISTCTL_TEST_FORMS does not name a folder with Nielsen's mnist.pkl.gz")
def test_nielsens_pickle_is_all_of_mnist(cli, full):
    report = cli("diff --json --offline --root", full, FORMS / "mnist.pkl.gz", "mnist", code=1).json
    counts = [(match["a"], match["b"], match["count"], match["other_label"]) for match in report["matches"]]
    assert counts == [("train", "train", 50_000, 0), ("val", "train", 10_000, 0), ("test", "test", 10_000, 0)]
    cli("verify --dataset mnist", FORMS / "mnist.pkl.gz")


@pytest.mark.parametrize("name", ["mnist", "fashion-mnist"])
def test_verify_knows_sorted_data(cli, full, name):
    arrays = reference(full / name)
    np.savez("a.npz", **{key: array[np.argsort(arrays[f"y{key[1:]}"])] for key, array in arrays.items()})
    assert {file["status"] for file in cli("verify a.npz --json", code=1).json["files"]} == {"unknown"}
    assert {file["dataset"] for file in cli("verify a.npz --any-order --json").json["files"]} == {name}


@pytest.mark.parametrize("name", ["mnist", "fashion-mnist", "breastmnist", "retinamnist"])
def test_real_labels_are_related_to_their_images_and_shuffled_ones_are_not(cli, full, name):
    cli(f"convert {name} --split train --limit 5000 -o a.npz --offline --root", full)
    assert "warning" not in cli("verify a.npz --structure-only").err
    with np.load("a.npz") as arrays:
        np.savez("b.npz", x_train=arrays["x_train"], y_train=np.random.default_rng(0).permutation(arrays["y_train"]))
    assert "warning: b.npz" in cli("verify b.npz --structure-only").err


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_600_000_images_a_side_stay_within_200_mb(full):
    train = reference(full / "mnist")["x_train"]
    images = np.lib.format.open_memmap("x.npy", "w+", "uint8", (600_000, 28, 28))
    for number in range(10):
        images[number * 60_000 : (number + 1) * 60_000] = np.roll(train, number, axis=2)
    images.flush()
    peak = (
        "import sys, mnistctl.cli; assert not mnistctl.cli.run(sys.argv[1:]); print(open('/proc/self/status').read())"
    )
    status = subprocess.check_output([sys.executable, "-c", peak, "diff", "x.npy", "x.npy"], text=True)
    os.remove("x.npy")
    assert int(status.split("VmHWM:")[1].split()[0]) < 195_000
