"""The files in a folder, a zip or a tar. Nothing is extracted, so a member's path is only text."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, cast

from .. import limits
from ..errors import DataError, UsageError
from ..idx import AGAIN
from . import diagnose, packing
from .entry import Entry, Shared, chunks

# Hidden files, what operating systems leave behind, and downloads that have not finished.
_LITTER = re.compile(
    r"(^|/)(\.[^./]|(__MACOSX|__pycache__|\$RECYCLE\.BIN|lost\+found)(/|$))"
    r"|(Thumbs\.db|desktop\.ini|Zone\.Identifier|\.(part|crdownload|tmp|aria2|lock))$",
    re.I,
)


def given(place: str) -> Entry:
    """A file that the user named. Standard input and other pipes are spooled."""
    if place == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError("- means standard input, but nothing is piped in")
        return Shared.spool(chunks(sys.stdin.buffer), "standard input").entry("standard input", "")
    if os.path.exists(place) and not os.path.isfile(place):
        with open(place, "rb") as stream:
            return Shared.spool(chunks(stream), place).entry(place, os.path.basename(place))
    return Entry.of(place)


def folder(path: str, inner: str = "", seen: set[str] | None = None) -> Iterator[Entry]:
    seen = set() if seen is None else seen
    if os.path.realpath(path) in seen:  # links can make a loop
        return
    seen.add(os.path.realpath(path))
    with os.scandir(path) as listing:
        items = sorted((item for item in listing if not _LITTER.search(item.name)), key=lambda item: item.name)
    for item in items:
        if item.is_file(follow_symlinks=False) or os.path.isfile(item) or not os.path.exists(item):
            yield Entry.of(item, inner + item.name)
        elif item.is_dir() and os.access(item, os.R_OK | os.X_OK):
            yield from folder(item.path, f"{inner}{item.name}/", seen)


def archive(entry: Entry) -> Iterator[Entry]:
    """The members of a zip or a tar. A damaged one yields those that it can, then raises."""
    head, layers = packing.head(entry)
    kind = diagnose.kind(head)
    if kind not in diagnose.ARCHIVES:
        if kind:
            raise DataError(f"{entry.name}: a single {kind} file, not an archive", "give its folder")
        raise diagnose.not_data(entry.name, head, layers)
    entry = packing.seekable(entry)
    members = _zip if kind == "zip" else _tar
    for member in members(entry, Shared(entry.open())):
        if not _LITTER.search(member.inner):
            yield member


def _names(entry: Entry, member: str) -> tuple[str, str]:
    member = member.replace("\\", "/").removeprefix("./")
    return f"{entry.name}:{member}", f"{entry.inner}/{member}"


def _too_many(entry: Entry) -> DataError:
    return limits.exceeded(entry.name, "it has too many members", limits.ARCHIVE_MEMBERS)


def unzipping(open_member: Callable[[], IO[bytes]], name: str) -> IO[bytes]:
    import zipfile

    try:
        return cast(IO[bytes], packing.Inflating(_with_isal(open_member()), name))
    except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
        cause = "it needs a password" if "password" in str(error) else str(error)
        raise DataError(f"{name}: cannot be unzipped: {cause}", f"unzip it yourself, or {AGAIN}") from None


def _with_isal(member: Any) -> Any:
    # zipfile has no hook for a faster inflater. If it renames this, only speed is lost.
    if type(getattr(member, "_decompressor", None)).__module__ == "zlib":
        from isal import isal_zlib

        member._decompressor = isal_zlib.decompressobj(-15)
    return member


def _zip(entry: Entry, shared: Shared) -> Iterator[Entry]:
    import zipfile

    # zipfile reads the whole directory at once, so take the count from the zip64 end record first.
    _, zip64, record = shared.read(max(0, entry.size - 66_000), 66_000).rpartition(b"PK\6\6\x2c\0\0\0")
    if zip64 and int.from_bytes(record[24:32], "little") > limits.ARCHIVE_MEMBERS:
        raise _too_many(entry)
    try:
        opened = zipfile.ZipFile(shared.entry("", "").open())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise DataError(f"{entry.name}: a zip that is cut short or damaged", AGAIN) from None
    if "xl/workbook.xml" in opened.NameToInfo:
        raise DataError(f"{entry.name}: an Excel workbook", "save it as CSV")
    for info in opened.infolist():
        if not info.filename.endswith(("/", "\\")):
            name, inner = _names(entry, info.filename)
            yield Entry(name, inner, info.file_size, partial(unzipping, partial(opened.open, info), name))


def _tar(entry: Entry, shared: Shared) -> Iterator[Entry]:
    import tarfile

    last, end = "its start", 0
    try:
        with entry.open() as stream, tarfile.open(fileobj=stream, mode="r:") as opened:
            for count, info in enumerate(opened):
                if count == limits.ARCHIVE_MEMBERS:
                    raise _too_many(entry)
                last, end = info.name, opened.offset
                if info.islnk():  # tar stores a second name for one file as a link to the first
                    info = opened.getmember(info.linkname)
                if info.isfile():
                    size = min(info.size, entry.size - info.offset_data)
                    yield shared.entry(*_names(entry, last), info.offset_data, size)
    except (tarfile.TarError, KeyError, ValueError):
        pass
    # tarfile takes a damaged header for the end of the archive; the true end is a block of zeros.
    if shared.read(end, 512) != bytes(512):
        raise DataError(f"{entry.name}: a tar that is cut short or damaged at or after {last}", AGAIN)
