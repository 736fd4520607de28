"""One reproducible tar: a root, its checksums, and each dataset's licence and credit."""

import io
import os
import tarfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

from .. import store
from ..catalog import Dataset, File, checksums
from ..events import Events
from ..files import compression
from ..files.entry import Entry
from ..files.output import Output
from .fetch import FetchOptions, distinct, fetch_files


class _Member(NamedTuple):
    content: Entry
    sha256: str


def bundle(
    datasets: Sequence[Dataset], splits: Collection[str], options: FetchOptions, output: Output, events: Events
) -> dict[str, str]:
    """Write these splits of the datasets, or all, to `output`, and return each member's SHA-256.

    Files that are not stored are fetched first.
    """
    datasets = distinct(datasets)
    files = [file for dataset in datasets for file in dataset.select(splits)]
    copies = _good_copies(options.root, datasets, splits)
    if len(copies) < len(files):
        fetch_files(files, datasets, options, events)
        copies = _good_copies(options.root, datasets, splits)

    members = {f"{dataset.folder}/LICENSE.txt": _notice(dataset) for dataset in datasets}
    members.update(_member(file, copies[file]) for file in files)
    sums = {name: members[name].sha256 for name in sorted(members)}
    contents = {"checksums.sha256": _in_memory(checksums.render(sums))} | {name: members[name].content for name in sums}

    sources = [str(copy.path) for copy in copies.values()]
    if os.path.isfile(output.place):
        sources += _local_sources(datasets, files, options)
    with replace(output, sources=sources).stream() as stream:
        _write_tar(contents, stream)
    return sums


def _good_copies(root: Path, datasets: Sequence[Dataset], splits: Collection[str]) -> dict[File, store.Copy]:
    """A good copy of each file that has one, compressed if there is a choice."""
    found: dict[File, store.Copy] = {}
    for dataset in datasets:
        files = dataset.select(splits)
        unversioned = store.unversioned_copies(root, dataset, files)
        found |= unversioned or {file: copy for file in files if (copy := store.good_copy(root, file))}
    return found


def _member(file: File, copy: store.Copy) -> tuple[str, _Member]:
    """A stored copy under its name in the bundle. A copy that was compressed differently goes in uncompressed."""
    entry = Entry.of(copy.path)
    if copy.sha256 == file.sha256:
        return file.path, _Member(entry, file.sha256)
    assert file.unpacked_sha256, "only that hash can have shown the copy to be good"
    return f"{file.folder}/{file.unpacked_name}", _Member(compression.seekable(entry), file.unpacked_sha256)


def _notice(dataset: Dataset) -> _Member:
    text = f"{dataset.name}: {dataset.title}\n\nCredit: {dataset.credit}\nLicence: {dataset.licence}\n"
    entry = _in_memory(text.encode())
    return _Member(entry, entry.sha256())


def _in_memory(data: bytes) -> Entry:
    return Entry("", "", len(data), lambda: io.BytesIO(data))


def _local_sources(datasets: Sequence[Dataset], files: Sequence[File], options: FetchOptions) -> Iterator[str]:
    """The paths that this command is told to read, which its output must not replace."""
    from ..catalog.mirrors import STANDARD_INPUT
    from ..download.local import LocalMirror

    yield from options.mirrors
    yield from (str(path) for dataset in datasets for path in dataset.originals().values())
    yield from (str(path) for path in (options.mirrors_file, *(dataset.origin for dataset in datasets)) if path)
    for mirror in options.mirrors_for(datasets):
        for address in set(mirror.addresses.values()):
            if address == STANDARD_INPUT:
                yield "/dev/stdin"  # it leads to the file, if the shell redirected one
            elif os.path.isdir(address):
                folder = LocalMirror(mirror, address)
                yield from (entry.path for file in files for entry in folder.candidates(file) if entry.path)
            else:
                yield address


def _write_tar(contents: Mapping[str, Entry], stream: IO[bytes]) -> None:
    """tarfile makes the headers. Its own writer for pipes would copy the data 10 kB at a time."""
    written = 0
    for name, entry in contents.items():
        info = tarfile.TarInfo(name)  # with no owner, and dated 1970
        info.size = entry.size
        # PAX is plain ustar, except for names that are long or not ASCII.
        written += stream.write(info.tobuf(tarfile.PAX_FORMAT, "utf-8"))
        for piece in entry.chunks():
            written += stream.write(piece)
        written += stream.write(bytes(-written % tarfile.BLOCKSIZE))
    written += stream.write(bytes(2 * tarfile.BLOCKSIZE))  # the mark of the end
    stream.write(bytes(-written % tarfile.RECORDSIZE))
