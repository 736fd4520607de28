"""`mnistctl bundle`."""

from typing import Any

import click

from .. import shell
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
    options.json,
)
def command(console: Console, datasets: tuple[str, ...], splits: list[str], output: str, **given: Any) -> None:
    """Pack datasets into one tar file, for a machine with no network.

    The file holds the datasets, their checksums, and each licence and credit. The same datasets always
    give the same bytes. On the other machine, run: mnistctl fetch DATASET --mirror FILE
    """
    from .. import catalog
    from ..errors import UsageError
    from ..ops.bundle import bundle

    if output.lower().endswith((".gz", ".tgz", ".xz", ".zip")):
        raise UsageError(f"{output}: a bundle is an uncompressed tar file", "end -o in .tar")
    chosen = [catalog.get(name) for name in datasets or [catalog.DEFAULT]]
    destination = options.output(output, given["force"], console)
    sums = bundle(chosen, splits, options.fetching(given), destination, console)

    split_options = [word for split in splits for word in ("--split", split)]
    arguments = [dataset.argument for dataset in chosen]
    to_import = ["mnistctl", "fetch", *arguments, *split_options, "--mirror", output, "--offline"]
    if console.json:
        files = [{"path": name, "sha256": sha256} for name, sha256 in sums.items()]
        console.emit({"ok": True, "output": output, "files": files, "import": to_import})
    elif not destination.is_stream:
        console.note(f"wrote {output}; import it with: {shell.command(*to_import[1:])}")
