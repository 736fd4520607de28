"""Nothing in a folder that looks like data is lost without a word."""

import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import X, Y, lay, same, zip_bytes
from PIL import Image

import mnistctl

FLAT = X.reshape(20, -1)
PIXELS = [f"pixel{i}" for i in range(784)]


def table(header, *columns):
    return "".join(",".join(map(str, row)) + "\n" for row in [header, *np.column_stack(columns)])


LABELLED = table(["label", *PIXELS], Y, FLAT)


@pytest.mark.parametrize("train", [{"train.csv.zip": zip_bytes({"train.csv": LABELLED})}, {"train.txt": LABELLED}])
def test_a_split_in_another_form_than_its_neighbour(converted, train):
    found = converted(lay("d", train | {"test.csv": LABELLED}))
    same(found["x_train"], X)
    same(found["x_test"], X)


def test_labels_under_the_header_that_pandas_gives_them(converted):
    found = converted(lay("d", {"X_train.csv": table(range(784), FLAT), "y_train.csv": table([0], Y)}))
    same(found["y_train"], Y)


def test_kaggles_unlabelled_test_file_is_not_in_the_way(converted):
    lay("d", {"train.csv": LABELLED, "test.csv": table(PIXELS, FLAT)})
    assert converted("d --label-column label").keys() == {"x_train", "y_train", "x_test"}
    same(mnistctl.load("d", classes="1,7")[1], Y[np.isin(Y, [1, 7])])


def test_short_names_are_known_and_unknown_ones_are_named(cli, converted):
    np.savez("a.npz", Xtr=X, Ytr=Y, teX=X, test_t=Y)
    assert converted("a.npz").keys() == {"x_train", "y_train", "x_test", "y_test"}
    np.savez("b.npz", images=X, ziffern=Y)
    assert "warning: passed over b.npz:ziffern" in cli("stats b.npz").err


def test_a_class_may_be_called_train(converted):
    for split in ("train", "test"):
        for number, name in enumerate(("bus", "car", "train")):
            os.makedirs(f"d/{split}/{name}")
            Image.fromarray(X[number]).save(f"d/{split}/{name}/a.png")
    found = converted("d")
    assert found["y_train"].tolist() == found["y_test"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("images", [X, FLAT])
def test_parquet_with_lists_of_pixels(cli, converted, images):
    pq.write_table(pa.table({"image": images.tolist(), "label": Y}), "a.parquet")
    same(converted("a.parquet")["x_data"], X.astype("int64"))
    pq.write_table(pa.table({"image": [images[0].tolist(), images[0, 1:].tolist()]}), "b.parquet")
    assert "one shape" in cli("stats b.parquet", code=1).err
