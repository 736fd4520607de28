"""Mirrors that are a zip. Only the wanted members are downloaded, if the server honours Range."""

import bisect
import io
import struct
import threading
import zipfile
from contextlib import closing
from typing import IO, cast

from .. import limits
from ..catalog import File
from ..files import diagnose, walk
from ..files.entry import Entry, Window
from . import explain
from .faults import FaultKind, FileUnavailableError
from .forms import Form, OtherForm, expected_size, largest_size
from .http import Client, Reply
from .lookup import NameIndex

TAIL_BYTES = 4096  # a zip's directory is at its end, and a small one fits in this
EARLY_BYTES = 1 << 16  # how much earlier than asked a cache may start a range

# A member's local header: fixed fields, which end in the lengths of the name and extra field that follow.
_LOCAL_HEADER = struct.Struct("<26x2H")
_LONGEST_HEADER = _LOCAL_HEADER.size + 2 * 0xFFFF


class RemoteZip:
    """A zip at a URL. Its directory is read once, by whichever route first needs it."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.size: int | None = None
        self._lock = threading.Lock()
        self._names: NameIndex | None = None
        self._members: dict[str, zipfile.ZipInfo] = {}
        self._boundaries: list[int] = []  # where each member starts, and where the zip ends
        self._whole: Form | None = None  # set if the server will only send all of it
        self._block_start, self._block = 0, b""  # the bytes that came last

    def locate(self, client: Client, file: File) -> Form:
        """The part of the zip to download for this file."""
        with self._lock:
            if self._names is None and self._whole is None:
                try:
                    self._read_directory(client)
                except OtherForm as other:
                    self._whole = other.form
        if self._whole:
            return self._whole
        assert self._names is not None
        for name in self._names.candidates(file):
            member = self._members[name]
            start = member.header_offset
            if 0 <= start < self._boundaries[-1]:
                stop = self._boundaries[bisect.bisect_right(self._boundaries, start)]
                size = min(stop - start, member.compress_size + _LONGEST_HEADER)
                if _LOCAL_HEADER.size < size <= largest_size(file) + _LONGEST_HEADER:
                    return Form(size, start, member)
        raise FileUnavailableError(FaultKind.MISSING, "its zip does not have the file")

    def _read_directory(self, client: Client) -> None:
        size = self.size = self._load_block(client, f"-{TAIL_BYTES}", TAIL_BYTES)
        remote_file = Window(lambda offset, count: self._read(client, offset, count), 0, size)
        try:
            members = zipfile.ZipFile(io.BufferedReader(remote_file)).infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise FileUnavailableError(FaultKind.WRONG_CONTENT, "wrong bytes: it is not a zip") from None
        self._members = {member.filename: member for member in members}
        self._boundaries = sorted([size, *(min(member.header_offset, size) for member in members)])
        self._names = NameIndex(self._members)

    def _read(self, client: Client, offset: int, count: int) -> bytes:
        if not self._block_has(offset):
            self._load_block(client, f"{offset}-{offset + count - 1}", count)
        if not self._block_has(offset):
            raise explain.wrong_range()
        start = offset - self._block_start
        return self._block[start : start + count]

    def _block_has(self, offset: int) -> bool:
        return self._block_start <= offset < self._block_start + len(self._block)

    def _load_block(self, client: Client, byte_range: str, count: int) -> int:
        """Download a range of about `count` bytes. Returns the size of the zip."""
        with closing(client.get(self.url, byte_range)) as reply:
            data = reply.peek(count + EARLY_BYTES if reply.ranged else 1)
        if not reply.start and (page := diagnose.impostor(data)):
            raise FileUnavailableError(FaultKind.PLACEHOLDER, f"it sent {page[0]}")
        if reply.ranged and reply.total and not reply.garbled:
            self._block_start, self._block = reply.start, data
            return reply.total

        if (reply.total or 0) > limits.REMOTE_ZIP_BYTES:
            reason = f"its zip is over the limit of {limits.REMOTE_ZIP_BYTES:,} bytes"
            raise FileUnavailableError(FaultKind.REFUSED, reason)
        self.size = None if reply.encoded else reply.total or None
        raise OtherForm(Form(self.size, whole_zip=True))


class ZipRoute:
    """How to ask for a file that is a member of a mirror's zip."""

    def __init__(self, archive: RemoteZip, file: File) -> None:
        self.form = Form(expected_size(file))
        self._archive = archive
        self._file = file

    def open(self, client: Client, start: int, stop: int) -> Reply:
        form, archive = self.form, self._archive
        if not (form.member or form.whole_zip):
            raise OtherForm(archive.locate(client, self._file))
        byte_range = f"{form.offset + start}-{form.offset + stop - 1}" if form.size else None
        reply = client.get(archive.url, byte_range)
        if reply.unsatisfiable or (archive.size and reply.total not in (None, archive.size)):
            reply.close()
            raise FileUnavailableError(FaultKind.WRONG_CONTENT, "its zip changed during the download")
        return reply


def unzipped(download: Entry, member: zipfile.ZipInfo) -> Entry:
    """The content of a member that was downloaded alone, from its local header on."""

    def open_member() -> IO[bytes]:
        stream = download.open()
        name_bytes, extra_bytes = _LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size))
        stream.seek(_LOCAL_HEADER.size + name_bytes + extra_bytes)
        return cast(IO[bytes], zipfile.ZipExtFile(stream, "r", member))

    return Entry(download.name, download.inner, member.file_size, lambda: walk.unzipping(open_member, download.name))
