"""What earlier releases stored still opens. MNISTCTL_TEST_RELEASED names a folder with a subfolder for each."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import ARRAYS, sample_files, tree

import mnistctl

RELEASED = Path(os.environ.get("MNISTCTL_TEST_RELEASED", "")).resolve()
pytestmark = pytest.mark.skipif("MNISTCTL_TEST_RELEASED" not in os.environ, reason="MNISTCTL_TEST_RELEASED is not set")

FOLDERS = ["csv", "idx", "npy", "parquet", "png"]
ACME = RELEASED / "0.2.0/acme.toml"


@pytest.mark.parametrize("name", [*FOLDERS, "d.h5", "d.npz", "bundle.tar"])
def test_the_output_of_0_1_0(cli, converted, name):
    found = converted("", source := RELEASED / "0.1.0" / name)
    count = None if name == "bundle.tar" else 20
    assert {key: array.tolist() for key, array in found.items()} == {
        key: array[:count].tolist() for key, array in ARRAYS.items()
    }
    assert not cli("stats -q", source).err


@pytest.mark.parametrize("format", ["csv", "npy"])  # compressed bytes may differ between libraries
def test_writing_the_output_of_0_1_0_again_needs_no_force(cli, format):
    shutil.copytree(RELEASED / "0.1.0" / format, "out")
    os.chmod("out", 0o755)
    cli(f"convert mnist-sample --limit 20 -f {format} -o out")
    assert tree("out").items() > tree(RELEASED / "0.1.0" / format).items()


def test_the_bundle_of_0_1_0_is_a_mirror(cli):
    cli("fetch mnist-sample --offline --mirror", RELEASED / "0.1.0/bundle.tar")
    assert tree("root/mnist-sample") == sample_files()


def check_acme(dataset=ACME, **options):
    for split, key in (("train", "train"), ("data", "test")):
        images, labels = mnistctl.load(dataset, split, **options)
        expected = zip(ARRAYS[f"x_{key}"][:20].tolist(), ARRAYS[f"y_{key}"][:20].tolist(), strict=True)
        assert sorted(zip(images.tolist(), labels.tolist(), strict=True)) == sorted(expected)


@pytest.mark.parametrize("mode", [0o755, 0o555], ids=["writable", "read-only"])
def test_the_root_of_0_2_0_opens_offline_and_is_not_written_to(cli, mode):
    shutil.copytree(RELEASED / "0.2.0/root", "root")
    paths = [Path("root"), *Path("root").rglob("*")]
    for path in paths:
        path.chmod(mode)
    times = [path.stat().st_mtime_ns for path in paths]
    check_acme(offline=True)
    assert cli("fetch --offline", ACME).out.strip() == os.path.abspath("root/acme")
    for command in ("verify", "stats --offline", "inspect --offline", "remove", "bundle --offline -o a.tar"):
        cli(command, ACME)
    assert cli("list --json", ACME).json["datasets"][0]["stored"]
    assert [path.stat().st_mtime_ns for path in paths] == times
    check_acme(root="other", mirror="a.tar", offline=True)


@pytest.mark.parametrize("mirror", ["acme.tar", "root", "root/acme"])
def test_the_bundle_and_the_root_of_0_2_0_are_mirrors(cli, mirror):
    check_acme(mirror=RELEASED / "0.2.0" / mirror, offline=True)
    cli("verify", ACME)


@pytest.mark.parametrize("path", ["", "acme"])
def test_a_served_root_of_0_2_0_is_a_mirror(serve, path):
    check_acme(mirror=serve(RELEASED / "0.2.0/root").url + path)


def test_the_dataset_file_of_0_2_0_is_up_to_date_beside_its_data(cli):
    shutil.copytree(RELEASED / "0.2.0/root/acme", "own")
    os.chmod("own", 0o755)
    shutil.copy(ACME, "own")
    check_acme("own/acme.toml", offline=True)
    assert not cli("pin own/acme.toml --json").json["updated"]
