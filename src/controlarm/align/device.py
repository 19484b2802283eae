"""An auction's opening on a GPU. The scores stay there, and the host, which runs the auction, gets the shortlists."""

from collections.abc import Callable

import numpy as np
import torch

from controlarm.align.bounds import ABSENT, Scores, stored_scores
from controlarm.align.guess import Guess
from controlarm.align.opening import Opening, new_market, spread_of
from controlarm.align.shortlists import SHORTLIST, Shortlists
from controlarm.align.sinkhorn import sinkhorn_prices
from controlarm.arrays.products import inner_products
from controlarm.arrays.rows import Indices, Reals

# Shares of the spread of a row's scores.
STEP = 1 / 768
COLD_TEMPERATURES, WARM_TEMPERATURES = (1 / 8, 1 / 24, 1 / 72, 1 / 216, 1 / 648), (1 / 24, 1 / 72, 1 / 216)
FOLD = 8  # columns whose best stands for them all in the first look for a shortlist


def open_on_device(rows: torch.Tensor, columns: torch.Tensor, out: Reals, guess: Guess) -> Opening:
    """`out` is room on the host for the rows of scores that the auction comes to need."""
    profits = guess.profits if guess.warm else None
    guessed = torch.from_numpy(guess.prices if profits is None else profits).to(rows)
    matrix = inner_products(rows, columns)
    prices = guessed if profits is None else (matrix - guessed.nan_to_num(torch.inf)[:, None]).amax(dim=0)
    spread = spread_of(matrix)
    temperatures = [spread * share for share in (WARM_TEMPERATURES if guess.warm else COLD_TEMPERATURES)]
    prices = sinkhorn_prices(matrix, prices, temperatures).nan_to_num(0, 0, 0)
    parts = [part.to("cpu", non_blocking=True) for part in (prices.double(), *_best_columns(matrix, prices))]
    step = float(spread) * STEP  # waits for the copies too
    host_prices, listed, listed_scores, ceilings = (part.numpy() for part in parts)
    size = min(SHORTLIST, len(columns))
    exact, sizes = np.ones(listed.shape, bool), np.full(len(rows), size)
    lists = Shortlists(
        listed, listed_scores, ceilings, exact, sizes, ceilings[:, size - 1].copy(), np.arange(len(rows))
    )
    scores = stored_scores(out)._replace(line=np.full(len(rows), ABSENT))
    return Opening(scores, lists, new_market(host_prices, len(rows)), step, _fetcher(matrix, scores))


def _best_columns(matrix: torch.Tensor, prices: torch.Tensor) -> list[torch.Tensor]:
    """Each row's shortlist, best first: the columns, their scores, and at least their values."""
    size, values = min(SHORTLIST, len(prices)), matrix - prices
    if len(prices) < 2 * FOLD * size:
        values, listed = values.topk(size, dim=1)
    else:  # the best columns lie in the best folds, and two short searches are quicker than a long one
        if spare := -len(prices) % FOLD:
            values = torch.nn.functional.pad(values, (0, spare), value=-torch.inf)
        folded = values.view(len(values), FOLD, -1)
        folds = folded.amax(dim=1).topk(size, dim=1, sorted=False).indices
        values, places = folded.gather(2, folds[:, None].expand(-1, FOLD, -1)).flatten(1).topk(size, dim=1)
        listed = places // size * folded.shape[2] + folds.gather(1, places % size)
    ceilings = values.nextafter(values + torch.inf).double()  # the subtraction may have rounded down
    parts = listed.int(), matrix.gather(1, listed), ceilings
    return [torch.nn.functional.pad(part, (0, SHORTLIST - size)) for part in parts]


def _fetcher(matrix: torch.Tensor, scores: Scores) -> Callable[[Indices], None]:
    """A function that copies rows of scores to the host: one by one at first, and all of them once many are wanted."""
    host, used = torch.from_numpy(scores.matrix), 0

    def fetch(rows: Indices) -> None:
        nonlocal used
        if used + len(rows) > len(matrix) // 4:
            host.copy_(matrix)
            scores.line[:] = np.arange(len(matrix))
            return
        for row in rows.tolist():
            host[used].copy_(matrix[row])
            scores.line[row], used = used, used + 1

    return fetch
