"""Explaining from its first bytes why a file is not data, and what to do about it."""

import re
from collections.abc import Sequence

from ..errors import DataError, Kind
from ..idx import AGAIN

_OFFICIAL = "get the official files with: mnistctl fetch"
_BINARY = "fetch it again, and copy it as binary"

# Each row is a pattern for the file's start, what the file is, and what to do.
_POINTERS = [
    (rb"version https://git-lfs", "a Git LFS pointer, not the data itself", "run: git lfs pull"),
    (rb"(/annex/objects/|\S*\.git/annex/)", "a git-annex pointer, not the data itself", "run: git annex get"),
]
_UTF16_TEXT = rb"(\xff\xfe|\xfe\xff)([\t\n\r -~]\0|\0[\t\n\r -~]){8}|([\t\n\r -~]\0){8}|(\0[\t\n\r -~]){8}"
_DAMAGE = [
    (
        rb"\xff\xfe|\xfe\xff",
        "binary data that was re-encoded as UTF-16 text, as PowerShell's > does",
        "fetch it again, and save it with -o or -OutFile",
    ),
    (rb"(\xef\xbb\xbf)?\x1f(\xef\xbf\xbd|\xc2\x8b|\?)", "a gzip file that was damaged by saving it as text", _BINARY),
    (rb"\x89(HDF|PNG)[\r\n]", "damaged by a conversion of line endings", _BINARY),
    (rb"\0{64,}\Z", "starts with nothing but zeros, like an unfinished download", AGAIN),
]
# Each row is a pattern for the reply's start, what it is, and a pattern for the words to quote from it.
_SERVER_REPLIES = [
    (r"(<\?xml[^>]*>\s*)?<Error", "a server's XML error", r"<(?:Message|Code)>(.*?)<"),
    (r"<[!?a-z]", "a web page", r"<title[^>]*>(.*?)<"),
    (
        r'\{(?=.{0,200}"(errors?|message|detail|msg)"\s*:)',
        "JSON, such as a server's error",
        r'"(?:message|error|detail|msg)"\s*:\s*"(.*?)"',
    ),
]


def impostor(head: bytes) -> tuple[str, str] | None:
    """If the file is a pointer or a server's reply in place of the data: what it is, and what to do."""
    for pattern, what, hint in _POINTERS:
        if re.match(pattern, head):
            return what, hint
    text = head.decode("utf-8-sig", "replace").lstrip()
    for start, what, quote in _SERVER_REPLIES:
        if re.match(start, text, re.I | re.S):
            if said := re.search(quote, text, re.I | re.S):
                what += f' ("{" ".join(said[1].split())[:100]}")'
            return what, f"a server sent this in place of the data; {_OFFICIAL}"
    return None


def not_data(name: str, head: bytes, layers: Sequence[str]) -> DataError:
    """The error for a file that no reader accepts. `head` is its start, inside these layers of compression."""
    if not head:
        what = f"a valid {layers[-1]} file with nothing in it" if layers else "empty"
        return DataError(f"{name}: {what}", AGAIN, Kind.EMPTY)
    if found := impostor(head):
        return DataError(f"{name}: {found[0]}", found[1], Kind.PLACEHOLDER)
    if re.match(_UTF16_TEXT, head):
        hint = "add --encoding utf-16, or save it again as UTF-8; in PowerShell, use -o FILE in place of >"
        return DataError(f"{name}: UTF-16 text", hint, Kind.AMBIGUOUS)
    for pattern, what, hint in _DAMAGE:
        if re.match(pattern, head):
            return DataError(f"{name}: {what}", hint, Kind.DAMAGED)
    if is_text(head):
        start = " ".join(head[:80].decode(errors="replace").split())
        return DataError(f'{name}: text, not data: "{start}"', _OFFICIAL, Kind.NOT_DATA)
    return DataError(
        f"{name}: unrecognised: its magic number is 0x{head[:4].hex()}",
        "mnistctl reads IDX, npy, npz, HDF5, CSV, Parquet, pickles, MATLAB, ARFF, LIBSVM and image files",
        Kind.UNRECOGNISED,
    )


def is_text(head: bytes) -> bool:
    """Whether the only control characters are those that text files have."""
    return not re.search(rb"[\0-\x07\x0e-\x19]", head)
