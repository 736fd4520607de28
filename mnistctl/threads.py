"""Overlapping work. isal, hashlib and NumPy release the GIL, so threads use the other cores.

Threads do not survive `fork`, so nothing here waits for a thread that another process started.
"""

import os
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from .errors import UsageError

T = TypeVar("T")
U = TypeVar("U")

MAX_WORKERS = 4  # more would only wait for the GIL
STEADY_DEPTH = 2  # items read ahead, which is enough to keep a consumer busy


@contextmanager
def quick_switching() -> Iterator[None]:
    """Let a thread have the GIL back at once. By default it waits 5 ms each time while the main one imports.

    This changes the whole interpreter, so only the command line may use it.
    """
    usual = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


class ReadAhead(Generic[T]):
    """Runs an iterator in a thread, from now on, at most `depth` items ahead of its consumer.

    A larger `depth` is only a head start: once the consumer has caught up, the lead stays at two items.
    """

    def __init__(self, items: Iterator[T], depth: int) -> None:
        self._process = os.getpid()
        self._ready: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
        self._permits: SimpleQueue[bool] = SimpleQueue()  # True to read one item, False to stop
        self._head_start = depth - STEADY_DEPTH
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
            _refuse_if_forked(self._process)
            item, error = self._ready.get()
            if isinstance(error, StopIteration):
                return
            if error:
                raise error
            if self._head_start > 0:
                self._head_start -= 1
            else:
                self._permits.put(True)
            yield item


def parallel_map(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map` on several cores, in order, with a bounded number of items in flight."""
    from concurrent.futures import Future, ThreadPoolExecutor

    process = os.getpid()
    workers = min(os.cpu_count() or 1, MAX_WORKERS)
    pending: deque[Future[U]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > workers:
                yield pending.popleft().result()
                _refuse_if_forked(process)
        while pending:
            yield pending.popleft().result()
            _refuse_if_forked(process)


def _refuse_if_forked(process: int) -> None:
    if os.getpid() != process:
        raise UsageError("this data was being read when the process forked", "open it again in this process")
