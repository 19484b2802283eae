"""How an auction opens: its first prices, shortlists and step. A good opening saves time and changes no optimum."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.align import auction
from controlarm.align.auction import FREE, SPARE, Market, Scores, Shortlists
from controlarm.align.screening import sample
from controlarm.arrays.rows import Doubles, Indices
from controlarm.arrays.threads import over_rows

# Shares of the spread of a row's scores.
COLD_STEP, WARM_STEP = 1 / 48, 1 / 192


class Guess(NamedTuple):
    """The columns' prices and, where they say more, the rows' profits (NaN where unknown).

    They are `warm` if they come from a like problem.
    """

    warm: bool
    profits: Doubles | None
    prices: Doubles

    def prices_given(self, asked: Doubles) -> Doubles:
        """The opening prices, where `asked` is what the rows could pay and keep these profits."""
        if self.profits is None:
            return self.prices.copy()
        return asked if self.warm else (asked + self.prices) / 2


def cold_guess(rows: torch.Tensor, columns: torch.Tensor) -> Guess:
    """Where nearly all columns sell, each is worth about halfway from its typical score to its best ones."""
    if len(rows) < 0.9 * len(columns):
        return Guess(False, None, np.zeros(len(columns)))
    return Guess(False, np.zeros(len(rows)), (columns @ sample(rows).median(dim=0).values).double().cpu().numpy())


class Opening(NamedTuple):
    scores: Scores
    lists: Shortlists
    market: Market
    step: float
    fetch: Callable[[Indices], None] = lambda rows: None  # brings rows of scores from the GPU


def open_on_host(scores: Scores, prices: Doubles, warm: bool) -> Opening:
    matrix = scores.matrix
    market = new_market(prices, len(matrix))
    lists, floor = _empty_lists(matrix), market.floor[0]
    over_rows(
        lambda i, j: auction.list_rows(i, j, scores, lists, prices, floor, np.empty(auction.WORKSPACE)), len(matrix)
    )
    _find_twins(scores, lists)
    spread = float(spread_of(torch.from_numpy(matrix)))
    return Opening(scores, lists, market, spread * (WARM_STEP if warm else COLD_STEP))


def _find_twins(scores: Scores, lists: Shortlists) -> None:
    _, first, group = np.unique(lists.ceilings[:, 0], return_index=True, return_inverse=True)
    suspects, facts = first[group], scores.rows if scores.screened else scores.matrix
    for row in np.flatnonzero(suspects != lists.twin):
        if facts[row].tobytes() == facts[suspects[row]].tobytes():
            lists.twin[row] = suspects[row]


def spread_of(matrix: torch.Tensor) -> torch.Tensor:
    """How far a row's best score typically lies above its mean."""
    rows = sample(matrix)
    return (rows.amax(dim=1, keepdim=True) - rows).mean()


def _empty_lists(matrix: NDArray[Any]) -> Shortlists:
    rows = len(matrix)
    kinds = np.int32, matrix.dtype, np.float64, bool
    columns, scores, ceilings, exact = (np.empty((rows, auction.SHORTLIST), kind) for kind in kinds)
    return Shortlists(columns, scores, ceilings, exact, np.empty(rows, np.int64), np.empty(rows), np.arange(rows))


def new_market(prices: Doubles, rows: int) -> Market:
    """No row is matched, and the cheapest columns are spare."""
    order, spare = prices.argsort(), len(prices) - rows
    owner = np.full(len(prices), FREE)
    owner[order[:spare]] = SPARE
    floor, heap = prices[order[[max(spare - 1, 0)]]], order[spare:]
    score, profit, regret = np.zeros((3, rows))
    return Market(prices, floor, owner, np.full(rows, FREE), score, profit, regret, heap, prices[heap])
