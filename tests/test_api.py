import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ARRAYS, same, sample_files, tree

import mnistctl
from mnistctl import api
from mnistctl.ops.recipe import Recipe


def test_load_gives_writable_native_arrays():
    for array, key in zip(mnistctl.load("mnist-sample"), ("x_train", "y_train"), strict=True):
        same(array, ARRAYS[key])
        assert array.flags.writeable and array.flags.c_contiguous and array.dtype.isnative


def test_load_is_convert(converted):
    written = converted("mnist-sample --scale standard --shape chw --val 100 --shuffle --label-dtype int64")
    found = mnistctl.load(
        "mnist-sample", "val", scale="standard", shape="chw", val=100, shuffle=True, label_dtype=np.int64
    )
    same(found[0], written["x_val"])
    same(found[1], written["y_val"])
    assert set(Recipe._fields) <= api.Options.__annotations__.keys()


def test_batches_add_up_to_load():
    options = {"shuffle": True, "seed": 3, "augment": "shift=1", "one_hot": True}
    batches = list(mnistctl.batches("mnist-sample", "train", size=64, **options))
    assert [len(images) for images, _ in batches] == [64] * 15 + [40]
    assert all(array.flags.writeable for batch in batches for array in batch)
    for pieces, whole in zip(zip(*batches, strict=True), mnistctl.load("mnist-sample", **options), strict=True):
        same(np.concatenate(pieces), whole)


def test_fetch_returns_the_folder():
    folder = mnistctl.fetch("mnist-sample", root="elsewhere")
    assert folder == Path("elsewhere/mnist-sample").absolute() and tree(folder) == sample_files()


def test_errors_and_warnings():
    with pytest.raises(mnistctl.FetchError, match="offline"):
        mnistctl.load("mnist", offline=True)
    with pytest.raises(mnistctl.UsageError):
        mnistctl.batches("mnist-sample", scale="double")
    with pytest.raises(TypeError, match="scael"):
        mnistctl.load("mnist-sample", scael="unit")
    with pytest.warns(UserWarning, match="no class"):
        mnistctl.load("mnist-sample", limit=2)


def test_importing_the_package_imports_nothing_else():
    code = "import sys; before = set(sys.modules); import mnistctl; print(*sorted(set(sys.modules) - before))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["mnistctl", "mnistctl.errors"]
