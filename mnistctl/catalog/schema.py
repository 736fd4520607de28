"""The keys of a dataset file, which are also those of the built-in catalog.

A dataset file may come from someone else, so every key is checked. Neither the dataset's name nor the
name of a pinned file can lead outside the dataset's own folder.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..layout import IMAGES, LABELS, ROLES, SPLITS, Binding, Slot, containers, fixed_path, is_pattern, valid_axes
from .dataset import Dataset, File, Member
from .tables import TABLE, TEXT, Keys, TableError, check

Table = Mapping[str, Any]

_COMPRESSED_SUFFIXES = (".gz", ".xz")
_WINDOWS_DEVICES = {"con", "prn", "aux", "nul", *(f"{port}{n}" for port in ("com", "lpt") for n in range(1, 10))}


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_whole(value: Any) -> bool:
    return type(value) is int and abs(value) < 1 << 60


def _is_count(value: Any) -> bool:
    return _is_whole(value) and value >= 0


def _is_positive(value: Any) -> bool:
    return _is_whole(value) and value > 0


def _is_list(value: Any, test: Callable[[Any], bool]) -> bool:
    return isinstance(value, list) and all(map(test, value))


def _is_addresses(value: Any) -> bool:
    return bool(value) and (_is_text(value) or (_is_list(value, _is_text) and all(value)))


def _is_range(value: Any) -> bool:
    return _is_list(value, lambda end: type(end) in (int, float)) and len(value) == 2 and value[0] != value[1]


def _is_classes(value: Any) -> bool:
    return (_is_text(value) or _is_list(value, _is_text)) and len(set(value)) == len(value)


def _is_sha256(value: Any) -> bool:
    return _is_text(value) and bool(re.fullmatch("[0-9a-fA-F]{64}", value))


_COUNT = ("a whole number from 0", _is_count)
_SHA256 = ("64 hexadecimal digits in quotes", _is_sha256)
_BINDING = ("an address, a list of addresses or a table", lambda value: isinstance(value, dict) or _is_addresses(value))

_DATASET_KEYS: Keys = {
    **dict.fromkeys(("name", "title", "licence", "credit"), TEXT),
    "classes": ("a list of distinct names", _is_classes),
    "first_label": _COUNT,
    "mirrors": ("a list of addresses", lambda value: _is_list(value, _is_text)),
    **dict.fromkeys((*SPLITS, "files"), TABLE),
}
_SPLIT_KEYS: Keys = {"count": _COUNT, IMAGES: _BINDING, LABELS: _BINDING}
_SHARED_BINDING_KEYS: Keys = {"from": ("an address or a list of them", _is_addresses), "key": TEXT, "encoding": TEXT}
_BINDING_KEYS: Mapping[str, Keys] = {
    IMAGES: {
        **_SHARED_BINDING_KEYS,
        "axes": ("n, h, w and perhaps c, in their stored order", lambda value: _is_text(value) and valid_axes(value)),
        "shape": ("a list such as [28, 28]", lambda value: bool(value) and _is_list(value, _is_positive)),
        "range": ("the lowest and highest pixel values, such as [-1, 1]", _is_range),
        "first_column": ("0 or 1", lambda value: _is_whole(value) and value in (0, 1)),
    },
    LABELS: {
        **_SHARED_BINDING_KEYS,
        "column": ("a column's number, from 1", _is_positive),
        "offset": ("a whole number", _is_whole),
    },
}
_MEMBER_KEYS: Keys = {"size": _COUNT, "sha256": _SHA256}
_FILE_KEYS: Keys = {**_MEMBER_KEYS, "unpacked_size": _COUNT, "unpacked_sha256": _SHA256, "members": TABLE}


def is_safe_path(path: str) -> bool:
    """Whether a relative path stays inside its folder, and names a plain file, on every system."""
    if re.search(r'[\\:*?"<>|\x00-\x1f]', path):
        return False
    parts = path.split("/")
    if any(part.partition(".")[0].lower() in _WINDOWS_DEVICES for part in parts):
        return False
    return all(part and not part.startswith(".") and not part.endswith((".", " ")) for part in parts)


def unpacked_name(name: str) -> str:
    return name.rpartition(".")[0] if name.endswith(_COMPRESSED_SUFFIXES) else name


def _binding(slot: Slot, value: Any) -> Binding:
    table = value if isinstance(value, dict) else {"from": value}
    check(table, _BINDING_KEYS[slot.role], f"{slot.split}.{slot.role}", required=("from",))
    options: dict[str, Any] = {key: tuple(given) if isinstance(given, list) else given for key, given in table.items()}
    addresses = options.pop("from")
    return Binding((addresses,) if isinstance(addresses, str) else addresses, **options)


def _readers(bindings: Mapping[Slot, Binding]) -> dict[str, set[Slot]]:
    """For each file or folder that a binding names, the slots that read it."""
    readers: dict[str, set[Slot]] = {}
    for slot, binding in bindings.items():
        for address in binding.addresses:
            readers.setdefault(fixed_path(address), set()).add(slot)
    return readers


def _file(dataset: str, name: str, pin: Any, readers: Mapping[str, set[Slot]]) -> File:
    where = f'files."{name}"'
    if not is_safe_path(name):
        raise TableError(f"{where} must be a plain path inside the dataset's folder, with forward slashes")
    check(pin, _FILE_KEYS, where, required=("sha256",))
    members = []
    for member, own in pin.get("members", {}).items():
        check(own, _MEMBER_KEYS, f'{where}.members."{member}"', required=("size", "sha256"))
        members.append(Member(member, own["size"], own["sha256"].lower()))
    sha256 = pin["sha256"].lower()
    if "unpacked_size" in pin and unpacked_name(name) != name:
        unpacked = (unpacked_name(name), pin["unpacked_size"], pin.get("unpacked_sha256", "").lower() or None)
    elif "size" in pin:
        unpacked = (name, pin["size"], sha256)
    else:
        raise TableError(f"{where} has no size")
    slots = {slot for path in (".", *containers(name)) for slot in readers.get(path, ())}
    in_order = sorted(slots, key=lambda slot: (SPLITS.index(slot.split), slot.role))
    return File(dataset, name, pin.get("size"), sha256, *unpacked, tuple(in_order), tuple(members))


def _check_all_pinned(readers: Mapping[str, set[Slot]], files: tuple[File, ...]) -> None:
    pinned = {".", *(path for file in files for path in containers(file.name))}
    for path, slots in readers.items():
        if path not in pinned:
            raise TableError(f"the {min(slots)} come from {path}, which [files] does not pin")


def _check_patterns(bindings: Mapping[Slot, Binding]) -> None:
    for slot, binding in bindings.items():
        patterns = sum(map(is_pattern, binding.addresses))
        if patterns and (Slot(slot.split, LABELS) in bindings or patterns < len(binding.addresses)):
            raise TableError(f"a pattern gives both images and labels, so [{slot.split}] can have only patterns")


def parse(table: Table, name: str, origin: Path | None = None) -> Dataset:
    """The dataset that a table describes. `name` is used if the table gives none."""
    try:
        return _dataset(table, name, origin)
    except TableError as error:
        raise UsageError(f"{origin or name}: {error}", "mnistctl inspect SOURCE -o FILE.toml writes one") from None


def _dataset(table: Table, name: str, origin: Path | None) -> Dataset:
    check(table, _DATASET_KEYS, "the file")
    name = table.get("name", name)
    if "/" in name or not is_safe_path(name):
        raise TableError(f"the name '{name}' cannot be a folder's name; set another with name = \"...\"")
    bindings, counts = {}, {}
    for split in filter(table.__contains__, SPLITS):
        check(table[split], _SPLIT_KEYS, f"[{split}]")
        if "count" in table[split]:
            counts[split] = table[split]["count"]
        for role in filter(table[split].__contains__, ROLES):
            bindings[Slot(split, role)] = _binding(Slot(split, role), table[split][role])
    _check_patterns(bindings)
    readers = _readers(bindings)
    files = tuple(_file(name, path, pin, readers) for path, pin in table.get("files", {}).items())
    if files:
        _check_all_pinned(readers, files)
    return Dataset(
        name=name,
        title=table.get("title", ""),
        classes=dict(enumerate(table.get("classes", ()), table.get("first_label", 0))),
        licence=table.get("licence", "none stated"),
        credit=table.get("credit", ""),
        bindings=bindings,
        counts=counts,
        files=files,
        mirrors=tuple(table.get("mirrors", ())),
        origin=origin,
    )
