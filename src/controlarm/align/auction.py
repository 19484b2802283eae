"""The kernels of an auction (Bertsekas 1988) in which rows bid for columns, of which there are at least as many.

A column's value to a row is its score less its price. Prices only rise. Each row holds a shortlist of its best columns
and a bound on the value of all others, and reads its whole row of scores only when the shortlist falls below the bound.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from controlarm.arrays.kernels import kernel, vector_kernel
from controlarm.arrays.rows import Doubles, Indices

SHORTLIST = 32
LANES = 288  # whole vectors, but no power of two, whose strides would collide in the cache
FREE, SPARE = -1, -2  # owners of a column that waits for a row, and of one of the m - n that are left over


class Scores(NamedTuple):
    """The problem. With `screened`, an entry of `matrix` is only an upper bound until it is computed from the rows."""

    matrix: NDArray[Any]
    screened: bool
    rows: NDArray[Any]
    columns: NDArray[Any]


class Shortlists(NamedTuple):
    """Invariant: no column outside a row's shortlist is worth more to it than its `bound`."""

    columns: NDArray[np.int32]  # [n, SHORTLIST]
    scores: NDArray[Any]
    exact: NDArray[np.bool_]
    size: Indices
    bound: Doubles


class Market(NamedTuple):
    """Invariant: no column is worth more to a matched row than its `profit + regret`, and spare ones cost the least.

    A column costs the larger of its entry in `prices` and `floor[0]`, so all the spare columns rise in one step.
    """

    prices: Doubles
    floor: Doubles
    owner: Indices
    column: Indices  # of each row, or FREE
    profit: Doubles
    regret: Doubles
    heap: Indices  # the n columns that are not spare, cheapest first
    heap_prices: Doubles  # what each cost when it was placed: never more than now


@vector_kernel
def _lane_maxima(scores: NDArray[Any], prices: Doubles, floor: float, maxima: Doubles) -> None:
    """maxima[lane] is the best value among columns lane, lane + LANES, ..."""
    for lane in range(LANES):
        maxima[lane] = -np.inf
    for start in range(0, len(scores), LANES):
        some_scores, some_prices = scores[start : start + LANES], prices[start : start + LANES]
        for lane in range(len(some_scores)):
            maxima[lane] = max(maxima[lane], some_scores[lane] - max(some_prices[lane], floor))


@vector_kernel
def _cutoff(maxima: Doubles) -> float:
    """A value that about a shortlist's worth of the maxima reach, by bisection."""
    low = high = maxima[0]
    for lane in range(len(maxima)):
        low, high = min(low, maxima[lane]), max(high, maxima[lane])
    for _ in range(16):
        middle, reaching = (low + high) / 2, 0
        for lane in range(len(maxima)):
            reaching += maxima[lane] >= middle
        if reaching < SHORTLIST - 8:
            high = middle
        elif reaching > SHORTLIST - 3:
            low = middle
        else:
            return float(middle)
    return float(low)


@kernel
def _shortlist(row: int, scores: Scores, lists: Shortlists, prices: Doubles, floor: float, maxima: Doubles) -> None:
    """Read a whole row of scores, and list its best columns at today's prices."""
    line, listed = scores.matrix[row], lists.columns[row]
    _lane_maxima(line, prices, floor, maxima)
    lanes = min(LANES, len(line))
    bound, size = _cutoff(maxima[:lanes]), 0
    for lane in range(lanes):
        if maxima[lane] < bound or (size == SHORTLIST and maxima[lane] == bound):
            continue
        for column in range(lane, len(line), LANES):
            value = line[np.uint64(column)] - max(prices[np.uint64(column)], floor)
            if value < bound:
                continue
            if size < SHORTLIST:
                listed[size] = column
                size += 1
            elif value > bound:  # no room: the worst is left out, and raises the bound
                bound, worst = value, -1
                for slot in range(SHORTLIST):
                    other = line[listed[slot]] - max(prices[listed[slot]], floor)
                    if other < bound:
                        bound, worst = other, slot
                if worst >= 0:
                    listed[worst] = column
    for slot in range(size):
        lists.scores[row, slot], lists.exact[row, slot] = line[listed[slot]], not scores.screened
    lists.size[row], lists.bound[row] = size, bound


@kernel
def list_rows(
    start: int, stop: int, scores: Scores, lists: Shortlists, prices: Doubles, floor: float, maxima: Doubles
) -> None:
    for row in range(start, stop):
        _shortlist(row, scores, lists, prices, floor, maxima)


@vector_kernel
def _dot(a: NDArray[Any], b: NDArray[Any]) -> np.float32:
    total = np.float32(0)
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@kernel
def _swap_with_cheapest(market: Market, column: int) -> int:
    """Put a column that was spare into the heap, and take out the cheapest, whose price becomes the floor."""
    heap, keys, prices = market.heap, market.heap_prices, market.prices
    cheapest = -1
    while cheapest < 0:
        if keys[0] >= prices[column]:
            return column
        sinking = heap[0]
        if keys[0] == prices[sinking]:
            cheapest, sinking = sinking, column
        place = 0
        while 2 * place + 1 < len(heap):
            child = 2 * place + 1
            if child + 1 < len(heap):
                child += keys[child + 1] < keys[child]
            if keys[child] >= prices[sinking]:
                break
            heap[place], keys[place], place = heap[child], keys[child], child
        heap[place], keys[place] = sinking, prices[sinking]
    return cheapest


@kernel
def bid(
    scores: Scores, lists: Shortlists, market: Market, step: float, waiting: Indices, limit: int, maxima: Doubles
) -> int:
    """Let the waiting rows bid until all are matched, or `limit` bids are made, or twice as many scores are computed.

    A row raises its best column's price by that column's lead over its second best, or by `step` if that is more; only
    then does it have a regret. Returns the number of scores computed.
    """
    prices, owner = market.prices, market.owner
    head, count, bids, rescored = 0, len(waiting), 0, 0
    while count and bids < limit and rescored < 2 * limit:
        row, floor = waiting[head], market.floor[0]
        best, second, first_slot, second_slot = -np.inf, -np.inf, 0, 0
        for slot in range(lists.size[row]):
            value = lists.scores[row, slot] - max(prices[np.uint32(lists.columns[row, slot])], floor)
            second_slot = first_slot if value > best else slot if value > second else second_slot
            first_slot = slot if value > best else first_slot
            second, best = max(second, min(best, value)), max(best, value)
        if best < lists.bound[row]:
            _shortlist(row, scores, lists, prices, floor, maxima)
            continue
        unsure = second_slot if lists.exact[row, first_slot] and second > lists.bound[row] else first_slot
        if not lists.exact[row, unsure]:
            column = lists.columns[row, unsure]
            score = _dot(scores.rows[row], scores.columns[column])
            scores.matrix[row, column] = lists.scores[row, unsure] = score
            lists.exact[row, unsure] = True
            rescored += 1
            continue
        bids += 1
        column = int(lists.columns[row, first_slot])
        price, lead = max(prices[column], floor), best - max(second, lists.bound[row])
        rise = max(lead, step, abs(price) * 2.0**-50)  # a smaller rise could round to nothing
        prices[column] = price + rise
        market.profit[row], market.regret[row] = best - rise, max(step - lead, 0.0)
        outbid, owner[column], market.column[row] = owner[column], row, column
        if outbid == SPARE:
            column = _swap_with_cheapest(market, column)
            market.floor[0] = max(floor, prices[column])
            outbid, owner[column] = owner[column], SPARE
        if outbid == FREE:
            count -= 1
        else:
            market.column[outbid] = FREE
            waiting[(head + count) % len(waiting)] = outbid
        head = head + 1 if head + 1 < len(waiting) else 0
    return rescored
