"""Each option beside the lines of NumPy that it replaces."""

import io
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from helpers import ARRAYS, same
from PIL import Image
from scipy import ndimage

import mnistctl
from mnistctl.data import Data, Rows, Split
from mnistctl.events import Events
from mnistctl.prepare import resample
from mnistctl.prepare.pipeline import prepare
from mnistctl.prepare.recipe import OPTIONS, Recipe, flag_name

x, y, x_test, y_test = ARRAYS.values()
order = np.random.RandomState(7).permutation(1000)
unit = x.astype("float32") / 255
few = np.sort(np.concatenate([np.flatnonzero(y == label)[:3] for label in range(10)]))
colour = np.stack([x, x // 2, 255 - x // 3], axis=-1)

CASES = {
    "--classes 3,8": (x[np.isin(y, [3, 8])], y[np.isin(y, [3, 8])]),
    "--limit 77": (x[:77], y[:77]),
    "--shuffle --seed 7": (x[order], y[order]),
    "--val 150": (x[:-150], y[:-150]),
    "--val 0.25": (x[:750], y[:750]),
    "--val 100 --val-seed 7": (x[np.sort(order[:900])], y[np.sort(order[:900])]),
    "--index 990,3,0-19": (x[[990, 3, *range(20)]], y[[990, 3, *range(20)]]),
    "--per-class 3": (x[few], y[few]),
    "--classes 8,3 --relabel": (x[np.isin(y, [3, 8])], (y[np.isin(y, [3, 8])] == 3).astype("uint8")),
    "--pad 2": (np.pad(x, ((0, 0), (2, 2), (2, 2))), y),
    "--channels 3": (np.stack([x, x, x], axis=-1), y),
    "--channels 3 --shape chw": (np.stack([x, x, x], axis=1), y),
    "--channels 1": (x, y),
    "--binarize": (np.where(x >= 128, 255, 0).astype("uint8"), y),
    "--binarize --scale unit": ((x >= 128).astype("float32"), y),
    "--scale unit": (unit, y),
    "--scale unit --dtype float64": (x / 255, y),
    "--scale unit --dtype float16": (unit.astype("float16"), y),
    "--shape flat": (x.reshape(-1, 784), y),
    "--shape chw": (x[:, None], y),
    "--shape hwc": (x[..., None], y),
    "--dtype int16 --label-dtype int64": (x.astype("int16"), y.astype("int64")),
    "--one-hot --label-dtype float32": (x, np.eye(10, dtype="float32")[y]),
    "--classes 3 --one-hot": (x[y == 3], np.eye(10, dtype="uint8")[y[y == 3]]),
}


@pytest.mark.parametrize("options", CASES)
def test_an_option_equals_its_numpy(converted, options):
    arrays = converted(f"mnist-sample --split train {options}")
    same(arrays["x_train"], CASES[options][0])
    same(arrays["y_train"], CASES[options][1])


def test_the_shuffle_is_the_same_everywhere(converted):
    same(converted("mnist-sample --shuffle --limit 5")["x_train"], x[[993, 859, 298, 553, 672]])


def test_val_is_the_end_of_train_however_it_is_asked_for(cli, converted):
    assert converted("mnist-sample --val 100 --split train").keys() == {"x_train", "y_train", "x_val", "y_val"}
    same(converted("mnist-sample --val 100 --split val")["x_val"], x[-100:])
    same(converted("mnist-sample --val 100 --split test")["x_test"], x_test)
    assert cli("convert mnist-sample --val 100 --split train -f csv -o -").out.count("\n") == 901


def test_standardising_uses_the_training_items_alone_and_reports_them(cli, converted):
    mean, std = (x[:800] / 255).mean(), (x[:800] / 255).std()
    options = "mnist-sample --scale standard --val 200 --split test"
    np.testing.assert_allclose(converted(options)["x_test"], (x_test / 255 - mean) / std, atol=1e-6)
    result = cli(f"convert {options} -o a.npz --json")
    assert result.json["standardised"] == pytest.approx({"mean": mean, "std": std}, rel=1e-12)
    assert f"{mean:.8f}"[:-1] in result.err


def test_standardising_without_training_items_is_refused(cli):
    np.savez("a.npz", x_test=x_test)
    assert "training" in cli("convert a.npz --scale standard -o b.npz", code=2).err


def test_nothing_is_scaled_twice(cli, converted):
    cli("convert mnist-sample --scale unit -o unit.npz")
    cli("convert mnist-sample --scale standard -o standard.npz")
    same(converted("unit.npz --scale unit")["x_train"], unit)
    expected = converted("standard.npz")["x_test"]
    np.testing.assert_allclose(converted("unit.npz --scale standard")["x_test"], expected, atol=1e-6)
    assert "scaled already" in cli("convert standard.npz --scale unit -o a.npz", code=2).err
    assert "--scale byte" in cli("convert unit.npz --dtype uint8 -o a.npz", code=2).err


@pytest.mark.parametrize(
    "options",
    [
        "--dtype int8",
        "--scale unit --dtype uint8",
        "--dtype complex64",
        "--val 1000",
        "--val 1.5",
        "--val nan",
        "--limit 0",
        "--seed -1",
        "--classes 12",
        "--classes a",
        "--copies 2",
        "--augment flip=1",
        "--augment rotate=-1",
        "--augment elastic=3:0",
        "--augment flip,flip",
        "--val-seed 1",
        "--index 0-9,5 --val 2",
        "--index 1000",
        "--index 0-99999999999",
        "--per-class 2 --limit 5",
        "--per-class 0",
        "--resize 0x5",
        "--resize 2x3x4",
        "--resize 99999",
        "--pad -1",
        "--channels 2",
        "--val 1.0",
        "--augment crop=1.5",
        "--mean 0.1 --std 0.3",
        "--scale standard --mean 0.1",
        "--scale standard --mean 33.3 --std 78.6",
        "--scale standard --mean 0.1 --std 0",
        "--scale standard --mean 0.1,0.2 --std 1",
    ],
)
def test_wrong_options_are_usage_errors(cli, options):
    cli(f"convert mnist-sample {options} -o a.npz", code=2)
    assert not os.path.exists("a.npz")


def test_losing_classes_unasked_is_said(cli):
    np.savez("sorted.npz", x_train=x[np.argsort(y)], y_train=np.sort(y))
    assert "no class 2, 3" in cli("convert sorted.npz --limit 200 -o a.npz -q").err
    assert not cli("convert sorted.npz --classes 0,1 -o b.npz -q").err


def test_colour_axes(converted):
    np.savez("hwc.npz", x=colour)
    np.savez("chw.npz", x=colour.transpose(0, 3, 1, 2))
    same(converted("hwc.npz --shape chw")["x_data"], colour.transpose(0, 3, 1, 2))
    same(converted("chw.npz --shape hwc --augment rotate=0")["x_data"], colour)
    varied = converted("hwc.npz --augment rotate=20")["x_data"]
    assert np.abs(varied[..., 0] / 2 - varied[..., 1]).max() <= 1.5 < np.abs(varied - colour.astype(int)).max()


def test_augmenting_is_seeded_and_leaves_val_and_test_alone(converted):
    options = "mnist-sample --val 100 --augment rotate=10,shift=2,noise=0.1,elastic=34:4 --copies 3"
    first, again, other = converted(options), converted(options), converted(f"{options} --seed 1")
    same(first["x_train"], again["x_train"])
    same(first["y_train"], y[:900].repeat(3))
    same(first["x_val"], x[900:])
    same(first["x_test"], x_test)
    assert first["x_train"].dtype == "uint8" and (first["x_train"] != other["x_train"]).any()
    assert len(np.unique(first["x_train"].reshape(2700, -1), axis=0)) == 2700
    same(converted("mnist-sample --augment shift=0 --copies 3")["x_train"], x.repeat(3, axis=0))


def test_noise_has_the_stated_strength():
    np.save("grey.npy", np.full((100, 28, 28), 128, "uint8"))
    assert mnistctl.load("grey.npy", augment="noise=0.1")[0].std() == pytest.approx(25.5, rel=0.02)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_resampling_is_within_two_grey_levels_of_scipy(dtype):
    images = np.random.default_rng(0).choice([0, 90, 255], (5, 3, 20, 28)).astype(dtype)  # the steepest edges
    degrees, shifts = np.array([0, 10, -35, 170, 90]), np.array([[0, 0], [1.5, -2], [0.2, 3], [-30, 1], [19.3, 900]])
    edge = {"order": 1, "mode": "grid-constant"}
    turned, moved = resample.warp(images, degrees, shifts * 0), resample.warp(images, degrees * 0, shifts)
    same(turned[0], images[0])
    for i, image in enumerate(images.astype(float)):
        np.testing.assert_allclose(turned[i], ndimage.rotate(image, degrees[i], (1, 2), False, **edge), atol=1.51)
        np.testing.assert_allclose(moved[i], ndimage.shift(image, (0, *shifts[i]), **edge), atol=1.51)


def test_elastic_distortion_equals_scipy():
    dice = np.random.default_rng([0, 0])  # the first batch of seed 0: three numbers an image, then the field
    dice.random(3 * 5)
    field = dice.random((2, 5, 28, 28), "float32") * 2 - 1
    found, _ = mnistctl.load("mnist-sample", limit=5, classes=[1], augment="elastic=34:4")
    for i, image in enumerate(x[y == 1][:5].astype(float)):
        moves = 34 * ndimage.gaussian_filter(field[:, i], (0, 4, 4), mode="constant")
        expected = ndimage.map_coordinates(image, np.indices((28, 28)) + moves, order=1, mode="grid-constant")
        np.testing.assert_allclose(found[i], expected, atol=1.51)


def test_pixels_a_little_past_one_are_not_divided_again(cli, converted):
    np.savez("a.npz", x=(images := x[:9].astype("float32") / 210))
    same(converted("a.npz --scale unit")["x_data"], images)
    assert "cannot hold" in cli("convert a.npz --scale byte -o b.npz", code=2).err


def test_very_dark_pixels_get_a_warning(cli):
    np.savez("dark.npz", x=x // 16)
    assert "brightest pixel is 15" in cli("convert dark.npz --scale unit -o a.npz").err


def numbered(labels):
    """A source whose images hold their own index, so that a selection can be read off."""
    images = np.arange(len(labels), dtype="int16").repeat(64).reshape(-1, 8, 8)
    np.savez("numbered.npz", x_train=images, y_train=labels)
    return lambda split, **options: mnistctl.load("numbered.npz", split, **options)[0][:, 0, 0].tolist()


@pytest.mark.parametrize("val_seed", [None, 5])
@pytest.mark.parametrize("labels", [y, np.sort(y)], ids=["mixed", "grouped"])
def test_no_order_trains_on_the_validation_items(labels, val_seed):
    items, options = numbered(labels), {"val": 200, "val_seed": val_seed}
    val = items("val", **options)
    for seed in (0, 1):
        train = items("train", shuffle=True, seed=seed, **options)
        assert sorted(train + val) == list(range(1000)) and train != sorted(train)
        assert sorted(items("val", shuffle=True, seed=seed, **options)) == sorted(val)


def test_val_seed_draws_the_end_of_the_permutation():
    assert numbered(y)("val", val=100, val_seed=7) == order[-100:].tolist()


def test_val_takes_the_last_of_each_class_if_they_are_grouped():
    items = numbered(np.repeat([2, 0, 1], [50, 30, 20]))
    assert items("val", val=10) == [45, 46, 47, 48, 49, 77, 78, 79, 98, 99]
    assert items("val", val=7) == [46, 47, 48, 49, 78, 79, 99]
    joined = np.tile(np.repeat([0, 1], 25), 2)  # two sorted files
    assert numbered(joined)("val", val=4) == [73, 74, 98, 99]


def test_a_limit_warns_of_lost_classes_only_for_sorted_data(cli):
    assert not cli("convert mnist-sample --limit 5 -o a.npz -q").err
    np.savez("sorted.npz", x_train=x[np.argsort(y)], y_train=np.sort(y))
    assert "--shuffle" in cli("convert sorted.npz --limit 200 -o b.npz").err
    assert not cli("convert sorted.npz --limit 5 --shuffle -o c.npz -q").err
    assert "fewer than 500 items of class 0, 1" in cli("convert sorted.npz --per-class 500 -o d.npz").err


def test_index_leaves_the_statistics_of_other_splits_alone():
    everything, _ = mnistctl.load("mnist-sample", "test", scale="standard")
    same(mnistctl.load("mnist-sample", "test", scale="standard", index=5)[0], everything[5:6])


def test_relabelling_is_the_same_for_every_split_and_names_follow():
    np.savez("a.npz", x_train=x[:3], y_train=[9, 4, 7], x_test=x[:2], y_test=[9, 7])
    assert mnistctl.load("a.npz", "test", relabel=True)[1].tolist() == [2, 1]
    assert mnistctl.load("a.npz", "test", relabel=True, one_hot=True)[1].tolist() == [[0, 0, 1], [0, 1, 0]]
    np.savez("b.npz", x=x[:3], y=["cat", "dog", "bird"])
    chosen = mnistctl.Dataset("b.npz", classes=[2, 0], relabel=True)
    assert chosen.class_names == ["dog", "bird"] and chosen[:][1].tolist() == [0, 1]


def test_one_split_has_the_classes_of_the_whole_source():
    np.savez("a.npz", x_train=x[:3], y_train=[0, 1, 5], x_test=x[:2], y_test=[0, 1])
    assert mnistctl.load("a.npz", "test", one_hot=True)[1].shape == (2, 6)
    assert mnistctl.load("a.npz", "test", classes=[5, 1], relabel=True)[1].tolist() == [1]


@pytest.mark.parametrize(
    "test", [x_test // 255, x_test / 255, x_test.astype("uint16") * 257], ids=["0/1", "0-1", "16 bits"]
)
def test_splits_on_different_scales_stop_scaling_and_warn_otherwise(cli, test):
    np.savez("a.npz", x_train=x, x_test=test)
    for scale in ("unit", "standard"):
        with pytest.raises(mnistctl.DataError, match=r"a\.npz") as caught:
            mnistctl.load("a.npz", "test", scale=scale)
        assert caught.value.kind == "mismatch"
    assert "warning: a.npz: its splits have different pixel scales" in cli("convert a.npz -o b.npz -q").err


def test_noise_changes_images_of_zeros_and_ones():
    images, _ = mnistctl.load((x > 127, None), augment="noise=0.1", scale="unit")
    assert 0.03 < np.abs(images - (x > 127)).mean() < 0.05


def test_a_black_split_fits_any_scale():
    np.savez("a.npz", x_train=x, x_test=0 * x_test)
    same(mnistctl.load("a.npz", scale="unit")[0], unit)


def test_relabelling_leaves_items_with_no_label_alone():
    assert mnistctl.load((x[:4], [3, -1, 0, 5]), relabel=True)[1].tolist() == [1, -1, 0, 2]
    assert mnistctl.load((x[:2], [1, -1]), relabel=True)[1].tolist() == [1, 0]
    assert mnistctl.load((x[:3], [1, -1, 0]), classes="-1,0,1", relabel=True)[1].tolist() == [2, 0, 1]


def test_classes_may_be_named(cli, converted):
    np.savez("a.npz", x=x[:4], y=["T-shirt/top", "Ankle boot", "caf\u00e9", "Bag"])
    assert converted("a.npz --relabel --classes", "cafe\u0301, Ankle boot,2")["y_data"].tolist() == [2, 1, 0]
    assert "1 (Bag)" in cli("convert a.npz --classes Shoe -o b.npz", code=2).err


@pytest.mark.parametrize("text", ["7\n3\n20-21\n", "\ufeff7,3,\r\n\r\n20, 21"])
def test_an_index_may_come_from_a_file(converted, text):
    Path("items.txt").write_bytes(text.encode())
    same(converted("mnist-sample --split train --index @items.txt")["x_train"], x[[7, 3, 20, 21]])


@pytest.mark.parametrize(("text", "cause"), [("index\n1\n", "'index'"), ("", "at least one"), (None, "cannot be read")])
def test_a_wrong_index_file_is_named(cli, text, cause):
    if text is not None:
        Path("items.txt").write_text(text)
    error = cli("convert mnist-sample --index @items.txt -o a.npz", code=2).err
    assert "items.txt" in error and cause in error


def test_standardising_measures_before_augmentation(cli):
    applied = cli("convert mnist-sample --augment noise=0.3 --scale standard -o a.npz --json").json["standardised"]
    assert applied == pytest.approx({"mean": x.mean() / 255, "std": x.std() / 255})


def test_a_given_mean_and_std_need_no_training_items(converted):
    np.savez("a.npz", x_test=colour)
    found = converted("a.npz --scale standard --mean 0.1,0.2,0.3 --std 0.5")["x_test"]
    np.testing.assert_allclose(found, (colour / 255 - [0.1, 0.2, 0.3]) / 0.5, atol=1e-6)


def test_one_hot_rows_are_made_a_block_at_a_time(cli):
    np.savez("a.npz", x=x, y=np.linspace(0, 60_000, 1000).astype(int))
    cli("convert a.npz -o warm.npz")
    tracemalloc.start()
    cli("convert a.npz --one-hot --only labels -f npy -o", os.devnull)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1000 * 60_000 / 4


def test_a_wrong_size_shows_the_right_form(cli):
    assert "32x32" in cli("convert mnist-sample --resize 32*32 -o a.npz", code=2).err


def pillow(images, change):
    return np.stack([np.asarray(change(Image.fromarray(image))) for image in images])


@pytest.mark.parametrize("size", [(32, 40), (14, 9)])
@pytest.mark.parametrize("images", [x[:50], colour[:50], unit[:50]], ids=["grey", "colour", "float"])
def test_resizing_equals_pillow(images, size):
    np.savez("a.npz", x=images)
    expected = pillow(images, lambda image: image.resize(size[::-1], Image.Resampling.BILINEAR))
    same(mnistctl.load("a.npz", resize=size)[0], expected)


def test_grey_equals_pillow_and_transparency_is_white():
    noise = np.random.default_rng(0).integers(0, 256, (9, 28, 28, 3), "uint8")
    np.savez("a.npz", x=noise)
    same(mnistctl.load("a.npz", channels=1)[0], pillow(noise, lambda image: image.convert("L")))
    np.savez("b.npz", x=np.stack([0 * x, 0 * x, 0 * x, x], axis=-1))  # black ink on nothing
    same(mnistctl.load("b.npz", channels=1)[0], 255 - x)


@pytest.mark.parametrize("first", range(4))
def test_blocks_of_mixed_pictures_are_made_alike(first):
    blocks = [
        np.full((1, 9, 12), 10, "uint8"),
        np.full((1, 30, 20, 3), 20, "uint8"),
        np.full((1, 8, 8), 30 * 257, "uint16"),
        np.full((1, 5, 7, 2), (40, 255), "uint8"),
    ]
    blocks = blocks[first:] + blocks[:first]
    rows = Rows((4, *blocks[0].shape[1:]), blocks[0].dtype.name, lambda: iter(blocks))
    data = Data("mixed", (Split("data", rows, None),))
    found = prepare(data, Recipe.of({"resize": 6, "index": "3,0-2"}), (), Events()).data.splits[0].images.read()
    levels = np.roll([10, 20, 30, 40], 1 - first) * (257 if rows.dtype == "uint16" else 1)
    same(found, np.broadcast_to(levels[:, None, None, None], (4, 6, 6, 3)).astype(rows.dtype))


@pytest.mark.parametrize(("shape", "axis"), [("hwc", 3), ("chw", 1)])
def test_colour_is_standardised_channel_by_channel(cli, shape, axis):
    np.savez("a.npz", x=colour)
    applied = cli(f"convert a.npz --scale standard --shape {shape} -o b.npz --json").json["standardised"]
    mean, std = (colour / 255).mean(axis=(0, 1, 2)), (colour / 255).std(axis=(0, 1, 2))
    np.testing.assert_allclose([applied["mean"], applied["std"]], [mean, std])
    with np.load("b.npz") as written:
        np.testing.assert_allclose(np.moveaxis(written["x_data"], axis, 3), (colour / 255 - mean) / std, atol=1e-5)


def test_binarized_images_are_standardised_as_such():
    images, _ = mnistctl.load("mnist-sample", binarize=True, scale="standard")
    assert len(np.unique(images)) == 2 and (images.mean(), images.std()) == pytest.approx((0, 1), abs=1e-4)


def test_flip_mirrors_about_half():
    found, _ = mnistctl.load("mnist-sample", augment="flip")
    mirrored, unchanged = ((found == expected).all(axis=(1, 2)) for expected in (x[:, :, ::-1], x))
    assert (mirrored | unchanged).all() and 430 < mirrored.sum() < 570


@pytest.mark.parametrize(("role", "expected"), [("images", x_test), ("labels", y_test)])
def test_only_one_array_goes_to_a_pipe(cli, role, expected):
    same(np.load(io.BytesIO(cli(f"convert mnist-sample --split test --only {role} -f npy -o -").data)), expected)


def test_only_needs_that_array(cli):
    np.savez("a.npz", x=x)
    assert "has no labels" in cli("convert a.npz --only labels -o b.npy", code=2).err


def test_help_lists_every_option_under_headings_without_numpy(cli):
    text = cli("convert --help").out
    assert all(f"  {flag_name(name)} " in text for name in OPTIONS)
    assert "Options:" not in text
    assert text.index("Choosing items:") < text.index("--per-class") < text.index("Changing images:")
    code = "import sys; from mnistctl.cli import run; run(['--help']); sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


# For each option: a value, and the other options that it needs.
EFFECTS = {
    "index": ("3,1", ""),
    "classes": ("1", ""),
    "val": ("9", ""),
    "val_seed": ("1", "--val 9"),
    "shuffle": ("", ""),
    "seed": ("1", "--shuffle"),
    "per_class": ("2", ""),
    "limit": ("2", ""),
    "relabel": ("", "--classes 3,8"),
    "as_mnist": ("", "--limit 3 --pad 1"),
    "resize": ("8x8", ""),
    "pad": ("1", ""),
    "channels": ("3", ""),
    "augment": ("flip", ""),
    "copies": ("2", "--augment flip"),
    "binarize": ("", ""),
    "scale": ("unit", ""),
    "mean": ("0.2", "--scale standard --mean 0.1 --std 0.3"),
    "std": ("0.2", "--scale standard --mean 0.1 --std 0.3"),
    "shape": ("flat", ""),
    "dtype": ("int16", ""),
    "label_dtype": ("int16", ""),
    "one_hot": ("", ""),
    "only": ("labels", ""),
}


@pytest.mark.parametrize("name", OPTIONS)
def test_no_option_is_skipped_by_a_shortcut(converted, name):
    def content(options):
        arrays = converted(f"mnist-sample --force {options}")
        return {key: (array.shape, array.tobytes()) for key, array in arrays.items()}

    value, others = EFFECTS[name]
    assert content(f"{others} {flag_name(name)} {value}") != content(others)


def test_a_sheet_can_go_to_a_device(cli):
    assert "32 of the" in cli("show mnist-sample -o", os.devnull).err


def test_show_counts_in_plain_words(cli):
    Image.fromarray(x[0]).save("one.png")
    assert "the only image in" in cli("show one.png").err
    assert "4 of the 1,000 train images in" in cli("show mnist-sample").err
