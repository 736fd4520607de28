from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from ..errors import DataError, Kind
from . import options
from .console import Cell, Console

if TYPE_CHECKING:
    from ..compare.matching import Match
    from ..data import Array
    from ..ops.stats import SplitStats, Stats
    from ..pixels import Summary

BAR_WIDTH = 32
CUT_OFF = " >>>"  # ends a bar that is longer than it is drawn
TALLEST_BAR = 1.25  # times the second tallest: the background would flatten every other bar
PIXEL_KEYS = ("min", "max", "mean", "std", "unit_mean", "unit_std")
HEADINGS = {"label_column": "Reading the source", "root": "Downloading", "quiet": "Reporting"}


@options.command(
    "stats",
    "stats fashion-mnist --json | jq .splits.train.pixels",
    options.sources,
    options.split,
    click.option("--duplicates", is_flag=True, help="Count repeated images, and leaks: images that two splits share."),
    click.option("--near", is_flag=True, help="As --duplicates, and also count near copies between splits."),
    click.option("--fail-on-leak", is_flag=True, help="As --duplicates, and exit with 1 if there is a leak."),
    click.option("--plot", type=click.Path(), help="Draw the charts to a .png, .svg or .pdf file."),
    options.json,
    options.force,
    options.layout,
    options.as_stored,
    options.fetch_flags,
    headings=HEADINGS,
)
def command(console: Console, sources: tuple[str, ...], splits: list[str], near: bool, **given: Any) -> int:
    """Count labels, measure pixels, and find leaks between splits.

    The mean and the standard deviation use every pixel. Colour images get them for each channel too.
    -v adds histograms. SOURCE is a dataset's name (mnist by default), a dataset file, a folder, files or an archive.
    """
    from ..files.output import Output
    from ..ops.read import read

    if given["plot"]:  # before the reading, so that a missing matplotlib is reported at once
        from ..ops.plot import plot
    data = read(sources, options.fetching(given), options.reading(given, console), splits)
    from ..ops.stats import describe  # after it, so that the source is decompressed while NumPy is imported

    verbose = console.verbosity > 0
    duplicates = given["duplicates"] or given["fail_on_leak"] or near
    stats = describe(data, console, duplicates, near, histograms=verbose or bool(given["plot"]))
    errors = list(_leak_errors(stats)) if given["fail_on_leak"] else []
    output = Output(given["plot"], given["force"], data.paths) if given["plot"] else None
    if output:
        plot(stats, output)
    if not (output and output.is_stdout):
        if console.json:
            console.emit({"ok": not errors, "problems": [error.message for error in errors], **_as_json(stats)})
        else:
            _print(stats, console, verbose)
    console.complain(errors)
    return 1 if errors else 0


def _leak_errors(stats: Stats) -> Iterator[DataError]:
    for leak in stats.leaks or ():
        if leak.count or leak.near:
            message = (
                f"{stats.source}: {leak.count + leak.near:,} of its {leak.a.name} images leaked from {leak.b.name}"
            )
            yield DataError(message, "keep each image in only one split", Kind.MISMATCH)


def _as_json(stats: Stats) -> dict[str, Any]:
    from ..compare.matching import as_json

    splits: dict[str, dict[str, Any]] = {}
    for name, split in stats.splits.items():
        splits[name] = {
            "count": split.items,
            "shape": split.shape,
            "dtype": split.dtype,
            "labels": split.labels,
            "pixels": _pixels_as_json(split.pixels) if split.pixels else None,
        }
        if stats.leaks is not None:
            splits[name]["duplicates"] = split.duplicates
    result: dict[str, Any] = {
        "source": stats.source,
        "dataset": stats.dataset,
        "splits": splits,
        "remarks": stats.remarks,
    }
    if stats.leaks is not None:
        counts = {(leak.a.name, leak.b.name): leak.count for leak in stats.leaks}
        result |= {"overlap": counts.get(("test", "train")), "leaks": as_json(stats.leaks)}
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
    if summary.max_value:
        scales = {" (0-255)": 255 / summary.max_value, " (0-1)": 1 / summary.max_value}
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
    for leak in stats.leaks or ():
        yield from _leak_lines(leak)
    if stats.leaks == []:
        yield "Leaks were not checked, because that needs two splits with images."
    name = "train" if "train" in stats.splits else "data"
    summary = stats.splits[name].pixels if name in stats.splits else None
    if summary and summary.max_value:
        channels = summary.channels or (summary,)
        means = _python_tuple([f"{channel.unit_mean:.4f}" for channel in channels])
        deviations = _python_tuple([f"{channel.unit_std:.4f}" for channel in channels])
        yield f"To standardise by the {name} split:"
        yield f"transforms.Normalize({means}, {deviations})"


def _leak_lines(leak: Match) -> Iterator[str]:
    """The counts for one pair of splits, each with its first example."""
    from ..compare.items import ABSENT

    a, b, near = leak.a.name, leak.b.name, leak.neighbours

    def example(is_meant: Array) -> str:
        index = is_meant.argmax()
        return f" ({a} #{index} is {b} #{leak.identical[index]})" if is_meant.any() else ""

    yield f"Images of {a} that are also in {b}: {leak.count:,}{example(leak.identical != ABSENT)}"
    if leak.other_label:
        yield f"  with a different label there: {leak.other_label:,}{example(leak.has_other_label)}"
    if leak.near:
        closest = near.distances.argmin()
        pair = f"{a} #{near.items[closest]} is like {b} #{near.closest[closest]}"
        yield f"  near copies, in addition: {leak.near:,} ({pair})"
    elif len(near.items):
        yield "  near copies: 0"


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
