"""Reading files in a test: through the public API, with one format's reader, or as bytes."""

import pytest
from helpers import lay, tree

import mnistctl
from mnistctl import formats
from mnistctl.files.entry import Entry


def written(folder):
    """The files in an output folder, without its record."""
    return {name: data for name, data in tree(folder).items() if name != ".mnistctl.json"}


def load(name, data, **options):
    lay(".", {name: data})
    return mnistctl.load(name, **options)


def refusal(name, data, kind, **options):
    """The message of the error that loading raises. The error must be of this kind, and name the file."""
    with pytest.raises(mnistctl.DataError) as caught:
        load(name, data, **options)
    assert caught.value.kind == kind and name in caught.value.message, caught.value
    return caught.value.message


def contents(format_name, data, **options):
    """What a format's reader lists, by key."""
    lay(".", {"d": data})
    found = formats.module(format_name).read(Entry.of("d"), formats.ReadOptions(**options))
    return {getattr(content, "key", "table"): content for content in found}
