"""The syntax of patterns such as `drawings/{label}.npy` and `all.mat:{split}{label}`."""

import glob
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from ...errors import UsageError
from ...files import walk
from ...files.entry import Entry
from ...layout import drive_length

_FIELD = re.compile(r"(\{label\}|\{split\}|\*+)")


class Match(NamedTuple):
    label: str
    split: str  # the text that `{split}` matched
    wildcards: tuple[str, ...]  # the text that each `*` matched


class Pattern:
    """`split_names` are the words that `{split}` can match. `folder` is put before the text, and has no wildcards."""

    def __init__(self, text: str, split_names: Iterable[str], folder: str = "") -> None:
        if re.search(r"(\*|\{label\})\{label\}|\{label\}\*", text):
            hint = "put some fixed text between them, as in {label}_*.png"
            raise UsageError(f"{text}: {{label}} cannot stand next to * or to another {{label}}", hint)
        self.text = text
        text, self._folder = forward(text), forward(os.path.join(folder, ""))
        splits = "|".join(sorted(split_names, key=len, reverse=True))
        self._expressions = {"{label}": "([^/:]+?)", "{split}": f"((?i:{splits}))"}
        self._fields = _FIELD.findall(text)
        self._whole = self._compile(text)
        colon = text.find(":", drive_length(text))
        self.file_part = text if colon < 0 else text[:colon]
        self._file = self._compile(self.file_part)

    def _compile(self, text: str) -> re.Pattern[str]:
        pieces = [
            self._expressions.get(piece, "([^/:]*)") if _FIELD.fullmatch(piece) else re.escape(piece)
            for piece in _FIELD.split(text)
        ]
        return re.compile(re.escape(self._folder) + "".join(pieces))

    def match(self, address: str) -> Match | None:
        found = self._whole.fullmatch(forward(address))
        if not found:
            return None
        texts = list(zip(self._fields, found.groups(), strict=True))
        return Match(
            "/".join(text for field, text in texts if field == "{label}"),
            next((text for field, text in texts if field == "{split}"), ""),
            tuple(text for field, text in texts if "*" in field),
        )

    def matches_file(self, path: str) -> bool:
        """Whether a file on disk matches the part of the pattern before any `:`."""
        return bool(self._file.fullmatch(forward(path)))

    def nearby_files(self) -> list[Entry]:
        """All the files in the folders where a match could be."""
        folders, slash, _ = self.file_part.rpartition("/")
        pieces = ["*" if _FIELD.fullmatch(piece) else glob.escape(piece) for piece in _FIELD.split(folders)]
        paths = glob.glob(glob.escape(self._folder) + "".join(pieces) + slash + "*")
        fixed = len(self._folder) + _FIELD.split(self.file_part)[0].rfind("/") + 1
        files = {path: forward(path)[fixed:] for path in sorted(paths) if not os.path.isdir(path)}
        return [Entry.of(path, inner) for path, inner in files.items() if not walk.is_litter(inner)]


def forward(address: str) -> str:
    """An address with forward slashes, on every system."""
    return address.replace(os.sep, "/")
