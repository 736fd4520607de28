import gzip
import os
import shlex
import tarfile
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    ARRAYS,
    IMAGES,
    LABELS,
    NAMES,
    X,
    Y,
    flip,
    idx_bytes,
    lay,
    sample_files,
    sha256,
    tar_bytes,
    tree,
    unpacked,
)

from mnistctl import catalog
from mnistctl.catalog import item_hashes
from mnistctl.errors import Kind

OWN = {"train-images.idx": idx_bytes(X), "train-labels.idx": idx_bytes(Y)}
RELEASED = os.environ.get("MNISTCTL_TEST_RELEASED")
RELEASED = RELEASED and Path(RELEASED).resolve()


def statuses(result):
    return {Path(file["path"]).name: file["status"] for file in result.json["files"]}


def problems(result):
    """The kind of each problem, by the name of its file or array."""
    failed = [file for file in result.json["files"] if file["problem"]]
    return {Path(file["path"]).name.split(":")[-1].removesuffix(".npy"): file["kind"] for file in failed}


def test_an_absent_dataset_is_missing_and_nothing_is_written(cli):
    result = cli("verify mnist-sample --json", code=1)
    assert set(statuses(result).values()) == {"missing"} and "mnistctl fetch mnist-sample" in result.err
    assert not os.listdir()


def test_the_report(cli):
    cli("fetch mnist-sample")
    report = cli("verify mnist-sample --json").json
    assert report["ok"] and report["problems"] == []
    expected = {"dataset": "mnist-sample", "status": "ok", "size": 161728, "magic": 2051, "shape": [1000, 28, 28]}
    assert report["files"][0].items() >= (expected | {"problem": None, "hint": None}).items()
    assert [file["sha256"] for file in report["files"]] == list(map(sha256, sample_files().values()))
    assert str(Path("root/mnist-sample")) in cli("verify mnist-sample").out


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (unpacked(IMAGES), "ok"),
        (gzip.compress(unpacked(IMAGES), 1), "repacked"),
        (flip(unpacked(IMAGES), 5000), "unknown"),
        (unpacked(IMAGES)[:-1], "corrupt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("source", ["mnist-sample", "root/mnist-sample", "root"])
def test_a_copy_beside_the_packed_file_is_checked_too(cli, source, data, status):
    lay("root/mnist-sample", sample_files() | {IMAGES: data})
    found = statuses(cli("verify --json", source, code=int(status in ("unknown", "corrupt"))))
    assert found == dict.fromkeys(sample_files(), "ok") | {IMAGES: status}


def test_a_folder_must_be_whole_unless_narrowed(cli):
    lay("d", {name: unpacked(name) for name in (IMAGES, LABELS)})
    assert statuses(cli("verify d --json", code=1))["train-images-idx3-ubyte.gz"] == "missing"
    cli("verify d --split test")
    cli("verify", f"d/{LABELS}")
    cli("verify d --split train", code=1)
    assert "mnist-sample (test images, test labels)" in cli("verify d --split test").out
    assert problems(cli("verify d --split test --dataset kmnist --json", code=1))[LABELS] == Kind.MISMATCH


def test_train_and_test_under_each_others_names(cli):
    files = sample_files()
    lay("d", dict(zip(files, [*files.values()][2:] + [*files.values()][:2], strict=True)))
    assert problems(cli("verify d --json", code=1)) == dict.fromkeys(files, Kind.MISMATCH)


def test_a_label_out_of_range(cli):
    lay("d", sample_files() | {f"{LABELS}.gz": unpacked(LABELS)[:-1] + b"\x0c"})
    result = cli("verify d --json", code=1)
    assert problems(result) == {f"{LABELS}.gz": Kind.DAMAGED} and "199" in result.err


def test_arrays_pass_only_if_they_amount_to_the_official_data(cli):
    scaled = {key: array.reshape(len(array), -1) / 255 if key[0] == "x" else array for key, array in ARRAYS.items()}
    np.savez("a.npz", **scaled)
    cli("verify a.npz --dataset mnist-sample")
    scaled["x_test"][7, 7] += 0.001
    np.savez("a.npz", **scaled)
    assert problems(cli("verify a.npz --json", code=1)) == {"x_test": Kind.WRONG_CONTENT}
    np.savez("a.npz", x_train=ARRAYS["x_train"], x_test=ARRAYS["x_test"], y_test=ARRAYS["y_test"])
    assert problems(cli("verify a.npz --json", code=1)) == {"train-labels-idx1-ubyte.gz": Kind.MISSING}


def test_the_withdrawn_release_is_named(cli, monkeypatch):
    fashion = catalog.get("fashion-mnist")
    assert len(fashion.withdrawn) == 4
    monkeypatch.setitem(catalog.datasets(), fashion.name, fashion._replace(withdrawn=[sha256(idx_bytes(X))]))
    assert "withdrawn release of fashion-mnist" in cli("verify", lay("d", OWN), code=1).err


def test_own_data_needs_an_option(cli):
    lay("d", OWN)
    assert "--structure-only" in cli("verify d", code=1).err
    cli("verify d --structure-only")
    lay("d", {"train-labels.idx": idx_bytes(Y.astype("int8") - 1)})
    assert problems(cli("verify d --structure-only --json", code=1)) == {"train-labels.idx": Kind.DAMAGED}


@pytest.mark.parametrize("form", ["{0}  {1}\n", "\ufeff# mine\r\n{0} *./d/{1}\r\n", "SHA256 ({1}) = {0}\n"])
def test_a_checksum_file(cli, form):
    files = OWN | {"README": b"mine"}
    lay("d", files)
    lines = "".join(form.format(sha256(data).upper(), name) for name, data in files.items())
    lay(".", {"sums": lines[:1] + lines[1:].replace("\ufeff", "")})
    check = "verify d --checksums sums --json"
    assert statuses(cli(check)) == dict.fromkeys(files, "ok")
    lay("d", {"train-images.idx": flip(idx_bytes(X), 99), "test-images.idx": idx_bytes(X)})
    os.remove("d/README")
    assert statuses(cli(check, code=1)) == {
        "train-images.idx": "corrupt",
        "train-labels.idx": "ok",
        "test-images.idx": "unknown",
        "README": "missing",
    }


def test_a_checksum_file_may_list_an_npz_or_be_wrong(cli):
    np.savez("a.npz", x=X, y=Y)
    lay(
        ".",
        {"sums": f"{sha256(tree('.')['a.npz'])}  a.npz\n", "other": f"{'0' * 64}  a.npz\n", "md5": "0" * 32 + "  a"},
    )
    cli("verify a.npz --checksums sums")
    assert problems(cli("verify a.npz --checksums other --json", code=1))["a.npz"] == Kind.WRONG_CONTENT
    assert "line 1" in cli("verify a.npz --checksums md5", code=2).err


def test_the_catalog_is_consistent():
    listed = catalog.checksums.read(catalog.shipped("checksums.sha256"))
    files = [file for dataset in catalog.datasets().values() for file in dataset.files]
    pinned = {f"{f.dataset}/{name}": digest for f in files for name, digest in f.names.items() if digest}
    assert listed == pinned | {f"{f.dataset}/{member.name}": member.sha256 for f in files for member in f.members}
    for file in (file for file in files if "idx3" in file.name):
        assert file.unpacked_size == 16 + 784 * catalog.get(file.dataset).counts[file.slots[0].split]
    assert [file.unpacked_name for file in catalog.get("mnist").files] == list(NAMES.values())
    assert list(catalog.get("emnist-letters").classes) == list(range(1, 27))


def test_own_images_beside_official_labels_must_match_their_count(cli):
    np.savez("a.npz", x=X, y=ARRAYS["y_train"])
    assert "1,000 labels" in cli("verify a.npz --structure-only", code=1).err


def test_every_upright_split_with_a_known_content_hash_has_item_hashes():
    pinned = {(own.dataset.name, *own.splits) for own in item_hashes.listed()}
    for dataset in (dataset for dataset in catalog.listed() if dataset.is_idx and not dataset.turns_images):
        known = [split for split in dataset.splits if all(file.unpacked_sha256 for file in dataset.select([split]))]
        assert {(dataset.name, split) for split in known} <= pinned


WHOLE = [np.concatenate([ARRAYS[f"{key}_train"], ARRAYS[f"{key}_test"]]) for key in "xy"]
RANDOM = np.random.default_rng(0)
TRAIN, TEST, MIXED = RANDOM.permutation(1000), 1000 + RANDOM.permutation(200), RANDOM.permutation(1200)


def arranged(**splits):
    """The sample's items at these indices, as the arrays of these splits."""
    return {
        f"{key}_{name}": array[indices]
        for name, indices in splits.items()
        for key, array in zip("xy", WHOLE, strict=True)
    }


def hinted_command(result):
    [hint] = {file["hint"] for file in result.json["files"] if file["status"] == "unknown"}
    return [word.strip('"') for word in shlex.split(hint.partition(": mnistctl ")[2], posix=os.name != "nt")]


@pytest.mark.parametrize(
    "splits",
    [
        {"train": TRAIN, "test": TEST},
        {"train": np.sort(TRAIN), "test": TEST},
        {"train": TRAIN[:900], "val": TRAIN[900:], "test": TEST},
        {"test": TEST},
    ],
    ids=lambda splits: "+".join(splits),
)
def test_shuffled_data_passes_only_with_any_order(cli, splits):
    np.savez("a.npz", **arranged(**splits))
    refused = cli("verify a.npz --json", code=1)
    assert problems(refused)["x_test"] == Kind.WRONG_CONTENT and "--any-order" in refused.err
    files = cli("verify a.npz --any-order --json").json["files"]
    assert {(file["status"], file["dataset"]) for file in files} == {("repacked", "mnist-sample")}
    cli("verify a.npz --any-order --dataset mnist", code=1)


@pytest.mark.parametrize(
    ("splits", "is_mixed"),
    [
        ({"train": MIXED[:1000], "test": MIXED[1000:]}, True),
        ({"train": MIXED}, True),
        ({"train": np.concatenate([TRAIN, TEST])}, False),
        ({"train": TEST, "test": TRAIN}, False),
    ],
)
def test_items_in_the_wrong_split_never_pass(cli, splits, is_mixed):
    np.savez("my data.npz", **arranged(**splits))
    result = cli("verify --any-order --json", "my data.npz", code=1)
    assert set(problems(result).values()) == {Kind.WRONG_CONTENT}
    assert all("mnist-sample" in file["how"] and ("mixed" in file["how"]) == is_mixed for file in result.json["files"])
    assert not any(cli("", *hinted_command(result), "--json", code=1).json["only_a"].values())


def test_changed_labels_are_found_in_shuffled_data(cli):
    arrays = arranged(train=TRAIN, test=TEST)
    arrays["y_train"][:3] = (arrays["y_train"][:3] + 1) % 10
    np.savez("a.npz", **arrays)
    result = cli("verify a.npz --any-order --json", code=1)
    assert problems(result).keys() == {"x_train", "y_train"} and "warning" not in result.err
    assert cli("", *hinted_command(result), "--json", code=1).json["matches"][0]["other_label"] == 3


def test_only_data_with_images_of_mnist_gets_the_diff_command(cli):
    lay("d", OWN)
    assert hinted_command(cli("verify d --json", code=1)) == ["diff", "d", "mnist"]
    named = cli("verify d/train-labels.idx d/train-images.idx --axes nhw --json", code=1)
    assert hinted_command(named) == ["diff", "d", "mnist", "--axes=nhw"]
    lay("d", {"train-images.idx": idx_bytes(255 - X)})
    assert hinted_command(cli("verify d --json", code=1)) == []


@pytest.mark.parametrize(
    ("images", "labels", "is_warned"),
    [
        (np.arange(600), np.arange(600), False),
        (np.arange(600), RANDOM.permutation(600), True),
        (np.arange(499), RANDOM.permutation(499), False),  # too few to tell
        (TRAIN, np.arange(1000), True),  # the official labels, beside shuffled images
    ],
)
def test_labels_that_are_unrelated_to_the_images_get_a_warning(cli, images, labels, is_warned):
    np.savez("a.npz", x=WHOLE[0][images], y=WHOLE[1][labels])
    assert ("warning: a.npz" in cli("verify a.npz --structure-only").err) == is_warned


def test_a_bundle_of_own_data_names_its_dataset_file(cli):
    lay("d", OWN)
    cli("inspect d -o d/acme.toml")
    cli("bundle d/acme.toml -o acme.tar")
    command = hinted_command(cli("verify acme.tar --json", code=1))
    assert command == ["verify", "acme.tar", "--dataset", "acme.toml"]
    os.rename("d/acme.toml", "acme.toml")
    cli("", *command)
    with tarfile.open("acme.tar") as bundle:
        members = {member.name: bundle.extractfile(member).read() for member in bundle}
    [images] = [name for name in members if name.endswith("train-images.idx")]
    members |= {images: flip(members[images], 99), images.replace("train", "test"): members[images]}
    lay(".", {"acme.tar": tar_bytes({name: data for name, data in members.items() if "labels" not in name})})
    assert problems(cli("", *command, "--json", code=1)) == {
        "train-images.idx": Kind.WRONG_CONTENT,
        "train-labels.idx": Kind.MISSING,
        "test-images.idx": Kind.WRONG_CONTENT,
    }


@pytest.mark.skipif(not RELEASED, reason="MNISTCTL_TEST_RELEASED does not name a folder of earlier releases' output")
def test_a_bundle_and_a_root_of_release_0_2_0(cli):
    old = RELEASED / "0.2.0"
    assert hinted_command(cli("verify --json", old / "acme.tar", code=1))[-1] == "acme.toml"
    cli("verify", old / "acme.tar", "--dataset", old / "acme.toml")
    cli("verify", old / "acme.toml", "--root", old / "root")


def test_a_dataset_file_is_checked_beside_itself_and_in_the_root(cli):
    lay("d", OWN)
    cli("inspect d -o d/acme.toml")
    lay(".", {"acme.toml": Path("d/acme.toml").read_bytes()})
    cli("fetch acme.toml --mirror d")
    cli("verify acme.toml")
    lay("d", {"train-images.idx": flip(idx_bytes(X), 99)})
    result = cli("verify d/acme.toml --json", code=1)
    assert problems(result) == {"train-images.idx": Kind.WRONG_CONTENT} and "mnistctl pin" in result.err
