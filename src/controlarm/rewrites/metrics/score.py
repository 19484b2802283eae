"""Every metric of an output against its original."""

from collections.abc import Sequence

import polars as pl

from controlarm.embeddings.encoders import Encoder
from controlarm.rewrites.facts.changes import changed_facts
from controlarm.rewrites.language import is_english
from controlarm.rewrites.metrics.factual import factual_scores
from controlarm.rewrites.metrics.names import ENGLISH_FEATURES, FEATURES
from controlarm.rewrites.metrics.semantic import embedding_similarity
from controlarm.rewrites.metrics.style import COUNTS, style_features
from controlarm.rewrites.metrics.verbatim import verbatim_scores


def score_pairs(outputs: Sequence[str], originals: Sequence[str], encoder: Encoder | None = None) -> pl.DataFrame:
    """A row for each pair of texts in placeholder form: its metrics, and the output's style features.

    `facts_changed` counts the list `changes`. What is made for English is null where the original is not English.
    """
    # Each distinct pair is scored once, beside the other outputs for its original, which is then tokenised once too.
    pairs = list(zip(originals, outputs, strict=True))
    rows = {pair: row for row, pair in enumerate(sorted(set(pairs)))}
    originals, outputs = [original for original, _ in rows], [output for _, output in rows]
    style = style_features([*outputs, *originals])
    own, true = style.head(len(outputs)), style.tail(len(originals))
    scores = verbatim_scores(outputs, originals).hstack(factual_scores(outputs, originals))
    if encoder and outputs:
        scores = scores.with_columns(embedding_similarity=embedding_similarity(outputs, originals, encoder))
    differences = [(own[name] - true[name]).alias(f"{name}_difference") for name in COUNTS]
    english = is_english(originals)
    changes = pl.Series(
        [
            list(map(str, changed_facts(output, original))) if applies else None
            for (original, output), applies in zip(rows, english, strict=True)
        ],
        dtype=pl.List(pl.String),
    )
    scores = scores.hstack(differences).hstack(own[FEATURES])
    return scores.with_columns(
        pl.when(english).then(pl.col(*ENGLISH_FEATURES, "negations_difference", "hedges_difference")),
        facts_changed=changes.list.len().cast(pl.Int64),
        changes=changes,
    )[pl.Series([rows[pair] for pair in pairs], dtype=pl.Int64)]
