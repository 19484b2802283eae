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
SUPPORTED, CONTRADICTED, NOT_SHOWN = "supported", "contradicted", "not shown"
TOO_FEW, NOT_APPLICABLE = "too few documents", "not applicable"
CLOSER, STYLE = "chrF++ above B0", "style closer to the originals than B0"
# By metric: its hypothesis, and whether more of it is better (1) or worse (-1).
FACTS = {
    "stated_number_recall": ("number recall within the margin of B0", 1),
    "facts_changed": ("changed facts within the margin of B0", -1),
    "entailed_by_original": ("entailment by the original within the margin of B0", 1),
    "entails_original": ("entailment of the original within the margin of B0", 1),
}
FIRST_FACTS = {"number_recall": FACTS["stated_number_recall"]}  # all that release 0.1.0 registered
KEPT = "set", "system", "b0", "gain", "gain_low", "gain_high", "p_value", "items", "documents"


def hypothesis_table(results: Results, tables: Tables, facts: dict[str, tuple[str, int]] = FACTS) -> pl.DataFrame:
    """Empty before the lock. A hypothesis holds if its gain lies beyond `bound`, on the side of `direction`.

    One that applies to no pair of its set stays out of the family.
    """
    if TEST not in results.sets:
        return pl.DataFrame()
    chosen, margin, test = results.standing.chosen, results.settings.margin, results.sets[TEST]
    scores = tables["scores"].filter(system=chosen)
    parts = {CLOSER: (scores.filter(pl.col("set").is_in(CONFIRMATORY_SETS), metric="chrf"), 0.0, 1)}
    for metric, (name, direction) in facts.items():
        if metric in test.metrics:
            beyond = test.mean(chosen, metric) - test.mean(B0, metric) + margin * direction
            p_value = results.bootstrap(beyond, test.pairs, confirmatory=True).p_value[0]
            parts[name] = (
                scores.filter(set=TEST, metric=metric).with_columns(p_value=p_value),
                -margin * direction,
                direction,
            )
    style = tables["style_distance"]
    style = style.filter(set=TEST, system=chosen) if style.height else style
    no_style = scores.clear(1).with_columns(set=pl.lit(TEST), system=pl.lit(chosen), items=0, documents=0)
    parts[STYLE] = style if style.height else no_style, 0.0, -1
    family = pl.concat(
        (
            rows.select(pl.lit(name).alias("hypothesis"), *KEPT, bound=bound, direction=direction)
            for name, (rows, bound, direction) in parts.items()
        ),
        how="vertical_relaxed",
    )
    few, applies = pl.col("documents") < LEAST_DOCUMENTS, family["items"] > 0
    family = family.with_columns(p_value=pl.when(~applies).then(None).when(few).then(1.0).otherwise("p_value"))
    verdict = (
        pl.when(~applies)
        .then(pl.lit(NOT_APPLICABLE))
        .when(few)
        .then(pl.lit(TOO_FEW))
        .when(pl.col("p_holm") > ALPHA)
        .then(pl.lit(NOT_SHOWN))
        .when((pl.col("gain") - pl.col("bound")) * pl.col("direction") > 0)
        .then(pl.lit(SUPPORTED))
        .otherwise(pl.lit(CONTRADICTED))
    )
    adjusted = family["p_value"].clone().scatter(applies.arg_true(), holm(family["p_value"].drop_nulls()))
    return family.with_columns(p_holm=adjusted).with_columns(verdict=verdict)
