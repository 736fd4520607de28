"""Sources that can be read in more than one way. Each stops with commands, and one of those gives the right arrays."""

import gzip
import os
import pickle
import shlex
import subprocess
import sys

import numpy as np
import pytest
from forms import PIXELS, csv, flat, hdf5, labelled_csv, libsvm, mat, npz, picture, pictures
from helpers import ARRAYS, IMAGES, LABELS, idx_bytes, lay, same, zip_bytes
from helpers import npy_bytes as npy
from questions import X, Y, check, commands, matches, readings, refusal, written

import mnistctl

A, a, B, b = X[:30], Y[:30], X[30:], Y[30:]
MIXED = np.random.RandomState(0).permutation(40)
DATA, TRAIN, BOTH = {"data": (X, Y)}, {"train": (X, Y)}, {"train": (A, a), "test": (B, b)}
COLOUR = np.stack([X, X // 2, X // 3], axis=-1)
BY_COLUMNS = flat(X.transpose(0, 2, 1))
MANY = np.resize(X, (100, 28, 28))
HALVES = np.repeat([0, 1], 20)
SAMPLE = ARRAYS["x_test"][:40]

# Each row is the files, and the right result.
QUESTIONS = {
    "an image in each column": ({"x.npy": npy(flat(MANY).T)}, {"data": (MANY, None)}),
    "both axes square": ({"x.npy": npy(flat(MANY[:, :16, :16]).T)}, {"data": (MANY[:, :16, :16], None)}),
    "items last with no labels": ({"x.npy": npy(X.transpose(1, 2, 0))}, {"data": (X, None)}),
    "oblong items last": ({"x.npy": npy(MANY[:, :20].transpose(1, 2, 0))}, {"data": (MANY[:, :20], None)}),
    "MATLAB by columns": ({"d.mat": mat(fea=BY_COLUMNS, gnd=Y)}, DATA),
    "MATLAB by rows": ({"d.mat": mat(X=flat(X), y=Y)}, DATA),
    "MATLAB with a label column": ({"train.mat": mat(data=np.c_[Y, BY_COLUMNS])}, TRAIN),
    "MATLAB, unnamed and by columns": ({"d.mat": mat(X=BY_COLUMNS.T, t=Y)}, DATA),
    "colour planes": ({"d.npz": npz(x=flat(COLOUR.transpose(0, 3, 1, 2)), y=Y)}, {"data": (COLOUR, Y)}),
    "colour columns": ({"d.csv": csv(None, Y, flat(COLOUR))}, {"data": (COLOUR, Y)}),
    "oblong columns": ({"d.csv": csv(None, Y, flat(X[:, :, 2:25]))}, {"data": (X[:, :, 2:25], Y)}),
    "LIBSVM from 0": ({"d.libsvm": libsvm(X, Y, first=0)}, DATA),
    "LIBSVM from 1": ({"d.libsvm": libsvm(X, Y)}, DATA),
    "a label that never changes": ({"train.npy": npy(np.c_[Y * 0, flat(X)])}, {"train": (X, Y * 0)}),
    "an index and a label": ({"d.csv": csv(None, range(40), Y, flat(X))}, DATA),
    "an index and no label": ({"d.csv": csv(None, range(40), flat(X))}, {"data": (X, None)}),
    "two label columns": ({"d.csv": csv(["class", "digit", *PIXELS], Y[::-1], Y, flat(X))}, DATA),
    "a column of folds": ({"d.csv": csv([*PIXELS, "fold"], flat(X), MIXED % 5)}, {"data": (X, None)}),
    "a column that train lacks": (
        {"train.csv": labelled_csv(A, a), "test.csv": csv([*PIXELS, "lot"], flat(B), b % 2)},
        {"train": (A, a), "test": (B, None)},
    ),
    "a guessed column and a named file": ({"train.csv": csv(None, Y[::-1], flat(X)), "y_train.npy": npy(Y)}, TRAIN),
    "unnamed pairs": ({"d.npz": npz(a=A, b=a, c=B, d=b)}, {"data": (B, b)}),
    "labels under any name": ({"d.npz": npz(x=X, ziffern=Y)}, DATA),
    "labels in an attribute": ({"d.h5": hdf5({"x": X}, {"old_labels": Y})}, DATA),
    "labels in a table of remarks": ({"x.npy": npy(X), "notes.csv": csv(["who", "what"], MIXED, Y)}, DATA),
    "fine and coarse labels": (
        {
            name: pickle.dumps({"data": x, "fine_labels": y, "coarse_labels": y // 5})
            for name, x, y in (("train", A, a), ("test", B, b))
        },
        BOTH,
    ),
    "labels that name no split": (
        {"x_train.npy": npy(A), "labels.npy": npy(a), "x_test.npy": npy(B)},
        {"train": (A, a), "test": (B, None)},
    ),
    "labels beside image files": (pictures(X, Y, "images/{index}.png") | {"labels.npy": npy(Y)}, DATA),
    "shuffled labels": ({"x_train.npy": npy(X), "y_train_shuffled.npy": npy(Y[MIXED])}, {"train": (X, None)}),
    "shuffled images": ({"x_train_shuffled.npy": npy(X), "y_train.npy": npy(Y[MIXED])}, {"train": (X, None)}),
    "another dataset's labels": ({"mnist/x_test.npy": npy(X), "fashion/y_test.npy": npy(Y)}, {"test": (X, None)}),
    "a model's labels": ({"x_test.npy": npy(X), "y_test_knn.npy": npy(Y)}, {"test": (X, None)}),
    "labels with another number": ({"x_1.npy": npy(X), "y_2.npy": npy(Y)}, {"data": (X, None)}),
    "labels beside other images": (
        {"x_train.npy": npy(X), "train.npz": npz(masks=~X, y=Y[MIXED])},
        {"train": (X, None)},
    ),
    "labels in a folder of other images": (
        {"a/x.npy": npy(X), "x.npy": npy(~X), "y.npy": npy(Y[MIXED])},
        {"data": (X, None)},
    ),
    "masks for a split with no images": ({"x_train.npy": npy(X), "test_masks.npy": npy(~B)}, {"train": (X, None)}),
    "two datasets": (
        {f"one/{k}_{s}.npy": npy(v) for s, pair in BOTH.items() for k, v in zip("xy", pair, strict=True)}
        | {"two/train.csv": labelled_csv(~A, a[::-1]), "two/test.csv": labelled_csv(~B, b[::-1])},
        BOTH,
    ),
    "splits above the rivals": (
        {f"{s}/{k}/d.npz": npz(x=x ^ n, y=y) for s, (x, y) in BOTH.items() for n, k in enumerate("ab")},
        BOTH,
    ),
    "a file for each class": ({"input.npy": npy(flat(X[:20])), "mask.npy": npy(flat(X[20:]))}, {"data": (X, HALVES)}),
    "files that are numbered by class": ({"0.npy": npy(X[:20]), "1.npy": npy(X[20:])}, {"data": (X, HALVES)}),
    "a table for each class": (
        {"ant.csv": csv(None, flat(X[:20])), "bee.csv": csv(None, flat(X[20:]))},
        {"data": (X, HALVES)},
    ),
    "an array for each class": (
        {"d.npz": npz(train0=A[:20], train1=A[20:], test0=B[:5], test1=B[5:])},
        {"train": (A, HALVES[:30]), "test": (B, HALVES[15:25])},
    ),
    "two levels of classes": (
        pictures(X, np.repeat(["Greek/a", "Greek/b", "Latin/a", "Latin/b"], 10)),
        {"data": (X, np.repeat(range(4), 10))},
    ),
    "two batches of the same classes": (
        pictures(X[:20], Y[:20], "set1/{label}/{index}.png") | pictures(X[20:], Y[20:], "set2/{label}/1{index:02}.png"),
        DATA,
    ),
    "splits inside named classes": (
        pictures(A, np.array(["cat", "dog"])[a % 2], "{label}/train/{index}.png")
        | pictures(B, np.array(["cat", "dog"])[b % 2], "{label}/test/{index}.png"),
        {"train": (A, a % 2), "test": (B, b % 2)},
    ),
    "a class in each name": (pictures(X, Y, "{index}_{label}.png"), DATA),
    "a class in each name in a zip": ({"d.zip": zip_bytes(pictures(X, Y, "all/{index}-{label}.png"))}, DATA),
    "a class in each name in each split": (
        pictures(A, a, "train/{index}_{label}.png") | pictures(B, b % 2, "test/{index}_{label}.png"),
        {"train": (A, a), "test": (B, b % 2)},
    ),
    "image files with no extension": (
        {f"subject0{label}.n{chr(97 + n // 26)}{chr(97 + n % 26)}": picture(X[n]) for n, label in enumerate(HALVES)},
        {"data": (X, HALVES)},
    ),
    "samples among numbered classes": (pictures(X, Y) | pictures(~B, b, "samples/{index}.png"), DATA),
    "images beside masks": (
        pictures(X, Y, "train/images/{index}.png") | pictures(~X, Y, "train/masks/{index}.png"),
        {"train": (X, None)},
    ),
    "labels in another encoding": (
        {"test.csv": labelled_csv(X, np.array(["一", "二"])[HALVES]).encode("gbk")},
        {"test": (X, HALVES)},
    ),
}


@pytest.mark.parametrize("layout", QUESTIONS)
def test_one_printed_command_gives_the_right_arrays(cli, layout):
    files, expected = QUESTIONS[layout]
    assert refusal(lay("d", files)).kind == "ambiguous" and not os.path.exists("out.npz")
    assert any(matches(arrays, expected) for arrays in readings(cli, "d"))


@pytest.mark.parametrize("layout", QUESTIONS)
def test_the_right_answer_can_be_saved_as_a_dataset_file(cli, layout):
    files, expected = QUESTIONS[layout]
    found = []
    for number, command in enumerate(commands(cli, lay("d", files))):
        if command[0] == "convert":
            cli("inspect", *command[1:-4], "-o", f"own{number}.toml")
            cli(f"convert own{number}.toml -o out.npz --force")
            found.append(written())
    assert any(matches(arrays, expected) for arrays in found)
    right = f"own{[matches(arrays, expected) for arrays in found].index(True)}.toml"
    cli("fetch", right)
    os.rename("d", "gone")
    cli("convert -o out.npz --force", right)
    check(written(), expected)


def test_the_printed_text_is_the_same_command_quoted_for_the_shell(cli):
    lay("it's $here", {"a b.npy": npy(A), "c.npy": npy(B)})
    arguments = ["it's $here", "--split", "data", "--mirror", "http://me:secret@127.0.0.1:9/?key=secret"]
    said = cli("convert -o out.npz --force --json", *arguments, code=1)
    assert "secret" not in said.out + said.err
    printed = [line.strip() for line in said.err.splitlines() if line.startswith("  mnistctl ")]
    if os.name != "nt":
        assert list(map(shlex.split, printed)) == said.json["commands"]
        subprocess.run(printed[0], shell=True, check=True, capture_output=True)
        check(written(), {"data": (X, np.repeat([0, 1], [30, 10]))})


def test_an_answer_replaces_the_option_that_it_sets_and_keeps_the_others(cli):
    lay(".", {"d.libsvm": libsvm(X, Y, first=0)})
    first, second = commands(cli, "d.libsvm", "--image-shape=28x28", "-qv")
    assert first[:4] == ["convert", "d.libsvm", "--first-column", "1"] and second[3] == "0"
    assert first[4:] == ["-o", "out.npz", "--force", "--json", "--image-shape", "28x28", "-q", "-v"]


def test_a_folder_for_each_dataset_is_answered_with_the_folders(cli):
    files = {"a/train.npz": npz(x=A, y=a), "a/test.npz": npz(x=B, y=b), "b/d.npz": npz(x_train=~A, x_val=~B)}
    assert [own[1] for own in commands(cli, lay("d", files))[:2]] == [os.path.join("d", name) for name in "ab"]


def test_official_files_of_two_datasets_in_one_folder_keep_their_labels(cli, full):
    lay("d", {path.name: path.read_bytes() for name in ("kmnist", "emnist-mnist") for path in (full / name).iterdir()})
    expected = [
        mnistctl.load(name, "test", root="root", mirror=str(full), offline=True) for name in ("emnist-mnist", "kmnist")
    ]
    found = readings(cli, "d")
    assert len(found) == 2 and all(any(matches(own, {"test": pair}) for own in found) for pair in expected)


def test_what_no_command_line_can_express_goes_to_a_dataset_file(cli):
    last = commands(cli, lay("d", {"train_1.csv": labelled_csv(A, a), "train_2.csv": labelled_csv(B, b)}))[-1]
    assert last == ["inspect", "d", "-o", "d.toml"]
    said = cli("", *last, code=1)
    assert os.path.exists("d.toml") and "-o d.toml" not in said.err.replace("wrote d.toml", "").partition("If")[0]
    assert not any("it is something else" in line for line in said.err.splitlines())


def test_an_answer_for_one_side_of_diff_does_not_change_the_other(cli):
    lay(".", {"a.mat": mat(X=BY_COLUMNS, y=Y), "b.npz": npz(x=X, y=Y)})
    command = cli("diff a.mat b.npz --json", code=1).json["commands"][0]
    cli("", *command[1:])
    cli("diff b.npz", command[-1])


@pytest.mark.parametrize("command", ["verify --structure-only", "inspect", "stats"])
def test_other_commands_ask_too(cli, command):
    lay(".", {"d.mat": mat(X=BY_COLUMNS, y=Y)})
    cli("", *cli(f"{command} d.mat --json", code=1).json["commands"][0][1:])


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_drawing_of_each_orientation():
    lay(".", {"d.mat": mat(X=BY_COLUMNS, y=Y)})
    ours, theirs = os.openpty()
    environment = os.environ | {"NO_COLOR": "1"}
    with subprocess.Popen([sys.executable, "-m", "mnistctl", "stats", "d.mat"], stderr=theirs, env=environment):
        os.close(theirs)
        said = b""
        while b"--axes nhw" not in said:
            said += os.read(ours, 4096)
    os.close(ours)
    _, upright, sideways = said.decode().split("If ")
    assert upright.count("@") > 10 and sideways.count("@") > 10
    assert upright.splitlines()[4:12] != sideways.splitlines()[4:12]


@pytest.mark.parametrize(
    "files",
    [
        {"d.mat": mat(X=flat(SAMPLE.transpose(0, 2, 1)), y=Y)},
        {"d.mat": mat(X=flat(SAMPLE).T, y=Y)},
        {"d.mat": mat(X=flat(SAMPLE.transpose(0, 2, 1)).T)},
    ],
)
def test_an_image_of_the_sample_shows_the_orientation(files):
    same(mnistctl.load(lay("d", files))[0], SAMPLE)


@pytest.mark.parametrize("first", [0, 1])
def test_an_image_of_the_sample_shows_how_libsvm_counts(cli, first):
    lay(".", {"d.libsvm": libsvm(SAMPLE, Y, first)})
    cli("inspect d.libsvm --image-shape 28x28 -o d.toml")
    same(mnistctl.load("d.toml")[0], SAMPLE)


def test_what_one_split_shows_holds_for_the_others(converted):
    lay("d", {"d.mat": mat(x_train=flat(SAMPLE.transpose(0, 2, 1)), y_train=Y, x_test=BY_COLUMNS)})
    check(converted("d"), {"train": (SAMPLE, Y), "test": (X, None)})


def test_labels_that_cannot_be_read_can_be_left_out(cli):
    [arrays] = readings(cli, lay("d", {"images.npy": npy(X), "labels.json": str(Y.tolist())}))
    check(arrays, {"data": (X, None)})


def test_a_dataset_file_is_never_asked():
    text = '[train]\nimages = "d.mat:X"\n[test]\nimages = { from = "d.libsvm:pixels", shape = [28, 28] }\n'
    lay(".", {"a.toml": text, "d.mat": mat(X=flat(X)), "d.libsvm": libsvm(X, Y)})
    same(mnistctl.load("a.toml", "train")[0], X)
    same(mnistctl.load("a.toml", "test")[0], X)


def test_libsvm_that_ends_in_the_middle_of_a_line_is_truncated():
    lay(".", {"d.libsvm": libsvm(X, Y).rpartition(" ")[0]})
    assert refusal("d.libsvm", image_shape="28x28").kind == "cut-short"


def test_emnist_under_the_names_of_mnist(cli, converted, full):
    stored = {
        name: gzip.decompress((full / f"emnist-mnist/emnist-mnist-{name.replace('t10k', 'test')}.gz").read_bytes())
        for name in (IMAGES, LABELS)
    }
    upright = np.frombuffer(stored[IMAGES], "uint8", offset=16).reshape(-1, 28, 28).transpose(0, 2, 1).copy()
    same(converted(lay("official", stored))["x_test"], upright)
    same(converted(lay("turned", stored | {IMAGES: idx_bytes(upright)}))["x_test"], upright)
    with_train = stored | {"train-images-idx3-ubyte": idx_bytes(X.transpose(0, 2, 1))}
    same(converted(lay("both", with_train))["x_train"], X)
    upright[0, 0, 0] = 1
    changed = lay("changed", stored | {IMAGES: idx_bytes(upright.transpose(0, 2, 1))})
    same(readings(cli, changed)[0]["x_test"], upright)
