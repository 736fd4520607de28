"""The cache of decoded arrays. It never changes a result, and its failures are never errors."""

import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from helpers import ARRAYS, flip, same

import mnistctl

x, y = ARRAYS["x_train"], ARRAYS["y_train"]
CACHE = Path("root/.decoded/mnist-sample")
LOAD = "import mnistctl; x, y = mnistctl.load('mnist-sample'); print(x.sum(), y.sum())"
SUMS = f"{x.sum()} {y.sum()}\n"


def entries():
    return sorted(CACHE.glob("*"))


def check_load():
    images, labels = mnistctl.load("mnist-sample")
    same(images, x)
    same(labels, y)
    images[...] = labels[...] = 0


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_a_second_use_gives_the_same_arrays_without_the_code_for_sources():
    check_load()
    [entry] = entries()
    written = entry.stat().st_ino, entry.stat().st_mtime_ns
    check_load()
    assert (
        python(f"{LOAD}; import sys; assert 'mnistctl.source' not in sys.modules; print('ok')").stdout == f"{SUMS}ok\n"
    )
    assert (entry.stat().st_ino, entry.stat().st_mtime_ns) == written
    assert Path("root/.decoded/.gitignore").read_text() == "*\n"


def test_a_command_gives_the_same_file_with_no_cache_some_of_it_and_all_of_it(cli, monkeypatch):
    def written():
        cli("convert mnist-sample --val 100 --scale standard --force -o a.npz")
        return Path("a.npz").read_bytes()

    with monkeypatch.context() as patch:
        patch.setenv("MNISTCTL_CACHE", "0")
        expected = written()
    assert not entries()
    check_load()
    assert written() == written() == expected and len(entries()) == 2


def test_only_whole_splits_of_built_in_datasets_are_cached(cli, full):
    for command in ("fetch", "verify", "bundle -o a.tar", "convert --as-stored -o a.npz"):
        cli(command, "mnist-sample")
    cli("inspect a.npz -o mine.toml")
    cli("stats mine.toml")
    cli("stats root/mnist-sample")
    assert not Path("root/.decoded").exists()
    cli("convert mnist --limit 5 -o b.npz --mirror", full)
    assert not list(Path("root/.decoded/mnist").iterdir())


def test_the_pinned_files_are_still_checked():
    check_load()
    path = Path("root/mnist-sample/train-images-idx3-ubyte.gz")
    path.write_bytes(flip(path.read_bytes(), 5000))
    Path("empty").mkdir()
    with pytest.raises(mnistctl.FetchError, match="train-images"):
        mnistctl.load("mnist-sample", mirror="empty")


@pytest.mark.parametrize("damage", ["pixel", "label", "description", "length", "truncated", "empty", "another split"])
def test_a_damaged_entry_is_decoded_again_and_replaced(damage):
    mnistctl.splits("mnist-sample")
    other, entry = entries()
    good = entry.read_bytes()
    damaged = {
        "pixel": flip(good, 300),
        "label": flip(good, x.size + 5),
        "description": flip(good, len(good) - 30),
        "length": flip(good, len(good) - 8),
        "truncated": good[:-1000],
        "empty": b"",
        "another split": other.read_bytes(),
    }
    entry.write_bytes(damaged[damage])
    check_load()
    assert entry.read_bytes() == good


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="needs to give a file to another user")
def test_another_users_entry_is_neither_read_nor_replaced():
    check_load()
    [entry] = entries()
    os.chown(entry, 12345, 12345)
    assert python(f"{LOAD}; import sys; print('mnistctl.source' in sys.modules)").stdout == f"{SUMS}True\n"
    assert entries() == [entry] and entry.stat().st_uid == 12345


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_nothing_is_written_to_a_read_only_root():
    mnistctl.fetch("mnist-sample")
    os.chmod("root", 0o555)
    check_load()
    assert not Path("root/.decoded").exists()


def test_nothing_is_written_when_space_is_short(monkeypatch):
    mnistctl.fetch("mnist-sample")
    usage = shutil.disk_usage("root")._replace(free=10 << 20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    check_load()
    assert not Path("root/.decoded").exists()


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on file sizes")
def test_a_disk_that_fills_up_leaves_nothing_behind():
    mnistctl.fetch("mnist-sample")
    done = python(f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)); {LOAD}")
    assert (done.stdout, done.stderr, entries()) == (SUMS, "", [])


def test_what_a_killed_process_left_is_not_used_and_is_removed():
    mnistctl.fetch("mnist-sample")
    assert python(f"import os; os.replace = lambda *_: os.kill(os.getpid(), 9); {LOAD}").returncode
    assert [path.suffix for path in entries()] == [".tmp"]
    check_load()
    assert [path.suffix for path in entries()] == [""]


def test_eight_processes_at_once():
    mnistctl.fetch("mnist-sample")
    processes = [subprocess.Popen([sys.executable, "-c", LOAD], stdout=subprocess.PIPE, text=True) for _ in range(8)]
    assert [process.communicate()[0] for process in processes] == [SUMS] * 8 and len(entries()) == 1


@pytest.mark.parametrize("options", [{}, {"val": 100, "val_seed": 1, "shape": "chw", "scale": "standard"}])
def test_a_dataset_maps_the_entry_from_the_first_use(options):

    mnistctl.splits("mnist-sample", **options)  # imports
    shutil.rmtree(CACHE)
    tracemalloc.start()
    dataset = mnistctl.Dataset("mnist-sample", **options)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < x.nbytes / 4
    same(dataset[:][0], mnistctl.load("mnist-sample", **options)[0])


def test_list_counts_it_and_remove_deletes_it(cli):
    cli("fetch mnist-sample")
    before = cli("list mnist-sample --json").json["disk_use"]
    check_load()
    used = cli("list mnist-sample --json").json["disk_use"]
    assert used == before + entries()[0].stat().st_size
    assert cli("remove mnist-sample --json").json["freed"] == used and not entries()


def test_a_dataset_outlives_the_removal_of_its_entry(cli):
    """Windows cannot delete a mapped file, so `remove` warns there."""
    dataset = mnistctl.Dataset("mnist-sample")
    warning = cli("remove mnist-sample").err
    assert bool(entries()) == ("may be in use" in warning)
    same(dataset[:][0], x)
    check_load()
