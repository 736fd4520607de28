"""Faster deflating and inflating for the members of a zip.

`zipfile` has no hook for another library, so this replaces two of its private attributes, and no
other module touches them. If Python renames them, only speed is lost, and a test says so.
"""

from typing import Any

from . import deflate

_RAW = -15  # the `wbits` of a deflate stream with no header, as a zip holds it


def inflate_fast(member: Any) -> None:
    """Speed up a member that was just opened for reading."""
    if type(getattr(member, "_decompressor", None)).__module__ == "zlib":
        member._decompressor = deflate.zlib.decompressobj(_RAW)


def deflate_fast(member: Any) -> None:
    """Speed up a member that was just opened for writing."""
    if type(getattr(member, "_compressor", None)).__module__ == "zlib":
        member._compressor = deflate.zlib.compressobj(deflate.LEVEL, wbits=_RAW)
