"""One-to-one matching for the largest total inner product, by an auction in steps that shrink until it is optimal."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.align import auction
from controlarm.align.auction import FREE, SPARE, Market
from controlarm.align.opening import Guess, Opening, open_on_device, open_on_host, sample
from controlarm.align.scores import asking_prices, full_scores, screened_scores
from controlarm.arrays.products import inner_products, worth_quantising
from controlarm.arrays.rows import Indices, Rows, comparable_rows
from controlarm.errors import UserError

MAX_SCORES = 2**32

# These set the time taken, never the optimum.
STEP_RATIO = 5
BIDS_PER_ROW = 24  # between two looks at how the auction is going
PROOF_PASSES = 12  # over the matrix: about the cost of one more round of bids on tied scores
RIVALS_PER_ROW = 8  # within the blur of eight bits, beyond which screening does not pay
BLUR = 0.017  # the bound on an 8-bit product of unit rows, for embeddings
RESCORES_PER_ROW = 48  # beyond which the whole float32 matrix is cheaper


def assign(queries: Rows, keys: Rows) -> tuple[Indices, Indices]:
    """The min(n, m) pairs `(rows[i], columns[i])` with the largest total inner product, in ascending row order.

    Scores are float64 for float64 or integer input, and float32 otherwise. On those scores, no other matching's
    total is larger by more than the rounding of one float32 score. It runs on the device of its inputs.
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

    def __init__(self, bank_size: int, screen: bool = True) -> None:
        self._worth = np.full(bank_size, np.nan)
        self._matrix: NDArray[Any] = np.empty((0, 0))
        self._calls_without_screening = 0 if screen else math.inf

    def __call__(self, queries: torch.Tensor, keys: torch.Tensor, key_ids: Indices) -> tuple[Indices, Indices]:
        keys_bid = len(keys) <= len(queries)
        rows, columns = (keys, queries) if keys_bid else (queries, keys)
        worth = self._worth[key_ids]
        known = ~np.isnan(worth)
        warm = known.mean() > 1 / 4
        profits = worth if warm and keys_bid else None
        prices = np.where(known, worth, worth[known].mean()) if warm and not keys_bid else np.zeros(len(columns))

        market = self._solve(rows, columns, Guess(warm, profits, prices))

        found = market.profit if keys_bid else np.maximum(market.prices, market.floor)
        found = found - (found[known] - worth[known]).mean() if warm else found - found.mean()  # the level is free
        self._worth[key_ids] = np.where(known & warm, (worth + found) / 2, found)  # averaging damps a batch's noise
        if not keys_bid:
            return np.arange(len(rows)), market.column
        matched = np.flatnonzero(market.owner >= 0)
        return matched, market.owner[matched]

    def _solve(self, rows: torch.Tensor, columns: torch.Tensor, guess: Guess) -> Market:
        matrix = self._host_matrix(rows, columns)
        if rows.is_cuda:
            opening = open_on_device(rows, columns, matrix, guess)
        elif self._calls_without_screening <= 0 and worth_quantising(rows, columns) and _apart(rows, columns):
            opening = open_on_host(screened_scores(rows, columns, matrix), guess)
        else:
            self._calls_without_screening -= 1
            opening = open_on_host(full_scores(rows, columns, matrix), guess)
        if _run_auction(opening):
            return opening.market
        self._calls_without_screening = 10  # the next problems will be much like this one
        opening = open_on_host(full_scores(rows, columns, matrix), guess)
        _run_auction(opening)
        return opening.market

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


def _run_auction(opening: Opening) -> bool:
    """Match every row, then release those with a regret above a smaller step, and so on.

    By duality the total falls short of the optimum by at most the sum of the regrets, which usually ends at zero.
    Gives up, and returns false, where screened scores are too coarse to tell a row's best columns apart.
    """
    scores, lists, market, step = opening
    rows, maxima = len(market.column), np.empty(auction.LANES)
    step = max(step, 1e-30)
    least_step, looks, rescored, released = step * 2.0**-50, 0, 0, list[int]()
    precision = max(float(np.finfo(scores.matrix.dtype).eps) / rows, 2.0**-46)
    waiting = np.arange(rows)
    while True:
        rescored += auction.bid(scores, lists, market, step, waiting, BIDS_PER_ROW * rows, maxima)
        if rescored >= RESCORES_PER_ROW * rows:
            return False
        waiting, looks = np.flatnonzero(market.column == FREE), looks + 1
        if len(waiting):
            if not released and (len(waiting) > rows / 50 or looks > 2):
                step *= STEP_RATIO  # a price war: the step is too small for the opening prices
            continue
        typical_score = float(np.abs(scores.matrix[np.arange(rows), market.column]).mean())
        regret, tolerance = float(market.regret.max()), max(precision * typical_score, least_step)
        if regret <= tolerance:
            return True
        step = regret / STEP_RATIO
        waiting = np.flatnonzero(market.regret > step)
        released.append(len(waiting))
        # Tied rows keep their regrets however small the step, long after the matching has become optimal.
        stalled = len(released) > 1 and released[-1] > max(0.9 * released[-2], rows / 10)
        if stalled and not scores.screened and _proves_optimal(scores.matrix, market, tolerance):
            return True
        market.owner[market.column[waiting]] = FREE
        market.column[waiting] = FREE


def _proves_optimal(matrix: NDArray[Any], market: Market, tolerance: float) -> bool:
    """Whether a few rounds of raising prices (Bellman-Ford) leave each row content with the column that it has."""
    prices, spare = np.maximum(market.prices, market.floor), market.owner == SPARE
    scores = matrix[np.arange(len(matrix)), market.column]
    raised, rows_read = np.ones(len(prices), bool), 0
    while raised.any():
        changed = raised[market.column]
        rows_read += max(int(changed.sum()), 1, len(matrix) // 8)
        if rows_read > PROOF_PASSES * len(matrix):
            return False
        offers = asking_prices(matrix, np.where(changed, scores - prices[market.column], np.nan))
        offers = np.maximum(offers, prices[spare].max(initial=-np.inf))
        raised = offers > prices + tolerance
        prices = np.where(raised, offers, prices)
    return True


def _apart(rows: torch.Tensor, columns: torch.Tensor) -> bool:
    """Whether few columns come closer to a row's best score than eight bits resolve, judging by a sample of rows."""
    rows = sample(rows)
    scores = inner_products(rows, columns)
    blur = BLUR * rows.norm(dim=1, keepdim=True) * sample(columns).norm(dim=1).mean()
    return int((scores >= scores.amax(dim=1, keepdim=True) - blur).sum()) <= RIVALS_PER_ROW * len(rows)


def _typical_row(rows: torch.Tensor) -> torch.Tensor:
    return sample(rows).median(dim=0).values
