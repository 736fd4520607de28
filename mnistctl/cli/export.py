"""`mnistctl export`."""

import os
from typing import Any

import click

from ..export import Exported, export, framework_named
from . import completion, options
from .console import Console


@options.command(
    "export",
    "export torchvision mnist fashion-mnist -o data",
    click.argument("framework", shell_complete=completion.framework),
    options.datasets,
    click.option("-o", "--output", type=click.Path(), help="Write to this folder, not to the framework's own."),
    options.force,
    options.fetch_flags,
    options.json,
)
def command(
    console: Console, framework: str, datasets: tuple[str, ...], output: str | None, force: bool, **given: Any
) -> None:
    """Put datasets where a framework's loader finds them offline.

    FRAMEWORK is keras (or tensorflow), torchvision (or pytorch, torch), sklearn, huggingface, tfds,
    medmnist, mindspore or paddle. Prints the line of Python that loads each dataset.
    """
    from .. import catalog
    from ..ops.fetch import distinct

    framework = framework_named(framework)
    chosen = distinct(map(catalog.get, datasets or [catalog.DEFAULT]))
    exports = export(framework, chosen, output, force, options.fetching(given), console)
    if console.json:
        each = [{"dataset": exported.dataset, **_as_json([exported])} for exported in exports]
        console.emit({"ok": True, **_as_json(exports), "exports": each})
        return
    for exported in exports:
        console.note(f"exported {exported.dataset} to {exported.folder}; load it with:")
        console.line(exported.code)


def _as_json(exports: list[Exported]) -> dict[str, Any]:
    return {
        "folder": os.path.commonpath([exported.folder for exported in exports]) or os.curdir,
        "files": [str(path) for exported in exports for path in exported.files],
        "code": "\n".join(exported.code for exported in exports),
    }
