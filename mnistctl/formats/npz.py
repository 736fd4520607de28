"""NumPy's .npz: a zip of .npy files."""

import zipfile

from isal import isal_zlib

from ..data import Data
from ..files import packing
from . import WriteOptions, npy


def write(data: Data, writing: WriteOptions) -> None:
    with writing.output.stream() as stream, zipfile.ZipFile(stream, "w") as archive:
        for key, rows in data.arrays():
            info = zipfile.ZipInfo(f"{key}.npy")  # dated 1980, so that the bytes never depend on the day
            info.create_system, info.external_attr = 3, 0o644 << 16
            info.compress_type = zipfile.ZIP_DEFLATED if writing.compress else zipfile.ZIP_STORED
            with archive.open(info, "w", force_zip64=True) as member:
                if writing.compress:
                    # zipfile has no hook for a faster deflater. If it renames this, only speed is lost.
                    member._compressor = isal_zlib.compressobj(packing.LEVEL, wbits=-15)  # type: ignore[attr-defined]
                member.writelines(npy.encode(rows))
