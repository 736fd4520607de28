"""MATLAB's .mat files.

`classic` loads versions 5 to 7, and `version_7_3` loads the HDF5 files of version 7.3.
`values` finds the arrays in what either has loaded.
"""

from collections.abc import Sequence

from ...files import compression
from ...files.entry import Entry
from .. import ReadOptions
from ..contents import Content, Stored

_HDF5_START = 512  # the text before this does not always give the true version


def read(entry: Entry, options: ReadOptions) -> Sequence[Content]:
    head, _ = compression.head(entry)
    if head.startswith(b"\x89HDF", _HDF5_START):
        from .version_7_3 import contents
    else:
        from .classic import contents
    return [_marked(content, options) for content in contents(compression.seekable(entry), options)]


def _marked(content: Content, options: ReadOptions) -> Content:
    """MATLAB flattens an image by columns, but a file that Python wrote usually has it by rows."""
    if isinstance(content, Stored) and len(content.rows.shape) == 2 and not options.axes:
        return content._replace(may_be_by_column=True)
    return content
