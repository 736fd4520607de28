"""Opening a source takes three steps, and only the middle one decides anything.

    inventory: sources -> items     lists everything, and drops nothing
    resolve:   items   -> layout    named rules make claims; every item gets a fate
    assemble:  layout  -> data      reads what was decided

A dataset declares its layout, so `declared` takes the place of the middle step for it.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .. import catalog
from ..data import Data
from ..formats import ReadOptions
from ..layout import IMAGES
from .addresses import places_of
from .inventory import Inventory

if TYPE_CHECKING:
    from .layout import Layout

_MOST_WARNINGS = 5


def name_of(sources: Sequence[str]) -> str:
    """What messages call these sources."""
    shown = ["standard input" if source == "-" else source for source in sources]
    return " ".join(shown) if len(shown) <= 4 else f"{shown[0]} and {len(shown) - 1:,} more"


def layout_of(sources: Sequence[str], options: ReadOptions) -> "Layout":
    """The layout of folders, archives, files and addresses."""
    from .resolve import resolve

    inventory = Inventory(places_of(sources, options), catalog.listed())
    return resolve(name_of(sources), inventory.items, options)


def warn_of_unexplained(source: str, layout: "Layout", options: ReadOptions) -> None:
    unexplained = layout.unexplained
    for item in unexplained[:_MOST_WARNINGS]:
        options.events.warn(f"passed over {item.address}: {layout.verdicts[item].why}")
    if more := unexplained[_MOST_WARNINGS:]:
        options.events.warn(f"passed over {len(more):,} more; see: mnistctl inspect {source}")


def open_layout(source: str, layout: "Layout", options: ReadOptions, splits: Sequence[str] = ()) -> Data:
    """The data of a layout, or its first problem. The first of `splits` starts to be read at once."""
    if layout.problems:
        raise layout.problems[0].error
    warn_of_unexplained(source, layout, options)
    for slot, claim in layout.filled.items():
        if slot.role == IMAGES and (not splits or slot.split in splits):
            if claim.item.start:
                claim.item.start()
            break
    from .assemble import assemble  # imports NumPy, while those images inflate

    return assemble(source, layout, options)
