"""fetch and bundle, against loopback mirrors that are faulty, fast or unequal.

Set BASELINE to a git revision to time that version of mnistctl in the same run.
"""

import hashlib
import os
import random
import shlex
import socket
import statistics
import subprocess
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.servers import PAGE, Mirror

from . import timing

BASELINE = os.environ.get("BASELINE")
PROJECT = Path(__file__).resolve().parent.parent
# aria2c limits its connections by host name, whatever the port, so each mirror needs an address of its own.
HOSTS = ("127.0.0.1", "127.0.0.2", "127.0.0.3", "127.0.0.4")
CONNECTIONS = 6  # to each mirror, for both programs
ARIA2C = "aria2c -q -x6 -k1M --timeout=2 --connect-timeout=2 --max-tries=1 --lowest-speed-limit=10K -d out -i list"


class Job(NamedTuple):
    dataset: str
    sums: dict  # the SHA-256 of each file
    size: int


def table(root, only):
    mnist, fashion = built_in(root, "mnist"), built_in(root, "fashion-mnist")
    cases = {
        **{name: (mnist, partial(two_mirrors, root, manner), 5) for name, manner in FIRST.items()},
        "one distant mirror": (mnist, partial(distant_mirror, root), 3),
        "nginx": (fashion, partial(nginx, root), 15),
    }
    stalls = {name: index for name, index in STALLING.items() if only.search(f"mirror {name}")}
    if stalls:
        large, data = large_file()
        cases |= {name: (large, partial(four_mirrors, data, index), 1) for name, index in stalls.items()}
    cases = {name: case for name, case in cases.items() if only.search(f"mirror {name}")}
    if cases:
        compare_fetches(cases)
    if only.search("mirror pooch"):
        beside_pooch(root, mnist)
    if only.search("mirror bundle"):
        bundle(root)


def built_in(root, name):
    files = {path.name: path.read_bytes() for path in sorted((root / name).glob("*.gz"))}
    sums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    return Job(name, sums, sum(map(len, files.values())))


# The programs. Each function returns the command that does a job with these mirrors.


def mnistctl(job, urls):
    return f"mnistctl fetch {job.dataset} --root out " + " ".join(f"--mirror {url}" for url in urls)


def baseline(job, urls):
    return f"PYTHONPATH=baseline {mnistctl(job, urls)}"


def aria2c(job, urls):
    """aria2c gets every mirror and the hash of each file, so that it does the same job."""
    with open("list", "w") as listing:
        for name, digest in job.sums.items():
            print("\t".join(url + name for url in urls), file=listing)
            print(f"  checksum=sha-256={digest}", file=listing)
    return f"{ARIA2C} -s{CONNECTIONS * len(urls)}"


def pooch(job, urls):
    """pooch takes only one address."""
    script = f"import pooch\nfor n, h in {job.sums}.items(): pooch.retrieve({urls[0]!r} + n, h, n, 'out')"
    return f"python -c {shlex.quote(script)}"


# Timing


def compare_fetches(cases):
    rivals = {"aria2c": aria2c}
    if BASELINE:
        os.mkdir("baseline")
        archive = subprocess.check_output(["git", "-C", PROJECT, "archive", BASELINE])
        subprocess.run(["tar", "-xC", "baseline"], input=archive, check=True)
        rivals[BASELINE] = baseline
    for program in (mnistctl, baseline):  # compile the modules before anything is timed
        with serving([Mirror(PROJECT / "mnistctl/catalog/sample")], "mnist-sample") as (urls, _):
            timing.once(program(Job("mnist-sample", {}, 0), urls), limit=30)

    heads = [head for name in rivals for head in (name, "Extra bytes", "Ratio")]
    timing.heading("fetch", "Mirrors", "mnistctl", "Extra bytes", *heads)
    for name, (job, mirrors, rounds) in cases.items():
        (ours, extra), *others = race([mnistctl, *rivals.values()], job, mirrors, rounds)
        cells = [cell for run, their_extra in others for cell in (timing.seconds(run), their_extra, ratio(run, ours))]
        timing.row(name, timing.seconds(ours), extra, *cells)


def race(programs, job, mirrors, rounds):
    """Each program's median run, and the median of the extra bytes that the mirrors sent. Each run has new servers."""
    runs, sent = {program: [] for program in programs}, {program: [] for program in programs}
    for _ in range(rounds):
        for program in programs:
            if any(run.failure or run.seconds > 5 for run in runs[program]):
                continue  # timeouts set such a time, so it hardly varies
            with mirrors() as (urls, count_sent):
                runs[program].append(timing.once(program(job, urls), limit=30))
                sent[program].append(count_sent())
    results = []
    for program, own in runs.items():
        run = own[-1]._replace(seconds=statistics.median(run.seconds for run in own))
        results.append((run, "" if run.failure else f"{statistics.median(sent[program]) / job.size - 1:.1%}"))
    return results


def ratio(rival, ours):
    return "" if ours.failure or rival.failure else f"{rival.seconds / ours.seconds:.2f}x"


def beside_pooch(root, job):
    timing.heading("fetch beside pooch", "Mirrors", "mnistctl", "pooch", "Ratio")
    (ours, _), (theirs, _) = race([mnistctl, pooch], job, partial(two_mirrors, root, {}), 3)
    timing.row("healthy", timing.seconds(ours), timing.seconds(theirs), ratio(theirs, ours))


# The mirrors. Each context gives their URLs, and a function that counts the bytes that they have sent.


@contextmanager
def serving(servers, dataset):
    yield [f"{server.url}{dataset}/" for server in servers], lambda: sum(server.sent for server in servers)
    for server in servers:
        server.stop()


LINE = {"rate": 2e6, "latency": 0.1}
FIRST = {
    "healthy": {},
    "first is silent": {"silent": True},
    "first trickles": {"rate": 200},
    "first sends a web page": {"page": PAGE},
    "first sends corrupt bytes": {"corrupt": "ubyte"},
}


def two_mirrors(root, first):
    return serving([Mirror(root, host=HOSTS[0], **LINE | first), Mirror(root, host=HOSTS[1], **LINE)], "mnist")


def distant_mirror(root):
    return serving([Mirror(root, **LINE | {"latency": 0.5})], "mnist")


NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{ log_format sizes $body_bytes_sent; access_log sent sizes; sendfile on;
  server {{ listen 127.0.0.1:{port}; root "{root}"; }}
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t; }}"""


@contextmanager
def nginx(root):
    """A server that is never the bottleneck."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    Path("nginx.conf").write_text(NGINX.format(port=port, root=root))
    Path("sent").write_text("")
    with subprocess.Popen(["nginx", "-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            while server.poll() is None and not is_listening(port):
                time.sleep(0.01)
            yield [f"http://127.0.0.1:{port}/fashion-mnist/"], lambda: sum(map(int, Path("sent").read_text().split()))
        finally:
            server.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


LARGE_BYTES = 170_000_000  # about CIFAR-10's archive
RATES = (4e6, 2e6, 1e6, 0.5e6)  # bytes a second on each connection
HALF_WAY = LARGE_BYTES / 2 / (CONNECTIONS * sum(RATES))  # seconds, with every connection in use
STALLING = {"large, the fastest stalls": 0, "large, the second stalls": 1, "large, the third stalls": 2}


def large_file():
    """A job with one large file, and that file's bytes."""
    data = random.Random(0).randbytes(LARGE_BYTES)
    digest = hashlib.sha256(data).hexdigest()
    pin = f'"large.bin" = {{ size = {LARGE_BYTES}, sha256 = "{digest}" }}'
    Path("large.toml").write_text(f'[train]\nimages = "large.bin"\n[files]\n{pin}\n')
    return Job("large.toml", {"large.bin": digest}, LARGE_BYTES), data


def four_mirrors(data, stalling):
    files = {"/large/large.bin": data}
    servers = [Mirror(files, host=host, rate=rate, latency=0.05) for host, rate in zip(HOSTS, RATES, strict=True)]
    servers[stalling].manner.stall_at = HALF_WAY
    return serving(servers, "large")


# bundle, beside the least that a Python command could do for the same result

FLOOR = """
import click, hashlib, os, sys, tarfile
with tarfile.open("out/a.tar", "w", copybufsize=1 << 20) as tar:
    for entry in os.scandir(sys.argv[1]):
        with open(entry, "rb") as stream:
            hashlib.file_digest(stream, "sha256")
        tar.add(entry.path, entry.name)
"""


def bundle(root):
    timing.heading("bundle", "Dataset", "mnistctl", "A bare script with click", "mnistctl / script")
    Path("floor.py").write_text(FLOOR)
    for name in ("mnist", "fashion-mnist"):
        command = f"mnistctl bundle {name} --offline --root {shlex.quote(str(root))} -o out/a.tar"
        ours, floor = timing.compare([command, f"python floor.py {shlex.quote(str(root / name))}"])
        timing.row(name, timing.seconds(ours), timing.seconds(floor), f"{ours.seconds / floor.seconds:.2f}")
