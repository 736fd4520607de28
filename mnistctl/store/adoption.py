"""Storing a verified file in the root, without losing a file that was there."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from .. import catalog, limits
from ..catalog import File
from ..errors import DataError, Kind
from ..events import Events
from ..files import compression, diagnose
from ..files.entry import Entry
from ..threads import ReadAhead
from .contents import State, check_inside, copies, good_copy, is_worthless

# Hidden, so that reading the dataset's folder skips it. No pinned name starts with a dot.
SET_ASIDE = ".set-aside"

# A file of this size is hashed in one thread while another writes it, and is flushed to the disk before it is named.
# For thousands of small files, both steps would take longer than the download. A small file that a power cut has
# damaged is still noticed, because every use checks the hashes.
LARGE_BYTES = 1 << 20


def adopt(root: Path, file: File, entry: Entry, events: Events, force: bool = False) -> Path:
    """Store `file` if `entry` is its pinned bytes, as it is or uncompressed. Returns the stored path.

    Otherwise raises a DataError that says what `entry` is instead; the caller knows where it came from.
    """
    folder = root / file.folder
    packed = folder / file.name
    packed.parent.mkdir(parents=True, exist_ok=True)
    temporary = packed.with_name(f".{packed.name}.{os.urandom(6).hex()}.tmp")
    try:
        final = folder / _copy_pinned_layer(entry, temporary, file)
        make_room(root, file, temporary, events, force)
        try:
            os.replace(temporary, final)
        except (FileNotFoundError, PermissionError):
            # Another process may have stored the file first. It then deletes our copy, or has its own copy open.
            if not (stored := good_copy(root, file)):
                raise
            return stored.path
        return final
    finally:
        temporary.unlink(missing_ok=True)


def _copy_pinned_layer(entry: Entry, path: Path, file: File) -> str:
    """Write the layer of `entry` that has a pinned hash to `path`. Returns the name that goes with that hash."""
    names = {sha256: name for name, sha256 in file.names.items()}
    digests = [_copy(entry.chunks(), path, file)]
    if digests[-1] in names:
        return names[digests[-1]]

    with suppress(DataError):  # damaged compression is one more way to be the wrong bytes
        for depth in range(1, limits.LAYERS + 1):
            with compression.decompressed(entry, depth) as (_, layers):
                if len(layers) < depth:
                    break
            digests.append(_copy(compression.content(entry, depth), path, file))
            if digests[-1] in names:
                return names[digests[-1]]
    raise _rejection(entry, file, digests)


def _copy(pieces: Iterable[bytes], path: Path, file: File) -> str:
    """Write the pieces to `path`, and return their SHA-256. Stops once they are too long to be `file`."""
    longest = max(file.size or 0, 2 * file.unpacked_size + 4096)
    digest = hashlib.sha256()

    def hashed() -> Iterator[bytes]:
        length = 0
        for piece in pieces:
            digest.update(piece)
            yield piece
            length += len(piece)
            if length > longest:
                return

    is_large = file.unpacked_size >= LARGE_BYTES
    with open(path, "wb") as stream:
        stream.writelines(ReadAhead(hashed(), depth=4) if is_large else hashed())
        if is_large:
            stream.flush()
            os.fsync(stream.fileno())
    return digest.hexdigest()


def _rejection(entry: Entry, file: File, digests: list[str]) -> DataError:
    if entry.size == 0:
        return DataError("wrong bytes: its copy is empty", kind=Kind.EMPTY)
    if entry.size != file.size:
        with suppress(DataError):
            if placeholder := diagnose.impostor(compression.head(entry)[0]):
                what, hint = placeholder
                return DataError(f"wrong bytes: its copy is {what}", hint, Kind.PLACEHOLDER)
    return DataError(mismatch(file, digests), kind=Kind.WRONG_CONTENT)


def mismatch(file: File | None, digests: Iterable[str | None]) -> str:
    """Say what the bytes with these hashes are, given that they are not `file`."""
    for digest in digests:
        if other := catalog.by_hash(digest):
            return f"these are {other}, not {file}"
        for dataset in catalog.listed():
            if digest in dataset.withdrawn:
                return f"the withdrawn release of {dataset.name}, which has test images among its training images"
    return f"wrong bytes: the SHA-256 is not that of {file or 'any known file'}"


def make_room(root: Path, file: File, verified: Path, events: Events, force: bool) -> None:
    """Delete or move the wrong files that have this file's names, now that there is a `verified` one.

    A valid IDX file with other content is deleted only with `force`.
    """
    for copy in copies(root, file):
        if copy.state in (State.GOOD, State.UNPROVEN):
            continue
        with suppress(FileNotFoundError):  # another process has dealt with it
            if (force and copy.state is State.FOREIGN) or is_worthless(copy.path, verified):
                copy.path.unlink()
                events.note(f"{copy.path} did not match the checksum of {file}, and has been replaced")
            else:
                kept = _set_aside(root, file, copy.path)
                events.warn(f"{copy.path} did not match the checksum of {file}; it has been moved to {kept}")


def _set_aside(root: Path, file: File, path: Path) -> Path:
    """Move a file to an unused name in its dataset's `.set-aside` folder. Returns its new path."""
    folder = root / file.folder
    name = f"{SET_ASIDE}/{path.relative_to(folder).as_posix()}"
    check_inside(root, [file._replace(name=name)])
    kept = folder / name
    kept.parent.mkdir(parents=True, exist_ok=True)
    number = 1
    while os.path.lexists(kept):
        number += 1
        kept = folder / f"{name}.{number}"
    os.rename(path, kept)
    return kept
