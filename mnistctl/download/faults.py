"""Why a mirror did not deliver. Code goes by a fault's kind; its words are only for people."""

from enum import Enum, auto
from typing import NamedTuple

from ..errors import DataError, Kind


class FaultKind(Enum):
    UNREACHABLE = auto()  # no answer came, or the connection broke
    REFUSED = auto()  # the server answered with an error
    MISSING = auto()  # the server, folder or archive does not have the file
    PLACEHOLDER = auto()  # a web page or the like came in place of the file
    WRONG_CONTENT = auto()  # other bytes than the pinned ones came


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


class MirrorError(Exception):
    """A request failed, by the mirror's doing or the network's. The subclass says what to do next."""

    def __init__(self, kind: FaultKind, reason: str, hint: str = "", status: int | None = None) -> None:
        super().__init__(reason)
        self.fault = Fault(kind, reason, hint)
        self.status = status  # the HTTP status, if that is what went wrong


class TransientError(MirrorError):
    """The same request may work later."""

    wait = 0.0  # the seconds that the server asked us to stay away
    narrowed_search = False  # an address was ruled out on the way, so the next try starts further on


class FileUnavailableError(MirrorError):
    """This file will not come from this address, but others may."""


class MirrorUnusableError(MirrorError):
    """Nothing will come from this mirror."""
