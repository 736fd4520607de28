"""Statistics as charts: label counts beside the pixel histogram, a row for each split."""

import os
from typing import Any

from ..errors import UsageError, missing_extra
from ..files.output import Output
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
_MOST_NAMED_CLASSES = 20  # more would not fit under the bars
_LONGEST_NAME = 20
_LONGEST_UPRIGHT_NAME = 3  # longer ones are slanted, so as not to touch


def plot(stats: Stats, output: Output) -> None:
    """Draw `stats`, which must have its histograms. The file's name says what kind it is."""
    kind = os.path.splitext(output.place)[1][1:].lower() or "png"
    if kind not in _UNDATED:
        raise UsageError(f"{output.place}: a plot is one of {', '.join(_UNDATED)}")
    width, height = _ROW_INCHES
    with matplotlib.rc_context({"svg.hashsalt": "mnistctl"}):  # or an SVG's identifiers would be random
        figure = Figure(figsize=(width, height * len(stats.splits)), layout="constrained")
        rows = figure.subplots(len(stats.splits), 2, squeeze=False)
        for (name, split), (left, right) in zip(stats.splits.items(), rows, strict=True):
            _draw_labels(left, name, split, stats.class_names)
            _draw_pixels(right, name, split)
        with output.stream() as stream:
            figure.savefig(stream, format=kind, metadata=_UNDATED[kind])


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
