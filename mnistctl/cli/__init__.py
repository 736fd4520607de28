"""The command line: the only code that imports click, rich or tqdm.

Command modules import their operations inside the function, so that each command pays only for
what it uses and `--help` for nothing.
"""

import errno
import gc
import importlib
import os
import signal
import sys
from contextlib import suppress
from typing import Any, NoReturn

import click

from .. import __version__, shell, threads
from ..errors import DataError, Error, LocalError, UsageError
from .console import WINDOWS, Console

# In the order that --help lists them. Each is a module of this package that defines `command`.
COMMANDS = (
    "fetch",
    "verify",
    "convert",
    "stats",
    "diff",
    "show",
    "inspect",
    "list",
    "mirrors",
    "export",
    "bundle",
    "pin",
    "remove",
)
# What other tools call these commands.
_OTHER_WORDS = {
    "download": "fetch",
    "get": "fetch",
    "check": "verify",
    "compare": "diff",
    "view": "show",
    "info": "inspect",
    "ls": "list",
    "rm": "remove",
    "delete": "remove",
}
INTERRUPTED, PIPE_CLOSED = 130, 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[Any, Any, list[str]]:
        word, *rest = args
        if word in COMMANDS or word.startswith("-") or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        if word == "help":
            return self.resolve_command(ctx, [*rest[:1], "--help"])
        from difflib import get_close_matches

        meant = {name: name for name in COMMANDS} | _OTHER_WORDS
        close = get_close_matches(word.lower(), meant, n=1)
        hint = f"run: {shell.command(meant[close[0]], *rest)}" if close else "see: mnistctl --help"
        raise UsageError(f"there is no command called {word}", hint)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="\b\nExample:\n  mnistctl convert mnist -o mnist.npz",
)
@click.version_option(__version__, message="mnistctl %(version)s")
def cli() -> None:
    """Fetch, verify, convert and describe MNIST and its relatives."""


def run(arguments: list[str]) -> int:
    """The error boundary: every way that a command can end becomes a message and an exit code."""
    console = Console(json="--json" in arguments)
    try:
        code = _invoke(_expanded(arguments) if WINDOWS else arguments, console)
        sys.stdout.flush()
        return code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return UsageError.exit_code
    except SystemExit as error:
        return int(error.code or 0)
    except KeyboardInterrupt:
        console.close_bar()
        return INTERRUPTED
    except Exception as error:
        if _is_closed_pipe(error):
            return PIPE_CLOSED
        if os.environ.get("MNISTCTL_DEBUG"):
            raise
        return console.fail(_translated(error))


def _expanded(arguments: list[str]) -> list[str]:
    """The arguments with `~` and wildcards expanded, which the shells of Windows leave to the program."""
    from glob import glob

    expanded = []
    for argument in arguments:
        if argument == "~" or argument.startswith(("~/", "~\\")):  # `~old.npz` is an ordinary name there
            argument = os.path.expanduser(argument)
        has_wildcard = "*" in argument or "?" in argument
        pattern = argument.replace("[", "[[]")  # brackets are no wildcard there, as in `copy[1].npz`
        matches = sorted(glob(pattern)) if has_wildcard else []
        expanded += matches or [argument]
    return expanded


def _invoke(arguments: list[str], console: Console) -> int:
    # Not `cli.main`, which turns Ctrl-C and a closed pipe into exit 1.
    if instruction := os.environ.get("_MNISTCTL_COMPLETE"):
        from click.shell_completion import shell_complete

        return shell_complete(cli, {}, "mnistctl", "_MNISTCTL_COMPLETE", instruction)
    try:
        with cli.make_context("mnistctl", arguments, obj=console) as ctx:
            return int(cli.invoke(ctx) or 0)
    except click.exceptions.Exit as done:
        return done.exit_code


def _is_closed_pipe(error: Exception) -> bool:
    """Whether the reader of our output has gone. Windows calls that an invalid argument, and names no file."""
    if WINDOWS and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


def _translated(error: Exception) -> Error:
    """Any exception as one of ours, with a message, a hint and an exit code."""
    if isinstance(error, Error):
        return error
    if isinstance(error, click.UsageError):
        command = error.ctx.command_path if error.ctx else "mnistctl"
        return UsageError(error.format_message(), f"see: {command} --help")
    if isinstance(error, MemoryError):
        return LocalError("out of memory", "take fewer items with --limit or --split, or leave out --shuffle")
    if isinstance(error, OSError):
        path = f"{error.filename}: " if error.filename else ""
        hint = f"{_cure_for(error)}, or choose another place with --root or -o"
        return LocalError(f"{path}{error.strerror or error}", hint)
    return DataError(f"internal error: {error!r}", "this is a bug; MNISTCTL_DEBUG=1 shows where")


def _cure_for(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "free some space"
    if WINDOWS and isinstance(error, PermissionError):  # an open file cannot be replaced or removed there
        return "close the file if another program has it open, check that it is not read-only"
    return "check the path and its permissions"


def _unwind_on_signals() -> None:
    """Make `kill` and a closed terminal raise, as Ctrl-C does, so that unfinished output is removed."""
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)  # no system has all three
        if number and signal.getsignal(number) != signal.SIG_IGN:  # as nohup leaves SIGHUP
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def _prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # the shell closed it
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        # What the stream's encoding lacks is written as in Python, so printed code still names the right path.
        getattr(sys, name).reconfigure(errors="backslashreplace")


def main() -> NoReturn:
    # Start-up and shut-down take as long as the work. These two lines and os._exit trim them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a thread a core, for nothing
    gc.set_threshold(200_000)  # imports make many objects and no garbage

    _unwind_on_signals()
    _prepare_streams()
    with threads.quick_switching():
        code = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(code)
