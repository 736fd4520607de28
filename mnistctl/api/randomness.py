"""The random numbers for augmentation by indexing, as in `dataset[7]`.

A seeded run repeats. Within a run, no worker, epoch or dataset repeats another.
"""

import os
import sys
from contextvars import ContextVar
from typing import Any

import numpy as np

# A loader sets this while it indexes a subclass, so that the loader's seed and epoch decide the augmentation.
of_loader: ContextVar[np.random.Generator | None] = ContextVar("of_loader", default=None)


class Randomness:
    """One dataset's source of random numbers."""

    def __init__(self, seed: int | None) -> None:
        self._start(seed)

    def _start(self, seed: int | None) -> None:
        self._generator = np.random.default_rng(seed)
        self._is_seeded = seed is not None
        self._process = os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        return Randomness, (None,)  # a copy must not repeat the original

    def generator(self) -> np.random.Generator:
        """The generator for the next images."""
        if self._process != os.getpid():
            self._start(None)
        if given := of_loader.get():
            return given
        torch = sys.modules.get("torch")
        if torch is None or self._is_seeded:
            return self._generator
        return np.random.default_rng(_seed_from_torch(torch))


def _seed_from_torch(torch: Any) -> list[int]:
    """Draw from PyTorch's generator, as torchvision does. `torch.manual_seed` and a worker's seed both set it."""
    import multiprocessing

    seed = [int(torch.randint(2**62, (), device="cpu"))]
    if torch.utils.data.get_worker_info() is None:
        # Another framework's workers inherit equal generators. Their names tell them apart.
        seed += multiprocessing.current_process().name.encode()
    return seed
