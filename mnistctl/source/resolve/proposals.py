"""Patterns that would take the labels from names. They are only offered as answers, and never applied unasked."""

import os
import re
from collections.abc import Sequence

from ..claims import Claim
from ..inventory.patterns import Pattern, forward
from . import folders, names

_TOKEN = re.compile(r"t10k|\d+|[^\W\d_]+|.", re.S)
_SPECIAL = re.compile(r"\*|\{label\}|\{split\}")


def for_classes(claims: Sequence[Claim]) -> dict[str, str]:
    """The patterns in which these arrays, or the folders of these image files, are classes; and what each means."""
    addresses = list(dict.fromkeys(address for claim in claims for address in _addresses(claim)))
    paths = [re.split(r"([/:])", address) for address in addresses]
    if len({len(path) for path in paths}) > 1 or any(_SPECIAL.search(own.removesuffix("/*")) for own in addresses):
        return {}
    pattern = "".join(_generalised(set(own)) for own in zip(*paths, strict=True))
    has_splits = len({claim.slot.split for claim in claims}) > 1
    if "{label}" not in pattern or (has_splits and "{split}" not in pattern) or "{label}{label}" in pattern:
        return {}
    extensions = {os.path.splitext(name)[1] for claim in claims for name in _file_names(claim)}
    pattern += extensions.pop() if len(extensions) == 1 else ""
    found = {pattern: "the names give the classes"}
    if (levels := pattern.count("{label}")) > 1:
        same_classes = {pattern.replace("{label}", "*", levels - 1): "each group has the same classes"}
        are_numbers = all(path[-3].isdecimal() for path in paths)
        found = same_classes | found if are_numbers else found | same_classes
    return found


def _file_names(claim: Claim) -> list[str]:
    return [forward(file.entry.name) for file in claim.item.table.image_files] if claim.item.table else []


def _addresses(claim: Claim) -> list[str]:
    if claim.item.is_image_files:
        return [re.sub(r"[^/:]*$", "", name) + "*" for name in _file_names(claim)]
    return [forward(part.address.rpartition(":")[0] if part.table else part.address) for part in claim.parts]


def _generalised(texts: set[str]) -> str:
    """One name of a pattern that matches all these names. What they share at each end stays as it is."""
    if len(texts) == 1:
        return texts.pop()
    tokens = [_TOKEN.findall(text) for text in texts]
    if all(any(map(names.is_just_a_split, own)) for own in tokens):
        tokens = [["{split}" if names.is_just_a_split(token) else token for token in own] for own in tokens]
    if all(own == tokens[0] for own in tokens):
        return "".join(tokens[0])
    room = min(map(len, tokens)) - 1  # a label is never empty
    start = min(room, *(names.shared_start(own, tokens[0]) for own in tokens))
    end = min(room - start, *(names.shared_start(own[::-1], tokens[0][::-1]) for own in tokens))
    return "".join([*tokens[0][:start], "{label}", *tokens[0][len(tokens[0]) - end :]])


def for_name_field(labels: Claim, images: Sequence[Claim]) -> str | None:
    """A pattern that takes these labels from the names of the only set of image files, if one can."""
    field = re.fullmatch(r"field(\d+)", labels.item.path[-1])
    paths = _file_names(labels)
    if not field or len(images) != 1 or not paths or _SPECIAL.search(paths[0]):
        return None
    folder = re.sub(r"[^/:]*$", "", paths[0])
    befores, afters = set(), set()
    for name in (path[len(folder) :] for path in paths):
        value = list(folders.NAME_FIELD.finditer(name))[int(field[1]) - 1]
        befores.add(name[: value.start()])
        afters.add(name[value.end() :])
    before = min(befores) if len(befores) == 1 else "*" + min(befores)[-1:]
    after = min(afters) if len(afters) == 1 else min(afters)[:1] + "*"
    text = f"{folder}{before}{{label}}{after}"
    if before == "*" or after == "*":
        return None
    pattern = Pattern(text, names.SPLIT_NAMES)
    found = [match and match.label for match in map(pattern.match, paths)]
    return text if found == labels.item.values.tolist() else None
