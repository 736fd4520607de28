"""From the user's words for a source to its data."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from .. import catalog, source
from ..data import Data
from ..errors import UsageError
from ..formats import ReadOptions
from .fetch import FetchOptions, fetch


def stored_name(sources: Sequence[str]) -> str | None:
    """The dataset that is meant, if one is. A bare catalog name never means a folder."""
    names = [name for name in sources or [catalog.DEFAULT] if name in catalog.datasets()]
    if names and len(sources) > 1:
        raise UsageError(
            f"the dataset {names[0]} cannot be joined with other sources",
            f"run the command for each; for a folder of that name, write ./{names[0]}",
        )
    return names[0] if names else None


def read(
    sources: Sequence[str],
    supply: FetchOptions,
    reading: ReadOptions,
    splits: Collection[str] = (),
    also: Collection[str] = (),
) -> Data:
    """Open `splits`, and those in `also` that the source has. With neither, open all."""
    wanted = {*splits, *also}
    if name := stored_name(sources):
        dataset = catalog.get(name)
        if not dataset.listed:
            raise UsageError(f"{name} is only for export; read mnist instead")
        dataset.select(splits)
        files = [file for file in dataset.files if not wanted or file.split in wanted]
        stored = fetch(files, supply, reading.events).stored
        data = source.open_stored(supply.root / name, {file: stored[file] for file in files}, reading)
    else:
        data = source.open_places(sources, wanted, reading)
    there = [split.name for split in data.splits]
    if absent := [split for split in splits if split not in there]:
        raise source.no_such_split(data.source, absent, there)
    return replace(data, splits=tuple(split for split in data.splits if not wanted or split.name in wanted))
