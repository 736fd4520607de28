"""This machine's settings for reaching a URL: its proxy, its login and the certificates to trust."""

import base64
import ipaddress
import os
import ssl
import urllib.request
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

import urllib3

from .. import redact
from .faults import FaultKind, MirrorUnusableError

PROXY_HINT = "check the proxy's address and password in HTTPS_PROXY, HTTP_PROXY and ALL_PROXY"
_PROXY_SCHEMES = ("http", "https", "socks4", "socks4a", "socks5", "socks5h")
_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")  # the first that is set wins


def host_of(url: str) -> str:
    """The host and port, without any login."""
    return urlsplit(url).netloc.rpartition("@")[2].lower()


def without_login(url: str) -> str:
    return urlsplit(url)._replace(netloc=host_of(url)).geturl()


# Proxies


class Proxy(NamedTuple):
    parts: SplitResult

    @property
    def is_socks(self) -> bool:
        return self.parts.scheme.startswith("socks")

    def __str__(self) -> str:
        return redact.address(self.parts.geturl())


def proxy_for(url: str) -> Proxy | None:
    """The proxy that the environment or the system sets for this URL."""
    proxies = urllib.request.getproxies()
    setting = proxies.get(urlsplit(url).scheme) or proxies.get("all")
    if not setting or _bypasses_proxy(url, proxies.get("no", "")):
        return None
    if "://" not in setting:  # `host:port` or `user:password@host:port`, as curl takes them
        setting = f"http://{setting}"
    with suppress(ValueError):
        parts = urlsplit(setting)
        if parts.scheme in _PROXY_SCHEMES and parts.hostname and parts.port != 0:
            return Proxy(parts)
    raise MirrorUnusableError(
        FaultKind.UNREACHABLE,
        f"the proxy {redact.address(setting)} is not a usable address",
        f"start it with http:// or socks5h://, and percent-encode special characters; {PROXY_HINT}",
    )


def _bypasses_proxy(url: str, no_proxy: str) -> bool:
    """The standard library knows NO_PROXY's names, but not its networks, such as 10.0.0.0/8."""
    for network in no_proxy.split(","):
        with suppress(ValueError):  # the host or the entry is a name
            if ipaddress.ip_address(urlsplit(url).hostname or "") in ipaddress.ip_network(network.strip(), False):
                return True
    return bool(urllib.request.proxy_bypass(host_of(url)))


# Logins


def login_in(url: SplitResult) -> str | None:
    """The Authorization header for the login that is written in a URL."""
    if not url.username and not url.password:
        return None
    return _basic(unquote_to_bytes(url.username or ""), unquote_to_bytes(url.password or ""))


def netrc_logins() -> dict[str, str]:
    """The Authorization header for each host that has a `machine` entry in the user's .netrc.

    A `default` entry is left out, because it would send a password to every mirror.
    """
    paths = [os.environ["NETRC"]] if os.environ.get("NETRC") else ["~/.netrc", "~/_netrc"]
    path = next(filter(os.path.isfile, map(os.path.expanduser, paths)), None)
    if path is None:
        return {}
    import netrc

    try:
        entries = netrc.netrc(path).hosts
    except (netrc.NetrcParseError, OSError, UnicodeError):
        return {}  # public mirrors need no login, and for a private one the hint on a 401 leads here
    return {
        host.lower(): _basic((login or account or "").encode(), (password or "").encode())
        for host, (login, account, password) in entries.items()
        if host != "default"
    }


def _basic(user: bytes, password: bytes) -> str:
    return "Basic " + base64.b64encode(user + b":" + password).decode()


# Certificates


def tls_context() -> ssl.SSLContext:
    """A context that trusts the user's own CA file if one is set, and otherwise certifi's."""
    import certifi

    trusted = next(filter(None, map(os.environ.get, _CA_VARIABLES)), None) or certifi.where()
    context = urllib3.util.create_urllib3_context()
    # Python 3.13 rejects corporate CAs that lack optional fields; this checks them as 3.12 does.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    try:
        if os.path.isdir(trusted):
            context.load_verify_locations(capath=trusted)
        else:
            context.load_verify_locations(cafile=trusted)
    except OSError:
        reason = f"the CA file {trusted} is not there, or holds no certificate"
        raise MirrorUnusableError(FaultKind.UNREACHABLE, reason, "check REQUESTS_CA_BUNDLE and SSL_CERT_FILE") from None
    return context
