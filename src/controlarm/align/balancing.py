"""Opening prices from Sinkhorn's scaling on a few good columns of each row. They only shorten the auction.

An auction can only raise prices, so one column that opens too dear makes all the others rise. Scaling can lower it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from controlarm.align.bounds import Scores, add_tails
from controlarm.align.candidates import ROOM, Keys, candidates
from controlarm.align.guess import sample
from controlarm.arrays.kernels import vector_kernel
from controlarm.arrays.rows import Doubles, Floats, Indices
from controlarm.arrays.threads import over_rows

CHOICES = 32  # of each row
DEPTHS = 10  # in a scale, where a depth is how far a row's middle choice typically falls short of its best
# Shares of the scale.
TEMPERATURES = (1 / 40, 1 / 80, 1 / 160)
LARGEST_MOVE = 0.4  # beyond which the choices are no longer a row's good ones
TRIES, STUCK = 4, 1 / 100  # rows choose afresh while this share of the prices makes most of the largest move
SCALINGS = 10  # at each temperature
OVERSHOOT, MOMENTUM = 1.3, 0.8  # plain scaling moves demand between clusters only slowly


def balanced_prices(scores: Scores, prices: Doubles, spread: float) -> Doubles | None:
    """Prices near these, at which rows that choose by softmax want each column about once (Cuturi 2013).

    One more row, with a score of zero and a weight of m - n, takes up the columns that are left over. None where the
    choices tie.
    """
    leaders = _leaders(scores, prices)
    for _ in range(TRIES):
        if not (balanced := _balance(scores, prices, leaders, spread)):
            return None
        prices, stuck = balanced
        if stuck < STUCK:
            break
    return prices


def _leaders(scores: Scores, prices: Doubles) -> Indices:
    """For each column, the first that seems identical to it. That one stands for them all, or they would fill the
    choices and get unlike prices."""
    lines = sample(scores.matrix, 16)
    marks = prices + (lines * np.sqrt(np.arange(2, len(lines) + 2))[:, None]).sum(axis=0)
    _, first, group = np.unique(marks, return_index=True, return_inverse=True)
    leaders: Indices = first[group]
    return leaders


def _balance(scores: Scores, prices: Doubles, leaders: Indices, spread: float) -> tuple[Doubles, float] | None:
    spare = len(prices) - len(scores.matrix)
    prices = np.maximum(prices, np.partition(prices, spare)[spare])
    costs = (prices - prices.min()).astype(np.float32)
    supply = np.bincount(leaders, minlength=len(prices)).astype(np.float32)
    columns, values = _choices(scores, np.where(supply, costs, np.float32(1e20)))
    per_unit = 1 / supply.clip(min=1)
    scale = min(spread, DEPTHS * float(np.median(sample(values).max(axis=1) - np.median(sample(values), axis=1))))
    if scale <= 2.0**-16 * spread + 1e-20:
        return None
    moves, demand = np.zeros((2, len(prices)), np.float32)
    choices = np.empty_like(values)
    for share in TEMPERATURES:
        temperature, most = np.float32(share * scale), np.float32(LARGEST_MOVE * scale)
        _log_choices(columns, values, moves, temperature, choices)
        np.exp(choices, out=choices)
        left_over = supply * np.exp(np.maximum(((costs + moves).min() - costs - moves) / temperature, -40))
        low, high = np.maximum((moves - most) / temperature, -15), np.minimum((moves + most) / temperature, 15)
        log_appeal, speed = np.zeros((2, len(prices)), np.float32)
        for _ in range(SCALINGS):
            appeal = np.exp(log_appeal)
            np.multiply(left_over, spare / (left_over * appeal).sum(), out=demand)
            _add_demand(columns, choices, appeal, demand)
            speed = MOMENTUM * speed - OVERSHOOT * np.log((demand * appeal * per_unit).clip(1e-2, 1e2))
            speed = (log_appeal + speed).clip(low, high) - log_appeal
            log_appeal += speed
        moves -= temperature * log_appeal[leaders]
    return prices + moves, float(np.mean(np.abs(moves - np.median(moves)) > 0.6 * most))


def _choices(scores: Scores, costs: Floats) -> tuple[NDArray[np.int32], Floats]:
    """Each row's good columns, and their values at these costs."""
    shape, a, b = (len(scores.matrix), CHOICES), scores.row_tails, scores.column_tails
    columns, values = np.empty(shape, np.int32), np.empty(shape, np.float32)
    handicaps = costs + a.length.mean() * b.length if len(a.codes) else costs  # a long tail inflates a column's bounds
    over_rows(
        lambda i, j: _choose(i, j, scores, handicaps, costs, columns, values, np.empty((2, ROOM), np.int32)),
        len(columns),
    )
    return columns, values


@vector_kernel
def _choose(
    start: int,
    stop: int,
    scores: Scores,
    handicaps: Floats,
    costs: Floats,
    columns: NDArray[np.int32],
    values: Floats,
    keys: Keys,
) -> None:
    """Places that are left over get a value that no row would choose."""
    for row in range(start, stop):
        line, ahead, unit = scores.matrix[row], scores.matrix[min(row + 1, stop - 1)], np.float32(scores.unit[row])
        count, _ = candidates(line, ahead, unit, handicaps, np.float32(0), CHOICES - CHOICES // 10, keys[0], keys[1])
        found = keys[1][: min(count, CHOICES)]
        if len(scores.row_tails.codes):
            add_tails(scores, row, found)
        for slot in range(CHOICES):
            column = columns[row, slot] = found[slot] if slot < len(found) else row
            values[row, slot] = (
                scores.matrix[row, column] * scores.unit[row] - costs[column] if slot < len(found) else -1e20
            )


@vector_kernel
def _log_choices(columns: NDArray[Any], values: Floats, moves: Floats, temperature: np.float32, out: Floats) -> None:
    """Held above a floor, since denormal numbers are slow."""
    for row in range(len(columns)):
        best = np.float32(-np.inf)
        for slot in range(CHOICES):
            out[row, slot] = values[row, slot] - moves[np.uint32(columns[row, slot])]
            best = max(best, out[row, slot])
        for slot in range(CHOICES):
            out[row, slot] = max((out[row, slot] - best) / temperature, np.float32(-40))


@vector_kernel
def _add_demand(columns: NDArray[Any], choices: Floats, appeal: Floats, demand: Floats) -> None:
    """Each column's demand, for each unit of its own appeal."""
    for row in range(len(columns)):
        total = np.float32(0)
        for slot in range(CHOICES):
            total += choices[row, slot] * appeal[np.uint32(columns[row, slot])]
        share = np.float32(1) / total
        for slot in range(CHOICES):
            demand[np.uint32(columns[row, slot])] += choices[row, slot] * share
