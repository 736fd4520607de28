from typing import Any

import click

from . import options
from .console import Console

preparing = options.group(
    options.classes,
    click.option("--shuffle", is_flag=True, help="Reorder, the same way on every machine."),
    options.seed,
    click.option("--val", type=float, metavar="N", help="Move the last N items, or a fraction, of train to val."),
    click.option("--limit", type=int, metavar="N", help="Keep the first N items of each split."),
    click.option(
        "--augment", metavar="SETTINGS", help="Vary training images: rotate=10,shift=2,noise=0.1,elastic=34:4"
    ),
    click.option("--copies", type=int, metavar="N", help="Variants that replace each image.  [default: 1]"),
    click.option(
        "--scale",
        type=click.Choice(["unit", "standard", "byte"]),
        help="To 0-1, standardised by the training items, or back to 0-255.",
    ),
    click.option(
        "--shape", type=click.Choice(["flat", "chw", "hwc"]), help="(N, 784), (N, 1, 28, 28), (N, 28, 28, 1)."
    ),
    click.option("--dtype", metavar="TYPE", help="Of the pixels; float32 if scaled, else as they are."),
    click.option("--label-dtype", metavar="TYPE", help="Of the labels, such as int64."),
    click.option("--one-hot", is_flag=True, help="Column k is label k."),
)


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
    preparing,
    options.as_stored,
    options.layout,
    options.supplying,
    options.json,
)
def command(console: Console, sources: tuple[str, ...], splits: list[str], output: str, **given: Any) -> None:
    """Write data in another format, prepared for training if asked.

    SOURCE is a dataset's name (mnist by default; fetched if missing), a folder, files, an archive,
    or -. The steps run in this order: classes, shuffle, val, limit, augment, scale, shape.
    """
    from ..errors import UsageError
    from ..files.output import Output
    from ..formats import WriteOptions
    from ..ops.convert import choose_format, convert

    if console.json and output == "-":
        raise UsageError("--json and -o - would both write to standard output", "leave one out")
    name = choose_format(output, given["format"])
    writing = WriteOptions(name, Output(output, given["force"]), not given["no_compress"], not given["no_header"])
    supply, reading = options.supply(given), options.reading(given, console)
    data = convert(sources, splits, supply, reading, options.recipe(given), writing)
    arrays = {key: {"shape": rows.shape, "dtype": rows.dtype} for key, rows in data.arrays()}
    if console.json:
        applied = data.standardised and dict(zip(("mean", "std"), data.standardised, strict=True))
        result = {"source": data.source, "output": output, "format": name, "arrays": arrays, "standardised": applied}
        console.emit({"ok": True, **result})
    elif output != "-":
        counts = ", ".join(f"{split.count:,} {split.name}" for split in data.splits)
        console.note(f"wrote {output} ({counts}) from {data.source}")
