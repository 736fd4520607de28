"""Opening a source takes three steps, and only the middle one decides anything.

    inventory: sources -> items     lists everything, and drops nothing
    resolve:   items   -> layout    a table of rules makes claims, and checks may stop with a question
    assemble:  layout  -> data      reads what was decided

A dataset declares its layout, so `declared` takes the place of the middle step for it.
"""

from collections.abc import Sequence
from dataclasses import replace

from .. import catalog
from ..catalog import Dataset
from ..data import Data
from ..errors import Error
from ..formats import ReadOptions
from ..layout import IMAGES
from .claims import Layout

_MOST_WARNINGS = 5


def name_of(sources: Sequence[str]) -> str:
    """What messages call these sources."""
    shown = ["standard input" if source == "-" else source for source in sources]
    return " ".join(shown) if len(shown) <= 4 else f"{shown[0]} and {len(shown) - 1:,} more"


def layout_of(sources: Sequence[str], options: ReadOptions, expected: Dataset | None = None) -> Layout:
    """The layout of folders, archives, files, addresses and patterns.

    The files of the built-in datasets, and of `expected`, are recognised by their hashes.
    """
    from .resolve import resolve

    layout = resolve(name_of(sources), sources, options, [*filter(None, [expected]), *catalog.listed()])
    for problem in layout.problems:
        problem.error.sources = tuple(sources)
    return replace(layout, sources=tuple(sources))


def warn_of_unexplained(layout: Layout, options: ReadOptions) -> None:
    unexplained = layout.unexplained
    for item in unexplained[:_MOST_WARNINGS]:
        options.events.warn(f"skipped {item.address}: {layout.verdicts[item].why}")
    if more := unexplained[_MOST_WARNINGS:]:
        options.events.warn(f"skipped {len(more):,} more; mnistctl inspect lists them all")


def open_layout(source: str, layout: Layout, options: ReadOptions, splits: Sequence[str] = ()) -> Data:
    """The data of a layout. If the layout has problems, the first is raised.

    The images of the first of `splits` start to be read at once.
    """
    if layout.problems:
        raise layout.problems[0].error
    warn_of_unexplained(layout, options)
    for slot, claim in layout.filled.items():
        if slot.role == IMAGES and (not splits or slot.split in splits):
            if claim.item.start:
                claim.item.start()
            break
    from .assemble.splits import assemble  # imports NumPy, while those images are decompressed

    try:
        return assemble(source, layout, options)
    except Error as error:
        error.sources = layout.sources
        raise
