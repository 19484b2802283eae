"""The kernels of an auction (Bertsekas 1988) in which rows bid for columns, of which there are at least as many.

A column's value to a row is its score less its price. Prices only rise. Each row holds a shortlist of its best columns
and a bound on the value of all others, and reads its whole row of scores only when the shortlist falls below the bound.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from controlarm.arrays.kernels import kernel, vector_kernel
from controlarm.arrays.rows import Doubles, Indices

SHORTLIST = 64
SURE_SLOTS = 8  # of a screened shortlist, which are computed in full before any bid, on all threads
LANES = 544  # whole vectors, but no power of two, whose strides would collide in the cache
WORKSPACE = 2 * LANES  # the length of `maxima`
FREE, SPARE = -1, -2  # owners of a column that waits for a row, and of one of the m - n that are left over
ABSENT = -1  # the line of a row whose scores are still on the GPU


class Scores(NamedTuple):
    """The problem. With `screened`, an entry of `matrix` is only an upper bound until it is computed from the rows."""

    matrix: NDArray[Any]
    line: Indices  # of each row in `matrix`, or ABSENT
    screened: bool
    rows: NDArray[Any]
    columns: NDArray[Any]


class Shortlists(NamedTuple):
    """Invariant: no column outside a row's shortlist is worth more to it than its `bound`.

    `ceilings` are the listed columns' values when they were listed, best first, so a bid seldom reads the whole list.
    """

    columns: NDArray[np.int32]  # [n, SHORTLIST]
    scores: NDArray[Any]
    ceilings: Doubles
    exact: NDArray[np.bool_]
    size: Indices
    bound: Doubles
    twin: Indices  # the row whose list each row uses: identical rows share one, or each would find its own stale


class Market(NamedTuple):
    """Invariant: no column is worth more to a matched row than its `profit + regret`, and spare ones cost the least.

    A column costs the larger of its entry in `prices` and `floor[0]`, so all the spare columns rise in one step.
    """

    prices: Doubles
    floor: Doubles
    owner: Indices
    column: Indices  # of each row, or FREE
    score: Doubles  # of each row with its column
    profit: Doubles
    regret: Doubles
    heap: Indices  # the n columns that are not spare, cheapest first
    heap_prices: Doubles  # what each cost when it was placed: never more than now


@vector_kernel
def _lane_maxima(scores: NDArray[Any], prices: Doubles, floor: float, maxima: Doubles) -> None:
    """maxima[lane] is the best value among columns lane, lane + LANES, ..."""
    for lane in range(LANES):
        maxima[lane] = -np.inf
    fours = len(scores) - len(scores) % (4 * LANES)
    for start in range(0, fours, 4 * LANES):  # memory serves four runs sooner than one
        some_scores, some_prices = scores[start:], prices[start:]
        for lane in range(LANES):
            best = maxima[lane]
            for column in (lane, lane + LANES, lane + 2 * LANES, lane + 3 * LANES):
                best = max(best, some_scores[np.uint64(column)] - max(some_prices[np.uint64(column)], floor))
            maxima[lane] = best
    for start in range(fours, len(scores), LANES):
        some_scores, some_prices = scores[start : start + LANES], prices[start : start + LANES]
        for lane in range(len(some_scores)):
            maxima[lane] = max(maxima[lane], some_scores[lane] - max(some_prices[lane], floor))


@vector_kernel
def _cutoff(maxima: Doubles) -> float:
    """A value that about a shortlist's worth of the maxima reach, by bisection."""
    low = high = maxima[0]
    for lane in range(len(maxima)):
        low, high = min(low, maxima[lane]), max(high, maxima[lane])
    for _ in range(40):
        middle, reaching = (low + high) / 2, 0
        for lane in range(len(maxima)):
            reaching += maxima[lane] >= middle
        if reaching < SHORTLIST - 16:
            high = middle
        elif reaching > SHORTLIST - 6:
            low = middle
        else:
            return float(middle)
    return float(low)


@vector_kernel
def _sort(columns: NDArray[np.int32], values: Doubles, size: int, space: Doubles) -> None:
    """Largest value first. Counting each one's betters has no branches, and beats a real sort at this size."""
    for slot in range(SHORTLIST):
        space[slot], space[SHORTLIST + slot] = values[slot] if slot < size else -np.inf, columns[slot]
    for slot in range(size):
        value, place = space[slot], 0
        for other in range(SHORTLIST):
            place += (space[other] > value) | ((space[other] == value) & (other < slot))
        values[place], columns[place] = value, space[SHORTLIST + slot]


@kernel
def _shortlist(row: int, scores: Scores, lists: Shortlists, prices: Doubles, floor: float, maxima: Doubles) -> None:
    """Read a whole row of scores, and list its best columns at today's prices."""
    line, listed, ceilings = scores.matrix[scores.line[row]], lists.columns[row], lists.ceilings[row]
    _lane_maxima(line, prices, floor, maxima)
    lanes = min(LANES, len(line))
    bound, chosen, size = _cutoff(maxima[:lanes]), 0, 0
    for lane in range(lanes):  # here and below, a write that may be overwritten is cheaper than a branch
        maxima[LANES + chosen], chosen = lane, chosen + (maxima[lane] >= bound)
    for place in range(chosen):
        lane = int(maxima[LANES + place])
        if size == SHORTLIST and maxima[lane] <= bound:
            continue
        for column in range(lane, len(line), LANES):
            value = line[np.uint64(column)] - max(prices[np.uint64(column)], floor)
            if size < SHORTLIST:
                listed[np.uint64(size)], ceilings[np.uint64(size)] = column, value
                size += value >= bound
            elif value > bound:  # no room: the worst is left out, and raises the bound
                bound, worst = value, -1
                for slot in range(SHORTLIST):
                    if ceilings[slot] < bound:
                        bound, worst = ceilings[slot], slot
                if worst >= 0:
                    listed[worst], ceilings[worst] = column, value
    _sort(listed, ceilings, size, maxima)
    for slot in range(size):
        lists.scores[row, slot], lists.exact[row, slot] = line[listed[slot]], not scores.screened
    lists.size[row], lists.bound[row] = size, bound


@kernel
def list_rows(
    start: int, stop: int, scores: Scores, lists: Shortlists, prices: Doubles, floor: float, maxima: Doubles
) -> None:
    for row in range(start, stop):
        _shortlist(row, scores, lists, prices, floor, maxima)
        for slot in range(0, min(lists.size[row], SURE_SLOTS) if scores.screened else 0, 4):
            _rescore(row, slot, scores, lists)


@kernel
def _next_unsure(lists: Shortlists, row: int, slot: int) -> int:
    """The next slot that holds only a bound, or else this one."""
    for later in range(slot + 1, lists.size[row]):
        if not lists.exact[row, later]:
            return later
    return slot


@vector_kernel
def _rescore(row: int, first: int, scores: Scores, lists: Shortlists) -> None:
    """Compute a listed score in full, and the next three with it, since the time goes to waiting for memory."""
    second = _next_unsure(lists, row, first)
    third = _next_unsure(lists, row, second)
    fourth = _next_unsure(lists, row, third)
    own, listed, columns = scores.rows[row], lists.columns[row], scores.columns
    a, b, c, d = columns[listed[first]], columns[listed[second]], columns[listed[third]], columns[listed[fourth]]
    with_a = with_b = with_c = with_d = np.float32(0)
    for k in range(len(own)):
        with_a += own[k] * a[k]
        with_b += own[k] * b[k]
        with_c += own[k] * c[k]
        with_d += own[k] * d[k]
    for slot, score in ((first, with_a), (second, with_b), (third, with_c), (fourth, with_d)):
        scores.matrix[row, listed[slot]] = lists.scores[row, slot] = score
        lists.exact[row, slot] = True


@kernel
def _sink(market: Market, column: int) -> None:
    """Put a column in place of the heap's top, and move it down to where its price belongs."""
    heap, keys, price, place = market.heap, market.heap_prices, market.prices[column], 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        if child + 1 < len(heap):
            child += keys[child + 1] < keys[child]
        if keys[child] >= price:
            break
        heap[place], keys[place], place = heap[child], keys[child], child
    heap[place], keys[place] = column, price


@kernel
def _cheapest(market: Market) -> int:
    """The cheapest column that is not spare."""
    while market.heap_prices[0] < market.prices[market.heap[0]]:
        _sink(market, market.heap[0])
    return int(market.heap[0])


@kernel
def _buy(market: Market, row: int, column: int, value: float, lead: float, step: float) -> int:
    """Give a row its best column. Returns the row that loses a column, or FREE.

    The price rises by the column's lead over the row's second best. Where another row loses by it, the rise is at least
    `step`, so that the auction ends; only then has the buyer a regret. A spare column is replaced by the cheapest.
    """
    prices, owner = market.prices, market.owner
    price = max(prices[column], market.floor[0])
    rise = max(lead, (abs(price) + abs(value) + step) * 2.0**-50)  # among equals, owned columns come last
    given_up, regret = _cheapest(market) if owner[column] == SPARE else column, 0.0
    if rise < step and (owner[given_up] != FREE or prices[given_up] > price + rise):
        rise, regret = step, step - lead
    prices[column] = price + rise
    market.column[row], market.profit[row], market.regret[row] = column, value - rise, regret
    if owner[column] != SPARE:
        loser, owner[column] = owner[column], row
    elif prices[column] < prices[given_up]:  # still the cheapest, so it stays spare
        loser, market.floor[0] = row, prices[column]
    else:
        loser, market.floor[0] = owner[given_up], max(price, prices[given_up])
        owner[column], owner[given_up] = row, SPARE
        _sink(market, column)
    return int(loser)


@kernel
def bid(
    scores: Scores, lists: Shortlists, market: Market, step: float, waiting: Indices, limit: int, maxima: Doubles
) -> tuple[int, int]:
    """Let the waiting rows bid until all are matched, or `limit` bids are made, or scores are computed twice as often.

    A bid rests on the full scores of the row's best two columns. A row that needs its absent line stays unmatched.
    Returns the numbers of bids made and of times that scores were computed.
    """
    prices = market.prices
    head, count, bids, rescored = 0, len(waiting), 0, 0
    while count and bids < limit and rescored < 2 * limit:
        bidder, floor = waiting[head], market.floor[0]
        row = lists.twin[bidder]
        best, second, first_slot, second_slot = -np.inf, -np.inf, 0, 0
        for slot in range(lists.size[row]):
            if lists.ceilings[row, slot] <= second:
                break
            value = lists.scores[row, slot] - max(prices[np.uint32(lists.columns[row, slot])], floor)
            second_slot = first_slot if value > best else slot if value > second else second_slot
            first_slot = slot if value > best else first_slot
            second, best = max(second, min(best, value)), max(best, value)
        if best < lists.bound[row]:
            if scores.line[row] == ABSENT:
                head, count = (head + 1) % len(waiting), count - 1
            else:
                _shortlist(row, scores, lists, prices, floor, maxima)
            continue
        unsure = second_slot if lists.exact[row, first_slot] and second > lists.bound[row] else first_slot
        if not lists.exact[row, unsure]:
            _rescore(row, unsure, scores, lists)
            rescored += 1
            continue
        bids += 1
        column, market.score[bidder] = int(lists.columns[row, first_slot]), lists.scores[row, first_slot]
        loser = _buy(market, bidder, column, best, best - max(second, lists.bound[row]), step)
        if loser == FREE:
            count -= 1
        else:
            market.column[loser] = FREE
            waiting[(head + count) % len(waiting)] = loser
        head = head + 1 if head + 1 < len(waiting) else 0
    return bids, rescored
