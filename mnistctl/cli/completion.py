"""What the shell's Tab key offers. If none of our words fits, the shell offers file names."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import click

Completer = Callable[[click.Context, click.Parameter, str], list[Any]]


def _offering(words: Callable[[str], Iterable[str]], or_files: bool) -> Completer:
    def complete(ctx: click.Context, option: click.Parameter, typed: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        fitting = [word for word in words(typed) if word.startswith(typed)]
        return fitting or [CompletionItem(typed, type="file")] * or_files

    return complete


def _datasets(typed: str) -> list[str]:
    import glob

    from .. import catalog

    return [dataset.name for dataset in catalog.listed()] + sorted(glob.glob(f"{glob.escape(typed)}*.toml"))


def _formats(typed: str) -> list[str]:
    from ..formats import WRITABLE

    return WRITABLE


def _splits(typed: str) -> Iterable[str]:
    from ..layout import SPLITS

    return SPLITS


def _mirrors(typed: str) -> list[str]:
    from pathlib import Path

    from ..catalog import mirrors

    own_file = os.environ.get("MNISTCTL_MIRRORS_FILE")
    return [*mirrors.REGIONS, *(mirror.name for mirror in mirrors.load(Path(own_file) if own_file else None))]


def _frameworks(typed: str) -> Iterable[str]:
    from ..export import FRAMEWORKS

    return FRAMEWORKS


dataset = _offering(_datasets, or_files=True)
mirror = _offering(_mirrors, or_files=True)
format = _offering(_formats, or_files=False)
split = _offering(_splits, or_files=False)
framework = _offering(_frameworks, or_files=False)
