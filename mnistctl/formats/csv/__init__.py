"""CSV, TSV and other text with one image in each row.

`lines` decodes the text, `dialect` finds the table in it, `cells` turns rows into numbers, and
`reader` joins the three. `writer` writes.
"""

from .reader import read
from .writer import write

__all__ = ["read", "write"]
