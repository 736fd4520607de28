"""Options that several commands share, so that each means the same in all of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import click

from ..errors import UsageError
from . import completion
from .console import Console

if TYPE_CHECKING:
    from ..files.output import Output
    from ..formats import ReadOptions
    from ..ops.fetch import FetchOptions

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
Given = Mapping[str, Any]


def group(*decorators: Decorator) -> Decorator:
    """Several options as one decorator. Help lists them in this order."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


class _Command(click.Command):
    """A command whose help may list its options under headings."""

    def __init__(self, *arguments: Any, headings: Mapping[str, str], **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._headings = headings

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if isinstance(ctx.obj, Console):
            ctx.obj.typed = self, list(args)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        heading = "Options"
        for parameter in self.get_params(ctx):
            heading = self._headings.get(parameter.name or "", heading)
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def _set_verbosity(ctx: click.Context, option: click.Parameter, given: bool) -> None:
    if given and ctx.obj:  # completion has no console
        ctx.obj.verbosity = 1 if option.name == "verbose" else -1


def command(
    name: str, example: str, *decorators: Decorator, headings: Mapping[str, str] | None = None
) -> Callable[[Callable[..., Any]], click.Command]:
    """A command whose function takes the console first, and whose help ends with an example.

    `headings` maps the name of an option to the heading that starts at it in the help.
    """
    flag: dict[str, Any] = {"is_flag": True, "expose_value": False, "callback": _set_verbosity}
    quiet = click.option("-q", "--quiet", help="Print only warnings and errors.", **flag)
    verbose = click.option("-v", "--verbose", help="Print more detail.", **flag)
    add_options = group(*decorators, quiet, verbose, click.pass_obj)
    epilog = f"\b\nExample:\n  mnistctl {example}"
    make_command = click.command(name, cls=_Command, epilog=epilog, headings=headings or {})
    return lambda function: make_command(add_options(function))


def preparing(*names: str) -> Decorator:
    """The named preparation options, or all of them, as `Recipe` declares them. `Recipe.of` parses their values."""
    from ..prepare.recipe import OPTIONS, flag_name

    decorators = []
    for name in names or OPTIONS:
        declared = OPTIONS[name]
        if declared.choices:
            kind: dict[str, Any] = {"type": click.Choice(declared.choices)}
        elif declared.metavar:
            kind = {"metavar": declared.metavar}
        else:
            kind = {"is_flag": True}
        decorators.append(click.option(flag_name(name), help=declared.help, **kind))
    return group(*decorators)


def _splits(ctx: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    from ..layout import SPLITS

    choice = click.Choice(SPLITS)
    return [choice.convert(name, option, ctx) for text in given for name in text.split(",")]


datasets = click.argument("datasets", nargs=-1, metavar="[DATASET]...", shell_complete=completion.dataset)
sources = click.argument("sources", nargs=-1, metavar="[SOURCE]...", shell_complete=completion.dataset)
split = click.option(
    "--split",
    "splits",
    multiple=True,
    metavar="NAME",
    callback=_splits,
    shell_complete=completion.split,
    help="Only train, val, test or data. Can be repeated.",
)
json = click.option("--json", is_flag=True, expose_value=False, help="Report as JSON, failures too.")
force = click.option("--force", is_flag=True, help="Replace a file that has other content.")
root = click.option("--root", type=click.Path(), help="Where datasets are kept.  [env: MNISTCTL_ROOT]")
offline = click.option("--offline", is_flag=True, help="Do not use the network.  [env: MNISTCTL_OFFLINE]")
mirror = group(
    click.option(
        "--mirror",
        multiple=True,
        metavar="WHERE",
        shell_complete=completion.mirror,
        help="cn, global, a mirror's name, a URL, a folder, an archive or -. Can be repeated.  [env: MNISTCTL_MIRROR]",
    ),
    click.option("--mirrors-file", type=click.Path(), help="Replaces mirrors.toml.  [env: MNISTCTL_MIRRORS_FILE]"),
    offline,
    click.option(
        "--timeout",
        type=click.FloatRange(0, 86400, min_open=True),
        metavar="SECONDS",
        help="How long a server may be silent.  [default: 10]",
    ),
)
fetch_flags = group(
    root,
    mirror,
    click.option("--retries", type=click.IntRange(0), metavar="N", help="How often to retry a mirror.  [default: 3]"),
)
layout = group(
    click.option("--label-column", metavar="WHICH", help="In a table: first, last, none, a number or a name."),
    click.option("--image-shape", metavar="HxW", help="The shape of flat images, such as 28x28 or 32x32x3."),
    click.option("--axes", metavar="ORDER", help="The stored order of n, h, w and c, such as nchw or hwn."),
    click.option(
        "--first-column", type=click.IntRange(0, 1), metavar="0|1", help="Whether LIBSVM columns count from 0 or 1."
    ),
    click.option("--encoding", metavar="NAME", help="The encoding of text files, such as utf-16 or gbk."),
)
as_stored = click.option(
    "--as-stored", is_flag=True, help="Keep EMNIST transposed, and keep all of QMNIST's label columns."
)


def output(place: str, force: bool, console: Console) -> Output:
    """Where -o writes."""
    from ..files.output import Output

    destination = Output(place, force)
    if console.json and destination.is_stdout:
        raise UsageError(f"--json and -o {place} would both write to standard output", "leave one out")
    return destination


def _pick(given: Given, names: tuple[str, ...]) -> dict[str, Any]:
    """Those of the named options that were given."""
    return {name: given[name] for name in names if given.get(name) is not None}


def fetching(given: Given) -> FetchOptions:
    """Where datasets are kept and fetched from, by the options in `fetch_flags` and the environment."""
    from ..ops.fetch import FetchOptions

    return FetchOptions.of(**_pick(given, ("root", "mirror", "mirrors_file", "offline", "timeout", "retries")))


def reading(given: Given, console: Console) -> ReadOptions:
    """How to read the sources, by the options in `layout` and `as_stored`."""
    from ..formats import ReadOptions

    return ReadOptions.of(console, **_pick(given, ReadOptions._fields))
