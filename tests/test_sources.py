"""Data as people have it, and what is said when it is broken."""

import bz2
import gzip
import lzma
import os
import pickle
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
from forms import hdf5, npz, picture
from helpers import IMAGES, LABELS, X, Y, flip, idx_bytes, lay, npy_bytes, same, symlink, tar_bytes, tree, zip_bytes

import mnistctl

x, y = idx_bytes(X), idx_bytes(Y)
gz = gzip.compress
PAIR = {IMAGES: x, LABELS: y}


LITTER = {
    ".DS_Store": b"\0\1",
    f"._{IMAGES}": b"\0\5\x16\7",
    f"__MACOSX/{LABELS}": b"junk",
    "Thumbs.db": b"\xd0\xcf\x11\xe0",
    "README.md": "# Digits, 28, 28",
    "read_idx.py": "import gzip",
    f"{IMAGES}.gz.md5": "0" * 32,
    f"{IMAGES}.gz.crdownload": gz(x)[:99],
    "sample_submission.csv": "ImageId,Label\n1,0\n2,0\n",
    "train_log.csv": "epoch,loss\n1,0.5\n",
    "preview.png": picture(X[0]),
    "weights.npy": npy_bytes(np.ones((784, 10))),
    "test_predictions.npy": npy_bytes(Y[::-1]),
    "model.h5": hdf5({"dense/kernel": np.ones((3, 3, 1, 8))}),
    "model.pkl": pickle.dumps([1]),
    "code.zip": zip_bytes({"a.py": "pass"}),
}
GOOD = {
    "official": {f"{IMAGES}.gz": gz(x), f"{LABELS}.gz": gz(y)},
    "dotted and upper case": {"T10K-IMAGES.IDX3-UBYTE": x, "T10K-LABELS.IDX1-UBYTE": y},
    "test prefix": {"test-images-idx3-ubyte.xz": lzma.compress(x), "test-labels-idx1-ubyte.bz2": bz2.compress(y)},
    "X and y": {"X_kannada_MNIST_test-idx3-ubyte": x, "y_kannada_MNIST_test-idx1-ubyte": y},
    "downloaded again": {**PAIR, f"{IMAGES} (1).gz": gz(x), f"{LABELS}(2).gz": gz(y)},
    "gzipped twice": {f"{IMAGES}.gz": gz(gz(x)), f"{LABELS}.gz": gz(gz(y))},
    "misnamed packing": {f"{IMAGES}.gz": x, LABELS: gz(y)},
    "kaggle folders": {f"{IMAGES}/{IMAGES}": x, f"{LABELS}/{LABELS}": y, "t10k-images.idx3-ubyte": x},
    "split by folder": {"a/b/test/one": x, "a/b/test/two": y},
    "litter": PAIR | LITTER,
    "zip": {"archive.zip": zip_bytes({f"MNIST_Data/test/{n}": d for n, d in (PAIR | LITTER).items()})},
    "tar.gz with hostile paths": {"data.tgz": gz(tar_bytes({f"../../{IMAGES}": x, f"/{LABELS}": y}))},
    "zips in a zip": {"all.zip": zip_bytes({f"{n}.zip": zip_bytes({n: d}) for n, d in PAIR.items()})},
    "an archive beside its content": {**PAIR, "archive.zip": zip_bytes(PAIR)},
    "npz beside its source": {**PAIR, "mnist.npz": npz(x_test=X, y_test=Y)},
    "npz with extras": {"d.npz": npz(test_images=X, test_labels=Y, mean=X.mean(0), names=np.array(["a"]), n=3)},
    "npz with nameless arrays": {"test.npz": npz(arr_0=X, arr_1=Y)},
    "npz flat and one-hot": {"d.npz": npz(Xtest=X.reshape(20, -1), Ytest=np.eye(10)[Y])},
    "npy channels and a column": {"testX.npy": npy_bytes(X[:, None]), "testY.npy": npy_bytes(Y[:, None] * 1.0)},
    "npy in other orders": {
        "x_test.npy": npy_bytes(np.asfortranarray(X[..., None].astype(">i4"))),
        "y_test.npy.gz": gz(npy_bytes(Y.astype(str))),
    },
    "hdf5 groups": {"usps.h5": hdf5({"test/data": X.reshape(20, -1), "test/target": Y}, compression="gzip")},
    "hdf5 in a zip": {"d.zip": zip_bytes({"d.h5": hdf5({"X_test": X.astype(">u2"), "y_test": Y.astype("S1")})})},
    "pictures": {f"mnist_png/testing/{label}/{i}.png": picture(X[i]) for i, label in enumerate(Y)},
    "pictures in a tar": {"p.tar": tar_bytes({f"test/{n}/{i:03}.bmp": picture(X[i], "BMP") for i, n in enumerate(Y)})},
}


@pytest.mark.parametrize("kind", GOOD)
def test_each_form_gives_the_same_data(cli, converted, kind):
    lay("deep/in/data", GOOD[kind])
    lone = [f"deep/in/data/{name}" for name in GOOD[kind]] if len(GOOD[kind]) <= 2 else ["deep"]
    before = tree("deep")
    for sources in (["deep/in/data"], lone):
        arrays = converted("", *sources)
        assert arrays.keys() == {"x_test", "y_test"}
        assert arrays["x_test"].shape == X.shape and (arrays["x_test"] == X).all() and (arrays["y_test"] == Y).all()
        cli("verify --structure-only", *sources)
    assert tree("deep") == before


BAD = {
    'a web page ("403 Forbidden")': b"\n\n<!DOCTYPE html><html><title>403\n Forbidden</title>",
    'XML error ("AccessDenied")': b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>',
    'error ("Entry not found")': b'{"error": "Entry not found"}',
    'text, not data: "404: Not Found"': b"404: Not Found",
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n",
    ": empty": b"",
    "a sound gzip with nothing in it": gz(b""),
    "cut short: its compressed data": gz(x)[:1500],
    "damaged compressed data": flip(gz(x), 2000),
    "damaged compressed data (": flip(lzma.compress(x), 2000),
    "cut short: 18 of 20 images are whole": x[:-1000],
    "cut short inside its header": x[:9],
    "exactly 4 times the declared data: are channels": gz(x + x[16:] * 3),
    "written little-endian": struct.pack("<4I", 2051, 20, 28, 28) + x[16:],
    "(20, 28, 28) is written little-endian": x[:4] + struct.pack("<3I", 20, 28, 28) + x[16:],
    "and the limit is": gz(struct.pack(">4I", 2051, 2**32 - 1, 2**31, 2**31) + bytes(99)),
    "a pickle that needs code": gz(pickle.dumps(Path())),
    "text mode changes line endings": x.replace(b"\n", b"\r\n"),
    "re-encoded as UTF-16": gz(x).decode("cp437").encode("utf-16"),
    "damaged by saving it as text": gz(x).decode(errors="replace").encode(),
    "swapped": y,
    "unfinished download": bytes(5000),
    "too many layers": gz(gz(gz(gz(x)))),
    "its magic number is 0x01020304": b"\1\2\3\4\0\xff",
}


def refused(cli, source, *said):
    for command in ("verify", "stats", "convert -o out.npz", "convert -f csv -o out"):
        message = cli(command, source, code=1).err
        assert all(words in message for words in said), message
        assert "hint:" in message
    assert not [name for name in os.listdir() if name.startswith(("out", ".mnistctl"))]


@pytest.mark.parametrize("said", BAD)
def test_each_damage_is_named_by_every_command(cli, said):
    refused(cli, lay("data", {f"{IMAGES}.gz": BAD[said], f"{LABELS}.gz": gz(y)}), f"{IMAGES}.gz", said)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({IMAGES: x, LABELS: idx_bytes(Y[:19])}, [IMAGES, "20 images", LABELS, "19 labels"]),
        ({**PAIR, "more/test-images.idx": idx_bytes(X[::-1])}, [IMAGES, "test-images.idx", "differ"]),
        ({"mnist.pkl.gz": gz(pickle.dumps([X, Path()]))}, ["mnist.pkl.gz", "pickle", "never run"]),
        ({"d.npz": npz(x_test=X, y_test=np.array([Path()] * 20))}, ["y_test", "pickle", "never run"]),
        ({"mnist.npz": npz(x_test=X, y_test=Y)[:-30]}, ["mnist.npz", "cut short"]),
        ({"d.npz": flip(npz(x_test=X, y_test=Y), 9000)}, ["x_test", "damaged"]),
        ({"d.npz": npz(x_test=X * np.nan, y_test=Y)}, ["x_test", "NaN"]),
        ({"d.npz": npz(x_test=X, y_test=Y / 2)}, ["y_test", "3.5 is not a whole number"]),
        ({"x_test.npy": npy_bytes(X)[:-1]}, ["x_test.npy", "19 of 20"]),
        ({"mnist.h5": hdf5({"x": X})[:3000]}, ["mnist.h5", "cut short"]),
        ({"d.tar": tar_bytes({LABELS: y, IMAGES: x})[:9000]}, ["d.tar", IMAGES, "cut short"]),
        ({"0/0.png": picture(X[0]), "1/1.png": picture(X[1, :20])}, ["0.png", "1.png", "(20, 28)"]),
        ({"0/0.png": picture(X[0]), "1/1.png": flip(picture(X[1]), 60)}, ["1.png", "damaged"]),
        ({"notes.txt": "nothing"}, ["no images or labels"]),
    ],
)
def test_other_faults_name_their_files(cli, files, said):
    refused(cli, lay("data", files), *said)


def test_a_dangling_link_and_a_loop(cli):
    lay("data", {LABELS: y})
    symlink("../annex/object", f"data/{IMAGES}")
    symlink(".", "data/loop")
    refused(cli, "data", IMAGES, "dangling link", "annex/object")


def test_a_pickle_is_never_run(cli):
    class Trap:
        def __reduce__(self):
            return open, ("sprung", "w")

    lay(".", {"a.pkl": pickle.dumps(Trap(), 2), "x.npy": npy_bytes(np.array([Trap()]))})
    assert all("pickle" in cli("stats", name, code=1).err for name in ("a.pkl", "x.npy"))
    assert not Path("sprung").exists()


def test_hdf5_does_not_read_other_files(cli):
    Path("secret").write_bytes(X.tobytes())
    with h5py.File("d.h5", "w") as file:
        file.create_dataset("x", X.shape, "uint8", external=[("secret", 0, X.size)])
    assert "other files" in cli("stats d.h5", code=1).err


@pytest.mark.parametrize("data", [gz(x), npz(x=X, y=Y), gz(tar_bytes(PAIR)), hdf5({"x": X})], ids=range(4))
def test_standard_input(process, data):
    [split] = process("stats - --json", input=data).json["splits"].values()
    assert split["count"] == 20 and split["pixels"]["mean"] == pytest.approx(X.mean())


def test_a_bare_name_is_the_dataset_and_a_path_is_the_folder(cli):
    lay("mnist-sample", PAIR)
    assert cli("stats mnist-sample --json").json["splits"]["test"]["count"] == 200
    assert cli("stats ./mnist-sample --json").json["splits"]["test"]["count"] == 20
    assert "fashion-mnist" in cli("stats fashion-minst --offline", code=1).err


def test_class_folders_with_words_are_numbered_alike_in_every_split(converted):
    files = {"train/ant/a.png": X[0], "train/bee/a.png": X[1], "train/cat/a.png": X[2], "test/cat/b.png": X[3]}
    lay("data", {name: picture(array) for name, array in files.items()})
    assert converted("data")["y_train"].tolist() == [0, 1, 2]
    assert converted("data --split test")["y_test"].tolist() == [2]


@pytest.mark.parametrize(
    "way", ["-f idx -o", "-f idx --no-compress -o", "-f idx --as-stored -o", "-f csv -o", "-f npy -o"]
)
def test_emnist_is_turned_upright_exactly_once(cli, converted, way):
    sideways = X.transpose(0, 2, 1)
    prefix = "emnist-digits-test"
    lay("e", {f"{prefix}-images-idx3-ubyte.gz": gz(idx_bytes(sideways)), f"{prefix}-labels-idx1-ubyte": y})
    same(converted("e")["x_test"], X)
    same(converted("e --as-stored")["x_test"], sideways)
    cli(f"convert e {way} emnist-copy")
    same(converted("emnist-copy")["x_test"], X)


def test_kaggles_emnist_csv_is_turned_but_ours_is_not_turned_again(cli, converted):
    np.savetxt("emnist-digits-test.csv", np.c_[Y, X.transpose(0, 2, 1).reshape(20, -1)], "%d", ",")
    cli("convert emnist-digits-test.csv -o out/emnist-digits-test.csv")
    same(converted("out")["x_test"], X)
    cli("convert out --no-header -o other/emnist-digits-test.csv", code=2)


def test_qmnist_labels_give_their_class_column(converted):
    table = np.c_[Y, np.arange(140).reshape(20, 7)].astype("int32")
    lay("q", {"qmnist-test-images-idx3-ubyte": x, "qmnist-test-labels-idx2-int": idx_bytes(table)})
    same(converted("q")["y_test"], Y)
    same(converted("q --as-stored --classes 7")["y_test"], table[Y == 7])
    same(mnistctl.load("q")[1], Y)
