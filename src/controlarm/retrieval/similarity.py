"""How alike two embeddings of the same items are. Row i of x and row i of y describe one item; widths may differ."""

import math
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.arrays.kernels import kernel
from controlarm.arrays.products import inner_products
from controlarm.arrays.rows import Doubles, Indices, Rows, as_rows, of_one_kind
from controlarm.errors import UserError

BLOCK_ROWS = 1024


def linear_cka(x: Rows, y: Rows) -> float:
    """Linear CKA with the unbiased HSIC estimator (Song et al. 2012), from width x width matrices alone.

    NaN where a side does not vary. Unrelated sides give about 0, and may give a little less.
    """
    sides = _paired(x, y, 4, "The unbiased CKA")
    x_mean, y_mean = (sum(b.sum(0, dtype=torch.float64) for b in s.split(BLOCK_ROWS)) / len(s) for s in sides)
    grams: list[torch.Tensor] = []
    squares = []
    for x_block, y_block in zip(*(side.split(BLOCK_ROWS) for side in sides), strict=True):
        a, b = (x_block - x_mean).to(x_block.dtype), (y_block - y_mean).to(y_block.dtype)
        squares.append(torch.stack([a.square().sum(1), b.square().sum(1)]).double())
        a, b = a.T.contiguous(), b.T.contiguous()
        parts = [inner_products(left, right).double() for left, right in ((a, b), (a, a), (b, b))]
        grams = [total + part for total, part in zip(grams, parts, strict=True)] if grams else parts
    x_squares, y_squares = torch.cat(squares, dim=1)
    scale_x, scale_y = _hsic(grams[1], x_squares, x_squares), _hsic(grams[2], y_squares, y_squares)
    if min(scale_x, scale_y) <= 0:
        return math.nan
    return _hsic(grams[0], x_squares, y_squares) / math.sqrt(scale_x * scale_y)


def mutual_knn(x: Rows, y: Rows, k: int = 10) -> float:
    """The mean share of an item's k nearest neighbours by cosine that both sides agree on (Huh et al. 2024)."""
    if k < 1:
        raise UserError(f"k must be at least 1, not {k}.")
    return shared_neighbours(*(nearest_neighbours(side, k) for side in _paired(x, y, k + 1, f"Mutual {k}-NN")))


def shared_neighbours(in_x: torch.Tensor, in_y: torch.Tensor) -> float:
    """`mutual_knn` from each side's `nearest_neighbours`, for a side that meets several others."""
    both = torch.cat([in_x, in_y], dim=1).sort(dim=1).values
    return int((both[:, 1:] == both[:, :-1]).sum()) / in_x.numel()


def _paired(x: Rows, y: Rows, least: int, measure: str) -> tuple[torch.Tensor, torch.Tensor]:
    x, y = as_rows(x, "x"), as_rows(y, "y")
    if len(x) != len(y) or len(x) < least:
        raise UserError(f"{measure} needs at least {least} paired rows, but x has {len(x)} and y has {len(y)}.")
    return of_one_kind(x, y)


def _hsic(cross: torch.Tensor, x_squares: torch.Tensor, y_squares: torch.Tensor) -> float:
    """n (n - 3) times the estimate, from X'Y and the squared row lengths of centred X and Y."""
    n = len(x_squares)
    diagonal = n / (n - 2) * (x_squares @ y_squares)
    return float(cross.square().sum() - diagonal + x_squares.sum() * y_squares.sum() / ((n - 1) * (n - 2)))


def nearest_neighbours(rows: torch.Tensor, k: int) -> torch.Tensor:
    """[rows, k]: the other rows with the largest cosines, in no order."""
    unit = torch.nn.functional.normalize(rows, dim=1)
    cosines, found = np.full((len(unit), k), -np.inf), np.zeros((len(unit), k), np.int64)
    least, tiles = np.full(len(unit), -np.inf), unit.split(BLOCK_ROWS)
    # Each cosine is computed once for both of its rows, in tiles that stay in the cache.
    for i, j in combinations_with_replacement(range(len(tiles)), 2):
        _offer_tile(
            inner_products(tiles[i], tiles[j]).cpu().numpy(), i * BLOCK_ROWS, j * BLOCK_ROWS, cosines, found, least
        )
    return torch.from_numpy(found)


@kernel
def _offer_tile(tile: NDArray[Any], top: int, left: int, cosines: Doubles, found: Indices, least: Doubles) -> None:
    """`found` holds each row's nearest so far, and `least` the smallest of their `cosines`."""
    for i in range(tile.shape[0]):
        row = top + i
        for j in range(i + 1 if top == left else 0, tile.shape[1]):
            cosine, other = tile[i, j], left + j
            if cosine > least[row]:
                least[row] = _replace_least(cosines[row], found[row], cosine, other)
            if cosine > least[other]:
                least[other] = _replace_least(cosines[other], found[other], cosine, row)


@kernel
def _replace_least(cosines: Doubles, found: Indices, cosine: float, row: int) -> float:
    place = 0
    for each in range(len(cosines)):
        place = each if cosines[each] < cosines[place] else place
    cosines[place], found[place] = cosine, row
    for each in range(len(cosines)):
        cosine = min(cosine, cosines[each])
    return cosine
