"""`mnistctl pin`."""

import os
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from failures import failure
from forms import npz, picture, pictures
from helpers import X, Y, lay, npy_bytes, same, sha256, tree

import mnistctl
from mnistctl.errors import Kind

OLD, NEW = npz(x=X, y=Y), npz(x=X[:12], y=Y[:12])
TEXT = f"""# Our forms, 表格
title   = 'Digits'  # a comment
mirrors = [
  "../store",  # the team's disk
]

[train]
count = 20  # checked
images = "d.npz:x"
labels = "d.npz:y"

[files]
# The scan.
"d.npz" = {{ size = {len(OLD)}, sha256 = "{sha256(OLD)}" }}  # second try
"LICENSE" = {{ size = 4, sha256 = "{sha256(b"ours")}" }}
"""
FILES = {"d.npz": OLD, "LICENSE": b"ours"}
FOLDERS = '[train]\nimages = "p"\nlabels = "p"\n'


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_only_the_hashes_and_the_counts_change(cli, encoding, newline):
    lay("my data", FILES | {"a.toml": TEXT.replace("\n", newline).encode(encoding), "d.npz": NEW})
    hint = failure("stats", "my data/a.toml", kind=Kind.WRONG_CONTENT, naming="d.npz").hint
    report = cli("", *shlex.split(hint.rpartition("mnistctl ")[2]), "--json").json
    assert report["ok"] and (report["added"], report["changed"], report["removed"]) == ([], ["d.npz"], [])
    assert report["counts"] == {"train": {"old": 20, "new": 12}}
    expected = TEXT.replace("count = 20", "count = 12").replace(sha256(OLD), sha256(NEW))
    expected = expected.replace(f"size = {len(OLD)}", f"size = {len(NEW)}")
    assert tree("my data")["a.toml"] == expected.replace("\n", newline).encode(encoding)
    same(mnistctl.load("my data/a.toml")[0], X[:12])


def test_a_file_that_is_up_to_date_is_not_written(cli):
    lay(".", FILES | {"a.toml": TEXT.replace(sha256(OLD), sha256(OLD).upper())})
    os.utime("a.toml", (0, 0))
    assert not cli("pin a.toml --json").json["updated"] and os.path.getmtime("a.toml") == 0


@pytest.mark.parametrize(
    "pins",
    [
        "",
        '[files]\n"LICENSE" = { size = 0, sha256 = "", members = {} }',
        '[files.LICENSE]\nsize = 0\nsha256 = ""\n',
        'files = { LICENSE = { size = 0, sha256 = "" } }\n',
        'files.LICENSE.size = 0\nfiles.LICENSE.sha256 = ""\n',
    ],
)
@pytest.mark.parametrize("place", ["before", "after"])
def test_files_are_added_however_the_pins_are_written(cli, pins, place):
    train = '[train]\nimages = "d.npz:x"\nlabels = "d.npz:y"'
    is_before = place == "before" or pins.startswith("files")
    lay(".", FILES | {"a.toml": f"{pins}\n{train}" if is_before else f"{train}\n{pins}"})
    assert "added d.npz" in cli("pin a.toml").out
    expected = {
        name: {"size": len(data), "sha256": sha256(data)} for name, data in FILES.items() if pins or data == OLD
    }
    assert tomllib.loads(Path("a.toml").read_text()) == tomllib.loads(train) | {"files": expected}


def test_a_new_class_is_appended_and_no_label_changes(cli):
    text = 'classes = [\n  "dog",  # first\n  "cat",\n]\nfirst_label = 1\n' + FOLDERS
    lay(".", {"a.toml": text} | pictures(X[:2], ["cat", "dog"], "p/{label}/{index}.png"))
    cli("pin a.toml")
    lay("p", {"ant/2.png": picture(X[2])})
    assert cli("pin a.toml --json").json["classes"] == {"3": "ant"}
    assert "# first" in Path("a.toml").read_text()
    images, labels = mnistctl.load("a.toml")
    assert {label: image.tobytes() for label, image in zip(labels, images, strict=True)} == {
        label: image.tobytes() for label, image in zip([2, 1, 3], X, strict=False)
    }


def test_a_folder_with_no_pinned_file_is_not_part_of_the_dataset(cli):
    lay(
        ".",
        {"a.toml": 'classes = ["cat", "dog"]\n' + FOLDERS} | pictures(X[:2], ["cat", "dog"], "p/{label}/{index}.png"),
    )
    cli("pin a.toml")
    lay("p", {"ant/2.png": picture(X[2])})
    with pytest.warns(UserWarning, match="ant"):
        assert mnistctl.load("a.toml")[1].tolist() == [0, 1]


def labels_by_folder(*names):
    """Each class folder's label. The folder of class k holds the image X[k]."""
    images, labels = mnistctl.load("a.toml")
    found = {image.tobytes(): label for image, label in zip(images, labels.tolist(), strict=True)}
    return [found[X[int(name)].tobytes()] for name in names]


def test_classes_that_are_numbers_keep_their_labels_when_the_text_class_goes(cli):
    lay(".", {"a.toml": 'classes = ["0", "1", "other"]\n' + FOLDERS, "p/other/9.png": picture(X[9])})
    lay("p", {f"{label}/{label}.png": picture(X[label]) for label in (0, 1, 2)})
    cli("pin a.toml")
    shutil.rmtree("p/other")
    cli("pin a.toml --force")
    assert labels_by_folder(0, 1, 2) == [0, 1, 3]
    lay("p", {"3/3.png": picture(X[3])})
    assert "a.toml" in cli("pin a.toml", code=1).err


def test_the_suggested_classes_keep_the_numbers(cli):
    lay(".", {"a.toml": FOLDERS, "p/other/9.png": picture(X[9])})
    lay("p", {f"{label}/{label}.png": picture(X[label]) for label in (1, 3)})
    lay(".", {"a.toml": cli("pin a.toml --json", code=1).json["hint"].splitlines()[-1] + "\n" + FOLDERS})
    cli("pin a.toml")
    assert labels_by_folder(1, 3, 9) == [1, 3, 4]


def test_a_label_below_the_first_is_not_pinned(cli):
    lay(
        ".",
        {"a.toml": 'classes = ["a"]\nfirst_label = 1\n' + FOLDERS} | pictures(X[:2], [0, 1], "p/{label}/{index}.png"),
    )
    assert "first_label" in cli("pin a.toml", code=1).err


def test_verify_finds_a_file_that_was_added_to_a_pinned_folder(cli):
    lay(".", {"a.toml": FOLDERS} | pictures(X[:2], [0, 1], "p/{label}/{index}.png"))
    cli("pin a.toml")
    cli("verify a.toml")
    lay("p", {"1/new.png": picture(X[2])})
    assert "new.png" in cli("verify a.toml", code=1).err


def test_a_question_leaves_the_dataset_file_to_the_pasted_command(cli):
    lay(".", pictures(X[:4], [3, 5, 7, "other"], "p/{label}/{index}.png"))
    command = cli("inspect p -o a.toml --json", code=1).json["commands"][0]
    cli("", *command[1:])
    with pytest.warns(UserWarning, match="other"):
        assert mnistctl.load("a.toml")[1].tolist() == [3, 5, 7]


def test_a_pattern(cli):
    text = 'classes = ["cat"]\n[train]\nimages = "d/{label}.npy"\n'
    lay("here", {"a.toml": text, "d/cat.npy": npy_bytes(X[:2]), "d/ant.npy": npy_bytes(X[2:5])})
    assert cli("pin here/a.toml --json").json["added"] == ["d/ant.npy", "d/cat.npy"]
    lay(".", {"a.toml": tree("here")["a.toml"]})
    assert sorted(mnistctl.load("a.toml", mirror="here")[1]) == [0, 0, 1, 1, 1]


def test_a_new_numeric_label_is_named_by_its_number(cli):
    text = 'classes = ["zero", "one"]\n[train]\nimages = "d.npz:x"\nlabels = "d.npz:y"\n'
    lay(".", {"a.toml": text, "d.npz": npz(x=X[:3], y=[0, 1, 3])})
    assert cli("pin a.toml --json").json["classes"] == {"2": "2", "3": "3"}
    assert mnistctl.load("a.toml")[1].tolist() == [0, 1, 3]


def test_text_labels_need_classes(cli):
    lay(".", {"a.toml": FOLDERS} | pictures(X[:2], ["猫", "dog"], "p/{label}/{index}.png"))
    before = mnistctl.load("a.toml")[1]
    hint = failure("pin a.toml --force", kind=Kind.AMBIGUOUS, naming="a.toml").hint
    assert Path("a.toml").read_text() == FOLDERS
    lay(".", {"a.toml": f"{hint.splitlines()[-1]}\n{FOLDERS}"})
    cli("pin a.toml")
    same(mnistctl.load("a.toml")[1], before)


def test_a_text_label_among_numbers_does_not_renumber_them():
    text = 'classes = ["zero", "one"]\n[train]\nimages = "d.npz:x"\nlabels = "d.npz:y"\n'
    lay(".", {"a.toml": text, "d.npz": npz(x=X[:3], y=["0", "1", "blank"])})
    failure("pin a.toml", kind=Kind.AMBIGUOUS, naming="a.toml")


def test_a_file_that_has_gone_needs_force(cli):
    lay(".", {"a.toml": FOLDERS} | pictures(X, Y, "p/{label}/{index}.png"))
    cli("pin a.toml")
    os.rename(gone := f"p/{Y[0]}/0.png", "p/1/0.png")
    before = tree(".")
    assert "--force" in failure("pin a.toml", kind=Kind.MISSING, naming=gone).hint and tree(".") == before
    report = cli("pin a.toml --force --json").json
    assert (report["removed"], report["added"]) == ([gone], ["p/1/0.png"])
    assert sorted(mnistctl.load("a.toml")[1]) == sorted([1, *Y[1:]])


def test_a_dataset_file_without_its_data_is_never_emptied(cli):
    lay(".", {"a.toml": TEXT})
    assert "d.npz" in cli("pin a.toml --force", code=1).err and tree(".") == {"a.toml": TEXT.encode()}


def test_damaged_data_is_not_pinned(cli):
    lay(".", {"a.toml": FOLDERS} | pictures(X, Y, "p/{label}/{index}.png"))
    lay("p", {"9/99.png": picture(X[0])[:80]})
    assert "99.png" in cli("pin a.toml", code=1).err and Path("a.toml").read_text() == FOLDERS


def test_what_cannot_be_pinned():
    lay(".", {"d.npz": OLD, "sub/a.toml": '[train]\nimages = "../d.npz:x"\n'})
    failure("pin sub/a.toml", kind=Kind.LOCAL, naming="d.npz")
    failure("pin mnist", kind=Kind.USAGE, naming="mnist")
    lay(".", {"a.toml": TEXT.replace('"LICENSE"', '"../LICENSE"')})
    failure("pin a.toml", kind=Kind.USAGE, naming="../LICENSE")
