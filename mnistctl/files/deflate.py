"""The library that deflates and inflates: isal where it has a wheel, and otherwise the standard library."""

from typing import Any

# isal's level 2 is over ten times as fast as zlib's default, for files 7% larger.
LEVEL = 2

zlib: Any
GzipFile: Any
try:
    from isal import igzip, isal_zlib
except ImportError:
    import gzip
    import zlib as standard_zlib

    zlib, GzipFile = standard_zlib, gzip.GzipFile
else:
    zlib, GzipFile = isal_zlib, igzip.IGzipFile
