"""fetch and bundle, against loopback mirrors that are faulty, fast or unequal."""

import hashlib
import random
import shlex
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from tests.servers import PAGE, Mirror

from . import timing

# aria2c limits its connections by host name, whatever the port, so each mirror needs an address of its own.
HOSTS = ("127.0.0.1", "127.0.0.2", "127.0.0.3", "127.0.0.4")
ARIA2C = "aria2c -q -x6 -k1M --timeout=2 --connect-timeout=2 --max-tries=1 --lowest-speed-limit=10K -d out -i list"


def table(root, only):
    faulty_first_mirror(root, only)
    if only.search("mirror nginx"):
        unthrottled_nginx(root)
    unequal_mirrors(only)
    if only.search("mirror bundle"):
        bundle(root)


def checksums(folder):
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(folder.glob("*.gz"))}


def write_aria2c_list(folder_urls, sums):
    """Give aria2c every mirror and the checksum of each file, so that it does the same job."""
    with open("list", "w") as listing:
        for name, digest in sums.items():
            print("\t".join(url + name for url in folder_urls), file=listing)
            print(f"  checksum=sha-256={digest}", file=listing)


def beside(ours, rival):
    """The cells for a rival: its time, and how many times as long as ours that is."""
    failed = ours.failure or rival.failure
    return timing.seconds(rival), "" if failed else f"{rival.seconds / ours.seconds:.2f}x"


# MNIST from two mirrors, of which the first may be faulty

LINE = {"rate": 2e6, "latency": 0.1}
FIRST = {
    "healthy": {},
    "silent": {"silent": True},
    "trickling": {"rate": 200},
    "a web page": {"page": PAGE},
    "corrupt bytes": {"corrupt": "ubyte"},
}


def faulty_first_mirror(root, only):
    manners = {name: manner for name, manner in FIRST.items() if only.search(f"mirror {name}")}
    if manners:
        timing.heading("fetch", "First mirror", "mnistctl", "pooch", "Ratio", "aria2c", "Ratio")
    sums = checksums(root / "mnist")
    for name, manner in manners.items():
        servers = Mirror(root, host=HOSTS[0], **LINE | manner), Mirror(root, host=HOSTS[1], **LINE)
        first, second = (f"{server.url}mnist/" for server in servers)
        write_aria2c_list([first, second], sums)
        pooch = f"import pooch\nfor n, h in {sums}.items(): pooch.retrieve({first!r} + n, h, n, 'out')"
        fetch = f"mnistctl fetch --root out --mirror {first} --mirror {second}"
        # pooch knows one address and one connection, so its time hardly varies, and one run will do.
        pooch_run = timing.once(f"python -c {shlex.quote(pooch)}", limit=10)
        ours, aria2c = timing.compare([fetch, f"{ARIA2C} -s12"], limit=25)
        timing.row(name, timing.seconds(ours), *beside(ours, pooch_run), *beside(ours, aria2c))
        for server in servers:
            server.stop()


# Fashion-MNIST from a server that is never the bottleneck

NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{ access_log off; sendfile on; server {{ listen 127.0.0.1:{port}; root "{root}"; }}
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t; }}"""


@contextmanager
def nginx(root):
    """Serve a folder, and give its URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    Path("nginx.conf").write_text(NGINX.format(port=port, root=root))
    with subprocess.Popen(["nginx", "-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            while server.poll() is None and not is_listening(port):
                time.sleep(0.01)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def unthrottled_nginx(root):
    timing.heading("fetch from nginx", "Dataset", "mnistctl", "aria2c, tuned", "Ratio", "aria2c, plain", "Ratio")
    with nginx(root) as url:
        write_aria2c_list([f"{url}fashion-mnist/"], checksums(root / "fashion-mnist"))
        fetch = f"mnistctl fetch fashion-mnist --root out --mirror {url}"
        ours, tuned, plain = timing.compare([fetch, f"{ARIA2C} -s12", "aria2c -q -d out -i list"], limit=25)
    timing.row("fashion-mnist", timing.seconds(ours), *beside(ours, tuned), *beside(ours, plain))


# One large file from four mirrors, of which one stalls half-way

LARGE_BYTES = 170_000_000  # about CIFAR-10's archive
RATES = (4e6, 2e6, 1e6, 0.5e6)  # bytes a second on each connection
CONNECTIONS = 6  # to each mirror, for both programs
HALF_WAY = LARGE_BYTES / 2 / (CONNECTIONS * sum(RATES))  # seconds, with every connection in use
STALLING = {"the fastest": 0, "the second": 1, "the third": 2}


def unequal_mirrors(only):
    cases = {name: index for name, index in STALLING.items() if only.search(f"mirror large, {name} stalls")}
    if not cases:
        return
    timing.heading("fetch 170 MB from four mirrors", "Stalls", "mnistctl", "aria2c", "Ratio", "The lines' limit")
    data = random.Random(0).randbytes(LARGE_BYTES)
    digest = hashlib.sha256(data).hexdigest()
    pin = f'"large.bin" = {{ size = {LARGE_BYTES}, sha256 = "{digest}" }}'
    Path("large.toml").write_text(f'[train]\nimages = "large.bin"\n[files]\n{pin}\n')

    for name, stalling in cases.items():
        # The mirrors' rates set these times, so one run of each will do.
        with four_mirrors(data, stalling) as urls:
            mirrors = " ".join(f"--mirror {url}" for url in urls)
            ours = timing.once(f"mnistctl fetch large.toml --root out {mirrors}", limit=30)
        with four_mirrors(data, stalling) as urls:
            write_aria2c_list(urls, {"large.bin": digest})
            aria2c = timing.once(f"{ARIA2C} -s{CONNECTIONS * len(RATES)}", limit=30)
        limit = HALF_WAY + LARGE_BYTES / 2 / (CONNECTIONS * (sum(RATES) - RATES[stalling]))
        timing.row(name, timing.seconds(ours), *beside(ours, aria2c), f"{limit:.2f} s")


@contextmanager
def four_mirrors(data, stalling):
    """New servers for each run, since one that has stalled stays so. Gives their URLs."""
    files = {"/large/large.bin": data}
    servers = [Mirror(files, host=host, rate=rate, latency=0.05) for host, rate in zip(HOSTS, RATES, strict=True)]
    servers[stalling].manner.stall_at = HALF_WAY
    yield [f"{server.url}large/" for server in servers]
    for server in servers:
        server.stop()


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
