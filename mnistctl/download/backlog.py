"""The files that are still wanted. Only a few are planned for at a time, so thousands cost no more each."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from ..catalog import File
from .state import Offer

ACTIVE_FILES = 32  # enough to keep every connection of five mirrors busy


class Backlog:
    """Each wanted file is waiting, active or given up, together with all of its offers."""

    def __init__(self, offers: Iterable[Offer]) -> None:
        by_file: dict[File, list[Offer]] = defaultdict(list)
        for offer in offers:
            by_file[offer.file].append(offer)
        self._waiting = deque(by_file.values())
        self._active: dict[File, list[Offer]] = {}
        self._given_up: list[list[Offer]] = []
        self.advance()

    def __iter__(self) -> Iterator[Offer]:
        """Every offer for a file that is still wanted."""
        for offers in (*self._active.values(), *self._waiting, *self._given_up):
            yield from offers

    def live(self) -> list[Offer]:
        """The offers for active files that have not been given up."""
        return [offer for offers in self._active.values() for offer in offers if not offer.fault]

    def advance(self) -> None:
        """Give up the files that no offer is left for, and make waiting files active in their place."""
        for file, offers in list(self._active.items()):
            if all(offer.fault for offer in offers):
                self._given_up.append(self._active.pop(file))
        while self._waiting and len(self._active) < ACTIVE_FILES:
            offers = self._waiting.popleft()
            if all(offer.fault for offer in offers):
                self._given_up.append(offers)
            else:
                self._active[offers[0].file] = offers

    def reconsider(self) -> None:
        """Look again at the files that were given up, now that some of their faults are forgiven."""
        self._waiting.extend(self._given_up)
        self._given_up.clear()
        self.advance()

    def finish(self, file: File) -> list[Offer]:
        """Take out an active file that has been stored, and return its offers."""
        return self._active.pop(file)
