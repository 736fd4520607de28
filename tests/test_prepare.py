"""Each option beside the lines of NumPy that it replaces."""

import numpy as np
import pytest
from helpers import ARRAYS, same
from scipy import ndimage

import mnistctl
from mnistctl.ops import augment

x, y, x_test, y_test = ARRAYS.values()
order = np.random.RandomState(7).permutation(1000)
unit = x.astype("float32") / 255

CASES = {
    "--classes 3,8": (x[np.isin(y, [3, 8])], y[np.isin(y, [3, 8])]),
    "--limit 77": (x[:77], y[:77]),
    "--shuffle --seed 7": (x[order], y[order]),
    "--val 150": (x[:-150], y[:-150]),
    "--val 0.25": (x[:750], y[:750]),
    "--shuffle --seed 7 --val 100 --limit 950": (x[order][:900], y[order][:900]),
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
    arrays = converted(f"mnist-sample {options}")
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
    ],
)
def test_wrong_options_are_usage_errors(cli, options):
    assert "error:" in cli(f"convert mnist-sample {options} -o a.npz", code=2).err


def test_losing_classes_unasked_is_said(cli):
    np.savez("sorted.npz", x_train=x[np.argsort(y)], y_train=np.sort(y))
    assert "no class 2, 3" in cli("convert sorted.npz --limit 200 -o a.npz -q").err
    assert not cli("convert sorted.npz --classes 0,1 -o b.npz -q").err


def test_colour_axes(converted):
    colour = np.stack([x, x // 2, x // 3], axis=-1)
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


def test_resampling_equals_scipy():
    images = np.random.default_rng(0).uniform(0, 255, (4, 20, 28, 1)).astype("float32")
    degrees, shifts = np.array([0, 10, -35, 170]), np.array([[0, 0], [1.5, -2], [0.2, 3], [-30, 1]])
    edge = {"order": 1, "mode": "grid-constant"}
    turned = augment.resample(images, augment.origins(20, 28, degrees, shifts * 0))
    moved = augment.resample(images, augment.origins(20, 28, degrees * 0, shifts))
    for i, image in enumerate(images[..., 0]):
        np.testing.assert_allclose(
            turned[i, ..., 0], ndimage.rotate(image, degrees[i], reshape=False, **edge), atol=0.01
        )
        np.testing.assert_allclose(moved[i, ..., 0], ndimage.shift(image, shifts[i], **edge), atol=0.01)


def test_elastic_distortion_equals_scipy():
    dice = np.random.default_rng([0, 0])  # the first batch of seed 0: three numbers an image, then the field
    dice.random(3 * 5)
    field = dice.random((2, 5, 28, 28), "float32") * 2 - 1
    found, _ = mnistctl.load("mnist-sample", limit=5, classes=[1], augment="elastic=34:4")
    for i, image in enumerate(x[y == 1][:5].astype(float)):
        moves = 34 * ndimage.gaussian_filter(field[:, i], (0, 4, 4), mode="constant")
        expected = ndimage.map_coordinates(image, np.indices((28, 28)) + moves, order=1, mode="grid-constant")
        np.testing.assert_allclose(found[i], expected, atol=0.51)


def test_pixels_a_little_past_one_are_not_divided_again(cli, converted):
    np.savez("a.npz", x=(images := x[:9].astype("float32") / 210))
    same(converted("a.npz --scale unit")["x_data"], images)
    assert "cannot hold" in cli("convert a.npz --scale byte -o b.npz", code=2).err


def test_a_doubtful_scale_is_not_passed_over(cli):
    np.savez("mixed.npz", x_train=x / 255, x_test=x_test)
    assert "train pixels are on the 0-1 scale" in cli("convert mixed.npz --scale unit -o a.npz", code=1).err
    np.savez("dark.npz", x=x // 16)
    assert "brightest pixel is 15" in cli("convert dark.npz --scale unit -o a.npz").err
