"""Fetch, verify, convert and describe MNIST and its relatives.

The names in `__all__` are the public interface. Importing the package loads nothing else.
"""

from .errors import DataError, Error, FetchError, LocalError, UsageError

TYPE_CHECKING = False  # importing `typing` for this would take longer than the rest
if TYPE_CHECKING:
    from .api.dataset import Dataset, splits
    from .api.functions import batches, diff, fetch, load
    from .api.idx_files import read_idx, write_idx
    from .api.loader import Loader
else:
    _MODULES = {
        "Dataset": "dataset",
        "splits": "dataset",
        "Loader": "loader",
        "read_idx": "idx_files",
        "write_idx": "idx_files",
    }

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'mnistctl' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f".api.{_MODULES.get(name, 'functions')}", __name__), name)

    def __dir__():
        return __all__


__version__ = "0.3.0"
__all__ = [
    "DataError",
    "Dataset",
    "Error",
    "FetchError",
    "Loader",
    "LocalError",
    "UsageError",
    "batches",
    "diff",
    "fetch",
    "load",
    "read_idx",
    "splits",
    "write_idx",
]
