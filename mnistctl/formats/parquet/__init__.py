"""Parquet. It is written in Hugging Face's schema: `image` holds a PNG file's bytes and `label` its class."""

from ...errors import missing_extra

try:
    from .reader import read
    from .writer import write
except ImportError:
    raise missing_extra("pyarrow", "parquet") from None

__all__ = ["read", "write"]
