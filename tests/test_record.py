"""The output record: a folder never gets files that do not belong together."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from failures import failure
from helpers import X, Y, flip, lay, tree

from mnistctl import catalog
from mnistctl.errors import Kind
from mnistctl.files import staging
from mnistctl.formats import FORMATS
from mnistctl.ops import record
from mnistctl.ops.record.parts import parts_in

RECORD = ".mnistctl.json"
FOLDER_FORMATS = [name for name, known in FORMATS.items() if known.file_per_split]
TRAIN, TEST, VAL = (f"mnist-sample --split {split}" for split in ("train", "test", "val"))


def refused(command, naming, kind=Kind.MISMATCH):
    """Run a convert command that must leave `out` as it was. --force does not overrule a mismatch."""
    before = tree("out")
    error = failure(f"convert {command} -o out", *["--force"] * (kind == Kind.MISMATCH), kind=kind, naming=naming)
    assert tree("out") == before
    return error.message


@pytest.mark.parametrize(
    ("first", "second", "difference"),
    [
        ("--classes 3,5 --relabel", "--classes 5,3 --relabel", "5 as 0"),
        ("--classes 3,5", "", "classes"),
        ("--classes 3,5", "--classes 3,5 --relabel", "classes"),
        ("--one-hot", "", "encoding"),
        ("--pad 2", "", "32x32"),
        ("--shape flat", "", "784"),
        ("--dtype float32", "", "float32"),
        ("--dtype float32", "--scale unit", "scale"),
        ("--scale unit", "--scale standard", "scale"),
        ("--scale standard --limit 50", "--scale standard", "mean"),
        ("--scale standard --mean 0.5 --std 0.5", "--scale standard", "mean"),
    ],
)
def test_splits_must_agree(cli, first, second, difference):
    cli(f"convert {TRAIN} {first} -f npy -o out")
    assert difference in refused(f"{TEST} {second} -f npy", "_train.npy")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("--augment rotate=10 --copies 2 --shuffle --limit 50", ""),
        ("--classes 3,5", "--classes 5,3"),
        ("--scale byte", ""),
        ("--scale standard --one-hot", "--scale standard --one-hot"),
    ],
)
def test_splits_may_differ_in_other_ways(cli, first, second):
    cli(f"convert {TRAIN} {first} -f npy -o out")
    cli(f"convert {TEST} {second} -f npy -o out")
    assert len(record.summary(Path("out"))) == 4


@pytest.mark.parametrize("format", ["npy", "idx"])
@pytest.mark.parametrize(
    ("images", "labels"),
    [
        ("--shuffle", ""),
        ("--shuffle --seed 1", "--shuffle"),
        ("--index 0-9", "--index 10-19"),
        ("--classes 3 --shuffle", "--classes 3"),
        ("--augment flip --copies 2", ""),
    ],
)
def test_images_and_labels_have_the_same_items_in_the_same_order(cli, format, images, labels):
    cli(f"convert {TRAIN} --only images {images} -f {format} -o out")
    refused(f"{TRAIN} --only labels {labels} -f {format}", "train")
    cli(f"convert {TRAIN} --only labels {images} -f {format} -o out")


def test_images_and_labels_come_from_one_source(cli):
    np.savez("one.npz", x_train=X, y_train=Y)
    np.savez("other.npz", x_train=X[::-1], y_train=Y[::-1])
    np.savez("unlabelled.npz", x_train=X[::-1])
    cli("convert one.npz -f npy -o out")
    refused("other.npz --only images -f npy", "y_train.npy")
    refused("unlabelled.npz -f npy", "y_train.npy")


def test_images_and_labels_from_separate_files_are_paired_by_position(cli):
    np.savez("images.npz", x_train=X)
    np.savez("labels.npz", y_train=Y)
    cli("convert images.npz -f npy -o out")
    for change in ("--limit 15", "--shuffle"):
        refused(f"labels.npz --only labels {change} -f npy", "x_train.npy")
    cli("convert labels.npz --only labels -f npy -o out")


@pytest.mark.parametrize("format", FOLDER_FORMATS)
def test_val_is_not_drawn_from_an_augmented_train(cli, format):
    cli(f"convert {TRAIN} --augment rotate=10 -f {format} -o out")
    assert "100 validation" in refused(f"{VAL} --val 100 -f {format}", "train")
    refused(f"out --split val --val 100 -f {format}", "train")


def test_one_shared_item_is_too_many(cli):
    cli(f"convert {TRAIN} --val 100 -f csv -o out")
    assert ": 1 validation" in refused(f"{VAL} --val 101 -f csv", "train.csv")
    refused(f"{VAL} --val 100 --val-seed 1 -f csv", "train.csv")
    cli(f"convert {VAL} --val 99 -f csv -o out --force")


def test_val_is_not_taken_from_the_folders_own_train(cli):
    cli(f"convert {TRAIN} --shuffle -f npy -o out")
    refused("out --split val --val 100 -f npy", "x_train.npy")


def test_train_and_val_from_different_training_sets_need_force(cli):
    cli("convert mnist-sample --val 100 -o cut.npz")
    cli(f"convert {TRAIN} -f csv -o out")
    refused("cut.npz --split val -f csv", "train.csv", Kind.LOCAL)
    assert "warning" in cli("convert cut.npz --split val -f csv -o out --force").err


def test_separate_files_for_each_split_need_no_force(cli):
    for number, split in enumerate(("train", "val", "test")):
        np.savez(f"{split}.npz", **{f"x_{split}": X[number::3], f"y_{split}": Y[number::3]})
        cli(f"convert {split}.npz -f npy -o out")
    assert len(record.summary(Path("out"))) == 6


def test_sources_on_different_scales_or_with_different_classes(cli):
    np.savez("pets.npz", x_train=X[:2] / 1, y_train=["cat", "dog"])
    np.savez("unit.npz", x_test=X[:2] / 255, y_test=["cat", "dog"])
    np.savez("dogs.npz", x_test=X[:2] / 1, y_test=["dog", "dog"])
    cli("convert pets.npz -f npy -o out")
    refused("unit.npz -f npy", "x_train.npy")
    refused("dogs.npz -f npy", "y_train.npy")


def test_formats_are_compared_with_each_other(cli):
    cli(f"convert {TRAIN} --limit 50 -f png -o out")
    refused(f"{TEST} --pad 2 -f parquet", "train")
    refused(f"{TRAIN} --limit 50 --shuffle -f csv", "train")
    cli(f"convert {TRAIN} --limit 50 -f csv -o out")


def test_a_folder_may_be_converted_into_itself(cli):
    cli("convert mnist-sample --shuffle -f npy -o out")
    cli("convert out -f csv -o out")
    assert {"train.csv", "x_train.npy"} < record.summary(Path("out")).keys()


@pytest.mark.parametrize("format", FOLDER_FORMATS)
def test_splits_may_come_one_at_a_time(cli, format):
    convert = f"convert mnist-sample --val 100 -f {format}"
    cli(f"{convert} -o together")
    for split in ("test", "val", "train", "test"):
        cli(f"{convert} --split {split} -o apart")
    assert tree("apart") == tree("together")


def test_one_split_may_be_replaced_if_it_still_agrees(cli):
    cli("convert mnist-sample -f csv -o out")
    refused(f"{TRAIN} --limit 40 -f csv", "train.csv", Kind.LOCAL)
    refused(f"{TRAIN} --scale unit -f csv", "test.csv")
    cli(f"convert {TRAIN} --limit 40 -f csv -o out --force")
    options = {name: file["options"] for name, file in record.summary(Path("out")).items()}
    assert options == {"train.csv": {"limit": 40}, "test.csv": {}}


@pytest.mark.parametrize("format", FOLDER_FORMATS)
def test_force_replaces_a_whole_dataset_and_keeps_other_files(cli, format):
    mine = {"notes.txt": b"mine", "train/notes.txt": b"mine", "results.csv": b"1,2", "plots/test.png": b"mine"}
    np.savez("old.npz", x_train=X, y_train=Y, x_test=X[:5], y_test=Y[:5])
    np.savez("new.npz", x_train=~X, y_train=Y, x_test=~X[:5], y_test=Y[:5])
    lay("out", mine)
    cli(f"convert old.npz -f {format} -o out")
    cli(f"convert new.npz -f {format} -o out --force")
    cli(f"convert new.npz -f {format} -o fresh")
    assert tree("out") == tree("fresh") | mine


def test_a_split_is_never_there_twice_or_half_replaced(cli):
    cli("convert mnist-sample -f idx -o out")
    refused("mnist-sample -f idx --no-compress", ".gz")
    os.rename("out", "idx")
    cli(f"convert {TEST} --classes 0,1 -f png -o out")
    refused(f"{TEST} --classes 2,3 -f png", ".png")
    refused(f"{TEST} --classes 0,1 --limit 9 -f png", ".png")  # each new file is there already


@pytest.mark.parametrize("format", FOLDER_FORMATS)
def test_a_folder_with_no_record(cli, format):
    cli(f"convert {TEST} --limit 30 -f {format} -o out")
    written = tree("out")
    os.remove(f"out/{RECORD}")
    refused(f"{TRAIN} --limit 30 -f {format}", "out", Kind.LOCAL)
    cli(f"convert {TEST} --limit 30 -f {format} -o out")
    assert tree("out") == written
    os.remove(f"out/{RECORD}")
    assert "warning" in cli(f"convert {TRAIN} --limit 30 -f {format} -o out --force").err
    assert {file["split"] for file in record.summary(Path("out")).values()} == {"train"}


@pytest.mark.parametrize("format", ["csv", "png"])
def test_the_entry_of_a_changed_file_counts_as_absent(cli, format):
    cli(f"convert {TEST} --limit 30 -f {format} -o out")
    name, data = tree("out").popitem()
    lay("out", {name: flip(data, len(data) - 2)})
    assert record.summary(Path("out")) == {}
    refused(f"{TRAIN} --pad 2 -f {format}", "test", Kind.LOCAL)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:50],
        lambda text: "[]",
        lambda text: "[" * 100_000,
        lambda text: text.replace('"version": 1', '"version": 2'),
        lambda text: text.replace('"taken": "-1"', '"taken": "all"'),
        lambda text: text.replace('"chosen": null', '"chosen": [1]'),
    ],
)
def test_a_damaged_record_counts_as_none_and_never_stops_reading(cli, damage):
    cli(f"convert {TRAIN} -f csv -o out")
    good = tree("out")
    lay("out", {RECORD: damage(good[RECORD].decode())})
    assert not cli("stats out -q").err
    refused(f"{TEST} -f csv", "train.csv", Kind.LOCAL)
    cli(f"convert {TRAIN} -f csv -o out")
    assert tree("out") == good


def test_every_official_idx_name_is_known():
    files = [file for dataset in catalog.listed() if dataset.is_idx for file in dataset.files]
    parts = parts_in(Path(lay("out", {file.unpacked_name: "" for file in files})))
    for file in files:
        [(split, role)] = file.slots
        assert parts[file.unpacked_name] == ("idx", split, (role,))


def test_a_single_file_has_no_record_and_no_neighbours(cli):
    cli(f"convert {TEST} -o out/test.csv")
    cli(f"convert {TRAIN} -o out/train.csv")
    cli(f"convert {TRAIN} --scale unit -o out/train.csv --force")
    assert tree("out").keys() == {"train.csv", "test.csv"}


def test_the_record_says_how_a_file_was_made_and_nothing_about_this_machine(cli, serve, tmp_path):
    np.savez("mine.npz", x_test=X.reshape(20, 784), y_test=Y)
    cli(f"convert {TRAIN} -f csv -o out --mirror", serve().url.replace("//", "//user:secret@"))
    cli("convert --image-shape 28x28 --shuffle --seed 3 -f csv -o out", tmp_path / "mine.npz")
    options = {"shuffle": True, "seed": 3, "image_shape": [28, 28]}
    summary = record.summary(Path("out"))
    assert summary == {
        "train.csv": {"split": "train", "source": "mnist-sample", "options": {}},
        "test.csv": {"split": "test", "source": "mine.npz", "options": options},
    }
    assert "mine.npz, with shuffle=true seed=3" in next(record.lines(summary))
    assert cli("inspect out --json").json["record"] == summary
    text = tree("out")[RECORD].decode()
    assert not [word for word in (tmp_path.name, "secret", "127.0.0.1") if word in text]


def test_a_run_waits_for_the_run_that_is_adding_to_the_folder(cli):
    cli(f"convert {TRAIN} --scale unit -f npy -o other")
    os.mkdir("out")
    command = [sys.executable, "-m", "mnistctl", *f"convert {TEST} -f npy -o out".split()]
    with staging.locked(Path("out")):
        waiting = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        while waiting.poll() is None and not list(Path("out").glob(".*/new/y_test.npy")):
            time.sleep(0.02)
        with pytest.raises(subprocess.TimeoutExpired):
            waiting.wait(0.5)
        lay("out", tree("other"))
    assert waiting.wait() == 4 and tree("out") == tree("other")


def test_runs_at_the_same_time_all_get_their_entries(cli):
    cli("convert mnist-sample --val 100 -f npy -o together")
    command = [sys.executable, "-m", "mnistctl", *"convert mnist-sample --val 100 -q -f npy -o out --split".split()]
    runs = [subprocess.Popen([*command, split]) for split in ("train", "val", "test")]
    assert [run.wait() for run in runs] == [0, 0, 0] and tree("out") == tree("together")


def test_two_sources_with_equal_labels_are_told_apart(cli):
    for name, images in (("a", X[:10]), ("b", X[10:])):
        np.savez(name, x_train=images, y_train=[0, 1] * 5)
    cli("convert a.npz -f npy -o out")
    assert "different sources" in cli("convert b.npz --val 2 --split val -f npy -o out", code=4).err
    cli("convert b.npz --val 2 --split val -f npy -o out --force")
