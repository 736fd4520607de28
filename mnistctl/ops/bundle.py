"""One reproducible tar: a root, its checksums, and each dataset's licence and credit."""

import io
import tarfile
from collections.abc import Collection, Sequence
from dataclasses import replace

from .. import store
from ..catalog import Dataset, checksums
from ..events import Events
from ..files import packing
from ..files.entry import Entry
from ..files.output import Output
from .fetch import FetchOptions, fetch


def _text(name: str, text: bytes) -> Entry:
    return Entry(name, name, len(text), lambda: io.BytesIO(text))


def _notice(dataset: Dataset) -> bytes:
    return f"{dataset.name}: {dataset.title}\n\nCredit: {dataset.credit}\nLicence: {dataset.licence}\n".encode()


def bundle(
    datasets: Sequence[Dataset], splits: Collection[str], supply: FetchOptions, output: Output, events: Events
) -> None:
    datasets = sorted({dataset.name: dataset for dataset in datasets}.values())
    files = [file for dataset in datasets for file in dataset.select(splits)]
    stored = fetch(files, supply, events).stored
    members = {f"{d.name}/LICENSE.txt": _text(d.name, _notice(d)) for d in datasets}
    sums = {name: entry.sha256() for name, entry in members.items()}
    for file in files:
        entry = Entry.of(store.find(supply.root, file) or stored[file])
        packed = entry.sha256() == file.sha256
        name = file.path if packed else f"{file.dataset}/{file.unpacked_name}"
        members[name] = entry if packed else packing.seekable(entry)
        sums[name] = file.sha256 if packed else file.unpacked_sha256 or ""
    listing = {"checksums.sha256": _text("", checksums.render(dict(sorted(sums.items()))))}
    output = replace(output, sources=[str(path) for path in stored.values()])
    with output.stream() as stream, tarfile.open(fileobj=stream, mode="w|", format=tarfile.USTAR_FORMAT) as tar:
        for name, entry in (listing | dict(sorted(members.items()))).items():
            info = tarfile.TarInfo(name)  # owned by nobody in particular, and dated 1970
            info.size = entry.size
            with entry.open() as member:
                tar.addfile(info, member)
