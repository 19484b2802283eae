"""Does a model's confidence tell how good its output is?"""

import numpy as np
import polars as pl

from controlarm.stats.arrays import Doubles
from controlarm.stats.bootstrap import cluster_weights, percentile_test
from controlarm.studies.rewrites.analysis.gains import labelled
from controlarm.studies.rewrites.frames import Tables, stacked
from controlarm.studies.rewrites.results import Results, documents_of
from controlarm.studies.rewrites.splits.sets import VAL

BINS = 10


def calibration_tables(results: Results) -> Tables:
    """Confidence is the mean token log-probability, and each seed's outputs are items of their own.

    A line from confidence to chrF++ is fitted on val. `error` is its mean absolute error, and `error_of_constant` that
    of val's mean chrF++.
    """
    rows, bins = [], []
    for system in dict.fromkeys(run.system for run in results.runs if run.kind in ("trained", "prompted")):
        fitted_on = pl.concat(results.sets[VAL].runs[system])
        line = np.linalg.lstsq(np.vander(fitted_on["log_probability"].to_numpy(), 2), fitted_on["chrf"].to_numpy())[0]
        for name, scored in results.sets.items():
            if system not in scored.runs:
                continue
            items = pl.concat(run.with_columns(scored.pairs["document"]) for run in scored.runs[system])
            items = items.with_columns(predicted=line[0] * pl.col("log_probability") + line[1])
            ranks = items.select(pl.col("log_probability", "chrf").rank()).to_numpy()
            found = correlation(
                ranks, documents_of(items), results.settings.development_replicates, results.settings.seed
            )
            errors = items.select(
                error=(pl.col("chrf") - pl.col("predicted")).abs().mean(),
                error_of_constant=(pl.col("chrf") - fitted_on["chrf"].mean()).abs().mean(),
            )
            rows.append(
                {"set": name, "system": system, **dict(zip(("spearman", "low", "high"), found, strict=True))}
                | errors.row(0, named=True)
            )
            decile = (pl.col("log_probability").rank("min") - 1) * BINS // pl.len() + 1
            means = items.group_by(decile=decile).agg(
                pl.col("log_probability", "predicted", "chrf").mean(), items=pl.len()
            )
            bins.append(labelled(means.sort("decile"), set=name, system=system))
    return {"calibration": pl.DataFrame(rows).fill_nan(None), "calibration_bins": stacked(bins)}


def correlation(values: Doubles, documents: Doubles, replicates: int, seed: int) -> tuple[float, float, float]:
    """Of the two columns, with its document-clustered interval. It is NaN where one is constant."""
    first, second = (values - values.mean(axis=0)).T
    clusters = np.unique(documents, return_inverse=True)[1]
    terms = np.ones(len(first)), first, second, first**2, second**2, first * second
    sums = np.column_stack([np.bincount(clusters, term) for term in terms])
    totals = np.vstack(
        [sums.sum(axis=0), *(weights @ sums for weights in cluster_weights(len(sums), replicates, seed))]
    )
    _, x, y, xx, yy, xy = (totals / totals[:, :1]).T
    with np.errstate(invalid="ignore", divide="ignore"):
        found = (xy - x * y) / np.sqrt((xx - x**2) * (yy - y**2))
    return float(found[0]), *percentile_test(found[1:])[:2]
