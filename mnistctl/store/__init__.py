"""The root: `ROOT/<dataset>/<pinned name>`, packed or unpacked.

- A file gets its final name only from `adopt`, which hashes the very bytes that it writes to a
  private file. That holds whatever other processes do; the lock only saves them work.
- Anything under a pinned name may be the user's own. It stays until a verified file takes its place,
  and is then moved aside unless it is provably worthless.

`contents` only looks, `adoption` stores, and `unfinished` deals with downloads under way.
"""

from .adoption import adopt, make_room, mismatch
from .contents import Copy, State, check_inside, copies, find, is_copy, is_worthless, root
from .unfinished import leftovers, locked, resume_cut_copy, sweep

__all__ = [
    "Copy",
    "State",
    "adopt",
    "check_inside",
    "copies",
    "find",
    "is_copy",
    "is_worthless",
    "leftovers",
    "locked",
    "make_room",
    "mismatch",
    "resume_cut_copy",
    "root",
    "sweep",
]
