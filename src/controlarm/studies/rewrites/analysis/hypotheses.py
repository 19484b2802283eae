"""The registered hypotheses, as one Holm family."""

import polars as pl

from controlarm.stats import holm
from controlarm.stats.paired import ALPHA
from controlarm.studies.rewrites.frames import Tables
from controlarm.studies.rewrites.results import Results
from controlarm.studies.rewrites.splits.sets import CONFIRMATORY_SETS, TEST
from controlarm.studies.rewrites.systems.runs import B0

# With fewer, every replicate can fall on one side by chance, and the p-value means nothing.
LEAST_DOCUMENTS = 10
SUPPORTED, CONTRADICTED, NOT_SHOWN, TOO_FEW = "supported", "contradicted", "not shown", "too few documents"


def hypothesis_table(results: Results, tables: Tables) -> pl.DataFrame:
    """Empty before the lock. A hypothesis holds if its gain lies beyond `bound`, on the side of `direction`."""
    if TEST not in results.sets:
        return pl.DataFrame()
    chosen, margin, test = results.standing.chosen, results.settings.margin, results.sets[TEST]
    scores = tables["scores"].filter(system=chosen)
    recall = test.mean(chosen, "number_recall") - test.mean(B0, "number_recall")
    parts = {
        "chrF++ above B0": (scores.filter(pl.col("set").is_in(CONFIRMATORY_SETS), metric="chrf"), 0.0, 1),
        "number recall within the margin of B0": (
            scores.filter(set=TEST, metric="number_recall").with_columns(
                p_value=results.bootstrap(recall + margin, test.pairs, confirmatory=True).p_value[0]
            ),
            -margin,
            1,
        ),
        "style closer to the originals than B0": (tables["style_distance"].filter(set=TEST, system=chosen), 0.0, -1),
    }
    kept = "set", "system", "b0", "gain", "gain_low", "gain_high", "p_value", "items", "documents"
    family = pl.concat(
        (
            rows.select(pl.lit(name).alias("hypothesis"), *kept, bound=bound, direction=direction)
            for name, (rows, bound, direction) in parts.items()
        ),
        how="vertical_relaxed",
    )
    few = pl.col("documents") < LEAST_DOCUMENTS
    family = family.with_columns(p_value=pl.when(few).then(1.0).otherwise("p_value"))
    verdict = (
        pl.when(few)
        .then(pl.lit(TOO_FEW))
        .when(pl.col("p_holm") > ALPHA)
        .then(pl.lit(NOT_SHOWN))
        .when((pl.col("gain") - pl.col("bound")) * pl.col("direction") > 0)
        .then(pl.lit(SUPPORTED))
        .otherwise(pl.lit(CONTRADICTED))
    )
    return family.with_columns(p_holm=holm(family["p_value"])).with_columns(verdict=verdict)
