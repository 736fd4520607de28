"""Weighing the claims to be images against each other and against the labels: which way each lies, and which hold."""

from collections.abc import Sequence

from ..formats import ReadOptions
from . import rules, shapes, unrelated
from .item import Item
from .layout import Basis, Claim
from .rules import NO_SPLIT


class ImageClaims:
    def __init__(self, images: Sequence[Claim], labels: Sequence[Claim], options: ReadOptions) -> None:
        self._labels, self._options = labels, options
        self.set_aside: dict[Item, str] = {}  # the claims that do not hold, and why
        turned = [self._with_item_axis(self._with_options(claim)) for claim in images]
        self.plausible = self._plausible([self._like_its_kin(claim, turned) for claim in turned])

    def has_labels(self, images: Claim) -> bool:
        """Whether its table or its folders label it, or its split has as many labels."""
        row_set = images.item.row_set
        if row_set and (row_set.has_labels or row_set.pictures):
            return row_set.has_labels
        free = [
            claim for claim in self._labels if claim.slot.split == images.slot.split and not claim.has_images_beside
        ]
        return any(images.image_count in shapes.label_counts(claim.item) for claim in free)

    def is_sure(self, images: Claim) -> bool:
        return images.basis > Basis.GUESS or self.has_labels(images)

    def _with_options(self, claim: Claim) -> Claim:
        axes, shape = self._options.axes, self._options.image_shape
        if claim.basis is Basis.PIN:
            return claim
        if claim.item.is_pictures:
            # The options may be meant for arrays beside them. Pictures can only be transposed.
            is_for_them = axes is not None and axes.startswith("nwh") and len(axes) == len(claim.item.shape)
            return claim.with_axes(axes) if is_for_them else claim
        return claim._replace(binding=claim.binding._replace(axes=axes or claim.binding.axes, shape=shape))

    def _with_item_axis(self, claim: Claim) -> Claim:
        """The count of labels may show that the items lie along the last axis."""
        item = claim.item
        if claim.binding.axes or item.is_pictures or (item.row_set and item.row_set.has_labels):
            return claim
        own_labels = [labels for labels in self._labels if labels.slot.split in (claim.slot.split, NO_SPLIT)]
        counts = {count for labels in own_labels for count in shapes.label_counts(labels.item)}
        if axes := shapes.axes_from_labels(item.shape, counts):
            why = f"{claim.why}; the count of labels shows that its items lie along its last axis"
            return claim.with_axes(axes)._replace(why=why)
        return claim

    def _like_its_kin(self, claim: Claim, others: Sequence[Claim]) -> Claim:
        """An array that differs only in its last axis from one whose items lie along that axis lies the same way."""
        if claim.binding.axes or claim.item.is_pictures:
            return claim
        for other in others:
            axes = other.binding.axes
            if axes and axes.endswith("n") and other.item.shape[:-1] == claim.item.shape[:-1]:
                return claim.with_axes(axes)._replace(why=f"{claim.why}; it lies as {other.item.address} does")
        return claim

    def _plausible(self, claims: list[Claim]) -> list[Claim]:
        """The claims, less the guesses that the surer claims rule out."""
        claims = [claim for claim in claims if not _may_be_figures(claim)] or claims
        sure = list(filter(self.is_sure, claims))
        sure_of_a_split = [claim for claim in sure if claim.slot.split != NO_SPLIT]
        sizes = {claim.image_size for claim in sure_of_a_split or sure}
        has_splits = any(claim.slot.split != NO_SPLIT for claim in claims)
        for claim in claims:
            if claim.basis < Basis.DECLARATION:
                self._weigh(claim, sizes, is_stray=has_splits and claim.slot.split == NO_SPLIT)
        return [claim for claim in claims if claim.item not in self.set_aside]

    def _weigh(self, claim: Claim, sizes: set[int], is_stray: bool) -> None:
        """A stray claim names no split, where others do."""
        may_differ = claim.item.is_pictures and self._options.mixed_sizes
        is_odd = bool(sizes) and claim.image_size not in sizes and not may_differ
        if is_odd and (is_stray or not self.is_sure(claim)):
            self.set_aside[claim.item] = "its items are not the size of the other images"
        elif is_stray and not self.is_sure(claim):
            self.set_aside[claim.item] = "it could be images, but has no labels and names no split"


def _may_be_figures(claim: Claim) -> bool:
    item = claim.item
    if not item.is_unlabelled_pictures or claim.basis > Basis.GUESS:
        return False
    is_handful = item.shape[0] < rules.FEW_PICTURES and claim.slot.split == NO_SPLIT
    return is_handful or unrelated.are_named_as_figures(item)
