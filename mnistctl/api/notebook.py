"""How a notebook shows a dataset."""

import base64
import html

from .. import pixels
from ..data import Array
from ..ops.grid import grid_png
from ..prepare.labels import listed
from .held import HeldSplit

IMAGES_SHOWN = 16


def html_of(held: HeldSplit, originals: Array) -> str:
    """The size, the classes and the first images. It uses no random numbers, so looking changes no training run."""
    lines = [f"{held.name}: {len(originals):,} images, {held.scaler.dtype} {held.scaler.item}"]
    if held.labels is not None:
        lines.append(f"{len(held.class_names):,} classes: {listed(held.class_names)}")
    text = "".join(f"<p>{html.escape(line)}</p>" for line in lines)

    positions = range(len(originals))[:: held.copies][:IMAGES_SHOWN]
    images = held.images[held.rows[originals[positions]]]
    if not positions or (images.ndim != 3 and pixels.channel_axis(images.shape[1:]) is None):
        return text
    captions, names = [f"#{position}" for position in positions], []
    if held.labels is not None:
        classes = held.labels[originals[positions]].reshape(len(positions), -1)[:, 0].astype(int).tolist()
        captions = [f"{caption}: {label}" for caption, label in zip(captions, classes, strict=True)]
        named = {label: name for label, name in enumerate(held.class_names) if name != str(label)}
        names = [named.get(label, "") for label in classes]
    png = base64.b64encode(grid_png(images, captions, names)).decode()
    return f'{text}<img alt="The first images" src="data:image/png;base64,{png}">'
