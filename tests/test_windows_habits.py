"""What Windows does differently, as far as any system can show it."""

import errno
import io
import os
import sys
import tomllib
from pathlib import Path

import pytest
from helpers import PROJECT, lay, sample_files
from packaging.requirements import Requirement

from mnistctl.cli import console, run


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr("mnistctl.cli.WINDOWS", True)
    monkeypatch.setattr(console, "WINDOWS", True)


def test_wildcards_and_the_home_folder_are_expanded(cli, windows):
    lay("in", sample_files())
    assert len(cli("verify in/*.gz --json").json["files"]) == 4
    cli("convert in/t10k* -o ~/a.npz")
    assert Path("home/a.npz").exists() and not Path("~").exists()


def test_a_path_that_exists_is_not_a_pattern(cli, windows):
    lay("in[1]", sample_files())
    lay("in1", {"notes.txt": ""})
    assert cli("stats in[1] --json").json["splits"]["test"]["count"] == 200


def test_brackets_are_never_a_pattern(cli, windows):
    lay(".", {"a1.npz": "mine"})
    cli("convert mnist-sample -o a[1].npz --force")
    assert Path("a1.npz").read_bytes() == b"mine"
    assert cli("stats a[1].n* --json").json["splits"]["test"]["count"] == 200


def test_a_piped_path_is_in_the_code_page_of_the_pipe(windows, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(pipe := io.BytesIO(), "cp936", newline="\n"))
    assert run(["fetch", "mnist-sample", "--root", "数据"]) == 0
    assert pipe.getvalue().decode("cp936").endswith(os.path.join("数据", "mnist-sample\n"))


def test_printed_code_names_the_right_folder_in_any_code_page(process):
    code = process("export torchvision mnist-sample -o 数据", env={"PYTHONIOENCODING": "cp1252"}).data.decode("cp1252")
    assert ascii("数据") in code


def test_a_closed_pipe_is_an_invalid_argument(windows, monkeypatch):
    class Closed(io.StringIO):
        def flush(self):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(sys, "stdout", Closed())
    assert run(["list"]) == 141


def test_isal_is_required_only_where_it_has_a_wheel():
    dependencies = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    [isal] = [found for found in map(Requirement, dependencies) if found.name == "isal"]
    with_wheel = ["x86_64", "AMD64", "aarch64", "arm64"]
    without = ["ARM64", "x86", "i686", "armv7l", "ppc64le", "loongarch64", "riscv64", "s390x", ""]
    assert [name for name in with_wheel + without if isal.marker.evaluate({"platform_machine": name})] == with_wheel


def test_the_null_device_is_no_terminal(cli):
    cli(f"convert mnist-sample -f npz -o {os.devnull}")
    assert os.listdir() == ["root"]
