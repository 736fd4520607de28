"""The show command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from . import options
from .console import Console

if TYPE_CHECKING:
    from ..data import Array
    from ..files.output import Output
    from ..ops.show import Caption

IN_TERMINAL, IN_FILE = 4, 32  # how many images are shown by default


@options.command(
    "show",
    "show fashion-mnist --classes 0,6 --shuffle --limit 32 -o grid.png",
    options.sources,
    click.option("-o", "--output", type=click.Path(), help="Write the images to this PNG file, as a grid."),
    click.option("--limit", metavar="N", help=f"How many images.  [default: {IN_TERMINAL}, or {IN_FILE} with -o]"),
    options.split,
    options.preparing("index", "classes"),
    click.option("--shuffle", "--random", is_flag=True, help="Choose the images at random. --seed changes the choice."),
    options.preparing("seed", "per_class", "augment", "copies", "as_mnist", "resize"),
    options.force,
    options.json,
    options.as_stored,
    options.layout,
    options.fetch_flags,
)
def command(console: Console, sources: tuple[str, ...], splits: list[str], output: str | None, **given: Any) -> None:
    """Draw labelled images in the terminal, or in a PNG file.

    SOURCE is a dataset's name, a file or a folder. Its first split is shown, unless --split names another.
    """
    from ..errors import UsageError
    from ..files.output import Output
    from ..ops import show
    from ..ops.convert import open_for
    from ..prepare.recipe import Recipe

    if len(splits) > 1:
        raise UsageError("show draws one split at a time", "give --split one name")
    if output and not options.output(output, False, console).is_stream and not output.lower().endswith(".png"):
        raise UsageError(f"{output}: show writes only PNG files", "give -o a name that ends in .png")
    if all(given[name] is None for name in ("limit", "index", "per_class")):
        given["limit"] = IN_FILE if output else IN_TERMINAL
    recipe = Recipe.of(given)
    data = open_for(sources, splits, options.fetching(given), options.reading(given, console), recipe)
    split = next(split for split in data.splits if not splits or split.name in splits)
    images, captions = show.choose(data, split, recipe, console)

    summary = (
        f"{_describe_choice(len({caption.item for caption in captions}), split.count, split.name)} in {data.source}"
    )
    if output:
        destination = Output(output, given["force"], data.paths)
        _write_grid(images, captions, destination)
        summary = summary if destination.is_stdout else f"wrote {output}: {summary}"
    if console.json:
        items = [{"index": index, "label": label, "class_name": name or None} for index, label, name in captions]
        console.emit({"ok": True, "source": data.source, "split": split.name, "output": output, "images": items})
        return
    console.note(summary)
    if not output:
        from .terminal import draw_images

        draw_images(images, [f"{caption.numbers} {caption.class_name}" for caption in captions])


def _write_grid(images: Array, captions: list[Caption], output: Output) -> None:
    from ..ops.grid import grid_png

    png = grid_png(images, [caption.numbers for caption in captions], [caption.class_name for caption in captions])
    with output.stream() as stream:
        stream.write(png)


def _describe_choice(shown: int, total: int, split: str) -> str:
    """Such as "4 of the 1,000 train images". A source without splits has no split to name."""
    image = "image" if split == "data" else f"{split} image"
    if total == 1:
        return f"the only {image}"
    if shown == total:
        return f"all {total:,} {image}s"
    return f"{shown:,} of the {total:,} {image}s"
