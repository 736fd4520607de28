from typing import Any

import click

from . import options
from .console import Cell, Console, size


@options.command(
    "mirrors",
    "mirrors mnist --probe",
    options.datasets,
    click.option("--probe", is_flag=True, help="Try each: whether it answers, how fast, with the right bytes."),
    options.mirror,
    options.json,
)
def command(console: Console, datasets: tuple[str, ...], probe: bool, **given: Any) -> int:
    """List the mirrors, in the order that fetch would use them.

    A probe downloads one split of a mirror's first dataset to a scratch folder, for at most --timeout.
    """
    from dataclasses import asdict

    from .. import catalog
    from ..catalog import mirrors
    from ..errors import FetchError, UsageError

    supply = options.supply(given)
    names = [catalog.get(name).name for name in datasets] or list(catalog.datasets())
    chosen = mirrors.choose(supply.mirrors, mirrors.load(supply.mirrors_file))
    chosen = [mirror for mirror in chosen if mirror is not mirrors.BUILT_IN and any(map(mirror.address, names))]
    found: list[dict[str, Any]] = [
        {
            "name": mirror.name,
            "region": mirror.region,
            "datasets": {n: mirrors.redact(a) for n, a in mirror.datasets.items() if n in (*names, mirrors.ANY)},
        }
        for mirror in chosen
    ]
    if probe:
        from ..ops.probe import probe_all

        if supply.offline and any(mirrors.is_remote(a) for mirror in chosen for a in mirror.datasets.values()):
            raise UsageError("--probe needs the network, and --offline is set")
        for row, result in zip(found, probe_all(chosen, names, supply.timeout), strict=True):
            row.update(asdict(result))
    ok = not probe or any(row["right_bytes"] for row in found)
    if console.json:
        console.emit({"ok": ok, "mirrors": found})
    elif probe:
        console.table(["mirror", "answers", ">latency", ">speed", "bytes", "problem"], list(map(_probed, found)))
    else:
        rows = [[row["name"], row["region"] or "", ", ".join(row["datasets"])] for row in found]
        console.table(["mirror", "region", "datasets"], rows)
    return 0 if ok else FetchError.exit_code


def _probed(row: dict[str, Any]) -> list[Cell]:
    verdicts: dict[bool | None, Cell] = {True: ("right", "green"), False: ("wrong", "red"), None: ""}
    return [
        row["name"],
        "yes" if row["answers"] else ("no", "red"),
        f"{row['latency'] * 1000:.0f} ms" if row["latency"] else "",
        f"{size(row['speed'])}/s" if row["speed"] else "",
        verdicts[row["right_bytes"]],
        row["problem"] or "",
    ]
