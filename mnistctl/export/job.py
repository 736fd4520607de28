"""The input and the result of a framework's `plan` function."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from ..catalog import Dataset, File
from ..data import Data
from ..errors import FetchError
from ..events import Events
from ..files.entry import Bytes, Entry
from ..ops.fetch import FetchOptions, fetch

# Each file's path in the plan's folder, with forward slashes, and its content. They are written in order.
Files = Iterable[tuple[str, Iterable[Bytes]]]


class Plan(NamedTuple):
    folder: Path
    files: Files
    code: str  # a line of Python that loads them
    kept: Sequence[str] = ()  # files that the framework has cached already, which are used in place of ours
    is_repair: bool = False  # it replaces an earlier export of ours, which needs no --force


class Job(ExitStack):
    """The export of one dataset to one framework. Its temporary files last until the `with` block ends."""

    def __init__(
        self, framework: str, dataset: Dataset, output_folder: str | None, fetch_options: FetchOptions, events: Events
    ) -> None:
        super().__init__()
        self.framework = framework
        self.dataset = dataset
        self.loader = dataset.loaders[framework]
        self.output_folder = output_folder  # the user's -o
        self.fetch_options = fetch_options
        self.events = events

    def home(self, default: str) -> Path:
        """The folder that -o names, or else the framework's own."""
        return Path(self.output_folder or os.path.expanduser(default))

    def home_argument(self, keyword: str) -> str:
        """The last argument of the printed call, which says where the files are. It is empty without -o."""
        return f", {keyword}={self.output_folder!r}" if self.output_folder else ""

    def temporary_folder(self) -> Path:
        import tempfile

        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="mnistctl-")))

    def data(self) -> Data:
        """The dataset as arrays."""
        from ..formats import ReadOptions
        from ..ops.read import read

        return read([self.dataset.name], self.fetch_options, ReadOptions(self.events))

    def stored(self, files: Sequence[File] = ()) -> dict[File, Entry]:
        """These files, or all of the dataset's, from the root. Each may be compressed or not."""
        files = files or self.dataset.files
        paths = fetch(files, self.fetch_options, self.events).stored
        return {file: Entry.of(paths[file]) for file in files}

    def official(self, folder: Path, wanted: Mapping[str, File]) -> Files:
        """The exact bytes that were published, for a loader that checks their hash.

        `wanted` has each file under its name in `folder`. They come from there if the framework
        has them already, else from the root, else from a mirror.
        """
        paths = {file: folder / name for name, file in wanted.items() if is_official(folder / name, file)}
        lacking = [file for file in dict.fromkeys(wanted.values()) if file not in paths]
        if lacking:
            self.stored(lacking)
            paths |= {file: self.fetch_options.root / file.path for file in lacking}
        repacked = [file for file in lacking if not is_official(paths[file], file)]
        if repacked:
            paths |= self._fetch_exact(repacked)
        return [(name, Entry.of(paths[file]).chunks()) for name, file in wanted.items()]

    def _fetch_exact(self, files: Sequence[File]) -> dict[File, Path]:
        """Fetch files that the root holds in another form. They go to a temporary folder, not to the root."""
        packed_only = {
            file: file._replace(unpacked_name=file.name, unpacked_size=file.size or 0, unpacked_sha256=file.sha256)
            for file in files
        }
        options = self.fetch_options._replace(root=self.temporary_folder())
        reason = f"{self.framework} accepts only the official {files[0].name}, and the root holds it in another form"
        self.events.detail(reason)
        try:
            paths = fetch(list(packed_only.values()), options, self.events).stored
        except FetchError as error:
            if options.offline:
                raise FetchError(reason, "export without --offline, or give --mirror a folder that has it") from None
            raise FetchError(f"{reason}; {error.message}", error.hint) from None
        return {file: paths[packed_only[file]] for file in files}


def is_official(path: Path, file: File) -> bool:
    """Whether `path` holds the published bytes of `file`."""
    return path.is_file() and Entry.of(path).sha256() == file.sha256
