"""Options that several commands share, so that each means the same in all of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import click

from .console import Console

if TYPE_CHECKING:
    from ..formats import ReadOptions
    from ..ops.fetch import FetchOptions
    from ..ops.recipe import Recipe

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
Given = Mapping[str, Any]


def group(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def command(name: str, example: str, *decorators: Decorator) -> Callable[[Callable[..., Any]], click.Command]:
    """A command whose function takes the console first, and whose help ends with an example."""

    def louder(ctx: click.Context, option: click.Parameter, given: bool) -> None:
        if given:
            ctx.obj.verbosity = 1 if option.name == "verbose" else -1

    flag: dict[str, Any] = {"is_flag": True, "expose_value": False, "callback": louder}
    volume = (
        click.option("-q", "--quiet", help="Say only warnings and errors.", **flag),
        click.option("-v", "--verbose", help="Say more.", **flag),
    )
    decorate = group(*decorators, *volume, click.pass_obj)
    return lambda function: click.command(name, epilog=f"\b\nExample:\n  mnistctl {example}")(decorate(function))


def complete_dataset(ctx: click.Context, option: click.Parameter, typed: str) -> list[str]:
    from .. import catalog

    return [dataset.name for dataset in catalog.listed() if dataset.name.startswith(typed)]


def _complete_source(ctx: click.Context, option: click.Parameter, typed: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    return complete_dataset(ctx, option, typed) or [CompletionItem(typed, type="file")]


def integers(ctx: click.Context, option: click.Parameter, text: str | None) -> list[int] | None:
    from ..ops import recipe

    return None if text is None else recipe.integers(text, option.opts[0])


def _splits(ctx: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    from ..data import SPLITS

    choice = click.Choice(SPLITS)
    return [choice.convert(name, option, ctx) for text in given for name in text.split(",")]


datasets = click.argument("datasets", nargs=-1, metavar="[DATASET]...", shell_complete=complete_dataset)
sources = click.argument("sources", nargs=-1, metavar="[SOURCE]...", shell_complete=_complete_source)
split = click.option(
    "--split", "splits", multiple=True, metavar="NAME", callback=_splits, help="Only train, val, test or data; repeats."
)
json = click.option("--json", is_flag=True, expose_value=False, help="Report as JSON, failures too.")
force = click.option("--force", is_flag=True, help="Replace a file that has other content.")
root = click.option("--root", type=click.Path(), help="Where datasets are kept.  [env: MNISTCTL_ROOT]")
offline = click.option("--offline", is_flag=True, help="Open no socket.  [env: MNISTCTL_OFFLINE]")
mirror = group(
    click.option(
        "--mirror",
        multiple=True,
        metavar="WHERE",
        help="cn, global, a mirror's name, a URL, a folder, an archive or -; repeats.  [env: MNISTCTL_MIRROR]",
    ),
    click.option("--mirrors-file", type=click.Path(), help="Replaces mirrors.toml.  [env: MNISTCTL_MIRRORS_FILE]"),
    offline,
    click.option(
        "--timeout",
        type=click.FloatRange(0, 86400, min_open=True),
        metavar="SECONDS",
        help="Silence before a request fails.  [default: 10]",
    ),
)
supplying = group(
    root,
    mirror,
    click.option("--retries", type=click.IntRange(0), metavar="N", help="Further tries of a mirror.  [default: 3]"),
)
layout = group(
    click.option("--label-column", metavar="WHICH", help="In a table: first, last, none, a number or a name."),
    click.option("--image-shape", metavar="HxW", help="The shape of flat images, such as 28x28 or 32x32x3."),
    click.option("--axes", metavar="ORDER", help="The stored order of n, h, w and c, such as nchw or hwn."),
    click.option("--encoding", metavar="NAME", help="Of text files, such as utf-16 or gbk."),
)
as_stored = click.option("--as-stored", is_flag=True, help="Leave EMNIST transposed and QMNIST's labels a table.")
classes = click.option("--classes", metavar="0,1", callback=integers, help="Only these labels; never renumbered.")
seed = click.option("--seed", type=int, default=0, metavar="N", help="For all that is random.  [default: 0]")


def _pick(given: Given, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: given[name] for name in names if given.get(name) is not None}


def supply(given: Given) -> FetchOptions:
    from ..ops.fetch import FetchOptions

    return FetchOptions.of(**_pick(given, ("root", "mirror", "mirrors_file", "offline", "timeout", "retries")))


def reading(given: Given, console: Console) -> ReadOptions:
    from ..formats import ReadOptions

    return ReadOptions.of(console, **_pick(given, ReadOptions._fields))


def recipe(given: Given) -> Recipe:
    from ..ops.recipe import Recipe

    return Recipe(**_pick(given, Recipe._fields))
