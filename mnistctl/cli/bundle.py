"""`mnistctl bundle`."""

from typing import Any

import click

from . import options
from .console import Console


@options.command(
    "bundle",
    "bundle mnist kmnist -o data.tar",
    options.datasets,
    click.option("-o", "--output", required=True, type=click.Path(), help="A .tar file, or - for a pipe."),
    options.force,
    options.split,
    options.fetch_flags,
)
def command(console: Console, datasets: tuple[str, ...], splits: list[str], output: str, **given: Any) -> None:
    """Pack datasets into one reproducible tar, for an air gap.

    It holds a root, its checksums, and each licence and credit. Import it with fetch --mirror FILE.
    """
    from .. import catalog
    from ..errors import UsageError
    from ..files.output import Output
    from ..ops.bundle import bundle

    if output.lower().endswith((".gz", ".tgz", ".xz", ".zip")):
        raise UsageError(f"{output}: a bundle is a plain tar of files that are compressed already", "end -o in .tar")
    chosen = [catalog.get(name) for name in datasets or [catalog.DEFAULT]]
    destination = Output(output, given["force"])
    bundle(chosen, splits, options.fetching(given), destination, console)
    if not destination.is_stream:
        words = [dataset.argument for dataset in chosen] + [f"--split {split}" for split in splits]
        console.note(f"wrote {output}; import it with: mnistctl fetch {' '.join(words)} --mirror {output} --offline")
