"""The forms in which a mirror may have a file: as pinned, uncompressed, recompressed, or inside a zip."""

from typing import TYPE_CHECKING, NamedTuple

from ..catalog import File

if TYPE_CHECKING:
    from zipfile import ZipInfo


class Form(NamedTuple):
    size: int | None  # None if the server does not say, so that all must come in one reply
    offset: int = 0  # of its first byte within the URL's content
    member: "ZipInfo | None" = None  # it is this member of a zip, from its local header on
    whole_zip: bool = False


class OtherForm(Exception):
    """A mirror has the file, but not in the form that was asked for. Each form has its own target."""

    def __init__(self, form: Form) -> None:
        self.form = form


def expected_size(file: File) -> int:
    """The pinned size, or where that is not published, the uncompressed size."""
    return file.size or file.unpacked_size


def is_unverifiable(size: int, file: File) -> bool:
    """Whether a copy of this size is the uncompressed form of a file that has no hash for that form."""
    return size == file.unpacked_size and file.unpacked_sha256 is None


def largest_size(file: File) -> int:
    """No form of a file is larger than this: compression adds at most a header and a little to each block."""
    return max(file.size or 0, file.unpacked_size) * 101 // 100 + 1024
