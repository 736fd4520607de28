"""requests, with the changes that downloading from untrusted mirrors needs.

- The `default` entry of .netrc is never sent, and no login follows a redirect from https to http.
- The proxy is chosen again after each redirect.
- All connections share one TLS context, because loading the certificates takes longer than a small download.
- `103 Early Hints` is skipped.
"""

import base64
import http.client
import os
import ssl
import urllib.request
from contextlib import suppress
from functools import cache, cached_property
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

import requests
import urllib3

from . import explain

KEPT_CONNECTIONS = 32  # to one host or proxy; the plan limits how many are in use
_PROXY_SCHEMES = ("http", "https", "socks4", "socks4a", "socks5", "socks5h")
_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")  # the first that is set wins


def host_of(url: str) -> str:
    """The host and port, without any login."""
    return urlsplit(url).netloc.rpartition("@")[2].lower()


class Session(requests.Session):
    """One request and its redirects. A session is not thread-safe, so each request has its own."""

    def __init__(self, adapter: "Adapter", netrc: dict[str, str]) -> None:
        super().__init__()
        self.trust_env = False
        self.auth = self._add_login
        self.mount("http://", adapter)
        self.mount("https://", adapter)
        self._netrc = netrc
        self._has_used_tls = False

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        # This removes the login if the host, port or scheme changes.
        super().rebuild_auth(prepared_request, response)  # type: ignore[no-untyped-call]
        self._add_login(prepared_request)

    def _add_login(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        url = urlsplit(request.url or "")
        login = _login_in(url.geturl()) or self._netrc.get(url.hostname or "")
        has_left_tls = self._has_used_tls and url.scheme != "https"
        if login and not has_left_tls:
            request.headers.setdefault("Authorization", login)
        self._has_used_tls |= url.scheme == "https"
        return request


class Adapter(requests.adapters.HTTPAdapter):
    """The connections of all sessions. A request that gets no answer raises a `MirrorError`."""

    def __init__(self) -> None:
        super().__init__(pool_connections=KEPT_CONNECTIONS, pool_maxsize=KEPT_CONNECTIONS)
        self._proxies = urllib.request.getproxies()

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> requests.Response:
        proxy = self._proxy_for(request.url or "")
        options["proxies"] = {"all": proxy} if proxy else {}
        try:
            return super().send(request, *args, **options)
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise explain.connection_error(error, proxy, options["timeout"]) from None

    def _proxy_for(self, url: str) -> str | None:
        proxy = requests.utils.select_proxy(url, self._proxies)
        if not proxy or requests.utils.should_bypass_proxies(url, no_proxy=None):
            return None
        if "://" not in proxy:  # requests misreads `user:password@host:port`
            proxy = f"http://{proxy}"
        with suppress(ValueError):
            parts = urlsplit(proxy)
            if parts.scheme in _PROXY_SCHEMES and parts.hostname and parts.port != 0:
                return proxy
        raise explain.unusable_proxy(proxy)

    def proxy_headers(self, proxy: str) -> dict[str, str]:
        login = _login_in(proxy)  # requests would allow only Latin-1 in the password
        return {"Proxy-Authorization": login} if login else {}

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        if urlsplit(proxy).scheme == "https":
            options["proxy_ssl_context"] = self._tls
        return super().proxy_manager_for(proxy, **options)

    def get_connection_with_tls_context(self, *args: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **options)
        pool.ConnectionCls = _skipping_early_hints(type(pool).ConnectionCls)
        if pool.scheme == "https":
            pool.conn_kw["ssl_context"] = self._tls
        return pool

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """Leave certificates to the shared context. requests would load them again for each connection."""

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        trusted = next(filter(None, map(os.environ.get, _CA_VARIABLES)), requests.utils.DEFAULT_CA_BUNDLE_PATH)
        context = urllib3.util.create_urllib3_context()
        # Python 3.13 rejects corporate CAs that lack optional fields. This checks them as 3.12 does.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        try:
            context.load_verify_locations(**{"capath" if os.path.isdir(trusted) else "cafile": trusted})
        except OSError:
            raise explain.unusable_ca_file(trusted) from None
        return context


class _FinalResponse(http.client.HTTPResponse):
    """http.client skips `100 Continue`, but takes any other 1xx status for the final answer."""

    def _read_status(self) -> tuple[str, int, str]:
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, http.client.CONTINUE if status < http.client.OK else status, reason


@cache
def _skipping_early_hints(connection: type) -> type:
    return type(connection.__name__, (connection,), {"response_class": _FinalResponse})


def netrc_logins() -> dict[str, str]:
    """The Authorization header for each host that has a `machine` entry in the user's .netrc."""
    paths = [os.environ["NETRC"]] if os.environ.get("NETRC") else ["~/.netrc", "~/_netrc"]
    path = next(filter(os.path.isfile, map(os.path.expanduser, paths)), None)
    if path is None:
        return {}
    import netrc

    try:
        entries = netrc.netrc(path).hosts
    except (netrc.NetrcParseError, OSError, UnicodeError):
        return {}  # public mirrors need no login, and the hint for a 401 names this file
    return {
        host.lower(): _basic(f"{login or account or ''}:{password or ''}".encode())
        for host, (login, account, password) in entries.items()
        if host != "default"
    }


def _login_in(url: str) -> str | None:
    """The Authorization header for the login that is written in a URL."""
    parts = urlsplit(url)
    if not parts.username and not parts.password:
        return None
    return _basic(unquote_to_bytes(f"{parts.username or ''}:{parts.password or ''}"))


def _basic(login: bytes) -> str:
    return "Basic " + base64.b64encode(login).decode()
