"""HDF5. It is written in plain gzip chunks, which need no plug-in to read."""

from .reader import read
from .writer import write

__all__ = ["read", "write"]
