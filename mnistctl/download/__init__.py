"""Getting pinned files from mirrors.

`plan` decides which range comes from which mirror, and knows no sockets, threads or clock. `http`
makes one request. `partial` keeps the bytes. `engine` joins the three. `local` reads folders and archives.
"""

from dataclasses import dataclass, field
from pathlib import Path

from ..catalog import File

TIMEOUT = 10.0
RETRIES = 3


@dataclass
class Outcome:
    """What happened to the files that were asked for. Mirrors are given by name."""

    stored: dict[File, Path] = field(default_factory=dict)
    suppliers: dict[File, dict[str, int]] = field(default_factory=dict)  # the bytes from each
    faults: dict[tuple[str, File], str] = field(default_factory=dict)
    hints: dict[str, str] = field(default_factory=dict)  # a cause on this machine that a fault suggests
