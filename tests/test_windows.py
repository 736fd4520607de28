"""What only Windows shows. `.ci/windows` runs these under Wine; test_windows_habits.py imitates some anywhere."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ARRAYS, IMAGES, X, Y, lay, npy_bytes, same, sample_files, tree, zip_bytes

from mnistctl.catalog import mirrors

pytestmark = pytest.mark.skipif(os.name != "nt", reason="needs Windows")


def cmd(line):
    """Run a line in cmd.exe, with the installed mnistctl.exe. Returns the bytes that it prints."""
    done = subprocess.run(line, shell=True, capture_output=True, input=b"")
    assert done.returncode == 0, done.stderr
    return done.stdout


# The shell


def test_cmd_leaves_wildcards_and_the_home_folder_to_us():
    lay("in", sample_files())
    assert b"official" in cmd(r"mnistctl verify in\*.gz")
    cmd(r"mnistctl convert in\t10k-??????-idx* -o ~\a.npz")
    same(np.load("home/a.npz")["x_test"], ARRAYS["x_test"])
    assert not Path("~").exists()


def test_a_piped_path_is_in_the_systems_code_page():
    printed = cmd("mnistctl fetch mnist-sample --root données")
    assert printed.decode("mbcs") == os.path.abspath(r"données\mnist-sample") + "\r\n"


def test_printed_code_names_a_folder_that_the_code_page_cannot():
    printed = cmd("mnistctl export torchvision mnist-sample -o 数据").decode("mbcs")
    argument = printed.strip().partition("(")[2].removesuffix(")")
    assert eval(argument) == "数据" and Path("数据/MNIST/raw").is_dir()


def test_class_names_outside_the_code_page_are_kept(cli, process):
    np.savez("a.npz", x=X[:2], y=["猫", "é"])
    process("convert a.npz -f png -o out")
    process("stats out")
    assert {path.parent.name for path in Path("out").rglob("*.png")} == {"猫", "é"}
    process("inspect out -o out/own.toml")
    assert "猫" in Path("out/own.toml").read_text("utf-8")


@pytest.mark.parametrize("command", ["convert -f npz -o", "convert -f hdf5 -o", "bundle -o", "show -o"])
@pytest.mark.parametrize("place", ["NUL", "nul", "- > NUL"])
def test_nul_is_not_taken_for_a_terminal(command, place):
    name, _, options = command.partition(" ")
    cmd(f"mnistctl {name} mnist-sample {options} {place}")
    assert os.listdir() == ["root"]


@pytest.mark.parametrize("command", ["stats", "show", "verify", "fetch"])
def test_reports_can_be_sent_to_nul(cli, command):
    cli("fetch mnist-sample")
    assert cmd(f"mnistctl {command} mnist-sample > NUL 2>&1") == b""


def test_newlines_in_piped_data_are_not_translated(cli, process):
    piped = process("convert mnist-sample --split test -f csv -o -").data
    cli("convert mnist-sample --split test -o a.csv")
    assert piped == Path("a.csv").read_bytes() and b"\r" not in piped
    hazards = np.frombuffer(b"\r\n\x1a\n" * 196 * 2, np.uint8).reshape(2, 28, 28)  # 0x1a ends a text file
    process("convert - -o a.npz", input=npy_bytes(hazards))
    [found] = np.load("a.npz").values()
    same(found, hazards)


def test_a_bundle_goes_through_a_pipe():
    cmd("mnistctl bundle mnist-sample -o - | mnistctl fetch mnist-sample --mirror - --root other")
    assert tree("other/mnist-sample") == sample_files()


# Paths


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("file://server/share/my%20data", r"\\server\share\my data"),
        ("file:////server/share/data", r"\\server\share\data"),
        ("file:///C:/my%20data", r"C:\my data"),
        ("file://localhost/C:/data", r"C:\data"),
        ("file://C:/data", r"C:\data"),
        (r"file://C:\data", r"C:\data"),
    ],
)
def test_a_file_url_keeps_its_server_or_its_drive(url, path):
    [mirror] = mirrors.choose([url], known=[])  # nothing is opened
    assert mirror.addresses == {mirrors.ANY: path}


SPELLINGS = {
    "drive": os.path.abspath,
    "forward": lambda path: os.path.abspath(path).replace("\\", "/"),
    "relative": lambda path: ".\\" + os.path.normpath(path),
    "extended": lambda path: "\\\\?\\" + os.path.abspath(path),
}


@pytest.fixture(params=SPELLINGS)
def spell(request):
    """One of the ways in which Windows writes a path."""
    return SPELLINGS[request.param]


def test_an_address_may_have_a_drive_and_backslashes(converted, spell):
    lay("in", {"d.zip": zip_bytes({"sub/a.npy": npy_bytes(X), "sub/b.npy": npy_bytes(~X)})})
    np.savez("in/d.npz", a=X, b=~X, c=Y)
    images, labels = converted("", spell("in/d.npz") + ":b", spell("in/d.npz") + ":c").values()
    same(images, ~X)
    same(labels, Y)
    [images] = converted("", spell("in/d.zip") + ":sub/b.npy").values()
    same(images, ~X)


def test_every_place_may_have_a_drive_and_backslashes(cli, spell):
    lay("in", sample_files())
    cli("fetch mnist-sample --offline --mirror", spell("in"), "--root", spell("kept/root"))
    cli("convert -f png --per-class 2", spell("kept/root/mnist-sample"), "-o", spell("out/pictures"))
    cli("inspect", spell("out/pictures"), "-o", spell("out/own.toml"))
    assert "\\" not in Path("out/own.toml").read_text("utf-8").partition("name =")[2]
    assert cli("stats --json", spell("out/own.toml")).json["splits"]["test"]["count"] == 20
    cli("verify", spell("out/own.toml"))
    cli("fetch", spell("out/own.toml"))


def test_a_drive_is_not_taken_for_a_file_named_by_its_letter(cli):
    missing = os.path.abspath("missing.npz")
    np.savez("a.npz", x=X)
    os.rename("a.npz", missing[0])
    assert "no such file" in cli("stats", f"{missing}:x", code=1).err


def test_a_name_that_starts_with_a_tilde_is_no_home_folder(cli, monkeypatch):
    monkeypatch.setenv("USERNAME", "home")  # Python would take ~NAME for the folder NAME beside this user's
    cli("convert mnist-sample -o ~old.npz")
    assert set(os.listdir()) == {"root", "~old.npz"}


def test_a_junction_to_a_folder_above_is_not_followed(cli):
    import _winapi

    lay("in", sample_files())
    try:
        _winapi.CreateJunction(os.path.abspath("in"), os.path.abspath("in/loop"))
    except OSError:
        pytest.skip("needs junctions")
    assert "a link to a folder that it lies in" in cli("inspect in").out


def test_a_source_is_not_replaced_under_another_case(cli):
    cli("convert mnist-sample -o a.npz")
    assert "is a source" in cli("convert a.npz --limit 5 -o A.NPZ --force", code=4).err


@pytest.mark.parametrize("name", ["what?.npz", "a|b.npz"])
def test_a_name_that_windows_forbids_is_an_error_and_no_closed_pipe(cli, name):
    assert name in cli("convert mnist-sample -o", name, code=4).err
    assert os.listdir() == ["root"]


# Files that cannot be replaced or removed


@pytest.mark.parametrize(("output", "file"), [("-o a.npz", "a.npz"), ("-f npy -o out", "out/y_train.npy")])
def test_a_file_that_another_program_has_open_is_named_and_nothing_changes(cli, output, file):
    cli(f"convert mnist-sample --limit 20 {output}")
    before = tree(".")
    with open(file, "rb"):
        said = cli(f"convert mnist-sample --force {output}", code=4).err
    assert os.path.basename(file) in said and "another program" in said
    assert tree(".") == before


def test_a_read_only_file_leaves_no_staging_folder_behind(cli):
    cli("convert mnist-sample --limit 20 -f npy -o out")
    os.chmod("out/x_test.npy", stat.S_IREAD)
    cli("convert mnist-sample -f npy -o out --force")
    same(np.load("out/x_test.npy"), ARRAYS["x_test"])
    assert not os.stat("out/x_test.npy").st_mode & stat.S_IWRITE
    assert not list(Path().rglob(".mnistctl-*"))


def test_a_wrong_copy_that_is_open_elsewhere_is_named_and_kept(cli):
    lay("root/mnist-sample", {f"{IMAGES}.gz": b"mine"})
    with open(f"root/mnist-sample/{IMAGES}.gz", "rb"):
        said = cli("fetch mnist-sample --split test", code=4).err
    assert f"{IMAGES}.gz" in said and "another program" in said
    assert tree("root/mnist-sample")[f"{IMAGES}.gz"] == b"mine"


@pytest.mark.parametrize("output", ["a.npz", "a.h5", "a.csv", "a.csv.gz", "a.parquet"])
def test_load_leaves_no_file_open(cli, output):
    cli(f"convert mnist-sample --split train -o {output}")
    code = f"import mnistctl, os; kept = mnistctl.load({output!r}); os.remove({output!r})"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not Path(output).exists()
