"""Patterns, which take the labels from names."""

import os
from pathlib import Path

import numpy as np
import pytest
from forms import flat, mat, npz, picture, pictures
from helpers import lay, same, zip_bytes
from helpers import npy_bytes as npy
from questions import X, Y, check, refusal

import mnistctl

A, a, B, b = X[:30], Y[:30], X[30:], Y[30:]
HALVES = np.repeat([0, 1], 20)
DATA, BOTH = {"data": (X, Y)}, {"train": (A, a), "test": (B, b)}
PATTERNS = {
    "d/{label}.npy": ({"ant.npy": npy(flat(X[:20])), "bee.npy": npy(flat(X[20:])), "a.md": ""}, {"data": (X, HALVES)}),
    "d/{label}.npz": ({"3.npz": npz(a=X[:20], n=np.arange(3)), "4.npz": npz(a=X[20:])}, {"data": (X, HALVES + 3)}),
    "d/all.mat:{split}{label}": (
        {"all.mat": mat(training07=A[:20], training08=A[20:], test07=B)},
        {"train": (A, HALVES[:30] + 7), "test": (B, np.full(10, 7))},
    ),
    "d/*_{label}.png": (pictures(X, Y, "{index}_{label}.png"), DATA),
    "d/{split}/*-{label}.*": (
        pictures(A, a, "Train/{index}-{label}.a.png") | pictures(B, b, "testing/{index}-{label}.b.png"),
        BOTH,
    ),
    "d/test/{label}/*": (pictures(X, Y, "test/{label}/{index}.png"), {"test": (X, Y)}),
    "d/a[1].zip:in/{label}/*.png": ({"a[1].zip": zip_bytes(pictures(X, Y, "in/{label}/{index}.png"))}, DATA),
}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_pattern_is_read_and_can_be_saved_and_fetched(cli, converted, pattern):
    files, expected = PATTERNS[pattern]
    lay("here/d", files)
    check(converted(f"here/{pattern}"), expected)
    assert not cli(f"inspect here/{pattern} -q -o here/acme.toml").err
    text = Path("here/acme.toml").read_text()
    assert f'images = "{pattern}"' in text and "labels" not in text
    check(converted("here/acme.toml"), expected)
    check(converted("--mirror here", lay("there", {"acme.toml": text}) + "/acme.toml"), expected)


def test_two_labels_are_joined(cli):
    lay("d", pictures(X[:3], ["Greek/alpha", "Greek/beta", "Latin/alpha"]))
    cli("inspect d/{label}/{label}/*.png -o a.toml")
    assert 'classes = ["Greek/alpha", "Greek/beta", "Latin/alpha"]' in Path("a.toml").read_text()


def test_a_label_matches_as_little_as_it_can():
    lay(".", {"1_2_a.png": picture(X[0]), "3_4_b.png": picture(X[1])})
    assert mnistctl.load("{label}_*.png")[1].tolist() == [1, 3]


def test_a_pattern_for_each_split(converted):
    lay(".", pictures(A, a, "train/{index}_{label}.png") | pictures(B, b, "test/{label}/{index}.png"))
    check(converted("train/*_{label}.png test/{label}/*"), BOTH)


def test_the_items_of_each_array_may_be_along_its_last_axis(converted):
    lay(".", {"0.npy": npy(flat(X[:20]).T), "1.npy": npy(flat(X[20:]).T)})
    assert refusal("{label}.npy").answers[0].options == {"axes": "hwn"}
    check(converted("{label}.npy --axes hwn"), {"data": (X, HALVES)})


def test_image_files_that_do_not_match_get_a_warning(cli):
    lay("d", pictures(X, Y, "{index}_{label}.png") | {"other.png": picture(X[0])})
    assert "other.png" in cli("stats d/*_{label}.png -q").err


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("d/*/{label}/*.png", "ambiguous"),
        ("d/train/*/{label}*.png", "usage"),
        ("d/train/*/{label}{label}.png", "usage"),
        ("d/{label}.jpg", "missing"),
        ("d/{label}.npy", "cut-short"),
    ],
)
def test_a_wrong_pattern_is_refused(pattern, kind):
    lay("d", pictures(A, a, "train/{label}/{index}.png") | pictures(B, b, "test/{label}/{index}.png"))
    lay("d", {"a.npy": npy(A), "b.npy": npy(B)[:-9]})
    assert refusal(pattern).kind == kind


def test_a_path_that_exists_is_no_pattern():
    lay(".", {"{label}/x.npy": npy(A), "b/x.npy": npy(B)})
    same(mnistctl.load("{label}/x.npy")[0], A)


def test_a_dataset_file_cannot_have_labels_beside_a_pattern():
    lay(".", {"a.toml": '[train]\nimages = "{label}.npy"\nlabels = "y.npy"\n'})
    assert refusal("a.toml").kind == "usage"


def test_a_new_match_must_be_pinned(cli):
    lay("d", {"0.npy": npy(X[:20]), "1.npy": npy(X[20:])})
    cli("inspect d/{label}.npy -o a.toml")
    os.rename("d/1.npy", "d/2.npy")
    lay("d", {"1.npy": npy(X[20:])})
    assert refusal("a.toml").kind == "wrong-content"
    cli("pin a.toml")
    assert len(mnistctl.load("a.toml")[1]) == 60
