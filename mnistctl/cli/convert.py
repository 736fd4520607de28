"""The convert command."""

from typing import Any

import click

from . import options
from .console import Console

# The option that each section of the help starts at.
HEADINGS = {
    "output": "Output",
    "splits": "Choosing items",
    "as_mnist": "Changing images",
    "scale": "Scale, shape and types",
    "as_stored": "Reading the source",
    "root": "Downloading",
    "json": "Reporting",
}


@options.command(
    "convert",
    "convert mnist --scale unit --shape chw --val 0.1 -o mnist.npz",
    options.sources,
    click.option("-o", "--output", required=True, type=click.Path(), help="A file, a folder, or - for a pipe."),
    click.option("-f", "--format", metavar="NAME", help="npz, hdf5, npy, csv, idx, parquet or png; else as -o ends."),
    click.option("--no-compress", is_flag=True, help="For npz, hdf5 and idx."),
    click.option("--no-header", is_flag=True, help="For csv."),
    options.force,
    options.split,
    options.preparing(),
    options.as_stored,
    options.layout,
    options.fetch_flags,
    options.json,
    headings=HEADINGS,
)
def command(console: Console, sources: tuple[str, ...], splits: list[str], output: str, **given: Any) -> None:
    """Write data in another format, prepared for training if asked.

    SOURCE is a dataset's name (mnist by default; fetched if missing), a dataset file, a folder, files,
    an archive, or -. The steps of preparation run in the order that their options are listed in.
    """
    from ..errors import UsageError
    from ..files.output import Output
    from ..formats import WriteOptions
    from ..ops.convert import choose_format, convert
    from ..prepare.recipe import Recipe

    destination = Output(output, given["force"])
    if console.json and destination.is_stdout:
        raise UsageError(f"--json and -o {output} would both write to standard output", "leave one out")
    name = choose_format(output, given["format"])
    writing = WriteOptions(name, destination, compress=not given["no_compress"], header=not given["no_header"])
    data, standardisation = convert(
        sources, splits, options.fetching(given), options.reading(given, console), Recipe.of(given), writing
    )

    if console.json:
        result = {
            "ok": True,
            "source": data.source,
            "output": output,
            "format": name,
            "arrays": {key: {"shape": rows.shape, "dtype": rows.dtype} for key, rows in data.arrays()},
            "standardised": standardisation._asdict() if standardisation else None,
        }
        console.emit(result)
    elif not destination.is_stdout:
        counts = ", ".join(f"{split.count:,} {split.name}" for split in data.splits)
        console.note(f"wrote {output} ({counts}) from {data.source}")
