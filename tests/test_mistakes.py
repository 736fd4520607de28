"""Ordinary mistakes on the command line, and the help that prevents them."""

from pathlib import Path

import pytest

from mnistctl.cli import COMMANDS


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("fecth", "fetch"), ("download", "fetch"), ("ls", "list"), ("info", "inspect"), ("Stat", "stats")],
)
def test_another_word_leads_to_the_command(cli, typed, meant):
    assert f"mnistctl {meant} mnist-sample" in cli(f"{typed} mnist-sample", code=2).err


def test_a_word_that_is_like_no_command_leads_to_the_help(cli):
    assert "mnistctl --help" in cli("zzz", code=2).err


def test_help_is_a_command(cli):
    assert cli("help").out == cli("--help").out and cli("help convert").out == cli("convert --help").out


JSON_RUNS = {
    "convert": "mnist-sample -o a.npz",
    "diff": "mnist-sample mnist-sample",
    "export": "torchvision mnist-sample",
    "bundle": "mnist-sample -o a.tar",
    "pin": "mine.toml",
}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_a_json_report_with_ok(cli, command):
    cli("convert mnist-sample -o mine.npz")
    cli("inspect mine.npz -o mine.toml")
    assert cli(f"{command} {JSON_RUNS.get(command, 'mnist-sample')} --json").json["ok"] is True


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("convert -v -f p", ["parquet", "png"]),
        ("stats --split t", ["train", "test"]),
        ("fetch --mirror glo", ["global"]),
        ("fetch ac", ["acme.toml"]),
        ("diff a.npz fash", ["fashion-mnist"]),
        ("export ker", ["keras"]),
    ],
)
def test_completion(process, typed, offered):
    Path("acme.toml").touch()
    words = {"COMP_WORDS": f"mnistctl {typed}", "COMP_CWORD": str(len(typed.split()))}
    lines = process("", env={"_MNISTCTL_COMPLETE": "bash_complete", **words}).out.split()
    assert lines == [f"plain,{word}" for word in offered]
