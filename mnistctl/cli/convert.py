"""`mnistctl convert`."""

from typing import Any

import click

from ..prepare.recipe import OPTIONS, Recipe
from . import completion, options
from .console import Console

COMMON = ("limit", "val", "shuffle", "resize", "scale", "shape")  # the preparation options that the help lists first

# The option that each section of the help starts at.
HEADINGS = {
    "output": "Common options",
    "no_compress": "Output",
    "index": "Choosing items",
    "as_mnist": "Changing images",
    **dict.fromkeys(("mean", "dtype"), "Scale and types"),
    "as_stored": "Reading the source",
    "root": "Downloading",
    "quiet": "Messages",
}


@options.command(
    "convert",
    "convert mnist --scale unit --shape chw --val 0.1 -o mnist.npz",
    options.sources,
    click.option("-o", "--output", required=True, type=click.Path(), help="A file, a folder, or - for a pipe."),
    click.option(
        "-f",
        "--format",
        metavar="NAME",
        shell_complete=completion.format,
        help="npz, hdf5, npy, csv, idx, parquet or png.  [default: from -o]",
    ),
    options.split,
    options.preparing(*COMMON),
    options.force,
    options.json,
    click.option("--no-compress", is_flag=True, help="Write npz, hdf5 or idx uncompressed."),
    click.option("--no-header", is_flag=True, help="Write csv with no header line."),
    options.preparing(*(name for name in OPTIONS if name not in COMMON)),
    options.as_stored,
    options.layout,
    options.fetch_flags,
    headings=HEADINGS,
)
def command(console: Console, sources: tuple[str, ...], splits: list[str], output: str, **given: Any) -> None:
    """Write data in another format, prepared for training if asked.

    SOURCE is a dataset's name, a dataset file, a folder, files, an archive, or - for a pipe. The default
    is mnist. A dataset that is not stored yet is downloaded first.
    """
    from ..formats import WriteOptions
    from ..ops.convert import choose_format, convert

    destination = options.output(output, given["force"], console)
    name = choose_format(output, given["format"])
    writing = WriteOptions(name, destination, compress=not given["no_compress"], header=not given["no_header"])
    prepared = convert(
        sources, splits, options.fetching(given), options.reading(given, console), Recipe.of(given), writing
    )
    data, standardisation = prepared.data, prepared.standardisation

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
