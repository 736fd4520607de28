"""diff, and leaks in stats."""

import csv
from pathlib import Path

import numpy as np
import pytest
from forms import as_jpeg, picture
from helpers import ARRAYS, LABELS, SAMPLE, X, Y, lay
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mnistctl.compare.items import digest
from mnistctl.compare.matching import match
from mnistctl.data import Rows, Split
from mnistctl.errors import Error, Kind
from mnistctl.events import Events
from mnistctl.formats import ReadOptions
from mnistctl.ops.diff import diff
from mnistctl.ops.fetch import FetchOptions

TRAIN, TRAIN_LABELS, TEST, TEST_LABELS = ARRAYS.values()


def pair(a, b, count, other_label=0, near=0):
    return {"a": a, "b": b, "count": count, "other_label": other_label, "near": near}


def compared(cli, a, b, *more, code):
    np.savez("a.npz", **a)
    np.savez("b.npz", **b)
    return cli("diff a.npz b.npz --json", *more, code=code)


def table(path):
    return list(csv.reader(Path(path).read_text("utf-8").splitlines()))


def items(images, labels=None, keep_pixels=False):
    return digest(Split("data", Rows.of(images), labels), Events(), keep_pixels)


def test_a_reshuffled_competition_file(cli):
    order = np.random.default_rng(0).permutation(150)
    images, labels = (
        np.concatenate(two)[order] for two in ((TRAIN[:120], TEST[:30]), (TRAIN_LABELS[:120], TEST_LABELS[:30]))
    )
    changed = np.flatnonzero(order < 120)[:3]
    labels[changed] = (labels[changed] + 1) % 10
    header = ",".join(["label", *(f"pixel{number}" for number in range(784))])
    np.savetxt("train.csv", np.column_stack([labels, images.reshape(150, -1)]), "%d", ",", header=header, comments="")
    assert cli("diff train.csv mnist-sample --json", code=1).json == {
        "ok": False,
        "same_order": False,
        "matches": [pair("train", "train", 120, 3), pair("train", "test", 30)],
        "only_a": {"train": 0},
        "only_b": {"train": 880, "test": 170},
    }
    lines = cli("diff train.csv mnist-sample -o matches.csv", code=1).out.splitlines()
    assert lines[1].split() == ["train", "(150)", "120", "30", "0", "3"] and len(lines) < 10
    found = [(row[4], int(row[5]), row[2] != row[6]) for row in table("matches.csv")[1:]]
    assert found == [
        ("train", own, n in changed) if own < 120 else ("test", own - 120, False) for n, own in enumerate(order)
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.reshape(len(x), -1),
        lambda x: x.astype("int64"),
        lambda x: x.astype("float32"),
        lambda x: x / 255,
        lambda x: (x / 255).round(4),
        lambda x: (x / 255).astype("float16"),
        lambda x: x / np.float32(256),
    ],
)
@pytest.mark.parametrize("images", [X, (X > 127) * np.uint8(255)], ids=["grey", "black and white"])
def test_the_type_scale_and_shape_do_not_matter(cli, change, images):
    assert compared(cli, {"x": change(images), "y": Y}, {"x_test": images, "y_test": Y}, code=0).json["same_order"]


def test_a_split_may_mix_two_scales(cli):
    compared(cli, {"x": np.concatenate([X[:10] / 255, X[10:]])}, {"x": X}, code=0)


def test_black_and_white_images_match_in_any_type(cli):
    for dtype in ("bool", "uint8", "float32"):
        compared(cli, {"x": (X > 127).astype(dtype)}, {"x": (X > 127) * np.uint8(255)}, code=0)


def test_a_very_dark_image_is_not_taken_for_a_white_one():
    images = np.arange(256).repeat(64).reshape(256, 64)
    assert items(images.astype("uint8")).repeats == 0
    assert match(items(images.astype("float32")), items(images / 255), Events()).has_same_order


@pytest.mark.parametrize("images", [(X - 33.3) / 78.5, X / 255e4, X * 300.0], ids=["standardised", "tiny", "large"])
def test_other_values_match_only_themselves(cli, images):
    assert items(images).repeats == 0
    compared(cli, {"x": images}, {"x": np.where(images == 0, -0.0, images).astype("float32")}, code=0)
    assert compared(cli, {"x": images}, {"x": X}, code=1).json["matches"] == []


def test_one_changed_pixel_spoils_only_its_image(cli):
    changed = X / 255
    changed[3, 14, 14] += 0.001
    assert compared(cli, {"x": changed}, {"x": X}, code=1).json["only_a"] == {"data": 1}


def test_order_is_free_but_splits_are_not(cli):
    report = compared(cli, {key: array[::-1] for key, array in ARRAYS.items()}, ARRAYS, code=0).json
    assert report["ok"] and not report["same_order"]
    swapped = dict(zip(ARRAYS, (TEST, TEST_LABELS, TRAIN, TRAIN_LABELS), strict=True))
    assert compared(cli, swapped, ARRAYS, code=1).json["only_a"] == {"train": 0, "test": 0}
    compared(cli, {"x": TEST, "y": TEST_LABELS}, ARRAYS, code=1)
    cli("diff a.npz b.npz --split test")
    cli("diff a.npz mnist-sample --split test")
    cli("diff a.npz b.npz --split val", code=2)


ITEMS = st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 1)), min_size=1, max_size=6)


@given(ITEMS, ITEMS, st.randoms())
def test_matching_agrees_with_plain_lists(a, b, random):
    for other in (b, random.sample(a, len(a)), a + a[:1]):
        found = match(*(items(X[[image for image, _ in own]], np.array(own)[:, 1]) for own in (a, other)), Events())
        shared = [item for item in a if item[0] in dict(other)]
        assert (found.count, found.other_label) == (len(shared), sum(item not in other for item in shared))
        assert (found.has_same_items, found.has_same_order) == (sorted(a) == sorted(other), a == other)
        assert all(other[index] == item for item, index in zip(a, found.identical, strict=True) if item in other)


def test_an_image_that_occurs_many_times(cli):
    many = X[:2, 10:18, 10:18].repeat([50_000, 1], axis=0)
    result = compared(cli, {"x": many}, {"x": many[::-1].repeat([50_000, *[0] * 49_999, 1], axis=0)}, "--near", code=1)
    assert result.json["matches"] == [pair("data", "data", 50_001)] and "49,999" in result.err


def test_missing_labels_and_other_sizes_are_explained(cli):
    result = compared(cli, {"x": X}, {"x": X, "y": Y}, code=1)
    assert result.json["matches"] == [pair("data", "data", 20)] and "a.npz has no labels" in result.err
    result = compared(cli, {"x": X[:, 2:, 2:], "y": Y}, {"x": X, "y": Y}, "--plot", "a.png", code=1)
    assert result.json["matches"] == [] and "26x26" in result.err and "28x28" in result.err


def test_image_files_of_several_sizes(cli):
    lay("d", {f"{Y[n]}/{n}.png": picture(X[n, n % 2 :]) for n in range(20)})
    assert cli("diff d mnist-sample --json", code=1).json["matches"] == [pair("data", "test", 10)]


def test_labels_alone_cannot_be_compared():
    with pytest.raises(Error) as caught:
        diff(str(SAMPLE / f"{LABELS}.gz"), "mnist-sample", FetchOptions.of(), ReadOptions())
    assert caught.value.kind == Kind.MISSING and LABELS in caught.value.message


def test_text_labels_are_compared_by_name_and_stay_text(cli):
    a, b = {"x": X[1:3], "y": ["cat", "=1+1"]}, {"x": X[:3], "y": ["ant", "cat", "bee"]}
    assert compared(cli, a, b, "-o", "a.csv", code=1).json["matches"] == [pair("data", "data", 2, 1)]
    assert [(row[2], row[6]) for row in table("a.csv")[1:]] == [("cat", "cat"), ("'=1+1", "bee")]


def test_near_copies_are_counted_listed_and_drawn(cli):
    np.savez("a.npz", x=np.concatenate([as_jpeg(TRAIN[:30]), TRAIN[30:35], TEST[:50]]) / 255)
    report = cli("diff a.npz mnist-sample --split train --json --plot a.png -o a.csv", code=1).json
    assert report["matches"] == [pair("data", "train", 5, near=30)] and report["only_a"] == {"data": 80}
    expected = [("near" if n < 30 else "identical", str(n)) if n < 35 else ("none", "") for n in range(85)]
    assert [(row[3], row[5]) for row in table("a.csv")[1:]] == expected
    with Image.open("a.png") as image:
        assert image.height > 800 and len(image.getcolors(1 << 20)) > 100


def test_a_near_copy_is_found_when_the_projection_prefers_another_image():
    random = np.random.default_rng(0)
    images = np.zeros((1000, 784), "uint8")
    images[:, :40] = random.integers(0, 200, (1000, 40))
    query = images[500].copy()
    query[0] += 9
    images[1] = query  # equal to the query in all that the other images vary in
    images[1, 700:] = 255
    found = match(items(query[None], keep_pixels=True), items(images, keep_pixels=True), Events())
    assert found.near == 1 and found.neighbours.closest.tolist() == [500]


def test_the_output_never_replaces_a_source_and_can_be_piped(cli, process):
    cli("convert mnist-sample --split test -o a.csv")
    before = Path("a.csv").read_bytes()
    cli("diff mnist-sample a.csv -o a.csv --force", code=4)
    assert Path("a.csv").read_bytes() == before
    assert len(process("diff a.csv a.csv -o -").out.splitlines()) == 201
    cli("diff a.csv a.csv -o a.png --plot a.png --force", code=2)


def test_stats_finds_leaks_between_all_splits_on_any_scale(cli):
    val, test = [0, 30], [1, 2, 30, 40]
    labels = TEST_LABELS[test] + np.array([1, 0, 0, 0], "uint8")
    np.savez(
        "a.npz", x_train=X / 255, y_train=Y, x_val=TEST[val], y_val=TEST_LABELS[val], x_test=TEST[test], y_test=labels
    )
    report = cli("stats a.npz --duplicates --json").json
    assert report["leaks"] == [pair("val", "train", 1), pair("test", "train", 2, 1), pair("test", "val", 1)]
    assert report["ok"] and report["overlap"] == 2
    failed = cli("stats a.npz --fail-on-leak --json", code=1).json
    assert not failed["ok"] and len(failed["problems"]) == 3 and "a.npz" in failed["problems"][0]
    assert cli("stats mnist-sample --fail-on-leak --json").json["leaks"] == []


def test_near_copies_are_leaks_only_with_near(cli):
    np.savez("a.npz", x_train=TRAIN, x_test=as_jpeg(TRAIN[:100]))
    cli("stats a.npz --fail-on-leak")
    assert cli("stats a.npz --fail-on-leak --near --json", code=1).json["leaks"] == [pair("test", "train", 0, near=100)]


def test_equal_pixels_in_another_shape_do_not_match(cli):
    np.savez("a.npz", x=X, y=Y)
    np.savez("b.npz", x=X.reshape(-1, 14, 56), y=Y)
    assert cli("diff a.npz b.npz --near --json", code=1).json["matches"] == []
    assert "14x56" in cli("diff a.npz b.npz", code=1).out


def test_stored_class_names_are_compared_if_they_disagree(cli):
    for name, first in (("a", "cat"), ("b", "bird")):
        np.savez(name, x=X[:4], y=[first, "dog", first, "dog"])
        cli(f"convert {name}.npz -o {name}.h5")
    assert cli("diff a.h5 b.h5 --json", code=1).json["matches"][0]["other_label"] == 2


def test_json_and_matches_cannot_share_standard_output(cli):
    assert not cli("diff mnist-sample mnist-sample -o - --json", code=2).json["ok"]
