"""Mirrors that are a folder at a URL: finding out where a file is, and in what form.

A mirror is first assumed to have the pinned bytes. If its answer shows another form, `OtherForm` is raised.
"""

import hashlib
from http import HTTPStatus
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from ..catalog import File
from ..catalog.mirrors import Origin
from ..files import diagnose
from .faults import UNVERIFIABLE, FaultKind, FileUnavailableError, MirrorError, TransientError
from .forms import Form, OtherForm, expected_size, is_unverifiable, largest_size
from .http import Client, Reply
from .lookup import root_folders

GZIP_MAGIC = b"\x1f\x8b"
PAGE_BYTES = 1 << 16  # of a body without a length that is read to see whether it is a server's own page
LONGEST_MESSAGE = 1024  # plain text that is longer is not a server's "File not found"


class Location(NamedTuple):
    """Where a mirror may keep a file."""

    subfolder: str  # empty if the file is directly at the address
    name: str


class RemoteFolder:
    """One address for one dataset. The first file that is found settles which subfolder holds the dataset."""

    def __init__(self, address: str, origin: Origin, file: File) -> None:
        self.address = urlsplit(address)
        self.is_settled = False
        self.denied: MirrorError | None = None  # every path needs a login, so no more requests are sent

        in_a_root = root_folders(file)
        if origin is Origin.MIRRORS_FILE or PurePosixPath(unquote(self.address.path)).name in in_a_root:
            self.subfolders = [""]
        elif origin is Origin.OPTION:
            self.subfolders = [*in_a_root, ""]
        else:
            self.subfolders = ["", *in_a_root]

    def url(self, location: Location) -> str:
        path = f"{self.address.path.rstrip('/')}/{quote('/'.join(filter(None, location)), safe='/@')}"
        return self.address._replace(path=path).geturl()


class FolderRoute:
    """How to ask for a file that has a URL of its own."""

    def __init__(self, folder: RemoteFolder, file: File) -> None:
        self.form = Form(expected_size(file))
        self._folder = folder
        self._file = file
        self._locations = [Location(subfolder, name) for name in file.names for subfolder in folder.subfolders]
        self._ruled_out: dict[Location, MirrorError] = {}

    def open(self, client: Client, start: int, stop: int) -> Reply:
        """Ask for these bytes of the current form. The reply may start earlier.

        Each location is tried in turn. Servers answer a wrong path with many statuses, not only with 404.
        """
        folder = self._folder
        byte_range = f"{start}-{stop - 1}" if self.form.size else None
        if folder.denied and not folder.is_settled:
            raise folder.denied
        # The route keeps its own locations if a parallel request has settled on another subfolder.
        locations = [place for place in self._locations if place.subfolder in folder.subfolders] or self._locations
        errors = dict(self._ruled_out)
        ruled_out_before = len(errors)
        for location in [location for location in locations if location not in errors]:
            try:
                return self._ask(client, location, byte_range)
            except FileUnavailableError as error:
                errors[location] = error
                # A rate limit may let one request through, and it must not go to this path every time.
                if error.fault.kind in (FaultKind.MISSING, FaultKind.PLACEHOLDER):
                    self._ruled_out[location] = error
            except TransientError as error:
                errors[location] = error
                error.ruled_out_a_path = len(self._ruled_out) > ruled_out_before
                if not error.status or error.status < HTTPStatus.INTERNAL_SERVER_ERROR:
                    raise  # it is down or busy, whatever the path
                if error.wait:  # the path may be the cause, so start with another after the wait
                    self._locations = sorted(self._locations, key=location.__eq__)
                    raise
        raise self._conclusion([errors[location] for location in locations])

    def _conclusion(self, errors: list[MirrorError]) -> MirrorError:
        """The most informative of the errors that the locations gave."""
        for error in errors:
            if isinstance(error, TransientError):
                return error
        self._ruled_out = {}  # a last chance tries them all again
        if all(error.status == HTTPStatus.UNAUTHORIZED for error in errors):
            self._folder.denied = errors[0]
        return min(errors, key=lambda error: (bool(error.status), error.fault.kind is FaultKind.MISSING))

    def _ask(self, client: Client, location: Location, byte_range: str | None) -> Reply:
        reply = client.get(self._folder.url(location), byte_range)
        try:
            self._refuse_placeholder(reply)
            form = self._form_of(reply, location)
            self._locations, self._ruled_out = [location], {}
            self._folder.subfolders, self._folder.is_settled = [location.subfolder], True
            if form != self.form:
                raise OtherForm(form)
        except BaseException:
            reply.close()
            raise
        return reply

    def _refuse_placeholder(self, reply: Reply) -> None:
        """Raise if a server's own page came. A pinned file may look like one, so its size or hash is checked too."""
        head = reply.peek()
        if reply.start or reply.total in (expected_size(self._file), self._file.unpacked_size):
            return
        if not (diagnose.impostor(head) or _is_text(head)):
            return
        size = reply.total
        if size is None:
            head = reply.peek(PAGE_BYTES)
            size = len(head)
            if reply.ranged or size >= PAGE_BYTES or hashlib.sha256(head).hexdigest() in self._file.names.values():
                return
        if page := diagnose.impostor(head):
            raise FileUnavailableError(FaultKind.PLACEHOLDER, f"it sent {page[0]}")
        if size <= LONGEST_MESSAGE and _is_text(head):
            raise FileUnavailableError(FaultKind.PLACEHOLDER, f'it sent text: "{head[:80].decode()}"')

    def _form_of(self, reply: Reply, location: Location) -> Form:
        """The form that a reply carries. Raises if its size shows that it cannot be the file."""
        file, total = self._file, reply.total
        if reply.garbled:
            return Form(None)
        if total is None:
            may_differ = not reply.ranged and self._may_differ_from_pinned(reply, location)
            return Form(None) if may_differ or reply.unsatisfiable else self.form
        if self.form.size is None and total <= largest_size(file):
            return self.form
        if total == self.form.size:
            return Form(None) if reply.unsatisfiable else self.form
        if is_unverifiable(total, file):
            raise FileUnavailableError(*UNVERIFIABLE)
        if self.form.size == expected_size(file) and _is_plausible_size(total, file):
            return Form(total)
        pinned = f", not {file.size:,}" if file.size else ""
        raise FileUnavailableError(FaultKind.WRONG_CONTENT, f"wrong bytes: its copy has {total:,} bytes{pinned}")

    def _may_differ_from_pinned(self, reply: Reply, location: Location) -> bool:
        """Whether a body without a length shows any sign of being another form."""
        file = self._file
        lacks_gzip_magic = file.name.endswith(".gz") and not GZIP_MAGIC.startswith(reply.peek()[:2])
        return reply.encoded or location.name != file.name or lacks_gzip_magic or not file.size


def _is_text(head: bytes) -> bool:
    return bool(head) and head.isascii() and b"\0" not in head


def _is_plausible_size(size: int, file: File) -> bool:
    """Whether this may be the file uncompressed or recompressed. Anything else is not worth a download."""
    if size == file.unpacked_size:
        return True
    # A quicker level of compression makes a file up to a quarter larger.
    largest = file.size * 5 // 4 + 1024 if file.size else largest_size(file)
    return 0 < size <= largest
