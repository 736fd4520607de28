"""Making sure that files are in the root: deciding what is needed, then asking the mirrors."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .. import store
from ..catalog import Dataset, File
from ..download import RETRIES, TIMEOUT, Outcome
from ..errors import Error, FetchError, LocalError
from ..events import Events
from ..store import State


class FetchOptions(NamedTuple):
    """Where datasets are kept, and where they may come from."""

    root: Path
    mirrors: Sequence[str] = ()
    mirrors_file: Path | None = None
    offline: bool = False
    timeout: float = TIMEOUT
    retries: int = RETRIES

    @classmethod
    def of(
        cls,
        root: str | os.PathLike[str] | None = None,
        mirror: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
        mirrors_file: str | os.PathLike[str] | None = None,
        offline: bool = False,
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
    ) -> "FetchOptions":
        """From options, with the environment's variables for those not given."""
        env = os.environ.get
        given = [mirror] if isinstance(mirror, str | os.PathLike) else mirror
        mirrors_file = mirrors_file or env("MNISTCTL_MIRRORS_FILE")
        offline = offline or env("MNISTCTL_OFFLINE", "").strip().lower() not in ("", "0", "false", "no", "off")
        chosen = [os.fspath(value) for value in given] or _listed(env("MNISTCTL_MIRROR", "").strip())
        return cls(store.root(root), chosen, Path(mirrors_file) if mirrors_file else None, offline, timeout, retries)


def _listed(text: str) -> list[str]:
    """The values between spaces and commas. A path may hold either, and a password or a query may hold commas."""
    if os.path.exists(text):
        return [text]
    separator = r"[\s,]*\s[\s,]*|,(?=https?://)" if "@" in text or "?" in text else r"[\s,]+"
    return list(filter(None, re.split(separator, text)))


def fetch_dataset(
    dataset: Dataset, splits: Collection[str], options: FetchOptions, events: Events, force: bool = False
) -> Outcome:
    """Store the files that these splits need, or all. A dataset file's own folder and mirrors are asked too."""
    if dataset.origin:
        folder = dataset.origin.absolute().parent
        own = [address if "://" in address else str(folder / address) for address in dataset.mirrors]
        options = options._replace(mirrors=[str(folder), *(options.mirrors or own)])
    return fetch(dataset.select(splits), options, events, force)


def fetch(files: Sequence[File], supply: FetchOptions, events: Events, force: bool = False) -> Outcome:
    """Store these files. If they are there already, this takes no network, no lock and no write."""
    outcome = Outcome()
    if _lacking(files, supply.root, outcome, events, force):
        with store.locked(supply.root, (file.dataset for file in files), events):
            # Whoever held the lock may have fetched them meanwhile.
            lacking = [file for file in files if file not in outcome.stored]
            if lacking := _lacking(lacking, supply.root, outcome, Events(), force):
                _obtain(lacking, supply, outcome, events)
            store.sweep(supply.root, outcome.stored, len(outcome.stored) == len(files))
            # Clears away a bad copy that the new one, under the file's other name, has not replaced.
            _lacking([file for file in lacking if file in outcome.stored], supply.root, Outcome(), Events(), force)
    if lacking := [file for file in files if file not in outcome.stored]:
        raise _failure(lacking, outcome, supply)
    if outcome.suppliers:
        names = dict.fromkeys(name for sizes in outcome.suppliers.values() for name in sizes)
        events.note(f"fetched {len(outcome.suppliers)} file(s) from {', '.join(names)}")
    for mirror, reason in {mirror: f"{file.name}: {why}" for (mirror, file), why in outcome.faults.items()}.items():
        events.note(f"passed over the mirror {mirror}: {reason}")
    return outcome


def _lacking(files: Sequence[File], root: Path, outcome: Outcome, events: Events, force: bool) -> list[File]:
    """The files with no good copy. Broken copies beside a good one are cleared away."""
    for file in files:
        copies = list(store.copies(root, file))
        good = [copy.path for copy in copies if copy.state is State.GOOD]
        if good:
            outcome.stored[file] = good[-1]  # unpacked if there is a choice, which is quicker to read
        for path, state in copies:
            if state is State.FOREIGN and not force:
                message = f"{path} is well formed, but is not {file}"
                if not good:
                    raise LocalError(message, "move it away, or replace it with: mnistctl fetch --force")
                events.warn(f"{message}; it is kept, and not used")
            elif state in (State.BROKEN, State.FOREIGN):
                events.note(f"{path} is not {file}, and is to be replaced")
                with suppress(OSError):
                    if good:
                        path.unlink()
    return [file for file in files if file not in outcome.stored]


def _obtain(files: Sequence[File], supply: FetchOptions, outcome: Outcome, events: Events) -> None:
    from ..catalog import mirrors
    from ..download import local

    chosen = mirrors.choose(supply.mirrors, mirrors.load(supply.mirrors_file))
    remote = False
    for mirror in chosen:
        for address in dict.fromkeys(mirror.datasets.values()):
            wanted = [f for f in files if f not in outcome.stored and mirror.address(f.dataset) == address]
            if wanted and mirrors.is_remote(address):
                remote = True
            elif wanted:
                local.fetch(supply.root, mirror.name, address, wanted, outcome)
    files = [file for file in files if file not in outcome.stored]
    if files and remote and not supply.offline:
        from ..download.engine import Download

        for file in files:
            store.resume_cut_copy(supply.root, file)
        Download(supply.root, outcome, events, supply.timeout, supply.retries).run(chosen, files)


def _failure(files: Sequence[File], outcome: Outcome, supply: FetchOptions) -> Error:
    datasets = " ".join(dict.fromkeys(file.dataset for file in files))
    faults: dict[str, dict[str, File]] = {}  # for each mirror, each reason and the first file that had it
    for (mirror, file), reason in outcome.faults.items():
        if file in files:
            faults.setdefault(mirror, {}).setdefault(reason, file)
    reasons = {
        mirror: "; ".join(why if file.unpacked_name in why else f"{file.name}: {why}" for why, file in own.items())
        for mirror, own in faults.items()
    }
    lines = "".join(f"\n  {mirror}: {reason}" for mirror, reason in reasons.items())
    carry = f"or make a bundle elsewhere (mnistctl bundle {datasets} -o data.tar) and add --mirror data.tar"
    if supply.offline:
        message = f"{datasets}: {files[0].name} is not stored in {supply.root}, and --offline is set{lines}"
        return FetchError(message, f"fetch without --offline, {carry}")
    if not reasons:
        return FetchError(f"none of the chosen mirrors has {datasets}", "see which do: mnistctl mirrors")
    # When every mirror fails in the same way, the cause is on this side.
    hints = {outcome.hints.get(mirror, "") for mirror in reasons}
    hint = hints.pop() if len(hints) == 1 else ""
    if hint and len(reasons) > 1:
        hint = f"every mirror failed alike, so the cause is probably local: {hint}"
    return FetchError(f"no mirror could deliver {datasets}:{lines}", hint or f"try another --mirror, {carry}")
