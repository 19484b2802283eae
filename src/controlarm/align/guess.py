"""What is known of an auction's outcome before it has any scores."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.arrays.products import inner_products
from controlarm.arrays.rows import Doubles

Some = TypeVar("Some", torch.Tensor, NDArray[Any])


def sample(rows: Some, count: int = 64) -> Some:
    return rows[:: max(1, len(rows) // count)]


class Guess(NamedTuple):
    """The columns' prices and, where they say more, the rows' profits (NaN where unknown).

    They are `warm` if they come from a like problem. Otherwise the profits count for half.
    """

    warm: bool
    profits: Doubles | None
    prices: Doubles

    def prices_given(self, asked: Doubles) -> Doubles:
        """The opening prices, where `asked` is what the rows could pay and keep these profits."""
        if self.profits is None:
            return self.prices.copy()
        return asked if self.warm else (asked + self.prices) / 2

    def crowding(self, rows: torch.Tensor, columns: torch.Tensor) -> Callable[[float], float]:
        """How many other partners typically come within a given distance of the best, from a sample.

        Wrong prices make that look smaller, so it is the larger of the counts by the prices and by the profits.
        """
        views = [inner_products(sample(rows), columns).numpy() - self.prices.astype(np.float32)]
        if self.warm and self.profits is not None:
            known = ~np.isnan(self.profits)
            scores = inner_products(rows, sample(columns)).numpy()[known]
            views.append(scores.T - self.profits[known].astype(np.float32))
        shortfalls = [values.max(axis=1, keepdims=True) - values for values in views]
        return lambda blur: max(np.count_nonzero(gaps <= blur) / len(gaps) - 1 for gaps in shortfalls)


def cold_guess(rows: torch.Tensor, columns: torch.Tensor) -> Guess:
    """Where nearly all columns sell, each is worth about halfway from its typical score to its best ones."""
    if len(rows) < 0.9 * len(columns):
        return Guess(False, None, np.zeros(len(columns)))
    return Guess(False, np.zeros(len(rows)), (columns @ sample(rows).median(dim=0).values).double().cpu().numpy())
