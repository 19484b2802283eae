"""How an auction opens: its first prices, shortlists and step. A good opening saves time and changes no optimum."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from controlarm.align.auction import FREE, SPARE, Market
from controlarm.align.balancing import balanced_prices
from controlarm.align.bounds import Scores
from controlarm.align.candidates import LEAST_COLUMNS
from controlarm.align.guess import sample
from controlarm.align.shortlists import Shortlists, empty_lists, list_rows, new_room
from controlarm.arrays.rows import Doubles, Indices
from controlarm.arrays.threads import over_rows

# Shares of the spread of a row's scores.
COLD_STEP, WARM_STEP, BALANCED_STEP = 1 / 48, 1 / 192, 1 / 600


class Opening(NamedTuple):
    scores: Scores
    lists: Shortlists
    market: Market
    step: float
    fetch: Callable[[Indices], None] = lambda rows: None  # brings rows of scores from the GPU


def open_on_host(scores: Scores, prices: Doubles, warm: bool) -> Opening:
    matrix = scores.matrix
    spread = float(spread_of(torch.from_numpy(sample(matrix) * sample(scores.unit)[:, None])))
    step, large = WARM_STEP if warm else COLD_STEP, len(matrix) >= LEAST_COLUMNS
    if large and warm and (balanced := balanced_prices(scores, prices, spread)) is not None:
        prices, step = balanced, BALANCED_STEP
    market, lists = new_market(prices, len(matrix)), empty_lists(len(matrix), scores.rows.dtype)
    over_rows(lambda i, j: list_rows(i, j, scores, lists, prices, market.floor[0], new_room(prices)), len(matrix))
    _find_twins(scores, lists)
    return Opening(scores, lists, market, spread * step)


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


def new_market(prices: Doubles, rows: int) -> Market:
    """No row is matched, and the cheapest columns are spare."""
    order, spare = prices.argsort(), len(prices) - rows
    owner = np.full(len(prices), FREE)
    owner[order[:spare]] = SPARE
    floor, heap = prices[order[[max(spare - 1, 0)]]], order[spare:]
    score, profit, regret = np.zeros((3, rows))
    return Market(prices, floor, owner, np.full(rows, FREE), score, profit, regret, heap, prices[heap])
