"""One HTTP request and its reply. Every failure is raised as a `MirrorError`.

Bytes are read raw, as they arrive. They are never decoded, and Content-Range says where they belong.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import requests
import urllib3

from .. import __version__
from . import explain
from .faults import FaultKind, FileUnavailableError, MirrorError, MirrorUnusableError, TransientError
from .session import Adapter, Session, host_of, netrc_logins

READ_BYTES = 1 << 18

_WITH_CONTENT = (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)
# Some servers answer any Range header with one of these, and serve the whole file without it.
_RANGE_REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_IMPLEMENTED)
_CONTENT_RANGE = re.compile(r"bytes[ =](?:(?P<first>\d+)-(?P<last>\d+)|\*)/(?:(?P<total>\d+)|\*)", re.IGNORECASE)


class Reply:
    """An answer that carries a file or a part of it. Close it when done."""

    def __init__(self, response: requests.Response, timeout: float) -> None:
        self._raw = response.raw
        self._timeout = timeout
        self._peeked = b""
        headers = response.headers
        self.host = host_of(response.url)
        self.unsatisfiable = response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
        self.encoded = headers.get("Content-Encoding", "identity").lower() != "identity"

        declared = headers.get("Content-Length", "")
        length = int(declared) if declared.isdecimal() and not self.unsatisfiable else None
        content_range = _CONTENT_RANGE.fullmatch(headers.get("Content-Range", "").strip())
        self.ranged = content_range is not None
        self.start = 0  # the offset of its first byte
        self.total = length  # the size of the whole file, if the server says
        self.garbled = False  # a range that was compressed on the way, so that it fits at no offset
        if content_range:
            self.start = int(content_range["first"] or 0)
            self.total = int(content_range["total"]) if content_range["total"] else None
            if self.encoded and content_range["last"]:
                self.garbled = length != int(content_range["last"]) + 1 - self.start

    def peek(self, size: int = 1) -> bytes:
        """The start of the body: at least `size` bytes, unless it is shorter. `chunks` gives them again."""
        while len(self._peeked) < size and (data := self._read()):
            self._peeked += data
        return self._peeked

    def chunks(self) -> Iterator[bytes]:
        if self._peeked:
            yield self._peeked
        while data := self._read():
            yield data

    def _read(self) -> bytes:
        if self.unsatisfiable:
            return b""
        try:
            return self._raw.read1(READ_BYTES, decode_content=False)
        except urllib3.exceptions.ReadTimeoutError:
            raise explain.silence(self._timeout) from None
        except urllib3.exceptions.HTTPError:
            raise explain.cut() from None

    def interrupt(self) -> None:
        """Wake a reader in another thread; closing would block."""
        with suppress(OSError, ValueError, RuntimeError):  # it has ended already
            if self._raw.connection:
                self._raw.shutdown()

    def close(self) -> None:
        _release(self._raw)


class Client:
    """Makes requests from any thread, and keeps connections alive between them."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._netrc = netrc_logins()
        self._adapter = Adapter()
        self._accepts_range: dict[str, bool] = {}  # by host, once that is known

    def get(self, url: str, byte_range: str | None) -> Reply:
        """Ask for a range such as `0-99`, or for the whole file. The reply says which bytes it really has."""
        if byte_range is None:
            # Google Cloud Storage decompresses a stored .gz unless the request accepts gzip.
            return self._get(url, {"Accept-Encoding": "gzip"})

        host = host_of(url)
        headers = {"Accept-Encoding": "identity"}  # some caches ignore Range if the request accepts gzip
        if self._accepts_range.get(host, True):
            try:
                reply = self._get(url, {**headers, "Range": f"bytes={byte_range}"})
            except MirrorError as error:
                if error.status not in _RANGE_REFUSALS or self._accepts_range.get(host):
                    raise
            else:
                if reply.ranged:
                    self._accepts_range[host] = True
                return reply

        try:
            reply = self._get(url, headers)
        except TransientError as error:
            if error.status:  # the refused request may have used up a rate limit, and would again
                self._accepts_range.setdefault(host, False)
            raise
        self._accepts_range.setdefault(host, False)
        return reply

    def close(self) -> None:
        self._adapter.close()

    def _get(self, url: str, headers: dict[str, str]) -> Reply:
        try:
            response = Session(self._adapter, self._netrc).get(
                url,
                headers={"User-Agent": f"mnistctl/{__version__}", **headers},
                timeout=self._timeout,
                stream=True,
                hooks={"response": _discard_unwanted_body},
            )
        except requests.TooManyRedirects:
            raise MirrorUnusableError(FaultKind.UNREACHABLE, "it redirects without end") from None
        except ValueError:
            reason = "its address, or one that it redirects to, is not valid"
            raise FileUnavailableError(FaultKind.UNREACHABLE, reason) from None
        if response.status_code not in _WITH_CONTENT:
            raise explain.status_error(response.status_code, response.headers)
        reply = Reply(response, self._timeout)
        if response.status_code == HTTPStatus.PARTIAL_CONTENT and not reply.ranged:
            reply.close()
            raise MirrorUnusableError(FaultKind.WRONG_CONTENT, "it sent a part of the file without saying which")
        return reply


def _discard_unwanted_body(response: requests.Response, **_: Any) -> None:
    """Reading a short body lets the connection be used again. requests would read even an endless one."""
    if response.status_code not in _WITH_CONTENT:
        with suppress(urllib3.exceptions.HTTPError):
            response.raw.read1(READ_BYTES, decode_content=False)
        _release(response.raw)


def _release(raw: urllib3.HTTPResponse) -> None:
    raw.close()  # this closes the connection only if some of the body is unread
    raw.release_conn()
