"""Reading a TOML file that a user wrote, and checking the keys of its tables."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..errors import UsageError
from .checksums import read_text

# For each key that a table may have: what its value must be, in words and as a test.
Keys = Mapping[str, tuple[str, Callable[[Any], bool]]]

TEXT = ("text in quotes", lambda value: isinstance(value, str))
TABLE = ("a table", lambda value: isinstance(value, dict))


class TableError(Exception):
    """What is wrong with a table. The caller adds the name of the file."""


def read(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not valid TOML: {error}", "correct that line") from None


def check(table: Any, keys: Keys, where: str, required: tuple[str, ...] = ()) -> None:
    """Raise a TableError for an unknown key, a wrong value or a missing key. `where` names the table."""
    if not isinstance(table, dict):
        raise TableError(f"{where} must be a table")
    for key, value in table.items():
        if key not in keys:
            raise TableError(f"{where} has the unknown key {key}; the keys are {', '.join(keys)}")
        expected, test = keys[key]
        if not test(value):
            raise TableError(f"in {where}, {key} must be {expected}")
    for key in required:
        if key not in table:
            raise TableError(f"{where} has no {key}")
