"""Tables of the jobs in `jobs.py`, each run as a whole process, and of opening the data in a running process."""

import gzip
import os
import shutil
import subprocess
from functools import partial

import numpy as np

import mnistctl

from . import jobs, timing

USES = ("First use", "Later uses")
LARGE = "600k"  # a folder of 600,000 augmented images


def shell(command):
    subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL)


def first_use(measure):
    """Measure with no decoded arrays in the root. This leaves them there for the later uses."""
    shutil.rmtree("root/.decoded", ignore_errors=True)
    return measure()


def table(title, chosen, source, options):
    """Run the jobs. A job on a built-in dataset is timed on its first use and on its later uses."""
    chosen = [job for job in chosen if options.only.search(job.name)]
    if not chosen:
        return
    os.environ.update(SOURCE=source, DATA=LARGE if source == LARGE else f"root/{source}")
    is_built_in = source != LARGE and any("SOURCE" in job.ours for job in chosen)
    timing.comparison_heading(title, USES if is_built_in else ["mnistctl"])
    for job in chosen:
        if job.setup:
            shell(job.setup)
        peers = [peer for peer in job.peers if timing.installed(peer.name, peer.modules)]
        later = partial(timing.once, job.ours)
        ours = [partial(first_use, later), later] if is_built_in else [later]
        runs = timing.in_turn([*ours, *(partial(timing.once, peer.command) for peer in peers)], options.seconds)
        theirs = {_named(peer, run, runs[0]): run for peer, run in zip(peers, runs[len(ours) :], strict=True)}
        timing.comparison(job.name, runs[: len(ours)], theirs)
        shutil.rmtree("in", ignore_errors=True)


def _named(peer, run, ours):
    """The peer's name, and how the size of our output differs if both sides compress it."""
    if not (peer.compresses and run.written):
        return peer.name
    return f"{peer.name} (our size: {ours.written / run.written - 1:+.0%})"


def opening(options):
    table(f"Opening {options.on}, as a whole process", jobs.OPENING, options.on, options)

    images, labels = mnistctl.load(options.on, "train")
    np.save("x.npy", images)
    np.save("y.npy", labels)

    def inflate():
        for name, header in (("images-idx3", 16), ("labels-idx1", 8)):
            with gzip.open(f"root/{options.on}/train-{name}-ubyte.gz") as file:
                np.frombuffer(file.read(), "uint8", offset=header)

    peers = {"gzip, NumPy": inflate, "`np.load` of a ready .npy": lambda: (np.load("x.npy"), np.load("y.npy"))}
    timing.comparison_heading(f"Opening {options.on}, in a running process", USES)
    for name, function in (("`load()`", mnistctl.load), ("`Dataset()`", mnistctl.Dataset)):
        later = partial(timing.call, partial(function, options.on, "train"))
        theirs = [partial(timing.call, peer) for peer in peers.values()]
        runs = timing.in_turn([partial(first_use, later), later, *theirs], options.seconds)
        timing.comparison(name, runs[:2], dict(zip(peers, runs[2:], strict=True)))


def writing(options):
    table(f"Converting {options.on}", jobs.WRITING, options.on, options)


def reading(options):
    table(f"Reading other formats of {options.on}", jobs.READING, options.on, options)


def commands(options):
    table(f"Other commands on {options.on}", jobs.COMMANDS, options.on, options)


def growth(options):
    shell(f"mnistctl convert mnist --augment rotate=10,shift=2 --copies 10 -f idx -o {LARGE} -q")
    chosen = [job for job in (*jobs.OPENING, *jobs.WRITING, *jobs.READING, *jobs.COMMANDS) if job.name in jobs.GROWING]
    table("600,000 images", [job._replace(peers=job.peers[:1]) for job in chosen], LARGE, options)
