"""The root, local mirrors, bundles, and choosing mirrors."""

import gzip
import os
import stat
import tarfile
from pathlib import Path

import pytest
from failures import failure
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
    symlink,
    tar_bytes,
    tree,
    unpacked,
    zip_bytes,
)
from servers import PAGE

import mnistctl
from mnistctl import catalog
from mnistctl.catalog import mirrors
from mnistctl.errors import Kind

FOLDER = "root/mnist-sample"
NO_CACHE = {"MNISTCTL_CACHE": "0"}  # only its owner may write to an entry of the cache


def test_fetch_prints_only_the_folder_and_a_warm_run_touches_nothing(process):
    assert process("fetch mnist-sample", env={"SOCKETS_FORBIDDEN": "1"}).out == f"{Path(FOLDER).absolute()}{os.linesep}"
    paths = [Path("root"), *Path("root").rglob("*")]
    before = [path.stat().st_mtime_ns for path in paths]
    assert not process("fetch mnist-sample --mirror http://127.0.0.1:9/", env={"SOCKETS_FORBIDDEN": "1"}).err
    assert [path.stat().st_mtime_ns for path in paths] == before


def test_offline_opens_no_socket(process, serve):
    for options, env in (("--offline", {}), ("", {"MNISTCTL_OFFLINE": "1"})):
        command = f"fetch mnist-sample --mirror {serve().url} {options}"
        assert "bundle" in process(command, code=3, env=env | {"SOCKETS_FORBIDDEN": "1"}).err


POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"
WORTHLESS = {"empty": b"", "page": PAGE, "pointer": POINTER, "start": packed(IMAGES)[:999]}
MAYBE_SOMEONES = {
    "trailing newline": idx_bytes(X) + b"\n",
    "wrong count": idx_bytes(X)[:-784],
    "no header": X.tobytes(),
    "pixels that start like a tag": b"<a" + X.tobytes(),
    "json": b'{"labels": [1, 2, 3]}',
    "zip": zip_bytes({"x.npy": b"x"}),
    "csv": b"0,255," * 99,
    "flipped bit": flip(packed(IMAGES), 999),
    "start that differs": flip(packed(IMAGES)[:999], 998),
}


@pytest.mark.parametrize("content", [*WORTHLESS.values(), unpacked(IMAGES)[:999]], ids=[*WORTHLESS, "unpacked start"])
@pytest.mark.parametrize("name", [IMAGES, f"{IMAGES}.gz"])
def test_a_worthless_file_is_replaced_whichever_command_meets_it(cli, content, name):
    for command in ("fetch", "stats"):
        lay(f"{command}/mnist-sample", {name: content})
        assert "warning" not in cli(f"{command} mnist-sample --root {command}").err
        assert tree(f"{command}/mnist-sample") == sample_files()


@pytest.mark.parametrize("kind", MAYBE_SOMEONES)
@pytest.mark.parametrize("name", [IMAGES, f"{IMAGES}.gz"])
def test_any_other_file_is_moved_aside_with_a_warning(cli, serve, kind, name):
    lay(FOLDER, theirs := {name: MAYBE_SOMEONES[kind]})
    cli("fetch mnist-sample --mirror ./nowhere", code=3)
    assert tree(FOLDER) == theirs
    warning = cli(f"stats mnist-sample -q --mirror {serve().url}").err
    assert Path(warning.strip().rpartition("moved to ")[2]).read_bytes() == theirs[name]
    assert tree(FOLDER) == sample_files() | {f".set-aside/{name}": theirs[name]}
    cli("verify mnist-sample")


def test_a_file_that_was_moved_aside_is_never_overwritten(cli):
    for content in (b"\1first", b"\1second"):
        lay(FOLDER, {f"{IMAGES}.gz": content})
        cli("fetch mnist-sample")
    assert sorted(tree(f"{FOLDER}/.set-aside").values()) == [b"\1first", b"\1second"]


@pytest.mark.parametrize("content", [b"", MAYBE_SOMEONES["trailing newline"]], ids=["empty", "theirs"])
def test_a_complete_root_is_not_touched_unless_forced(cli, monkeypatch, content):
    monkeypatch.setenv("MNISTCTL_CACHE", "0")
    lay(FOLDER, before := sample_files() | {IMAGES: content})
    assert IMAGES in cli("fetch mnist-sample").err
    with pytest.warns(UserWarning, match=IMAGES):
        mnistctl.load("mnist-sample", "test", offline=True)
    assert tree("root") == {f"mnist-sample/{name}": data for name, data in before.items()}
    cli("fetch mnist-sample --force")
    assert tree(FOLDER) == sample_files() | ({f".set-aside/{IMAGES}": content} if content else {})


@pytest.mark.parametrize("name", [IMAGES, f"{IMAGES}.gz"])
def test_someones_sound_dataset_is_named_and_kept_unless_forced(cli, name):
    theirs = idx_bytes(X)
    lay(FOLDER, {name: theirs})
    for command in ("fetch", "stats"):
        failure(f"{command} mnist-sample", kind=Kind.LOCAL, naming=name)
    cli("fetch mnist-sample --force --mirror ./nowhere", code=3)
    assert tree(FOLDER) == {name: theirs}
    cli("fetch mnist-sample --force")
    assert tree(FOLDER) == sample_files()


def test_a_folder_under_an_official_name_is_left_alone(cli):
    lay(FOLDER, theirs := {f"{IMAGES}/notes.txt": b"mine"})
    cli("fetch mnist-sample")
    cli("verify mnist-sample")
    assert tree(FOLDER) == sample_files() | theirs


@pytest.mark.parametrize("link", [os.link, symlink])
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
    process(f"convert mnist-sample -f npy -o root/out --mirror {serve().url}", umask=umask, env=NO_CACHE)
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
    return [(mirror.name, mirror.rank) for mirror in mirrors.select([catalog.get("mnist")], values, None, True)]


def test_regions_order_the_list_and_anything_else_is_the_whole_list():
    world, china = ["pytorch", "google", "github", "mlverse"], ["baidu", "oneflow", "mindspore"]
    assert chosen() == [(name, 0) for name in world] + [(name, 1) for name in china]
    assert chosen("cn") == [(name, 0) for name in china] + [(name, 1) for name in world]
    assert chosen("github", "http://127.0.0.1/") == [("github", 0), ("http://127.0.0.1/", 0)]
    known = [*mirrors.load(None), mirrors.PACKAGE]
    assert all(any(name in mirror.addresses for mirror in known) for name in catalog.datasets())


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
    ("text", "detail"),
    [
        ('[[mirror]]\nname="a"\nregion="china"\ndatasets.mnist="x"', "region"),
        ("[[mirror]\n", "line 1"),
        ("", "[[mirror]]"),
        ('[[mirror]]\nname="a"\ndatasets.mnsit="x"', "mnsit"),
    ],
)
def test_a_wrong_mirrors_file(text, detail):
    lay(".", {"m.toml": text})
    assert detail in failure("mirrors --mirrors-file m.toml", kind=Kind.USAGE, naming="m.toml").message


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
    failure("fetch mnist-sample --split test --mirror a.tar", kind=Kind.FETCH, naming=IMAGES)
    assert not tree(FOLDER)


@pytest.mark.parametrize("stored", [False, True])
def test_a_bundle_never_replaces_its_own_source(cli, monkeypatch, stored):
    lay(".", theirs := {"data.tar": tar_bytes(sample_files() | {"notes.txt": b"only here"})})
    if stored:
        cli("fetch mnist-sample")
    failure("bundle mnist-sample --mirror data.tar -o ./data.tar --force", kind=Kind.LOCAL, naming="data.tar")
    lay(".", {"m.toml": '[[mirror]]\nname = "disk"\ndatasets.mnist-sample = "data.tar"'})
    cli("bundle mnist-sample --mirrors-file m.toml -o data.tar --force", code=4)
    monkeypatch.setenv("MNISTCTL_MIRROR", "data.tar")
    cli("bundle mnist-sample -o data.tar --force", code=4)
    assert Path("data.tar").read_bytes() == theirs["data.tar"]


@pytest.mark.parametrize("setting", ["{url}", "cn {url}", "/no/such/folder", "gone", "pytorch"])
def test_the_sample_ignores_a_standing_mirror(cli, serve, monkeypatch, setting):
    server = serve({})
    monkeypatch.setenv("MNISTCTL_MIRROR", setting.format(url=server.url))
    assert "from the package" in cli("fetch mnist-sample").err
    assert tree(FOLDER) == sample_files() and not server.requests


def test_the_sample_outlives_its_entry_in_a_mirrors_file(cli, serve):
    server = serve({})
    lay(".", {"m.toml": f'[[mirror]]\nname = "lab"\ndatasets.mnist-sample = "{server.url}"'})
    assert "from the package" in cli("fetch mnist-sample --mirrors-file m.toml").err
    assert server.requests


def test_a_mirror_that_is_named_is_really_tried_with_the_sample(cli, serve):
    assert "leave out --mirror" in cli(f"fetch mnist-sample --mirror {serve({}).url}", code=3).err
    assert "from the package" in cli("fetch mnist-sample --mirror pytorch --offline").err


def test_a_file_url_keeps_its_host():
    [mirror] = mirrors.select([catalog.get("mnist")], ["file://server/share/data"], None, True)
    assert mirror.addresses["mnist"].replace("\\", "/") == "//server/share/data"


@pytest.mark.parametrize("name", ["cifar-10", "cifar-100", "bloodmnist", "retinamnist"])
def test_the_large_datasets_have_mirrors_in_both_regions(cli, name):
    assert {mirror["region"] for mirror in cli(f"mirrors {name} --json").json["mirrors"]} == {"global", "cn"}


# Names


def test_other_spellings_of_a_name(cli):
    words = {"MNIST": "mnist", "fashion_mnist": "fashion-mnist", "FashionMNIST": "fashion-mnist", "cifar10": "cifar-10"}
    assert [row["name"] for row in cli("list --json", *words).json["datasets"]] == list(words.values())
    assert len(mnistctl.load("MNIST_Sample")[0]) == 1000


def test_a_path_is_preferred_to_another_spelling_of_a_name():
    lay("MnistSample", {f"{IMAGES}": idx_bytes(X)})
    assert len(mnistctl.load("MnistSample")[0]) == len(X)
    assert not catalog.is_dataset("./mnist") and not catalog.is_dataset("mnist/")


@pytest.mark.parametrize(("command", "code"), [("fetch", 2), ("stats", 1)])
def test_emnist_lists_its_six_sets(cli, command, code):
    assert cli(f"{command} emnist --offline --json", code=code).json["hint"].count("emnist-") == 6


# list and remove


def test_list_fits_80_columns_and_shows_disk_use(cli):
    cli("fetch mnist-sample")
    lay("root/pathmnist", {"pathmnist.npz.part": bytes(123_456)})
    lines = cli("list").out.splitlines()
    assert len(lines) == 27 and max(map(len, lines)) <= 80
    assert [line.split("  ")[-1].strip() for line in lines if ", " in line] == ["yes, 193 kB", "part, 123 kB"]
    assert cli("list --json").json["disk_use"] == sum(map(len, tree("root").values()))


def test_remove_deletes_only_the_datasets_own_files(cli):
    own = sample_files() | {NAMES["y_test"]: unpacked(NAMES["y_test"]), f"{IMAGES}.gz.1234.part": b"half"}
    theirs = {IMAGES: idx_bytes(X), "notes.txt": b"mine", "model.part": b"mine", ".set-aside/x": b"mine"}
    lay(FOLDER, own | theirs)
    lay("root/mnist", other := sample_files())
    result = cli("remove mnist-sample --json")
    assert tree(FOLDER) == theirs and tree("root/mnist") == other
    assert result.json["freed"] == sum(map(len, own.values()))
    assert result.json["datasets"]["mnist-sample"]["kept"] == [str(Path(FOLDER, IMAGES).absolute())]
    assert IMAGES in result.err


def test_remove_says_what_it_freed_and_needs_good_names(cli):
    assert "nothing to remove" in cli("remove mnist-sample").out and not Path("root").exists()
    cli("fetch mnist-sample")
    cli("remove", code=2)
    cli("remove mnist-sample mnsit", code=2)
    assert "4 file(s), and freed 19" in cli("remove mnist-sample").out
    assert not Path(FOLDER).exists()


def test_remove_deletes_a_link_and_not_its_target(cli):
    lay("shared", sample_files())
    os.makedirs(FOLDER)
    symlink(os.path.abspath(f"shared/{IMAGES}.gz"), f"{FOLDER}/{IMAGES}.gz")
    assert cli("remove mnist-sample --json").json["freed"] == 0
    assert tree("shared") == sample_files() and not Path(FOLDER).exists()


def test_a_part_beside_a_stored_file_goes_when_the_rest_is_fetched(cli):
    # A run that is killed between storing a file and deleting its part leaves both.
    lay(FOLDER, {f"{IMAGES}.gz": packed(IMAGES), f"{IMAGES}.gz.part": packed(IMAGES)})
    cli("fetch mnist-sample")
    assert tree(FOLDER) == sample_files()
