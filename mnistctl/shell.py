"""Commands that the user can paste. A file's name in one stays a name, whatever characters it has."""

import os
import re


def command(*arguments: str) -> str:
    """A mnistctl command, quoted for this system's shell."""
    import shlex

    if os.name != "nt":
        return shlex.join(["mnistctl", *arguments])
    return " ".join(word if re.fullmatch(r"[-\w.:/\\]+", word) else f'"{word}"' for word in ["mnistctl", *arguments])
