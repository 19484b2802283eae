"""One batch of each side: mapping it, matching it, and summing the matched rows' products."""

from collections.abc import Callable
from functools import reduce

import torch

from controlarm.align.sides import Bank, take_rows
from controlarm.arrays.kernels import aligned_empty
from controlarm.arrays.products import full_precision, inner_products
from controlarm.arrays.rows import Indices
from controlarm.arrays.threads import over_rows, own_threads, pieces

Match = Callable[[torch.Tensor, torch.Tensor, Indices], tuple[Indices, Indices]]

PIECE = 768  # rows that a CPU multiplies at a time, which stay in its cache and reuse one block of memory


def matched_covariance(
    x: Bank, x_ids: Indices, y: Bank, y_ids: Indices, weights: torch.Tensor, match: Match
) -> torch.Tensor:
    """The sum of x' y over the one-to-one pairs of these rows that have the largest total of x W y'."""
    with full_precision(x.device), own_threads():
        x_batch, y_batch = x.take(x_ids), y.take(y_ids)
        rows, columns = match(mapped(x_batch, weights), y_batch, y_ids)
        return _covariance(x_batch, rows, y_batch, columns)


def _covariance(x: torch.Tensor, rows: Indices, y: torch.Tensor, columns: Indices) -> torch.Tensor:
    def of(piece: slice) -> torch.Tensor:
        return inner_products(take_rows(x, rows[piece]).T, take_rows(y, columns[piece]).T)

    def part(start: int, stop: int) -> torch.Tensor:
        return reduce(torch.Tensor.add_, map(of, pieces(start, stop, PIECE)))

    return reduce(torch.Tensor.add_, over_rows(part, len(rows))) if x.is_cpu else of(slice(None))


def mapped(rows: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    columns = weights.T.contiguous()
    if not rows.is_cpu:
        return inner_products(rows, columns)
    out = torch.from_numpy(aligned_empty((len(rows), len(columns))))

    def part(start: int, stop: int) -> None:
        for piece in pieces(start, stop, PIECE):
            out[piece] = inner_products(rows[piece], columns)

    with full_precision(rows.device):
        over_rows(part, len(rows))
    return out
