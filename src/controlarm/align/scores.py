"""The matrix of scores that an auction reads, in the host's memory."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.align.auction import Scores
from controlarm.arrays.kernels import vector_kernel
from controlarm.arrays.products import Rounded, code_products, in_8_bits, inner_products
from controlarm.arrays.rows import Doubles, Floats
from controlarm.arrays.threads import over_rows

BLOCK_ROWS = 256


def full_scores(rows: torch.Tensor, columns: torch.Tensor, out: NDArray[Any]) -> Scores:
    for block, target in zip(rows.split(BLOCK_ROWS), torch.from_numpy(out).split(BLOCK_ROWS), strict=True):
        target.copy_(inner_products(block, columns))
    return Scores(out, False, rows.numpy(), columns.numpy())


def screened_scores(rows: torch.Tensor, columns: torch.Tensor, out: Floats) -> Scores:
    """Upper bounds from 8-bit products. The auction computes a score in full before it relies on it."""
    a, b = in_8_bits(rows), in_8_bits(columns)

    def fill(start: int, stop: int) -> None:
        space = np.empty(BLOCK_ROWS * len(columns), np.int32)
        for first in range(start, stop, BLOCK_ROWS):
            block = a.take(slice(first, min(first + BLOCK_ROWS, stop)))
            _upper_bounds(code_products(block, b, space), block, b, out[first:])

    over_rows(fill, len(rows))
    return Scores(out, True, rows.numpy(), columns.numpy())


def asking_prices(matrix: NDArray[Any], profits: Floats | Doubles) -> Doubles:
    """For each column, the most that any row could pay and keep its profit. Rows whose profit is NaN are left out."""

    def offers(start: int, stop: int) -> NDArray[Any]:
        best = np.full(matrix.shape[1], -np.inf, kept.dtype)
        _raise_offers(matrix[start:stop], kept[start:stop], best)
        return best

    kept = np.where(np.isnan(profits), np.inf, profits)
    prices: Doubles = np.max(over_rows(offers, len(matrix)), axis=0).astype(np.float64)
    return prices


@vector_kernel
def _upper_bounds(products: NDArray[np.int32], a: Rounded, b: Rounded, out: Floats) -> None:
    for i in range(len(products)):
        step, error, length, line, bounds = a.step[i], a.error[i], a.length[i], products[i], out[i]
        for j in range(len(line)):
            bounds[j] = np.float32(line[j]) * step * b.step[j] + error * b.length[j] + length * b.error[j]


@vector_kernel
def _raise_offers(matrix: NDArray[Any], profits: NDArray[Any], best: NDArray[Any]) -> None:
    for i in range(len(matrix)):
        profit = profits[i]
        if profit < np.inf:
            for j in range(len(best)):
                best[j] = max(best[j], matrix[i, j] - profit)
