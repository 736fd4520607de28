"""Saving a source's layout as a dataset file. What is still undecided is written as comments."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import catalog, shell
from ..catalog import checksums
from ..catalog.schema import is_safe_path
from ..data import Data, storable_text
from ..errors import LocalError, UsageError
from ..events import Events
from ..files.entry import Entry
from ..files.output import Output
from ..layout import IMAGES, ROLES, SPLITS, Slot, is_pattern
from ..source.claims import Claim
from ..source.inventory.items import ArrayItem, Naming
from ..source.inventory.patterns import forward
from ..source.inventory.places import existing_part
from .inspect import Inspection

_UNDECIDED = "undecided: "
# The lines that are written anew from the data: a count, a comment on what is undecided, and the hash in a pin.
_RENEWED = re.compile(rf'^count = \d+$|^# ({_UNDECIDED}|images = |labels = ).*| = {{ size = \d+, sha256 = "\w+" }}$')


def write(found: Inspection, path: str, force: bool, events: Events) -> None:
    writer = _Writer(found, Path(path))
    if writer.outside:
        events.warn(
            f"{writer.outside} cannot be pinned, so {path} can only be read in place; "
            "write it in a folder that holds all the data under plain names"
        )
    text = "".join(f"{line}\n" for line in writer.lines())
    _check_nothing_is_lost(Path(path), text)
    sources = [file.name for file in writer.files.values()]
    with Output(path, force, sources).stream(binary=False) as stream:
        stream.write(text.encode())


def _check_nothing_is_lost(path: Path, text: str) -> None:
    """An existing dataset file may be replaced only if the new text has all its lines, apart from the renewed ones."""
    if not path.is_file():
        return
    kept = {"", *(_RENEWED.sub("", line) for line in text.splitlines())}
    for line in checksums.read_text(path).splitlines():
        if _RENEWED.sub("", line.strip()) not in kept:
            hint = f"choose another name; or, to update its hashes and counts, run: {shell.command('pin', str(path))}"
            raise LocalError(f"{path}: replacing it would lose the line: {line.strip()}", hint)


def _value(value: Any) -> str:
    """JSON's strings, numbers and lists are also TOML's."""
    return storable_text(json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f"))


def _comment(text: str) -> str:
    return "# " + "".join(character if character.isprintable() else "?" for character in text)


class _Writer:
    def __init__(self, found: Inspection, path: Path) -> None:
        self._found, self._path = found, path
        self._folder = os.path.abspath(path.parent)
        self._disputed = {item for problem in found.layout.problems for item in problem.items}
        self.files: dict[str, Entry] = {}
        for claim in found.layout.filled.values():
            for file in (file for item in claim.parts for file in item.files):
                if file.path is None:
                    raise UsageError("a dataset file cannot name a pipe", "save the data to a file first")
                self.files[self._relative(file.path)] = file
        self.outside = next((name for name in self.files if not is_safe_path(name)), None)

    def _relative(self, path: str) -> str:
        try:
            return Path(os.path.relpath(path, self._folder)).as_posix()
        except ValueError:  # it is on another drive
            return Path(os.path.abspath(path)).as_posix()

    def _address(self, address: str) -> str:
        if is_pattern(address):
            folder = forward(re.split(r"[{*:]", os.path.splitdrive(address)[1])[0]).rpartition("/")[0]
            folder = os.path.splitdrive(address)[0] + folder
            rest = forward(address)[len(folder) :].lstrip("/")
            return f"{self._relative(folder or os.curdir)}/{rest}".removeprefix("./")
        path = existing_part(address)
        return self._relative(path) + address.removeprefix(path)

    def lines(self) -> Iterator[str]:
        stem = self._path.stem
        yield f"name = {_value(f'{stem}-own' if catalog.is_built_in(stem) else stem)}"
        yield '# title = ""'
        yield '# mirrors = ["https://data.example.org/folder/"]'
        if self._found.data:
            yield from _class_lines(self._found.data)
        for split in SPLITS:
            yield from self._split_lines(split)
        yield from self._open_lines()
        if self.files and not self.outside:
            yield from ("", "[files]")
            for name, file in sorted(self.files.items()):
                yield f'{_value(name)} = {{ size = {file.size}, sha256 = "{file.sha256()}" }}'

    def _split_lines(self, split: str) -> Iterator[str]:
        layout, data = self._found.layout, self._found.data
        claims = [layout.filled[slot] for role in ROLES if (slot := Slot(split, role)) in layout.filled]
        if any(map(is_pattern, claims[0].binding.addresses if claims else ())):
            del claims[1:]  # the pattern gives the labels too
        if claims:
            yield from ("", f"[{split}]")
        for own in data.splits if data else ():
            if own.name == split:
                yield f"count = {own.count}"
        is_disputed = False  # labels are in doubt if their images are
        for claim in claims:
            is_disputed |= bool(self._disputed & {*claim.parts})
            line = f"{claim.slot.role} = {self._binding(claim)}"
            yield _comment(line) if is_disputed else line

    def _binding(self, claim: Claim) -> str:
        patterns = list(filter(is_pattern, claim.binding.addresses))
        addresses = [self._address(address) for address in patterns or map(_own_address, claim.parts)]
        source = _value(addresses[0] if len(addresses) == 1 else addresses)
        defaults = claim.binding._field_defaults
        options = {key: value for key in defaults if (value := getattr(claim.binding, key)) != defaults[key]}
        if claim.slot.role == IMAGES and claim.item.table and claim.item.table.index_column:
            options["key"] = claim.item.table.index_column
        if not options:
            return source
        return f"{{ from = {source}, {', '.join(f'{key} = {_value(value)}' for key, value in options.items())} }}"

    def _open_lines(self) -> Iterator[str]:
        layout = self._found.layout
        if self._found.errors or layout.unexplained:
            yield ""
        for error in self._found.errors:
            yield _comment(_UNDECIDED + error.message)
        for item in layout.unexplained:
            shape = f" {item.shape}" if isinstance(item, ArrayItem) else ""
            address = self._address(item.address) if item.files else item.address
            yield _comment(f"{_UNDECIDED}{_value(address)}{shape}: {layout.verdicts[item].why}")


def _own_address(item: ArrayItem) -> str:
    """Image files that were named one by one have no address as a set."""
    if item.naming is Naming.NAMED and item.is_image_files and len(item.files) > 1:
        raise UsageError(
            "a dataset file names folders of image files, not each file", "give their folder as the source"
        )
    return item.address


def _class_lines(data: Data) -> Iterator[str]:
    """The classes' names, if they say more than the labels do and name every one."""
    labels, names = sorted(data.class_names), [name for _, name in sorted(data.class_names.items())]
    if not labels or names == list(map(str, labels)) or len(set(names)) < len(names):
        return
    present = {label for split in data.splits if split.classes is not None for label in split.classes.tolist()}
    if labels == list(range(labels[0], labels[-1] + 1)) and present <= set(labels):
        yield f"classes = {_value(names)}"
        if labels[0]:
            yield f"first_label = {labels[0]}"
