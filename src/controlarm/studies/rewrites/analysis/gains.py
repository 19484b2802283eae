"""Every metric beside B0's, overall and by stratum."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from controlarm.stats.arrays import Doubles
from controlarm.studies.rewrites.frames import Tables
from controlarm.studies.rewrites.results import Results, ScoredSet
from controlarm.studies.rewrites.splits.sets import CONFIRMATORY_SETS
from controlarm.studies.rewrites.systems.runs import B0

STRENGTH_BINS, LENGTH_BINS = 10, 5
MOST_LEVELS = 40
SIMILARITY, LENGTH = "similarity decile", "length quintile"


def gain_tables(results: Results) -> Tables:
    overall, strata = [], []
    for name, scored in results.sets.items():
        metrics = scored.metrics
        values = {system: scored.mean(system, *metrics) for system in scored.runs}
        table = beside_b0(results, values, metrics, scored.pairs, confirmatory=name in CONFIRMATORY_SETS)
        seed_means = [
            np.array([run.select(metrics).mean().row(0) for run in runs], float) for runs in scored.runs.values()
        ]
        spreads = [means.std(axis=0, ddof=1) if len(means) > 1 else means[0] * np.nan for means in seed_means]
        overall.append(
            labelled(table, set=name).with_columns(seed_sd=pl.Series(np.concatenate(spreads), nan_to_null=True))
        )
        for by, level, rows in _strata(scored, results.settings.era_years):
            part = beside_b0(
                results, {system: table[rows] for system, table in values.items()}, metrics, scored.pairs[rows]
            )
            strata.append(labelled(part, set=name, by=by, level=level))
    return {"scores": pl.concat(overall), "strata": pl.concat(strata)}


def beside_b0(
    results: Results,
    values: Mapping[str, Doubles],
    metrics: Sequence[str],
    pairs: pl.DataFrame,
    confirmatory: bool = False,
) -> pl.DataFrame:
    """A row for each system and metric of `values[system][pair, metric]`: its mean, and its paired gain over B0."""
    own = np.hstack(list(values.values()))
    found = results.bootstrap(np.hstack([own, own - np.tile(values[B0], len(values))]), pairs, confirmatory)
    means, gains = slice(own.shape[1]), slice(own.shape[1], None)
    return pl.DataFrame(
        {
            "system": [system for system in values for _ in metrics],
            "metric": [*metrics] * len(values),
            "mean": found.estimate[means],
            "low": found.low[means],
            "high": found.high[means],
            "b0": np.tile(found.estimate[means].reshape(len(values), -1)[list(values).index(B0)], len(values)),
            "gain": found.estimate[gains],
            "gain_low": found.low[gains],
            "gain_high": found.high[gains],
            "p_value": found.p_value[gains],
            "items": found.items[means],
            "documents": found.clusters[means],
        }
    )


def labelled(table: pl.DataFrame, **labels: str) -> pl.DataFrame:
    return table.select(*(pl.lit(value).alias(name) for name, value in labels.items()), pl.all())


def _strata(scored: ScoredSet, era_years: int) -> Iterator[tuple[str, str, list[int]]]:
    """Similarity is the edit similarity of rewrite and original, and length is the rewrite's in words."""

    def binned(values: pl.Expr, bins: int) -> pl.Expr:
        return (values.rank("min") - 1) * bins // pl.len() + 1

    era = pl.col("year") // era_years * era_years
    columns = {
        "variant": pl.col("variant"),
        "model": pl.col("model"),
        "discipline": pl.col("discipline"),
        "era": pl.format("{} to {}", era, era + era_years - 1),
        "section role": pl.col("role"),
        SIMILARITY: binned(pl.col("edit_similarity"), STRENGTH_BINS),
        LENGTH: binned(pl.col("rewrite").str.count_matches(r"\S+"), LENGTH_BINS),
    }
    pairs = scored.pairs.with_columns(scored.runs[B0][0]["edit_similarity"]).with_row_index("row")
    for by, column in columns.items():
        if by not in (SIMILARITY, LENGTH):
            common = (
                pairs.select(level=column)
                .drop_nulls()["level"]
                .value_counts()
                .sort("count", "level", descending=[True, False])
            )
            column = (
                pl.when(~column.is_in(common["level"][:MOST_LEVELS].implode()))
                .then(pl.lit("the rest"))
                .otherwise(column)
            )
        levels = pairs.group_by(level=column).agg("row").sort("level", nulls_last=True)
        if levels["level"].is_not_null().any():
            yield from ((by, "not given" if level is None else str(level), rows) for level, rows in levels.iter_rows())
