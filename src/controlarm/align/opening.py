"""How an auction opens: its first prices, shortlists and step. A good opening saves time and changes no optimum."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.align import auction
from controlarm.align.auction import FREE, SPARE, Market, Scores, Shortlists
from controlarm.align.scores import asking_prices
from controlarm.align.sinkhorn import sinkhorn_prices
from controlarm.arrays.products import inner_products
from controlarm.arrays.rows import Doubles
from controlarm.arrays.threads import over_rows

# Shares of the spread of a row's scores.
COLD_STEP, WARM_STEP, SINKHORN_STEP = 1 / 24, 1 / 192, 1 / 768
COLD_TEMPERATURES, WARM_TEMPERATURES = (1 / 8, 1 / 24, 1 / 80, 1 / 240, 1 / 720), (1 / 24, 1 / 160)


class Guess(NamedTuple):
    """The rows' profits (NaN where unknown), or else the columns' prices. `warm` if they come from a like problem."""

    warm: bool
    profits: Doubles | None
    prices: Doubles


class Opening(NamedTuple):
    scores: Scores
    lists: Shortlists
    market: Market
    step: float


def open_on_host(scores: Scores, guess: Guess) -> Opening:
    matrix = scores.matrix
    prices = guess.prices.copy() if guess.profits is None else asking_prices(matrix, guess.profits.astype(matrix.dtype))
    market = _new_market(prices, len(matrix))
    lists, floor = _empty_lists(matrix), market.floor[0]
    over_rows(lambda i, j: auction.list_rows(i, j, scores, lists, prices, floor, np.empty(auction.LANES)), len(matrix))
    return Opening(scores, lists, market, _spread(torch.from_numpy(matrix)) * (WARM_STEP if guess.warm else COLD_STEP))


def open_on_device(rows: torch.Tensor, columns: torch.Tensor, out: NDArray[Any], guess: Guess) -> Opening:
    """The device finds scores, prices and shortlists while the matrix is copied to the host, where the auction runs."""
    matrix = inner_products(rows, columns)
    prices = torch.from_numpy(guess.prices).to(matrix)
    if guess.profits is not None:
        profits = torch.from_numpy(guess.profits).to(matrix).nan_to_num(torch.inf)
        prices = (matrix - profits[:, None]).amax(dim=0)
    spread = _spread(matrix)  # waits for the matrix
    copying = torch.Stream(matrix.device)
    with copying:
        torch.from_numpy(out).copy_(matrix, non_blocking=True)
    if spread > 1e-30:
        temperatures = [spread * share for share in (WARM_TEMPERATURES if guess.warm else COLD_TEMPERATURES)]
        prices = sinkhorn_prices(matrix, prices, temperatures).nan_to_num(0, 0, 0)
    lists = _list_on_device(matrix, prices)
    market = _new_market(prices.double().cpu().numpy(), len(rows))
    copying.synchronize()
    return Opening(Scores(out, False, out[:0], out[:0]), lists, market, spread * SINKHORN_STEP)


def _list_on_device(matrix: torch.Tensor, prices: torch.Tensor) -> Shortlists:
    size = min(auction.SHORTLIST, len(prices))
    values, listed = (matrix - prices).topk(size, dim=1)
    values = values.nextafter(values + torch.inf).double()  # the subtraction may have rounded down
    columns, scores, ceilings = (
        torch.nn.functional.pad(part, (0, auction.SHORTLIST - size)).cpu().numpy()
        for part in (listed.int(), matrix.gather(1, listed), values)
    )
    exact, sizes = np.ones(columns.shape, bool), np.full(len(matrix), size)
    return Shortlists(columns, scores, ceilings, exact, sizes, ceilings[:, size - 1].copy())


def sample(rows: torch.Tensor) -> torch.Tensor:
    return rows[:: max(1, len(rows) // 64)]


def _spread(matrix: torch.Tensor) -> float:
    """How far a row's best score typically lies above its mean."""
    rows = sample(matrix)
    return float((rows.amax(dim=1, keepdim=True) - rows).mean())


def _empty_lists(matrix: NDArray[Any]) -> Shortlists:
    rows = len(matrix)
    kinds = np.int32, matrix.dtype, np.float64, bool
    columns, scores, ceilings, exact = (np.empty((rows, auction.SHORTLIST), kind) for kind in kinds)
    return Shortlists(columns, scores, ceilings, exact, np.empty(rows, np.int64), np.empty(rows))


def _new_market(prices: Doubles, rows: int) -> Market:
    """No row is matched, and the cheapest columns are spare."""
    order, spare = prices.argsort(), len(prices) - rows
    owner = np.full(len(prices), FREE)
    owner[order[:spare]] = SPARE
    floor, heap = prices[order[[max(spare - 1, 0)]]], order[spare:]
    return Market(prices, floor, owner, np.full(rows, FREE), np.zeros(rows), np.zeros(rows), heap, prices[heap])
