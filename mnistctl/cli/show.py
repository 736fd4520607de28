"""The show command."""

from typing import Any

import click

from . import options
from .console import Console

IN_TERMINAL, ON_SHEET = 4, 32  # images, unless the user chooses


@options.command(
    "show",
    "show fashion-mnist --classes 0,6 --shuffle --limit 32 -o sheet.png",
    options.sources,
    click.option("-o", "--output", type=click.Path(), help="Write a PNG sheet instead."),
    options.force,
    options.split,
    options.preparing("index", "classes"),
    click.option("--shuffle", "--random", is_flag=True, help="Choose at random; --seed gives another choice."),
    options.preparing("seed", "per_class"),
    click.option("--limit", metavar="N", help=f"How many.  [default: {IN_TERMINAL}, or {ON_SHEET} on a sheet]"),
    options.preparing("as_mnist", "resize"),
    options.as_stored,
    options.layout,
    options.fetch_flags,
)
def command(console: Console, sources: tuple[str, ...], splits: list[str], output: str | None, **given: Any) -> None:
    """Draw labelled images in the terminal, or as a PNG sheet.

    SOURCE is as for convert. Its first split is shown, unless --split names another.
    """
    from ..errors import UsageError
    from ..files.output import Output
    from ..ops import show
    from ..ops.convert import open_for
    from ..prepare.recipe import Recipe

    if len(splits) > 1:
        raise UsageError("show draws one split at a time")
    if output and not Output(output).is_stream and not output.lower().endswith(".png"):
        raise UsageError(f"{output}: a sheet is a PNG", "give -o a name that ends in .png")
    if all(given[name] is None for name in ("limit", "index", "per_class")):
        given["limit"] = ON_SHEET if output else IN_TERMINAL
    recipe = Recipe.of(given)
    data = open_for(sources, splits, options.fetching(given), options.reading(given, console), recipe)
    split = next(split for split in data.splits if not splits or split.name in splits)
    pictures = show.choose(data, split, recipe)
    console.note(f"{_describe_choice(len(pictures), split.count, split.name)} in {data.source}")
    if output:
        show.sheet(pictures, Output(output, given["force"], data.paths))
    else:
        from .terminal import draw_pictures

        draw_pictures(pictures)


def _describe_choice(shown: int, total: int, split: str) -> str:
    """Such as "4 of the 1,000 train images". A source without splits has no split to name."""
    image = "image" if split == "data" else f"{split} image"
    if total == 1:
        return f"the only {image}"
    if shown == total:
        return f"all {total:,} {image}s"
    return f"{shown:,} of the {total:,} {image}s"
