"""Pixel statistics, judged by NumPy."""

import numpy as np
import pytest

from mnistctl import pixels
from mnistctl.data import Rows


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
@pytest.mark.parametrize("channels_first", [False, True])
def test_colour_images_are_summarised_by_channel(dtype, channels_first):
    # Several blocks, and a channel so dark that alone it would seem to be on the 0-1 scale.
    images = np.random.default_rng(0).integers(0, [256, 90, 2], (700, 31, 33, 3)).astype(dtype)
    summary = pixels.summarise(Rows.of(images.transpose(0, 3, 1, 2) if channels_first else images))

    exact = images.astype("float64")
    assert (summary.mean, summary.std) == pytest.approx((exact.mean(), exact.std()))
    assert [channel.mean for channel in summary.channels] == pytest.approx(exact.mean(axis=(0, 1, 2)))
    assert [channel.unit_mean for channel in summary.channels] == pytest.approx(exact.mean(axis=(0, 1, 2)) / 255)
    assert [channel.unit_std for channel in summary.channels] == pytest.approx(exact.std(axis=(0, 1, 2)) / 255)
    assert [channel.max for channel in summary.channels] == [255, 89, 1]


@pytest.mark.parametrize("item", [(784,), (28, 28), (28, 28, 1), (1, 28, 28), (8, 8, 8)])
def test_grey_images_have_no_channels(item):
    summary = pixels.summarise(Rows.of(np.full((5, *item), 7, "uint8")))
    assert (summary.mean, summary.channels) == (7, ())
