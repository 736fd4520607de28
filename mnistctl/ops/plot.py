"""Statistics as charts: label counts beside the pixel histogram, a row for each split."""

import os

from ..errors import UsageError, missing_extra
from ..files.output import Output
from .stats import Stats

try:
    import matplotlib
    from matplotlib.figure import Figure
except ImportError:
    raise missing_extra("matplotlib", "plot") from None

# Without these, each file would carry the time at which it was made.
_UNDATED = {"png": {}, "jpg": None, "jpeg": None, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def plot(stats: Stats, output: Output) -> None:
    kind = os.path.splitext(output.place)[1][1:].lower() or "png"
    if kind not in _UNDATED:
        raise UsageError(f"{output.place}: a plot is one of {', '.join(_UNDATED)}")
    with matplotlib.rc_context({"svg.hashsalt": "mnistctl"}):
        figure = Figure(figsize=(11, 3.4 * len(stats.splits)), layout="constrained")
        rows = figure.subplots(len(stats.splits), 2, squeeze=False)
        for (name, split), (left, right) in zip(stats.splits.items(), rows, strict=True):
            labels = split.labels or {}
            left.bar(list(labels), list(labels.values()))
            left.set(title=f"{name}: {split.count:,} items", xlabel="class", ylabel="items")
            if len(labels) <= 20:
                # The default font has no Japanese or Kannada.
                names = [n if (n := stats.class_names.get(i, "")).isascii() and n else str(i) for i in labels]
                slant = {"rotation": 35, "ha": "right"} if any(len(n) > 3 for n in names) else {}
                left.set_xticks(list(labels), [n[:20] for n in names], parse_math=False, **slant)
            if split.pixels:
                lows, _, counts = zip(*split.histogram, strict=True)
                right.bar(lows, counts, 0.9 * (lows[1] - lows[0]), align="edge", log=True, color="C1")
                title = f"{name}: mean {split.pixels.mean:.4g}, std {split.pixels.std:.4g}"
                right.set(title=title, xlabel="pixel value", ylabel="pixels")
        with output.stream() as stream:
            figure.savefig(stream, format=kind, metadata=_UNDATED[kind])
