"""What the tests of downloads share."""

import math
import socket
from pathlib import Path

from helpers import tree

from mnistctl import catalog
from mnistctl.catalog.mirrors import Mirror, Origin
from mnistctl.download import Destination
from mnistctl.download.engine import Download
from mnistctl.events import Events

FETCH = "fetch mnist-sample --json"


def mirrors(*servers):
    return [word for server in servers for word in ("--mirror", getattr(server, "url", server))]


def stored():
    return tree("root/mnist-sample")


def closed_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{probe.getsockname()[1]}/"


def download(*servers, files=None, timeout=30, retries=0, time_limit=math.inf, events=None):
    """Download into `root` without the command line, and return the outcome, in which each fault has a kind."""
    files = files or catalog.get("mnist-sample").files
    urls = [getattr(server, "url", server) for server in servers]
    chosen = [Mirror(url, Origin.OPTION, {files[0].dataset: url}) for url in urls]
    destination = Destination(Path("root"), events or Events())
    Download(chosen, files, destination, timeout, retries).run(time_limit)
    return destination.outcome


def fault_kinds(outcome):
    return {fault.kind for fault in outcome.faults.values()}
