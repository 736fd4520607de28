"""Shards: one array in several numbered files. They are joined in order, and a missing shard is an error."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...errors import DataError, Kind
from ..claims import Claim, Problem
from ..inventory.items import ArrayItem, Naming

_SHARD = re.compile(
    r"[-_.]?(?P<number>\d{1,9})[-_]of[-_](?P<total>\d{1,9})(-[0-9a-f]{8,})?"
    r"|(?<![a-z])(?P<word>part|shard|chunk|batch)[-_. ]?(?P<ordinal>\d{1,9})(?!\d|[-_]of[-_])(-[-0-9a-f]{8,})?"
    r"|^(?P<bare>\d{4,9})(?=\.parquet$)",
    re.I,
)


class _Shard(NamedTuple):
    number: int
    total: int | None
    series: tuple[str, ...]  # its path without the number


def _shard(item: ArrayItem) -> _Shard | None:
    """Only the name of a file or of an array can number a shard. The name of a folder cannot."""
    file_depth = item.entry.inner.count("/") if item.entry else len(item.path)
    for depth in range(file_depth, len(item.path)):
        name = item.path[depth]
        if match := _SHARD.search(name):
            rest = name[: match.start()] + ("batch" if match["word"] else "") + name[match.end() :]
            number = int(match["number"] or match["ordinal"] or match["bare"])
            total = int(match["total"]) if match["total"] else None
            return _Shard(number, total, (*item.path[:depth], rest, *item.path[depth + 1 :]))
    return None


def series(items: Sequence[ArrayItem]) -> list[tuple[ArrayItem, ...]]:
    """The items in groups: each series of shards in order, and each other item alone."""
    groups: dict[object, list[tuple[int, ArrayItem]]] = {}
    for item in items:
        shard = None if item.pin else _shard(item)
        groups.setdefault(shard.series if shard else item, []).append((shard.number if shard else 0, item))
    return [tuple(item for _, item in sorted(group, key=lambda pair: pair[0])) for group in groups.values()]


def unnumbered(item: ArrayItem) -> ArrayItem:
    """The item under the name of its series, if it is a shard."""
    shard = _shard(item)
    return replace(item, path=shard.series) if shard else item


def problem(claim: Claim) -> Problem | None:
    """The problem with a series that is not complete."""
    shards = list(filter(None, map(_shard, claim.parts)))
    is_alone = len(shards) == 1 and (not shards[0].total or claim.item.naming is not Naming.FOUND)
    if not shards or is_alone or claim.item.pin or not (flaw := _flaw(shards)):
        return None
    error = DataError(f"{claim.item.address}: {flaw}", "get all the shards, or name one alone", Kind.MISSING)
    return Problem(error, claim.parts)


def _flaw(shards: Sequence[_Shard]) -> str:
    numbers = {shard.number for shard in shards}
    if len(numbers) < len(shards) or len({shard.total for shard in shards}) > 1:
        return "its shards are from more than one series"
    total = shards[0].total or 0
    # A series may count from 0 or from 1. If the shard with the number of the total is absent, it counts from 0.
    first = 0 if 0 in numbers or max(numbers) < total else 1
    expected = range(first, max(max(numbers) + 1, first + total))
    missing = next((number for number in expected if number not in numbers), None)
    return "" if missing is None else f"shard {missing} of its series is missing"
