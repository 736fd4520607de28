"""The errors that users can meet. Each says what is wrong, what to do, and how the process exits."""


class Error(Exception):
    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        if "http" in message.lower():  # a URL that was given in place of a name or a path may hold a secret
            import re

            message = re.sub(r"(?i)(https?:[/\\]+)[^/\s]*@", r"\1***@", message)
            message = re.sub(r"(?i)(https?:[/\\][^?\s]*)\?\S*[^:\s]", r"\1", message)
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class DataError(Error):
    """The data is missing, broken or unrecognised."""


class UsageError(Error):
    """The request itself cannot be met."""

    exit_code = 2


class FetchError(Error):
    """No mirror could deliver."""

    exit_code = 3


class LocalError(Error):
    """This machine is in the way: a full disk, no permission, an output that exists."""

    exit_code = 4


def missing_extra(package: str, extra: str) -> UsageError:
    return UsageError(f"the {extra} extra is not installed; run: pip install {package}")
