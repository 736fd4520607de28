"""Fetching MNIST from two loopback mirrors, of which the first may be faulty."""

import hashlib
import shlex
from pathlib import Path

from tests.servers import PAGE, Mirror

from . import timing

LINE = {"rate": 2e6, "latency": 0.1}
FIRST = {
    "healthy": {},
    "silent": {"silent": True},
    "trickling": {"rate": 200},
    "a web page": {"page": PAGE},
    "corrupt bytes": {"corrupt": "ubyte"},
}
ARIA2C = "aria2c -q -x6 -s12 -k1M --timeout=2 --connect-timeout=2 --max-tries=1 --lowest-speed-limit=10K -d out -i list"


def table(root, only):
    manners = {name: manner for name, manner in FIRST.items() if only.search(f"mirror {name}")}
    if manners:
        timing.heading("fetch", "First mirror", "mnistctl", "pooch", "Ratio", "aria2c", "Ratio")
    sums = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted((root / "mnist").glob("*.gz"))}
    for name, manner in manners.items():
        servers = Mirror(root, **LINE | manner), Mirror(root, **LINE)
        first, second = (f"{server.url}mnist/" for server in servers)
        lines = (f"{first}{file}\t{second}{file}\n  checksum=sha-256={digest}\n" for file, digest in sums.items())
        Path("list").write_text("".join(lines))
        pooch = f"import pooch\nfor n, h in {sums}.items(): pooch.retrieve({first!r} + n, h, n, 'out')"
        commands = [f"mnistctl fetch --root out --mirror {first} --mirror {second}", f"python -c {shlex.quote(pooch)}"]
        ours, *rivals = timing.compare([*commands, ARIA2C], limit=25)
        ratios = ["" if run.failure else f"{run.seconds / ours.seconds:.1f}x" for run in rivals]
        cells = [cell for run, ratio in zip(rivals, ratios, strict=True) for cell in (timing.seconds(run), ratio)]
        timing.row(name, timing.seconds(ours), *cells)
        for server in servers:
            server.stop()
