"""Nothing in a folder that looks like data is lost without a word."""

import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import X, Y, lay, npy_bytes, same, zip_bytes
from PIL import Image
from questions import refusal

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
    assert refusal("b.npz").answers[0].sources == ("b.npz:images", "b.npz:ziffern")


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
    assert "b.parquet" in refusal("b.parquet").message


def pictures(folder, name="{label}/{index}.png"):
    for index, (image, label) in enumerate(zip(X, Y, strict=True)):
        path = os.path.join(folder, name.format(index=index, label=label))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        Image.fromarray(image).save(path)


@pytest.mark.parametrize("beside", [{"class_weights.npy": npy_bytes(np.ones(10))}, {"labels.csv": "label\n0\n1\n"}])
def test_pictures_are_read_though_a_small_array_is_beside_them(converted, beside):
    pictures("d/train")
    found = converted(lay("d", beside))
    assert found.keys() == {"x_train", "y_train"}
    same(found["x_train"], X)
    same(found["y_train"], Y)


@pytest.mark.parametrize("options", ["", "--split test"])
def test_pictures_supply_a_split_that_the_files_lack(converted, options):
    pictures("d/test")
    same(converted(f"{lay('d', {'train.csv': LABELLED})} {options}")["x_test"], X)


def test_figures_are_not_mentioned_and_nor_are_pictures_that_repeat_a_table(cli):
    os.makedirs(lay("d", {"train.csv": LABELLED}) + "/test")
    Image.new("RGB", (90, 60)).save("d/test/loss.png")
    pictures("d/train")
    result = cli("stats d --json -q")
    assert list(result.json["splits"]) == ["train"] and not result.err


@pytest.mark.parametrize("name", ["labels.csv", "metadata.csv"])
def test_a_list_of_pictures_is_never_paired_by_position(converted, name):
    pictures("d/images", "{index}.png")
    lay("d", {name: table(["file", "label"], [f"{i}.png" for i in range(20)][::-1], Y[::-1])})
    found = converted("d")
    same(found["x_data"], X)
    same(found["y_data"], Y)


def test_two_folders_of_pictures_for_one_split_are_not_merged(cli, converted):
    pictures("d/trainingSet/trainingSet")
    same(converted("d")["x_train"], X)
    pictures("d/trainingSample/trainingSample")
    os.remove("d/trainingSample/trainingSample/7/0.png")
    said = cli("stats d", code=1).err
    assert "trainingSet" in said and "trainingSample" in said


def test_numbered_pictures_keep_their_order(converted):
    pictures("test", "img_{index}.png")
    same(converted("test")["x_test"], X)


def test_images_under_any_name_go_with_their_labels(converted):
    np.savez("a.npz", train_digits=X, train_labels=Y, mean=X[:1])
    same(converted("a.npz")["x_train"], X)
    same(converted(lay("d", {"digits.npy": npy_bytes(X), "labels.npy": npy_bytes(Y)}))["x_data"], X)


@pytest.mark.parametrize("source", ["train.npy", "train.parquet"])
@pytest.mark.parametrize(("end", "joined"), [("first", np.c_[Y, FLAT]), ("last", np.c_[FLAT, Y])])
def test_an_array_with_its_labels_joined_on(cli, source, end, joined):
    np.save("train.npy", joined)
    pq.write_table(pa.table({str(i): column for i, column in enumerate(joined.T)}), "train.parquet")
    for options in ({}, {"label_column": end}):
        images, labels = mnistctl.load(source, **options)
        same(images, X)
        assert labels.tolist() == Y.tolist()
    assert "its values look like labels" in cli(f"stats {source}").err


@pytest.mark.parametrize("header", [range(10), np.eye(10, dtype=int)[Y[0]]], ids=["header", "none"])
def test_one_hot_labels_in_a_file_of_their_own(converted, header):
    hot = np.eye(10, dtype=int)[Y[len(set(header)) == 2 :]]
    same(converted(lay("d", {"X.csv": table(PIXELS, FLAT), "y.csv": table(header, hot)}))["y_data"], Y)


def test_data_in_a_form_that_is_not_read_is_named(cli):
    lay("d", {"train.csv": LABELLED, "test.tfrecord": b"\x80\0" + bytes(9)})
    assert "test.tfrecord: a TFRecord file" in cli("stats d -q").err


def test_an_npz_beside_other_data_is_read_only_if_it_names_images_or_labels(converted):
    lay("d", {"train.csv": LABELLED})
    np.savez("d/model.npz", weights=np.ones((10, 784)), bias=np.ones(10))
    assert converted("d").keys() == {"x_train", "y_train"}
    np.savez("d/more.npz", test_digits=X, test_labels=Y)
    same(converted("d")["x_test"], X)


def test_weights_beside_unlabelled_pictures_are_not_taken_for_labels(converted):
    pictures("d/test", "{index}.png")
    assert converted(lay("d", {"class_weights.npy": npy_bytes(np.ones(10))})).keys() == {"x_test"}
