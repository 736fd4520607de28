"""Checking a command's error by its kind and the file that it names, and not by its wording."""

import pytest

from mnistctl.cli import run
from mnistctl.errors import Error


def failure(command, *more, kind, naming):
    """Run a command that must fail, and return its error."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Error) as raised:
        patch.setenv("MNISTCTL_DEBUG", "1")
        run([*command.split(), *map(str, more)])
    assert raised.value.kind == kind and naming in raised.value.message, raised.value
    return raised.value
