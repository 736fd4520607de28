from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from . import options
from .console import Cell, Console

if TYPE_CHECKING:
    from ..ops.stats import SplitStats, Stats

BAR = 32


@options.command(
    "stats",
    "stats fashion-mnist --json | jq .splits.train.pixels",
    options.sources,
    options.split,
    click.option("--duplicates", is_flag=True, help="Count repeats, and test images that are also in train."),
    click.option("--plot", type=click.Path(), help="Draw the charts to a .png, .svg or .pdf file."),
    options.force,
    options.as_stored,
    options.layout,
    options.supplying,
    options.json,
)
def command(console: Console, sources: tuple[str, ...], splits: list[str], duplicates: bool, **given: Any) -> None:
    """Count the labels and measure the pixels.

    Means and deviations are exact, over every pixel. SOURCE is as for convert.
    """
    from ..ops.read import read

    if given["plot"]:
        from ..files.output import Output
        from ..ops.plot import plot
    data = read(sources, options.supply(given), options.reading(given, console), splits)
    from ..ops.stats import describe

    stats = describe(data, duplicates, console)
    if given["plot"]:
        plot(stats, Output(given["plot"], given["force"], data.paths))
    if given["plot"] == "-":
        return
    if console.json:
        console.emit(_as_json(stats, duplicates))
    else:
        _as_text(stats, console)


def _as_json(stats: Stats, duplicates: bool) -> dict[str, Any]:
    splits = {}
    for name, split in stats.splits.items():
        pixels = None
        if summary := split.pixels:
            pixels = {key: getattr(summary, key) for key in ("min", "max", "mean", "std", "unit_mean", "unit_std")}
        splits[name] = {
            "count": split.count,
            "shape": split.shape,
            "dtype": split.dtype,
            "labels": split.labels,
            "pixels": pixels,
        } | ({"duplicates": split.duplicates} if duplicates else {})
    result = {"source": stats.source, "dataset": stats.dataset, "splits": splits, "remarks": stats.remarks}
    return result | ({"overlap": stats.overlap} if duplicates else {})


def _as_text(stats: Stats, console: Console) -> None:
    console.line(f"{stats.dataset}, from {stats.source}" if stats.dataset else stats.source)
    for name, split in stats.splits.items():
        form = f" of {'x'.join(map(str, split.shape))} {split.dtype}" if split.shape else ""
        repeats = "" if split.duplicates is None else f", {split.duplicates:,} of them repeats"
        console.line()
        console.line(f"{name}: {split.count:,} {'images' if split.shape else 'labels'}{form}{repeats}")
        if split.labels:
            _labels(split.labels, stats.class_names, console)
        _pixels(split, console)
    training = stats.splits.get("train") or stats.splits.get("data")
    closing = list(stats.remarks)
    if stats.overlap is not None:
        closing.append(f"{stats.overlap:,} test images are also in train.")
    if training and (summary := training.pixels) and summary.white:
        closing.append(f"transforms.Normalize(({summary.unit_mean:.4f},), ({summary.unit_std:.4f},))")
    for line in [""] * bool(closing) + closing:
        console.line(line)


def _bars(values: Sequence[float]) -> list[Cell]:
    mark = "█" if sys.stdout.isatty() and sys.stdout.encoding.lower() == "utf-8" else "#"
    return [(mark * round(BAR * value / (max(values) or 1)), "cyan") for value in values]


def _labels(counts: dict[int, int], class_names: dict[int, str], console: Console) -> None:
    named = any(name != str(label) for label, name in class_names.items())
    rows = [
        [str(label), *[class_names.get(label, "")] * named, f"{count:,}", bar]
        for (label, count), bar in zip(counts.items(), _bars(list(counts.values())), strict=True)
    ]
    console.line()
    console.table([">label", *["class"] * named, ">count", ""], rows)


def _pixels(split: SplitStats, console: Console) -> None:
    if not (summary := split.pixels):
        return
    counts = [count for _, _, count in split.histogram]
    # The background would flatten every other bar, so its own is cut off.
    bars = _bars([min(count, 1.25 * sorted(counts)[-2] or count) for count in counts])
    rows: list[list[Cell]] = [
        [f"{low:.3g} to {high:.3g}", f"{count / sum(counts):.1%}", bar]
        for (low, high, count), bar in zip(split.histogram, bars, strict=True)
    ]
    if max(counts) > 1.25 * sorted(counts)[-2] > 0:
        tallest = rows[counts.index(max(counts))]
        tallest[2] = (tallest[2][0][:-4] + " >>>", "cyan")
    console.line()
    console.table([">pixels", ">share", ""], rows)
    values = (summary.min, summary.max, summary.mean, summary.std)
    scales = {"0-255": 255 / summary.white, "0-1": 1 / summary.white} if summary.white else {"as stored": 1}
    console.line()
    console.table(
        [">scale", ">min", ">max", ">mean", ">std"],
        [[scale, *(f"{value * factor:.6g}" for value in values)] for scale, factor in scales.items()],
    )
