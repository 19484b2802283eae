"""The optimal matching of scores that span more digits than a float64 price holds, such as pairs forbidden by 1e18.

The scores are solved a few digits at a time, in whole numbers (cost scaling; Gabow and Tarjan 1989). Each round takes
its prices out of the scores and caps the pairs that it has ruled out, which makes room for the next digits.
"""

import math

import numpy as np

from controlarm.align.auction import Market
from controlarm.align.bounds import stored_scores
from controlarm.align.opening import open_on_host
from controlarm.align.rounds import run_auction
from controlarm.arrays.rows import Doubles, Indices, Reals

BITS = 42  # of a round's whole numbers, so that prices resolve far less than one


def solve_by_digits(matrix: Reals, found: Indices) -> Market:
    """The market of the last round: its matching is exactly optimal, and its prices are in units of no further use.

    `found` is each row's column in any matching. The better it is, the fewer digits matter.
    """
    rows, columns = matrix.shape
    # A round's regrets are at most 2 after rounding, and unread digits add less than 1 to a pair either way. So a pair
    # that is 4 a row short of its row's best is in no optimum.
    cap = 4 * rows + 1
    gain = BITS - (2 * cap).bit_length()
    unread, whole = _without_hopeless_pairs(matrix, found), np.zeros(matrix.shape)
    exponent = math.frexp(max(unread.max(), -unread.min()))[1] - BITS  # a unit is 2 ** exponent
    while True:
        last = not unread.any()  # then all totals differ by 2 ** gain or more, which the regrets cannot add up to
        digits = np.trunc(np.ldexp(unread, -exponent))
        whole += digits
        unread -= np.ldexp(digits, exponent, out=digits)
        opening = open_on_host(stored_scores(whole), np.zeros(columns), warm=False)
        run_auction(opening._replace(step=max(opening.step, 1)), most_regret=1)
        if last:
            return opening.market
        prices = np.rint(np.maximum(opening.market.prices, opening.market.floor))
        prices -= prices.min()
        whole -= prices
        whole -= whole.max(axis=1, keepdims=True)
        unread[whole <= -cap] = 0
        np.maximum(whole, -cap, out=whole)
        if rows < columns:  # leaving a column unmatched forgoes its price
            whole += np.minimum(prices, cap)
        whole *= 2.0**gain
        exponent -= gain


def _without_hopeless_pairs(matrix: Reals, found: Indices) -> Doubles:
    """A pair that falls further short of its row's best than the whole of a known matching does is in no optimum."""
    best = matrix.max(axis=1).astype(np.float64)
    shortfall = (best - matrix[np.arange(len(matrix)), found]).sum()
    capped: Doubles = np.maximum(matrix, np.nextafter(best - 2 * shortfall, -np.inf)[:, None])
    return capped
