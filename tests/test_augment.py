"""Random crops, resampling, and the work arrays that augmentation reuses."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

import mnistctl
from mnistctl.prepare import resample

EVERYTHING = "rotate=10,shift=2,elastic=34:4,crop=2,noise=0.1,flip"


def windows(image, padding):
    """Every crop of a padded (height, width, channels) image, by its bytes."""
    padded = np.pad(image, ((padding, padding), (padding, padding), (0, 0)))
    return {window.tobytes() for window in sliding_window_view(padded, image.shape).reshape(-1, *image.shape)}


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("shape", ["hwc", "chw"])
def test_crop_gives_every_window_of_the_padded_image_and_nothing_else(dtype, channels, shape):
    images = np.random.default_rng(0).integers(1, 256, (2, 9, 12, channels)).astype(dtype)
    np.save("images.npy", images)
    found, _ = mnistctl.load("images.npy", augment="crop=2", copies=400, shape=shape)
    found = found.transpose(0, 2, 3, 1) if shape == "chw" else found
    for image, copies in zip(images, np.split(found, 2), strict=True):
        assert {copy.tobytes() for copy in copies} == windows(image, 2)


def test_a_crop_beyond_the_image_is_empty_as_often_as_the_padding_says():
    np.save("images.npy", np.full((4000, 10, 10), 200, "uint8"))
    found, _ = mnistctl.load("images.npy", augment="crop=20")
    assert found.any(axis=(1, 2)).mean() == pytest.approx((19 / 41) ** 2, abs=0.02)


@pytest.mark.parametrize("shape", ["hwc", "chw"])
def test_crop_and_flip_keep_the_order_of_the_channels(shape):
    image = np.random.default_rng(0).integers(1, 256, (9, 12, 3), "uint8")
    np.save("images.npy", [image, image])
    found, _ = mnistctl.load("images.npy", augment="crop=1,flip", copies=200, shape=shape)
    found = found.transpose(0, 2, 3, 1) if shape == "chw" else found
    assert {copy.tobytes() for copy in found} == windows(image, 1) | windows(image[:, ::-1], 1)


@pytest.mark.parametrize("shape", [(150, 28, 28), (2, 300, 260), (3, 4, 400), (1, 2, 2)])
def test_rotation_matches_scipy_across_chunks_and_past_16_bits(shape):
    images = np.random.default_rng(0).integers(0, 256, shape, "uint8")
    degrees = np.linspace(1, 40, len(images))
    found = resample.warp(images[:, None], degrees, np.zeros((len(images), 2)))
    for [own], image, angle in zip(found, images.astype(float), degrees, strict=True):
        expected = ndimage.rotate(image, angle, reshape=False, order=1, mode="grid-constant")
        np.testing.assert_allclose(own, expected, atol=1.51)


def epoch(dataset, seed):
    """All batches are kept until the end, so a batch in a reused array would be overwritten."""
    return np.concatenate([images for images, _ in list(dataset.batches(50, shuffle=True, seed=seed))])


@pytest.mark.parametrize("augment", ["crop=4", "rotate=10", EVERYTHING])
def test_threads_and_copies_of_a_dataset_do_not_share_work_arrays(augment):
    dataset = mnistctl.Dataset("mnist-sample", augment=augment)
    expected = [epoch(dataset, seed) for seed in range(8)]
    assert len(np.unique(expected[0], axis=0)) == len(dataset)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(epoch, [dataset] * 8, range(8))), expected)
    np.testing.assert_array_equal(epoch(pickle.loads(pickle.dumps(dataset)), 0), expected[0])


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_batch_allocates_little_more_than_its_result(dtype):
    np.save("images.npy", np.full((128, 28, 28), 200, dtype))
    dataset = mnistctl.Dataset("images.npy", augment=EVERYTHING)
    batch = dataset[:]
    tracemalloc.start()
    dataset[:]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 6 * batch.nbytes
