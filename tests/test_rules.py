"""Names, rules and fates, on items that have no file behind them."""

import numpy as np
import pytest
from questions import X, Y

from mnistctl.data import Rows
from mnistctl.files.entry import Entry
from mnistctl.formats import ReadOptions
from mnistctl.source.claims import Basis, Layout
from mnistctl.source.inventory import Inventory
from mnistctl.source.inventory.items import ArrayItem, ImageFile, Naming
from mnistctl.source.resolve import decide, folders, names, rules


def item(path, array, **more):
    rows = array if isinstance(array, Rows) else Rows.of(array)
    return ArrayItem(address=path, path=tuple(path.split("/")), rows=rows, **more)


@pytest.mark.parametrize(
    ("path", "split", "role", "is_conventional"),
    [
        ("t10k-images.idx3-ubyte (1).gz", "test", "images", True),
        ("XTrain", "train", "images", True),
        ("teY", "test", "labels", True),
        ("t_train", "train", "labels", True),
        ("trainingSet", "train", "", True),
        ("train_labels.npz/arr_0", "train", "labels", True),
        ("labels.npz/x_train", "train", "images", True),
        ("images/val", "val", "images", True),
        ("test/train_image_labels.csv", "train", "labels", True),
        ("mnist.t", "test", "", True),
        ("data_batch_3/data", "train", "", True),
        ("测试集", "test", "", True),
        ("x_train_28x28_small.npy", "train", "images", False),
        ("train_test_data", "", "", True),
        ("text_value_latest", "", "", False),
    ],
)
def test_what_a_path_says(path, split, role, is_conventional):
    meaning = names.meaning_of(tuple(path.split("/")))
    assert (meaning.split, meaning.role, meaning.is_conventional) == (split, role, is_conventional)


@pytest.mark.parametrize(
    ("path", "array", "role", "basis"),
    [
        ("x_test", X, "images", Basis.NAME),
        ("predictions/x_test", X, "images", Basis.NAME),
        ("x_test_small", X, "images", Basis.GUESS),
        ("w_data", X, "images", Basis.GUESS),
        ("masks/train", X, "images", Basis.SHAPE),
        ("train_classes", Y, "labels", Basis.GUESS),
        ("arr_1", Y, "labels", Basis.GUESS),
        ("remarks", Y, "labels", Basis.SHAPE),
        ("cluster_labels", Y, "labels", Basis.SHAPE),
        ("y_test_pred", Y, "", Basis.SHAPE),
    ],
)
def test_the_claim_that_a_name_and_a_shape_make(path, array, role, basis):
    assert rules.find(item(path, array))[:2] == (role, basis)


def test_an_address_overrules_a_name():
    assert rules.find(item("pred", Y, naming=Naming.ADDRESSED))[:2] == ("labels", Basis.DECLARATION)


def fates(*items):
    layout = decide("source", ["source"], Inventory([]), list(items), ReadOptions())
    return [layout.verdicts[own].fate for own in items], len(layout.problems)


@pytest.mark.parametrize(
    ("path", "array", "fate", "problems"),
    [
        ("backup", X, "copy", 0),
        ("weights", ~X, "unexplained", 0),
        ("train_mask", ~X, "unexplained", 0),
        ("test_mask", ~X, "unexplained", 1),
        ("train_writer", Y[::-1], "unexplained", 0),
        ("results", Y[::-1], "unexplained", 0),
        ("predictions/y_train", Y[::-1], "unrelated", 0),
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


def unread(path, shape):
    return item(path, Rows(shape, "uint8", lambda: pytest.fail(f"{path} was read")))


def test_a_tidy_source_is_resolved_without_reading_it():
    assert fates(unread("x_train", (9, 28, 28)), unread("y_train", (9,))) == (["used", "used"], 0)


def test_of_many_rivals_only_the_first_few_are_read():
    rivals = [item(f"x_{n}", X + n) for n in range(4)] + [unread(f"x_{n}", X.shape) for n in range(4, 99)]
    assert fates(*rivals)[1] == 1


def test_a_layout_cannot_be_built_with_an_item_that_has_no_fate():
    with pytest.raises(AssertionError, match="no fate"):
        Layout(Inventory([]), [item("x", X)], {}, {})


CLEAR = [(100, 784), (784, 784), (99, 196), (28, 28, 28), (40, 28, 28), (32, 32, 32, 3), (50, 28, 20)]
UNCLEAR = [(784, 100), (1024, 100), (400, 5000), (28, 28, 40), (112, 92, 400), (32, 32, 3, 99)]


@pytest.mark.parametrize("shape", CLEAR + UNCLEAR)
def test_when_the_item_axis_is_asked(shape):
    assert fates(item("x", np.ones(shape, "uint8")))[1] == (shape in UNCLEAR)


@pytest.mark.parametrize(
    ("paths", "sets"),
    [
        ("cat dog", {"": ["cat", "dog"]}),
        ("apple fig input samples", {"": ["apple", "fig", "input", "samples"]}),
        ("bus car train", {"": ["bus", "car", "train"]}),
        ("train test extra", {"train": None, "test": None, "extra": None}),
        ("train/0 train/1 figures", {"train": ["0", "1"], "figures": None}),
        ("mnist/0 mnist/1 usps/0 usps/1", {"mnist": ["0", "1"], "usps": ["0", "1"]}),
        ("1/0 1/1 2/0 2/1", {"1": ["0", "1"], "2": ["0", "1"]}),
        ("photos", {"photos": None}),
    ],
)
def test_which_folders_are_classes(paths, sets):
    entries = [Entry(f"{folder}/a.png", f"{folder}/a.png", 1, None) for folder in paths.split()]
    found = folders.divide([ImageFile(entry, entry) for entry in entries])
    assert {"/".join(own.folder): own.classes for own in found} == sets
