"""One batch of each side: mapping it, matching it, and summing the matched rows' products."""

from collections.abc import Callable
from functools import reduce

import torch

from controlarm.align.sides import Bank
from controlarm.arrays.kernels import aligned_empty
from controlarm.arrays.products import full_precision, inner_products
from controlarm.arrays.rows import Indices
from controlarm.arrays.threads import in_threads, over_rows, own_threads, pieces

Match = Callable[[torch.Tensor, torch.Tensor, Indices], tuple[Indices, Indices]]

PIECE = 256  # rows that a CPU multiplies at a time, which stay in its cache and reuse one block of memory


def matched_covariance(
    x: Bank, x_ids: Indices, y: Bank, y_ids: Indices, weights: torch.Tensor, match: Match
) -> torch.Tensor:
    """The sum of x' y over the one-to-one pairs of these rows that have the largest total of x W y'."""
    with full_precision(x.device), own_threads():
        rows, columns = match(mapped(x, x_ids, weights), y.take(y_ids), y_ids)
        return _covariance(x, x_ids[rows], y, y_ids[columns])


def mapped(side: Bank, ids: Indices, weights: torch.Tensor) -> torch.Tensor:
    columns = weights.T.contiguous()
    if not weights.is_cpu:
        return inner_products(side.take(ids), columns)
    out = torch.from_numpy(aligned_empty((len(ids), len(columns))))
    with full_precision(side.device):
        in_threads(
            lambda piece: out[piece].copy_(inner_products(side.take(ids[piece]), columns)), pieces(0, len(ids), PIECE)
        )
    return out


def _covariance(x: Bank, x_ids: Indices, y: Bank, y_ids: Indices) -> torch.Tensor:
    def of(piece: slice) -> torch.Tensor:
        return inner_products(x.take(x_ids[piece]).T, y.take(y_ids[piece]).T)

    def part(start: int, stop: int) -> torch.Tensor:
        return reduce(torch.Tensor.add_, map(of, pieces(start, stop, PIECE)))

    return reduce(torch.Tensor.add_, over_rows(part, len(x_ids))) if x.device.type == "cpu" else of(slice(None))
