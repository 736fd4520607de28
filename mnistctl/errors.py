"""The errors that users can meet. Each says what is wrong, what to do, and how the process exits."""

TYPE_CHECKING = False  # importing `typing` would slow every start
if TYPE_CHECKING:
    from typing import Any

    from numpy.typing import NDArray

MOST_ANSWERS = 4


class Kind:
    """What went wrong, for code that must tell errors apart. No code reads a message's wording.

    These are plain strings, so that importing the package loads no other module.
    """

    EMPTY = "empty"
    PLACEHOLDER = "placeholder"  # a web page, a server's error or a Git LFS pointer, in place of the data
    CUT_SHORT = "cut-short"
    DAMAGED = "damaged"
    UNREADABLE = "unreadable"  # a dangling link, or no permission
    UNRECOGNISED = "unrecognised"
    UNSUPPORTED = "unsupported"  # it may hold data, in a form that is not read
    NOT_DATA = "not-data"  # undamaged, but something else, such as a model's weights
    AMBIGUOUS = "ambiguous"  # the user has to say what it means
    MISMATCH = "mismatch"  # parts that do not belong together
    WRONG_CONTENT = "wrong-content"  # not the pinned bytes
    MISSING = "missing"
    OVER_LIMIT = "over-limit"
    USAGE = "usage"
    FETCH = "fetch"
    LOCAL = "local"


class Answer:
    """One possible reading of a source, as changes to the request that failed.

    `meaning` completes the sentence "If ...". `sources` replace the request's sources, unless there are none.
    `options` are added to the request, under their Python names. `images` is a NumPy array of the first few images.
    If `dataset_file` is set, no option can express the reading. The user then writes that file with `inspect`.
    """

    def __init__(
        self,
        meaning: str,
        sources: tuple[str, ...] = (),
        options: dict[str, str | int] | None = None,
        images: "NDArray[Any] | None" = None,
        dataset_file: str = "",
    ) -> None:
        self.meaning = meaning
        self.sources = sources
        self.options = options or {}
        self.images = images
        self.dataset_file = dataset_file


class Error(Exception):
    """`message` says what is wrong, `hint` what to do about it, and `kind` is one of `Kind`.

    A question has `answers`, with the most likely first, and `sources`, which are those that it asks about.
    """

    exit_code = 1
    kind = Kind.DAMAGED
    answers: tuple[Answer, ...] = ()
    sources: tuple[str, ...] = ()

    def __init__(self, message: str, hint: str = "", kind: str = "") -> None:
        from . import redact  # here, so that importing the package loads no other module

        # A URL that was given in place of a name or a path may hold a secret.
        message = redact.text(message)
        hint = redact.text(hint)
        super().__init__(message, hint, kind)
        self.kind = kind or self.kind
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class DataError(Error):
    """The data is missing, broken or unrecognised."""


class UsageError(Error):
    """The request itself cannot be met."""

    exit_code = 2
    kind = Kind.USAGE


class FetchError(Error):
    """No mirror could deliver."""

    exit_code = 3
    kind = Kind.FETCH


class LocalError(Error):
    """This machine is in the way: a full disk, no permission, an output that exists."""

    exit_code = 4
    kind = Kind.LOCAL


def question(message: str, hint: str, answers: list[Answer]) -> DataError:
    """The error for a source that can be read in more than one way."""
    error = DataError(message, hint, Kind.AMBIGUOUS)
    error.answers = tuple(answers[:MOST_ANSWERS])
    return error


def missing_extra(package: str, extra: str) -> UsageError:
    return UsageError(f"the {extra} extra is not installed; run: pip install {package}")
