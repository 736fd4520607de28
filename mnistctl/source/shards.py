"""Shards: one array in several numbered files. They are joined in order, and a missing one is an error."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..errors import DataError, Kind
from .item import Item, Naming, RowSet
from .layout import Problem

_SHARD = re.compile(
    r"[-_.]?(?P<number>\d{1,9})[-_]of[-_](?P<total>\d{1,9})(-[0-9a-f]{8,})?"
    r"|(?<![a-z])(?P<word>part|shard|chunk|batch)[-_. ]?(?P<ordinal>\d{1,9})(?!\d|[-_]of[-_])(-[-0-9a-f]{8,})?"
    r"|^(?P<bare>\d{4,9})(?=\.parquet$)",
    re.I,
)


class _Shard(NamedTuple):
    item: Item
    series: tuple[str, ...]  # its path without the number
    number: int
    total: int | None


def _shard(item: Item) -> _Shard | None:
    for depth, name in reversed(list(enumerate(item.path))):
        if match := _SHARD.search(name):
            # CIFAR's data_batch_1 says which split it is only with the word.
            word = "batch" if "data_batch" in name else ""
            series = (*item.path[:depth], name[: match.start()] + word + name[match.end() :], *item.path[depth + 1 :])
            number = int(match["number"] or match["ordinal"] or match["bare"])
            return _Shard(item, series, number, int(match["total"]) if match["total"] else None)
    return None


def joined(parts: Sequence[Item], path: tuple[str, ...] | None = None, row_set: RowSet | None = None) -> Item:
    """One item that stands for several."""
    if len(parts) == 1 and path is None:
        return parts[0]
    first = parts[0]
    address = first.address if len(parts) == 1 else f"{first.address} and {len(parts) - 1} more"
    return replace(first, address=address, path=path or first.path, parts=tuple(parts), row_set=row_set)


def join(items: Sequence[Item]) -> tuple[list[Item], dict[Item, Problem]]:
    """The items with each series of shards as one; and for each series that is not whole, the problem."""
    series: dict[tuple[str, ...], list[_Shard]] = {}
    found = []
    for item in items:
        if item.rows and not item.pin and (shard := _shard(item)):
            series.setdefault(shard.series, []).append(shard)
        else:
            found.append(item)
    problems = {}
    row_sets: dict[tuple[RowSet | None, ...], RowSet] = {}
    for path, shards in series.items():
        shards.sort(key=lambda shard: shard.number)
        parts = [shard.item for shard in shards]
        row_set = None
        if own := parts[0].row_set:
            row_set = row_sets.setdefault(tuple(part.row_set for part in parts), replace(own))
        found.append(whole := joined(parts, path, row_set))
        if flaw := _flaw(shards):
            error = DataError(f"{parts[0].address}: {flaw}", "get all the shards, or name one alone", Kind.MISSING)
            problems[whole] = Problem(error, tuple(parts))
    return found, problems


def _flaw(shards: Sequence[_Shard]) -> str:
    numbers = [shard.number for shard in shards]
    if len(shards) == 1 and shards[0].item.naming is not Naming.FOUND:
        return ""
    if len(set(numbers)) < len(numbers) or len({shard.total for shard in shards}) > 1:
        return "its shards are from more than one series"
    first = min(numbers[0], 1)
    total = shards[0].total
    # A series may count from 0 or from 1. If its total is given and the last is absent, it is taken to count from 0.
    if total and first == 1 and numbers[-1] < total:
        first = 0
    present = set(numbers)
    expected = range(first, max(numbers[-1] + 1, first + (total or 0)))
    missing = next((number for number in expected if number not in present), None)
    return "" if missing is None else f"shard {missing} of its series is missing"
