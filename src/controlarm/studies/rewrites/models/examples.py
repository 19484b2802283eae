"""Pairs of token sequences as the training loop takes them."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from controlarm.arrays.rows import Indices
from controlarm.errors import UserError
from controlarm.studies.rewrites.frames import sha256_frame
from controlarm.studies.rewrites.models.decoding import Tokens
from controlarm.training.batches import Batch, Examples

GATE_EXAMPLES, GATE_TOKENS = 8, 24


def examples_of(
    pairs: pl.DataFrame, sources: Sequence[Tokens], targets: Sequence[Tokens], collate: Callable[[Indices], Batch]
) -> Examples:
    """Rewrites of one passage come two by two, for the contrastive loss; and for every model, so that batches match."""
    twos = pl.struct("passage", two=pl.int_range(pl.len()).over("passage") // 2).rank("dense")
    lengths = np.array([[len(source), len(target)] for source, target in zip(sources, targets, strict=True)])
    return Examples(
        lengths, lambda rows, _: collate(rows), sha256_frame(pairs), pairs.select(twos).to_series().to_numpy()
    )


def short_enough(pairs: pl.DataFrame, encode: Callable[[list[str]], list[Tokens]], most_tokens: int) -> pl.DataFrame:
    """A longer pair is left out of training, since a cut rewrite and a cut original would no longer agree."""
    lengths = [[len(tokens) for tokens in encode(pairs[side].to_list())] for side in ("rewrite", "original")]
    kept = pairs.filter(np.max(lengths, axis=0) <= most_tokens)
    if kept.is_empty():
        raise UserError(
            f"no pair of train, or none of val, is within {most_tokens} tokens; raise most_tokens in the budget"
        )
    return kept


def gate_batch(examples: Examples) -> Batch:
    """The openings of a few examples. Their whole sources stay, so that no two are the same with different targets.

    The shortest twos of rewrites come first, since without them the contrastive loss would be left out of the gate.
    """
    assert examples.groups is not None
    _, group, sizes = np.unique(examples.groups, return_inverse=True, return_counts=True)
    mean_lengths = np.bincount(group, examples.lengths[:, 0]) / sizes
    rows = np.lexsort((group, mean_lengths[group], -sizes[group]))[:GATE_EXAMPLES]
    batch = examples.collate(rows, np.random.default_rng(0))
    first_of_its_source = np.unique(batch["source"].numpy(), axis=0, return_index=True)[1]
    batch = {name: values[first_of_its_source] for name, values in batch.items()}
    return batch | {name: batch[name][:, :GATE_TOKENS].contiguous() for name in ("target", "facts") if name in batch}
