"""The matrix of scores that an auction reads, in the host's memory.

Given the rows' profits, each function also returns opening prices, which cost little while the scores are in the cache:
the mean of `asking_prices` over a few sets of the rows. One row's high offer then sets no price, which would leave the
column unsold until all other prices had risen.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.align.auction import Scores
from controlarm.align.screening import split
from controlarm.arrays.kernels import vector_kernel
from controlarm.arrays.products import Rounded, code_products, full_precision, inner_products
from controlarm.arrays.rows import Doubles, Floats, Reals
from controlarm.arrays.threads import over_rows, pieces

TILE_ROWS, TILE_COLUMNS = 512, 2560
SETS = 8


def stored_scores(matrix: Reals) -> Scores:
    return Scores(matrix, np.arange(len(matrix)), False, matrix[:0], matrix[:0])


def full_scores(
    rows: torch.Tensor, columns: torch.Tensor, out: Reals, profits: Doubles | None = None
) -> tuple[Scores, Doubles]:
    def fill(down: slice, across: slice, kept: Reals, offers: Reals) -> None:
        tile = inner_products(rows[down], columns[across]).cpu().numpy()
        _store(tile, out[down], across.start, kept, offers)

    return stored_scores(out), _in_tiles(fill, out, profits)


def screened_scores(
    rows: torch.Tensor, columns: torch.Tensor, basis: Doubles, out: Floats, profits: Doubles | None = None
) -> tuple[Scores, Doubles]:
    """Upper bounds from 8-bit products. The auction computes a score in full before it relies on it."""
    (a_main, a), (b_main, b) = split(rows, basis), split(columns, basis)

    def fill(down: slice, across: slice, kept: Reals, offers: Reals) -> None:
        left, right = a.take(down), b.take(across)
        products = code_products(left, right, np.empty(len(left.codes) * len(right.codes), np.int32))
        main = out[:0] if a_main is None or b_main is None else inner_products(a_main[down], b_main[across]).numpy()
        _store_bounds(products, left, right, main, out[down], across.start, kept, offers)

    return Scores(out, np.arange(len(rows)), True, rows.numpy(), columns.numpy()), _in_tiles(fill, out, profits)


def asking_prices(matrix: Reals, profits: Reals) -> Doubles:
    """For each column, the most that any row could pay and keep its profit. Rows whose profit is NaN are left out."""

    def offers(start: int, stop: int) -> Reals:
        best = np.full(matrix.shape[1], -np.inf, kept.dtype)
        _raise_offers(matrix[start:stop], kept[start:stop], best)
        return best

    kept = np.where(np.isnan(profits), np.inf, profits)
    prices: Doubles = np.max(over_rows(offers, len(matrix)), axis=0).astype(np.float64)
    return prices


def _in_tiles(fill: Callable[[slice, slice, Reals, Reals], None], out: Reals, profits: Doubles | None) -> Doubles:
    def offers(start: int, stop: int) -> Reals:
        best = np.full((SETS, out.shape[1]), -np.inf, out.dtype)
        for down in pieces(start, stop, TILE_ROWS):
            for across in pieces(0, out.shape[1], TILE_COLUMNS):
                fill(down, across, kept[down], best)
        return best

    kept = (np.full(len(out), np.inf) if profits is None else np.nan_to_num(profits, nan=np.inf)).astype(out.dtype)
    with full_precision(torch.device("cpu")):
        best = np.max(over_rows(offers, len(out)), axis=0)
    made = np.isfinite(best)
    prices: Doubles = best.sum(axis=0, dtype=np.float64, where=made) / made.sum(axis=0).clip(min=1)
    return prices


@vector_kernel
def _store(tile: Reals, out: Reals, left: int, profits: Reals, offers: Reals) -> None:
    for i in range(len(tile)):
        line, stored, profit = tile[i], out[i, left:], profits[i]
        best = offers[i % SETS, left:]
        for j in range(len(line)):
            stored[j] = line[j]
            best[j] = max(best[j], line[j] - profit)


@vector_kernel
def _store_bounds(
    products: NDArray[Any], a: Rounded, b: Rounded, main: Floats, out: Floats, left: int, profits: Reals, offers: Reals
) -> None:
    for i in range(len(products)):
        step, error, length, line, bounds = a.step[i], a.error[i], a.length[i], products[i], out[i, left:]
        for j in range(len(line)):
            bounds[j] = np.float32(line[j]) * step * b.step[j] + error * b.length[j] + length * b.error[j]
        for j in range(len(line) if len(main) else 0):
            bounds[j] += main[i, j]
        profit, best = profits[i], offers[i % SETS, left:]
        for j in range(len(line)):
            best[j] = max(best[j], bounds[j] - profit)


@vector_kernel
def _raise_offers(matrix: Reals, profits: Reals, best: Reals) -> None:
    for i in range(len(matrix)):
        profit = profits[i]
        if profit < np.inf:
            for j in range(len(best)):
                best[j] = max(best[j], matrix[i, j] - profit)
