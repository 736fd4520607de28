"""What `show` reports, its augmentation, and class names beyond ASCII."""

import io
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from helpers import ARRAYS
from PIL import Image

import mnistctl
from mnistctl.ops import grid

X, Y = ARRAYS["x_train"], ARRAYS["y_train"]
GREEK_BUT_NO_CHINESE = str(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"))


def first_row(png, count):
    """The grey 28x28 images in the first row of a grid."""
    with Image.open(png) as image:
        page = np.array(image)
    return np.array([page[8:120:4, 8 + 120 * cell : 120 + 120 * cell : 4, 0] for cell in range(count)])


def test_it_names_the_file_that_it_wrote(cli):
    assert "digits.png" in cli("show mnist-sample -o digits.png").err


def test_json_lists_the_images_and_draws_nothing(cli):
    report = cli("show mnist-sample --index 2,0 --json").json
    assert (report["ok"], report["split"], report["output"]) == (True, "train", None)
    assert report["images"] == [{"index": index, "label": Y[index], "class_name": None} for index in (2, 0)]
    assert cli("show mnist-sample -o digits.png --json").json["output"] == "digits.png"
    assert cli("show mnist-sample -o - --json", code=2).json["ok"] is False


def test_it_shows_the_augmented_images_that_load_gives(cli):
    report = cli("show mnist-sample --index 5,1 --augment rotate=20,crop=3 --copies 3 --seed 7 -o a.png --json").json
    expected, labels = mnistctl.load("mnist-sample", index=[5, 1], augment="rotate=20,crop=3", copies=3, seed=7)
    np.testing.assert_array_equal(first_row("a.png", 6), expected)
    assert [image["label"] for image in report["images"]] == labels.tolist()


def test_it_warns_that_test_images_are_not_augmented(cli):
    assert "warning" in cli("show mnist-sample --split test --augment rotate=20 -o a.png").err
    np.testing.assert_array_equal(first_row("a.png", 8), ARRAYS["x_test"][:8])


@pytest.mark.parametrize("images", [X[:3] / 255, X[:3, None], X[:3, ..., None].repeat(3, axis=3), (X[:3] - 33.0) / 78])
def test_a_grid_takes_any_scale_and_channel_axis(images):
    np.testing.assert_array_equal(first_row(io.BytesIO(grid.grid_png(images, "abc")), 3), X[:3])


@pytest.mark.parametrize(("name", "is_drawn"), [("cat", True), ("γάτα λ", True), ("猫", False), ("a\nb", False)])
def test_a_class_name_is_drawn_only_if_a_font_has_it(monkeypatch, name, is_drawn):
    monkeypatch.setattr(grid, "SYSTEM_FONTS", ("not-installed.ttf", GREEK_BUT_NO_CHINESE))
    assert (grid.grid_png(X[:1], ["#0: 5"], [name]) != grid.grid_png(X[:1], ["#0: 5"])) == is_drawn


def test_the_terminal_shows_chinese_class_names(cli):
    np.savez("pets.npz", x=X[:2], y=["猫", "狗"])
    assert "猫" in cli("show pets.npz").out
