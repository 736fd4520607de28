"""One HTTP request, with everything that can go wrong with it put in plain words.

Bytes are read raw, as they arrive: never decoded, and placed by Content-Range whatever the status.
"""

import errno
import os
import re
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from http.client import responses
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3

from .. import __version__

READ_BYTES = 1 << 18
_NETWORK = "check the connection; behind a proxy, set HTTPS_PROXY"
_PROXY = "check the proxy's address and password in HTTPS_PROXY, HTTP_PROXY and ALL_PROXY"
_CA = "if a proxy or a private CA signs the traffic here, set REQUESTS_CA_BUNDLE to its certificate"


class Fault(Exception):
    """The mirror's doing, or the network's: try another. `hint` names a cause on this machine."""

    def __init__(self, reason: str, hint: str = "", wait: float = 0.0) -> None:
        self.reason, self.hint, self.wait = reason, hint, wait


class Passing(Fault):
    """It may work later; not before `wait` seconds."""


class Absent(Fault):
    """This address does not have the file."""


class Hopeless(Fault):
    """Nothing will come from this mirror."""


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2].lower()


def silence(timeout: float) -> Passing:
    return Passing(f"no answer for {timeout:g} s", _NETWORK)


class _Adapter(requests.adapters.HTTPAdapter):
    """Python 3.13 rejects corporate CAs that lack optional fields; this checks them as 3.12 does."""

    _context: ssl.SSLContext | None = None

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if host["scheme"] == "https":
            self._context = self._context or urllib3.util.create_urllib3_context()
            self._context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            pool["ssl_context"] = self._context
        return host, pool


class Reply:
    def __init__(self, response: requests.Response) -> None:
        self._raw = response.raw
        self.host = host_of(response.url)
        headers = response.headers
        self.unsatisfiable = response.status_code == 416
        length = headers.get("Content-Length", "")
        self._length = int(length) if length.isdecimal() and not self.unsatisfiable else None
        placed = re.fullmatch(r"bytes[ =](?:(\d+)-(\d+)|\*)/(\d+|\*)", headers.get("Content-Range", "").strip())
        self.ranged = bool(placed)
        self.start = int(placed[1] or 0) if placed else 0
        self.total = self._length if not placed else None if placed[3] == "*" else int(placed[3])
        self.encoded = headers.get("Content-Encoding", "identity").lower() != "identity"
        # A slice that was compressed on the way cannot be put at any offset.
        self.garbled = bool(placed and placed[2] and self.encoded and self._length != int(placed[2]) + 1 - self.start)
        if response.status_code == 206 and not placed:
            raise Hopeless("it sent part of the file without saying which")

    def chunks(self) -> Iterator[bytes]:
        while data := self._raw.read1(READ_BYTES, decode_content=False):
            yield data

    def interrupt(self) -> None:
        """Wake a reader in another thread; closing would block."""
        with suppress(Exception):
            self._raw.shutdown()


class Client:
    """One connection at a time, kept alive. A session is not shared between threads."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._session = requests.Session()
        self._session.mount("https://", _Adapter())
        # Some caches ignore Range if the request accepts gzip.
        self._session.headers.update({"User-Agent": f"mnistctl/{__version__}", "Accept-Encoding": "identity"})
        self._session.verify = os.environ.get("SSL_CERT_FILE") or True  # requests' own variables win

    @contextmanager
    def get(self, url: str, wanted: str | None) -> Iterator[Reply]:
        """`wanted` is a byte range, such as `0-99`. Errors of the caller's own are left as they are."""
        headers = {"Range": f"bytes={wanted}"} if wanted else {}
        try:
            response = self._session.get(url, headers=headers, stream=True, timeout=self._timeout)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise self._explain(error) from None
        with response:
            _check_status(response)
            try:
                yield Reply(response)
            except urllib3.exceptions.ReadTimeoutError:
                raise silence(self._timeout) from None
            except urllib3.exceptions.HTTPError:
                raise Passing("the connection was cut") from None

    def close(self) -> None:
        self._session.close()

    def _explain(self, error: BaseException) -> Fault:
        """Library messages can quote a password, so only the system's own words are passed on."""
        first = _first_cause(error)
        words = getattr(first, "strerror", None) or type(first).__name__
        proxied = isinstance(error, requests.exceptions.ProxyError) or "SOCKS" in str(error)
        if isinstance(error, requests.exceptions.InvalidProxyURL | requests.exceptions.InvalidSchema):
            return Hopeless("the proxy's address, or a redirect, is not usable", _PROXY)
        if tunnel := re.search(r"Tunnel connection failed: (\d+)", str(first)):
            kind = Passing if tunnel[1].startswith("5") else Hopeless
            return kind(f"the proxy answered {_status(int(tunnel[1]))}", _PROXY)
        if isinstance(first, ssl.SSLCertVerificationError):
            clock = "check this machine's clock; " * ("expired" in words or "not yet valid" in words)
            return Hopeless(f"its certificate is not trusted: {first.verify_message}", clock + _CA)
        if "CA certificate bundle" in str(first):
            return Hopeless("the CA file is not there", "check REQUESTS_CA_BUNDLE and SSL_CERT_FILE")
        if proxied:
            return Passing(f"the proxy failed: {words}", _PROXY)
        if isinstance(first, TimeoutError):
            return silence(self._timeout)
        if isinstance(first, socket.gaierror):
            return Passing("its name was not found", f"DNS is failing: {_NETWORK}")
        if isinstance(error, requests.TooManyRedirects):
            return Hopeless("it redirects without end")
        if isinstance(first, ssl.SSLError):
            return Passing(f"TLS failed: {first.reason or words}", _CA)
        if isinstance(first, ConnectionResetError):
            return Passing("it closed the connection without an answer", _NETWORK)
        refused = getattr(first, "errno", None) == errno.ECONNREFUSED
        return Passing("connection refused" if refused else f"cannot connect: {words}", _NETWORK)


def _first_cause(error: BaseException, depth: int = 10) -> BaseException:
    wrapped = (cause for cause in (error.__cause__, error.__context__, *error.args) if isinstance(cause, BaseException))
    cause = next(wrapped, None)
    return _first_cause(cause, depth - 1) if cause and depth else error


def _status(code: int) -> str:
    return f"HTTP {code} {responses.get(code, '')}".strip()


def _check_status(response: requests.Response) -> None:
    code = response.status_code
    if code in (200, 206, 416):
        return
    if code in (408, 429) or code >= 500:
        wait = _seconds(response.headers.get("Retry-After", ""))
        raise Passing(_status(code) + (f", and asks for a wait of {wait:,.0f} s" if wait else ""), wait=wait)
    if code == 407:
        raise Hopeless(f"the proxy answered {_status(code)}", _PROXY)
    if code == 401:
        raise Hopeless(_status(code), "put the host's login in ~/.netrc")
    with suppress(urllib3.exceptions.HTTPError):
        response.raw.read1(READ_BYTES, decode_content=False)  # so that the connection can be used again
    raise Absent(_status(code))


def _seconds(retry_after: str) -> float:
    if retry_after.strip().isdecimal():
        return float(retry_after)
    try:
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0.0
