"""A question's answers as complete commands: the command that was typed, with each answer's changes."""

import os
import re
import shlex
from collections.abc import Sequence

import click

from .. import redact
from ..errors import Answer
from ..formats import ReadOptions

_FOR_INSPECT = {*ReadOptions._fields} - {"as_stored"}  # the options that still apply when a dataset file is written


def arguments_for(answer: Answer, command: click.Command, typed: Sequence[str]) -> list[str]:
    """The command for one answer. `typed` are the arguments that followed the command's name."""
    values, _, order = command.make_parser(click.Context(command)).parse_args(list(typed))
    sources: list[str] = []
    options = []
    for parameter in dict.fromkeys(order):
        name, value = parameter.name or "", values.get(parameter.name or "")
        given = list(value) if isinstance(value, list | tuple) else [value] if isinstance(value, str) else []
        if isinstance(parameter, click.Argument):
            sources += given
        elif name not in answer.options and (not answer.dataset_file or name in _FOR_INSPECT):
            flag = parameter.opts[0]
            options += [word for own in given for word in (flag, own)] or [flag]
    added = [word for name, value in answer.options.items() for word in (f"--{name.replace('_', '-')}", str(value))]
    sources = [f"./{own}" if own.startswith("-") and own != "-" else own for own in answer.sources or sources]
    if answer.dataset_file:
        words = ["inspect", *sources, *options, "-o", answer.dataset_file]
    else:
        words = [command.name or "", *sources, *added, *options]
    return ["mnistctl", *map(redact.address, words)]


def quoted(arguments: Sequence[str]) -> str:
    """A command as it must be typed in this system's shell."""
    if os.name != "nt":
        return shlex.join(arguments)
    return " ".join(word if re.fullmatch(r"[-\w.:/\\]+", word) else f'"{word}"' for word in arguments)
