"""One-to-one matching for the largest total inner product, by an auction in steps that shrink until it is optimal."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.align import auction
from controlarm.align.auction import FREE, SPARE, Market, Scores, Shortlists
from controlarm.align.scores import asking_prices, full_scores, screened_scores
from controlarm.align.sinkhorn import sinkhorn_prices
from controlarm.arrays.products import inner_products, worth_quantising
from controlarm.arrays.rows import Doubles, Indices, Rows, comparable_rows
from controlarm.arrays.threads import over_rows
from controlarm.errors import UserError

MAX_SCORES = 2**32

# These set the time taken, never the optimum. Steps and temperatures are shares of a row's spread of scores.
COLD_STEP, WARM_STEP, SINKHORN_STEP = 1 / 24, 1 / 128, 1 / 256
COLD_TEMPERATURES, WARM_TEMPERATURES = (1 / 8, 1 / 24, 1 / 64, 1 / 160), (1 / 24, 1 / 80)
STEP_RATIO = 5
BIDS_PER_ROW = 24  # between two looks at how the auction is going
RESCORES_PER_ROW = 48  # beyond which the whole float32 matrix is cheaper


def assign(queries: Rows, keys: Rows) -> tuple[Indices, Indices]:
    """The min(n, m) pairs `(rows[i], columns[i])` with the largest total inner product, in ascending row order.

    Scores are float64 for float64 or integer input, and float32 otherwise. No other matching's total is larger by
    more than the rounding of one float32 score. It runs on the device of its inputs.
    """
    queries, keys = comparable_rows(queries, "queries", keys, "keys")
    # Shifting one side adds a constant to each row of the other, which changes no choice if all of those are matched.
    # A large common offset then costs no precision.
    if len(queries) <= len(keys):
        keys = keys - _typical_row(keys)
    if len(keys) <= len(queries):
        queries = queries - _typical_row(queries)
    return Matcher(len(keys))(queries, keys, np.arange(len(keys)))


class Matcher:
    """A run of assignments whose keys come from one bank. Each opens with what the keys were worth in earlier ones."""

    def __init__(self, bank_size: int) -> None:
        self._worth = np.full(bank_size, np.nan)
        self._matrix: NDArray[Any] = np.empty((0, 0))

    def __call__(self, queries: torch.Tensor, keys: torch.Tensor, key_ids: Indices) -> tuple[Indices, Indices]:
        keys_bid = len(keys) <= len(queries)
        rows, columns = (keys, queries) if keys_bid else (queries, keys)
        worth = self._worth[key_ids]
        known = ~np.isnan(worth)
        warm = known.mean() > 1 / 4
        profits = worth if warm and keys_bid else None
        prices = np.where(known, worth, worth[known].mean()) if warm and not keys_bid else np.zeros(len(columns))

        matrix = self._host_matrix(rows, columns)
        opening = _open_on_cpu if rows.is_cpu else _open_on_device
        scores, lists, market, step = opening(rows, columns, matrix, profits, prices, warm)
        _run_auction(scores, lists, market, step, lambda: full_scores(rows, columns, matrix))

        found = market.profit if keys_bid else np.maximum(market.prices, market.floor)
        found = found - (found[known] - worth[known]).mean() if warm else found - found.mean()  # the level is free
        self._worth[key_ids] = np.where(known & warm, (worth + found) / 2, found)  # averaging damps a batch's noise
        if not keys_bid:
            return np.arange(len(rows)), market.column
        matched = np.flatnonzero(market.owner >= 0)
        return matched, market.owner[matched]

    def _host_matrix(self, rows: torch.Tensor, columns: torch.Tensor) -> NDArray[Any]:
        shape = (len(rows), len(columns))
        if shape[0] * shape[1] > MAX_SCORES:
            raise UserError(f"Matching {shape[0]:,} rows with {shape[1]:,} needs over 2^32 scores; match in batches.")
        if self._matrix.shape != shape:
            self._matrix = np.empty((0, 0))  # freed first
            if rows.is_cuda:
                self._matrix = torch.empty(shape, dtype=rows.dtype, pin_memory=True).numpy()
            else:
                self._matrix = np.empty(shape, rows.numpy().dtype)
        return self._matrix


Opening = tuple[Scores, Shortlists, Market, float]


def _open_on_cpu(
    rows: torch.Tensor, columns: torch.Tensor, out: NDArray[Any], profits: Doubles | None, prices: Doubles, warm: bool
) -> Opening:
    scores = (screened_scores if worth_quantising(rows, columns) else full_scores)(rows, columns, out)
    market = _new_market(prices if profits is None else asking_prices(out, profits), len(rows))
    shape = (len(rows), auction.SHORTLIST)
    lists = Shortlists(
        np.empty(shape, np.int32),
        np.empty(shape, out.dtype),
        np.empty(shape, bool),
        np.empty(len(rows), np.int64),
        np.empty(len(rows)),
    )
    floor = market.floor[0]
    over_rows(
        lambda i, j: auction.shortlist_rows(i, j, scores, lists, market.prices, floor, np.empty(auction.LANES)),
        len(rows),
    )
    return scores, lists, market, _spread(torch.from_numpy(out)) * (WARM_STEP if warm else COLD_STEP)


def _open_on_device(
    rows: torch.Tensor, columns: torch.Tensor, out: NDArray[Any], profits: Doubles | None, prices: Doubles, warm: bool
) -> Opening:
    """The device finds scores, prices and shortlists while the matrix is copied to the host, where the auction runs."""
    matrix = inner_products(rows, columns)
    spread = _spread(matrix)
    copying = torch.Stream(matrix.device)
    with copying:
        torch.from_numpy(out).copy_(matrix, non_blocking=True)
    opening = torch.from_numpy(prices).to(matrix)
    if profits is not None:
        opening = (matrix - torch.from_numpy(np.nan_to_num(profits, nan=np.inf)).to(matrix)[:, None]).amax(dim=0)
    if spread > 1e-30:
        temperatures = [spread * share for share in (WARM_TEMPERATURES if warm else COLD_TEMPERATURES)]
        opening = sinkhorn_prices(matrix, opening, temperatures).nan_to_num(0, 0, 0)
    size = min(auction.SHORTLIST, len(columns))
    values, listed = (matrix - opening).topk(size, dim=1, sorted=False)
    least = values.amin(dim=1)
    bound = least.nextafter(least + torch.inf)  # the subtraction may have rounded down
    shape = (len(rows), auction.SHORTLIST)
    lists = Shortlists(
        np.empty(shape, np.int32),
        np.empty(shape, out.dtype),
        np.ones(shape, bool),
        np.full(len(rows), size),
        bound.double().cpu().numpy(),
    )
    lists.columns[:, :size], lists.scores[:, :size] = listed.int().cpu().numpy(), matrix.gather(1, listed).cpu().numpy()
    market = _new_market(opening.double().cpu().numpy(), len(rows))
    copying.synchronize()
    return Scores(out, False, out[:0], out[:0]), lists, market, spread * SINKHORN_STEP


def _new_market(prices: Doubles, rows: int) -> Market:
    """No row is matched, and the cheapest columns are spare."""
    order, spare = prices.argsort(), len(prices) - rows
    owner = np.full(len(prices), FREE)
    owner[order[:spare]] = SPARE
    floor, heap = prices[order[[max(spare - 1, 0)]]], order[spare:]
    return Market(prices, floor, owner, np.full(rows, FREE), np.zeros(rows), np.zeros(rows), heap, prices[heap])


def _run_auction(
    scores: Scores, lists: Shortlists, market: Market, step: float, compute_in_full: Callable[[], Scores]
) -> None:
    """Match every row, then release those with a regret above a smaller step, and so on.

    By duality the total falls short of the optimum by at most the sum of the regrets, which usually ends at zero.
    """
    rows, maxima = len(market.column), np.empty(auction.LANES)
    step = max(step, 1e-30)
    least_step, first_round, rescored = step * 2.0**-50, True, 0
    precision = max(float(np.finfo(scores.matrix.dtype).eps) / rows, 2.0**-46)
    while True:
        waiting = np.flatnonzero(market.column == FREE)
        rescored += auction.bid(scores, lists, market, step, waiting, BIDS_PER_ROW * rows, maxima)
        if scores.screened and rescored >= RESCORES_PER_ROW * rows:
            scores = compute_in_full()
        elif first_round and (market.column == FREE).any():
            step *= STEP_RATIO  # a price war: the step was too small for the opening prices
        if (market.column == FREE).any():
            continue
        typical_score = float(np.abs(scores.matrix[np.arange(rows), market.column]).mean())
        regret = float(market.regret.max())
        if regret <= max(precision * typical_score, least_step):
            return
        step, first_round = regret / STEP_RATIO, False
        released = market.regret > step
        market.owner[market.column[released]] = market.column[released] = FREE


def _sample(rows: torch.Tensor) -> torch.Tensor:
    return rows[:: max(1, len(rows) // 64)]


def _typical_row(rows: torch.Tensor) -> torch.Tensor:
    return _sample(rows).median(dim=0).values


def _spread(matrix: torch.Tensor) -> float:
    """How far a row's best score typically lies above its mean."""
    sample = _sample(matrix)
    return float((sample.amax(dim=1, keepdim=True) - sample).mean())
