"""Each row's shortlist of its best columns, which spares an auction from reading whole rows of scores."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from controlarm.align.bounds import Scores, add_tails, remember
from controlarm.align.candidates import LEAST_COLUMNS, ROOM, Keys, candidates, cutoff
from controlarm.arrays.kernels import kernel, vector_kernel
from controlarm.arrays.rows import Doubles, Floats, Indices

SHORTLIST = 64
WANTED = 52  # columns to aim for, so that few lists overflow
BY_HEADS = 80  # the same, where most will drop out once their tails are added
SURE_SLOTS = 8  # of a screened shortlist, which are computed in full before any bid, on all threads
LANES = 544  # whole vectors, but no power of two, whose strides would collide in the cache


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


def empty_lists(rows: int, dtype: np.dtype) -> Shortlists:
    columns, scores, ceilings, exact = (np.empty((rows, SHORTLIST), k) for k in (np.int32, dtype, np.float64, bool))
    return Shortlists(columns, scores, ceilings, exact, np.empty(rows, np.int64), np.empty(rows), np.arange(rows))


class Room(NamedTuple):
    """What one thread needs for listing."""

    space: Doubles
    keys: Keys
    costs: Floats  # the prices in float32, which may lag behind them
    dearest: Floats  # the largest size that a cost has had


def new_room(prices: Doubles) -> Room:
    costs = prices.astype(np.float32)
    return Room(np.empty(2 * LANES), np.empty((2, ROOM), np.int32), costs, np.abs(costs).max(keepdims=True))


@kernel
def note_price(room: Room, column: int, price: float) -> None:
    room.costs[column], room.dearest[0] = price, max(room.dearest[0], abs(price))


@kernel
def list_rows(
    start: int, stop: int, scores: Scores, lists: Shortlists, prices: Doubles, floor: float, room: Room
) -> None:
    for row in range(start, stop):
        shortlist(row, min(row + 1, stop - 1), scores, lists, prices, floor, room)
        for slot in range(0, min(lists.size[row], SURE_SLOTS) if scores.screened else 0, 4):
            rescore(row, slot, scores, lists)


@kernel
def shortlist(row: int, then: int, scores: Scores, lists: Shortlists, prices: Doubles, floor: float, room: Room) -> int:
    """List a row's best columns at today's prices, as quickly as tells them apart. Returns the scores computed in full.

    The row `then` is likely to be next.
    """
    line, unit, ceilings = scores.matrix[scores.line[row]], scores.unit[row], lists.ceilings[row]
    grain = 4 * unit if scores.screened else 0.0
    if len(line) >= LEAST_COLUMNS:
        ahead = scores.matrix[scores.line[then]][: len(line) * (then != row)]
        wanted, best, found = BY_HEADS if len(scores.row_tails.codes) else WANTED, room.keys[0], room.keys[1]
        count, bound = candidates(line, ahead, np.float32(unit), room.costs, np.float32(floor), wanted, best, found)
        bound += max(room.dearest[0], abs(floor)) * 2.0**-21 + 2.0**-120  # for float32's rounding
        _keep(row, found[:count], bound, scores, lists, prices, floor, room.space)
        if lists.size[row] and ceilings[0] - lists.bound[row] >= grain:
            return 0
    _list_in_float64(row, scores, lists, prices, floor, room.space)
    if lists.size[row] and ceilings[0] - lists.bound[row] < grain:
        return _list_in_full(row, lists.bound[row] - grain, scores, lists, prices, floor, room.space)
    return 0


@kernel
def _list_in_float64(
    row: int, scores: Scores, lists: Shortlists, prices: Doubles, floor: float, space: Doubles
) -> None:
    line, unit = scores.matrix[scores.line[row]], scores.unit[row]
    listed, ceilings, lanes = lists.columns[row], lists.ceilings[row], min(LANES, len(line))
    _lane_maxima(line, unit, prices, floor, space)
    bound, chosen, size = cutoff(space[:lanes], WANTED), 0, 0
    for lane in range(lanes):  # a write that may be overwritten is cheaper than a branch
        space[LANES + chosen], chosen = lane, chosen + (space[lane] >= bound)
    for place in range(chosen):
        lane = int(space[LANES + place])
        if size == SHORTLIST and space[lane] <= bound:
            continue
        for column in range(lane, len(line), LANES):
            value = line[np.uint64(column)] * unit - max(prices[np.uint64(column)], floor)
            size, bound = _offer(listed, ceilings, size, bound, column, value)
    _keep(row, listed[:size], bound, scores, lists, prices, floor, space)


@kernel
def _keep(
    row: int,
    found: NDArray[np.int32],
    bound: float,
    scores: Scores,
    lists: Shortlists,
    prices: Doubles,
    floor: float,
    space: Doubles,
) -> None:
    """List those of these columns that reach the bound, which no other column exceeds."""
    line, unit = scores.matrix[scores.line[row]], scores.unit[row]
    listed, ceilings, size = lists.columns[row], lists.ceilings[row], 0
    if len(scores.row_tails.codes):
        add_tails(scores, row, found)
    for column in found:
        value = line[np.uint32(column)] * unit - max(prices[np.uint32(column)], floor)
        size, bound = _offer(listed, ceilings, size, bound, column, value)
    _sort(listed, ceilings, size, space)
    for slot in range(size):
        lists.scores[row, slot], lists.exact[row, slot] = line[listed[slot]] * unit, not scores.screened
    lists.size[row], lists.bound[row] = size, bound


@kernel
def _list_in_full(
    row: int, bound: float, scores: Scores, lists: Shortlists, prices: Doubles, floor: float, space: Doubles
) -> int:
    """For more columns than a list holds, such as identical ones, that 16 bits cannot tell from the best."""
    line, listed, ceilings, size, computed = scores.matrix[row], lists.columns[row], lists.ceilings[row], 0, 0
    for column in range(len(line)):
        price = max(prices[column], floor)
        if line[column] * scores.unit[row] - price >= bound:
            score, _, _, _ = _four_scores(scores, row, column, column, column, column)
            computed += 1
            remember(scores, row, column, score)
            size, bound = _offer(listed, ceilings, size, bound, column, score - price)
    _sort(listed, ceilings, size, space)
    lists.size[row], lists.bound[row] = size, bound
    for slot in range(size):
        lists.exact[row, slot] = False
    for slot in range(0, size, 4):
        rescore(row, slot, scores, lists)
    return computed


@kernel
def _offer(
    listed: NDArray[np.int32], ceilings: Doubles, size: int, bound: float, column: int, value: float
) -> tuple[int, float]:
    """The list's size and bound once a column is offered. Where there is no room, the worst is left out."""
    if size < SHORTLIST:
        listed[np.uint64(size)], ceilings[np.uint64(size)] = column, value
        return size + (value >= bound), bound
    if value > bound:
        bound, worst = value, -1
        for slot in range(SHORTLIST):
            if ceilings[slot] < bound:
                bound, worst = ceilings[slot], slot
        if worst >= 0:
            listed[worst], ceilings[worst] = column, value
    return size, bound


@vector_kernel
def _lane_maxima(scores: NDArray[Any], unit: float, prices: Doubles, floor: float, maxima: Doubles) -> None:
    """maxima[lane] is the best value among columns lane, lane + LANES, ..."""
    for lane in range(LANES):
        maxima[lane] = -np.inf
    fours = len(scores) - len(scores) % (4 * LANES)
    for start in range(0, fours, 4 * LANES):  # memory serves four runs sooner than one
        some_scores, some_prices = scores[start:], prices[start:]
        for lane in range(LANES):
            best = maxima[lane]
            for column in (lane, lane + LANES, lane + 2 * LANES, lane + 3 * LANES):
                best = max(best, some_scores[np.uint64(column)] * unit - max(some_prices[np.uint64(column)], floor))
            maxima[lane] = best
    for start in range(fours, len(scores), LANES):
        some_scores, some_prices = scores[start : start + LANES], prices[start : start + LANES]
        for lane in range(len(some_scores)):
            maxima[lane] = max(maxima[lane], some_scores[lane] * unit - max(some_prices[lane], floor))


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
def _next_unsure(lists: Shortlists, row: int, slot: int) -> int:
    """The next slot that holds only a bound, or else this one."""
    for later in range(slot + 1, lists.size[row]):
        if not lists.exact[row, later]:
            return later
    return slot


@kernel
def rescore(row: int, first: int, scores: Scores, lists: Shortlists) -> None:
    """Compute a listed score in full, and the next three with it, since the time goes to waiting for memory."""
    second = _next_unsure(lists, row, first)
    third = _next_unsure(lists, row, second)
    fourth, listed = _next_unsure(lists, row, third), lists.columns[row]
    a, b, c, d = _four_scores(
        scores, row, int(listed[first]), int(listed[second]), int(listed[third]), int(listed[fourth])
    )
    for slot, score in ((first, a), (second, b), (third, c), (fourth, d)):
        lists.scores[row, slot], lists.exact[row, slot] = score, True
        remember(scores, row, listed[slot], score)


@vector_kernel
def _four_scores(scores: Scores, row: int, first: int, second: int, third: int, fourth: int) -> tuple[Any, ...]:
    own, columns = scores.rows[row], scores.columns
    a, b, c, d = columns[first], columns[second], columns[third], columns[fourth]
    with_a = with_b = with_c = with_d = np.float32(0)
    for k in range(len(own)):
        with_a += own[k] * a[k]
        with_b += own[k] * b[k]
        with_c += own[k] * c[k]
        with_d += own[k] * d[k]
    return with_a, with_b, with_c, with_d
