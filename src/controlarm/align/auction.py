"""The kernels of an auction (Bertsekas 1988) in which rows bid for columns, of which there are at least as many.

A column's value to a row is its score less its price. Prices only rise. Each row holds a shortlist of its best columns
and a bound on the value of all others, and reads its whole row of scores only when the shortlist falls below the bound.
"""

from typing import NamedTuple

import numpy as np

from controlarm.align.bounds import ABSENT, Scores
from controlarm.align.shortlists import Room, Shortlists, note_price, rescore, shortlist
from controlarm.arrays.kernels import kernel
from controlarm.arrays.rows import Doubles, Indices

FREE, SPARE = -1, -2  # owners of a column that waits for a row, and of one of the m - n that are left over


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
    scores: Scores, lists: Shortlists, market: Market, step: float, waiting: Indices, limit: int, room: Room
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
                rescored += (shortlist(row, row, scores, lists, prices, floor, room) + 3) // 4
            continue
        unsure = second_slot if lists.exact[row, first_slot] and second > lists.bound[row] else first_slot
        if not lists.exact[row, unsure]:
            rescore(row, unsure, scores, lists)
            rescored += 1
            continue
        bids += 1
        column, market.score[bidder] = int(lists.columns[row, first_slot]), lists.scores[row, first_slot]
        loser = _buy(market, bidder, column, best, best - max(second, lists.bound[row]), step)
        note_price(room, column, prices[column])
        if loser == FREE:
            count -= 1
        else:
            market.column[loser] = FREE
            waiting[(head + count) % len(waiting)] = loser
        head = head + 1 if head + 1 < len(waiting) else 0
    return bids, rescored
