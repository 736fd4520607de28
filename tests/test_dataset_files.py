"""Dataset files as sources, and as `inspect` writes them."""

import os
from pathlib import Path

import numpy as np
import pytest
from forms import PIXELS, csv, flat, mat, npz, picture, pictures
from helpers import X, Y, flip, lay, same, sha256
from questions import refusal

import mnistctl

FORMS = npz(a=X, b=Y)
PIN = f'[files]\n"forms.npz" = {{ size = {len(FORMS)}, sha256 = "{sha256(FORMS)}" }}\n'
TRAIN = '[train]\nimages = "forms.npz:a"\nlabels = "forms.npz:b"\n'


def test_the_keys_of_a_file_written_by_hand():
    text = """name = "ours"
[test]
images = { from = ["part1.mat:X", "part2.mat:X"], axes = "hwn", shape = [28, 28] }
labels = { from = "answers.csv:answer", offset = -1 }
"""
    parts = {"part1.mat": mat(X=flat(X[:12]).T), "part2.mat": mat(X=flat(X[12:]).T)}
    answers = csv(["writer", "answer"], Y[::-1], Y + 1)
    lay("d", {"acme.toml": text + TRAIN, "forms.npz": FORMS, "answers.csv": answers, **parts})
    for split in ("train", "test"):
        images, labels = mnistctl.load(Path("d/acme.toml"), split)
        same(images, X)
        same(labels, Y)


def test_words_are_numbered_by_the_classes():
    lay(".", {"a.toml": 'classes = ["zero", "one", "two"]\n' + TRAIN, "forms.npz": npz(a=X[:2], b=["two", "one"])})
    assert mnistctl.load("a.toml")[1].tolist() == [2, 1]


def test_a_folder_of_pictures_and_its_list(cli):
    listing = csv(["f", "digit"], [f"{index}.png" for index in range(20)][::-1], Y[::-1])
    text = '[train]\nimages = "p"\nlabels = "b.csv:digit"\n'
    lay(".", {"a.toml": text, "b.csv": listing} | pictures(X, Y, "p/{index}.png"))
    same(mnistctl.load("a.toml")[1], Y)
    lay(".", pictures(X, Y, "other/x{index}.png") | {"a.toml": text.replace('"p"', '"other"') + '[test]\nimages = "p"'})
    assert refusal("a.toml").kind == "mismatch"


def test_an_index_that_was_guessed_is_written_down(cli):
    lay(".", {"d.csv": csv(None, range(20), flat(X))})
    cli("inspect d.csv --label-column none -o a.toml")
    same(mnistctl.load("a.toml")[0], X)


def test_tables_can_be_paired_by_position():
    text = '[train]\nimages = "x.csv"\nlabels = { from = "y.csv:label", key = "" }\n'
    tables = {"x.csv": csv(["id", *PIXELS], range(20), flat(X)), "y.csv": csv(["id", "label"], range(1, 21), Y)}
    lay(".", {"a.toml": text, **tables})
    same(mnistctl.load("a.toml")[1], Y)


@pytest.mark.parametrize(
    ("text", "kind", "named"),
    [
        ('colour = "red"\n' + TRAIN, "usage", "colour"),
        (TRAIN + 'label = "x"', "usage", "label"),
        ('[train]\nimages = { from = "forms.npz:a", axes = "nn" }', "usage", "axes"),
        ('[train]\nimages = { from = "forms.npz:a", first_column = 2 }', "usage", "first_column"),
        ('name = "MNIST"\n' + TRAIN, "usage", "MNIST"),
        ('name = "../up"\n' + TRAIN, "usage", "../up"),
        (TRAIN + PIN.replace("forms", "../forms"), "usage", "../forms.npz"),
        (TRAIN + PIN.replace("forms", "other"), "usage", "forms.npz"),
        ('title = "nothing"', "usage", "a.toml"),
        ("[train", "usage", "a.toml"),
        (TRAIN.replace(":b", ":c"), "missing", "forms.npz:c"),
        (TRAIN + "count = 19", "mismatch", "19"),
        ('classes = ["a", "b"]\n' + TRAIN, "mismatch", "classes"),
        ('[train]\nimages = { from = "forms.npz:a", range = [0, 1] }', "mismatch", "forms.npz:a"),
    ],
)
def test_a_wrong_file_is_refused(text, kind, named):
    lay(".", {"a.toml": text, "forms.npz": FORMS})
    error = refusal("a.toml")
    assert error.kind == kind and named in error.message


@pytest.mark.parametrize("line", ['title = "Ours"', "# checked in May", 'classes = ["b", "a"]', 'mirrors = ["x"]'])
def test_inspect_does_not_replace_what_the_user_wrote(cli, line):
    cli("inspect -o a.toml", lay("d", {"d.npz": npz(x=X[:2], y=["a", "b"])}))
    lay("d", {"d.npz": npz(x=X[:3], y=["a", "b", "b"])})
    cli("inspect d -o a.toml --force")
    text = f"{line}\n{Path('a.toml').read_text()}"
    Path("a.toml").write_text(text)
    assert "mnistctl pin a.toml" in cli("inspect d -o a.toml --force", code=4).err
    assert Path("a.toml").read_text() == text and "count = 3" in text


def test_inspect_replaces_its_own_comments_once_the_question_is_answered(cli):
    lay(".", {"d.npz": npz(a=X, b=Y, c=~X, d=Y[::-1])})
    cli("inspect d.npz -o a.toml", code=1)
    cli("inspect d.npz:c d.npz:d -o a.toml --force")
    same(mnistctl.load("a.toml")[0], ~X)


def test_files_in_place_are_checked_and_never_copied(cli):
    lay(".", {"a.toml": TRAIN + PIN, "forms.npz": FORMS})
    cli("stats a.toml")
    assert "a, as pinned" in cli("verify a.toml").out and not os.path.exists("root")
    lay(".", {"forms.npz": flip(FORMS, 12)})
    assert refusal("a.toml").kind == "wrong-content"
    assert [file["status"] for file in cli("verify a.toml --json", code=1).json["files"]] == ["corrupt"]


def test_a_picture_that_was_added_later_is_refused(cli):
    cli("inspect -o a.toml", lay("d", pictures(X, Y)))
    lay("d", {"7/99.png": picture(X[0])})
    assert refusal("a.toml").kind == "wrong-content" and "mnistctl pin a.toml" in refusal("a.toml").hint


def test_a_folder_of_image_files_is_verified_against_a_dataset_file(cli):
    cli("inspect -o here/a.toml", lay("here/d", pictures(X, Y)))
    lay("there/d", pictures(X, Y))
    cli("verify there --dataset here/a.toml")
    lay("there/d", {"7/0.png": picture(X[1])})
    assert "0.png" in cli("verify there --dataset here/a.toml", code=1).err


def test_from_one_machine_to_another(cli, serve):
    cli("inspect -o here/acme.toml", lay("here/data", {"d.npz": npz(x_train=X, y_train=Y)}))
    lay(".", {"acme.toml": Path("here/acme.toml").read_bytes()})
    cli("verify acme.toml", code=1)
    cli("fetch acme.toml --mirror", serve("here").url)
    cli("verify acme.toml")
    cli("verify here --dataset acme.toml")
    cli("bundle acme.toml -o a.tar")
    same(mnistctl.load("acme.toml", root="third", mirror="a.tar", offline=True)[0], X)


def test_what_is_open_is_written_as_comments(cli):
    lay(".", {"d.npz": npz(a=X, b=Y, c=~X, d=Y[::-1])})
    cli("inspect d.npz -o a.toml", code=1)
    text = Path("a.toml").read_text()
    assert all(line.startswith("#") for line in text.splitlines() if "d.npz:" in line) and "d.npz:c" in text
    Path("a.toml").write_text(text.replace('# images = "d.npz:a"', 'images = "d.npz:a"\nlabels = "d.npz:b"'))
    same(mnistctl.load("a.toml")[1], Y)


def test_options_are_written_down(cli):
    lay(".", {"d.csv": csv(None, np.array(["猫", "狗"])[Y % 2], flat(X[:, :20].transpose(0, 2, 1))).encode("gbk")})
    cli("inspect d.csv --encoding gbk --axes nwh --image-shape 20x28 -o a.toml")
    same(mnistctl.load("a.toml")[0], X[:, :20])
    assert "猫" in cli("stats a.toml").out


def test_data_outside_the_folder_is_not_pinned(cli):
    lay(".", {"d.npz": npz(x=X, y=Y)})
    assert "cannot be pinned" in cli("inspect d.npz -o sub/a.toml").err
    same(mnistctl.load("sub/a.toml")[0], X)
    assert "pins no files" in cli("fetch sub/a.toml", code=2).err
