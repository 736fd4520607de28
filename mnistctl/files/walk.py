"""The files in a folder, a zip or a tar. Nothing is extracted, so a member's path is only text.

Anything unreadable, such as a folder without permission, is listed too. Opening its entry raises the reason.
"""

import os
import posixpath
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import IO, TYPE_CHECKING, cast

from .. import limits
from ..errors import DataError, Kind, UsageError
from ..idx import AGAIN
from . import compression, diagnose
from .entry import Entry, Shared, chunks

if TYPE_CHECKING:
    import tarfile

# Hidden files, other programs' folders, what operating systems leave behind, and downloads that have not finished.
_LITTER = re.compile(
    r"(^|/)(\.[^./]|(__MACOSX|__pycache__|site-packages|node_modules|\$RECYCLE\.BIN|lost\+found)(/|$))"
    r"|(Thumbs\.db|desktop\.ini|Zone\.Identifier|\.(part|crdownload|tmp|aria2|lock))$",
    re.I,
)
_TAR_BLOCK = 512
_ZIP_TAIL = 66_000  # bytes at the end of a zip that hold its end records, whatever its comment


def is_litter(path: str) -> bool:
    return bool(_LITTER.search(path))


def given(place: str) -> Entry:
    """A file that the user named. Standard input and other pipes are copied to a temporary file."""
    if place == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError("- means standard input, but nothing is piped in")
        return Shared.spool(chunks(sys.stdin.buffer), "standard input").entry("standard input", "")
    if os.path.exists(place) and not os.path.isfile(place):
        with open(place, "rb") as stream:
            return Shared.spool(chunks(stream), place).entry(place, os.path.basename(place))
    return Entry.of(place)


def _unopenable(name: str, inner: str, why: str, hint: str = "", kind: str = Kind.NOT_DATA) -> Entry:
    def refuse() -> IO[bytes]:
        raise DataError(f"{name}: {why}", hint, kind)

    return Entry(name, inner, 0, refuse)


def folder(path: str, inner: str = "", litter: list[str] | None = None, above: tuple[str, ...] = ()) -> Iterator[Entry]:
    """The files under a folder, sorted by name. The paths of what is skipped are added to `litter`."""
    above = (*above, os.path.realpath(path))
    with os.scandir(path) as listing:
        children = sorted(listing, key=attrgetter("name"))
    for child in children:
        own = inner + child.name
        if is_litter(child.name) or (child.is_dir(follow_symlinks=False) and _is_environment(child.path)):
            if litter is not None:
                litter.append(child.path)
        elif child.is_file(follow_symlinks=False) or os.path.isfile(child) or not os.path.exists(child):
            yield Entry.of(child.path, own)
        elif not child.is_dir():
            yield _unopenable(child.path, own, "a pipe or a device")
        elif any(_contains(os.path.realpath(child), parent) for parent in above):  # a symlink, or a Windows junction
            yield _unopenable(child.path, own, "a link to a folder that contains it")
        elif os.access(child, os.R_OK | os.X_OK):
            yield from folder(child.path, f"{own}/", litter, above)
        else:
            why = "no permission to open this folder"
            yield _unopenable(child.path, own, why, "check its permissions", Kind.UNREADABLE)


def _is_environment(path: str) -> bool:
    """Whether a folder is a Python virtual environment or a conda environment."""
    return any(os.path.exists(os.path.join(path, name)) for name in ("pyvenv.cfg", "conda-meta"))


def _contains(outer: str, path: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(outer, ""))


def is_archive(head: bytes) -> bool:
    return _is_tar(head) or head.startswith((b"PK\3\4", b"PK\5\6"))


def _is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def archive(entry: Entry) -> Iterator[Entry]:
    """The members of a zip or a tar. A damaged archive yields its readable members, and then raises."""
    head, layers = compression.head(entry)
    if not is_archive(head):
        error = diagnose.not_data(entry.name, head, layers)
        if error.kind == Kind.UNRECOGNISED:
            raise DataError(f"{entry.name}: a single file, not an archive", "give its folder", error.kind)
        raise error
    entry = compression.seekable(entry)
    members = _tar if _is_tar(head) else _zip
    for member in members(entry, Shared(entry.open())):
        if not is_litter(member.inner.removeprefix(entry.inner)):
            yield member


def _names(entry: Entry, member: str) -> tuple[str, str]:
    """A member's name for messages, and its path within the source."""
    member = member.replace("\\", "/").removeprefix("./")
    return f"{entry.name}:{member}", f"{entry.inner}/{member}"


def _too_many(entry: Entry) -> DataError:
    return limits.exceeded(entry.name, "it has too many members", limits.ARCHIVE_MEMBERS)


def unzipping(open_member: Callable[[], IO[bytes]], name: str) -> IO[bytes]:
    import zipfile

    from . import fastzip

    try:
        member = open_member()
    except NotImplementedError as error:  # such as Deflate64, which Windows uses for large files
        raise DataError(f"{name}: cannot be unzipped: {error}", "unzip it yourself", Kind.UNSUPPORTED) from None
    except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
        raise DataError(f"{name}: cannot be unzipped: {error}", f"unzip it yourself, or {AGAIN}") from None
    fastzip.inflate_fast(member)
    return cast(IO[bytes], compression.Inflating(member, name))


def _zip(entry: Entry, shared: Shared) -> Iterator[Entry]:
    import zipfile

    # zipfile reads the whole directory at once, so take the count from the zip64 end record first.
    tail = shared.read(max(0, entry.size - _ZIP_TAIL), _ZIP_TAIL)
    _, is_zip64, record = tail.rpartition(b"PK\6\6\x2c\0\0\0")
    if is_zip64 and int.from_bytes(record[24:32], "little") > limits.ARCHIVE_MEMBERS:
        raise _too_many(entry)
    try:
        opened = zipfile.ZipFile(shared.entry("", "").open())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise DataError(f"{entry.name}: a zip that is truncated or damaged", AGAIN, Kind.CUT_SHORT) from None
    for info in opened.infolist():
        name, inner = _names(entry, info.filename)
        is_encrypted = info.flag_bits & 1
        if is_encrypted:
            yield _unopenable(name, inner, "it needs a password", "unzip it yourself", Kind.UNREADABLE)
        elif not name.endswith("/"):
            yield Entry(name, inner, info.file_size, partial(unzipping, partial(opened.open, info), name))


def _tar(entry: Entry, shared: Shared) -> Iterator[Entry]:
    import tarfile

    members: dict[str, tarfile.TarInfo] = {}
    last, end = "its start", 0
    try:
        with entry.open() as stream, tarfile.open(fileobj=stream, mode="r:") as opened:
            for count, info in enumerate(opened):
                if count == limits.ARCHIVE_MEMBERS:
                    raise _too_many(entry)
                members[posixpath.normpath(info.name)] = info
                last, end = info.name, opened.offset
    except (tarfile.TarError, ValueError):
        pass
    for info in members.values():
        name, inner = _names(entry, info.name)
        target = _link_target(info, members)
        if target is None or target.sparse is not None:
            why = "a link or a sparse file, whose bytes this tar does not hold in full"
            yield _unopenable(name, inner, why, "extract the tar, and give its folder", Kind.UNREADABLE)
        elif target.isfile():
            yield shared.entry(name, inner, target.offset_data, min(target.size, entry.size - target.offset_data))
    # tarfile takes a damaged header for the end of the archive; the true end is a block of zeros.
    if shared.read(end, _TAR_BLOCK) != bytes(_TAR_BLOCK):
        raise DataError(f"{entry.name}: a tar that is truncated or damaged at or after {last}", AGAIN, Kind.CUT_SHORT)


def _link_target(info: "tarfile.TarInfo", members: "dict[str, tarfile.TarInfo]") -> "tarfile.TarInfo | None":
    """The member itself, or the file that it links to, if that is in the tar."""
    if not (info.islnk() or info.issym()):
        return info
    start = posixpath.dirname(info.name) if info.issym() else ""
    target = members.get(posixpath.normpath(posixpath.join(start, info.linkname)))
    return target if target and target.isfile() else None
