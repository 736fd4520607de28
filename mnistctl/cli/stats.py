from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from . import options
from .console import Cell, Console

if TYPE_CHECKING:
    from ..ops.stats import SplitStats, Stats
    from ..pixels import Summary

BAR_WIDTH = 32
CUT_OFF = " >>>"  # ends a bar that is longer than it is drawn
TALLEST_BAR = 1.25  # times the second tallest: the background would flatten every other bar
PIXEL_KEYS = ("min", "max", "mean", "std", "unit_mean", "unit_std")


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
    options.fetch_flags,
    options.json,
)
def command(console: Console, sources: tuple[str, ...], splits: list[str], duplicates: bool, **given: Any) -> None:
    """Count the labels and measure the pixels.

    Means and deviations are exact, over every pixel, and for each channel of colour images.
    -v adds histograms. SOURCE is as for convert.
    """
    from ..ops.read import read

    if given["plot"]:  # before the reading, so that a missing matplotlib is reported at once
        from ..files.output import Output
        from ..ops.plot import plot
    data = read(sources, options.fetching(given), options.reading(given, console), splits)
    from ..ops.stats import describe  # after it, so that the source inflates while NumPy is imported

    verbose = console.verbosity > 0
    stats = describe(data, console, duplicates, histograms=verbose or bool(given["plot"]))
    if given["plot"]:
        output = Output(given["plot"], given["force"], data.paths)
        plot(stats, output)
        if output.is_stdout:
            return
    if console.json:
        console.emit(_as_json(stats, duplicates))
    else:
        _print(stats, console, verbose)


def _as_json(stats: Stats, duplicates: bool) -> dict[str, Any]:
    splits: dict[str, dict[str, Any]] = {}
    for name, split in stats.splits.items():
        splits[name] = {
            "count": split.items,
            "shape": split.shape,
            "dtype": split.dtype,
            "labels": split.labels,
            "pixels": _pixels_as_json(split.pixels) if split.pixels else None,
        }
        if duplicates:
            splits[name]["duplicates"] = split.duplicates
    result: dict[str, Any] = {
        "source": stats.source,
        "dataset": stats.dataset,
        "splits": splits,
        "remarks": stats.remarks,
    }
    if duplicates:
        result["overlap"] = stats.overlap
    return result


def _pixels_as_json(summary: Summary) -> dict[str, Any]:
    result = {key: getattr(summary, key) for key in PIXEL_KEYS}
    if summary.channels:
        result["channels"] = [_pixels_as_json(channel) for channel in summary.channels]
    return result


def _print(stats: Stats, console: Console, histograms: bool) -> None:
    console.line(f"{stats.dataset}, from {stats.source}" if stats.dataset else stats.source)
    if histograms:
        for name, split in stats.splits.items():
            _print_histograms(name, split, stats.class_names, console)
    console.table(["", *(f">{name}" for name in stats.splits)], _table(stats))
    if closing := list(_closing_lines(stats)):
        console.line()
        for line in closing:
            console.line(line)


def _table(stats: Stats) -> list[list[Cell]]:
    """A column for each split, and a row for each figure that any of them has."""
    splits = stats.splits.values()
    rows = _side_by_side([dict(_size_figures(split)) for split in splits])
    for label in sorted({label for split in splits for label in split.labels or ()}):
        counts = ["" if split.labels is None else f"{split.labels.get(label, 0):,}" for split in splits]
        rows.append([(f"class {_class_name(label, stats.class_names)}", "cyan"), *counts])
    return rows + _side_by_side([dict(_pixel_figures(split.pixels)) if split.pixels else {} for split in splits])


def _side_by_side(columns: Sequence[dict[str, str]]) -> list[list[Cell]]:
    titles = dict.fromkeys(title for column in columns for title in column)
    return [[title, *(column.get(title, "") for column in columns)] for title in titles]


def _size_figures(split: SplitStats) -> Iterator[tuple[str, str]]:
    yield "items", f"{split.items:,}"
    if split.duplicates is not None:
        yield "repeats", f"{split.duplicates:,}"
    if split.shape:
        yield "image", f"{'x'.join(map(str, split.shape))} {split.dtype}"


def _pixel_figures(summary: Summary) -> Iterator[tuple[str, str]]:
    yield "pixel range", f"{summary.min:.6g} to {summary.max:.6g}"
    scales = {"": 1.0}
    if summary.white:
        scales = {" (0-255)": 255 / summary.white, " (0-1)": 1 / summary.white}
    for scale, factor in scales.items():
        yield f"mean{scale}", f"{summary.mean * factor:.6g}"
        yield f"std{scale}", f"{summary.std * factor:.6g}"
    scale, factor = scales.popitem()  # channels are given on the last scale only
    for number, channel in enumerate(summary.channels):
        yield f"channel {number} mean{scale}", f"{channel.mean * factor:.6g}"
        yield f"channel {number} std{scale}", f"{channel.std * factor:.6g}"


def _class_name(label: int, class_names: dict[int, str]) -> str:
    """The label, and its name if that says more."""
    name = class_names.get(label, "")
    if name in ("", str(label)):
        return str(label)
    return f"{label} {name}"


def _closing_lines(stats: Stats) -> Iterator[str]:
    yield from stats.remarks
    if stats.overlap is not None:
        yield f"{stats.overlap:,} test images are also in train."
    name = "train" if "train" in stats.splits else "data"
    summary = stats.splits[name].pixels if name in stats.splits else None
    if summary and summary.white:
        channels = summary.channels or (summary,)
        means = _python_tuple([f"{channel.unit_mean:.4f}" for channel in channels])
        deviations = _python_tuple([f"{channel.unit_std:.4f}" for channel in channels])
        yield f"To standardise by the {name} split:"
        yield f"transforms.Normalize({means}, {deviations})"


def _python_tuple(items: Sequence[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def _print_histograms(name: str, split: SplitStats, class_names: dict[int, str], console: Console) -> None:
    if split.labels:
        tallest = max(split.labels.values())
        rows = [
            [_class_name(label, class_names), f"{count:,}", _bar(count, tallest)]
            for label, count in split.labels.items()
        ]
        console.table([f"{name} class", ">count", ""], rows)
        console.line()
    if split.histogram:
        sizes = sorted(size for _, _, size in split.histogram)
        tallest_drawn = min(sizes[-1], TALLEST_BAR * sizes[-2]) or sizes[-1]
        rows = [
            [f"{low:.3g} to {high:.3g}", f"{size / sum(sizes):.1%}", _bar(size, tallest_drawn)]
            for low, high, size in split.histogram
        ]
        console.table([f">{name} pixels", ">share", ""], rows)
        console.line()


def _bar(value: float, tallest: float) -> Cell:
    mark = "█" if sys.stdout.isatty() and sys.stdout.encoding.lower() == "utf-8" else "#"
    if value > tallest:
        return mark * (BAR_WIDTH - len(CUT_OFF)) + CUT_OFF, "cyan"
    return mark * round(BAR_WIDTH * value / tallest), "cyan"
