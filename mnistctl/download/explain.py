"""Turning the HTTP library's errors and a server's statuses into faults, in plain words.

A library's message can quote a password, so only the system's own words are passed on.
"""

import re
import socket
import ssl
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.client import responses

from urllib3 import exceptions

from .faults import FaultKind, FileUnavailableError, MirrorError, MirrorUnusableError, TransientError
from .network import PROXY_HINT, Proxy

_NETWORK_HINT = "check the connection; behind a proxy, set HTTPS_PROXY"
_CA_HINT = "if a proxy or a private CA signs the traffic here, set REQUESTS_CA_BUNDLE to its certificate"
_OUT_OF_DATE = (9, 10)  # OpenSSL's codes for a certificate that is not yet valid, and for one that has expired
_DEEPEST_CAUSE = 10  # errors can be each other's causes


def silence(timeout: float) -> TransientError:
    return TransientError(FaultKind.UNREACHABLE, f"no answer for {timeout:g} s", _NETWORK_HINT)


def cut() -> TransientError:
    return TransientError(FaultKind.UNREACHABLE, "the connection was cut")


def wrong_range() -> TransientError:
    return TransientError(FaultKind.WRONG_CONTENT, "it sent the wrong range")


# A request that got no answer


def connection_error(error: BaseException, proxy: Proxy | None, timeout: float) -> MirrorError:
    cause = _first_cause(error)
    if isinstance(cause, ssl.SSLCertVerificationError):
        hint = f"check this machine's clock; {_CA_HINT}" if cause.verify_code in _OUT_OF_DATE else _CA_HINT
        reason = f"its certificate is not trusted: {cause.verify_message}"
        return MirrorUnusableError(FaultKind.UNREACHABLE, reason, hint)
    if isinstance(error, ValueError):
        return MirrorUnusableError(FaultKind.UNREACHABLE, "its address, or one that it redirects to, is not usable")
    if proxy:
        return _proxy_error(error, cause, proxy, timeout)
    return _direct_error(cause, timeout)


def _first_cause(error: BaseException) -> BaseException:
    """The error that the library's own errors wrap."""
    for _ in range(_DEEPEST_CAUSE):
        wrapped = [e for e in (error.__cause__, error.__context__, *error.args) if isinstance(e, BaseException)]
        if not wrapped:
            break
        error = wrapped[0]
    return error


def _direct_error(cause: BaseException, timeout: float) -> TransientError:
    words = getattr(cause, "strerror", None) or type(cause).__name__
    hint = _NETWORK_HINT
    if isinstance(cause, TimeoutError):
        return silence(timeout)
    if isinstance(cause, socket.gaierror):
        reason = "its name was not found"
        hint = f"DNS is failing: {_NETWORK_HINT}"
    elif isinstance(cause, ssl.SSLError):
        reason = f"TLS failed: {cause.reason or words}"
        hint = _CA_HINT
    elif isinstance(cause, ConnectionResetError):
        reason = "it closed the connection without an answer"
    elif isinstance(cause, ConnectionRefusedError):
        reason = "connection refused"
    else:
        reason = f"cannot connect: {words}"
    return TransientError(FaultKind.UNREACHABLE, reason, hint)


def _proxy_error(error: BaseException, cause: BaseException, proxy: Proxy, timeout: float) -> MirrorError:
    # The standard library gives the status of a refused CONNECT nowhere but in this text.
    if tunnel := re.match(r"Tunnel connection failed: (\d+)", str(cause)):
        return _proxy_refusal(int(tunnel[1]), proxy)
    direct = _direct_error(cause, timeout).fault
    if isinstance(cause, ssl.SSLError) and not isinstance(error, exceptions.ProxyError):
        hint = direct.hint  # the tunnel was made, and TLS failed inside it
    elif advice := _scheme_advice(cause, proxy):
        hint = f"{advice}; otherwise {PROXY_HINT}"
    else:
        hint = PROXY_HINT
    return TransientError(FaultKind.UNREACHABLE, f"through the proxy {proxy}: {direct.reason}", hint)


def _scheme_advice(cause: BaseException, proxy: Proxy) -> str | None:
    """The scheme to try, where the failure is what a proxy of another kind would give."""
    scheme = proxy.parts.scheme
    if isinstance(cause, socket.gaierror):
        looks_up_names_here = scheme in ("socks4", "socks5")
        return "start the proxy's address with socks5h:// so that it looks up names" if looks_up_names_here else None
    if isinstance(cause, ConnectionRefusedError):
        return None
    if scheme == "http":
        return "if it is a SOCKS proxy, start its address with socks5h://"
    return "if it is a plain HTTP proxy, as most are, start its address with http://"


def _proxy_refusal(status: int, proxy: Proxy | None) -> MirrorError:
    reason = f"the proxy {proxy or 'of this network'} answered {_named(status)}"
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return TransientError(FaultKind.UNREACHABLE, reason, PROXY_HINT)
    return MirrorUnusableError(FaultKind.UNREACHABLE, reason, PROXY_HINT)


# An answer that is an error


def status_error(status: int, headers: Mapping[str, str], proxy: Proxy | None) -> MirrorError:
    reason = _named(status)
    if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return _proxy_refusal(status, proxy)
    if status == HTTPStatus.UNAUTHORIZED:
        return FileUnavailableError(FaultKind.REFUSED, reason, "give the host a machine entry in ~/.netrc", status)
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        return FileUnavailableError(FaultKind.MISSING, reason, status=status)
    is_busy = status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
    if not is_busy and status < HTTPStatus.INTERNAL_SERVER_ERROR:
        return FileUnavailableError(FaultKind.REFUSED, reason, status=status)

    wait = _requested_wait(headers)
    if wait:
        reason += f", and asks for a wait of {wait:,.0f} s"
    error = TransientError(FaultKind.REFUSED, reason, status=status)
    error.wait = wait
    return error


def _named(status: int) -> str:
    return f"HTTP {status} {responses.get(status, '')}".strip()


def _requested_wait(headers: Mapping[str, str]) -> float:
    """The seconds in Retry-After, which may be a date, or in a used-up RateLimit: `"name";r=0;t=SECONDS`."""
    retry_after = headers.get("Retry-After", "").strip()
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (ValueError, OverflowError):
        pass
    for policy in headers.get("RateLimit", "").split(","):
        values = dict(re.findall(r";\s*([rt])=(\d+)", policy))
        if values.get("r", "0") == "0" and "t" in values:
            return float(values["t"])
    return 0.0
