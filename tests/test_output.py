"""Output is whole, and a folder never holds parts of two runs that do not belong together."""

import os
import shutil
import stat
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from helpers import ARRAYS, X, Y, lay, same, tree

from mnistctl.errors import LocalError
from mnistctl.files.output import Output
from mnistctl.formats import FORMATS

FOLDER_FORMATS = [name for name, known in FORMATS.items() if known.file_per_split]
posix = pytest.mark.skipif(os.name == "nt", reason="POSIX modes")


@pytest.fixture
def refused(cli):
    """Run a convert command that must be refused in spite of --force, and must leave `out` as it was."""

    def call(command):
        before = tree("out")
        said = cli(f"convert {command} --force", code=4).err
        assert tree("out") == before
        return said

    return call


@pytest.mark.parametrize("format", ["npy", "idx"])
def test_old_labels_never_stay_beside_new_images(cli, refused, format):
    np.savez("old.npz", x_train=X, y_train=Y)
    np.savez("new.npz", x_train=X[::-1])
    cli(f"convert old.npz -f {format} -o out")
    assert "not part of this output" in refused(f"new.npz -f {format} -o out")


@pytest.mark.parametrize("format", FOLDER_FORMATS)
def test_one_split_is_not_replaced_beside_the_others(cli, refused, format):
    cli(f"convert mnist-sample --limit 30 -f {format} -o out")
    change = "--scale standard --limit 30" if format in ("npy", "csv", "idx") else "--limit 40"
    said = refused(f"mnist-sample --split train {change} -f {format} -o out")
    assert "t10k" in said or "test" in said


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet"])
def test_a_single_train_file_is_not_replaced_beside_its_val(cli, refused, suffix):
    for split in ("train", "val"):
        cli(f"convert mnist-sample --val 100 --split {split} -o out/{split}.{suffix}")
    assert f"val.{suffix}" in refused(f"mnist-sample --split train -o out/train.{suffix}")


def test_a_part_is_never_there_twice(cli, refused):
    cli("convert mnist-sample -f idx -o out")
    assert ".gz" in refused("mnist-sample --limit 50 -f idx --no-compress -o out")
    cli("convert mnist-sample --split test -o out/test.csv")
    assert "test.csv" in refused("mnist-sample --split test --limit 50 -o out/test.csv.gz")


def test_old_class_folders_never_stay_beside_new_ones(cli, refused):
    cli("convert mnist-sample --split test --classes 0,1 -f png -o out")
    assert "not part of this output" in refused("mnist-sample --split test --classes 2,3 -f png -o out")


@pytest.mark.parametrize("format", FOLDER_FORMATS)
def test_splits_that_belong_together_may_come_one_at_a_time(cli, format):
    convert = f"convert mnist-sample --val 100 -f {format}"
    cli(f"{convert} -o together")
    for split in ("test", "val", "train", "test"):
        cli(f"{convert} --split {split} -o apart")
    assert tree("apart") == tree("together")


@pytest.mark.parametrize("format", ["npy", "csv", "idx"])
@pytest.mark.parametrize("first", ["", "--scale unit"])
def test_a_split_is_not_added_beside_one_on_another_scale(cli, refused, format, first):
    cli(f"convert mnist-sample --split test {first} -f {format} -o out")
    assert "standardised" in refused(f"mnist-sample --split train --scale standard -f {format} -o out")


@pytest.mark.parametrize("format", FOLDER_FORMATS)
def test_a_val_is_not_added_beside_the_train_that_holds_it(cli, refused, format):
    cli(f"convert mnist-sample --split train -f {format} -o out")
    assert "100 of the 100 validation images" in refused(f"mnist-sample --val 100 --split val -f {format} -o out")


def test_a_single_train_file_is_not_added_beside_a_val_that_it_holds(cli, refused):
    cli("convert mnist-sample --val 100 --split val -o out/val.csv")
    assert "val.csv does not belong" in refused("mnist-sample --split train -o out/train.csv")


def test_parts_of_other_datasets_are_not_added(cli, refused):
    np.savez("images.npz", x_train=X)
    np.savez("labels.npz", y_train=Y[:15])
    np.savez("smaller.npz", x_test=X[:, 4:, 4:])
    cli("convert images.npz -f npy -o out")
    assert "20 items, not 15" in refused("labels.npz -f npy -o out")
    assert "shape" in refused("smaller.npz -f npy -o out")
    np.savez("pets.npz", x_train=X[:2], y_train=["cat", "dog"])
    np.savez("birds.npz", x_test=X[:2], y_test=["hen", "owl"])
    cli("convert pets.npz -f parquet -o out")
    assert "other classes" in refused("birds.npz -f parquet -o out")


def test_a_file_that_only_has_the_name_of_a_part_stops_nothing(cli):
    lay("out", {"test.csv": "name,score\nfirst,0.9\n"})
    cli("convert mnist-sample --split train -o out/train.csv")
    assert tree("out").keys() == {"train.csv", "test.csv"}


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


def test_a_data_file_has_nothing_to_do_with_a_train_file_beside_it(cli):
    lay("out", {"train.csv": "mine", "data.csv": "old"})
    cli("convert mnist-sample --split test -o out/data.csv --force")
    assert tree("out")["train.csv"] == b"mine" and tree("out")["data.csv"].startswith(b"label,")


def test_a_failed_rename_undoes_the_others():
    lay("out", {"a": "old", "b/c": "old"})
    with pytest.raises(OSError), pytest.MonkeyPatch.context() as patch, Output("out", force=True).folder() as stage:
        lay(stage, {"a": "new", "added": "new", "b/c": "new"})
        patch.setattr(os, "replace", partial(replace_unless_named_c, os.replace))
    assert tree("out") == {"a": b"old", "b/c": b"old"}


def replace_unless_named_c(replace, source, target):
    if Path(source).name == "c":  # as Windows does for a file that another program has open
        raise PermissionError(13, "in use", str(source))
    replace(source, target)


@posix
def test_a_replaced_file_keeps_its_mode(cli):
    for path in ("a.npz", "out/x_test.npy"):
        lay(".", {path: "old"})
        os.chmod(path, 0o600)
    cli("convert mnist-sample -o a.npz --force")
    cli("convert mnist-sample -f npy -o out --force")
    same(np.load("out/x_test.npy"), ARRAYS["x_test"])
    assert [stat.S_IMODE(os.stat(path).st_mode) for path in ("a.npz", "out/x_test.npy")] == [0o600, 0o600]


@posix
def test_output_is_private_until_it_is_whole_and_then_has_the_usual_mode():
    os.mkdir("usual")
    with Output("out").folder() as stage:
        assert stat.S_IMODE(stage.parent.stat().st_mode) == 0o700
    assert os.stat("out").st_mode == os.stat("usual").st_mode


def test_a_stage_from_another_machine_is_left_for_a_day(cli):
    young, old, unsigned = (f".mnistctl-{digit * 12}.tmp" for digit in "012")
    lay(".", {f"{young}/lock": "elsewhere\n", f"{old}/lock": "elsewhere\n", f"{unsigned}/a.npz": ""})
    lay(".mnistctl-notes.tmp", {"mine": ""})
    for folder in (old, unsigned, ".mnistctl-notes.tmp"):
        os.utime(folder, (0, 0))
    cli("convert mnist-sample -o a.npz")
    assert set(os.listdir()) == {young, ".mnistctl-notes.tmp", "a.npz", "root"}


@posix
def test_what_is_left_of_a_removed_stage_is_not_committed():
    with pytest.raises(LocalError, match="was removed"), Output("out").folder() as stage:
        shutil.rmtree(stage.parent)
        lay(stage, {"the-second-half": ""})
    assert not os.path.exists("out")


def test_a_writer_that_seeks_can_write_to_a_pipe(capfdbinary):
    with Output("-").file() as path:
        path.write_bytes(b"whole")
    assert capfdbinary.readouterr().out == b"whole"
