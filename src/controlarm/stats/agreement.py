"""Agreement between raters."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, Literal

import numpy as np
from scipy.sparse import csr_array, triu

from controlarm.errors import UserError
from controlarm.stats.arrays import Doubles, as_floats
from controlarm.stats.bootstrap import cluster_weights, percentile_test

Level = Literal["nominal", "ordinal", "interval", "ratio"]


def krippendorff_alpha(ratings: Any, level: Level = "ordinal") -> float:
    """1 - observed / expected disagreement, for `ratings[rater, unit]` with NaN where a rater gave none.

    It is NaN where it is undefined: when no unit was rated twice, or all such units got one and the same value.
    """
    values, counts = _counts(ratings)
    return float(_alphas(values, counts, [np.ones((1, counts.shape[0]))], level)[0])


def alpha_interval(
    ratings: Any, level: Level = "ordinal", replicates: int = 1_000, seed: int = 0
) -> tuple[float, float]:
    """The 95% percentile interval of alpha, from drawing units with replacement. NaN where alpha is undefined."""
    values, counts = _counts(ratings)
    if min(counts.shape) < 2:
        return np.nan, np.nan
    return percentile_test(_alphas(values, counts, cluster_weights(counts.shape[0], replicates, seed), level))[:2]


def _counts(ratings: Any) -> tuple[Doubles, csr_array]:
    """The values that occur, and by [unit, value] how often, for the units that were rated twice or more."""
    table = as_floats(ratings, "ratings")
    if table.ndim != 2 or np.isinf(table).any():
        raise UserError("give ratings as [rater, unit], with NaN for a missing one")
    table = table[:, np.count_nonzero(~np.isnan(table), axis=0) > 1]
    raters, units = np.nonzero(~np.isnan(table))
    values, value_of = np.unique(table[raters, units], return_inverse=True)
    return values, csr_array((np.ones(len(units)), (units, value_of)), (table.shape[1], len(values)))


def _alphas(values: Doubles, counts: csr_array, batches: Iterable[Doubles], level: Level) -> Doubles:
    """Alpha for each row of each batch of `weights[draw, unit]`."""
    (first, second, pairs), by_value, alphas = _disagreements(counts), csr_array(counts.T), []
    for weight in chain.from_iterable(batches):
        totals = by_value @ weight
        distance, alpha = _squared_distances(values, totals, level), np.nan
        if np.count_nonzero(totals) > 1:
            alpha = 1 - (pairs @ weight) @ distance[first, second] * (totals.sum() - 1) / (totals @ distance @ totals)
        alphas.append(alpha)
    return np.array(alphas)


def _disagreements(counts: csr_array) -> tuple[Any, Any, csr_array]:
    """The pairs of values that meet in some unit, and by [pair, unit] their share of the coincidence matrix.

    With these a draw costs as much as the ratings do, and not the units times the square of the values.
    """
    units, values = counts.shape
    unit_of = np.repeat(np.arange(units), np.diff(counts.indptr))
    entries = csr_array((np.ones(counts.nnz), np.arange(counts.nnz), counts.indptr), (units, counts.nnz))
    one, other = triu(entries.T @ entries, 1).nonzero()
    cells, cell_of = np.unique(
        counts.indices[one].astype(np.int64) * values + counts.indices[other], return_inverse=True
    )
    shares = 2 * counts.data[one] * counts.data[other] / (counts.sum(axis=1)[unit_of[one]] - 1)
    return *np.divmod(cells, values), csr_array((shares, (cell_of, unit_of[one])), (len(cells), units))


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
