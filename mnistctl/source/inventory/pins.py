"""Recognising pinned files. A file is hashed only if some pinned file has its size."""

from collections.abc import Sequence

from ...catalog import Dataset
from ...files.entry import Entry
from .items import Pin


class Recogniser:
    def __init__(self, known: Sequence[Dataset]) -> None:
        self._by_hash: dict[str, Pin] = {}
        self._sizes: set[int | None] = set()
        self._unsized_names: set[str] = set()  # the files whose size nobody has published
        self._hashes: dict[str, str] = {}
        for dataset in known:
            for file in dataset.files:
                self._sizes |= {file.size, file.unpacked_size, *(member.size for member in file.members)}
                if file.size is None:
                    self._unsized_names.add(file.name)
                for digest in filter(None, file.names.values()):
                    self._by_hash.setdefault(digest, Pin(dataset, file, file.name))
                for member in file.members:
                    self._by_hash.setdefault(member.sha256, Pin(dataset, file, f"{file.name}:{member.name}"))

    def sha256(self, entry: Entry) -> str:
        if entry.name not in self._hashes:
            self._hashes[entry.name] = entry.sha256()
        return self._hashes[entry.name]

    def identify(self, entry: Entry, address: str, around: Pin | None) -> Pin | None:
        """The pin of a file. `around` is the pin of the archive that holds the file."""
        if around:
            return around._replace(address=f"{around.address}:{address.rpartition(':')[2]}")
        if entry.size in self._sizes or entry.basename in self._unsized_names:
            return self._by_hash.get(self.sha256(entry))
        return None
