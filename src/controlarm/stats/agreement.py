"""Agreement between raters."""

from typing import Any, Literal

import numpy as np

from controlarm.errors import UserError
from controlarm.stats.arrays import Doubles, as_floats
from controlarm.stats.bootstrap import cluster_weights, percentile_test

Level = Literal["nominal", "ordinal", "interval", "ratio"]


def krippendorff_alpha(ratings: Any, level: Level = "ordinal") -> float:
    """1 - observed / expected disagreement, for `ratings[rater, unit]` with NaN where a rater gave none.

    It is NaN where it is undefined: when no unit was rated twice, or all such units got one and the same value.
    """
    values, counts = _counts(ratings)
    return float(_alphas(values, counts, np.ones((1, len(counts))), level)[0])


def alpha_interval(
    ratings: Any, level: Level = "ordinal", replicates: int = 1_000, seed: int = 0
) -> tuple[float, float]:
    """The 95% percentile interval of alpha, from drawing units with replacement. NaN where alpha is undefined."""
    values, counts = _counts(ratings)
    if len(values) < 2 or len(counts) < 2:
        return np.nan, np.nan
    draws = [_alphas(values, counts, weights, level) for weights in cluster_weights(len(counts), replicates, seed)]
    return percentile_test(np.concatenate(draws))[:2]


def _counts(ratings: Any) -> tuple[Doubles, Doubles]:
    """The values that occur, and by [unit, value] how often, for the units that were rated twice or more."""
    table = as_floats(ratings, "ratings")
    if table.ndim != 2 or np.isinf(table).any():
        raise UserError("give ratings as [rater, unit], with NaN for a missing one")
    table = table[:, np.count_nonzero(~np.isnan(table), axis=0) > 1]
    raters, units = np.nonzero(~np.isnan(table))
    values, value_of = np.unique(table[raters, units], return_inverse=True)
    counts = np.zeros((table.shape[1], len(values)))
    np.add.at(counts, (units, value_of), 1)
    return values, counts


def _alphas(values: Doubles, counts: Doubles, weights: Doubles, level: Level) -> Doubles:
    """Alpha for each row of `weights[draw, unit]`."""
    alphas = np.full(len(weights), np.nan)
    for draw, (weight, totals) in enumerate(zip(weights, weights @ counts, strict=True)):
        distance = _squared_distances(values, totals, level)
        if np.count_nonzero(totals) > 1:
            observed = weight @ (((counts @ distance) * counts).sum(axis=1) / (counts.sum(axis=1) - 1))
            alphas[draw] = 1 - observed * (totals.sum() - 1) / (totals @ distance @ totals)
    return alphas


def _squared_distances(values: Doubles, totals: Doubles, level: Level) -> Doubles:
    if level == "nominal":
        return 1 - np.eye(len(values))
    if level == "ordinal":
        values = np.cumsum(totals) - totals / 2  # midranks
    elif level not in ("interval", "ratio"):
        raise UserError(f"there is no level {level!r}; choose nominal, ordinal, interval or ratio")
    gaps: Doubles = values[:, None] - values
    if level == "ratio":
        if (values < 0).any():
            raise UserError("ratings on a ratio scale cannot be negative; choose the level interval")
        gaps = np.divide(gaps, values[:, None] + values, out=np.zeros_like(gaps), where=gaps != 0)
    return gaps**2
