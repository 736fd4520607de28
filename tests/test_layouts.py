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
    mat,
    mat_7_3,
    npz,
    parquet,
    picture,
    pictures,
)
from helpers import ARRAYS, IMAGES, LABELS, idx_bytes, lay, same, symlink, tar_bytes, zip_bytes
from helpers import npy_bytes as npy
from questions import check, refusal, written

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
    "a test folder with one dummy class": (
        pictures(A, a, "train/{label}/{index}.png") | pictures(B, b, "test/unknown/{index}.png"),
        {"train": (A, a), "test": (B, None)},
    ),
    "a file of labels for each picture": (
        pictures(X, Y, "images/{index}.png")
        | {f"labels/{index}.txt": f"{label} 0.5 0.5 1 1" for index, label in enumerate(Y)},
        {"data": (X, None)},
        "0.txt",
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
    "a class called fig": (pictures(X, np.array(["apple", "fig", "pear"])[Y % 3]), {"data": (X, Y % 3)}),
    "a file named like weights": ({"w_data.npz": npz(arr_0=X, arr_1=Y)}, DATA),
    "a file named like predictions": ({"digit_prediction.npz": npz(x_train=X, y_train=Y)}, TRAIN),
    "a folder named like a shard": ({"part2/x_train.npy": npy(X), "part2/y_train.npy": npy(Y)}, TRAIN),
    "Chinese splits": (
        pictures(A, a, "训练集/{label}/{index}.png") | pictures(B, b, "测试集/{label}/{index}.png"),
        BOTH,
    ),
    "a virtual environment": (
        pictures(X, Y, "data/{label}/{index}.png") | {"env/pyvenv.cfg": "", "env/digits.csv": labelled_csv(~B, b)},
        DATA,
    ),
    "unknown labels as -1": (
        {"train.parquet": hugging_face(A, a), "test.parquet": hugging_face(B, np.full(10, -1))},
        {"train": (A, a), "test": (B, None)},
    ),
    "-1 as a class": (
        {"d.npz": npz(x_train=A, y_train=np.where(a > 4, 1, -1), x_test=B, y_test=np.full(10, -1))},
        {"train": (A, np.where(a > 4, 1, -1)), "test": (B, np.full(10, -1))},
    ),
    "one class in two Unicode forms": (
        {"d.npz": npz(x=X[:3], y=["caf\u00e9", "cafe\u0301", "tea"])},
        {"data": (X[:3], [0, 0, 1])},
    ),
    "letters that differ in case": ({"d.npz": npz(x=X[:2], y=["a", "A"])}, {"data": (X[:2], [1, 0])}),
    "standardised images": (
        {"x_train.npy": npy(X), "x_test_std.npy": npy(B[:, :, ::-1])} | {"x_test.npy": npy(B)},
        {"train": (X, None), "test": (B, None)},
        "x_test_std",
    ),
}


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
PAIR = {"X.csv": csv(["id", *PIXELS], IDS, flat(X))}
SWAPPED_BYTES = struct.pack(">2I", 0xC01, 40) + Y.astype("<i4").tobytes()
# Each row is the files, the kind of the error, and the file that it names.
STOPS = {
    "byte order": ({IMAGES: idx_bytes(X), LABELS: SWAPPED_BYTES}, "damaged", LABELS),
    "a model": ({"m.h5": hdf5({"dense/kernel": np.ones((100, 784))}, {"keras_version": "2"})}, "not-data", "m.h5"),
    "JSON": ({"0.json": f'{{"data": {flat(X)[0].tolist()}}}'}, "unsupported", "0.json"),
    "PyTorch beside a figure": (
        {"d.pt": zip_bytes({"a/data.pkl": pickle.dumps(X), "a/version": "3"}), "net.png": FIGURE},
        "unsupported",
        "d.pt",
    ),
    "Excel": ({"a.xlsx": zip_bytes({"xl/workbook.xml": "", "[Content_Types].xml": ""})}, "unsupported", "a.xlsx"),
    "multi-label": ({"d.npz": npz(x=X, y=np.eye(10)[Y] + np.eye(10)[(Y + 1) % 10])}, "unsupported", "d.npz:y"),
    "a table for labels": ({"d.npz": npz(x=X, y=np.c_[Y, IDS, IDS])}, "unsupported", "d.npz:y"),
    "a middle shard": ({f"t-0000{n}-of-00003.parquet": hugging_face(B, b) for n in (0, 2)}, "missing", "00000-of"),
    "the last shard": ({f"t-0000{n}-of-00003.parquet": hugging_face(B, b) for n in (0, 1)}, "missing", "00000-of"),
    "shards of different lengths": (
        {"x_part1.npy": npy(A), "x_part2.npy": npy(B), "y_part1.npy": npy(b), "y_part2.npy": npy(a)},
        "mismatch",
        "y_part1.npy",
    ),
    "shards of different types": ({"x_part1.npy": npy(A), "x_part2.npy": npy(B / 255)}, "mismatch", "x_part1.npy"),
    "other ids": (PAIR | {"y.csv": csv(["id", "label"], IDS + 1, Y)}, "mismatch", "y.csv"),
    "repeated ids": (PAIR | {"y.csv": csv(["id", "label"], IDS[::-1] // 2, Y)}, "mismatch", "y.csv"),
    "ids on one side": ({"X.npy": npy(X), "y.csv": csv(["id", "label"], MIXED, Y[MIXED])}, "ambiguous", "y.csv"),
    "a list of absent files": (
        pictures(A, a, "{index}.png") | {"labels.csv": csv(["file", "label"], FILES, Y)},
        "mismatch",
        "30.png",
    ),
    "a file that is listed twice": (
        pictures(X, Y, "{index}.png") | {"labels.csv": csv(["file", "label"], [*FILES[:-1], FILES[0]], Y)},
        "mismatch",
        "labels.csv",
    ),
    "numbers and text": ({"d.npz": npz(x_train=A, y_train=a, x_test=B, y_test=["cat"] * 10)}, "mismatch", "d"),
    "different class names": (
        {
            f"{s}.h5": hdf5({"x": X, "y": Y}, {"class_names": n})
            for s, n in (("train", ["a", "b"]), ("test", ["b", "a"]))
        },
        "mismatch",
        "test.h5",
    ),
    "classes that differ in case": ({"d.npz": npz(x=X[:2], y=["Cat", "cat"])}, "ambiguous", "Cat"),
    "classes that differ in width": ({"d.npz": npz(x=X[:2], y=["\uff43at", "cat"])}, "ambiguous", "cat"),
    "classes that differ in a full stop": ({"d.npz": npz(x=X[:2], y=["cat.", "cat"])}, "ambiguous", "cat."),
    "labels as JSON": ({"images.npy": npy(X), "labels.json": str(Y.tolist())}, "unsupported", "labels.json"),
    "a broken link": ({"d.h5": hdf5({"x_test": X, "y_test": h5py.SoftLink("/gone")})}, "unreadable", "y_test"),
    "an external link": (
        {"d.h5": hdf5({"x_test": X, "y_test": h5py.ExternalLink("e.h5", "y")})},
        "unreadable",
        "y_test",
    ),
    "a row of totals": ({"d.csv": labelled_csv(np.r_[X, [X.sum(0)]], np.r_[Y, Y.sum()])}, "mismatch", "d.csv"),
    "labels and no images": ({"digits.npy": npy(np.arange(100)), "target.npy": npy(Y)}, "missing", "d"),
    "text art": ({"testimages": "  ++ \n +##+\n  ++ \n" * 20}, "missing", "d"),
}


@pytest.mark.parametrize("layout", STOPS)
def test_a_layout_that_cannot_be_read_stops_with_its_cause(cli, layout):
    files, kind, named = STOPS[layout]
    error = refusal(lay("d", files))
    assert error.kind == kind and named in error.message and error.hint
    report = cli("inspect d --json", code=1)
    assert not report.json["ok"] and report.json["items"] and "inspect" not in error.hint


def test_labels_are_read_alone_only_on_request(cli, converted):
    lay("d", {"y_test.npy": npy(Y), "remarks.npy": npy(Y[::-1])})
    for source in ("d --only labels", "d/y_test.npy"):
        check(converted(source), {"test": (None, Y)})
    assert refusal("d").kind == refusal("d/remarks.npy").kind == "missing"
    lay(".", {"d.npz": npz(a=Y, b=Y[::-1])})
    check(converted("d.npz:a"), {"data": (None, Y)})


def test_many_small_text_files_are_not_parsed_one_by_one(cli):
    lay(".", {"d.zip": zip_bytes({f"digits/{n % 10}_{n}.txt": "0 1 1 0 0\n" * 5 for n in range(300)})})
    assert refusal("d.zip").kind == "unsupported"
    assert len(cli("inspect d.zip --json", code=1).json["items"]) == 1


def test_a_link_to_a_folder_is_a_copy_unless_it_names_another_split(cli):
    lay("d", pictures(X, np.array(["cat", "dog"])[Y % 2], "train/{label}/{index}.png"))
    symlink("cat", "d/train/kitten")
    symlink("train", "d/current")
    assert not cli("convert d -q -o out.npz").err
    check(written(), {"train": (X, Y % 2)})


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
    lay("d", {"test.csv": labelled_csv(X, np.array(list("零一二三四五六七八九"))[Y]).encode("gbk")})
    assert len(set(converted("d --encoding gbk")["y_test"])) == len(set(Y))
    lay("e", pictures(B[:2], ["1", "01"]))
    assert converted("e")["y_data"].tolist() == [1, 0]


def test_utf_16_is_read_with_its_encoding():
    lay(".", {"a.csv": labelled_csv(X, Y).encode("utf-16")})
    same(mnistctl.load("a.csv", encoding="utf-16")[0], X)
    assert refusal("a.csv", encoding="zip").kind == "usage"


def test_rows_of_colour_planes(converted):
    planes = flat(COLOUR.transpose(0, 3, 1, 2))
    lay("d", {f"data_batch_{n}": pickle.dumps({b"data": planes, b"labels": Y.tolist()}) for n in (1, 2)})
    same(converted("d --axes nchw")["x_train"], np.concatenate([COLOUR, COLOUR]))


def test_any_count_of_flat_images_needs_no_option(converted):
    for count in (1, 64, 784):
        np.save("x.npy", np.resize(flat(X), (count, 784)))
        assert converted("x.npy")["x_data"].shape == (count, 28, 28)


def test_split_selects_after_resolving(cli, converted):
    dark = (B > 128).astype("uint8") * 2
    lay("d", {"train.csv": labelled_csv(A, a), "test.csv": labelled_csv(dark, b % 2)})
    found = converted("d --split test --one-hot --scale unit")
    assert found["y_test"].shape == (10, 10) and found["x_test"].max() == np.float32(2) / 255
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
    assert "other" in cli("stats d -q").err
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    assert refusal("d").kind == "unreadable"


@pytest.mark.skipif(os.name == "nt", reason="a colon cannot be in a name")
def test_a_path_that_exists_is_that_path(converted):
    lay(".", {"d.npz": npz(a=A), "d.npz:a": npy(B)})
    same(converted("d.npz:a")["x_data"], B)


def test_an_address_that_names_nothing(cli):
    lay(".", {"d.npz": npz(a=A)})
    assert refusal("d.npz:b").kind == "missing"


def test_turning_images_because_of_a_name_is_said(cli):
    lay("d", {"emnist-digits-test.csv": csv(None, Y, SIDEWAYS)})
    assert "turned upright" in cli("stats d").err


def test_inspect_reports_each_item(cli):
    lay("d", {"d.npz": npz(x_train=A, y_train=a, mean=A[0]), "x_train.npy": npy(A), "drawn.npy": npy(B)})
    items = {Path(item.pop("address")).name: item for item in cli("inspect d --json").json["items"]}
    assert items["d.npz:y_train"] == {
        "shape": [30], "dtype": "uint8", "fate": "used", "split": "train", "role": "labels", "why": "its name"
    }  # fmt: skip
    assert sorted(item["fate"] for item in items.values()) == ["copy", "unexplained", "unrelated", "used", "used"]


def test_inspect_shows_the_record_of_an_output_folder(cli):
    cli("convert mnist-sample --split test --scale unit -f npy -o out")
    assert cli("inspect out --json").json["record"]["x_test.npy"]["source"] == "mnist-sample"
    assert "mnist-sample" in cli("inspect out").out


def test_the_report_fits_a_screen(cli):
    lay("d", pictures(X, Y) | {f"src/{n}.py": "" for n in range(50)})
    assert len(cli("inspect d").out.splitlines()) < 24 < len(cli("inspect d -v").out.splitlines())
