"""Which mirrors may be asked for a dataset: the mirrors file, `--mirror`, and a dataset file's own."""

import os
import re
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from .. import redact
from ..errors import UsageError
from . import HERE, Dataset, is_built_in, shipped, tables

REGIONS = ("global", "cn")
ANY = "*"  # in place of a dataset's name: the address may hold any of them
SAMPLE = "mnist-sample"
STANDARD_INPUT = "-"
_FORM = 'each [[mirror]] has name = "...", region = "..." and datasets.mnist = "ADDRESS"'


class Origin(Enum):
    """Where a mirror's address was written. This decides where the files are looked for."""

    MIRRORS_FILE = auto()  # the folder of one dataset
    OPTION = auto()  # a whole root, or the folder of one dataset
    DATASET_FILE = auto()  # the folder of that dataset, or perhaps a whole root
    OWN_FOLDER = auto()  # the folder that a dataset file lies in
    PACKAGE = auto()


class Mirror(NamedTuple):
    name: str  # without any secret, so that it may be shown
    origin: Origin
    addresses: dict[str, str]  # for each dataset's name, a URL or a path
    region: str | None = None
    rank: int = 0  # a mirror is contacted only if those of lower rank fail or are too slow


PACKAGE = Mirror("the package", Origin.PACKAGE, {SAMPLE: str(HERE / "sample")})


def is_remote(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def select(datasets: Sequence[Dataset], values: Sequence[str], mirrors_file: Path | None, named: bool) -> list[Mirror]:
    """The mirrors to ask for these datasets, best first, each with addresses for only these datasets.

    `values` are those of `--mirror` if `named`, and otherwise those of the environment. Mirrors that were
    named for this command are the whole list. The environment's were chosen with other datasets in mind, so
    they do not replace the package's sample or a dataset file's own mirrors.
    """
    known = _known(values, mirrors_file)
    names = [dataset.name for dataset in datasets]
    if not named and names == [SAMPLE]:
        values = [value for value in values if _is_region(value)]

    names_for_any = [name for name in names if named or name != SAMPLE]
    chosen = [_narrowed(mirror, names, names_for_any) for mirror in choose(values, known)]
    is_whole_list = named and not all(map(_is_region, values))
    settled = {name for mirror in chosen for name in mirror.addresses} if is_whole_list else set()

    own_folders = [_own_folder(dataset.name, dataset.origin) for dataset in datasets if dataset.origin]
    last_rank = 1 + max((mirror.rank for mirror in chosen), default=0)
    for dataset in datasets:
        if dataset.name not in settled:
            chosen += _own_mirrors(dataset, last_rank)
    return _with_distinct_names([mirror for mirror in own_folders + chosen if mirror.addresses])


def _known(values: Sequence[str], mirrors_file: Path | None) -> Sequence[Mirror]:
    """The mirrors that have names. The built-in list is not read if every value is an address."""
    only_addresses = bool(values) and all("/" in value for value in values)
    return [] if only_addresses and not mirrors_file else load(mirrors_file)


def choose(values: Sequence[str], known: Sequence[Mirror]) -> list[Mirror]:
    """The mirrors that the values of `--mirror` stand for, ranked. Regions alone only set an order."""
    if all(map(_is_region, values)):
        values = [*values, *REGIONS]
    chosen: list[Mirror] = []
    rank = 0
    for value in values:
        if _is_region(value):
            found = [mirror for mirror in known if mirror.region == value.lower()]
        else:
            found = [mirror for mirror in known if mirror.name == value] or [_from_option(value, known)]
        taken = [mirror.addresses for mirror in chosen]
        chosen += [mirror._replace(rank=rank) for mirror in found if mirror.addresses not in taken]
        if _is_region(value):
            rank += 1
    return chosen


def _is_region(value: str) -> bool:
    return value.lower() in REGIONS


def _narrowed(mirror: Mirror, names: Sequence[str], names_for_any: Sequence[str]) -> Mirror:
    if ANY in mirror.addresses:
        return mirror._replace(addresses=dict.fromkeys(names_for_any, mirror.addresses[ANY]))
    return mirror._replace(addresses={name: address for name, address in mirror.addresses.items() if name in names})


def _with_distinct_names(mirrors: Sequence[Mirror]) -> list[Mirror]:
    """Reports identify mirrors by name, and two URLs can look the same once their secrets are hidden."""
    by_name: dict[str, Mirror] = {}
    for number, mirror in enumerate(mirrors, 1):
        name = f"{mirror.name} ({number})" if mirror.name in by_name else mirror.name
        by_name[name] = mirror._replace(name=name)
    return list(by_name.values())


# A dataset's own mirrors


def _own_folder(name: str, dataset_file: Path) -> Mirror:
    return Mirror(f"the folder of {dataset_file}", Origin.OWN_FOLDER, {name: str(dataset_file.parent)})


def _own_mirrors(dataset: Dataset, rank: int) -> list[Mirror]:
    if not dataset.origin:
        return [PACKAGE] if dataset.name == SAMPLE else []
    mirrors = []
    for text in dataset.mirrors:
        address = _address(text, dataset.origin.absolute().parent)
        if os.path.exists(address) and not (os.path.isfile(address) or os.path.isdir(address)):
            raise UsageError(f"{dataset.origin}: the mirror {text} is a device or a pipe", "give a folder or a URL")
        mirrors.append(Mirror(redact.address(text), Origin.DATASET_FILE, {dataset.name: address}, rank=rank))
    return mirrors


# The mirrors file

_MIRROR_KEYS: tables.Keys = {
    "name": ("a name in quotes", lambda value: isinstance(value, str) and bool(value.strip())),
    "region": (" or ".join(REGIONS), lambda value: isinstance(value, str) and _is_region(value.strip())),
    "datasets": tables.TABLE,
}


def load(path: Path | None) -> list[Mirror]:
    """The mirrors in this file, or the built-in mirrors."""
    path = path or shipped("mirrors.toml")
    listed = tables.read(path).get("mirror")
    if not listed or not isinstance(listed, list):
        raise UsageError(f"{path}: has no [[mirror]] table", _FORM)
    try:
        return [_from_table(table, f"mirror {number}", path.parent) for number, table in enumerate(listed, 1)]
    except tables.TableError as error:
        raise UsageError(f"{path}: {error}", _FORM) from None


def _from_table(table: Any, where: str, folder: Path) -> Mirror:
    tables.check(table, _MIRROR_KEYS, where, required=("name", "datasets"))
    for name in table["datasets"]:
        if not (name.islower() and is_built_in(name)):
            raise tables.TableError(f"{where} names the unknown dataset {name}")
    tables.check(table["datasets"], dict.fromkeys(table["datasets"], tables.TEXT), f"the datasets of {where}")
    addresses = {name: _address(text.strip(), folder) for name, text in table["datasets"].items()}
    region = table.get("region", REGIONS[0]).strip().lower()
    return Mirror(table["name"].strip(), Origin.MIRRORS_FILE, addresses, region)


# Addresses


def _from_option(value: str, known: Sequence[Mirror]) -> Mirror:
    """The mirror for a value of `--mirror` that is neither a region nor a mirror's name."""
    if value == STANDARD_INPUT:
        return Mirror("standard input", Origin.OPTION, {ANY: value})
    if re.fullmatch(r"\w[\w-]*", value) and not os.path.exists(value):
        raise UsageError(
            f"--mirror {value}: not a region, a mirror's name, a URL or a path that exists",
            f"the regions are {' and '.join(REGIONS)}; the names are {', '.join(mirror.name for mirror in known)}",
        )
    return Mirror(redact.address(value), Origin.OPTION, {ANY: _address(value, Path())})


def _address(text: str, folder: Path) -> str:
    """A checked URL, or a path. Relative paths start at `folder`."""
    if text.lower().startswith("file:"):
        return _path_of_file_url(text)
    if "://" in text or re.match(r"(?i)https?:", text):
        _check_url(text)
        return text
    path = folder / os.path.expanduser(text)
    # `user@host`, `host:8000` or `user:password@host`. One letter before a colon is a Windows drive.
    lacks_scheme = re.match(r"[^/\\]*(@|:\d)|[^/\\:]{2,}:.*@", text)
    if lacks_scheme and not os.path.exists(path):
        raise UsageError(f"{redact.after_scheme(text)}: a mirror's address must start with http:// or https://")
    return str(path)


def _path_of_file_url(url: str) -> str:
    from urllib.request import url2pathname

    parts = urlsplit(re.sub(r"(?i)^file://(?=[a-z]:)", "file:///", url))  # in `file://C:/data`, C: is no server
    path = url2pathname(parts.path)
    if parts.netloc in ("", "localhost"):
        return path
    return f"{os.sep * 2}{parts.netloc}{path}"  # a network share


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = is_remote(url) and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise UsageError(
            f"{redact.address(url)} is not a valid address",
            "use http://, https:// or a path, and percent-encode special characters in a password",
        )
    if parts.path.lower().endswith((".tar", ".tar.gz", ".tgz")):
        raise UsageError(
            f"{redact.address(url)}: a tar cannot be used as a mirror over HTTP",
            "give its folder if the tar is the dataset's own file; otherwise run: curl URL | mnistctl fetch --mirror -",
        )
