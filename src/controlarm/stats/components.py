"""Variance components of a 2 x 2 factorial that is repeated over training seeds and fit seeds.

The two factors are fixed. Both kinds of seed are random, and crossed with everything, since the cells share them.
Each contrast of the four cells is then a [training seed, fit seed] table with one score in each place, and the
estimates are the unbiased ones of its analysis of variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from controlarm.errors import UserError
from controlarm.stats.arrays import Doubles, finite_floats

ALPHA = 0.05
# A cell's score is the sum over these contrasts of its sign times the contrast.
SIGNS = {
    "mean": [[1, 1], [1, 1]],
    "first": [[-1, -1], [1, 1]],
    "second": [[-1, 1], [-1, 1]],
    "interaction": [[1, -1], [-1, 1]],
}
EFFECT_OF_CONTRAST = {"mean": 1, "first": 2, "second": 2, "interaction": 4}


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Decomposition:
    """`effects` has the `mean`, each factor's second level minus its first, and the difference of those differences.

    `variances` has `first`, `second`, `interaction`, `training_seed` and `fit_seed`, which add up to the variance of
    one score from a random cell with fresh seeds. `fit_seed` is the variance between fits of one trained model, and
    `training_seed` that between the models of one cell without it. An unbiased estimate can be below zero.
    """

    effects: dict[str, Estimate]
    variances: dict[str, Estimate]

    @property
    def shares(self) -> dict[str, float | None]:
        """Of the total, with estimates below zero counted as zero. None if no score differs from another."""
        parts = {name: max(variance.value, 0.0) for name, variance in self.variances.items()}
        total = sum(parts.values())
        return {name: part / total if total else None for name, part in parts.items()}


def decompose(scores: Any) -> Decomposition:
    """`scores` is [first factor, second factor, training seed, fit seed]."""
    values = finite_floats(scores, "scores")
    if values.ndim != 4 or values.shape[:2] != (2, 2) or min(values.shape) < 2:
        raise UserError(f"scores have the shape {values.shape}; give 2 x 2 cells, with 2 or more seeds of each kind")
    seeds, fits = values.shape[2:]
    freedom = seeds - 1, fits - 1, (seeds - 1) * (fits - 1)
    origin = float(values.flat[0])  # measured from here, equal scores give exact zeros
    effects, variances, squares = {}, {}, []
    for name, signs in SIGNS.items():
        table = np.tensordot(signs, values - origin, 2) / 4
        by_seed, by_fit, residual = _mean_squares(table)
        squares.append((by_seed, by_fit, residual))
        centre = float(table.mean()) + (origin if name == "mean" else 0)
        # Banerjee's interval: each source of error gets its own Student factor.
        student = special.stdtrit(freedom[:2], 1 - ALPHA / 2)
        reach = float(np.sqrt(student**2 @ [by_seed, max(by_fit - residual, 0)] / table.size))
        effects[name] = Estimate(*(EFFECT_OF_CONTRAST[name] * (centre + side * reach) for side in (0, -1, 1)))
        if name != "mean":
            noise = (by_seed + by_fit - residual) / table.size
            variances[name] = Estimate(
                centre**2 - noise, max(abs(centre) - reach, 0.0) ** 2, (abs(centre) + reach) ** 2
            )
    variances["training_seed"] = _combine(np.array(squares), [1 / fits, 0, -1 / fits], freedom)
    variances["fit_seed"] = _combine(np.array(squares), [0, 1 / seeds, 1 - 1 / seeds], freedom)
    return Decomposition(effects, variances)


def _mean_squares(table: Doubles) -> tuple[float, float, float]:
    """Of the rows, the columns and the residual."""
    rows, columns = table.mean(axis=1), table.mean(axis=0)
    residual = table - rows[:, None] - columns + table.mean()
    return (
        float(len(columns) * rows.var(ddof=1)),
        float(len(rows) * columns.var(ddof=1)),
        float(np.square(residual).sum() / (len(rows) - 1) / (len(columns) - 1)),
    )


def _combine(squares: Doubles, weights: Sequence[float], freedom: Sequence[int]) -> Estimate:
    """A weighted sum of [contrast, source] mean squares, with the modified large-sample interval of Graybill and Wang.

    Where the cells differ in spread, the four contrasts are correlated. So each source is summed over them first,
    with the degrees of freedom of one contrast, which is the worst case.
    """
    terms = squares.sum(axis=0) * weights
    ends = terms * freedom / special.chdtri(freedom, [[ALPHA / 2], [1 - ALPHA / 2]])
    value = float(terms.sum())
    below, above = np.linalg.norm(terms - ends.min(axis=0)), np.linalg.norm(ends.max(axis=0) - terms)
    return Estimate(value, max(value - float(below), 0.0), max(value + float(above), 0.0))
