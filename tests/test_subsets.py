"""splits, subsets, folds, parts, transforms and subclasses."""

import base64
import io
import pickle
import re

import numpy as np
import pytest
from helpers import ARRAYS, same
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from test_training import joined, sample, x, y

import mnistctl


def numbered(labels=y, **options):
    """A dataset whose images hold their own index."""
    images = np.arange(len(labels), dtype="int16").repeat(4).reshape(-1, 2, 2)
    return mnistctl.Dataset((images, labels), **options)


def items(dataset):
    return dataset[:][0][:, 0, 0].tolist()


def test_splits_share_no_item_and_are_scaled_alike():
    data = mnistctl.splits("mnist-sample", val=100, augment="noise=0.3", scale="standard")
    assert {name: len(dataset) for name, dataset in data.items()} == {"train": 900, "val": 100, "test": 200}
    mean, std = x[:900].mean() / 255, x[:900].std() / 255
    assert all((dataset.mean, dataset.std) == pytest.approx((mean, std)) for dataset in data.values())
    np.testing.assert_allclose(data["val"][:][0], (x[900:] / 255 - mean) / std, atol=1e-5)
    same(
        mnistctl.load("mnist-sample", "test", scale="standard", mean=data["val"].mean, std=data["val"].std)[0],
        data["test"][:][0],
    )


def test_splits_number_their_classes_alike():
    np.savez("a.npz", x_train=x[:3], y_train=["ant", "bee", "cat"], x_test=x[:2], y_test=["cat", "bee"])
    assert mnistctl.splits("a.npz")["test"].labels.tolist() == [2, 1]


def test_asking_for_a_missing_val_split_leads_to_splits():
    with pytest.raises(mnistctl.UsageError) as caught:
        sample("val")
    assert "mnistctl.splits(" in caught.value.hint


def test_labels_are_read_only():
    dataset = sample()
    same(dataset.labels, y)
    with pytest.raises(ValueError, match="read-only"):
        dataset.labels[0] = 1
    with pytest.raises(AttributeError):
        dataset.labels = y[::-1]


@pytest.mark.parametrize("key", [[5, 2, 5, -1], slice(10, 50, 3), y == 3, (y == 3).tolist(), range(7), []])
def test_a_subset_has_those_items_and_its_parents_statistics(key):
    whole = sample(scale="standard")
    subset = pickle.loads(pickle.dumps(whole.subset(key)))
    same(subset[:][0], whole[:][0][key])
    same(subset.labels, y[key])
    same(subset.subset(slice(1, None)).labels, y[key][1:])
    assert [label for _, labels in subset.batches(3) for label in labels] == [label for _, label in subset]
    assert (subset.mean, subset.class_names) == (whole.mean, whole.class_names)


@pytest.mark.parametrize("key", [[1000], y[:10] == 3, 5])
def test_a_subset_of_items_that_are_not_there_is_refused(key):
    with pytest.raises(IndexError):
        sample().subset(key)


def test_folds_are_stratified_and_cover_every_item_once():
    folds = numbered().folds(5, seed=1)
    assert sorted(item for _, val in folds for item in items(val)) == list(range(1000))
    for train, val in folds:
        assert sorted(items(train) + items(val)) == list(range(1000))
        assert np.abs(np.bincount(val.labels) - np.bincount(y) / 5).max() < 1
    assert items(folds[0][1]) == items(numbered().folds(5, seed=1)[0][1]) != items(numbered().folds(5)[0][1])


def test_copies_stay_together_and_validation_is_not_augmented():
    whole = sample(augment="noise=0.3", copies=3, one_hot=True)
    train, val = whole.subset(slice(500)).folds(5)[0]
    plain_train, plain_val = sample().subset(slice(500)).folds(5)[0]
    same(val[:][0], plain_val[:][0])
    same(joined(val.batches())[0], plain_val[:][0])
    same(train.labels.argmax(axis=1), plain_train.labels.repeat(3))
    assert (train[0][0] != plain_train[0][0]).any()
    assert len(whole.subset(whole.labels[:, 3] == 1)) == 3 * (y == 3).sum()
    assert all(len(part) % 3 == 0 for part in whole.partition(7, alpha=0.5))


@given(count=st.integers(1, 60), alpha=st.sampled_from([None, 1e-4, 0.05, 0.5, 100]), seed=st.integers(0, 99))
def test_every_item_is_in_one_part_and_no_part_is_empty(count, alpha, seed):
    parts = numbered(y[:60]).partition(count, alpha=alpha, seed=seed)
    sizes = list(map(len, parts))
    assert sorted(item for part in parts for item in items(part)) == list(range(60))
    assert len(parts) == count and min(sizes) > 0 and (alpha or max(sizes) - min(sizes) <= 1)


def test_a_small_alpha_skews_the_labels():
    def largest_share(alpha):
        parts = numbered().partition(20, alpha=alpha)
        return np.mean([np.bincount(part.labels).max() / len(part) for part in parts])

    assert largest_share(0.05) > 0.6 > largest_share(0.5) > 0.25 > largest_share(100)


@pytest.mark.parametrize(
    ("call", "named"), [("folds(1)", "count="), ("partition(1001)", "count="), ("partition(2, alpha=0)", "alpha=")]
)
def test_impossible_divisions_are_refused(call, named):
    with pytest.raises(mnistctl.UsageError, match=named):
        eval(f"sample().{call}")


def test_transforms_get_pil_images_and_training_may_have_its_own():
    data = mnistctl.splits(
        "mnist-sample",
        transform=np.asarray,
        train_transform=lambda image: np.asarray(image.transpose(Image.Transpose.TRANSPOSE)),
        target_transform=lambda label: label + 10,
    )
    same(data["test"][3][0], ARRAYS["x_test"][3])
    for images, labels in (data["train"][:], joined(data["train"].batches())):
        same(images, x.transpose(0, 2, 1))
        same(labels, y + 10)
    train, val = data["train"].folds()[0]
    plain_train, plain_val = sample().folds()[0]
    same(train[:][0], plain_train[:][0].transpose(0, 2, 1))
    same(val[:][0], plain_val[:][0])


def test_a_transform_gets_bytes_whatever_was_stored():
    colour = (np.stack([x[:5]] * 3, axis=1) / 255).astype("float16")
    same(mnistctl.Dataset((colour, None), transform=np.asarray)[0], np.stack([x[0]] * 3, axis=-1))
    same(mnistctl.Dataset((x > 127, None), transform=np.asarray)[0], (x[0] > 127).astype("uint8") * 255)


def test_torchvisions_habits_are_not_silently_ignored():
    with pytest.raises(AttributeError, match="transform="):
        sample().transform = np.asarray
    with pytest.raises(TypeError, match="split"):
        sample(False)


def test_a_pickle_has_only_the_datasets_own_images():
    dataset = sample(index=[7, 3])
    assert len(pickle.dumps(dataset)) < x.nbytes / 10
    same(pickle.loads(pickle.dumps(dataset))[:][0], x[[7, 3]])


def test_parts_have_the_labels_of_a_subclass():
    class Shifted(mnistctl.Dataset):
        labels = np.roll(y, 1)

    same(Shifted("mnist-sample").subset([4, 1]).labels, y[[3, 0]])
    assert all(
        np.abs(np.bincount(val.labels) - np.bincount(y) / 5).max() < 1 for _, val in Shifted("mnist-sample").folds()
    )


def test_a_subclass_with_its_own_length_is_not_divided():
    class Views(mnistctl.Dataset):
        def __len__(self):
            return 5

        def __getitem__(self, index):
            return [super().__getitem__(0)[0], index]

    [(images, indices)] = Views("mnist-sample").batches()
    assert images.shape == (5, 28, 28) and indices.tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(mnistctl.UsageError, match="Views"):
        Views("mnist-sample").partition(2)


@pytest.mark.parametrize("options", [{"scale": "unit"}, {"shape": "chw"}, {"dtype": "float32"}])
def test_a_transform_is_not_combined_with_scaling(options):
    with pytest.raises(mnistctl.UsageError, match="transform="):
        sample(transform=np.asarray, **options)


class WithIndex(mnistctl.Dataset):
    def __getitem__(self, index):
        image, _ = super().__getitem__(index)
        return image, index


def test_a_subclass_is_never_bypassed():
    dataset = WithIndex("mnist-sample")
    assert [label for _, label in dataset.__getitems__([5, 2])] == [5, 2]
    assert joined(dataset.batches(7))[1].tolist() == list(range(1000))
    subset = dataset.subset([40, 30, 20]).subset([2, 0])
    assert [label for _, label in subset.__getitems__([0, 1])] == joined(subset.batches())[1].tolist() == [20, 40]
    images, indices = joined(WithIndex("mnist-sample", augment="noise=0.3").folds()[0][1].batches())
    same(images, x[indices])


def test_a_loaders_seed_decides_the_augmentation_of_a_subclass():
    dataset = WithIndex("mnist-sample", augment="shift=2", limit=50)
    same(joined(dataset.batches(seed=1))[0], joined(dataset.batches(seed=1))[0])


def test_a_notebook_shows_the_size_the_classes_and_a_grid():
    page = mnistctl.Dataset((x[:2], ["<script>", "cat"]), scale="standard", shape="flat")._repr_html_()
    assert "2 images" in page and "&lt;script&gt;, cat" in page and "<script>" not in page
    grid = Image.open(io.BytesIO(base64.b64decode(re.search('base64,(.*?)"', page)[1])))
    assert grid.width > 2 * 28 and grid.convert("L").getextrema() == (0, 255)
    assert "0 images" in sample().subset([])._repr_html_()
