"""NumPy's .npz: a zip of .npy files."""

import zipfile

from ..data import Data
from ..files import fastzip
from . import WriteOptions, npy

_UNIX = 3


def write(data: Data, options: WriteOptions) -> None:
    with options.output.stream() as stream, zipfile.ZipFile(stream, "w") as archive:
        for key, rows in data.arrays():
            info = zipfile.ZipInfo(f"{key}.npy")  # dated 1980, so that the bytes never depend on the day
            info.create_system = _UNIX
            info.external_attr = 0o644 << 16
            info.compress_type = zipfile.ZIP_DEFLATED if options.compress else zipfile.ZIP_STORED
            with archive.open(info, "w", force_zip64=True) as member:
                fastzip.deflate_fast(member)
                member.writelines(npy.encode(rows))
