"""Dataset and its loader."""

import json
import multiprocessing
import pickle
import tracemalloc

import numpy as np
import pytest
from helpers import ARRAYS, same
from hypothesis import given
from hypothesis import strategies as st

import mnistctl

x, y = ARRAYS["x_train"], ARRAYS["y_train"].astype("int64")


def sample(split="train", **options):
    return mnistctl.Dataset("mnist-sample", split, **options)


def joined(batches):
    return [np.concatenate(arrays) for arrays in zip(*batches, strict=True)]


def distinct(images):
    return len({image.tobytes() for image in images})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scale": "standard", "shape": "chw", "val": 100, "shuffle": True, "seed": 4},
        {"scale": "unit", "shape": "flat", "dtype": "float16", "one_hot": True},
        {"classes": [7, 1], "relabel": True, "per_class": 5, "resize": 20, "pad": 6, "channels": 3, "binarize": True},
        {"channels": 3, "scale": "standard", "shape": "chw"},
    ],
)
@pytest.mark.parametrize("split", ["train", "test"])
def test_its_items_are_those_of_load(split, options):
    images, labels = mnistctl.load("mnist-sample", split, label_dtype="int64", **options)
    dataset = sample(split, **options)
    assert len(dataset) == len(images)
    for found in (dataset[:], joined(dataset.batches(7))):
        same(found[0], images)
        same(found[1], labels)


@pytest.mark.parametrize("key", [7, -1, np.int32(3), slice(5, 50, 7), slice(0), [4, 4, 2], np.array([9, 1]), y == 3])
def test_indexing_is_numpys(key):
    images, labels = sample(augment="shift=0")[key]
    same(images, x[key])
    same(np.asarray(labels), y[key])


def test_it_ends_like_a_sequence():
    dataset = sample()
    assert sum(1 for _ in dataset) == 1000 and dataset.class_names == list("0123456789")
    for key in (1000, [[1], [2]]):
        with pytest.raises(IndexError):
            dataset[key]


def test_a_label_is_an_int():
    dataset = sample()
    _, label = dataset[0]
    assert isinstance(label, int) and dataset.class_names[label] == f"{label}" == str(label) == str(y[0])
    assert json.dumps([label for _, label in dataset]) == json.dumps(y.tolist())
    assert type(label.item()) is int and type(sample(label_dtype="int32")[0][1]) is np.int32


def test_what_it_hands_out_may_be_changed():
    dataset = sample()
    for images, labels in [dataset[:], *dataset.batches()]:
        images[...] = labels[...] = 0
    dataset[0][0][...] = 0
    same(dataset[:][0], x)
    same(dataset[:][1], y)


def test_it_holds_its_pixels_unscaled():
    sample(scale="standard")  # imports and fetches
    tracemalloc.start()
    dataset = sample(scale="standard", augment="shift=1", copies=4)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(dataset) == 4000 and held < 2 * x.nbytes


def test_all_splits_are_standardised_alike_with_or_without_augmentation():
    train, val = sample(val=100, scale="standard", augment="rotate=30"), sample("val", val=100, scale="standard")
    assert (train.mean, train.std) == (val.mean, val.std) == pytest.approx((x[:900].mean() / 255, x[:900].std() / 255))


def test_only_training_items_vary():
    same(sample("val", val=100, augment="rotate=30")[:][0], x[900:])


def test_a_batch_of_items_is_the_items():
    for (image, label), index in zip(sample().__getitems__([5, 2]), [5, 2], strict=True):
        same(image, x[index])
        assert label == y[index]


def test_without_labels_it_gives_the_images_alone():
    np.savez("a.npz", x=x)
    dataset = mnistctl.Dataset("a.npz")
    same(dataset[3], x[3])
    same(dataset.__getitems__([3])[0], x[3])
    same(np.concatenate(list(dataset.batches())), x)


def augmented(dataset):
    return dataset[[0] * 5][0]


def test_each_augmented_image_is_fresh_and_a_seed_repeats_them():
    dataset = sample(augment="rotate=10,shift=2")
    assert distinct(dataset[0][0] for _ in range(20)) == 20
    same(augmented(sample(augment="shift=2", seed=1)), augmented(sample(augment="shift=2", seed=1)))


def send_augmented(dataset, queue):
    queue.put(augmented(dataset))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_no_worker_repeats_another(method):
    dataset, context = sample(augment="rotate=10,shift=2", seed=0), multiprocessing.get_context(method)
    found, queue = [], context.Queue()
    for _ in range(2):
        worker = context.Process(target=send_augmented, args=(dataset, queue))
        worker.start()
        found += list(queue.get(timeout=60))
        worker.join()
    copies = [pickle.loads(pickle.dumps(dataset)) for _ in range(2)]
    found += [image for own in (dataset, *copies) for image in augmented(own)]
    assert distinct(found) == 25


def test_each_pass_is_new_and_a_seed_repeats_the_passes():
    dataset = sample(augment="rotate=10")
    loader, twin, other = (dataset.batches(64, shuffle=True, seed=seed) for seed in (1, 1, 2))
    first, second = joined(loader), joined(loader)
    assert len(loader) == 16 and distinct([first[1], second[1], joined(other)[1]]) == 3
    assert distinct([*first[0], *second[0]]) > 1950  # only the tiniest angles change nothing
    same(joined(twin)[0], first[0])
    same(joined(pickle.loads(pickle.dumps(twin)))[0], second[0])
    loader.epoch = 0
    endless = loader.repeat()
    same(joined(next(endless) for _ in range(32))[0], np.concatenate([first[0], second[0]]))


def test_shuffling_keeps_each_label_with_its_image():
    label_of = {image.tobytes(): label for image, label in zip(x, y, strict=True)}
    images, labels = joined(sample().batches(300, shuffle=True))
    assert [label_of[image.tobytes()] for image in images] == labels.tolist() and distinct(images) == 1000


@given(total=st.integers(20, 60), size=st.integers(2, 9), count=st.integers(1, 5), drop_last=st.booleans())
def test_shards_divide_a_pass(total, size, count, drop_last):
    np.savez("a.npz", x=x[:total], y=np.arange(total))
    dataset = mnistctl.Dataset("a.npz")
    loaders = [dataset.batches(size, shuffle=True, drop_last=drop_last, shard=(rank, count)) for rank in range(count)]
    shards = [[labels.tolist() for _, labels in loader] for loader in loaders]
    assert len({*map(len, shards), *map(len, loaders)}) == 1
    batches = [batch for shard in shards for batch in shard]
    items = [item for batch in batches for item in batch]
    assert len(set(items)) == len(items) == (total - total % (size * count) if drop_last else total)
    assert all((size if drop_last else 1) <= len(batch) <= size for batch in batches)


def test_a_shard_that_is_one_item_short_still_has_a_last_batch():
    dataset = sample(index="0-16")
    sizes = [[len(labels) for _, labels in dataset.batches(4, shard=(rank, 2))] for rank in range(2)]
    assert sizes == [[4, 4, 1], [4, 3, 1]]


@pytest.mark.parametrize("arguments", [{"size": 0}, {"shard": (2, 2)}, {"seed": -1}, {"size": 1, "shard": (0, 3)}])
def test_impossible_loaders_are_refused(arguments):
    with pytest.raises(mnistctl.UsageError):
        sample().batches(**arguments)
