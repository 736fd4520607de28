"""Versions of a dataset file never touch each other in a root, nor the user's originals."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from failures import failure
from forms import npz, pictures
from helpers import X, Y, lay, same, sha256, tree

import mnistctl
from mnistctl.errors import Kind

ARRAYS_AT = '[train]\nimages = "train.npz:x"\nlabels = "train.npz:y"\n'
TEST_AT = '[test]\nimages = "test.npz:x"\nlabels = "test.npz:y"\n'
FOLDERS_AT = '[train]\nimages = "p"\nlabels = "p"\n'
OLD = {"train.npz": npz(x=X, y=Y), "test.npz": npz(x=X[:5], y=Y[:5])}
NEW = OLD | {"train.npz": npz(x=~X, y=Y)}


def describe(folder, files, splits=ARRAYS_AT + TEST_AT, mirror=None):
    """Write `folder`/acme.toml, which pins these files. They are in `mirror`, or else beside it."""
    pins = [f'"{name}" = {{ size = {len(data)}, sha256 = "{sha256(data)}" }}\n' for name, data in files.items()]
    mirrors = f"mirrors = ['{mirror}']\n" if mirror else ""
    lay(folder, {"acme.toml": f"{mirrors}{splits}[files]\n{''.join(pins)}"} | ({} if mirror else files))
    return f"{folder}/acme.toml"


def remote(folder, files, **more):
    """A dataset file whose data is not beside it."""
    return describe(folder, files, mirror=os.path.abspath(lay(f"{folder}-mirror", files)), **more)


def test_the_folder_depends_on_the_pins_alone(cli):
    folder = Path(cli("fetch", describe("a", {"train.npz": b"1", "test.npz": b"2"})).out.strip())
    pins = f"{sha256(b'2')}  test.npz\n{sha256(b'1')}  train.npz\n"
    assert folder.name == f"acme@{sha256(pins.encode())[:12]}"
    assert mnistctl.fetch(describe("b", {"test.npz": b"2", "train.npz": b"1"}, "# ours\n" + TEST_AT)) == folder


def test_fetching_another_version_does_not_disturb_a_reader(cli):
    batches = mnistctl.batches(remote("a", OLD), size=5)
    first = next(batches)[0]
    stored = tree("root")
    cli("fetch", remote("b", NEW))
    same(np.concatenate([first, *(images for images, _ in batches)]), X)
    same(mnistctl.load("b/acme.toml")[0], ~X)
    assert tree("root").items() > stored.items() and not list(Path("root").rglob(".set-aside"))


def test_two_versions_in_one_command(cli):
    both = [remote("a", OLD), remote("b", NEW)]
    report = cli("fetch --json", *both).json
    assert [tree(folder) for folder in report["datasets"].values()] == [OLD, NEW]
    cli("bundle -o both.tar", *both)
    folders = cli("fetch --root other --mirror both.tar", *both).out.splitlines()
    assert list(map(tree, folders)) == [OLD, NEW]
    assert [own["other_versions"] for own in cli("remove --json", *both).json["datasets"].values()] == [[], []]


def test_a_new_version_downloads_only_what_changed(cli, serve):
    cli("fetch", remote("a", OLD))
    url = serve({"/train.npz": NEW["train.npz"]}).url
    assert tree(mnistctl.fetch(describe("b", NEW, mirror=url))) == NEW


@pytest.mark.parametrize("stored_by", ["fetch", "0.2.0"])
def test_an_image_moves_to_another_class(cli, stored_by):
    files = pictures(X, Y, "p/{label}/{index}.png")
    cli("fetch", remote("a", files, splits=FOLDERS_AT)) if stored_by == "fetch" else lay("root/acme", files)
    files["p/1/0.png"] = files.pop(f"p/{Y[0]}/0.png")
    labels = mnistctl.load(describe("b", files, FOLDERS_AT, mirror="nowhere"), offline=True)[1]
    assert sorted(labels) == sorted([1, *Y[1:]])


def test_an_image_that_a_new_version_dropped_is_not_read_from_the_unversioned_folder():
    lay("root/acme", old := pictures(X, Y, "p/{label}/{index}.png"))
    new = dict(list(old.items())[1:])
    assert len(mnistctl.load(describe("b", new, FOLDERS_AT, mirror="nowhere"))[0]) == 19
    assert tree("root/acme") == old


def test_the_unversioned_folder_is_read_but_never_changed(cli):
    lay("root/acme", originals := OLD | {"notes.txt": b"mine"})
    dataset = describe("proj", OLD, mirror="nowhere")
    assert cli("fetch --force", dataset).out.strip() == os.path.abspath("root/acme")
    same(mnistctl.load(dataset)[0], X)
    cli("bundle -o a.tar", dataset)
    assert cli("list --json", dataset).json["datasets"][0]["stored"]
    report = cli("remove --json", dataset).json["datasets"]["acme"]
    assert report["removed"] == [] and report["other_versions"] == [os.path.abspath("root/acme")]
    assert os.listdir("root") == ["acme"]
    same(mnistctl.load(remote("new", NEW))[0], ~X)
    assert tree("root/acme") == originals


def test_remove_deletes_one_version_and_list_counts_them(cli):
    old, new = (mnistctl.fetch(dataset) for dataset in (remote("a", OLD), remote("b", NEW)))
    lay("root", {"acme-2@0123456789ab/x": "another dataset", "acme@backup/x": "the user's"})
    assert cli("list --json a/acme.toml").json["datasets"][0]["versions"] == 2
    assert "2 version" in cli("list a/acme.toml").out
    assert re.findall(r"\S*acme\S*@\w+", cli("remove a/acme.toml").out) == [str(new)]
    assert not old.exists() and tree(new) == NEW


@pytest.mark.parametrize("command", ["convert", "bundle"])
def test_an_original_is_not_replaced_when_the_root_is_what_was_read(cli, command):
    cli("fetch", dataset := describe("d", OLD))
    os.remove("d/test.npz")
    failure(command, dataset, "-o", "d/train.npz", "--force", kind=Kind.LOCAL, naming="train.npz")
    assert tree("d")["train.npz"] == OLD["train.npz"]


def test_a_changed_original_is_an_error_even_if_the_root_has_the_version(cli):
    cli("fetch", dataset := describe("d", OLD))
    lay("d", NEW)
    assert "mnistctl pin" in failure("stats", dataset, kind=Kind.WRONG_CONTENT, naming="train.npz").hint


def test_a_served_root_is_a_mirror_of_each_version(cli, serve):
    cli("fetch --root served", remote("a", OLD), remote("b", NEW))
    url = serve("served").url
    for folder, files in (("a", OLD), ("b", NEW)):
        shutil.rmtree(f"{folder}-mirror")
        assert tree(mnistctl.fetch(f"{folder}/acme.toml", root=f"{folder}-root", mirror=url)) == files


WORKER = """
import sys, numpy as np, mnistctl
number, rounds = map(int, sys.argv[1:])
for round in range(rounds):
    print(flush=True)
    input()  # every round starts together, in an empty root
    for turn in range(2):
        version = "ab"[(number + turn) % 2]
        dataset, root = f"{version}/acme.toml", f"root{round}"
        if number % 4 < 2:
            mnistctl.fetch(dataset, root=root)
        images = np.concatenate([images for images, _ in mnistctl.batches(dataset, size=3, root=root)])
        assert np.array_equal(images, np.load(f"{version}.npy"))
"""


def test_eight_processes_each_get_only_their_own_version(serve):
    rounds, order = 20, np.argsort(Y, kind="stable")
    half_changed = np.concatenate([X[:10], ~X[10:]])
    versions = {}
    for version, images in (("a", X), ("b", half_changed)):
        versions[version] = pictures(images[order], Y[order], "p/{label}/{index}.png")
        describe(version, versions[version], FOLDERS_AT, mirror=serve(lay(f"{version}-mirror", versions[version])).url)
        np.save(f"{version}.npy", images[order])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    command = [sys.executable, "-W", "error::UserWarning", "-c", WORKER]
    workers = [subprocess.Popen([*command, str(number), str(rounds)], **pipes) for number in range(8)]
    try:
        for _ in range(rounds):
            assert all(worker.stdout.readline() for worker in workers)
            for worker in workers:
                worker.stdin.write(b"\n")
    finally:
        for worker in workers:
            worker.communicate()
    assert [worker.returncode for worker in workers] == [0] * 8
    for round in range(rounds):
        stored = [tree(folder) for folder in Path(f"root{round}").glob("acme*")]
        assert len(stored) == 2 and all(files in stored for files in versions.values())
