"""The matrix of scores that an auction reads, in the host's memory."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.align.auction import Scores
from controlarm.arrays.kernels import vector_kernel
from controlarm.arrays.products import code_products, inner_products, quantise
from controlarm.arrays.rows import Doubles, Floats
from controlarm.arrays.threads import over_rows

BLOCK_ROWS = 512


def full_scores(rows: torch.Tensor, columns: torch.Tensor, out: NDArray[Any]) -> Scores:
    for block, target in zip(rows.split(BLOCK_ROWS), torch.from_numpy(out).split(BLOCK_ROWS), strict=True):
        target.copy_(inner_products(block, columns))
    return Scores(out, False, rows.numpy(), columns.numpy())


def screened_scores(rows: torch.Tensor, columns: torch.Tensor, out: Floats) -> Scores:
    """Upper bounds from 8-bit products. The auction computes a score in full before it relies on it."""
    a, b = quantise(rows), quantise(columns)
    code_products(a.codes, b.codes, out.view(np.int32))

    def convert(start: int, stop: int) -> None:
        part = slice(start, stop)
        _upper_bounds(out[part], a.step[part], a.error[part], a.length[part], b.step, b.error, b.length)

    over_rows(convert, len(out))
    return Scores(out, True, rows.numpy(), columns.numpy())


def asking_prices(matrix: NDArray[Any], profits: Doubles) -> Doubles:
    """For each column, the most that any row could pay and keep its profit. Rows whose profit is NaN are left out."""

    def offers(start: int, stop: int) -> NDArray[Any]:
        best = np.full(matrix.shape[1], -np.inf, matrix.dtype)
        _raise_offers(matrix[start:stop], kept[start:stop], best)
        return best

    kept = np.nan_to_num(profits, nan=np.inf).astype(matrix.dtype)
    prices: Doubles = np.max(over_rows(offers, len(matrix)), axis=0).astype(np.float64)
    return prices


@vector_kernel
def _upper_bounds(
    matrix: Floats, a_step: Floats, a_error: Floats, a_length: Floats, b_step: Floats, b_error: Floats, b_length: Floats
) -> None:
    """Overwrite products of codes, held as the bits of int32, by bounds on the scores."""
    for i in range(len(matrix)):
        step, error, length = a_step[i], a_error[i], a_length[i]
        for j in range(matrix.shape[1]):
            codes = np.float32(np.float32(matrix[i, j]).view(np.int32))
            matrix[i, j] = codes * step * b_step[j] + error * b_length[j] + length * b_error[j]


@vector_kernel
def _raise_offers(matrix: NDArray[Any], profits: NDArray[Any], best: NDArray[Any]) -> None:
    for i in range(len(matrix)):
        profit = profits[i]
        if profit < np.inf:
            for j in range(len(best)):
                best[j] = max(best[j], matrix[i, j] - profit)
