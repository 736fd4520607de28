"""The mirrors file, and what the values of `--mirror` select from it."""

import os
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..errors import UsageError
from . import HERE, datasets, shipped
from .checksums import read_text

ANY = "*"  # in place of a dataset's name: the address may hold any of them
SAMPLE = "mnist-sample"


@dataclass(frozen=True)
class Mirror:
    name: str
    region: str | None
    datasets: dict[str, str]
    rank: int = 0  # a mirror is contacted only once those of lower rank fail or crawl

    def address(self, dataset: str) -> str | None:
        return self.datasets.get(dataset) or self.datasets.get(ANY)


BUILT_IN = Mirror("the package", None, {SAMPLE: str(HERE / "sample")})


def is_remote(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def redact(address: str) -> str:
    """An address without its password or query, either of which may be a secret."""
    return re.sub(r"(?s)\?.*", "", re.sub(r"(?s)://.*@", "://***@", address)) if "://" in address else address


def load(path: Path | None) -> list[Mirror]:
    path = path or shipped("mirrors.toml")
    form = 'each [[mirror]] has name = "...", region = "..." and datasets.mnist = "ADDRESS"'
    try:
        tables = tomllib.loads(read_text(path)).get("mirror")
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not valid TOML: {error}", form) from None
    if not tables or not isinstance(tables, list):
        raise UsageError(f"{path}: has no [[mirror]] table", form)
    for number, table in enumerate(tables, 1):
        if flaw := _flaw(table):
            raise UsageError(f"{path}: mirror {number} {flaw}", form)
    return [
        Mirror(
            table["name"].strip(),
            table.get("region", "global").strip().lower(),
            {name: _address(text.strip(), path.parent) for name, text in table["datasets"].items()},
        )
        for table in tables
    ]


def _flaw(table: Any) -> str:
    if not isinstance(table, dict) or not isinstance(table.get("name"), str) or not table["name"].strip():
        return "has no name"
    if unknown := table.keys() - {"name", "region", "datasets"}:
        return f"has the unknown key {min(unknown)}"
    if not isinstance(table.get("datasets"), dict):
        return "has no datasets"
    if unknown := table["datasets"].keys() - datasets().keys():
        return f"names the unknown dataset {min(unknown)}"
    if not all(isinstance(text, str) for text in (table.get("region", ""), *table["datasets"].values())):
        return "has a region or an address that is not a string"
    return ""


def _address(text: str, folder: Path) -> str:
    """A checked URL, or a path. Relative paths start at `folder`."""
    if text.lower().startswith("file:"):
        from urllib.request import url2pathname

        return url2pathname(urlsplit(text).path)
    if "://" not in text:
        return text if text == "-" else str(folder / os.path.expanduser(text))
    if re.search(r"\.(tar|tar\.gz|tgz)$", redact(text), re.I):
        raise UsageError(f"{redact(text)}: a tar is not read over HTTP", "run: curl URL | mnistctl fetch --mirror -")
    try:
        if is_remote(text) and urlsplit(text).hostname and urlsplit(text).port != 0:
            return text
    except ValueError:
        pass
    raise UsageError(
        f"{redact(text)} is not a usable address",
        "use http://, https:// or a path, and percent-encode special characters in a password",
    )


def choose(values: Sequence[str], known: Sequence[Mirror]) -> list[Mirror]:
    """The mirrors that may be contacted, ranked."""
    regions = list(dict.fromkeys(["global", "cn", *(mirror.region for mirror in known)]))
    if only_regions := all(value.lower() in regions for value in values):
        values = [*values, *filter(None, regions)]
    chosen: list[Mirror] = []
    rank = 0
    for value in values:
        if value.lower() in regions:
            found = [mirror for mirror in known if mirror.region == value.lower()]
        else:
            found = [mirror for mirror in known if mirror.name == value] or [_given(value, known)]
        taken = [mirror.datasets for mirror in chosen]
        chosen += [replace(mirror, rank=rank) for mirror in found if mirror.datasets not in taken]
        rank += value.lower() in regions
    if only_regions and not any(mirror.address(SAMPLE) for mirror in chosen):
        chosen.append(BUILT_IN)
    return chosen


def _given(value: str, known: Sequence[Mirror]) -> Mirror:
    if "://" not in value and re.match(r"[^/\\]*(@|:\d)", value) and not os.path.exists(value):
        raise UsageError(f"--mirror {redact(f'://{value}')[3:]}: an address must start with http:// or https://")
    if re.fullmatch(r"\w[\w-]*", value) and not os.path.exists(value):
        raise UsageError(
            f"--mirror {value}: not a region, a mirror's name, a URL or a path that exists",
            f"the regions are cn and global; the names are {', '.join(mirror.name for mirror in known)}",
        )
    return Mirror("standard input" if value == "-" else redact(value), None, {ANY: _address(value, Path())})
