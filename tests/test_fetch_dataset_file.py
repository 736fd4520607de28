"""fetch, bundle, list, mirrors and remove with a user's own dataset file."""

import gzip
import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest
from failures import failure
from helpers import X, idx_bytes, lay, sha256, symlink, tar_bytes, tree, zip_bytes
from servers import PAGE

from mnistctl import catalog
from mnistctl.errors import Kind

FILES = {
    "x": idx_bytes(X),
    "train/cat 1/猫 #1%3F.png": b"\x89PNG one",
    "train/dog/same.png": b"\x89PNG two",
    "train/fox/same.png": b"\x89PNG three",
    f"train/{'long' * 40}.png": b"\x89PNG four",
    "labels.csv": b"id,label\n1,cat\n",
    "labels.json": b'{"error": "is one of our classes"}',
    "page": PAGE,
    "empty.txt": b"",
    "not-packed.gz": b"BZh, and no archive",
    "packed.tar.gz": gzip.compress(tar_bytes({"a": b"a"}), mtime=0),
    "LICENSE.txt": b"our own",
}


def describe(files=FILES, folder="theirs", mirrors=(), name="acme"):
    """Write a dataset file that pins these files, and return its path."""
    lines = [f"mirrors = {json.dumps(list(mirrors))}", "[train]", 'images = "."', "[files]"]
    lines += [f'"{path}" = {{ size = {len(data)}, sha256 = "{sha256(data)}" }}' for path, data in files.items()]
    lay(folder, {f"{name}.toml": "\n".join(lines)})
    return f"{folder}/{name}.toml"


def stored(root="root"):
    """The folder in a root of the dataset file that `describe` last wrote in its default place."""
    return f"{root}/{catalog.get('theirs/acme.toml').folder}"


def test_files_come_from_the_folder_of_the_dataset_file(cli, serve):
    server = serve({})
    lay("theirs", FILES)
    assert cli("fetch", describe(mirrors=[server.url])).out.strip() == str(Path(stored()).absolute())
    assert tree(stored()) == FILES and not server.requests


@pytest.mark.parametrize(
    "manner", [{}, {"ranges": "no"}, {"ranges": "no", "length": False}, {"encoding": "real"}], ids=str
)
def test_files_of_any_kind_come_from_its_mirrors(cli, serve, manner):
    result = cli("fetch --json", describe(mirrors=[serve(lay("served", FILES), **manner).url]))
    assert tree(stored()) == FILES and result.json["faults"] == []


@pytest.mark.parametrize("manner", [{}, {"ranges": "no"}], ids=str)
def test_a_served_zip_is_a_mirror(cli, serve, manner):
    cli("fetch", describe(mirrors=[serve({"/all.zip": zip_bytes(FILES)}, **manner).url + "all.zip"]))
    assert tree(stored()) == FILES


def test_a_relative_mirror_starts_at_the_dataset_file(cli):
    lay("a/store", FILES)
    folder = cli("fetch --offline", describe(folder="a/b", mirrors=["../store"])).out.strip()
    assert tree(folder) == FILES


def test_a_named_mirror_replaces_its_own_but_a_standing_one_does_not(cli, serve, monkeypatch):
    own, empty = serve(lay("served", FILES)), serve({})
    dataset = describe(mirrors=[own.url])
    cli("fetch", dataset, "--mirror", empty.url, code=3)
    assert not own.requests
    monkeypatch.setenv("MNISTCTL_MIRROR", empty.url)
    cli("fetch", dataset)
    assert tree(stored()) == FILES
    listed = cli("mirrors --probe --json", dataset).json["mirrors"]
    assert [(row["name"], row["right_bytes"]) for row in listed[1:]] == [(empty.url, None), (own.url, True)]


def test_a_probe_prefers_a_dataset_that_can_arrive_in_time(cli, serve):
    server = serve()
    addresses = f'datasets.cifar-10 = "{server.url}"\ndatasets.mnist-sample = "{server.url}mnist-sample"'
    lay(".", {"m.toml": f'[[mirror]]\nname = "lab"\n{addresses}'})
    assert cli("mirrors cifar-10 mnist-sample --probe --json --mirrors-file m.toml").json["mirrors"][0]["right_bytes"]


def test_the_pinned_archive_itself_is_a_mirror(cli):
    lay("downloads", files := {"packed.tar.gz": FILES["packed.tar.gz"]})
    cli("fetch --mirror downloads/packed.tar.gz", describe(files))
    assert tree(stored()) == files


def test_a_missing_or_changed_file_is_named(cli):
    dataset = describe()
    failure("fetch", dataset, kind=Kind.FETCH, naming="acme.toml: x")
    lay("theirs", FILES | {"labels.csv": b"id,label\n1,dog\n"})
    assert "mnistctl pin" in failure("fetch", dataset, kind=Kind.FETCH, naming="labels.csv").hint
    assert "labels.csv" not in tree(stored())


def test_an_edited_file_in_the_root_is_moved_aside_even_if_it_is_a_page(cli):
    lay("theirs", FILES)
    describe()
    lay(stored(), edited := {"page": b"<html>edited</html>", "train/dog/same.png": b"\x89PNG edited"})
    cli("fetch", describe())
    assert tree(stored()) == FILES | {f".set-aside/{name}": data for name, data in edited.items()}


def test_a_bundle_carries_it_to_another_machine(cli):
    lay("theirs", FILES)
    report = cli("bundle mnist-sample -o a.tar --json", describe()).json
    with tarfile.open("a.tar") as archive:
        assert {f"{Path(stored()).name}/{name}" for name in FILES} < set(archive.getnames())
        assert report["ok"] and [file["path"] for file in report["files"]] == archive.getnames()[1:]
    shutil.rmtree("theirs")
    describe()
    cli("", *report["import"][1:], "--root=other")
    assert tree(stored("other")) == FILES


@pytest.mark.parametrize("output", ["theirs/acme.toml", "theirs/labels.csv"])
def test_a_bundle_does_not_replace_its_originals(cli, output):
    lay("theirs", FILES)
    failure("bundle --force -o", output, describe(), kind=Kind.LOCAL, naming=Path(output).name)


def test_list_and_the_cache_key(cli):
    lay("theirs", FILES)
    cli("fetch", dataset := describe())
    [row] = cli("list --json", dataset).json["datasets"]
    assert row["stored"] and row["disk_use"] == row["size"] == sum(map(len, FILES.values()))
    assert "acme" in cli("list", dataset).out
    key = cli("list --cache-key", dataset).out
    assert key == cli("list --cache-key", describe(folder="moved")).out
    assert key != cli("list --cache-key", describe(FILES | {"x": b"new"})).out
    assert cli("list --cache-key --json", dataset).json["ok"] and cli("list --json").json["ok"]
    assert "mnistctl pin" in failure("list --cache-key", describe({}), kind=Kind.USAGE, naming="acme.toml").hint


def test_remove_takes_the_copies_and_never_the_originals(cli):
    lay("theirs", FILES)
    cli("fetch", dataset := describe())
    cli("remove", dataset)
    assert not Path(stored()).exists() and tree("theirs").items() > FILES.items()
    lay(stored(), FILES)
    failure("remove", describe(folder=stored()), kind=Kind.USAGE, naming="acme.toml")
    assert tree(stored()).items() > FILES.items()


def test_remove_keeps_what_the_dataset_files_folder_only_links_to(cli):
    dataset = describe(files := {"x": FILES["x"]})
    lay(stored(), files)
    symlink(os.path.abspath(f"{stored()}/x"), "theirs/x")
    cli("remove", dataset)
    assert tree(stored()) == files


def test_nothing_is_written_or_removed_through_a_link_out_of_its_folder(cli):
    lay("theirs", FILES)
    lay("outside", precious := {"dog/same.png": FILES["train/dog/same.png"]})
    describe()
    os.makedirs(stored())
    symlink(os.path.abspath("outside"), f"{stored()}/train")
    for command in ("fetch", "remove"):
        failure(command, describe(), kind=Kind.LOCAL, naming="train")
    assert tree("outside") == precious


def test_the_name_of_an_unfinished_download_is_refused():
    failure("fetch", describe({"x": b"a", "x.part": b"b"}), kind=Kind.USAGE, naming="x.part")


@pytest.mark.skipif(os.name == "nt", reason="needs a named pipe")
@pytest.mark.timeout(30)
def test_its_mirror_cannot_be_a_pipe(cli):
    dataset = describe(mirrors=["pipe"])
    os.mkfifo("theirs/pipe")
    failure("fetch", dataset, kind=Kind.USAGE, naming="pipe")


MANY = {f"train/{number}/image.png": b"\x89PNG %d" % number for number in range(300)}


@pytest.mark.parametrize("mirror", ["all.zip", "{url}all.zip"])
def test_missing_files_hold_up_no_others_and_take_one_line(cli, serve, mirror):
    present = dict(list(MANY.items())[100:])
    lay(".", {"all.zip": (archive := zip_bytes(present))})
    server = serve({"/all.zip": archive}, ranges="no")
    said = cli("fetch", describe(MANY), "--mirror", mirror.format(url=server.url), code=3).err
    assert "100 files in all" in said and len(said.splitlines()) == 3
    assert {name: data for name, data in tree(stored()).items() if not name.endswith(".part")} == present
    assert server.sent < 10 * len(archive)
