"""Why a mirror did not deliver. Code decides by a fault's kind, and never by its wording."""

from enum import Enum, auto
from typing import NamedTuple

from ..errors import DataError, Kind


class FaultKind(Enum):
    UNREACHABLE = auto()  # no answer came, or the connection broke
    REFUSED = auto()  # the server answered with an error
    MISSING = auto()  # the server, folder or archive does not have the file
    PLACEHOLDER = auto()  # a web page or an error message came in place of the file
    WRONG_CONTENT = auto()  # the bytes are not the pinned ones
    UNVERIFIABLE = auto()  # the copy is uncompressed, and no hash is published for that form


class Fault(NamedTuple):
    kind: FaultKind
    reason: str  # it names neither the mirror nor the file
    hint: str = ""  # a cause on this machine that the fault suggests

    @classmethod
    def of(cls, error: DataError) -> "Fault":
        """The fault of a mirror whose copy or archive was rejected with this error."""
        kinds = {
            Kind.MISSING: FaultKind.MISSING,
            Kind.UNREADABLE: FaultKind.UNREACHABLE,
            Kind.PLACEHOLDER: FaultKind.PLACEHOLDER,
        }
        return cls(kinds.get(error.kind, FaultKind.WRONG_CONTENT), error.message)


UNVERIFIABLE = Fault(
    FaultKind.UNVERIFIABLE,
    "its copy is uncompressed and cannot be checked, because only the compressed file has a published hash",
    "use a mirror that has the original compressed file",
)


class MirrorError(Exception):
    """A request failed, because of the mirror or the network. The subclass says what to do next."""

    def __init__(self, kind: FaultKind, reason: str, hint: str = "", status: int | None = None) -> None:
        super().__init__(reason)
        self.fault = Fault(kind, reason, hint)
        self.status = status  # the HTTP status, if that is what went wrong


class TransientError(MirrorError):
    """The same request may work later."""

    wait = 0.0  # the seconds that the server asked us to wait
    ruled_out_a_path = False  # the search for the file made progress before this error


class FileUnavailableError(MirrorError):
    """This file will not come from this address, but others may."""


class MirrorUnusableError(MirrorError):
    """Nothing will come from this mirror."""
