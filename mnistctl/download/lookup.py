"""Finding a pinned file among the paths of a folder or an archive. A name only makes it a candidate."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from .. import catalog
from ..catalog import File


def root_folders(file: File) -> list[str]:
    """The folders in which a root or a bundle may keep this file. Release 0.2.0 had no digest in the name."""
    return list(dict.fromkeys([file.folder, file.dataset]))


class NameIndex:
    """Paths with forward slashes, indexed by their ends, so that a look-up does not read them all."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = list(paths)
        self._by_depth: dict[int, dict[str, list[str]]] = {}

    def candidates(self, file: File) -> list[str]:
        """The paths that may be this file, the likeliest first."""
        depth = file.name.count("/") + 1
        found = self._index(depth).get(_normalised(file.name), [])

        def unlikeliness(path: str) -> tuple[list[bool], bool, int]:
            outside_own_folders = [folder not in path.split("/") for folder in root_folders(file)]
            return outside_own_folders, not path.endswith(file.name), path.count("/")

        return sorted((path for path in found if not _belongs_to_another(path, file)), key=unlikeliness)

    def _index(self, depth: int) -> dict[str, list[str]]:
        """The paths, by their last `depth` parts."""
        if depth not in self._by_depth:
            index = defaultdict(list)
            for path in self._paths:
                index[_normalised("/".join(path.split("/")[-depth:]))].append(path)
            self._by_depth[depth] = index
        return self._by_depth[depth]


def _normalised(name: str) -> str:
    """A name without what copying changes: case, macOS's accents, decompression, and the dot of `images.idx3`."""
    name = unicodedata.normalize("NFC", name).lower().replace(".idx", "-idx")
    return name.removesuffix(".gz").removesuffix(".xz")


def _belongs_to_another(path: str, file: File) -> bool:
    """Several built-in datasets use MNIST's file names, and a root holds each in its own folder."""
    folder = f"/{path}".split("/")[-2]
    return folder != file.dataset and folder.islower() and all(map(catalog.is_built_in, (folder, file.dataset)))
