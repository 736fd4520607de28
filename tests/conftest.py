import json
import os
import runpy
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from helpers import SAMPLE
from hypothesis import HealthCheck, settings
from servers import Mirror

from mnistctl.cli import run

GUARD = Path(__file__).parent / "guard"
runpy.run_path(str(GUARD / "sitecustomize.py"))
PIPE_ENCODING = "mbcs" if os.name == "nt" else "utf-8"
FULL = os.environ.get("MNISTCTL_TEST_DATA")
FULL = FULL and Path(FULL).resolve()

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, suppress_health_check=HealthCheck)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own folder, home and root, and its child processes have the socket guard."""
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_CA_BUNDLE")) or name.startswith(
            ("MNISTCTL", "KERAS", "XDG", "SSL_", "HF_", "TFDS_", "SCIKIT_LEARN_")
        ):
            monkeypatch.delenv(name)
    for name in ("NO_COLOR", "NETRC", "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("USERPROFILE", str(tmp_path / "home"))
    monkeypatch.setenv("MNISTCTL_ROOT", str(tmp_path / "root"))
    monkeypatch.setenv("PYTHONPATH", str(GUARD))
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])


@dataclass
class Result:
    code: int
    data: bytes
    err: str

    @property
    def out(self):
        return self.data.decode()

    @property
    def json(self):
        return json.loads(self.data)

    def expect(self, code):
        assert "internal error" not in self.err and "Traceback" not in self.err, self.err
        assert self.code == code, self.err
        return self


def words(command, more):
    return [*command.split(), *map(str, more)]


@pytest.fixture
def cli(capfdbinary):
    """Run a command in this process, and check its exit code."""

    def call(command, *more, code=0):
        capfdbinary.readouterr()
        found = run(words(command, more))
        out, err = capfdbinary.readouterr()
        return Result(found, out, err.decode()).expect(code)

    return call


@pytest.fixture
def process():
    """Run a command as a process of its own, and check its exit code."""

    def call(command, *more, code=0, env=None, input=b"", **options):
        arguments = [sys.executable, "-m", "mnistctl", *words(command, more)]
        environment = os.environ | (env or {})
        done = subprocess.run(arguments, capture_output=True, env=environment, input=input, timeout=120, **options)
        return Result(done.returncode, done.stdout, done.stderr.decode(PIPE_ENCODING)).expect(code)

    return call


@pytest.fixture
def converted(cli):
    """The arrays that a convert command writes to an npz."""

    def call(command, *more):
        cli(f"convert -o out.npz --force {command}", *more)
        with np.load("out.npz") as arrays:
            return dict(arrays)

    return call


@pytest.fixture
def serve():
    started = []

    def start(files=SAMPLE.parent, *more, kind=Mirror, **manner):
        started.append(kind(files, *more, **manner))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def full():
    if not FULL:
        pytest.skip("MNISTCTL_TEST_DATA does not name a root with the full datasets")
    return FULL
