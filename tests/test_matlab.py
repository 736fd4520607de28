import sys

import numpy as np
import pytest
from forms import cells, mat, mat_7_3, mat_object
from helpers import X, Y, same
from reading import contents, load, refusal

import mnistctl
from mnistctl import limits

both_versions = pytest.mark.parametrize("save", [mat, mat_7_3])
NAMES = ["ox", "horse", "cat"]


@both_versions
def test_the_blanks_that_pad_text_are_removed(save):
    padded = np.array([name.ljust(5) for name in NAMES])
    assert contents("matlab", save(y=padded))["y"].rows.read().tolist() == NAMES


@both_versions
def test_cells_are_counted_down_each_column(save):
    names = [f"class {label}" for label in Y]
    few = cells([X, X[:2], X[:3], X[:4]], (2, 2))
    found = contents("matlab", save(x=cells(list(X), (4, 5)), y=cells(names, (4, 5)), few=few))
    same(found["x"].rows.read(), X)
    assert found["y"].rows.read().tolist() == names
    assert len(found["few/2"].rows) == 2


@both_versions
def test_cells_of_mixed_sizes_need_resize(save):
    data = save(x=cells([image[: 20 + index % 3] for index, image in enumerate(X)]), y=cells(list(Y)))
    refusal("d.mat", data, "mismatch")
    images, labels = load("d.mat", data, resize="20x28")
    same(images[::3], X[::3, :20])
    assert labels.tolist() == Y.tolist()


@pytest.mark.parametrize("item", [(784,), (28, 28)])
def test_a_cell_for_each_class_is_not_taken_for_an_image(item):
    stacks = [X[:count].reshape(count, *item) for count in range(2, 14)]
    assert [len(found.rows) for found in contents("matlab", mat(x=cells(stacks))).values()] == list(range(2, 14))


def test_an_array_of_structs_is_an_array_for_each_field():
    records = np.array(list(zip(X, Y, strict=True)), [("image", object), ("label", object)])
    images, labels = load("d.mat", mat(train=records))
    same(images, X)
    assert labels.tolist() == Y.tolist()


def test_empty_values_and_objects_do_not_spoil_a_file():
    found = contents("matlab", mat(x=X, settings={}, nothing=cells([])) + mat_object("a") + mat_object("b"))
    same(found.pop("x").rows.read(), X)
    kinds = {key: content.error.kind for key, content in found.items()}
    assert kinds == {"settings": "not-data", "nothing": "not-data", "a": "unsupported", "b": "unsupported"}


def test_a_truncated_file():
    refusal("d.mat", mat(x=X)[:-100], "cut-short")


@both_versions
def test_the_limit_counts_what_is_inside_cells(save, monkeypatch):
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 10_000)
    refusal("d.mat", save(x=cells(list(X))), "over-limit")


def test_the_limit_counts_uncompressed_bytes(monkeypatch):
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 100_000)
    refusal("d.mat", mat(compress=True, x=np.zeros((200, 28, 28), "uint8")), "over-limit")


def test_the_extra_is_needed(monkeypatch):
    data = mat(x=X)
    monkeypatch.setitem(sys.modules, "scipy.io", None)
    with pytest.raises(mnistctl.UsageError, match="pip install scipy"):
        load("d.mat", data)
