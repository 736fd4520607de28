"""Errors, warnings and notes for Python users. They say `scale="unit"` where the command line says `--scale unit`."""

import ast
import functools
import inspect
import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from .. import redact, shell
from ..errors import Answer, Error
from ..events import Events
from ..prepare.recipe import OPTIONS, flag_name

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

PACKAGE = __name__.partition(".")[0]
_FLAGS = {name for name, option in OPTIONS.items() if not (option.metavar or option.choices)}
_FLAGS |= {"as_stored", "offline", "force"}
_NOT_KEYWORDS = ("self", "source", "options")
_TEXT_VALUE = r"\d+x[\dx]+|[nhwc]{3,4}|\w+=[\w=,.:]*\w|\w+\.\w+|first|last|none|gbk|utf-16|cn"
# A whole command for the shell stays as it is. Anywhere else, an option may be followed by its value.
_COMMAND_OR_OPTION = r"(?<!\S)mnistctl [^;\n]*|(?<![^\s(])--([a-z-]+)(?![\w/]|\.\w)(?: ([\w=,.:-]*\w))?"


def in_python_words(text: str) -> str:
    """The text, with the command line's options written as keywords."""
    return re.sub(_COMMAND_OR_OPTION, _as_keyword, text)


def _as_keyword(match: re.Match[str]) -> str:
    if not match[1]:
        return match[0]
    name, word = match[1].replace("-", "_"), match[2] or ""
    choices = OPTIONS[name].choices if name in OPTIONS else ()
    if name in _FLAGS and word != "cannot":  # not in "--one-hot cannot be ..."
        return f"{name}=True {word}".rstrip()
    if re.fullmatch(r"[\d.]+|N", word):
        return f"{name}={word}"
    if word in choices or re.fullmatch(_TEXT_VALUE, word):
        return f'{name}="{word}"'
    return f"{name}= {word}".rstrip()


@contextmanager
def python_errors() -> Iterator[None]:
    """Reword the errors that are raised inside."""
    try:
        yield
    except Error as error:
        error.message, error.hint = in_python_words(error.message), in_python_words(error.hint)
        error.args = (error.message, error.hint, error.kind)
        raise


def with_python_errors(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """`python_errors` around a function. Unlike contextlib's wrapper, this one is skipped when a warning is placed."""

    @functools.wraps(function)
    def wrapper(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        try:
            with python_errors():
                return function(*arguments, **keywords)
        except Error as error:
            name = function.__qualname__.partition(".")[0]
            given = inspect.signature(function).bind(*arguments, **keywords).arguments
            calls = [f"\nIf {answer.meaning}:\n  {_call_for(answer, error, name, given)}" for answer in error.answers]
            error.hint += redact.text("".join(calls))
            raise

    return wrapper


def _call_for(answer: Answer, error: Error, function: str, given: Mapping[str, Any]) -> str:
    """The call that was made, with the changes that one answer needs."""
    sources = list(answer.sources or error.sources)
    if answer.dataset_file or function == "diff":  # diff reads both its sources with the same options
        options = [f"{flag_name(name)}={value}" for name, value in answer.options.items()]
        return shell.command("inspect", *sources, *options, "-o", answer.dataset_file or "dataset.toml")
    keywords = {**given, **given.get("options", {}), **answer.options}
    shown = [f"{name}={_as_code(value)}" for name, value in keywords.items() if name not in _NOT_KEYWORDS]
    return f"{PACKAGE}.{function}({', '.join([repr(sources if len(sources) > 1 else sources[0]), *shown])})"


def _as_code(value: Any) -> str:
    """A value as Python code. The user has to fill in `...` for one that cannot be written down, such as a function."""
    code = repr(os.fspath(value) if isinstance(value, os.PathLike) else value)
    try:
        ast.literal_eval(code)
    except (ValueError, SyntaxError):
        return "..."
    return code


class PythonEvents(Events):
    """Warnings go through `warnings`, and the rest to the package's logger."""

    def warn(self, text: str) -> None:
        warnings.warn(in_python_words(text), stacklevel=_caller_level())

    def note(self, text: str) -> None:
        import logging

        logging.getLogger(PACKAGE).info(in_python_words(text))

    def detail(self, text: str) -> None:
        import logging

        logging.getLogger(PACKAGE).debug(text)


def _caller_level() -> int:
    """The `stacklevel`, for the function that calls this one, of the line that called into the package."""
    frame = inspect.currentframe()
    level = outermost = 0
    while frame:
        if frame.f_globals.get("__name__", "").partition(".")[0] == PACKAGE:
            outermost = level
        frame = frame.f_back
        level += 1
    return outermost + 1
