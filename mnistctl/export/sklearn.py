"""scikit-learn: `fetch_openml(<name>)`, which caches OpenML's answers as gzipped files named after their URLs.

A loader has OpenML's `name`, `id` and `file_id` for the dataset. The cached description holds the
MD5 of the cached ARFF file, so those two are always kept or written together.

After a parse error, scikit-learn deletes the cached ARFF and downloads the URL in the description. OpenML's file
would never match our MD5, so that URL points to a spare copy of our file, on this disk.
"""

import hashlib
import json
import math
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import numpy as np

from ..data import Data
from ..errors import DataError
from ..files import compression, output
from ..files.entry import Bytes, Entry
from .job import Job, Plan

_API = "api/v1/json/data"
_TARGET = "class"
_SIGNATURE = "Written by mnistctl"


def plan(job: Job) -> Plan:
    home = job.home(os.environ.get("SCIKIT_LEARN_DATA") or "~/scikit_learn_data")
    folder = home / "openml" / "openml.org"
    data = job.data()
    download = f"data/v1/download/{job.loader['file_id']}"
    description_name = f"{_API}/{job.loader['id']}.gz"
    # Older releases of scikit-learn ignore the description's URL, and use the second name.
    arff_names = [f"{download}/{job.loader['name']}.arff.gz", f"{download}.gz"]

    answers = _answers(job, data)
    kept = [name for name in answers if _cached_json(folder / name)]
    contents = {name: _gzipped_json(answer) for name, answer in answers.items()}
    described = _cached_json(folder / description_name).get("data_set_description", {})
    is_ours = _SIGNATURE in str(described.get("description"))
    matching = [name for name in arff_names if not is_ours and _md5(folder / name) == described.get("md5_checksum", "")]
    if matching:  # scikit-learn has downloaded OpenML's own pair
        kept += [description_name, *matching]
        contents |= {name: Entry.of(folder / matching[0]).chunks() for name in arff_names}
    else:
        arff = job.temporary_folder() / "arff.gz"
        md5 = _write_arff(arff, job.loader["name"], data)
        spare = f"mnistctl/{job.loader['name']}.arff"
        url = _file_url(folder / spare)
        contents[description_name] = _gzipped_json(_description(job, url, md5))
        contents[spare] = compression.content(Entry.of(arff))  # a `file:` URL cannot say that it is gzipped
        contents |= {name: Entry.of(arff).chunks() for name in [*_cache_names(folder, url), arff_names[1]]}

    files = [(name, content) for name, content in contents.items() if name not in kept]
    call = f"fetch_openml({job.loader['name']!r}, as_frame=False{job.home_argument('data_home')})"
    return Plan(folder, files, f"from sklearn.datasets import fetch_openml; dataset = {call}", kept, is_repair=is_ours)


def _file_url(path: Path) -> str:
    """Only what would break the URL is escaped, because scikit-learn also uses its text as a path."""
    text = Path(os.path.abspath(path)).as_posix().removeprefix("/")
    return "file:///" + re.sub(r"[%#?\x00-\x1f]", lambda match: quote(match[0]), text)


def _cache_names(folder: Path, url: str) -> list[str]:
    """Where scikit-learn caches a URL, if that is inside `folder`. If it is not, scikit-learn fills it on first use."""
    folder = Path(os.path.abspath(folder))
    path = folder / f"{urlsplit(url).path.lstrip('/')}.gz"
    return [path.relative_to(folder).as_posix()] if path.is_relative_to(folder) else []


def _gzipped_json(answer: Any) -> Iterable[Bytes]:
    return compression.gzipped([json.dumps(answer).encode()])


def _cached_json(path: Path) -> dict[str, Any]:
    """A cached answer, or nothing if it is absent or damaged."""
    try:
        answer: dict[str, Any] = json.loads(b"".join(compression.content(Entry.of(path))))
    except (OSError, DataError, ValueError):
        return {}
    return answer


def _md5(path: Path) -> str | None:
    """The MD5 of a cached file's content, or None if it is absent or damaged."""
    digest = hashlib.md5(usedforsecurity=False)
    try:
        for piece in compression.content(Entry.of(path)):
            digest.update(piece)
    except (OSError, DataError):
        return None
    return digest.hexdigest()


def _answers(job: Job, data: Data) -> dict[str, Any]:
    """What OpenML says about the dataset, apart from its description, by each answer's name in the cache."""
    name, number = job.loader["name"], job.loader["id"]
    search = f"{_API}/list/data_name/{name.lower()}/limit/2"
    found = {"data": {"dataset": [{"did": number, "name": name, "version": 1, "status": "active"}]}}
    features = [_feature(index, column) for index, column in enumerate([*_pixel_columns(data), _TARGET])]
    count = {"name": "NumberOfInstances", "value": str(sum(split.count for split in data.splits))}
    return {
        f"{search}/status/active/.gz": found,
        f"{search}/data_version/1.gz": found,
        f"{_API}/features/{number}.gz": {"data_features": {"feature": features}},
        f"{_API}/qualities/{number}.gz": {"data_qualities": {"quality": [count]}},
    }


def _feature(index: int, column: str) -> dict[str, str]:
    return {
        "index": str(index),
        "name": column,
        "data_type": "nominal" if column == _TARGET else "numeric",
        "is_target": "true" if column == _TARGET else "false",
        "is_ignore": "false",
        "is_row_identifier": "false",
        "number_of_missing_values": "0",
    }


def _description(job: Job, url: str, md5: str) -> dict[str, Any]:
    dataset = job.dataset
    description = {
        "id": str(job.loader["id"]),
        "name": job.loader["name"],
        "version": "1",
        "status": "active",
        "format": "ARFF",
        "file_id": str(job.loader["file_id"]),
        "url": url,
        "default_target_attribute": _TARGET,
        "description": f"{dataset.title}, by {dataset.credit}. {_SIGNATURE}: train, then test.",
        "md5_checksum": md5,
    }
    return {"data_set_description": description}


def _pixel_columns(data: Data) -> list[str]:
    images = data.splits[0].images
    assert images
    return [f"pixel{number}" for number in range(1, math.prod(images.item) + 1)]


def _write_arff(path: Path, relation: str, data: Data) -> str:
    """Write the gzipped ARFF file, and return the MD5 of its text."""
    digest = hashlib.md5(usedforsecurity=False)

    def hashed() -> Iterator[bytes]:
        for text in _arff_text(relation, data):
            digest.update(text)
            yield text

    output.write(path, compression.gzipped(hashed()))
    return digest.hexdigest()


def _arff_text(relation: str, data: Data) -> Iterator[bytes]:
    # With pandas 3, labels that are not quoted make the loader delete the file and go online.
    labels = [f"'{label}'" for label in range(data.label_count())]
    header = [
        f"@relation {relation}",
        *(f"@attribute {column} real" for column in _pixel_columns(data)),
        f"@attribute {_TARGET} {{{','.join(labels)}}}",
        "@data\n",
    ]
    yield "\n".join(header).encode()

    # Each value's text is looked up in a table of cells that are padded with zero bytes, which are then dropped.
    pixel_cells = np.array([f"{level}," for level in range(256)], "S")
    label_cells = np.array([f"{label}\n" for label in labels], "S")
    for split in data.splits:
        assert split.images and split.labels is not None
        start = 0
        for block in split.images.blocks():
            pixels = pixel_cells.take(block.reshape(len(block), -1))
            ends = label_cells.take(split.labels[start : start + len(block)])
            yield np.column_stack([pixels, ends]).tobytes().translate(None, b"\0")
            start += len(block)
