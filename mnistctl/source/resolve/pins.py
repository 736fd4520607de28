"""The claims of files that belong to a known dataset: by their hash, or by their name."""

from collections.abc import Sequence
from dataclasses import replace

from ... import catalog
from ...errors import DataError, Kind
from ..claims import Basis, Claim, Problem
from ..inventory.items import ArrayItem
from . import names


def claims(items: Sequence[ArrayItem]) -> tuple[list[Claim], list[Problem]]:
    """The claims of the arrays in pinned files, and a problem for each slot that has only some of its parts."""
    by_address: dict[tuple[str, str], list[ArrayItem]] = {}
    datasets = {}
    for item in items:
        if item.pin:
            by_address.setdefault((item.pin.dataset.name, item.pin.address), []).append(item)
            datasets[item.pin.dataset.name] = item.pin.dataset
    is_one_file = len({item.entry for item in items}) == 1  # the user may name one part alone
    found, problems = [], []
    for name, dataset in datasets.items():
        for slot, binding in dataset.bindings.items():
            copies = [by_address.get((name, address), []) for address in binding.addresses]
            if any(copies) and not all(copies) and not is_one_file:
                message = f"{binding.addresses[copies.index([])]} is missing from {name}'s {slot}"
                problems.append(Problem(DataError(message, f"run: mnistctl fetch {name}", Kind.MISSING)))
            for parts in zip(*filter(None, copies), strict=False):
                found.append(Claim(parts, slot, Basis.PIN, "its SHA-256", binding, dataset))
    return found, problems


def like_namesake(claim: Claim) -> Claim:
    """IDX, or CSV with no header, that is named after a dataset's own files is read as those files are."""
    item = claim.item
    is_as_published = item.format == "idx" or (item.format == "csv" and item.table and not item.table.has_header)
    if not is_as_published or not item.entry or not (dataset := catalog.namesake(item.entry.basename)):
        return claim
    theirs = next(binding for slot, binding in dataset.bindings.items() if slot.role == claim.slot.role)
    return replace(claim.read_with(axes=theirs.axes), dataset=dataset)


def misnamed(claim: Claim) -> str | None:
    """A warning, if a pinned file has the name of another split."""
    named_split = names.split_of(claim.item.path)
    if claim.basis is Basis.PIN and claim.dataset and named_split not in ("", claim.slot.split):
        return f"{claim.address} is named as {named_split}, but is {claim.dataset.name}'s {claim.slot}"
    return None
