"""What only a real process shows: signals, pipes, terminals, limits and concurrency."""

import gzip
import os
import re
import shutil
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import SAMPLE, X, lay, npy_bytes, sample_files, tree

from mnistctl.cli import COMMANDS

MNISTCTL = [sys.executable, "-m", "mnistctl"]
TOTAL = sum(map(len, sample_files().values()))
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
WINDOWS = os.name == "nt"
posix_shell = pytest.mark.skipif(WINDOWS, reason="needs a POSIX shell")
dev_files = pytest.mark.skipif(WINDOWS, reason="needs /dev/stdin and /dev/stdout")
terminal = pytest.mark.skipif(WINDOWS, reason="needs a POSIX pseudo-terminal")


def start(command, program=MNISTCTL, **options):
    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell makes its background jobs ignore it

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [*program, *command.split()], preexec_fn=None if WINDOWS else heed_ctrl_c, **pipes, **options
    )


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def limited(name, value):
    import resource

    return {"preexec_fn": lambda: resource.setrlimit(getattr(resource, name), (value, value))}


def on_terminal(command, **env):
    import fcntl
    import pty
    import termios

    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    env = os.environ | {"TERM": "xterm-256color", "PYTHONUTF8": "1"} | env
    child = subprocess.Popen([*MNISTCTL, *command.split()], stdin=theirs, stdout=theirs, stderr=theirs, env=env)
    os.close(theirs)
    seen = b""
    try:
        while chunk := os.read(ours, 1 << 16):
            seen += chunk
    except OSError:
        pass
    os.close(ours)
    return child.wait(), seen.decode()


def test_the_guard_stops_child_processes():
    code = "import socket; socket.getaddrinfo('mirror.invalid', 80)"
    assert b"may not reach" in subprocess.run([sys.executable, "-c", code], capture_output=True).stderr


# On Windows, sending SIGTERM kills a process outright.
INTERRUPTIONS = [(signal.SIGTERM, 1)] if WINDOWS else [(signal.SIGINT, 130), (signal.SIGTERM, 143), (9, -9)]


@pytest.mark.parametrize(("number", "code"), INTERRUPTIONS)
def test_an_interrupted_fetch_resumes_from_another_mirror(process, serve, number, code):
    first, second = serve(stall_after=100_000, most_connections=1), serve()
    child = start(f"fetch mnist-sample --timeout 1000 --mirror {first.url}")
    listed = re.compile(rb"\[\[0,\d{5}")  # the first 10,000 bytes are on record
    wait_for(lambda: any(listed.search(part.read_bytes()) for part in Path("root").rglob("train-images*.part")))
    child.send_signal(number)
    assert child.communicate(timeout=30) == (b"", b"") and child.returncode == code
    result = process(f"fetch mnist-sample --json --mirror {second.url}")
    assert tree("root/mnist-sample") == sample_files() and "waiting" not in result.err
    assert second.sent <= TOTAL - result.json["files"][0]["from"]["an earlier run"] <= TOTAL - 10_000


@posix_shell
@pytest.mark.parametrize("closed", [">&-", "2>&-"])
def test_a_closed_stream_is_no_failure(closed):
    subprocess.run(f"mnistctl fetch mnist-sample {closed}", shell=True, check=True)
    assert tree("root/mnist-sample") == sample_files()


def test_eight_processes_download_once(serve):
    server = serve(rate=400_000)
    children = [start(f"fetch mnist-sample --mirror {server.url}") for _ in range(8)]
    assert len({child.communicate()[0] for child in children}) == 1
    assert [child.returncode for child in children] == [0] * 8
    assert tree("root/mnist-sample") == sample_files()
    assert server.sent < 2 * TOTAL  # on a busy machine, a request that is starved may be raced by another


@pytest.mark.skipif(WINDOWS, reason="needs flock")
@pytest.mark.parametrize("flock", ["pass", "raise OSError(errno.ENOSYS, 'no')", "raise OSError(errno.ENOLCK, 'no')"])
def test_all_stays_right_where_locks_do_not_work(cli, serve, flock):
    broken = f"import errno, fcntl\ndef flock(*_): {flock}\nfcntl.flock = flock\nimport mnistctl.__main__"
    good, bad = serve(rate=300_000), serve(rate=300_000, corrupt="images")
    program = [sys.executable, "-c", broken]
    children = [start(f"fetch mnist-sample --mirror {bad.url} --mirror {good.url}", program) for _ in range(5)]
    for child in children:
        errors = child.communicate()[1]
        assert child.returncode == 0, errors
    cli("verify mnist-sample")


@linux
def test_a_read_only_root_works_without_privileges(cli):
    cli("fetch mnist-sample")
    subprocess.run(["chmod", "-R", "a-w", "root"], check=True)
    # Without its capabilities, root is bound by file modes like anyone else.
    drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    if drop and not shutil.which("setpriv"):
        pytest.skip("needs setpriv when run as root")
    for command, code in (("fetch", 0), ("verify", 0), ("stats", 0), ("convert -o root/a.npz", 4)):
        done = subprocess.run([*drop, *MNISTCTL, *command.split(), "mnist-sample"], capture_output=True)
        assert done.returncode == code, done.stderr
    subprocess.run(["chmod", "-R", "u+w", "root"], check=True)


@linux
@pytest.mark.parametrize("output", ["-o a.npz", "-o a.h5", "-f csv -o a", "-f parquet -o a", "-f idx -o a"])
def test_a_failed_write_is_exit_4_and_leaves_nothing(cli, process, output):
    cli("fetch mnist-sample")
    env = {"PYTHONDONTWRITEBYTECODE": "1"}
    result = process(f"convert mnist-sample {output}", code=4, env=env, **limited("RLIMIT_FSIZE", 50_000))
    assert "free some space" in result.err and os.listdir() == ["root"]


@linux
def test_a_full_disk_is_exit_4_and_the_next_run_resumes(serve):
    if subprocess.run(["unshare", "-rm", "mount", "-t", "tmpfs", "none", "."], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    fetch = f"mnistctl fetch mnist-sample --split train --json --mirror {serve(rate=1e6).url}"
    script = (
        f"mkdir root; mount -t tmpfs -o size=120k none root; {fetch}; echo $?; mount -o remount,size=9m root; {fetch}"
    )
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)
    assert done.returncode == 0 and "}\n4\n{" in done.stdout and "No space left" in done.stderr
    assert int(re.search(r'"an earlier run": (\d+)', done.stdout)[1]) > 30_000


def many_members():
    entry = b"PK\1\2" + bytes(42)
    record = b"PK\6\6" + struct.pack("<Q2H2I4Q", 44, 45, 45, 0, 0, 300_000, 300_000, 300_000 * len(entry), 4)
    return b"PK\3\4" + entry * 300_000 + record


def bomb(start):
    return gzip.compress(start) + gzip.compress(bytes(1 << 24)) * 200


PAST_LIMITS = {
    "items of": lambda: bomb(struct.pack(">4I", 0x803, 2, 99_999, 99_999)),
    "4,000,000,000 items": lambda: bomb(struct.pack(">2I", 0x801, 4_000_000_000)),
    "200 dimensions": lambda: struct.pack(">201I", 0x8C8, *[1] * 200),
    "bytes each": lambda: bomb(npy_bytes(X).replace(b"(20, 28, 28), }      ", b"(20, 99999, 99999), }")[:128]),
    "far more than": lambda: bomb(struct.pack(">4I", 0x803, 1, 28, 28)),
    "truncated": lambda: gzip.compress(struct.pack(">4I", 0x803, 99_000_000, 8000, 8000)),
    "too many characters": lambda: gzip.compress(b"0," * (1 << 23)) * 200,
    "too many members": many_members,
}


@linux
@pytest.mark.parametrize("said", PAST_LIMITS)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory(process, said):
    lay(".", {"input": PAST_LIMITS[said]()})
    assert said in process("convert input -o a.npz", code=1, **limited("RLIMIT_DATA", 400 << 20)).err


@pytest.mark.parametrize(
    "command", ["convert --split train -f csv -o -", "convert -f npz -o -", "bundle -o -", "stats", "show -q"]
)
def test_a_closed_pipe_ends_the_command_silently(cli, command):
    cli("fetch mnist-sample")
    child = start(f"{command} mnist-sample")
    child.stdout.close()
    with child.stderr:
        assert (child.stderr.read(), child.wait()) == (b"", 141)


@dev_files
def test_pipes_and_devices_as_source_and_output(process):
    piped = process("convert mnist-sample -f npz -o /dev/stdout").data
    assert process("verify /dev/stdin --json", input=piped).json["ok"]
    process("convert - -f npy -o out", input=piped)
    assert np.load("out/x_test.npy").shape == (200, 28, 28)


@pytest.mark.parametrize("format", ["npz", "hdf5", "csv", "parquet"])
def test_dev_null_takes_a_single_file(process, format):
    process(f"convert mnist-sample --split test --limit 1 -f {format} -o {os.devnull}")
    process(f"convert mnist-sample --split test --no-compress -f {format} -o {os.devnull}")
    assert os.listdir() == ["root"] and not os.path.isfile(os.devnull)


@pytest.mark.parametrize("command", ["bundle -o", "show -o", "stats --plot"])
def test_dev_null_takes_the_files_of_other_commands(cli, command):
    cli(f"{command} {os.devnull} mnist-sample")
    assert set(os.listdir()) <= {"root", "home"} and not os.path.isfile(os.devnull)


@pytest.mark.parametrize("place", ["-"] if WINDOWS else ["-", "/dev/stdout", "/dev/fd/1"])
def test_standard_output_may_be_redirected_to_a_file(process, place):
    convert = f"convert mnist-sample --split test -o {place}"
    for ending in ("-f csv > a.csv", "-f csv >> a.csv", "-f npz >> a.npz"):
        subprocess.run(f"mnistctl {convert} {ending}", shell=True, check=True, capture_output=True)
    assert Path("a.csv").read_bytes() == 2 * process(f"{convert} -f csv").data
    assert Path("a.npz").read_bytes() == process(f"{convert} -f npz").data


def test_a_source_is_not_appended_to(cli):
    cli("convert mnist-sample --split test -o a.csv")
    before = Path("a.csv").read_bytes()
    assert subprocess.run("mnistctl convert a.csv -f csv -o - >> a.csv", shell=True).returncode == 4
    assert Path("a.csv").read_bytes() == before


def interrupted(statement, event, count):
    """The program, set to run a statement the `count`th time that it opens, renames or removes a picture."""
    code = f"""
import itertools, os, signal, sys
seen = itertools.count(1)
def hook(event, arguments):
    if event == {event!r} and str(arguments[0]).endswith(".png") and next(seen) == {count}:
        {statement}
sys.addaudithook(hook)
import mnistctl.__main__"""
    return [sys.executable, "-c", code]


def signalled(number, event, count):
    return interrupted(f"signal.raise_signal({int(number)})", event, count)


def stages():
    return list(Path().rglob(".mnistctl-*"))


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGBREAK" if WINDOWS else "SIGHUP"])
@pytest.mark.parametrize(("event", "survivor"), [("open", "old"), ("os.rename", "new")])
def test_a_signal_never_leaves_half_of_a_tree(cli, name, event, survivor):
    number = getattr(signal, name)
    np.savez("old.npz", x=X, y=np.arange(20) % 2)
    np.savez("new.npz", x=255 - X, y=np.arange(20) % 2)
    for source, folder in (("old", "old"), ("new", "new"), ("old", "out")):
        cli(f"convert {source}.npz -f png -o {folder}")
    child = start("convert new.npz -f png -o out --force", signalled(number, event, 10))
    assert child.communicate() == (b"", b"") and child.returncode == 128 + number
    assert tree("out") == tree(survivor) and not stages()


def test_a_signal_during_the_clearing_up_leaves_nothing(cli):
    cli("fetch mnist-sample")
    lay("out", {"test": "in the way"})
    child = start("convert mnist-sample -f png -o out", signalled(signal.SIGTERM, "os.remove", 10))
    child.communicate()
    assert child.returncode == 143 and not stages()


@pytest.mark.skipif(WINDOWS, reason="needs SIGHUP")
def test_nohup_is_respected():
    child = start("convert mnist-sample -f png -o out", ["nohup", *signalled(signal.SIGHUP, "open", 10)])
    child.communicate()
    assert child.returncode == 0 and len(list(Path("out").rglob("*.png"))) == 1200


def test_a_later_run_removes_what_a_killed_one_left_but_not_what_a_live_one_writes(cli):
    pause = "print(flush=True); sys.stdin.read()"
    live = start("convert mnist-sample -f png -o live", interrupted(pause, "open", 10), stdin=subprocess.PIPE)
    try:
        live.stdout.readline()
        [in_use] = stages()
        start("convert mnist-sample -f png -o out", interrupted("os._exit(9)", "open", 10)).communicate()
        assert len(stages()) == 2
        os.utime(in_use, (0, 0))  # however long it has been running
        cli("convert mnist-sample -o a.npz")
        assert stages() == [in_use]
    finally:
        live.communicate()  # closes its input, so it goes on
    assert live.returncode == 0 and len(list(Path("live").rglob("*.png"))) == 1200 and not stages()


@terminal
def test_a_terminal_gets_progress_and_colour_but_never_binary(serve):
    code, seen = on_terminal(f"fetch mnist-sample --mirror {serve(rate=100_000, ranges='no').url}")
    assert code == 0 and "fetching" in seen and "%" in seen
    for command in ("convert -f npz -o -", "bundle -o -", "show -o -"):
        code, seen = on_terminal(f"{command} mnist-sample")
        assert code == 2 and "terminal" in seen
    colour = re.compile(r"\x1b\[[\d;]*3[0-8][\d;]*m")
    for command in ("verify mnist-sample", "show mnist-sample", "stats mnist-sample", "stats nothing"):
        assert colour.search(on_terminal(command)[1])
        assert not colour.search(on_terminal(command, NO_COLOR="1")[1])
    assert "piped" in on_terminal("stats -")[1]


@terminal
def test_file_names_cannot_control_the_terminal():
    lay("d", {"\x1b]0;x\x07[red]train-images.idx": b""})
    seen = on_terminal("verify d", NO_COLOR="1")[1]
    assert "\x07" not in seen and "[red]" in seen


@pytest.mark.parametrize(("command", "code"), [("stats nothing", 1), ("verify --nope", 2), ("fetch --offline", 3)])
def test_json_stays_json_on_failure(process, command, code):
    report = process(f"{command} --json", code=code).json
    assert report["ok"] is False and report["problems"]


def test_version_help_and_completion(cli, process):
    assert re.fullmatch(r"mnistctl \d+\.\d+\.\d+\r?\n", process("--version").out)
    for command in COMMANDS:
        assert cli(command, "--help").out.splitlines()[-1].strip().startswith(f"mnistctl {command} ")
    env = {"_MNISTCTL_COMPLETE": "bash_complete", "COMP_WORDS": "mnistctl fetch fash", "COMP_CWORD": "2"}
    assert process("", env=env).out.splitlines() == ["plain,fashion-mnist"]


@pytest.mark.parametrize(
    ("module", "command"), [("pyarrow", "convert -f parquet -o a"), ("matplotlib", "stats --plot a.png")]
)
def test_a_missing_extra_gets_one_line(module, command):
    without = [sys.executable, "-c", f"import sys; sys.modules['{module}'] = None; import mnistctl.__main__"]
    child = start(f"{command} mnist-sample -q", without)
    [line] = child.communicate()[1].decode().splitlines()
    assert child.returncode == 2 and f"pip install {module}" in line


@pytest.mark.parametrize("command", ["--help", "fetch mnist-sample", "verify mnist-sample", f"verify {SAMPLE}", "list"])
def test_light_commands_import_nothing_heavy(cli, process, command):
    cli("fetch mnist-sample")
    imported = set(re.findall(r"\| +(\w+)\r?$", process(command, env={"PYTHONPROFILEIMPORTTIME": "1"}).err, re.M))
    assert "click" in imported and not imported & {"numpy", "urllib3", "rich", "tqdm", "filelock", "h5py", "PIL"}


@posix_shell
def test_a_piped_bundle_can_be_imported_twice():
    line = "mnistctl bundle mnist-sample -o - | mnistctl fetch mnist-sample --mirror - --root other"
    assert subprocess.run(["bash", "-eo", "pipefail", "-c", f"{line}\n{line}"], capture_output=True).returncode == 0
