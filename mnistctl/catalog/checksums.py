"""Checksum files as `sha256sum` writes them, plain or with `--tag`."""

import errno
import re
from collections.abc import Mapping
from pathlib import Path

from .. import limits
from ..errors import UsageError

_PLAIN = re.compile(r"\\?(?P<hash>[0-9a-fA-F]{64})\s+\*?(?P<name>.+)")
_TAGGED = r"SHA2?-?256 ?\((?P<name>.+)\) ?= (?P<hash>[0-9a-fA-F]{64})"


def read_text(path: Path) -> str:
    """A small text file that the user named in an option."""
    try:
        with open(path, encoding="utf-8-sig") as stream:
            text = stream.read(limits.TEXT_FILE_BYTES + 1)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.EINVAL):  # Windows says the second of a name that it forbids
            raise
        raise UsageError(f"{path}: no such file") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8 text", "save it again as UTF-8") from None
    if len(text) > limits.TEXT_FILE_BYTES:
        raise UsageError(f"{path}: larger than the limit of {limits.TEXT_FILE_BYTES:,} bytes")
    return text


def read(path: Path) -> dict[str, str]:
    """Each file's hash, by its name with forward slashes."""
    sums: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        match = _PLAIN.fullmatch(line) or re.fullmatch(_TAGGED, line)
        if not match:
            raise UsageError(
                f"{path}: line {number} is not a SHA-256 and a file name: {line[:80]}",
                "make the file with: sha256sum FILE... > SUMS",
            )
        name = match["name"].replace("\\\\", "/").replace("\\", "/").removeprefix("./")
        if sums.setdefault(name, match["hash"].lower()) != match["hash"].lower():
            raise UsageError(f"{path}: line {number} gives {name} a second hash", "keep one line for it")
    if not sums:
        raise UsageError(f"{path}: holds no checksums")
    return sums


def render(sums: Mapping[str, str]) -> bytes:
    return "".join(f"{sha256}  {name}\n" for name, sha256 in sums.items()).encode()
