"""The clustered bootstrap: clusters are drawn with replacement, and each brings all its items."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from controlarm.errors import UserError
from controlarm.provenance.streams import stream
from controlarm.stats.arrays import Doubles, as_floats
from controlarm.stats.paired import ALPHA

REPLICATES = 10_000
WEIGHTS_A_BATCH = 4_000_000
ROUNDING = 1e-12  # a mean this small beside its column's values is a tie with zero


@dataclass(frozen=True)
class Bootstrap:
    """Arrays by [column]. A column that fewer than two clusters hold has infinite bounds and a p-value of 1."""

    estimate: Doubles
    low: Doubles
    high: Doubles
    p_value: Doubles
    items: NDArray[np.intp]
    clusters: NDArray[np.intp]


def clustered_bootstrap(values: Any, clusters: Any, replicates: int = REPLICATES, seed: int = 0) -> Bootstrap:
    """The mean of each column of `values[item, column]`, its 95% percentile interval and its two-sided test of zero.

    `clusters[item]` is any label. NaN marks a metric that an item does not have, and leaves it out of that column.
    All columns share the same draws.
    """
    table, labels = as_floats(values, "values"), np.asarray(clusters)
    if table.ndim not in (1, 2) or labels.shape != table.shape[:1] or not table.size or np.isinf(table).any():
        raise UserError("give finite values as [item] or [item, column], and one cluster for each of 1 or more items")
    table = table.reshape(len(table), -1)
    cluster_of = np.unique(labels, return_inverse=True)[1]
    present = ~np.isnan(table)
    table = np.where(present, table, 0)
    sums, sizes = (np.stack([np.bincount(cluster_of, column) for column in part.T]) for part in (table, present))

    # Most columns have the same items, and so share one denominator.
    patterns = [size.tobytes() for size in sizes]
    distinct, pattern_of = np.unique([patterns.index(pattern) for pattern in patterns], return_inverse=True)
    terms = np.vstack([sums, sizes[distinct]]).T
    totals = np.vstack([weights @ terms for weights in cluster_weights(len(terms), replicates, seed)])
    with np.errstate(invalid="ignore"):
        means = totals[:, : len(sums)] / totals[:, len(sums) + pattern_of]
        estimate = sums.sum(axis=1) / sizes.sum(axis=1)
    means[np.abs(means) <= ROUNDING * np.abs(table).max(axis=0)] = 0
    held_by = np.count_nonzero(sizes, axis=1)
    means[:, held_by < 2] = np.nan
    low, high, p_value = np.array([percentile_test(column) for column in means.T]).T
    return Bootstrap(estimate, low, high, p_value, present.sum(axis=0), held_by)


def cluster_weights(clusters: int, replicates: int, seed: int) -> Iterator[Doubles]:
    """How often each cluster is drawn, in batches by [replicate, cluster], for statistics other than means too."""
    if replicates < 1:
        raise UserError(f"a bootstrap needs at least one replicate, not {replicates}")
    generator = stream(seed, "bootstrap")
    batch = max(WEIGHTS_A_BATCH // clusters, 1)
    for start in range(0, replicates, batch):
        weights = np.empty((min(batch, replicates - start), clusters))
        for row in weights:  # one replicate at a time stays in the processor's cache
            row[:] = np.bincount(generator.integers(clusters, size=clusters), minlength=clusters)
        yield weights


def percentile_test(replicates: Doubles) -> tuple[float, float, float]:
    """The 95% percentile interval of one statistic's replicates, and the two-sided p-value that agrees with it.

    Zeros count in both tails, and the p-value is at least 2 / (replicates + 1). A NaN replicate drew none of the
    statistic's items, and is left out.
    """
    ordered = np.sort(replicates[~np.isnan(replicates)])
    tail = min(np.count_nonzero(ordered <= 0), np.count_nonzero(ordered >= 0))
    p_value = min(2 * (int(tail) + 1) / (len(ordered) + 1), 1.0)
    rank = int(ALPHA / 2 * (len(ordered) + 1))
    return (float(ordered[rank - 1]), float(ordered[-rank]), p_value) if rank else (-np.inf, np.inf, p_value)
