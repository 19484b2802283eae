"""The error taxonomy: the quarantined and worst-scoring items, and the tally of their labels."""

import json

import polars as pl

from controlarm.provenance.streams import stream
from controlarm.rewrites.placeholders import restore
from controlarm.studies.rewrites.protocol import Review
from controlarm.studies.rewrites.results import Results
from controlarm.studies.rewrites.review.codes import code_of
from controlarm.studies.rewrites.splits.sets import TEST, VAL


def error_sample(results: Results, quarantine: pl.DataFrame, settings: Review) -> pl.DataFrame:
    """Up to half are quarantined pairs, drawn evenly over the reasons; the chosen system's worst on val are the rest.

    After the lock as many of its worst on test follow. Until then no original of a confirmatory document is shown.
    """
    drawn, chosen = quarantine.unique("pair_id", keep="first", maintain_order=True), results.standing.chosen
    if not results.standing.registration:
        drawn = drawn.join(results.split.confirmatory, on="document", how="anti", maintain_order="left")
    drawn = drawn[stream(settings.seed, "error sample").permutation(drawn.height)]
    drawn = drawn.sort(pl.int_range(pl.len()).over("reason"), maintain_order=True).head(settings.error_items // 2)
    parts = [
        drawn.select(
            "pair_id", "original", "rewrite", "spans", "reason", origin=pl.lit("quarantine"), output=pl.lit("")
        )
    ]
    for scored in (results.sets[name] for name in (VAL, TEST) if name in results.sets):
        worst = scored.pairs.hstack(scored.runs[chosen][0]["output", "chrf"]).sort("chrf", "pair_id")
        worst = worst.head(settings.error_items - drawn.height).with_columns(
            reason=pl.format("chrF++ {}", pl.col("chrf").round(1)), origin=pl.lit(f"worst of {chosen} on {scored.name}")
        )
        parts.append(worst.select(parts[0].columns))
    return pl.DataFrame(
        {"code": code_of(row["origin"], row["pair_id"])}
        | {name: row[name] for name in ("origin", "reason", "pair_id")}
        | {
            name: restore(row[name], json.loads(row["spans"]), name == "original")
            for name in ("original", "rewrite", "output")
        }
        for row in pl.concat(parts).iter_rows(named=True)
    )


def tally_labels(labelled: pl.DataFrame) -> pl.DataFrame:
    """An item may carry several labels, so shares can add up to more than 1."""
    items = labelled.select("origin", label="labels", labelled=pl.len().over("origin"))
    counts = items.explode("label", empty_as_null=False).group_by("origin", "label", "labelled").agg(items=pl.len())
    return counts.with_columns(share=pl.col("items") / pl.col("labelled")).sort(
        "origin", "items", "label", descending=[False, True, False]
    )
