"""Overlapping work. isal, hashlib and NumPy release the GIL, so threads use the other cores."""

import os
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

T = TypeVar("T")
U = TypeVar("U")


@contextmanager
def prompt() -> Iterator[None]:
    """Let a thread have the GIL back at once. By default it waits 5 ms each time while the main one imports."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


class ReadAhead(Generic[T]):
    """Runs an iterator in a thread, from now on, at most `depth` items ahead of its consumer."""

    def __init__(self, items: Iterator[T], depth: int) -> None:
        self._ready: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
        self._permits: SimpleQueue[bool] = SimpleQueue()
        self._owed = depth - 2  # a head start is not refilled: two items keep a consumer busy
        for _ in range(depth):
            self._permits.put(True)
        # The thread holds no reference to this object, so dropping it ends the thread.
        weakref.finalize(self, self._permits.put, False)
        threading.Thread(target=self._produce, args=(items, self._permits, self._ready), daemon=True).start()

    @staticmethod
    def _produce(items: Iterator[T], permits: SimpleQueue[bool], ready: SimpleQueue[Any]) -> None:
        try:
            while permits.get():
                ready.put((next(items), None))
        except BaseException as error:
            ready.put((None, error))

    def __iter__(self) -> Iterator[T]:
        while True:
            item, error = self._ready.get()
            if isinstance(error, StopIteration):
                return
            if error:
                raise error
            self._owed -= 1
            if self._owed < 0:
                self._permits.put(True)
            yield item


def parallel_map(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map` on several cores, in order, with a bounded number of items in flight."""
    from concurrent.futures import Future, ThreadPoolExecutor

    workers = min(os.cpu_count() or 1, 4)
    pending: deque[Future[U]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
