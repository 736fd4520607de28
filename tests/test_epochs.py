"""No loop repeats an epoch by accident, and a loader resumes where it stopped."""

import json
import pickle
from itertools import islice

import pytest
from test_training import sample

import mnistctl

AUGMENT = "rotate=10,shift=2"


def content(batches):
    return tuple(images.tobytes() + labels.tobytes() for images, labels in batches)


@pytest.mark.parametrize(("options", "shuffle"), [({}, True), ({"augment": AUGMENT}, False)])
def test_a_loader_made_inside_the_loop_gives_the_epochs_of_one_made_before_it(options, shuffle):
    train, loader = sample(**options), sample(**options).batches(shuffle=shuffle)
    inside = [content(train.batches(shuffle=shuffle)) for _ in range(3)]
    assert len(set(inside)) == 3 and inside == [content(loader) for _ in range(3)]


def test_subsets_share_the_count():
    train = sample()
    epochs = {content(train.subset(slice(100)).batches(shuffle=True)) for _ in range(3)}
    assert len(epochs) == 3 and train.batches().epoch == 3


def test_a_seed_starts_at_epoch_0_and_epoch_sets_the_start():
    train = sample()
    first, second = (content(train.batches(shuffle=True)) for _ in range(2))
    assert content(train.batches(shuffle=True, seed=0)) == first
    assert content(train.batches(shuffle=True, epoch=1)) == second
    assert content(train.batches(shuffle=True)) not in (first, second)


def test_an_iterator_that_is_never_used_starts_no_epoch():
    loader = sample().batches()
    iter(loader)
    assert loader.epoch == 0


def test_shards_stay_together_when_one_process_has_looked_at_a_batch():
    datasets = [sample(), sample()]
    next(iter(datasets[0].batches(shuffle=True)))
    shards = [own.batches(1, shuffle=True, shard=(rank, 2)) for rank, own in enumerate(datasets)]
    assert len({*content(shards[0]), *content(shards[1])}) == 1000


def test_a_sharded_loader_that_would_repeat_needs_an_epoch():
    train = sample()
    first = content(train.batches(shuffle=True, shard=(0, 2)))
    with pytest.raises(mnistctl.UsageError, match="epoch="):
        train.batches(shuffle=True, shard=(0, 2))
    assert content(train.batches(shuffle=True, shard=(0, 2), epoch=1)) != first
    assert content(train.batches(shard=(0, 2))) == content(train.batches(shard=(0, 2)))


@pytest.mark.parametrize("stop", [0, 1, 5, 32, 33, 40])
@pytest.mark.parametrize("settings", [{}, {"seed": 3}, {"shard": (1, 2), "size": 16}])
def test_a_resumed_loader_gives_the_batches_of_an_unbroken_one(settings, stop):
    def loader():
        return sample(augment=AUGMENT).batches(**{"size": 32, "shuffle": True, **settings})

    unbroken, stopped, resumed = loader(), loader(), loader()
    expected = content(islice(unbroken.repeat(), 80))
    before = content(islice(stopped.repeat(), stop))
    resumed.load_state_dict(json.loads(json.dumps(stopped.state_dict())))
    assert resumed.epoch == stop // 32 and resumed.state_dict() == stopped.state_dict()
    assert before + content(islice(resumed.repeat(), 80 - stop)) == expected


def test_a_state_from_another_kind_of_loader_is_refused():
    with pytest.raises(mnistctl.UsageError, match="size=32"):
        sample().batches(64).load_state_dict(sample().batches(32).state_dict())


def test_a_dataset_that_is_sent_to_a_worker_gives_new_epochs_in_each_round():
    def rounds():
        train = sample()
        return [content(pickle.loads(pickle.dumps(train)).batches(shuffle=True)) for _ in range(3)]

    assert len(set(rounds())) == 3 and rounds() == rounds()


def test_evaluating_does_not_change_training():
    train, val = sample(augment=AUGMENT).folds()[0]
    loader = train.batches(shuffle=True)
    for _ in range(2):
        content(loader), content(val.batches())
    assert loader.epoch == 2


def test_setting_one_loaders_epoch_does_not_rewind_another():
    one, other = (part.batches(shuffle=True) for part in sample().partition(2))
    epochs = set()
    for _ in range(3):
        one.epoch = 0
        epochs.add(content(other))
    assert len(epochs) == 3


def test_a_sharded_subset_that_is_made_again_needs_an_epoch_too():
    train = sample()
    for indices in (slice(50), slice(50, 100)):
        train.subset(indices).batches(shuffle=True, shard=(0, 2))
    with pytest.raises(mnistctl.UsageError, match="epoch="):
        train.subset(slice(50)).batches(shuffle=True, shard=(0, 2))
