"""Names, rules and fates, on items that no file is behind."""

import numpy as np
import pytest
from helpers import X, Y

from mnistctl.data import Rows
from mnistctl.formats import ReadOptions
from mnistctl.source import names, picture_sets, rules, shapes
from mnistctl.source.item import Item, Naming
from mnistctl.source.layout import Basis, Layout
from mnistctl.source.resolve import resolve


def item(path, array, **more):
    return Item(path, tuple(path.split("/")), Rows.of(array), **more)


@pytest.mark.parametrize(
    ("path", "split", "role", "is_conventional"),
    [
        ("t10k-images.idx3-ubyte (1).gz", "test", "images", True),
        ("XTrain", "train", "images", True),
        ("teY", "test", "labels", True),
        ("t_train", "train", "labels", True),
        ("trainingSet", "train", "", True),
        ("train_labels.npz/arr_0", "train", "labels", True),
        ("images/val", "val", "images", True),
        ("test/train_image_labels.csv", "train", "labels", True),
        ("mnist.t", "test", "", True),
        ("x_train_28x28_small.npy", "train", "images", False),
        ("train_test_data", "", "", True),
        ("text_value_latest", "", "", False),
    ],
)
def test_what_a_path_says(path, split, role, is_conventional):
    meaning = names.meaning_of(path.split("/"))
    assert (meaning.split, meaning.role, meaning.is_conventional) == (split, role, is_conventional)


@pytest.mark.parametrize(
    ("path", "array", "claimed"),
    [
        ("x_test", X, ("test", "images", Basis.NAME)),
        ("x_test_small", X, ("test", "images", Basis.GUESS)),
        ("drawings", X, ("data", "images", Basis.GUESS)),
        ("train_classes", Y, ("train", "labels", Basis.GUESS)),
        ("arr_1", Y, ("data", "labels", Basis.GUESS)),
        ("writer", Y, None),
        ("y_test_pred", Y, None),
        ("predictions/y_test", Y, None),
        ("masks/train", X, None),
        ("cluster_labels", Y, None),
        ("weights", X, None),
        ("x_test", Y, None),
    ],
)
def test_the_claim_that_a_name_and_a_shape_make(path, array, claimed):
    claim = rules.claim(item(path, array))
    assert (claim and (*claim.slot, claim.basis)) == claimed


def test_an_address_overrules_a_name():
    assert rules.claim(item("pred", Y, naming=Naming.ADDRESSED)).basis is Basis.DECLARATION


def fates(*items):
    layout = resolve("source", items, ReadOptions())
    return [layout.verdicts[own].fate for own in items], len(layout.problems)


@pytest.mark.parametrize(
    ("path", "array", "fate", "problems"),
    [
        ("backup", X, "copy", 0),
        ("train_mask", ~X, "unexplained", 0),
        ("test_mask", ~X, "unexplained", 1),
        ("train_writer", Y[::-1], "unexplained", 0),
        ("train_times", Y / 7, "unrelated", 0),
        ("palette", np.arange(5), "unrelated", 0),
        ("grid", np.ones((9, 100)), "unrelated", 0),
        ("test_grid", np.ones((9, 100)), "unexplained", 0),
        ("old/y_train", Y[::-1], "unexplained", 0),
        ("train_labels", Y[::-1], "unexplained", 1),
    ],
)
def test_the_fate_of_an_array_beside_named_data(path, array, fate, problems):
    assert fates(item("x_train", X), item("y_train", Y), item(path, array)) == (["used", "used", fate], problems)


def test_an_item_that_fits_stops_a_guess_but_not_a_name():
    assert fates(item("x", X), item("classes", Y), item("writer", Y[::-1]))[1] == 1
    assert fates(item("x", X), item("labels", Y), item("writer", Y[::-1]))[1] == 0


def test_a_tidy_source_is_resolved_without_reading_it():
    def unread(path, shape):
        return Item(path, (path,), Rows(shape, "uint8", lambda: pytest.fail(f"{path} was read")))

    assert fates(unread("x_train", (9, 28, 28)), unread("y_train", (9,))) == (["used", "used"], 0)


def test_a_layout_cannot_be_built_with_an_item_that_has_no_fate():
    with pytest.raises(AssertionError, match="no fate"):
        Layout([item("x", X)], {}, {})


@pytest.mark.parametrize(
    ("shape", "is_unclear"),
    [
        *[
            (shape, False)
            for shape in [(100, 784), (784, 784), (10000, 196), (28, 28, 28), (40, 28, 28), (32, 32, 32, 3)]
        ],
        *[
            (shape, True)
            for shape in [(784, 100), (784, 256), (400, 5000), (28, 28, 40), (256, 1100, 10), (32, 32, 3, 99)]
        ],
    ],
)
def test_when_the_item_axis_is_unclear(shape, is_unclear):
    assert shapes.item_axis_is_unclear(shape) == is_unclear


@pytest.mark.parametrize(
    ("folders", "sets"),
    [
        ("cat dog", {"": ["cat", "dog"]}),
        ("bus car train", {"": ["bus", "car", "train"]}),
        ("train test extra", {"train": None, "test": None, "extra": None}),
        ("train/0 train/1 figures", {"train": ["0", "1"], "figures": None}),
        ("images masks", {"images": None, "masks": None}),
        ("mnist/0 mnist/1 usps/0 usps/1", {"mnist": ["0", "1"], "usps": ["0", "1"]}),
        ("1/0 1/1 2/0 2/1", {"1": ["0", "1"], "2": ["0", "1"]}),
        ("photos", {"photos": None}),
    ],
)
def test_which_folders_are_classes(folders, sets):
    paths = [(*folder.split("/"), "a.png") for folder in folders.split()]
    assert {"/".join(own.folder): own.classes for own in picture_sets.divide(paths)} == sets
