"""Getting pinned files from mirrors.

- `local` reads mirrors that are folders or archives.
- `engine` downloads from mirrors that are URLs. It runs a thread for each piece.
- `plan` chooses among the `offers` of the mirrors, and `pieces` divides the bytes among their connections.
- `remote_folder` and `remote_zip` find a file on a mirror. `http` makes one request, in a `session` of requests.
- `target` records the bytes that have arrived, `partial` keeps them on disk, and `assembly` stores complete files.
"""

from pathlib import Path

from .. import store
from ..catalog import File
from ..errors import DataError
from ..events import Events
from ..files.entry import Entry
from .faults import UNVERIFIABLE, Fault
from .forms import is_unverifiable

TIMEOUT = 10.0
RETRIES = 3


class Outcome:
    """What happened to the files that were asked for. Mirrors are given by name."""

    def __init__(self) -> None:
        self.stored: dict[File, Path] = {}
        self.suppliers: dict[File, dict[str, int]] = {}  # for each file that was fetched, the bytes from each mirror
        self.faults: dict[tuple[str, File], Fault] = {}  # the latest, for each mirror and file


class Destination:
    """The root that files are being fetched into, and the outcome so far."""

    def __init__(self, root: Path, events: Events, force: bool = False) -> None:
        self.root = root
        self.events = events
        self.force = force
        self.outcome = Outcome()

    def adopt(self, file: File, entry: Entry) -> Fault | None:
        """Store `entry` as `file`, or return why it is not that file."""
        try:
            self.outcome.stored[file] = store.adopt(self.root, file, entry, self.events, self.force)
        except DataError as error:
            return UNVERIFIABLE if is_unverifiable(entry.size, file) else Fault.of(error)
        return None
