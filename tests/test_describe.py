"""stats, show and list."""

import ast
import re
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from helpers import ARRAYS, LABELS, SAMPLE, X, Y, same
from PIL import Image


def rows(text):
    """The cells of each line of a plain table, by its first one."""
    lines = [re.split(r" {2,}", line) for line in text.splitlines()]
    return {line[0]: line[1:] for line in lines}


@pytest.mark.parametrize(("dtype", "white"), [("uint8", 255), ("int32", 255), ("float32", 255), ("float64", 1)])
def test_stats_equal_numpy(cli, dtype, white):
    images = (np.resize(ARRAYS["x_train"][:, 3:, 3:], (4001, 25, 25)) * (white / 255)).astype(dtype)
    np.savez("a.npz", x_val=images, y_val=np.resize(Y, 4001))
    report = cli("stats a.npz --json").json
    split, exact = report["splits"]["val"], images.astype("float64")
    assert (report["dataset"], split["count"], split["shape"], split["dtype"]) == (None, 4001, [25, 25], dtype)
    assert split["labels"] == {str(k): n for k, n in enumerate(np.bincount(np.resize(Y, 4001))) if n}
    expected = {"min": 0, "max": white, "mean": exact.mean(), "std": exact.std()}
    expected |= {"unit_mean": exact.mean() / white, "unit_std": exact.std() / white}
    assert split["pixels"] == pytest.approx(expected, rel=1e-12)
    assert f"{(exact < 16 * white / 255).mean():.1%}" in cli("stats a.npz -v").out


def test_the_text_has_a_line_to_paste_from_the_training_split(cli):
    train = ARRAYS["x_train"] / 255
    out = cli("stats mnist-sample").out
    assert out.endswith(f"transforms.Normalize(({train.mean():.4f},), ({train.std():.4f},))\n")
    assert out.isascii() and "\x1b" not in out
    assert "Normalize" not in cli("stats mnist-sample --split test").out


def test_the_splits_are_side_by_side_on_one_screen(cli):
    out = cli("stats mnist-sample --duplicates").out
    assert len(out.splitlines()) <= 24 and "#" not in out and "by the train split" in out
    table = rows(out)
    assert out.splitlines()[1].split() == ["train", "test"] and table["items"] == ["1,000", "200"]
    assert table["class 7"] == [str((ARRAYS[key] == 7).sum()) for key in ("y_train", "y_test")]
    assert table["std (0-1)"] == [f"{ARRAYS[key].std() / 255:.6g}" for key in ("x_train", "x_test")]
    verbose = cli("stats mnist-sample --duplicates -v").out
    assert verbose.count(" >>>") == 2 and verbose.endswith(out.partition("\n")[2])


def test_colour_has_a_mean_and_a_deviation_for_each_channel(cli):
    images = np.stack([X, X // 2, 255 - X // 3], axis=-1)
    np.savez("a.npz", x_train=images, y_train=Y)
    means, deviations = images.mean(axis=(0, 1, 2)) / 255, images.std(axis=(0, 1, 2)) / 255
    pixels = cli("stats a.npz --json").json["splits"]["train"]["pixels"]
    assert pixels["mean"] == pytest.approx(images.mean())
    assert [channel["unit_mean"] for channel in pixels["channels"]] == pytest.approx(means)
    assert [channel["unit_std"] for channel in pixels["channels"]] == pytest.approx(deviations)
    out = cli("stats a.npz").out
    pasted = ast.literal_eval(out.splitlines()[-1].removeprefix("transforms.Normalize"))
    assert np.allclose(pasted, [means, deviations], atol=5e-5, rtol=0)
    assert rows(out)["channel 2 mean (0-1)"] == [f"{means[2]:.6g}"]


def test_control_characters_in_class_names_reach_neither_the_terminal_nor_a_plot(process):
    np.savez("a.npz", x=X[:2], y=["\x1b[2Jcat\x07", "dog"])
    result = process("stats a.npz -v --plot a.svg")
    assert "[2Jcat" in result.out and not re.search("[\x1b\x07]", result.out + result.err)
    assert ElementTree.parse("a.svg").getroot().tag.endswith("svg")


def test_what_is_absent_is_null(cli):
    assert cli("stats --json", SAMPLE / f"{LABELS}.gz").json["splits"]["test"]["pixels"] is None
    np.savez("a.npz", x_train=X, x_test=X[:0], y_test=Y[:0], x_val=X - 300.0)
    splits = cli("stats a.npz --json").json["splits"]
    assert splits["train"]["labels"] is splits["test"]["pixels"] is splits["val"]["pixels"]["unit_mean"] is None
    table = rows(cli("stats a.npz").out)
    assert table["items"] == ["20", "20", "0"] and table["mean"] == [f"{X.mean() - 300:.6g}"]


def test_duplicates_overlap_and_missing_classes(cli):
    train, test = [0, 1, 2, 3, 3, 3], [2, 2, 4]
    np.savez("a.npz", x_train=X[train], y_train=Y[train], x_test=X[test].astype("int64"), y_test=Y[test])
    report = cli("stats a.npz --duplicates --json").json
    assert [split["duplicates"] for split in report["splits"].values()] == [2, 1] and report["overlap"] == 2
    out = cli("stats a.npz").out
    assert "No item has class 3, 5, 6." in out and "train has no class 4." in out


def test_a_plot_is_written_the_same_each_time(cli):
    for _ in range(2):
        cli("stats mnist-sample --plot a.png")
    with Image.open("a.png") as image:
        assert image.width > 800 and len(image.getcolors(1 << 20)) > 10


def test_class_names_are_plotted_as_text_and_axes_as_numbers(cli):
    np.savez("a.npz", x=X[:2], y=["$\\nope$", "cat"])
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        cli("stats a.npz --plot a.svg")
    texts = re.findall(r">([^<>]*\\[^<>]*)</text>", Path("a.svg").read_text("utf-8"))
    assert texts == ["$\\nope$"]


@pytest.mark.parametrize("columns", [20, 80, 130])
def test_show_fits_the_width_and_reads_without_colour(cli, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    out = cli("show mnist-sample --split test --index 3,0-2").out
    assert max(map(len, out.splitlines())) <= columns and out.isascii() and "@" in out
    assert out.index("#3: 0") < out.index("#0: 7") < out.index("#2: 1")


def test_show_chooses_by_class_and_at_random(cli):
    first, other = (cli(f"show mnist-sample --classes 8 --random --seed {seed}").out for seed in (1, 2))
    assert first.count(": 8") == other.count(": 8") == 4 and first != other
    cli("show mnist-sample --index 1000", code=2)


def test_a_sheet_holds_the_pixels(cli):
    cli("show mnist-sample --split test -o sheet.png")
    with Image.open("sheet.png") as sheet:
        same(np.array(sheet)[8:120:4, 128:240:4, 0], X[1])


def test_list_says_what_is_stored(cli):
    cli("fetch mnist-sample")
    rows = cli("list --json").json["datasets"]
    assert len(rows) == 26 and [row["name"] for row in rows if row["stored"]] == ["mnist-sample"]
    assert "CC BY-SA 3.0" in cli("list").out


def test_the_cache_key_follows_the_data_alone(cli):
    key = cli("list mnist kmnist --cache-key").out
    assert key == cli("list kmnist mnist --cache-key --root other").out != cli("list mnist --cache-key").out
