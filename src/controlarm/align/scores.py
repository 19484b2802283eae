"""The matrix of scores that an auction reads, in the host's memory.

Given the rows' profits, each function also returns opening prices, which cost little while the scores are in the cache:
the mean of `asking_prices` over a few sets of the rows. One row's high offer then sets no price, which would leave the
column unsold until all other prices had risen.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.align.bounds import LARGEST_ENTRY, Scores, stored_scores
from controlarm.align.screening import Parts, Screen, split
from controlarm.arrays.kernels import aligned_empty, prefetch, vector_kernel
from controlarm.arrays.products import Rounded, code_products, full_precision, inner_products
from controlarm.arrays.rows import Doubles, Floats, Reals
from controlarm.arrays.threads import over_rows, pieces

TILE_ROWS, TILE_COLUMNS = 512, 2560
SETS = 4


def full_scores(
    rows: torch.Tensor, columns: torch.Tensor, out: Reals, profits: Doubles | None = None
) -> tuple[Scores, Doubles]:
    def fill(down: slice, across: slice, kept: Reals, offers: Reals) -> None:
        tile = inner_products(rows[down], columns[across]).cpu().numpy()
        _store(tile, out[down], across.start, kept, offers)

    return stored_scores(out), _in_tiles(fill, out.shape, out.dtype, profits)


def screened_scores(
    rows: torch.Tensor, columns: torch.Tensor, screen: Screen, out: NDArray[np.int16], profits: Doubles | None = None
) -> tuple[Scores, Doubles]:
    """Upper bounds from 8-bit products. The auction computes a score in full before it relies on it."""
    a, b = split(rows, screen), split(columns, screen)
    unit = np.ldexp(np.float32(1), np.frexp(_largest_bounds(a, b) / LARGEST_ENTRY)[1])
    space = threading.local()

    def fill(down: slice, across: slice, kept: Reals, offers: Reals) -> None:
        if not hasattr(space, "products"):
            space.products = aligned_empty((TILE_ROWS * TILE_COLUMNS,), np.int32)
        left, right = a.head.take(down), b.head.take(across)
        products = code_products(left, right, space.products)
        main = inner_products(a.main[down], b.main[across]) if len(screen.basis) else a.main[:0]
        reaches = a.reach[down], b.reach[across]
        _store_bounds(
            products,
            left,
            right,
            *reaches,
            main.numpy(),
            np.reciprocal(unit[down]),
            out[down],
            across.start,
            kept,
            offers,
        )

    scores = Scores(
        out, np.arange(len(rows)), unit.astype(np.float64), True, rows.numpy(), columns.numpy(), a.tail, b.tail
    )
    return scores, _in_tiles(fill, out.shape, np.dtype(np.float32), profits)


def _largest_bounds(a: Parts, b: Parts) -> Floats:
    """For each row, more than the size of any of its bounds. The reach of a part is at least its length."""
    a_reaches, b_reaches = (
        np.stack([side.main.norm(dim=1).numpy(), side.head.length + 2 * side.head.error, side.reach]) for side in (a, b)
    )
    largest: Floats = np.linalg.norm(a_reaches, axis=0) * np.linalg.norm(b_reaches, axis=0).max()
    return largest


def asking_prices(matrix: Reals, profits: Reals) -> Doubles:
    """For each column, the most that any row could pay and keep its profit. Rows whose profit is NaN are left out."""

    def offers(start: int, stop: int) -> Reals:
        best = np.full(matrix.shape[1], -np.inf, kept.dtype)
        _raise_offers(matrix[start:stop], kept[start:stop], best)
        return best

    kept = np.where(np.isnan(profits), np.inf, profits)
    prices: Doubles = np.max(over_rows(offers, len(matrix)), axis=0).astype(np.float64)
    return prices


def _in_tiles(
    fill: Callable[[slice, slice, Reals, Reals], None], shape: tuple[int, ...], dtype: np.dtype, profits: Doubles | None
) -> Doubles:
    def offers(start: int, stop: int) -> Reals:
        best = np.full((sets, shape[1]), -np.inf, dtype)
        for down in pieces(start, stop, TILE_ROWS):
            for across in pieces(0, shape[1], TILE_COLUMNS):
                fill(down, across, kept[down], best)
        return best

    kept = (np.full(shape[0], np.inf) if profits is None else np.nan_to_num(profits, nan=np.inf)).astype(dtype)
    sets = SETS if np.isfinite(kept).mean() > 1 / 4 else 1
    with full_precision(torch.device("cpu")):
        best = np.max(over_rows(offers, shape[0]), axis=0)
    made = np.isfinite(best)
    prices: Doubles = best.sum(axis=0, dtype=np.float64, where=made) / made.sum(axis=0).clip(min=1)
    return prices


@vector_kernel
def _store(tile: Reals, out: Reals, left: int, profits: Reals, offers: Reals) -> None:
    for i in range(len(tile)):
        line, stored, profit = tile[i], out[i, left:], profits[i]
        best = offers[i % len(offers), left:]
        for j in range(len(line)):
            stored[j] = line[j]
            best[j] = max(best[j], line[j] - profit)


@vector_kernel
def _store_bounds(
    products: NDArray[Any],
    a: Rounded,
    b: Rounded,
    a_reach: Floats,
    b_reach: Floats,
    main: Floats,
    per_unit: Floats,
    out: NDArray[np.int16],
    left: int,
    profits: Reals,
    offers: Reals,
) -> None:
    """The offers leave out the margins, which would raise some prices more than others."""
    for i in range(len(products)):
        step, error, length, reach, scale = a.step[i], a.error[i], a.length[i], a_reach[i], per_unit[i]
        line, entries, profit, best = products[i], out[i, left:], profits[i], offers[i % len(offers), left:]
        prefetch(out[min(i + 1, len(out) - 1), left : left + len(line)])
        for j in range(len(line)):
            estimate = np.float32(line[j]) * step * b.step[j] + (main[i, j] if len(main) else np.float32(0))
            bound = estimate + error * b.length[j] + length * b.error[j] + reach * b_reach[j]
            entries[j] = np.int32(bound * scale + np.float32(2.5)) & -2  # even, and above the bound
            best[j] = max(best[j], estimate - profit)


@vector_kernel
def _raise_offers(matrix: Reals, profits: Reals, best: Reals) -> None:
    for i in range(len(matrix)):
        profit = profits[i]
        if profit < np.inf:
            for j in range(len(best)):
                best[j] = max(best[j], matrix[i, j] - profit)
