"""The rounds of an auction, in steps that shrink until its matching is optimal."""

from enum import Enum, auto

import numpy as np

from controlarm.align import auction
from controlarm.align.auction import FREE, SPARE, Market
from controlarm.align.bounds import ABSENT
from controlarm.align.opening import Opening
from controlarm.align.scores import asking_prices
from controlarm.align.shortlists import new_room
from controlarm.arrays.rows import Reals

# These set the time taken, never the optimum.
STEP_RATIO = 5
BIDS_PER_ROW = 16  # between two looks at how the auction is going
PROOF_PASSES = 12  # over the matrix: about the cost of one more round of bids on tied scores
RESCORES_PER_ROW = 32  # of four scores each, beyond which the whole float32 matrix is cheaper

RESOLUTION = 2.0**-50  # of a bid, as a share of the prices and scores in it


class End(Enum):
    OPTIMAL = auto()
    BLURRED = auto()  # screened scores are too coarse to tell a row's best columns apart
    SWAMPED = auto()  # prices grew so large that their rounding hides the matched scores


def run_auction(opening: Opening, most_regret: float | None = None) -> End:
    """Match every row, then release those with a regret above a smaller step, and so on.

    By duality the total falls short of the optimum by at most the sum of the regrets, which usually ends at zero.
    Unless `most_regret` is given, that sum may be the rounding of a typical matched score.
    """
    scores, market, step = opening.scores, opening.market, max(opening.step, 1e-30)
    rows, rescored, released = len(market.column), 0, list[int]()
    precision = float(np.finfo(scores.rows.dtype).eps) / rows
    largest = max(step, float(np.abs(market.prices).max()))
    while True:
        step, more = _match_all(opening, step, not released, RESCORES_PER_ROW * rows - rescored)
        if (rescored := rescored + more) >= RESCORES_PER_ROW * rows:
            return End.BLURRED
        largest = max(largest, step, float(market.prices.max()), float(np.abs(market.profit).max()))
        typical, rounding = _typical_score(opening), RESOLUTION * largest
        regret, tolerance = float(market.regret.max()), most_regret or max(precision, 2.0**-46) * typical
        step = regret / STEP_RATIO
        losers = np.flatnonzero(market.regret > step)
        released.append(len(losers))
        # Tied rows keep their regrets however small the step, long after the matching has become optimal.
        stalled = len(released) > 1 and released[-1] > max(0.9 * released[-2], rows / 10)
        provable = stalled and not scores.screened and not most_regret
        if regret <= max(tolerance, rounding) or (provable and _proves_optimal(_whole(opening), market, tolerance)):
            return End.SWAMPED if rounding > max(precision, 2.0**-40) * typical else End.OPTIMAL
        market.owner[market.column[losers]] = FREE
        market.column[losers] = FREE


def _match_all(opening: Opening, step: float, first: bool, most_rescored: int) -> tuple[float, int]:
    """Let the rows without a column bid until each has one. Returns the last step and the scores computed."""
    scores, lists, market, _, fetch = opening
    rows, room = len(market.column), new_room(market.prices)
    waiting, limit, bids, rescored, looks = np.flatnonzero(market.column == FREE), BIDS_PER_ROW * rows, 0, 0, 0
    while len(waiting) and rescored < most_rescored:
        more_bids, more = auction.bid(scores, lists, market, step, waiting, limit - bids, room)
        waiting, bids, rescored = np.flatnonzero(market.column == FREE), bids + more_bids, rescored + more
        if bids >= limit:
            bids, looks = 0, looks + 1
            if first and (len(waiting) > rows / 50 or looks > 2):
                step *= STEP_RATIO  # a price war: the step is too small for the opening prices
        elif len(absent := waiting[scores.line[waiting] == ABSENT]):
            fetch(absent)
    return step, rescored


def _whole(opening: Opening) -> Reals:
    """The matrix of scores, on the host."""
    if (opening.scores.line != (rows := np.arange(len(opening.scores.line)))).any():
        opening.fetch(rows)
    return opening.scores.matrix


def _typical_score(opening: Opening) -> float:
    """The median size of the matched scores that are not zero, so that a few huge ones do not excuse the rest."""
    sizes = np.abs(opening.market.score)
    if sizes.any():
        return float(np.median(sizes[sizes > 0]))
    lines = (np.abs(line * unit) for line, unit in zip(_whole(opening), opening.scores.unit, strict=True))
    return float(min(line.min(initial=np.inf, where=line != 0) for line in lines))


def _proves_optimal(matrix: Reals, market: Market, tolerance: float) -> bool:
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
