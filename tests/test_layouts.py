"""Layouts that invite a silent misread. Each is read rightly, or stops with its cause."""

import gzip
import os
import pickle
import struct
import warnings
from pathlib import Path

import h5py
import numpy as np
import pytest
from forms import (
    PIXELS,
    arff,
    csv,
    flat,
    hdf5,
    hugging_face,
    labelled_csv,
    libsvm,
    mat,
    mat_7_3,
    npz,
    parquet,
    picture,
    pictures,
)
from helpers import ARRAYS, IMAGES, LABELS, idx_bytes, lay, same, tar_bytes, zip_bytes
from helpers import npy_bytes as npy

import mnistctl

X, Y = ARRAYS["x_test"][:40], ARRAYS["y_test"][:40]
A, a, B, b = X[:30], Y[:30], X[30:], Y[30:]
MIXED = np.random.RandomState(0).permutation(40)
IDS = np.arange(1000, 1040)
FILES = [f"{index}.png" for index in range(40)]
DATA, TRAIN, BOTH = {"data": (X, Y)}, {"train": (X, Y)}, {"train": (A, a), "test": (B, b)}
COLOUR = np.stack([X, X // 2, X // 3], axis=-1)
FIGURE = picture(np.zeros((90, 120, 3), "uint8"))
PIXEL_COLUMNS = dict(zip(PIXELS, flat(X).T, strict=True))

# Each row is the files, the right result, and what the warnings must name.
READ = {
    "test under other names": ({"d.npz": npz(x_train=A, y_train=a, test_digits=B, test_classes=b)}, BOTH),
    "metadata columns": ({"d.parquet": parquet({"writer": Y[::-1], **PIXEL_COLUMNS, "label": Y})}, DATA, "writer"),
    "metadata with gaps": ({"d.csv": csv(["label", *PIXELS, "note"], Y, flat(X), ["", "ok"] * 20)}, DATA),
    "a mask before the image": (
        {"d.parquet": parquet({"mask": [picture(~x) for x in X], "image": list(map(picture, X)), "label": Y})},
        DATA,
        "mask",
    ),
    "a folder of masks": (
        pictures(X, Y, "images/{label}/{index}.png") | pictures(~X, Y, "masks/{label}/{index}.png"),
        DATA,
        "masks",
    ),
    "one-hot of 255": ({"d.npz": npz(x=X, y=255 * np.eye(8, dtype="uint8")[Y % 8])}, {"data": (X, Y % 8)}),
    "one-hot of -1, by column": ({"d.mat": mat(x=X, y=2 * np.eye(10)[Y].T - 1)}, DATA),
    "one-hot with no header": ({"d.data": csv(None, flat(X), np.eye(10, dtype=int)[Y], separator=" ")}, DATA),
    "ids in another order": (
        {
            "train_images.csv": csv(["id", *PIXELS], IDS, flat(X)),
            "train_labels.csv": csv(["id", "label"], IDS[MIXED], Y[MIXED]),
        },
        TRAIN,
    ),
    "a pandas index in another order": (
        {"X.csv": csv(["", *range(784)], range(40), flat(X)), "y.csv": csv(["", "0"], MIXED, Y[MIXED])},
        DATA,
    ),
    "a column of splits": (
        {"d.csv": csv(["split", "label", *PIXELS], ["train"] * 30 + ["test"] * 10, Y, flat(X))},
        BOTH,
    ),
    "a flag for the split": (
        {"d.parquet": parquet({"is_train": np.arange(40) < 30, **PIXEL_COLUMNS, "label": Y})},
        BOTH,
    ),
    "a column of predictions": ({"d.csv": csv(["predicted_label", "label", *PIXELS], Y[::-1], Y, flat(X))}, DATA),
    "words beside their numbers": (
        {"d.csv": csv(["label_name", "label", *PIXELS], [f"c{9 - y}" for y in Y], Y, flat(X))},
        DATA,
    ),
    "few test pictures": ({"train.csv": labelled_csv(A, a)} | pictures(B, b, "test/{label}/{index}.png"), BOTH),
    "unlabelled pictures under outputs": (
        {"train.csv": labelled_csv(A, a)} | pictures(B, b, "outputs/test/{index}.png"),
        {"train": (A, a), "test": (B, None)},
    ),
    "linked labels": (
        {"d.h5": hdf5({"x_train": X, "y_train": Y, "x_test": ~X, "y_test": h5py.SoftLink("/y_train")})},
        {"train": (X, Y), "test": (~X, Y)},
    ),
    "a logo beside a table": (
        {"logo.png": FIGURE, "a.png": FIGURE, "mnist.txt": csv(None, Y, flat(X), separator=" ")},
        DATA,
    ),
    "results beside the data": (
        {"data/d.npz": npz(x_train=X, y_train=Y), "errors.csv": csv(None, np.arange(2100).reshape(21, 100) / 7)},
        TRAIN,
    ),
    "samples beside the data": ({"d.npz": npz(x_train=X, y_train=Y), "drawn.npy": npy(~B)}, TRAIN, "drawn.npy"),
    "a label in the file's name": (pictures(X, Y, "test/id_{index}_label_{label}.png"), {"test": (X, Y)}),
    "a list of labels": (
        pictures(X, Y, "images/{index}.png")
        | {"labels.csv": csv(["filename", "label"], np.array(FILES)[MIXED], Y[MIXED])},
        DATA,
    ),
    "a list of labels under a title": (
        pictures(X, Y, "images/{index}.png") | {"labels.csv": "sep=,\nExport,\n" + csv(["file", "label"], FILES, Y)},
        DATA,
    ),
    "a list of labels with one semicolon": (
        pictures(X, Y, "images/{index}.png") | {"labels.csv": csv(["file", "label", "seen; by"], FILES, Y, FILES)},
        DATA,
    ),
    "a list of ids": (
        pictures(X, Y, "train/{index:03}.png") | {"trainLabels.csv": csv(["id", "label"], MIXED, Y[MIXED])},
        TRAIN,
    ),
    "a list for each split": (
        pictures(X, Y, "img/{index}.png")
        | {"train.txt": csv(None, [f"img/{f}" for f in FILES[:30]], a, separator=" ")}
        | {"test.txt": csv(None, [f"img/{f}" for f in FILES[30:]], b, separator=" ")},
        BOTH,
    ),
    "a list that leaves one out": (
        pictures(X, Y, "img/{index}.png") | {"labels.csv": csv(["file", "label"], FILES[:-1], Y[:-1])},
        {"data": (X[:-1], Y[:-1])},
        "img:pictures",
    ),
    "splits in extensions": (
        {"digits.tra": csv(None, flat(A), a), "digits.tes": csv(None, flat(B), b)}
        | {"slides.pptx": zip_bytes({"[Content_Types].xml": "", **pictures(X, Y)})}
        | {"talk": zip_bytes({"[Content_Types].xml": "", **pictures(X, Y)})},
        BOTH,
    ),
    "an image a column": ({"d.mat": mat(data=flat(X).T, label=Y[None] * 1.0)}, DATA),
    "items on the last axis": ({"d.npz": npz(XTrain=X.transpose(1, 2, 0)[:, :, None], YTrain=Y)}, TRAIN),
    "channels first": ({"d.npz": npz(x=COLOUR.transpose(0, 3, 1, 2), y=Y)}, {"data": (COLOUR, Y)}),
    "a MATLAB struct": (
        {"d.mat": mat(set={"train": {"images": A, "labels": a}, "test": {"images": B, "labels": b}})},
        BOTH,
    ),
    "MATLAB 7.3": ({"d.mat": mat_7_3(X_train=A, y_train=a, X_test=flat(B), y_test=b)}, BOTH),
    "ARFF": ({"d.arff": arff(X, Y)}, DATA),
    "ARFF after a long comment": ({"d.arff": "% about\n" * 999 + arff(X, Y)}, DATA),
    "a pickled triple": (
        {"mnist.pkl.gz": gzip.compress(pickle.dumps(((flat(X[:20]), Y[:20]), (flat(A[20:]), a[20:]), (flat(B), b))))},
        {"train": (X[:20], Y[:20]), "val": (A[20:], a[20:]), "test": (B, b)},
    ),
    "pickled lists": ({"d.p": pickle.dumps({"images": X.tolist(), "labels": list(Y), "about": "digits"})}, DATA),
    "pickled pairs": ({"train.pkl": pickle.dumps(list(zip(X, Y.tolist(), strict=True)))}, TRAIN),
    "a dictionary in an npy": ({"d.npy": npy(np.array({"x": X, "y": Y}))}, DATA),
    "shards": (
        {
            f"data/train-{n:05}-of-00011.parquet": hugging_face(x, y)
            for n, x, y in zip(range(11), np.array_split(X, 11), np.array_split(Y, 11), strict=True)
        }
        | {"README.md": "# Digits", "dataset_infos.json": '{"mnist": {"description": "digits"}}', ".gitattributes": ""},
        TRAIN,
    ),
    "parts of images and of labels": (
        {"x_part10.npy": npy(X[36:]), "y_part10.npy": npy(Y[36:])}
        | {f"{k}_part{n + 1}.npy": npy(v[4 * n : 4 * n + 4]) for n in range(9) for k, v in (("x", X), ("y", Y))},
        DATA,
    ),
    "an empty picture": (pictures(X, Y) | {"1/nothing.png": b""}, DATA, "nothing.png"),
    "grey pictures saved as colour": (pictures(X, Y) | {f"{Y[0]}/0.png": picture(X[0, :, :, None].repeat(3, 2))}, DATA),
    "predictions beside the truth": (
        {"images.npy": npy(X), "ground_truth.npy": npy(Y), "predicted_labels.npy": npy(Y[::-1])},
        DATA,
    ),
    "only predictions": ({"x_test.npy": npy(X), "y_test_pred.npy": npy(Y)}, {"test": (X, None)}),
    "labels without images": (
        {IMAGES: idx_bytes(X), LABELS: idx_bytes(Y), "train-labels-idx1-ubyte": idx_bytes(a)},
        {"test": (X, Y)},
        "train has labels and no images",
    ),
    "a Kaggle competition": (
        {"train.csv": labelled_csv(A, a), "test.csv": csv(PIXELS, flat(B))}
        | {"sample_submission.csv": csv(["ImageId", "Label"], range(1, 11), [0] * 10)},
        {"train": (A, a), "test": (B, None)},
    ),
    "a torchvision root": (
        {
            f"MNIST/raw/{n}{e}": p(idx_bytes(v))
            for n, v in ((IMAGES, X), (LABELS, Y))
            for e, p in (("", bytes), (".gz", gzip.compress))
        }
        | {"MNIST/processed/test.pt": b"\x80\2\x8a\nl\xfc\x9cF\xf9"},
        {"test": (X, Y)},
    ),
    "an archive beside what it held": (pictures(X, Y) | {"all.tar": tar_bytes(pictures(X, Y))}, DATA),
    "the names of the classes": (
        {"d.h5": hdf5({"test_set_x": X, "test_set_y": Y, "list_classes": [b"a", b"b"]})},
        {"test": (X, Y)},
    ),
    "labels for other images": (
        {
            "x_train.npy": npy(X),
            "y_train.npy": npy(Y),
            "x_train_aug.npy": npy(X[MIXED]),
            "y_train_aug.npy": npy(Y[MIXED]),
        },
        TRAIN,
        "x_train_aug.npy",
        "y_train_aug.npy",
    ),
    "a split in each class folder": (
        pictures(A, a, "{label}/train/{index}.png") | pictures(B, b, "{label}/test/{index}.png"),
        BOTH,
    ),
    "a split in each name": (
        pictures(A, a, "{label}/train_{index}.png") | pictures(B, b, "{label}/test_{index}.png"),
        BOTH,
    ),
    "masks among the pictures": (pictures(X, Y) | pictures(~X, Y, "{label}/{index}_mask.png"), DATA, "mask"),
    "samples among the classes": (pictures(X, Y) | pictures(~B, b, "samples/{index}.png"), DATA, "samples"),
    "a test folder with one dummy class": (
        pictures(A, a, "train/{label}/{index}.png") | pictures(B, b, "test/unknown/{index}.png"),
        {"train": (A, a), "test": (B, None)},
    ),
    "a file of labels for each picture": (
        pictures(X, Y, "images/{index}.png")
        | {f"labels/{index}.txt": f"{label} 0.5 0.5 1 1" for index, label in enumerate(Y)},
        {"data": (X, None)},
        "named after a picture",
    ),
    "labels as JSON lines": (
        pictures(X, Y, "train/{index}.png") | {"train/metadata.jsonl": '{"file_name": "0.png", "label": 7}'},
        {"train": (X, None)},
        "metadata.jsonl",
    ),
    "ids in two npz files": ({"images.npz": npz(x=X, ids=IDS), "labels.npz": npz(y=Y[MIXED], ids=IDS[MIXED])}, DATA),
    "a test split that is a cube": (
        {"d.npz": npz(x_train=X.transpose(1, 2, 0), y_train=Y, x_test=X[:28].transpose(1, 2, 0), y_test=Y[:28])},
        {"train": (X, Y), "test": (X[:28], Y[:28])},
    ),
    "columns of columns": ({"d.npz": npz(x=flat(X)[..., None], y=np.eye(10)[Y][..., None])}, DATA),
    "labels in one row": ({"x.npy": npy(X), "y.csv": csv(None, Y[None])}, DATA),
    "splits in the order of the name": ({"test_train.pkl": pickle.dumps(((B, b), (A, a)))}, BOTH),
    "standardised images": (
        {"x_train.npy": npy(X), "x_test_std.npy": npy(B[:, :, ::-1])} | {"x_test.npy": npy(B)},
        {"train": (X, None), "test": (B, None)},
        "x_test_std",
    ),
    "labels that name no split": (
        {"x_train.npy": npy(A), "labels.npy": npy(a), "x_test.npy": npy(B)},
        {"train": (A, a), "test": (B, None)},
    ),
}


def check(arrays, expected):
    wanted = {
        f"{k}_{split}": v for split, pair in expected.items() for k, v in zip("xy", pair, strict=True) if v is not None
    }
    assert arrays.keys() == wanted.keys()
    for key, array in wanted.items():
        assert arrays[key].shape == array.shape and (arrays[key] == array).all(), key


def written(path="out.npz"):
    with np.load(path) as arrays:
        return dict(arrays)


@pytest.mark.parametrize("layout", READ)
def test_a_layout_is_read_and_only_what_is_unexplained_is_warned_of(cli, layout):
    files, expected, *named = READ[layout]
    said = cli("convert -q -o out.npz", lay("d", files)).err
    check(written(), expected)
    assert bool(said) == bool(named) and all(name in said for name in named), said


@pytest.mark.parametrize("layout", READ)
def test_a_layout_that_is_written_down_reads_the_same_on_another_machine(cli, layout):
    files, expected, *_ = READ[layout]
    cli("inspect -o here/acme.toml", lay("here/d", files))
    assert not cli("convert here/acme.toml -q -o out.npz").err
    check(written(), expected)
    lay("there", {"acme.toml": Path("here/acme.toml").read_bytes()})
    cli("convert there/acme.toml --mirror here -o there.npz")
    check(written("there.npz"), expected)


SIDEWAYS = flat(X.transpose(0, 2, 1))
STOPS = {
    "--axes": {"x.npy": npy(np.resize(flat(X), (100, 784)).T)},
    "--axes: hwn": {"x.npy": npy(X.transpose(1, 2, 0))},
    "--axes nwh": {"d.mat": mat(X=SIDEWAYS, y=Y)},
    "mnistctl inspect": {"d.npz": npz(a=A, b=a, c=B, d=b)},
    "byte order": {IMAGES: idx_bytes(X), LABELS: struct.pack(">2I", 0xC01, 40) + Y.astype("<i4").tobytes()},
    "--image-shape 28x28x3": {"d.csv": csv(None, Y, flat(COLOUR))},
    "--image-shape, such as 28x28": {"mnist.t": libsvm(X, Y)},
    "--encoding": {"test.csv": labelled_csv(X, np.array(list("零一二三四五六七八九"))[Y]).encode("gbk")},
    "a model or its weights": {"mnist.h5": hdf5({"dense/kernel": np.ones((100, 784))}, {"keras_version": "2"})},
    "JSON, which is not read": {"0.json": f'{{"data": {flat(X)[0].tolist()}}}'},
    "a PyTorch file": {"train.pt": zip_bytes({"a/data.pkl": pickle.dumps(X), "a/version": "3"})},
    "an Excel workbook": {"train.xlsx": zip_bytes({"xl/workbook.xml": "", "[Content_Types].xml": ""})},
    "multi-label": {"d.npz": npz(x=X, y=np.eye(10)[Y] + np.eye(10)[(Y + 1) % 10])},
    "neither labels nor one-hot": {"d.npz": npz(x=X, y=np.c_[Y, IDS, IDS])},
    "shard 1 of its series is missing": {f"train-0000{n}-of-00003.parquet": hugging_face(B, b) for n in (0, 2)},
    "shard 2 of": {f"train-0000{n}-of-00003.parquet": hugging_face(B, b) for n in (0, 1)},
    "part1.npy has 30 images": {
        "x_part1.npy": npy(A),
        "x_part2.npy": npy(B),
        "y_part1.npy": npy(b),
        "y_part2.npy": npy(a),
    },
    "partly fractions": {"x_part1.npy": npy(A), "x_part2.npy": npy(B / 255)},
    "the ids do not match": {"X.csv": csv(["id", *PIXELS], IDS, flat(X)), "y.csv": csv(["id", "label"], IDS + 1, Y)},
    "ids repeat": {"X.csv": csv(["id", *PIXELS], IDS // 2, flat(X)), "y.csv": csv(["id", "label"], IDS[::-1] // 2, Y)},
    "ids are out of order": {"X.npy": npy(X), "y.csv": csv(["id", "label"], MIXED, Y[MIXED])},
    "no such picture": pictures(A, a, "{index}.png") | {"labels.csv": csv(["file", "label"], FILES, Y)},
    "twice": pictures(X, Y, "{index}.png") | {"labels.csv": csv(["file", "label"], [*FILES[:-1], FILES[0]], Y)},
    "labels.npy could be the data labels": pictures(X, Y, "images/{index}.png") | {"labels.npy": npy(Y)},
    "field2 could be the data labels": pictures(X, Y, "{index}_{label}.png"),
    "writer could be the data labels": {"d.npz": npz(x=X, writer=Y)},
    "y_train_shuffled.npy could be": {"x_train.npy": npy(X), "y_train_shuffled.npy": npy(Y[MIXED])},
    "masks.npy could be the test images": {"x_train.npy": npy(X), "test_masks.npy": npy(~B)},
    "could each be the train labels": {"train.csv": csv(None, Y, flat(X)), "y_train.npy": npy(Y[::-1])},
    "other.npz:y_train could be": {"x_train.npy": npy(X), "other.npz": npz(x_train_mask=X[MIXED], y_train=Y[MIXED])},
    "--label-column": {"d.csv": csv(["class", "digit", *PIXELS], Y, Y[::-1], flat(X))},
    "which column is the label": {"train.npy": npy(np.c_[Y * 0, flat(X)])},
    "are numbers, and others are words": {"d.npz": npz(x_train=A, y_train=a, x_test=B, y_test=["cat"] * 10)},
    "but another file calls it": {
        f"{split}.h5": hdf5({"x": X, "y": Y}, {"class_names": names})
        for split, names in (("train", ["a", "b"]), ("test", ["b", "a"]))
    },
    "fashion/y_test.npy could be": {"mnist/x_test.npy": npy(X), "fashion/y_test.npy": npy(Y[::-1])},
    "y_test_knn.npy could be": {"x_test.npy": npy(X), "y_test_knn.npy": npy(Y[::-1])},
    "y_2.npy could be": {"x_1.npy": npy(X), "y_2.npy": npy(Y[::-1])},
    "y_train.npy could be": {"x_train_shuffled.npy": npy(X[MIXED]), "y_train.npy": npy(Y)},
    "fold could be the data labels": {"d.csv": csv([*PIXELS, "fold"], flat(X), IDS % 5)},
    "batch could be the test labels": {
        "train.csv": labelled_csv(A, a),
        "test.csv": csv([*PIXELS, "batch"], flat(B), b % 2),
    },
    "could be the data labels, but nothing": pictures(X, Y, "{index}_predicted_label_{label}.png"),
    "--axes nchw": {"d.npz": npz(x=flat(COLOUR.transpose(0, 3, 1, 2)), y=Y)},
    "labels could be": {"d.h5": hdf5({"x": X}, {"old_labels": Y})},
    "labels.json: JSON": {"images.npy": npy(X), "labels.json": str(Y.tolist())},
    "y_test: a link to /gone": {"d.h5": hdf5({"x_test": X, "y_test": h5py.SoftLink("/gone")})},
    "kept in other files": {"d.h5": hdf5({"x_test": X, "y_test": h5py.ExternalLink("e.h5", "y")})},
}


@pytest.mark.parametrize("said", STOPS)
def test_a_layout_that_is_unclear_stops_with_its_cause(cli, said):
    error = cli("convert -o out.npz", lay("d", STOPS[said]), code=1).err
    assert said in error.replace(os.sep, "/") and "hint:" in error and not os.path.exists("out.npz")
    report = cli("inspect d --json", code=1).json
    assert not report["ok"] and report["items"]


HELPED = {
    "--axes": ("d --axes hwn", np.resize(X, (100, 28, 28))),
    "--axes: hwn": ("d --axes hwn", X),
    "--axes nwh": ("d --axes nwh", X),
    "mnistctl inspect": ("d/d.npz:a d/d.npz:b", A),
    "--image-shape 28x28x3": ("d --image-shape 28x28x3", COLOUR),
    "--image-shape, such as 28x28": ("d --image-shape 28x28", X),
    "--encoding": ("d --encoding gbk", X),
    "--axes nchw": ("d --axes nchw", COLOUR),
    "labels.npy could be the data labels": ("d/images d/labels.npy", X),
    "fold could be the data labels": ("d --label-column fold", X),
    "field2 could be the data labels": ("d:pictures d:field2", X),
    "writer could be the data labels": ("d/d.npz:x d/d.npz:writer", X),
    "--label-column": ("d --label-column class", X),
    "which column is the label": ("d --label-column first", X),
}


@pytest.mark.parametrize("said", HELPED)
def test_the_hint_works(converted, said):
    command, images = HELPED[said]
    lay("d", STOPS[said])
    found, *labels = converted(command).values()
    same(found, images)
    assert bool(labels) == (said not in ("--axes", "--axes: hwn"))


def test_a_chosen_label_column_is_no_guess(converted):
    lay(".", {"d.csv": csv(["ziffer", *PIXELS, "page"], Y, flat(X), IDS % 3)})
    same(converted("d.csv --label-column ziffer")["y_data"], Y)


def test_transposed_pictures_are_turned(converted):
    same(converted("--axes nwh", lay("d", pictures(X.transpose(0, 2, 1), Y)))["x_data"], X)


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_a_hugging_face_cache_is_read_through_its_links(cli):
    lay("d", {"blobs/5f3a": hugging_face(X, Y), "snapshots/main/README.md": ""})
    os.symlink("../../blobs/5f3a", "d/snapshots/main/train-00000-of-00001.parquet")
    assert not cli("convert d -q -o out.npz").err
    check(written(), TRAIN)


def test_words_never_merge(converted):
    lay("d", STOPS["--encoding"])
    assert len(set(converted("d --encoding gbk")["y_test"])) == len(set(Y))
    lay("e", pictures(B[:2], ["1", "01"]))
    assert converted("e")["y_data"].tolist() == [1, 0]


def test_utf_16_is_read_with_its_encoding():
    lay(".", {"a.csv": labelled_csv(X, Y).encode("utf-16")})
    same(mnistctl.load("a.csv", encoding="utf-16")[0], X)
    with pytest.raises(mnistctl.UsageError, match="no encoding"):
        mnistctl.load("a.csv", encoding="zip")


def test_rows_of_colour_planes(converted):
    planes = flat(COLOUR.transpose(0, 3, 1, 2))
    lay("d", {f"data_batch_{n}": pickle.dumps({b"data": planes, b"labels": Y.tolist()}) for n in (1, 2)})
    same(converted("d --axes nchw")["x_train"], np.concatenate([COLOUR, COLOUR]))


def test_any_count_of_flat_images_needs_no_option(converted):
    for count in (1, 64, 784):
        np.save("x.npy", np.resize(flat(X), (count, 784)))
        assert converted("x.npy")["x_data"].shape == (count, 28, 28)


def test_split_selects_after_resolving(cli, converted):
    dark = (B > 128).astype("uint8")
    lay("d", {"train.csv": labelled_csv(A, a), "test.csv": labelled_csv(dark, b % 2)})
    found = converted("d --split test --one-hot --scale unit")
    assert found["y_test"].shape == (10, 10) and found["x_test"].max() == np.float32(1) / 255
    lay("d", {"more/train.csv": labelled_csv(B, b)})
    cli("stats d --split test", code=1)


def test_python_is_warned_too():
    lay("d", READ["samples beside the data"][0])
    with warnings.catch_warnings(record=True, action="always") as caught:
        mnistctl.load("d")
    assert ["drawn.npy" in str(warning.message) for warning in caught] == [True]


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_a_second_link_to_a_folder_is_a_split_too(converted):
    lay("d/train", pictures(X, Y))
    os.symlink("train", "d/test")
    os.symlink("..", "d/train/up")
    check(converted("d"), {"train": (X, Y), "test": (X, Y)})


def test_a_folder_that_cannot_be_opened_is_not_passed_over(cli, monkeypatch):
    lay("d", {"train.csv": labelled_csv(X, Y), "test/x.npy": npy(B), "other/x.npy": npy(B)})
    monkeypatch.setattr(os, "access", lambda path, mode: os.path.basename(path) != "other")
    assert "other: no permission" in cli("stats d -q").err
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    assert "test: no permission" in cli("stats d", code=1).err


@pytest.mark.skipif(os.name == "nt", reason="a colon cannot be in a name")
def test_a_path_that_exists_is_that_path(converted):
    lay(".", {"d.npz": npz(a=A), "d.npz:a": npy(B)})
    same(converted("d.npz:a")["x_data"], B)


def test_an_address_that_names_nothing(cli):
    lay(".", {"d.npz": npz(a=A)})
    assert "nothing at this address" in cli("stats d.npz:b", code=1).err


def test_turning_images_because_of_a_name_is_said(cli):
    lay("d", {"emnist-digits-test.csv": csv(None, Y, SIDEWAYS)})
    assert "turned upright" in cli("stats d").err


def test_inspect_reports_each_item(cli):
    lay("d", {"d.npz": npz(x_train=A, y_train=a, mean=A[:1]), "x_train.npy": npy(A), "drawn.npy": npy(B)})
    items = {Path(item.pop("address")).name: item for item in cli("inspect d --json").json["items"]}
    assert items["d.npz:y_train"] == {
        "shape": [30], "dtype": "uint8", "fate": "used", "split": "train", "role": "labels", "why": "its name"
    }  # fmt: skip
    assert sorted(item["fate"] for item in items.values()) == ["copy", "unexplained", "unrelated", "used", "used"]


def test_the_report_fits_a_screen(cli):
    lay("d", pictures(X, Y) | {f"src/{n}.py": "" for n in range(50)})
    assert len(cli("inspect d").out.splitlines()) < 24 < len(cli("inspect d -v").out.splitlines())
