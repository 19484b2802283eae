"""Kernels that release the GIL, on as many threads as PyTorch is allowed."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

LEAST_ROWS = 256  # for which a thread is worth starting


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, in order. PyTorch's own threads rest meanwhile, as they would fight these for cores."""
    threads = torch.get_num_threads()
    if min(threads, len(items)) <= 1:
        return [function(item) for item in items]
    torch.set_num_threads(1)
    pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def over_rows(function: Callable[[int, int], Result], rows: int) -> list[Result]:
    """`function(start, stop)` over one run of rows for each thread."""
    parts = max(1, min(torch.get_num_threads(), rows // LEAST_ROWS))
    return in_threads(lambda part: function(rows * part // parts, rows * (part + 1) // parts), range(parts))


def pieces(start: int, stop: int, size: int) -> list[slice]:
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]
