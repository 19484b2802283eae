"""Every pair of rows whose cosine reaches a threshold. The search is exact: no index, and no pair missed."""

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.arrays.kernels import vector_kernel
from controlarm.arrays.products import Rounded, code_products, in_8_bits, in_32_bits, worth_quantising
from controlarm.arrays.rows import Doubles, Floats, Indices, Rows, as_rows
from controlarm.arrays.threads import over_rows
from controlarm.errors import UserError
from controlarm.groups.pairs import refuse_too_many

TILE_ROWS, TILE_COLUMNS = 1024, 4096


def close_pairs(a: Rows, b: Rows | None, least: float) -> tuple[Indices, Doubles]:
    """The pairs [n, 2] of a row of `a` and a row of `b` with a cosine of `least` or more, ascending, and the cosines.

    Without `b`, the pairs i < j within `a`. No row may be zero. Quick products with a bound on their error rule most
    pairs out, and float64 decides the rest, so every machine finds the same pairs.
    """
    left = as_rows(a, "the first embeddings", torch.float32)
    right = left if b is None else as_rows(b, "the second embeddings", torch.float32)
    if left.shape[1] != right.shape[1]:
        raise UserError(
            f"embeddings {left.shape[1]} and {right.shape[1]} wide have no cosine; use one encoder for both"
        )
    rounded = in_8_bits if worth_quantising(left, right) else in_32_bits
    ours, theirs = _as_unit(rounded(left), left), _as_unit(rounded(right), right)
    space = np.empty(TILE_ROWS * TILE_COLUMNS, np.int32)
    found, count = [], 0
    for row in range(0, len(left), TILE_ROWS):
        for column in range(row if b is None else 0, len(right), TILE_COLUMNS):
            tile = ours.take(slice(row, row + TILE_ROWS)), theirs.take(slice(column, column + TILE_COLUMNS))
            pairs = _candidates(*tile, least, space) + np.array([row, column])
            if b is None:
                pairs = pairs[pairs[:, 0] < pairs[:, 1]]
            cosines = _cosines(left.numpy(), right.numpy(), pairs)
            found.append((pairs[cosines >= least], cosines[cosines >= least]))
            refuse_too_many(count := count + len(found[-1][0]))
    pairs, cosines = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(pairs[:, 0], kind="stable")
    return pairs[order], cosines[order]


def _as_unit(rounded: Rounded, rows: torch.Tensor) -> Rounded:
    length = torch.linalg.vector_norm(rows, dim=1).numpy()
    return Rounded(rounded.codes, rounded.step / length, rounded.error / length, rounded.length / length)


def _candidates(a: Rounded, b: Rounded, least: float, space: NDArray[np.int32]) -> Indices:
    products = code_products(a, b, space)
    possible = np.empty(products.shape, np.bool_)
    floor = np.float32(least - (a.codes.shape[1] + 16) * 2.0**-23)  # the lengths were rounded too
    over_rows(lambda i, j: _mark(products[i:j], a.take(slice(i, j)), b, floor, possible[i:j]), len(products))
    return np.column_stack(np.divmod(np.flatnonzero(possible), products.shape[1]))


def _cosines(a: Floats, b: Floats, pairs: Indices) -> Doubles:
    cosines = np.empty(len(pairs))
    over_rows(lambda i, j: _fill_cosines(a, b, pairs[i:j], cosines[i:j]), len(pairs))
    return cosines


@vector_kernel
def _mark(products: Floats, a: Rounded, b: Rounded, floor: np.float32, possible: NDArray[np.bool_]) -> None:
    """A pair stays possible unless the upper bound of its cosine is below the floor."""
    for i in range(products.shape[0]):
        step, error, length = a.step[i], a.error[i], a.length[i]
        for j in range(products.shape[1]):
            bound = np.float32(products[i, j]) * step * b.step[j] + error * b.length[j] + length * b.error[j]
            possible[i, j] = bound >= floor


@vector_kernel
def _fill_cosines(a: Floats, b: Floats, pairs: Indices, cosines: Doubles) -> None:
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        product = ours = theirs = 0.0
        for k in range(a.shape[1]):
            x, y = np.float64(a[i, k]), np.float64(b[j, k])
            product += x * y
            ours += x * x
            theirs += y * y
        cosines[pair] = min(product / np.sqrt(ours * theirs), 1.0)
