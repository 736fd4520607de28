import gzip
import os
import pydoc
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import ARRAYS, X, Y, idx_bytes, lay, same, sample_files, sha256, tree

import mnistctl
from mnistctl.api import keywords
from mnistctl.api.messages import in_python_words
from mnistctl.prepare.recipe import OPTIONS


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


def test_the_typed_keywords_are_the_declared_options():
    others = {*keywords.FetchArguments.__annotations__, *keywords.ReadArguments.__annotations__}
    assert keywords.Options.__annotations__.keys() - others == OPTIONS.keys()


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
    with pytest.raises(TypeError, match="'scael'; did you mean 'scale'"):
        mnistctl.load("mnist-sample", scael="unit")


def test_importing_the_package_imports_nothing_else():
    code = "import sys; before = set(sys.modules); import mnistctl; print(*sorted(set(sys.modules) - before))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["mnistctl", "mnistctl.errors"]


@pytest.mark.parametrize("name", ["load", "batches", "Dataset", "splits"])
def test_a_warning_points_at_the_callers_line(name):
    with pytest.warns(UserWarning, match="fewer than") as caught:
        getattr(mnistctl, name)("mnist-sample", per_class=500)
    assert {warning.filename for warning in caught} == {__file__}


def test_concurrent_calls_leave_the_process_as_it_was(monkeypatch):
    intervals, filters = [], list(warnings.filters)
    monkeypatch.setattr(sys, "setswitchinterval", intervals.append)
    state = np.random.get_state()[1].copy()
    folder = mnistctl.fetch("mnist-sample")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: mnistctl.load("mnist-sample", shuffle=True, seed=seed, augment="shift=1"), range(8)))
    mnistctl.read_idx(folder / "t10k-images-idx3-ubyte.gz")
    assert not intervals and warnings.filters == filters
    same(np.random.get_state()[1], state)


FORKED = """
import os, signal, sys
import numpy as np
import mnistctl

def digest(batches):
    return [(images.sum(), labels.sum()) for images, labels in batches]

def start():
    return {}

taken = int(sys.argv[1])
expected = digest(start())[taken:]
batches = start()
for _ in range(taken):
    next(batches)
child = os.fork()
signal.alarm(30)
assert digest(batches) == expected and len(expected) > 50
if child:
    assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("taken", [0, 3])
@pytest.mark.parametrize(
    "start",
    [
        "mnistctl.batches('big')",
        "mnistctl.batches('big', augment='shift=2')",
        "iter(mnistctl.Dataset('big', augment='shift=2').batches(shuffle=True))",
    ],
)
def test_an_iterator_goes_on_in_both_processes_after_a_fork(start, taken):
    images, labels = np.tile(ARRAYS["x_train"], (8, 1, 1)), np.tile(ARRAYS["y_train"], 8)
    lay("big", {"train-images-idx3-ubyte": idx_bytes(images), "train-labels-idx1-ubyte": idx_bytes(labels)})
    subprocess.run([sys.executable, "-c", FORKED.format(start), str(taken)], check=True)


def test_batches_reports_damage_at_the_very_end():
    packed = bytearray(gzip.compress(idx_bytes(np.tile(X, (100, 1, 1)))))
    packed[-6] ^= 1
    lay(".", {"images.gz": bytes(packed)})
    with pytest.raises(mnistctl.DataError, match="damaged"):
        list(mnistctl.batches("images.gz", size=100))


def test_only_gives_none_for_the_other_array():
    assert mnistctl.load("mnist-sample", only="images")[1] is None
    images, labels = mnistctl.load("mnist-sample", only="labels")
    assert images is None and labels.tolist() == ARRAYS["y_train"].tolist()


def dataset_file():
    files = {"a.idx": idx_bytes(X), "b.idx": idx_bytes(Y)}
    pins = "".join(f'"{name}" = {{ size = {len(data)}, sha256 = "{sha256(data)}" }}\n' for name, data in files.items())
    lay("shared", {**files, "acme.toml": f'[test]\nimages = "a.idx"\nlabels = "b.idx"\n[files]\n{pins}'})
    return Path("shared/acme.toml"), files


@pytest.mark.parametrize("kind", [str, Path])
def test_fetch_takes_a_dataset_file(kind):
    path, files = dataset_file()
    folder = mnistctl.fetch(kind(path), offline=True)
    assert folder.name.startswith("acme@") and tree(folder) == files


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("start", ["iter(ReadAhead(iter(range(99)), 2))", "parallel_map(abs, range(99))"])
def test_no_reader_waits_for_the_threads_of_another_process(start):
    code = f"""
import os, signal
from mnistctl.threads import ReadAhead, parallel_map
next(items := {start})
if os.fork():
    os.wait()
else:
    signal.alarm(30)
    list(items)"""
    assert "the process forked" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr


def images_of(batches):
    return [image.tobytes() for images, _ in batches for image in images]


def test_batches_with_no_seed_gives_the_same_items_in_a_new_order():
    calls = [images_of(mnistctl.batches("mnist-sample", shuffle=True, limit=100)) for _ in range(3)]
    assert len(set(map(tuple, calls))) == 3 and len(set(map(frozenset, calls))) == 1
    seeded = [images_of(mnistctl.batches("mnist-sample", shuffle=True, seed=0)) for _ in range(2)]
    assert seeded[0] == seeded[1]


def test_images_and_labels_from_separate_calls_stay_in_step():
    images, labels = mnistctl.load("mnist-sample", shuffle=True)
    same(next(mnistctl.batches("mnist-sample", shuffle=True, only="images"))[0], images[:64])
    same(next(mnistctl.batches("mnist-sample", shuffle=True, only="labels"))[1], labels[:64])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("index", [False, False, True, True]),
        ("index", np.array([False, True])),
        ("val", 1.0),
        ("val", True),
        ("limit", True),
        ("one_hot", "no"),
        ("offline", "no"),
        ("as_stored", "false"),
        ("scale", "double"),
        ("augment", {"rotation": 10}),
    ],
)
def test_a_doubtful_value_is_refused_under_its_python_name(name, value):
    with pytest.raises(mnistctl.UsageError, match=f"^{name}= ") as caught:
        mnistctl.load("mnist-sample", **{name: value})
    assert "--" not in str(caught.value) + repr(caught.value)


def test_messages_use_keywords_and_leave_file_names_and_commands_alone():
    reworded = {
        "add --scale byte, or --val 0.1": 'add scale="byte", or val=0.1',
        "--val-seed needs --val": "val_seed= needs val=",
        "add --shuffle if sorted; give --image-shape 28x28": 'add shuffle=True if sorted; give image_shape="28x28"',
        "a--b.npz and --c.npz: run mnistctl fetch --force": "a--b.npz and --c.npz: run mnistctl fetch --force",
    }
    assert {text: in_python_words(text) for text in reworded} == reworded


def test_an_error_while_iterating_uses_keywords_too():
    np.savez("a.npz", x=X / 255)
    with pytest.raises(mnistctl.UsageError, match='scale="byte"'):
        list(mnistctl.batches("a.npz", dtype="uint8"))


@pytest.mark.parametrize("name", ["load", "batches", "splits", "Dataset"])
def test_help_lists_the_options(name):
    text = pydoc.render_doc(getattr(mnistctl, name))
    assert all(option in text for option in keywords.Options.__annotations__) and "--scale" not in text


def test_augment_takes_a_dictionary():
    settings = {"rotate": 10, "crop": 2, "elastic": (34, 5), "flip": True, "noise": False}
    expected, _ = mnistctl.load("mnist-sample", augment="rotate=10,crop=2,elastic=34:5,flip")
    same(mnistctl.load("mnist-sample", augment=settings)[0], expected)


def test_arrays_are_a_source():
    images, labels = mnistctl.load((X, Y), scale="unit")
    same(images, X.astype("float32") / 255)
    same(labels, Y)
    data = mnistctl.splits((X.reshape(20, 784), ["dog", "cat"] * 10), val=4, image_shape="28x28")
    assert data["val"].class_names == ["cat", "dog"] and data["val"].labels.tolist() == [1, 0, 1, 0]
    same(data["val"][:][0], X[16:])
    same(mnistctl.Dataset((X, None))[:], X)
    assert mnistctl.load((X[:2], ["10", "2"]))[1].tolist() == mnistctl.load((X[:2], [[10.0], [2.0]]))[1].tolist()


@pytest.mark.parametrize(
    ("source", "options", "kind"),
    [
        ((X, Y[1:]), {}, "mismatch"),
        ((X, np.eye(10)[Y]), {}, "mismatch"),
        ((Y, X), {}, "unsupported"),
        ((X * np.nan, Y), {}, "unsupported"),
        ((X[:0], Y[:0]), {}, "unsupported"),
        ((X[:2], ["cat", float("nan")]), {}, "damaged"),
        ((X, Y + 0.5), {}, "usage"),
        ((X, Y), {"split": "test"}, "usage"),
        ((X, Y), {"axes": "nwh"}, "usage"),
        ((X, Y), {"image_shape": "5x5"}, "usage"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(source, options, kind):
    with pytest.raises(mnistctl.Error) as caught:
        mnistctl.Dataset(source, **options)
    assert caught.value.kind == kind


def test_diff_returns_what_the_command_prints(cli):
    np.savez("a.npz", x=X[::-1], y=Y)
    found = mnistctl.diff(Path("a.npz"), "mnist-sample", near=True)
    assert found == cli("diff a.npz mnist-sample --near --json", code=1).json and found["only_a"] == {"data": 0}


@pytest.mark.parametrize("name", ["load", "Dataset"])
def test_a_question_gives_a_call_for_each_answer(name):
    np.savez("it's.npz", a=X, b=X[::-1], y=Y)
    with pytest.raises(mnistctl.DataError) as caught:
        getattr(mnistctl, name)("it's.npz", scale="unit", mirror="http://me:secret@127.0.0.1:1/")
    assert caught.value.kind == "ambiguous" and "secret" not in str(caught.value)
    calls = [line.strip() for line in caught.value.hint.splitlines() if f"mnistctl.{name}(" in line]
    results = [eval(call) for call in calls]
    for result, expected in zip(results, (X, X[::-1]), strict=True):
        same(result[:][0], expected.astype("float32") / 255)
