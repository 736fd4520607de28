"""Charts: the statistics of each split for `stats`, and the closest pairs of images for `diff`."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .. import pixels
from ..compare.items import Items
from ..errors import UsageError, missing_extra
from ..files.output import Output
from .diff import Diff, Side
from .stats import SplitStats, Stats

try:
    import matplotlib
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ImportError:
    raise missing_extra("matplotlib", "plot") from None

# Each kind of file, with the metadata that keeps it from carrying the time at which it was made.
_UNDATED = {"png": {}, "jpg": None, "jpeg": None, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_ROW_INCHES = (11, 3.4)
_PAIR_INCHES = (3.6, 2.3)
_MOST_PAIRS, _PAIRS_IN_A_ROW = 12, 3
_MOST_NAMED_CLASSES = 20  # more would not fit under the bars
_LONGEST_NAME = 20
_LONGEST_UPRIGHT_NAME = 3  # longer ones are slanted, so as not to touch


@contextmanager
def _figure(output: Output, width: float, height: float) -> Iterator[Figure]:
    """A figure to draw on, which is then saved. The file's extension chooses its format."""
    kind = os.path.splitext(output.place)[1][1:].lower() or "png"
    if kind not in _UNDATED:
        raise UsageError(f"{output.place}: a plot cannot be saved as .{kind}", f"use one of: {', '.join(_UNDATED)}")
    with matplotlib.rc_context({"svg.hashsalt": "mnistctl"}):  # or an SVG's identifiers would be random
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        with output.stream() as stream:
            figure.savefig(stream, format=kind, metadata=_UNDATED[kind])


def plot(stats: Stats, output: Output) -> None:
    """Draw a row for each split: its label counts and its pixel histogram. `stats` must have the histograms."""
    width, height = _ROW_INCHES
    with _figure(output, width, height * len(stats.splits)) as figure:
        rows = figure.subplots(len(stats.splits), 2, squeeze=False)
        for (name, split), (left, right) in zip(stats.splits.items(), rows, strict=True):
            _draw_labels(left, name, split, stats.class_names)
            _draw_pixels(right, name, split)


def plot_pairs(result: Diff, output: Output) -> None:
    """Draw the closest pairs of images that are not identical. `result` must come from a search for near copies."""
    found = [
        (match, place)
        for match in result.matches
        for place in np.argsort(match.neighbours.distances, kind="stable")[:_MOST_PAIRS]
    ]
    pairs = sorted(found, key=lambda pair: pair[0].neighbours.distances[pair[1]])[:_MOST_PAIRS]
    rows = max(1, math.ceil(len(pairs) / _PAIRS_IN_A_ROW))
    width, height = _PAIR_INCHES
    with _figure(output, width * _PAIRS_IN_A_ROW, height * rows) as figure:
        if not pairs:
            figure.suptitle("No pairs to draw: the images are identical, or differ in size")
        cells = figure.subfigures(rows, _PAIRS_IN_A_ROW, squeeze=False).flat
        for (match, place), cell in zip(pairs, cells, strict=False):
            near = match.neighbours
            verdict = "near copy" if near.is_near[place] else "not a near copy"
            cell.suptitle(f"{verdict}, distance {near.distances[place]:,.0f}")
            left, right = cell.subplots(1, 2)
            _draw_image(left, "A", result.a, match.a, near.items[place])
            _draw_image(right, "B", result.b, match.b, near.closest[place])


def _draw_image(axes: Axes, letter: str, side: Side, items: Items, index: int) -> None:
    assert items.pixels is not None
    shape = items.shape if len(items.shape) > 1 else (1, *items.shape)
    axes.imshow(pixels.displayable(items.pixels[index].reshape(1, *shape))[0], interpolation="nearest")
    title = f"{letter}: {items.name} #{index}"
    if items.labels is not None:
        label = int(items.labels[index])
        title += f", label {_tick(label, side.class_names.get(label, ''))}"
    axes.set_title(title, fontsize="small", parse_math=False)
    axes.set_axis_off()


def _draw_labels(axes: Axes, name: str, split: SplitStats, class_names: dict[int, str]) -> None:
    counts = split.labels or {}
    axes.bar(list(counts), list(counts.values()))
    axes.set(title=f"{name}: {split.items:,} items", xlabel="class", ylabel="items")
    if len(counts) > _MOST_NAMED_CLASSES:
        return
    ticks = [_tick(label, class_names.get(label, "")) for label in counts]
    slant: dict[str, Any] = {}
    if any(len(tick) > _LONGEST_UPRIGHT_NAME for tick in ticks):
        slant = {"rotation": 35, "ha": "right"}
    axes.set_xticks(list(counts), ticks, parse_math=False, **slant)


def _tick(label: int, name: str) -> str:
    """A class's name if it can be drawn, or else its number.

    The default font has no Japanese or Kannada. A control character would make an SVG invalid, and
    reach the terminal in matplotlib's warning about it.
    """
    if name and name.isascii() and name.isprintable():
        return name[:_LONGEST_NAME]
    return str(label)


def _draw_pixels(axes: Axes, name: str, split: SplitStats) -> None:
    if not split.pixels:
        return
    lows, _, counts = zip(*split.histogram, strict=True)
    axes.bar(lows, counts, 0.9 * (lows[1] - lows[0]), align="edge", log=True, color="C1")
    title = f"{name}: mean {split.pixels.mean:.4g}, std {split.pixels.std:.4g}"
    axes.set(title=title, xlabel="pixel value", ylabel="pixels")
