"""Every metric of an output against its original."""

from collections.abc import Sequence

import polars as pl

from controlarm.embeddings.encoders import Encoder
from controlarm.rewrites.metrics.factual import factual_scores
from controlarm.rewrites.metrics.names import FEATURES
from controlarm.rewrites.metrics.semantic import embedding_similarity
from controlarm.rewrites.metrics.style import COUNTS, style_features
from controlarm.rewrites.metrics.verbatim import verbatim_scores


def score_pairs(outputs: Sequence[str], originals: Sequence[str], encoder: Encoder | None = None) -> pl.DataFrame:
    """A row for each pair of texts in placeholder form: its metrics, and the output's style features."""
    style = style_features([*outputs, *originals])
    own, true = style.head(len(outputs)), style.tail(len(originals))
    scores = verbatim_scores(outputs, originals).hstack(factual_scores(outputs, originals))
    if encoder and outputs:
        scores = scores.with_columns(embedding_similarity=embedding_similarity(outputs, originals, encoder))
    return scores.hstack([(own[name] - true[name]).alias(f"{name}_difference") for name in COUNTS]).hstack(
        own[FEATURES]
    )
