"""Kernels that release the GIL, on as many threads as PyTorch is allowed."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, in order."""
    threads = min(torch.get_num_threads(), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def over_rows(function: Callable[[int, int], Result], rows: int) -> list[Result]:
    """`function(start, stop)` over one run of rows for each thread."""
    parts = max(1, min(torch.get_num_threads(), rows // 128))
    return in_threads(lambda part: function(rows * part // parts, rows * (part + 1) // parts), range(parts))
