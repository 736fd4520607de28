"""A question's answers as complete commands: the command that was typed, with each answer's changes."""

from collections.abc import Sequence

import click

from .. import redact
from ..errors import Answer, Error
from ..formats import ReadOptions
from ..prepare.recipe import flag_name

_FOR_INSPECT = {*ReadOptions._fields} - {"as_stored"}  # the options that still apply when a dataset file is written


def commands(error: Error, command: click.Command, typed: Sequence[str]) -> list[list[str]]:
    """The arguments of the command for each answer. `typed` are the arguments that followed the command's name."""
    values, _, order = command.make_parser(click.Context(command)).parse_args(list(typed))
    options: dict[str, list[str]] = {}
    for option in (own for own in order if isinstance(own, click.Option) and own.name):
        value = values[option.name or ""]
        given = value if isinstance(value, list) else [value] if isinstance(value, str) else []
        options[option.name or ""] = [word for own in given for word in (option.opts[0], own)] or [option.opts[0]]
    # A command such as diff reads two sources with the same options, so an answer for one goes in a dataset file.
    name = command.name if "sources" in values else None
    answers = error.answers if error.sources else ()
    return [["mnistctl", *map(redact.address, _arguments(name, error.sources, own, options))] for own in answers]


def _arguments(command: str | None, asked: Sequence[str], answer: Answer, options: dict[str, list[str]]) -> list[str]:
    given = answer.sources or asked
    sources = [f"./{own}" if own.startswith("-") and own != "-" else own for own in given]
    added = {name: [flag_name(name), str(value)] for name, value in answer.options.items()}
    kept = {name: words for name, words in options.items() if name not in added}
    if answer.dataset_file or not command:
        command = "inspect"
        kept = {name: words for name, words in kept.items() if name in _FOR_INSPECT}
        kept["output"] = ["-o", answer.dataset_file or "dataset.toml"]
    return [command, *sources, *(word for words in (added | kept).values() for word in words)]
