"""The root: `ROOT/<folder>/<pinned name>`, compressed or not.

- A built-in dataset's folder is its name. A dataset file's folder is `<name>@<digest of its pins>`, so two
  versions never share a file.
- A file gets its final name only from `adopt`, which hashes the bytes as it writes them to a private file.
  That is safe whatever other processes do. The lock only saves them work.
- A file under a pinned name may be the user's own. It stays until a verified file replaces it, and is then
  moved aside unless it is provably worthless.

`contents` and `versions` only read. `adoption` stores files, and `unfinished` handles partial downloads.
"""

from .adoption import adopt, make_room, mismatch
from .contents import Copy, State, check_inside, copies, good_copy, is_copy, is_worthless, root
from .unfinished import leftovers, locked, resume_cut_copy, sweep
from .versions import folder_of, other_versions, same_content, unversioned_copies

__all__ = [
    "Copy",
    "State",
    "adopt",
    "check_inside",
    "copies",
    "folder_of",
    "good_copy",
    "is_copy",
    "is_worthless",
    "leftovers",
    "locked",
    "make_room",
    "mismatch",
    "other_versions",
    "resume_cut_copy",
    "root",
    "same_content",
    "sweep",
    "unversioned_copies",
]
