"""Opening prices from Sinkhorn's scaling, which a GPU runs in milliseconds. They only shorten the auction."""

import torch

ROUNDS = 8


def sinkhorn_prices(scores: torch.Tensor, prices: torch.Tensor, temperatures: list[float]) -> torch.Tensor:
    """Column prices at which rows that choose by softmax want each column about once (Cuturi 2013).

    One more row, with a score of zero and a weight of m - n, takes up the columns that are left over.
    """
    rows, columns = scores.shape
    tiny = 1e-20
    weights = scores.new_ones(rows + 1)
    weights[-1] = columns - rows
    choices = scores.new_empty(rows + 1, columns)
    for temperature in temperatures:
        choices[-1] = -prices / temperature
        torch.add(choices[-1], scores, alpha=1 / temperature, out=choices[:-1])
        torch.softmax(choices, dim=1, out=choices)
        demand = torch.ones_like(prices)
        for _ in range(ROUNDS):
            demand = ((weights / (choices @ demand.reciprocal()).clamp_min(tiny)) @ choices).clamp(tiny, 1 / tiny)
        prices = prices + temperature * demand.log()
    return prices
