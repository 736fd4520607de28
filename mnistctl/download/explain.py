"""Turning the HTTP library's errors and a server's statuses into faults, in plain words.

A library's message can quote a password, so only the operating system's words are shown.
"""

import re
import socket
import ssl
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.client import responses

from .. import redact
from .faults import FaultKind, FileUnavailableError, MirrorError, MirrorUnusableError, TransientError

_NETWORK_HINT = "check the connection; behind a proxy, set HTTPS_PROXY"
_CA_HINT = "if a proxy or a private CA signs the traffic here, set REQUESTS_CA_BUNDLE to its certificate"
_PROXY_HINT = (
    "check the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY: most start with http://, and a SOCKS proxy"
    " with socks5h://; percent-encode special characters in the password"
)
_OUT_OF_DATE = (9, 10)  # OpenSSL's codes for a certificate that is not yet valid, and for one that has expired
_DEEPEST_CAUSE = 10  # errors can be each other's causes


def silence(timeout: float) -> TransientError:
    return TransientError(FaultKind.UNREACHABLE, f"no answer for {timeout:g} s", _NETWORK_HINT)


def cut() -> TransientError:
    return TransientError(FaultKind.UNREACHABLE, "the connection was cut")


def wrong_range() -> TransientError:
    return TransientError(FaultKind.WRONG_CONTENT, "it sent the wrong range")


def unusable_proxy(proxy: str) -> MirrorUnusableError:
    reason = f"the proxy {redact.address(proxy)} is not a valid address"
    return MirrorUnusableError(FaultKind.UNREACHABLE, reason, _PROXY_HINT)


def unusable_ca_file(path: str) -> MirrorUnusableError:
    reason = f"the CA file {path} does not exist, or has no certificate"
    return MirrorUnusableError(FaultKind.UNREACHABLE, reason, "check REQUESTS_CA_BUNDLE and SSL_CERT_FILE")


# A request that got no answer


def connection_error(error: BaseException, proxy: str | None, timeout: float) -> MirrorError:
    cause = _first_cause(error)
    if isinstance(cause, ssl.SSLCertVerificationError):
        hint = f"check this machine's clock; {_CA_HINT}" if cause.verify_code in _OUT_OF_DATE else _CA_HINT
        reason = f"its certificate is not trusted: {cause.verify_message}"
        return MirrorUnusableError(FaultKind.UNREACHABLE, reason, hint)
    direct = _direct_error(cause, timeout)
    if not proxy:
        return direct
    # The standard library gives the status of a refused CONNECT only in this text.
    if tunnel := re.match(r"Tunnel connection failed: (\d+)", str(cause)):
        return _proxy_refusal(int(tunnel[1]), f"the proxy {redact.address(proxy)}")
    reason = f"through the proxy {redact.address(proxy)}: {direct.fault.reason}"
    return TransientError(FaultKind.UNREACHABLE, reason, _PROXY_HINT)


def _first_cause(error: BaseException) -> BaseException:
    """The error that the library's own errors wrap."""
    for _ in range(_DEEPEST_CAUSE):
        wrapped = [e for e in (error.__cause__, error.__context__, *error.args) if isinstance(e, BaseException)]
        if not wrapped:
            break
        error = wrapped[0]
    return error


def _direct_error(cause: BaseException, timeout: float) -> TransientError:
    match cause:
        case TimeoutError():
            return silence(timeout)
        case socket.gaierror():
            return TransientError(FaultKind.UNREACHABLE, "its name was not found", f"DNS is failing: {_NETWORK_HINT}")
        case ssl.SSLError():
            return TransientError(FaultKind.UNREACHABLE, f"TLS failed: {cause.reason or cause.strerror}", _CA_HINT)
        case ConnectionResetError():
            reason = "it closed the connection without an answer"
        case ConnectionRefusedError():
            reason = "connection refused"
        case _:
            reason = f"cannot connect: {getattr(cause, 'strerror', None) or type(cause).__name__}"
    return TransientError(FaultKind.UNREACHABLE, reason, _NETWORK_HINT)


def _proxy_refusal(status: int, proxy: str) -> MirrorError:
    reason = f"{proxy} answered {_named(status)}"
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return TransientError(FaultKind.UNREACHABLE, reason, _PROXY_HINT)
    return MirrorUnusableError(FaultKind.UNREACHABLE, reason, _PROXY_HINT)


# An answer that is an error


def status_error(status: int, headers: Mapping[str, str]) -> MirrorError:
    reason = _named(status)
    if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return _proxy_refusal(status, "the proxy")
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
