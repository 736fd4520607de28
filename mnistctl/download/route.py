"""Where a mirror keeps a file and in what form, found out by asking.

A mirror is first taken to have the pinned bytes. If its answer shows another form (unpacked,
compressed afresh, inside a zip), `Moved` says which, and that form becomes a download of its own.
"""

import io
import struct
import threading
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import IO, NamedTuple
from urllib.parse import urlsplit

from .. import limits
from ..catalog import File
from ..catalog.mirrors import ANY, Mirror
from ..files import diagnose, walk
from ..files.entry import Entry, Window
from . import local
from .http import Absent, Client, Passing, Reply

TAIL_BYTES = 4096  # of a zip, which is where its directory is
SLACK = 1 << 16  # how much earlier than asked a range may start


class Form(NamedTuple):
    size: int | None  # None if the server does not say
    offset: int = 0  # of its first byte within the address
    member: zipfile.ZipInfo | None = None  # it is this member of a zip, from its local header on
    archive: bool = False  # it is a whole zip


class Moved(Exception):
    def __init__(self, form: Form) -> None:
        self.form = form


def ceiling(file: File) -> int:
    """No form of a file is larger than this."""
    return file.unpacked_size * 101 // 100 + 1024


@dataclass
class Site:
    """What the routes to one address share."""

    flat: bool = False  # its files were found without their dataset's folder
    members: list[zipfile.ZipInfo] | None = None  # a zip's directory
    size: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class Route:
    def __init__(self, mirror: Mirror, address: str, file: File, site: Site) -> None:
        self.file, self._site = file, site
        self.form = Form(file.size or file.unpacked_size)
        url = urlsplit(address)
        self.zipped = url.path.lower().endswith(".zip")
        folder = url.path.rstrip("/")
        nested = ANY in mirror.datasets and not folder.endswith(f"/{file.dataset}")
        self._urls = [
            (not prefix, url._replace(path=f"{folder}/{prefix}{name}").geturl())
            for name in file.names
            for prefix in [f"{file.dataset}/"] * nested + [""]
        ]
        if self.zipped:
            self._urls = [(True, address)]

    def stream(
        self, client: Client, start: int, stop: int, answered: Callable[[Reply, bool | None], None]
    ) -> Iterator[tuple[int, bytes]]:
        """The bytes of the current form from `start` or earlier, each run with its offset."""
        form = self.form
        if self.zipped and not (form.member or form.archive):
            raise Moved(self._locate(client))
        wanted = f"{form.offset + start}-{form.offset + stop - 1}" if form.size else None
        absences = []
        for flat, url in sorted(self._urls, key=lambda pair: pair[0] != self._site.flat):
            try:
                with client.get(url, wanted) as reply:
                    chunks = reply.chunks()
                    first = next(chunks, b"") if not reply.unsatisfiable else b""
                    if not reply.start and not self.zipped and (page := diagnose.impostor(first)):
                        raise Absent(f"it sent {page[0]}")
                    if 0 < len(first) == reply.total and first.isascii() and b"\0" not in first:
                        raise Absent(f'it sent text: "{first[:80].decode()}"')
                    try:
                        self._check(reply, form, url)
                    except Moved:
                        self._urls = [(flat, url)]
                        raise
                    self._urls, self._site.flat = [(flat, url)], flat
                    whole = (start, stop) == (0, form.size) or not wanted
                    answered(reply, reply.ranged or (None if whole and not form.member else False))
                    offset = reply.start - form.offset
                    while first:
                        yield offset, first
                        offset, first = offset + len(first), next(chunks, b"")
                    return
            except Absent as absent:
                absences.append(absent)
        raise next((absent for absent in absences if not absent.reason.startswith("HTTP")), absences[0])

    def _check(self, reply: Reply, form: Form, url: str) -> None:
        file, total = self.file, reply.total
        if self.zipped:
            if (self._site.size and total not in (None, self._site.size)) or reply.unsatisfiable:
                raise Absent("its zip changed during the download")
        elif reply.garbled or (total is None and not reply.ranged and self._may_differ(reply, url)):
            if form.size:
                raise Moved(Form(None))
        elif not form.size:
            if (total or 0) > ceiling(file):
                raise Absent(f"wrong bytes: its copy has {total:,} bytes")
        elif total is not None and total != form.size:
            # Compressing afresh changes the size a little. Anything else is not worth a download.
            most = file.size * 5 // 4 + 1024 if file.size else ceiling(file)
            if form.size != (file.size or file.unpacked_size) or not (0 < total <= most or total == file.unpacked_size):
                expected = f", not {file.size:,}" if file.size else ""
                raise Absent(f"wrong bytes: its copy has {total:,} bytes{expected}")
            raise Moved(Form(total))
        elif reply.unsatisfiable:
            raise Moved(Form(None))

    def _may_differ(self, reply: Reply, url: str) -> bool:
        return reply.encoded or not self.file.size or not urlsplit(url).path.endswith(self.file.name)

    def _locate(self, client: Client) -> Form:
        site = self._site
        with site.lock:
            if site.members is None:
                site.members = self._directory(client)
        members = {info.filename: info for info in site.members}
        for name in local.candidates(self.file, list(members)):
            start = members[name].header_offset
            stop = min((i.header_offset for i in site.members if i.header_offset > start), default=site.size)
            size = min(stop - start, members[name].compress_size + 30 + 2 * 0xFFFF)
            if start >= 0 and 30 < size <= ceiling(self.file) + 2 * 0xFFFF:
                return Form(size, start, members[name])
        raise Absent("its zip does not have it")

    def _directory(self, client: Client) -> list[zipfile.ZipInfo]:
        def ask(wanted: str, size: int) -> tuple[Reply, bytes]:
            with client.get(self._urls[0][1], wanted) as reply:
                data = b""
                for chunk in reply.chunks():
                    data += chunk
                    if not reply.ranged or len(data) > size + SLACK:
                        break
            if not reply.start and (page := diagnose.impostor(data)):
                raise Absent(f"it sent {page[0]}")
            if not reply.ranged or not reply.total or reply.garbled:
                if (reply.total or 0) > limits.REMOTE_ZIP_BYTES:
                    raise Absent(f"its zip is over the limit of {limits.REMOTE_ZIP_BYTES:,} bytes")
                self._site.size = 0 if reply.garbled else reply.total or 0
                raise Moved(Form(self._site.size or None, archive=True))
            return reply, data

        last, data = ask(f"-{TAIL_BYTES}", TAIL_BYTES)

        def read(offset: int, size: int) -> bytes:
            nonlocal last, data
            if not last.start <= offset < last.start + len(data):
                last, data = ask(f"{offset}-{offset + size - 1}", size)
            if not last.start <= offset < last.start + len(data):
                raise Passing("it sent the wrong range")
            return data[offset - last.start :][:size]

        self._site.size = last.total or 0
        try:
            return zipfile.ZipFile(io.BufferedReader(Window(read, 0, self._site.size))).infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise Absent("wrong bytes: it is not a zip") from None

    def entries(self, download: Entry) -> list[Entry]:
        """What may be the file, within a finished download of the current form."""
        if self.form.archive:
            members = {entry.inner: entry for entry in walk.archive(download)}
            return [members[name] for name in local.candidates(self.file, list(members))]
        if not (info := self.form.member):
            return [download]

        def member() -> IO[bytes]:
            stream = download.open()
            stream.seek(30 + sum(struct.unpack("<26x2H", stream.read(30))))
            return zipfile.ZipExtFile(stream, "r", info)  # type: ignore[return-value]

        return [Entry(download.name, download.inner, info.file_size, lambda: walk.unzipping(member, download.name))]
