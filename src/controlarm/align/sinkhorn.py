"""Opening prices from Sinkhorn's scaling, which a GPU runs in milliseconds. They only shorten the auction.

Nothing here reads a result back, so the host never waits for the device.
"""

import torch

from controlarm.arrays.products import full_precision

GROUPS = 128  # of like columns, whose prices move together
PROFILE_ROWS = 256  # whose scores say which columns are alike
CYCLES, SCALINGS = 3, 3  # at each temperature, and in each cycle
OVERSHOOT = 1.4  # of a scaling
LARGEST_MOVE = 3  # of a group in a cycle, in temperatures


def sinkhorn_prices(scores: torch.Tensor, prices: torch.Tensor, temperatures: list[torch.Tensor]) -> torch.Tensor:
    """Column prices at which rows that choose by softmax want each column about once (Cuturi 2013).

    One more row, with a score of zero and a weight of m - n, takes up the columns that are left over.
    """
    rows, columns = scores.shape
    weights = scores.new_ones(rows + 1)
    weights[-1:].fill_(columns - rows)
    choices = scores.new_empty(rows + 1, columns)
    # The time goes to reading the choices, and three digits of them are enough.
    brief = scores.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
    with full_precision(scores.device):
        groups = _like_columns(scores)
        for temperature in temperatures:
            torch.div(prices, -temperature, out=choices[-1])
            torch.addcmul(choices[-1], scores, 1 / temperature, out=choices[:-1])
            torch.softmax(choices, dim=1, out=choices)
            appeal = _balancing_appeal(choices.bfloat16() if brief else choices, weights, groups)
            prices = prices - temperature * appeal.log()
    return prices


def _like_columns(scores: torch.Tensor) -> torch.Tensor:
    """[column, group], with a one in each row: two rounds of k-means on some of each column's scores."""
    profiles = scores[:: max(1, len(scores) // PROFILE_ROWS)].T
    profiles = profiles - profiles.mean(dim=1, keepdim=True)
    centers = profiles[:: max(1, len(profiles) // GROUPS)][:GROUPS]
    for _ in range(2):
        nearest = torch.addmm(centers.square().sum(dim=1), profiles, centers.T, alpha=-2).argmin(dim=1, keepdim=True)
        groups = (nearest == torch.arange(len(centers), device=scores.device)).to(scores.dtype)
        centers = groups.T @ profiles / groups.sum(dim=0).clamp(min=1)[:, None]
    return groups


def _balancing_appeal(choices: torch.Tensor, weights: torch.Tensor, groups: torch.Tensor) -> torch.Tensor:
    """The factor on each column's choices that evens out demand.

    Scaling moves demand between clusters only slowly, so each cycle first moves whole groups by a Newton step.
    """
    appeal, sizes = torch.ones_like(groups[:, 0]), groups.sum(dim=0)
    for _ in range(CYCLES):
        by_group = (choices @ (groups * appeal[:, None]).to(choices.dtype)).to(appeal.dtype)
        shares = by_group / by_group.sum(dim=1, keepdim=True)
        wanted = shares * weights[:, None]
        excess, links = wanted.sum(dim=0) - sizes, wanted.T @ shares
        hessian = torch.diag(links.sum(dim=1) + excess.abs() / LARGEST_MOVE + 0.01) - links
        factors = (-torch.linalg.solve_ex(hessian, excess).result).exp()
        appeal, totals = appeal * (groups @ factors), by_group @ factors
        for scaling in range(SCALINGS):
            if scaling:
                totals = choices @ appeal.to(choices.dtype)
            demand = (choices.T @ (weights / totals).to(choices.dtype)) * appeal
            appeal = appeal * demand.clamp(1e-2, 1e2) ** -OVERSHOOT
    return appeal
