"""Getting pinned files from mirrors.

- `local` reads mirrors that are folders or archives.
- `plan` decides which range comes from which mirror. With `sharing`, `state` and `spans`, it knows no
  sockets, threads or clock.
- `route` finds a file on a mirror, `remote_zip` finds it in a mirror's zip, and `http` makes one request,
  with the proxy, login and certificates of `network`.
- `partial` keeps the bytes on disk until they are whole.
- `engine` joins the plan, the routes and the partial files.
"""

from pathlib import Path

from .. import store
from ..catalog import File
from ..errors import DataError
from ..events import Events
from ..files.entry import Entry
from .faults import Fault

TIMEOUT = 10.0
RETRIES = 3


class Outcome:
    """What happened to the files that were asked for. Mirrors are given by name."""

    def __init__(self) -> None:
        self.stored: dict[File, Path] = {}
        self.suppliers: dict[File, dict[str, int]] = {}  # for each file that was fetched, the bytes from each mirror
        self.faults: dict[tuple[str, File], Fault] = {}  # the latest, for each mirror and file


class Destination:
    """The root that files are being fetched into, and the record of how that goes."""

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
            return Fault.of(error)
        return None
