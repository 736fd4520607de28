from typing import Any

import click

from . import options
from .console import Console


@options.command(
    "show",
    "show fashion-mnist --classes 0,6 --shuffle --limit 32 -o sheet.png",
    options.sources,
    click.option("-o", "--output", type=click.Path(), help="Write a PNG sheet instead."),
    options.force,
    options.split,
    click.option("--index", metavar="0,5-7", callback=options.integers, help="These items, counted from 0."),
    options.classes,
    click.option("--shuffle", "--random", is_flag=True, help="Choose at random; --seed gives another choice."),
    options.seed,
    click.option("--limit", type=int, metavar="N", help="How many.  [default: 4, or 32 on a sheet]"),
    options.as_stored,
    options.layout,
    options.supplying,
)
def command(console: Console, sources: tuple[str, ...], splits: list[str], output: str | None, **given: Any) -> None:
    """Draw labelled images in the terminal, or as a PNG sheet.

    SOURCE is as for convert. Its first split is shown, unless --split names another.
    """
    from ..errors import UsageError
    from ..files.output import Output
    from ..ops import show
    from ..ops.read import read

    if len(splits) > 1:
        raise UsageError("show draws one split at a time")
    if output and output != "-" and not output.lower().endswith(".png"):
        raise UsageError(f"{output}: a sheet is a PNG", "give -o a name that ends in .png")
    if given["limit"] is None and not given["index"]:
        given["limit"] = 32 if output else 4
    recipe = options.recipe(given)
    recipe.check()
    data = read(sources, options.supply(given), options.reading(given, console), splits)
    pictures = show.choose(data, recipe, given["index"])
    console.note(f"{len(pictures):,} of the {data.splits[0].count:,} {data.splits[0].name} images in {data.source}")
    if output:
        show.sheet(pictures, Output(output, given["force"], data.paths))
    else:
        from .terminal import draw_pictures

        draw_pictures(pictures)
