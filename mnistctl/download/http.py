"""One HTTP request and its reply. Whatever goes wrong is raised as a `MirrorError`.

Bytes are read raw, as they arrive: never decoded, and placed by Content-Range whatever the status.
"""

import re
import string
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from http import HTTPStatus
from ssl import SSLContext
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

import urllib3

from .. import __version__
from . import explain, network
from .faults import FaultKind, FileUnavailableError, MirrorError, MirrorUnusableError, TransientError
from .network import Proxy, host_of

READ_BYTES = 1 << 18
MOST_REDIRECTS = 30
KEPT_CONNECTIONS = 32  # to one host or proxy; the plan is what limits those in use

_WITH_CONTENT = (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)
# Some servers answer any Range header with one of these, and serve the whole file without it.
_RANGE_REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_IMPLEMENTED)
_CONTENT_RANGE = re.compile(r"bytes[ =](?:(?P<first>\d+)-(?P<last>\d+)|\*)/(?:(?P<total>\d+)|\*)", re.IGNORECASE)


class Reply:
    """An answer that carries a file or a part of it. Close it when done."""

    def __init__(self, response: urllib3.BaseHTTPResponse, url: str, timeout: float) -> None:
        self._response = response
        self._timeout = timeout
        self._peeked = b""
        headers = response.headers
        self.host = host_of(url)
        self.unsatisfiable = response.status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
        self.encoded = headers.get("Content-Encoding", "identity").lower() != "identity"

        declared = headers.get("Content-Length", "")
        length = int(declared) if declared.isdecimal() and not self.unsatisfiable else None
        content_range = _CONTENT_RANGE.fullmatch(headers.get("Content-Range", "").strip())
        self.ranged = content_range is not None
        self.start = 0  # the offset of its first byte
        self.total = length  # the size of the whole file, if the server says
        self.garbled = False  # a slice that was compressed on the way, which fits at no offset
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
            return self._response.read1(READ_BYTES, decode_content=False)
        except urllib3.exceptions.ReadTimeoutError:
            raise explain.silence(self._timeout) from None
        except urllib3.exceptions.HTTPError:
            raise explain.cut() from None

    def interrupt(self) -> None:
        """Wake a reader in another thread; closing would block."""
        with suppress(OSError, ValueError, RuntimeError):  # it has ended already
            if self._response.connection:
                self._response.shutdown()

    def close(self) -> None:
        _release(self._response)


class Client:
    """Makes requests from any thread, and keeps connections alive between them."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._netrc = network.netrc_logins()
        self._lock = threading.Lock()
        self._pools: dict[tuple[str, str], tuple[urllib3.PoolManager, Proxy | None]] = {}  # by scheme and host
        self._accepts_range: dict[str, bool] = {}  # by host, once that is known

    def get(self, url: str, byte_range: str | None) -> Reply:
        """Ask for a range such as `0-99`, or for the whole file. The reply says which bytes it really has."""
        if byte_range is None:
            # Google Cloud Storage unpacks a stored .gz unless the request accepts gzip.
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
        with self._lock:
            for pool, _ in self._pools.values():
                pool.clear()

    def _get(self, url: str, headers: dict[str, str]) -> Reply:
        """Follow redirects to a reply. Logins and cookies go only to the host that they belong to."""
        first_url = url
        cookies: dict[str, list[str]] = defaultdict(list)
        for _ in range(MOST_REDIRECTS):
            private = {"Authorization": self._login(url, first_url), "Cookie": "; ".join(cookies[host_of(url)])}
            response, proxy = self._send(url, headers | {name: value for name, value in private.items() if value})
            if response.status in _WITH_CONTENT:
                return self._reply(response, url)

            _discard(response)
            location = response.get_redirect_location()
            if not location:
                raise explain.status_error(response.status, response.headers, proxy)
            cookies[host_of(url)] += [cookie.partition(";")[0] for cookie in response.headers.getlist("Set-Cookie")]
            url = _redirected(url, location)
        raise MirrorUnusableError(FaultKind.UNREACHABLE, "it redirects without end")

    def _reply(self, response: urllib3.BaseHTTPResponse, url: str) -> Reply:
        reply = Reply(response, url, self._timeout)
        if response.status == HTTPStatus.PARTIAL_CONTENT and not reply.ranged:
            reply.close()
            raise MirrorUnusableError(FaultKind.WRONG_CONTENT, "it sent part of the file without saying which")
        return reply

    def _login(self, url: str, first_url: str) -> str | None:
        """A login in the URL wins over .netrc. It follows a redirect on its own host, but not out of TLS."""
        here, first = urlsplit(url), urlsplit(first_url)
        login = network.login_in(here)
        if not login and host_of(url) == host_of(first_url) and here.scheme in (first.scheme, "https"):
            login = network.login_in(first)
        return login or self._netrc.get(here.hostname or "")

    def _send(self, url: str, headers: dict[str, str]) -> tuple[urllib3.BaseHTTPResponse, Proxy | None]:
        proxy = None
        try:
            pool, proxy = self._pool_for(url)
            response = pool.urlopen(
                "GET",
                network.without_login(url),
                headers={"User-Agent": f"mnistctl/{__version__}", "Accept": "*/*", **headers},
                timeout=self._timeout,
                redirect=False,
                retries=False,
                preload_content=False,
                decode_content=False,
            )
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise explain.connection_error(error, proxy, self._timeout) from None
        return response, proxy

    def _pool_for(self, url: str) -> tuple[urllib3.PoolManager, Proxy | None]:
        scheme = urlsplit(url).scheme
        key = scheme, host_of(url)
        with self._lock:
            if key not in self._pools:
                proxy = network.proxy_for(url)
                self._pools[key] = self._new_pool(scheme, proxy), proxy
            return self._pools[key]

    def _new_pool(self, scheme: str, proxy: Proxy | None) -> urllib3.PoolManager:
        options: dict[str, Any] = {"maxsize": KEPT_CONNECTIONS}
        if scheme == "https":
            options["ssl_context"] = self._tls
        if proxy is None:
            return urllib3.PoolManager(**options)

        address = network.without_login(proxy.parts.geturl())
        if proxy.is_socks:
            from urllib3.contrib.socks import SOCKSProxyManager

            user, password = unquote(proxy.parts.username or ""), unquote(proxy.parts.password or "")
            return SOCKSProxyManager(address, user or None, password or None, **options)
        if proxy.parts.scheme == "https":
            options["proxy_ssl_context" if scheme == "https" else "ssl_context"] = self._tls
        if login := network.login_in(proxy.parts):
            options["proxy_headers"] = {"Proxy-Authorization": login}
        return urllib3.ProxyManager(address, **options)

    @cached_property
    def _tls(self) -> SSLContext:
        """One for all connections, because loading the certificates takes longer than a small download."""
        return network.tls_context()


def _redirected(url: str, location: str) -> str:
    """The URL that a Location header leads to. Headers arrive as Latin-1, whatever their bytes mean."""
    with suppress(ValueError):
        target = urljoin(url, quote(location, safe=string.punctuation, encoding="latin-1"))
        if urlsplit(target).scheme in ("http", "https"):
            return target
    raise FileUnavailableError(FaultKind.REFUSED, "it redirects to an address that is not usable")


def _discard(response: urllib3.BaseHTTPResponse) -> None:
    """Read a short body that is not wanted, so that its connection can be used again."""
    with suppress(urllib3.exceptions.HTTPError):
        response.read1(READ_BYTES, decode_content=False)
    _release(response)


def _release(response: urllib3.BaseHTTPResponse) -> None:
    response.close()  # this closes the connection only if some of the body is unread
    response.release_conn()
