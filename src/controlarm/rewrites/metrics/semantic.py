"""Embedding similarity: the cosine between an output and its original under a sentence encoder."""

from collections.abc import Sequence

import numpy as np

from controlarm.embeddings.chunks import site_store
from controlarm.embeddings.encoders import Encoder
from controlarm.stats.arrays import Doubles

PAIRS_A_BATCH = 10_000


def embedding_similarity(outputs: Sequence[str], originals: Sequence[str], encoder: Encoder) -> Doubles:
    """An empty output scores 0."""
    from controlarm.embeddings.embed import embed_texts  # it imports torch

    texts = sorted({text for text in (*outputs, *originals) if text.strip()})
    rows = embed_texts(encoder, texts, site_store()).rows
    unit = np.vstack([rows / np.linalg.norm(rows, axis=1, keepdims=True), np.zeros_like(rows[:1])])
    row_of = {text: row for row, text in enumerate(texts)}
    first, second = (np.array([row_of.get(text, -1) for text in side]) for side in (outputs, originals))
    batches = (slice(start, start + PAIRS_A_BATCH) for start in range(0, len(first), PAIRS_A_BATCH))
    return np.concatenate(
        [np.einsum("ij,ij->i", unit[first[part]], unit[second[part]], dtype=float) for part in batches]
    )
