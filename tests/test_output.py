"""Output appears whole or not at all."""

import os
import shutil
import stat
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from helpers import ARRAYS, lay, same, tree

from mnistctl.errors import Kind, LocalError
from mnistctl.files.output import Output

posix = pytest.mark.skipif(os.name == "nt", reason="POSIX modes")


def test_a_failed_rename_undoes_the_others():
    lay("out", {"a": "old", "b/c": "old"})
    with pytest.raises(OSError), pytest.MonkeyPatch.context() as patch, Output("out", force=True).folder() as stage:
        lay(stage, {"a": "new", "added": "new", "b/c": "new"})
        patch.setattr(os, "replace", partial(replace_unless_named_c, os.replace))
    assert tree("out") == {"a": b"old", "b/c": b"old"}


def replace_unless_named_c(replace, source, target):
    if Path(source).name == "c":  # as Windows does for a file that another program has open
        raise PermissionError(13, "in use", str(source))
    replace(source, target)


@posix
def test_a_replaced_file_keeps_its_mode(cli):
    for path in ("a.npz", "out/x_test.npy"):
        lay(".", {path: "old"})
        os.chmod(path, 0o600)
    cli("convert mnist-sample -o a.npz --force")
    cli("convert mnist-sample -f npy -o out --force")
    same(np.load("out/x_test.npy"), ARRAYS["x_test"])
    assert [stat.S_IMODE(os.stat(path).st_mode) for path in ("a.npz", "out/x_test.npy")] == [0o600, 0o600]


@posix
def test_output_is_private_until_it_is_whole_and_then_has_the_usual_mode():
    os.mkdir("usual")
    with Output("out").folder() as stage:
        assert stat.S_IMODE(stage.parent.stat().st_mode) == 0o700
    assert os.stat("out").st_mode == os.stat("usual").st_mode


def test_a_stage_from_another_machine_is_left_for_a_day(cli):
    young, old, unsigned = (f".mnistctl-{digit * 12}.tmp" for digit in "012")
    lay(".", {f"{young}/lock": "elsewhere\n", f"{old}/lock": "elsewhere\n", f"{unsigned}/a.npz": ""})
    lay(".mnistctl-notes.tmp", {"mine": ""})
    for folder in (old, unsigned, ".mnistctl-notes.tmp"):
        os.utime(folder, (0, 0))
    cli("convert mnist-sample -o a.npz")
    assert set(os.listdir()) == {young, ".mnistctl-notes.tmp", "a.npz", "root"}


@posix
def test_what_is_left_of_a_removed_stage_is_not_committed():
    with pytest.raises(LocalError) as raised, Output("out").folder() as stage:
        shutil.rmtree(stage.parent)
        lay(stage, {"the-second-half": ""})
    assert raised.value.kind == Kind.LOCAL and stage.parent.name in raised.value.message
    assert not os.path.exists("out")


def test_a_writer_that_seeks_can_write_to_a_pipe(capfdbinary):
    with Output("-").file() as path:
        path.write_bytes(b"whole")
    assert capfdbinary.readouterr().out == b"whole"
