"""Agreement between raters."""

from typing import Any, Literal

import numpy as np

from controlarm.errors import UserError
from controlarm.stats.arrays import Doubles, as_floats

Level = Literal["nominal", "ordinal", "interval", "ratio"]


def krippendorff_alpha(ratings: Any, level: Level = "ordinal") -> float:
    """1 - observed / expected disagreement, for `ratings[rater, unit]` with NaN where a rater gave none.

    It is NaN where it is undefined: when no unit was rated twice, or all such units got one and the same value.
    """
    table = as_floats(ratings, "ratings")
    if table.ndim != 2 or np.isinf(table).any():
        raise UserError("give ratings as [rater, unit], with NaN for a missing one")
    table = table[:, np.count_nonzero(~np.isnan(table), axis=0) > 1]
    raters, units = np.nonzero(~np.isnan(table))
    values, value_of = np.unique(table[raters, units], return_inverse=True)
    counts = np.zeros((table.shape[1], len(values)))
    np.add.at(counts, (units, value_of), 1)
    totals = counts.sum(axis=0)
    distance = _squared_distances(values, totals, level)
    if len(values) < 2:
        return np.nan
    observed = (((counts @ distance) * counts).sum(axis=1) / (counts.sum(axis=1) - 1)).sum()
    return float(1 - observed * (totals.sum() - 1) / (totals @ distance @ totals))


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
