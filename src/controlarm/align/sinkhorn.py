"""Opening prices from Sinkhorn's scaling, which a GPU runs in milliseconds. They only shorten the auction."""

import torch

MOMENTUM = 0.6  # plain scaling moves demand between clusters only slowly
ROUNDS, MOST_LOOKS = 8, 8
IMBALANCE = 0.006  # the mean error in a column's demand at which to stop


def sinkhorn_prices(scores: torch.Tensor, prices: torch.Tensor, temperatures: list[float]) -> torch.Tensor:
    """Column prices at which rows that choose by softmax want each column about once (Cuturi 2013).

    One more row, with a score of zero and a weight of m - n, takes up the columns that are left over.
    """
    rows, columns = scores.shape
    weights = scores.new_ones(rows + 1)
    weights[-1] = columns - rows
    choices = scores.new_empty(rows + 1, columns)
    for temperature in temperatures:
        choices[-1] = -prices / temperature
        torch.add(choices[-1], scores, alpha=1 / temperature, out=choices[:-1])
        torch.softmax(choices, dim=1, out=choices)
        rise, change = torch.zeros_like(prices), torch.zeros_like(prices)
        for _ in range(MOST_LOOKS):
            for _ in range(ROUNDS):
                appeal = (-rise).exp()
                excess = (((weights / (choices @ appeal)) @ choices) * appeal).log().clamp(-5, 5)
                change = excess + MOMENTUM * change.clamp(-1, 1)
                rise = (rise + change).clamp(-30, 30)
            if not float(excess.abs().mean()) > IMBALANCE:
                break
        prices = prices + temperature * rise
    return prices
