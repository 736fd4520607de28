"""Hiding the secrets in URLs before they are shown. Both the login and the query may be secret.

A URL may be mistyped, and a password may hold any character, so this module does not parse URLs. It hides
everything between the scheme and the last `@`, which is sometimes more than is needed.
"""

import re

HIDDEN = "***"

# `http:` counts with any slashes after it: people mistype them, and a path loses the second one.
_SCHEME = r"(?:\b(?:ht|f)tps?:(?!\s)[/\\]*|\b[a-z][a-z0-9+]{1,15}://)"
# A URL ends at a space, unless the space is between `user:` and `@`. Digits after a colon are a port.
_LOGIN_WITH_SPACES = r"[^\s/:@]+:(?!\s|\d+\b)[^\n@]*@"
_URL_IN_TEXT = rf"(?i)({_SCHEME})((?:{_LOGIN_WITH_SPACES})?\S*[^\s:,;'\"])"


def address(given: str) -> str:
    """A URL without its secrets. A path is returned as it is."""
    scheme = re.match(_SCHEME, given, re.IGNORECASE)
    if not scheme:
        return given
    return scheme[0] + after_scheme(given[scheme.end() :])


def text(message: str) -> str:
    """A message without the secrets of any URL in it."""
    return re.sub(_URL_IN_TEXT, lambda url: url[1] + after_scheme(url[2]), message)


def after_scheme(rest: str) -> str:
    """The part that may be shown of `user:password@host/path?query`."""
    login, at, location = rest.rpartition("@")
    if "?" in login:
        # Either the password holds a `?` or the query holds an `@`, so both sides may be secret.
        return HIDDEN
    location = location.partition("?")[0]
    return f"{HIDDEN}@{location}" if at else location
