"""Kernels that release the GIL, on as many threads as PyTorch is allowed."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

LEAST_ROWS = 256  # for which a thread is worth starting


class _Crew(threading.local):
    pool: ThreadPoolExecutor | None = None
    size = 1


_crew = _Crew()


def thread_count() -> int:
    return _crew.size if _crew.pool else torch.get_num_threads()


@contextmanager
def own_threads() -> Iterator[None]:
    """Keep one pool for all the `in_threads` within. PyTorch's own threads rest meanwhile, since they spin for
    milliseconds after each operation, and would fight these for cores."""
    threads = torch.get_num_threads()
    if _crew.pool or threads == 1:
        yield
        return
    torch.set_num_threads(1)
    pool = _crew.pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
    _crew.size = threads
    try:
        yield
    finally:
        _crew.pool = None
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, in order."""
    if min(thread_count(), len(items)) <= 1:
        return [function(item) for item in items]
    with own_threads():
        return list((_crew.pool.map if _crew.pool else map)(function, items))


def over_rows(function: Callable[[int, int], Result], rows: int) -> list[Result]:
    """`function(start, stop)` over runs of rows: two for each thread if long, so that a slow core delays no other."""
    threads = thread_count()
    parts = 2 * threads if 1 < threads <= rows // (8 * LEAST_ROWS) else max(1, min(threads, rows // LEAST_ROWS))
    return in_threads(lambda part: function(rows * part // parts, rows * (part + 1) // parts), range(parts))


def pieces(start: int, stop: int, size: int) -> list[slice]:
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]
