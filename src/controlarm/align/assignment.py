"""One-to-one matching for the largest total inner product, by an auction in steps that shrink until it is optimal."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.align.auction import Market
from controlarm.align.bounds import Scores
from controlarm.align.device import open_on_device
from controlarm.align.digits import solve_by_digits
from controlarm.align.guess import Guess, cold_guess, sample
from controlarm.align.opening import Opening, open_on_host
from controlarm.align.rounds import End, run_auction
from controlarm.align.scores import full_scores, screened_scores
from controlarm.align.screening import Screen, choose_screen
from controlarm.arrays.kernels import aligned_empty
from controlarm.arrays.products import worth_quantising
from controlarm.arrays.rows import Doubles, Indices, Rows, comparable_rows
from controlarm.errors import UserError

MAX_SCORES = 2**32
TRIAL_STRIDE, LEAST_FOR_TRIAL = 7, 6000  # rows
CALLS_A_SCREEN = 8  # for which a screen is kept


def assign(queries: Rows, keys: Rows) -> tuple[Indices, Indices]:
    """The min(n, m) pairs `(rows[i], columns[i])` with the largest total inner product, in ascending row order.

    Scores are float64 for float64 or integer input, and float32 otherwise. On those scores, no other matching's
    total is larger by more than the rounding of one float32 score. It runs on the device of its inputs.
    """
    queries, keys = comparable_rows(queries, "queries", keys, "keys")
    # Shifting one side adds a constant to each row of the other, which changes no choice if all of those are matched.
    # A large common offset then costs no precision.
    if len(queries) <= len(keys):
        keys = _without_offset(keys)
    if len(keys) <= len(queries):
        queries = _without_offset(queries)
    return Matcher(len(keys))(queries, keys, np.arange(len(keys)))


class Matcher:
    """A run of assignments whose keys come from one bank. Each opens with what the keys were worth in earlier ones."""

    def __init__(self, bank_size: int, screen: bool = True) -> None:
        self._worth = np.full(bank_size, np.nan)
        self._matrix: NDArray[Any] = np.empty((0, 0))
        self._calls_without_screening = 0 if screen else math.inf
        self._last_screen: Screen | None = None
        self._calls = 0

    def __call__(self, queries: torch.Tensor, keys: torch.Tensor, key_ids: Indices) -> tuple[Indices, Indices]:
        keys_bid = len(keys) <= len(queries)
        rows, columns = (keys, queries) if keys_bid else (queries, keys)
        self._host_matrix(rows, columns)  # refuses too large a problem before any work
        worth = self._worth[key_ids]
        known = ~np.isnan(worth)
        warm = known.mean() > 1 / 4
        if not warm:
            guess = _first_guess(rows, columns)
        elif keys_bid:
            guess = Guess(True, worth, np.zeros(len(columns)))
        else:
            guess = Guess(True, None, np.where(known, worth, worth[known].mean()))

        market = self._solve(rows, columns, guess)

        found = market.profit if keys_bid else np.maximum(market.prices, market.floor)
        found = found - (found[known] - worth[known]).mean() if warm else found - found.mean()  # the level is free
        self._worth[key_ids] = np.where(known & warm, (worth + found) / 2, found)  # averaging damps a batch's noise
        if not keys_bid:
            return np.arange(len(rows)), market.column
        matched = np.flatnonzero(market.owner >= 0)
        return matched, market.owner[matched]

    def _solve(self, rows: torch.Tensor, columns: torch.Tensor, guess: Guess) -> Market:
        def on_host(scores: Scores, asked: Doubles) -> Opening:
            return open_on_host(scores, guess.prices_given(asked), guess.warm)

        matrix, end = self._host_matrix(rows, columns), End.BLURRED
        worthwhile = self._calls_without_screening <= 0 and worth_quantising(rows, columns)
        if rows.is_cuda:
            end = run_auction(opening := open_on_device(rows, columns, matrix, guess))
        elif worthwhile and (screen := self._screen(rows, columns, guess)):
            entries = np.ndarray(matrix.shape, np.int16, matrix)
            end = run_auction(opening := on_host(*screened_scores(rows, columns, screen, entries, guess.profits)))
            if end is End.BLURRED:
                self._calls_without_screening, self._last_screen = 10, None  # the next problems will be much the same
                guess = Guess(True, None, np.maximum(opening.market.prices, opening.market.floor))
        if end is End.BLURRED:
            self._calls_without_screening -= 1
            end = run_auction(opening := on_host(*full_scores(rows, columns, matrix, guess.profits)))
        if end is End.OPTIMAL:
            return opening.market
        exact = solve_by_digits(full_scores(rows, columns, matrix)[0].matrix, opening.market.column)
        return opening.market._replace(owner=exact.owner, column=exact.column)

    def _screen(self, rows: torch.Tensor, columns: torch.Tensor, guess: Guess) -> Screen | None:
        """Directions drift with the map, and tails shorten as it improves: quickly at first, and then slowly."""
        self._calls += 1
        if not self._last_screen or self._calls < CALLS_A_SCREEN or self._calls % CALLS_A_SCREEN == 0:
            self._last_screen = choose_screen(rows, columns, guess)
        return self._last_screen

    def _host_matrix(self, rows: torch.Tensor, columns: torch.Tensor) -> NDArray[Any]:
        """Room for the scores, which takes memory only as it is filled."""
        shape = (len(rows), len(columns))
        if shape[0] * shape[1] > MAX_SCORES:
            raise UserError(f"Matching {shape[0]:,} rows with {shape[1]:,} needs over 2^32 scores; match in batches.")
        if self._matrix.shape != shape:
            self._matrix = aligned_empty(shape, f"f{rows.itemsize}")
        return self._matrix


def _first_guess(rows: torch.Tensor, columns: torch.Tensor) -> Guess:
    """The profits of a trial with a sample of both sides. A GPU finds its own prices sooner."""
    if rows.is_cuda or len(rows) < LEAST_FOR_TRIAL:
        return cold_guess(rows, columns)
    sides = rows[::TRIAL_STRIDE].contiguous(), columns[::TRIAL_STRIDE].contiguous()
    profits = np.full(len(rows), np.nan)
    profits[::TRIAL_STRIDE] = Matcher(0, screen=False)._solve(*sides, _first_guess(*sides)).profit
    return Guess(True, profits, np.zeros(len(columns)))


def _without_offset(rows: torch.Tensor) -> torch.Tensor:
    """The rows less a typical one, in each dimension where that subtraction rounds no value (Sterbenz's lemma)."""
    typical = sample(rows).median(dim=0).values
    least, most = torch.stack([typical / 2, typical * 2]).aminmax(dim=0)
    for some in sample(rows), rows:  # the sample usually settles it
        typical = typical * ((some.amin(dim=0) >= least) & (some.amax(dim=0) <= most))
        if not typical.any():
            return rows
    return rows - typical
