"""Following the commands that a question prints, and comparing the arrays that they write."""

import numpy as np
import pytest
from helpers import ARRAYS

import mnistctl

# These are not images of the built-in sample, so nothing shows which way they lie.
X, Y = np.roll(ARRAYS["x_test"][:40], 1, axis=1), ARRAYS["y_test"][:40]


def written(path="out.npz"):
    with np.load(path) as arrays:
        return dict(arrays)


def matches(arrays, expected):
    """`expected` has the images and the labels of each split. Labels may be None."""
    wanted = {
        f"{k}_{split}": v for split, pair in expected.items() for k, v in zip("xy", pair, strict=True) if v is not None
    }
    return arrays.keys() == wanted.keys() and all(np.array_equal(arrays[key], wanted[key]) for key in wanted)


def check(arrays, expected):
    assert matches(arrays, expected), {key: array.shape for key, array in arrays.items()}


def commands(cli, *arguments):
    """The commands that answer the question that `convert` asks, without the program's name."""
    report = cli("convert -o out.npz --force --json", *arguments, code=1).json
    assert 0 < len(report["commands"]) <= 4 and all(own[0] == "mnistctl" for own in report["commands"])
    return [own[1:] for own in report["commands"]]


def readings(cli, *arguments):
    """The arrays that each printed convert command writes. Every command must succeed."""
    found = []
    for command in (own for own in commands(cli, *arguments) if own[0] == "convert"):
        cli("", *command)
        found.append(written())
    return found


def refusal(source, **options):
    with pytest.raises(mnistctl.Error) as caught:
        mnistctl.load(source, **options)
    return caught.value
