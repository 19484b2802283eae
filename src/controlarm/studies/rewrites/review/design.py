"""Who rates which text: a Latin square, an overlap block, and the calibration pilot."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from controlarm.provenance.streams import stream
from controlarm.rewrites.metrics.score import score_pairs
from controlarm.rewrites.placeholders import restore
from controlarm.studies.rewrites.protocol import Review
from controlarm.studies.rewrites.results import Results, ScoredSet
from controlarm.studies.rewrites.review.codes import code_of
from controlarm.studies.rewrites.splits.sets import TEST, VAL
from controlarm.studies.rewrites.systems.runs import B0, B1, ORIGINAL

PILOT, SQUARE, OVERLAP = "pilot", "square", "overlap"
SCALES = ("fidelity", "fluency", "authenticity", "factual_safety")
# What raters flag, and how the same is found automatically against the reference.
FLAGS = {
    "changed_number": pl.min_horizontal("number_recall", "number_precision").lt(1)
    | pl.col("changes").list.join("\n").str.contains(r"(?m)^(quantity|bound):").fill_null(False),
    "changed_citation": pl.col("placeholder_exact") < 1,
    "changed_negation": pl.col("negations_difference") != 0,
    "changed_hedge": pl.col("hedges_difference") != 0,
}


def rating_design(results: Results, settings: Review) -> pl.DataFrame:
    """A row for each text that a rater sees. The pilot comes from val; the rest comes from test, after the lock."""
    # A system added later must not void ratings, so the pilot has none, and the rest only a registered one.
    baselines, standing = [ORIGINAL, B0, B1], results.standing
    conditions = baselines + [name for name in standing.ranking if name != B1 and name in standing.blind_systems][:1]
    rows = list(
        _block(
            PILOT,
            results.sets[VAL],
            _sample(results.sets[VAL].pairs, settings.pilot_items, settings.seed),
            baselines,
            settings,
        )
    )
    if test := results.sets.get(TEST):
        # With too few passages both blocks shrink, the square to whole rounds of the conditions.
        share = min(test.pairs["passage"].n_unique() / (settings.items + settings.overlap_items), 1)
        square = _sample(test.pairs, int(settings.items * share) // len(conditions) * len(conditions), settings.seed)
        overlap = _sample(test.pairs, settings.overlap_items, settings.seed, taken=set(test.pairs["passage"][square]))
        rows += [
            *_block(SQUARE, test, square, conditions, settings),
            *_block(OVERLAP, test, overlap, conditions, settings),
        ]
    design = pl.DataFrame(rows)
    checks = score_pairs(design["output"].to_list(), design["rewrite"].to_list())
    return design.drop("output", "rewrite").hstack(
        checks.select(**{f"found_{name}": flag for name, flag in FLAGS.items()})
    )


def _sample(pairs: pl.DataFrame, count: int, seed: int, taken: set[str] | None = None) -> pl.Series:
    """Rows of distinct passages, in proportion by discipline and variant, and in the order of those strata."""
    generator = stream(seed, "rating sample", len(taken or ()))
    shuffled = pairs.with_row_index("row")[generator.permutation(pairs.height)]
    shuffled = shuffled.filter(~pl.col("passage").is_in(pl.Series(sorted(taken or ()), dtype=pl.String).implode()))
    ordered = shuffled.unique("passage", keep="first", maintain_order=True).sort(
        "discipline", "variant", maintain_order=True
    )
    count = min(count, ordered.height)
    return ordered["row"][((np.arange(count) + generator.random()) * ordered.height / max(count, 1)).astype(int)]


def _block(
    block: str, scored: ScoredSet, rows: pl.Series, conditions: list[str], settings: Review
) -> Iterator[dict[str, Any]]:
    """In the square each rater is one step ahead of the last. Elsewhere all see the same text, which alpha needs."""
    for item, row in enumerate(rows):
        pair = scored.pairs.row(row, named=True)
        spans = json.loads(pair["spans"])
        offered = {name: span for name, span in spans.items() if name in pair["rewrite"]}
        for rater in range(settings.raters):
            condition = conditions[(item + rater * (block == SQUARE)) % len(conditions)]
            output = pair["original"] if condition == ORIGINAL else scored.runs[condition][0]["output"][row]
            text = " ".join(
                (restore(output, spans, original=True) if condition == ORIGINAL else restore(output, offered)).split()
            )
            yield {
                "code": code_of(settings.seed, block, rater, pair["pair_id"], condition, text),
                "block": block,
                "rater": rater + 1,
                "pair_id": pair["pair_id"],
                "discipline": pair["discipline"] or "",
                "variant": pair["variant"],
                "condition": condition,
                "reference": " ".join(restore(pair["rewrite"], spans).split()),
                "text": text,
                "output": output,
                "rewrite": pair["rewrite"],
                "chrf": 100.0 if condition == ORIGINAL else scored.runs[condition][0]["chrf"][row],
            }
