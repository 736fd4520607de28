from typing import Any

import click

from . import options
from .console import Console


@options.command(
    "export",
    "export torchvision fashion-mnist -o data",
    click.argument(
        "framework", type=click.Choice(["keras", "torchvision", "mindspore", "paddle"]), metavar="FRAMEWORK"
    ),
    click.argument("dataset", default="mnist", shell_complete=options.complete_dataset),
    click.option("-o", "--output", type=click.Path(), help="A folder to use in place of the framework's own."),
    options.force,
    options.supplying,
    options.json,
)
def command(console: Console, framework: str, dataset: str, output: str | None, force: bool, **given: Any) -> None:
    """Lay a dataset out so that a framework's own loader works offline.

    FRAMEWORK is keras, torchvision, mindspore or paddle. Prints the line of Python that loads the data.
    """
    from .. import catalog
    from ..ops.export import export

    done = export(framework, catalog.get(dataset), output, force, options.supply(given), console)
    if console.json:
        console.emit({"ok": True, "folder": str(done.folder), "files": done.files, "code": done.code})
    else:
        console.note(f"exported {dataset} to {done.folder}; load it with:")
        console.line(done.code)
