"""Where a mirror keeps a file and in what form, found out by asking.

A mirror is first taken to have the pinned bytes. If its answer shows another form, `OtherForm` says which.
"""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NamedTuple, Protocol
from urllib.parse import quote, urlsplit

from ..catalog import File
from ..catalog.mirrors import Origin
from ..files import diagnose
from .faults import FaultKind, FileUnavailableError, MirrorError, TransientError
from .forms import Form, OtherForm, expected_size, largest_size
from .http import Client, Reply

GZIP_MAGIC = b"\x1f\x8b"
PAGE_BYTES = 1 << 16  # of a body without a length that is read to see whether it is a server's own page
LONGEST_MESSAGE = 1024  # plain text that is longer is not a server's "File not found"


class Route(Protocol):
    """How to ask one mirror for one file."""

    form: Form

    def open(self, client: Client, start: int, stop: int) -> Reply:
        """Ask for these bytes of the current form. The reply may start earlier."""


class Spelling(NamedTuple):
    """One of the ways in which a mirror may write a file's path."""

    nested: bool  # under a folder with the dataset's name, as in a root
    unpacked: bool


@dataclass
class RemoteFolder:
    """What has been learnt about one address for one dataset. The routes to its files share it."""

    address: str
    origin: Origin
    found: Spelling | None = None  # the spelling that last worked
    misses: Counter[Spelling] = field(default_factory=Counter)
    denied: MirrorError | None = None  # it wants a login for every path, so asking again would only annoy it

    def spellings(self, file: File) -> list[Spelling]:
        """The spellings that are worth trying, the likeliest first."""
        names_dataset = urlsplit(self.address).path.rstrip("/").endswith(f"/{file.dataset}")
        if names_dataset or self.origin is Origin.MIRRORS_FILE:
            nestings = [False]
        elif self.origin is Origin.OPTION:
            nestings = [True, False]
        else:
            nestings = [False, True]
        packings = [False] if file.unpacked_name == file.name else [False, True]
        return [Spelling(nested, unpacked) for unpacked in packings for nested in nestings]

    def url(self, file: File, spelling: Spelling) -> str:
        path = file.unpacked_name if spelling.unpacked else file.name
        if spelling.nested:
            path = f"{file.dataset}/{path}"
        parts = urlsplit(self.address)
        return parts._replace(path=f"{parts.path.rstrip('/')}/{quote(path)}").geturl()


class FolderRoute:
    """A file that has a URL of its own."""

    def __init__(self, folder: RemoteFolder, file: File) -> None:
        self.form = Form(expected_size(file))
        self._folder = folder
        self._file = file
        self._spellings = folder.spellings(file)  # only one, once the file has been found
        self._ruled_out: dict[Spelling, MirrorError] = {}

    def open(self, client: Client, start: int, stop: int) -> Reply:
        """Try each spelling in turn. Servers answer a wrong path with all sorts of status, not only 404."""
        folder = self._folder
        if folder.denied and not folder.found:
            raise folder.denied
        byte_range = f"{start}-{stop - 1}" if self.form.size else None
        errors = dict(self._ruled_out)
        already_ruled_out = len(errors)
        untried = [spelling for spelling in self._spellings if spelling not in errors]
        for spelling in sorted(untried, key=lambda spelling: (spelling != folder.found, folder.misses[spelling])):
            try:
                return self._ask(client, spelling, byte_range)
            except FileUnavailableError as error:
                errors[spelling] = error
                # A rate limit may let one request through, and it must not go to this path every time.
                if error.fault.kind in (FaultKind.MISSING, FaultKind.PLACEHOLDER):
                    self._ruled_out[spelling] = error
                    folder.misses[spelling] += 1
            except TransientError as error:
                if error.status is None:  # no other path would get an answer either
                    raise
                errors[spelling] = error
                error.narrowed_search = len(self._ruled_out) > already_ruled_out
                if error.status < HTTPStatus.INTERNAL_SERVER_ERROR:  # it is busy, whatever the path
                    raise
                if error.wait:  # it may be the path, so start with another after the wait
                    folder.misses[spelling] += 1
                    raise
        raise self._conclusion(errors)

    def _conclusion(self, errors: dict[Spelling, MirrorError]) -> MirrorError:
        """The most telling of the errors that the spellings gave."""
        found = self._folder.found
        # Once the mirror's layout is known, what it says about the other layout means nothing.
        telling = [error for spelling, error in errors.items() if found and spelling.nested == found.nested]
        telling = telling or list(errors.values())
        for error in telling:
            if isinstance(error, TransientError):
                return error

        self._ruled_out = {}  # a second chance starts afresh
        if not found and all(error.status == HTTPStatus.UNAUTHORIZED for error in telling):
            self._folder.denied = telling[0]
        return min(telling, key=lambda error: (error.status is not None, error.fault.kind is FaultKind.MISSING))

    def _ask(self, client: Client, spelling: Spelling, byte_range: str | None) -> Reply:
        reply = client.get(self._folder.url(self._file, spelling), byte_range)
        try:
            self._refuse_placeholder(reply)
            form = self._form_of(reply, spelling)
            self._spellings, self._ruled_out = [spelling], {}
            self._folder.found = spelling
            if form != self.form:
                raise OtherForm(form)
        except BaseException:
            reply.close()
            raise
        return reply

    def _refuse_placeholder(self, reply: Reply) -> None:
        """Raise if a server's own page came. A pinned file may look like one, so looks alone never decide."""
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

    def _form_of(self, reply: Reply, spelling: Spelling) -> Form:
        """The form that a reply carries. Raises if its size shows that it cannot be the file."""
        file, total = self._file, reply.total
        if reply.garbled:
            return Form(None)
        if total is None:
            may_differ = not reply.ranged and self._may_differ_from_pinned(reply, spelling)
            return Form(None) if may_differ or reply.unsatisfiable else self.form
        if self.form.size is None and total <= largest_size(file):
            return self.form
        if total == self.form.size:
            return Form(None) if reply.unsatisfiable else self.form
        if self.form.size == expected_size(file) and _is_plausible_size(total, file):
            return Form(total)
        pinned = f", not {file.size:,}" if file.size else ""
        raise FileUnavailableError(FaultKind.WRONG_CONTENT, f"wrong bytes: its copy has {total:,} bytes{pinned}")

    def _may_differ_from_pinned(self, reply: Reply, spelling: Spelling) -> bool:
        """Whether a body without a length shows any sign of being another form."""
        was_unpacked_on_the_way = self._file.name.endswith(".gz") and not GZIP_MAGIC.startswith(reply.peek()[:2])
        return reply.encoded or spelling.unpacked or was_unpacked_on_the_way or not self._file.size


def _is_text(head: bytes) -> bool:
    return bool(head) and head.isascii() and b"\0" not in head


def _is_plausible_size(size: int, file: File) -> bool:
    """Whether this may be the file unpacked or compressed afresh. Anything else is not worth a download."""
    if size == file.unpacked_size:
        return True
    # A quicker level of compression makes a file up to a quarter larger.
    largest = file.size * 5 // 4 + 1024 if file.size else largest_size(file)
    return 0 < size <= largest
