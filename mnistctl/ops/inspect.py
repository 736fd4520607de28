"""What a source holds, and what becomes of each item."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from .. import source
from ..data import Data
from ..errors import Error
from ..events import Events
from ..formats import ReadOptions
from ..source.claims import Layout
from ..source.inventory.items import ArrayItem
from .fetch import FetchOptions
from .read import dataset_of, layout_of_dataset, open_dataset


class Inspection(NamedTuple):
    layout: Layout
    data: Data | None  # if the layout could be assembled
    errors: list[Error]  # why other commands would refuse the source


class Described(NamedTuple):
    address: str
    shape: tuple[int, ...] | None
    dtype: str | None
    fate: str
    split: str | None
    role: str | None
    why: str


def inspect(sources: Sequence[str], fetching: FetchOptions, options: ReadOptions) -> Inspection:
    dataset = dataset_of(sources)
    if dataset:
        name, layout = layout_of_dataset(dataset, (), fetching, options)
    else:
        name, layout = source.name_of(sources), source.layout_of(sources, options)
    if layout.problems:
        return Inspection(layout, None, [problem.error for problem in layout.problems])
    quiet = options._replace(events=Events())  # the report says what the notes and warnings would
    try:
        data = open_dataset(dataset, name, layout, quiet) if dataset else source.open_layout(name, layout, quiet)
    except Error as error:
        return Inspection(layout, None, [error])
    try:
        for images in (split.images for split in data.splits if split.images and not split.images.verified):
            deque(images.blocks(), maxlen=0)  # damage, and an image of another size, show only when the images are read
    except Error as error:
        return Inspection(layout, data, [error])
    return Inspection(layout, data, [])


def describe(layout: Layout) -> list[Described]:
    described = []
    for item in layout.items:
        fate, why, slot = layout.verdicts[item]
        split, role = slot or (None, None)
        shape, dtype = None, None
        if isinstance(item, ArrayItem):
            shape, dtype = item.shape, "text" if item.rows.holds_text else item.rows.dtype
        described.append(Described(item.address, shape, dtype, fate.value, split, role, why))
    return described
