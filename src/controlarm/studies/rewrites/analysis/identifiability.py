"""How much of its original a rewrite determines. Every chrF here is chrF++."""

import numpy as np
import polars as pl

from controlarm.groups.near_duplicates import similar_pairs
from controlarm.rewrites.metrics.verbatim import chrf, edit_similarity
from controlarm.rewrites.placeholders import unnumbered
from controlarm.stats.arrays import Doubles
from controlarm.studies.rewrites.analysis.gains import beside_b0, labelled
from controlarm.studies.rewrites.frames import Tables, stacked
from controlarm.studies.rewrites.results import Results, ScoredSet
from controlarm.studies.rewrites.splits.sets import TEST, VAL

AMBIGUOUS_JACCARD = 0.5
TWINS = {
    "the same prompt and model": ["passage", "variant", "prompt", "model"],
    "the same variant": ["passage", "variant"],
}
QUANTILES = {"least": 0, "lower_quartile": 0.25, "median": 0.5, "upper_quartile": 0.75, "most": 1}


def identifiability_tables(results: Results) -> Tables:
    sets = [results.sets[name] for name in (VAL, TEST) if name in results.sets]
    return {"within_original": stacked([_agreement(results, scored) for scored in sets]), **_ambiguity(results)}


def _both_ways(first: list[str], second: list[str]) -> Doubles:
    return (chrf(first, second) + chrf(second, first)) / 2


def _agreement(results: Results, scored: ScoredSet) -> pl.DataFrame:
    """From two rewrites of one original: how alike the two outputs are, and how like the original."""
    pairs = scored.pairs.with_row_index("row")
    for kind, keys in TWINS.items():  # noqa: B007
        twins = pairs.group_by(keys, maintain_order=True).agg("row")["row"]
        if len(twins := twins.filter(twins.list.len() > 1)):
            break
    else:
        return pl.DataFrame()
    first, second = twins.list.get(0), twins.list.get(1)
    originals = unnumbered(pairs["original"][first])

    def measures(outputs: pl.Series) -> Doubles:
        one, other = unnumbered(outputs[first]), unnumbered(outputs[second])
        return np.column_stack([_both_ways(one, other), (chrf(one, originals) + chrf(other, originals)) / 2])

    values = {
        system: np.mean([measures(run["output"]) for run in runs], axis=0) for system, runs in scored.runs.items()
    }
    table = beside_b0(results, values, ["between_outputs", "to_original"], pairs[first])
    return labelled(table, set=scored.name, twins=kind)


def _ambiguity(results: Results) -> Tables:
    """Distinct passages with near-identical rewrites. The mean chrF++ between their originals is the oracle ceiling."""
    named = results.visible.filter(pl.col("variant").is_in(results.settings.ambiguity_variants))
    pairs = named if named.height else results.visible
    pairs = pairs.unique(["passage", "rewrite"], keep="first", maintain_order=True)
    left, right = similar_pairs(unnumbered(pairs["rewrite"]), AMBIGUOUS_JACCARD)[0].T
    found = pl.DataFrame({"left": left, "right": right, "a": pairs["passage"][left], "b": pairs["passage"][right]})
    # Two rewrites of one passage say the same, so the share of them that the search finds is the most it could.
    twins = pairs.group_by("passage").len().select((pl.col("len") * (pl.col("len") - 1) // 2).sum()).item()
    twins_found = (found["a"] == found["b"]).sum()
    found = found.filter(pl.col("a") != pl.col("b"))
    found = found.filter(
        pl.struct(low=pl.min_horizontal("a", "b"), high=pl.max_horizontal("a", "b")).is_first_distinct()
    )
    first, second = (unnumbered(pairs["original"][found[side]]) for side in ("left", "right"))
    measures = {"chrf": _both_ways(first, second), "edit_similarity": edit_similarity(first, second)} if first else {}
    search = {
        "variants": ", ".join(pairs["variant"].unique().sort()),
        "rewrites": pairs.height,
        "twins": twins,
        "twins_found": twins_found,
        "passage_pairs": found.height,
        "identical_originals": sum(one == other for one, other in zip(first, second, strict=True)),
        "oracle_ceiling": measures["chrf"].mean() if measures else None,
    }
    distribution = [
        {"metric": name, "mean": values.mean()} | {key: np.quantile(values, share) for key, share in QUANTILES.items()}
        for name, values in measures.items()
    ]
    return {
        "ambiguity": pl.DataFrame([search], schema_overrides={"oracle_ceiling": pl.Float64}),
        "ambiguous_originals": pl.DataFrame(distribution),
    }
