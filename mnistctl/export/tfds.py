"""TensorFlow Datasets: `tfds.load(<name>)`, which builds its records from the files in its download folder.

It names a download after its URL and its SHA-256. A loader's `prefix` is the part that comes from the URL.
Its folder for manual downloads would not do: there, datasets that share file names break each other.
"""

import base64
import json
import os

from ..catalog import File
from .job import Job, Plan


def plan(job: Job) -> Plan:
    folder = job.home(os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets") / "downloads"
    downloads = {_download_name(job.loader["prefix"], file): file for file in job.dataset.files}
    files = list(job.official(folder, downloads))
    kept = []
    for name, file in downloads.items():
        info = f"{name}.INFO"
        if (folder / info).is_file():  # TFDS adds its own notes to this file
            kept.append(info)
        else:
            files.append((info, [json.dumps({"original_fname": file.name}).encode()]))
    call = f"tfds.load({job.loader['name']!r}, split='train'{job.home_argument('data_dir')})"
    return Plan(folder, files, f"import tensorflow_datasets as tfds; train = {call}", kept)


def _download_name(prefix: str, file: File) -> str:
    checksum = base64.urlsafe_b64encode(bytes.fromhex(file.sha256)).decode().rstrip("=")
    return f"{prefix}{file.name.removesuffix('.gz')}{checksum}.gz"
