"""`mnistctl mirrors`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from . import options
from .console import Cell, Console, size

if TYPE_CHECKING:
    from ..catalog.mirrors import Mirror
    from ..ops.probe import Probe

_VERDICTS: dict[bool | None, Cell] = {True: ("right", "green"), False: ("wrong", "red"), None: ""}


@options.command(
    "mirrors",
    "mirrors mnist --probe",
    options.datasets,
    click.option("--probe", is_flag=True, help="Test each mirror's speed, and whether its files are right."),
    options.mirror,
    options.json,
)
def command(console: Console, datasets: tuple[str, ...], probe: bool, **given: Any) -> int:
    """List the mirrors, in the order that fetch would use them.

    --probe downloads one or two files from each mirror to a temporary folder. It stops after --timeout.
    """
    from .. import catalog
    from ..catalog.mirrors import PACKAGE, is_remote
    from ..errors import FetchError, UsageError
    from ..ops.fetch import distinct

    fetch_options = options.fetching(given)
    chosen = distinct(map(catalog.get, datasets or catalog.datasets()))
    mirrors = fetch_options.mirrors_for(chosen)
    if not datasets:  # the package always works, so a probe would succeed even if no real mirror did
        mirrors = [mirror for mirror in mirrors if mirror != PACKAGE]
    if not probe:
        _list(console, mirrors)
        return 0

    from ..ops.probe import probe_all

    if fetch_options.offline and any(is_remote(a) for mirror in mirrors for a in mirror.addresses.values()):
        raise UsageError("--probe needs the network, and --offline is set")
    probes = list(zip(mirrors, probe_all(mirrors, chosen, fetch_options.timeout), strict=True))
    ok = any(result.right_bytes for _, result in probes)
    if console.json:
        console.emit({"ok": ok, "mirrors": [_described(mirror) | result._asdict() for mirror, result in probes]})
    else:
        heads = ["mirror", "answers", ">latency", ">speed", "bytes", "problem"]
        console.table(heads, [_probe_row(mirror, result) for mirror, result in probes])
    return 0 if ok else FetchError.exit_code


def _list(console: Console, mirrors: Sequence[Mirror]) -> None:
    described = [_described(mirror) for mirror in mirrors]
    if console.json:
        console.emit({"ok": True, "mirrors": described})
    else:
        rows = [[row["name"], row["region"] or "", ", ".join(row["datasets"])] for row in described]
        console.table(["mirror", "region", "datasets"], rows)


def _described(mirror: Mirror) -> dict[str, Any]:
    from .. import redact
    from ..catalog.mirrors import ANY, Origin

    is_for_any = mirror.origin is Origin.OPTION
    addresses = {ANY if is_for_any else name: redact.address(address) for name, address in mirror.addresses.items()}
    return {"name": mirror.name, "region": mirror.region, "datasets": addresses}


def _probe_row(mirror: Mirror, result: Probe) -> list[Cell]:
    return [
        mirror.name,
        "yes" if result.answers else ("no", "red"),
        f"{result.latency * 1000:.0f} ms" if result.latency else "",
        f"{size(result.speed)}/s" if result.speed else "",
        _VERDICTS[result.right_bytes],
        result.problem or "",
    ]
