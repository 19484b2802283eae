"""Opening prices from Sinkhorn's scaling, which a GPU runs in milliseconds. They only shorten the auction."""

import torch

from controlarm.arrays.products import full_precision

MEMORY = 8  # past rounds that the next one is extrapolated from
ROUNDS_A_LOOK, MOST_ROUNDS = 4, 64  # each look waits for the device
IMBALANCE = 0.002  # the mean error in a column's demand at which to stop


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
        with full_precision(scores.device):
            prices = prices + temperature * _balancing_rise(choices, weights)
    return prices


def _balancing_rise(choices: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """How far each price must rise, in temperatures.

    Plain scaling moves demand between clusters only slowly, so each round extrapolates (Anderson 1965).
    """
    rise = torch.zeros_like(choices[0])
    changes = choices.new_zeros(MEMORY, 2, len(rise))
    excess_changes, plain_changes = changes.unbind(1)
    previous = None
    for done in range(1, MOST_ROUNDS + 1):
        appeal = (-rise).exp()
        excess = (((weights / (choices @ appeal)) @ choices) * appeal).log().clamp(-5, 5)
        latest = torch.stack([excess, rise + excess])
        if previous is not None:
            torch.sub(latest, previous, out=changes[done % MEMORY])
        previous, gram = latest, excess_changes @ excess_changes.T
        gram.diagonal().mul_(1.0001).add_(1e-20)  # successive changes are nearly parallel
        shares = torch.linalg.solve_ex(gram, excess_changes @ excess).result
        rise = (latest[1] - (shares @ plain_changes).clamp(-1, 1)).clamp(-30, 30)
        if done % ROUNDS_A_LOOK == 0 and not float(excess.abs().mean()) > IMBALANCE:
            break
    return rise
