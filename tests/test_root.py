"""The root, local mirrors, bundles, and choosing mirrors."""

import gzip
import os
import stat
import tarfile
from pathlib import Path

import pytest
from helpers import (
    IMAGES,
    NAMES,
    SAMPLE,
    X,
    flip,
    idx_bytes,
    lay,
    packed,
    sample_files,
    sha256,
    tar_bytes,
    tree,
    unpacked,
    zip_bytes,
)

from mnistctl import catalog
from mnistctl.catalog import mirrors

FOLDER = "root/mnist-sample"


def test_fetch_prints_only_the_folder_and_a_warm_run_touches_nothing(process):
    assert process("fetch mnist-sample", env={"SOCKETS_FORBIDDEN": "1"}).out == f"{Path(FOLDER).absolute()}\n"
    paths = [Path("root"), *Path("root").rglob("*")]
    before = [path.stat().st_mtime_ns for path in paths]
    assert not process("fetch mnist-sample --mirror http://127.0.0.1:9/", env={"SOCKETS_FORBIDDEN": "1"}).err
    assert [path.stat().st_mtime_ns for path in paths] == before


def test_offline_opens_no_socket(process, serve):
    for options, env in (("--offline", {}), ("", {"MNISTCTL_OFFLINE": "1"})):
        command = f"fetch mnist-sample --mirror {serve().url} {options}"
        assert "bundle" in process(command, code=3, env=env | {"SOCKETS_FORBIDDEN": "1"}).err


@pytest.mark.parametrize("broken", [b"", b"<html>", flip(packed(IMAGES), 999), packed(IMAGES)[:999]], ids=range(4))
@pytest.mark.parametrize("name", [IMAGES, f"{IMAGES}.gz"])
def test_a_broken_file_is_replaced_whichever_command_meets_it(cli, broken, name):
    for command in ("fetch", "stats"):
        lay(FOLDER, {name: broken})
        cli(f"{command} mnist-sample")
        assert tree(FOLDER) == sample_files()


@pytest.mark.parametrize("theirs", [idx_bytes(X), zip_bytes({"x.npy": b"x"}), b"0,255," * 99], ids=range(3))
@pytest.mark.parametrize("name", [IMAGES, f"{IMAGES}.gz"])
def test_someones_data_is_named_and_kept_unless_forced(cli, name, theirs):
    lay(FOLDER, {name: theirs})
    for command in ("fetch", "stats"):
        assert name in cli(f"{command} mnist-sample", code=4).err
    cli("fetch mnist-sample --force --mirror ./nowhere", code=3)
    assert tree(FOLDER) == {name: theirs}
    cli("fetch mnist-sample --force")
    assert tree(FOLDER) == sample_files()


def test_a_folder_under_an_official_name_is_left_alone(cli):
    lay(FOLDER, theirs := {f"{IMAGES}/notes.txt": b"mine"})
    cli("fetch mnist-sample")
    cli("verify mnist-sample")
    assert tree(FOLDER) == sample_files() | theirs


@pytest.mark.skipif(os.name == "nt", reason="needs links")
@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("name", [f"{IMAGES}.gz", f"{IMAGES}.gz.part"])
def test_a_download_never_writes_through_a_link(cli, serve, link, name):
    lay("elsewhere", theirs := {"cut": packed(IMAGES)[:999]})
    os.makedirs(FOLDER)
    link(os.path.abspath("elsewhere/cut"), f"{FOLDER}/{name}")
    cli(f"fetch mnist-sample --mirror {serve().url}")
    assert tree(FOLDER) == sample_files() and tree("elsewhere") == theirs


def test_a_bundle_of_one_split_is_imported_by_the_command_that_is_printed(cli):
    command = cli("bundle mnist-sample --split test -o a.tar").err.rpartition("mnistctl ")[2]
    cli(f"{command} --root other")
    assert len(tree("other/mnist-sample")) == 2


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes")
@pytest.mark.parametrize("umask", [0o002, 0o077])
def test_modes_follow_the_umask(process, serve, umask):
    process(f"convert mnist-sample -f npy -o root/out --mirror {serve().url}", umask=umask)
    for path in Path("root").rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o777 if path.is_dir() else 0o666) & ~umask, path


@pytest.mark.parametrize(
    ("files", "packing"),
    [
        (sample_files(), packed),
        (sample_files("mnist-sample/") | {f"mnist/{IMAGES}.gz": b"other"}, packed),
        ({f"{name}.gz": gzip.compress(packed(name)) for name in NAMES.values()}, packed),
        ({f"MNIST/raw/{name.replace('-idx', '.idx')}": unpacked(name) for name in NAMES.values()}, unpacked),
        ({f"{name}.gz": gzip.compress(unpacked(name), 1) for name in NAMES.values()}, unpacked),
    ],
)
def test_folders_and_archives_are_mirrors(cli, files, packing):
    lay(".", {"m.zip": zip_bytes(files)})
    for number, mirror in enumerate((lay("m", files), "m.zip", Path("m").absolute().as_uri())):
        cli(f"fetch mnist-sample --offline --root r{number} --mirror", mirror)
        assert tree(f"r{number}/mnist-sample") == {n + ".gz" * (packing is packed): packing(n) for n in NAMES.values()}


def chosen(*values):
    return [
        (mirror.name, mirror.rank) for mirror in mirrors.choose(values, mirrors.load(None)) if mirror.address("mnist")
    ]


def test_regions_order_the_list_and_anything_else_is_the_whole_list():
    world, china = ["pytorch", "google", "github", "mlverse"], ["baidu", "oneflow", "mindspore"]
    assert chosen() == [(name, 0) for name in world] + [(name, 1) for name in china]
    assert chosen("cn") == [(name, 0) for name in china] + [(name, 1) for name in world]
    assert chosen("github", "http://127.0.0.1/") == [("github", 0), ("http://127.0.0.1/", 0)]
    known = [*mirrors.load(None), mirrors.BUILT_IN]
    assert all(any(mirror.address(name) for mirror in known) for name in catalog.datasets())


def test_a_mirrors_file_and_the_variables(cli, serve, monkeypatch):
    near, far = serve(SAMPLE), serve(SAMPLE)
    table = '[[mirror]]\r\nname = "{}"\r\nregion = "{}"\r\ndatasets.mnist-sample = "{}"\r\n'
    lay(".", {"m.toml": "\ufeff" + table.format("far", "global", far.url) + table.format("near", "cn", near.url)})
    monkeypatch.setenv("MNISTCTL_MIRRORS_FILE", "m.toml")
    monkeypatch.setenv("MNISTCTL_MIRROR", "cn")
    assert "from near" in cli("fetch mnist-sample").err and not far.requests
    near.manner.status = 404
    assert "from far" in cli("fetch mnist-sample --root other").err
    cli("fetch mnist-sample --root third --mirror near", code=3)
    assert "near" in cli("fetch mnist-sample --root third --mirror naer", code=2).err


@pytest.mark.parametrize(
    ("text", "said"),
    [("[[mirror]\n", "line 1"), ("", "no [[mirror]]"), ('[[mirror]]\nname="a"\ndatasets.mnsit="x"', "mnsit")],
)
def test_a_wrong_mirrors_file(cli, text, said):
    lay(".", {"m.toml": text})
    assert said in cli("mirrors --mirrors-file m.toml", code=2).err


def test_a_bundle_is_reproducible_and_checks_itself(cli):
    cli("bundle mnist-sample -o a.tar")
    assert cli("bundle mnist-sample mnist-sample --root other -o -").data == Path("a.tar").read_bytes()
    with tarfile.open("a.tar") as archive:
        assert {(info.mtime, info.uid, info.mode) for info in archive} == {(0, 0, 0o644)}
        members = {info.name: archive.extractfile(info).read() for info in archive}
    assert members.pop("checksums.sha256").decode() == "".join(f"{sha256(d)}  {n}\n" for n, d in members.items())
    assert b"CC BY-SA 3.0" in members.pop("mnist-sample/LICENSE.txt")
    assert members == sample_files("mnist-sample/")


def test_a_bundle_is_verified_in_place_and_imported_from_a_pipe(cli, process):
    bundle = cli("bundle mnist-sample --root other -o -").data
    assert process("verify - --json", input=bundle).json["ok"]
    process("fetch mnist-sample --mirror - --offline", input=gzip.compress(bundle))
    assert tree(FOLDER) == sample_files()


@pytest.mark.parametrize("damage", [lambda data: flip(data, 100_000), lambda data: data[:100_000]], ids=["flip", "cut"])
def test_a_damaged_bundle_publishes_no_bad_file_and_names_the_member(cli, damage):
    lay(".", {"a.tar": damage(cli("bundle mnist-sample --root other -o -").data)})
    assert "train-images-idx3-ubyte.gz" in cli("verify a.tar", code=1).err
    assert "train-images-idx3-ubyte.gz" in cli("fetch mnist-sample --mirror a.tar", code=3).err
    assert tree(FOLDER).items() < sample_files().items()


def test_a_bundles_own_checksums_are_not_believed(cli):
    forged = idx_bytes(X)
    lay(".", {"a.tar": tar_bytes({"checksums.sha256": f"{sha256(forged)}  {IMAGES}\n".encode(), IMAGES: forged})})
    assert "wrong bytes" in cli("fetch mnist-sample --split test --mirror a.tar", code=3).err
    assert not tree(FOLDER)
