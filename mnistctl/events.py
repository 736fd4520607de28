"""How operations speak while they work. This base class is silent; each interface subclasses it."""


class Events:
    def warn(self, text: str) -> None:
        """Something that the user probably did not intend."""

    def note(self, text: str) -> None:
        """A decision or a figure that the user needs."""

    def detail(self, text: str) -> None:
        """What `-v` shows."""

    def progress(self, task: str, done: int, total: int, unit: str) -> None:
        """`done == total` ends the task."""
