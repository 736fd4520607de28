"""From the inventory to the arrays that the rules look at.

Tables become groups of columns, and image files become sets. Then the user's addresses select among them.
"""

import math
import os
from collections.abc import Callable, Iterable, Sequence

from ...errors import DataError, Kind
from ...files.entry import Entry
from ...formats import ReadOptions
from ...layout import IMAGES, LABELS, containers
from ..claims import Basis, Claim
from ..inventory import Inventory, unread_item
from ..inventory.items import ArrayItem, Item, Naming, TableItem, UnreadItem
from ..inventory.patterns import forward
from ..inventory.places import Place
from . import names, shapes

_USUAL_ORDERS = {2: ["train", "test"], 3: ["train", "val", "test"]}


def with_outer_folders(places: list[Place]) -> list[Place]:
    """A folder above a source counts if it is plainly a split, or if it names a split and tells two sources apart."""
    folders = [place.path if os.path.isdir(place.path) else os.path.dirname(place.path) for place in places]
    paths = [forward(folder).rstrip("/").split("/") for folder in folders]
    shared = min((names.shared_start(path, paths[0]) for path in paths), default=0)
    for place, path in zip(places, paths, strict=True):
        telling = [name for name in path[shared:] if names.meaning(name).split]
        outer = telling or list(filter(names.is_just_a_split, path[-1:]))
        place.outer = f"{outer[-1]}/" if outer else ""
    return places


def items_of(inventory: Inventory, nearby: Callable[[], Iterable[Entry]] | None = None) -> list[Item]:
    """`nearby` gives the files among which a list's image files are sought, in place of the list's own folder."""
    places = [place for place in inventory.places if not place.pattern]
    for place in inventory.linked_folders:
        _drop_linked_copies(inventory, place)
    items = [item for place in places for item in arrays(place, inventory.items[place])]
    _link_ids(items)
    _name_splits_by_position(items)
    has_lists = any(isinstance(item, ArrayItem) and item.table and not item.table.has_images for item in items)
    if has_lists or inventory.named_image_files or any(inventory.image_files[place] for place in places):
        from . import image_files

        items = image_files.add(items, inventory, places, nearby)
    return _selected(items, places)


def _drop_linked_copies(inventory: Inventory, place: Place) -> None:
    """A link to a folder that is already being read is a copy, unless the link puts that folder in another split."""
    copies = {
        link: original
        for link, original in inventory.linked_folders[place].items()
        if names.split_of(link.split("/")) in ("", names.split_of(original.split("/")))
    }
    if not copies:
        return
    files, items = inventory.image_files[place], inventory.items[place]
    files[:] = [file for file in files if file.file.inner.rpartition("/")[0] not in copies]
    items[:] = [item for item in items if not item.files or item.files[0].inner.rpartition("/")[0] not in copies]
    for link, original in copies.items():
        address = os.path.join(place.path, link.removeprefix(place.outer))
        items.append(unread_item(address, f"a link to {original}", is_copy=True))


def arrays(place: Place, items: Sequence[Item]) -> list[Item]:
    """The items of one place, with each table divided into groups of columns."""
    found: list[Item] = []
    for item in items:
        is_plain_array = isinstance(item, ArrayItem) and not item.pin and not item.rows.holds_text
        if isinstance(item, ArrayItem) and is_plain_array and _has_spare_axis(item) and not place.options.axes:
            item.rows = item.rows.reshape((math.prod(item.shape[1:]),))
        if isinstance(item, TableItem) or (isinstance(item, ArrayItem) and is_plain_array and _is_table(item, place)):
            from . import tables

            found += tables.items(item, place)
        else:
            found.append(item)
    return found


def _has_spare_axis(item: ArrayItem) -> bool:
    """Whether each item is a flat image or a one-hot label with one axis too many, as in (N, 784, 1)."""
    if len(item.shape) != 3 or 1 not in item.shape[1:]:
        return False
    role = names.meaning_of(item.path).role
    may_be_one_hot = role == LABELS or (role != IMAGES and item.shape[2] == 1)
    return may_be_one_hot or shapes.is_square(math.prod(item.shape[1:]))


def _is_table(item: ArrayItem, place: Place) -> bool:
    """Whether an array has more columns than an image needs, as `np.c_[labels, pixels]` has."""
    options = place.options
    if len(item.shape) != 2 or item.address in place.addresses or names.meaning_of(item.path).role == LABELS:
        return False
    if item.shape[0] < 2 or (options.axes and not options.axes.startswith("n")):
        return False
    size = math.prod(options.image_shape or (math.isqrt(item.shape[1]),) * 2)
    return item.shape[1] > size and (bool(options.image_shape) or shapes.is_square(size))


def _link_ids(items: Sequence[Item]) -> None:
    """If a file has an array of ids, give it to the arrays beside it that have a row for each id."""
    by_file: dict[tuple[str, ...], list[ArrayItem]] = {}
    for item in items:
        is_inside_a_file = item.key or (item.entry and item.entry.path is None)
        if isinstance(item, ArrayItem) and not item.table and is_inside_a_file:
            by_file.setdefault((*item.path[:-1], names.split_of(item.path)), []).append(item)
    for beside in by_file.values():
        ids = [item for item in beside if len(item.shape) == 1 and names.is_id_array(item.path[-1])]
        for item in beside:
            if len(ids) == 1 and item is not ids[0] and item.shape[0] == ids[0].shape[0]:
                item.ids = ids[0].rows


def _name_splits_by_position(items: Sequence[Item]) -> None:
    """In a pickle such as ((x, y), (x, y)), each pair is a split, provided that train is the largest."""
    by_file: dict[tuple[str, ...], dict[str, list[ArrayItem]]] = {}
    for item in items:
        if isinstance(item, ArrayItem) and item.format in ("pickle", "npy") and item.key.count("/") == 1:
            by_file.setdefault(item.path[:-2], {}).setdefault(item.path[-2], []).append(item)
    for path, pairs in by_file.items():
        in_name = list(dict.fromkeys(filter(None, (names.meaning(word).split for word in names.words(path[-1])))))
        order = in_name if len(in_name) == len(pairs) else _USUAL_ORDERS.get(len(pairs), [])
        is_list = list(pairs) == list(map(str, range(len(pairs)))) and not names.split_of(path)
        are_pairs = all(len(pair) == 2 and pair[0].shape[0] == pair[1].shape[0] for pair in pairs.values())
        counts = [pair[0].shape[0] for pair in pairs.values()]
        if is_list and are_pairs and "train" in order and counts[order.index("train")] == max(counts):
            for split, pair in zip(order, pairs.values(), strict=True):
                for item in pair:
                    item.path = (*path, split, item.path[-1])


def by_container(items: Sequence[Item]) -> dict[str, list[Item]]:
    """The items at or under each address."""
    index: dict[str, list[Item]] = {}
    for item in items:
        for address in containers(item.address):
            index.setdefault(address, []).append(item)
    return index


def _selected(items: list[Item], places: Sequence[Place]) -> list[Item]:
    """The items that are wanted. Of a place that was given by addresses, only what they name is wanted."""
    if not any(place.addresses for place in places):
        return items
    index = by_container(items)
    wanted = {item for place in places if not place.addresses for item in index.get(place.path.rstrip("/"), ())}
    for given in (address for place in places for address in place.addresses):
        address = given if given in index else given.removesuffix(".npy")
        if address not in index:
            raise _nothing_at(given, index)
        wanted.update(index[address])
        for item in (item for item in index[address] if item.address == address):
            item.naming = Naming.ADDRESSED
    # Places may overlap, and then an item is found in each of them.
    return list({item.address: item for item in items if item in wanted}.values())


def _nothing_at(address: str, index: dict[str, list[Item]]) -> Exception:
    for outer in containers(address):
        for item in index.get(outer, ()):
            if isinstance(item, UnreadItem) and item.address == outer:
                return item.error
    there = next((index[outer] for outer in reversed(containers(address)) if outer in index), [])
    hint = f"there is: {', '.join(item.address for item in there[:8])}" if there else "check the address"
    return DataError(f"{address}: there is nothing at this address", hint, Kind.MISSING)


def with_options(claim: Claim, options: ReadOptions) -> Claim:
    """A claim with the reading options that apply to it."""
    if claim.basis is Basis.PIN:
        return claim
    claim = claim.read_with(encoding=options.encoding)
    if claim.slot.role == LABELS:
        return claim
    axes = options.axes
    if claim.item.is_image_files:
        # The options may be meant for arrays beside the image files, which can only be transposed.
        is_for_them = axes and axes.startswith("nwh") and len(axes) == len(claim.item.shape)
        return claim.read_with(axes=axes) if is_for_them else claim
    first_column = options.first_column if claim.item.format == "libsvm" else None
    return claim.read_with(axes=axes or claim.binding.axes, shape=options.image_shape, first_column=first_column)
