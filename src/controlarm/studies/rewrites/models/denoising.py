"""The warm-up in which M1 to M3 learn to copy: they restore damaged training texts."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from controlarm.arrays.rows import Indices
from controlarm.training.batches import Batch, Examples, pad
from controlarm.training.tokeniser import END, RESERVED

SCRAMBLED = 0.3  # share of tokens drawn at random in both texts, so that no text can be learnt by heart
DAMAGED = 0.03  # share of tokens that the source lacks; it has as many that do not belong


def denoising(
    examples: Examples, texts: Sequence[Sequence[int]], vocabulary: int, batch_of: Callable[[Indices, Batch], Batch]
) -> Examples:
    """Each of `texts`, which end with END, is its example's target. `batch_of` adds the rows' labels."""

    def collate(rows: Indices, rng: np.random.Generator) -> Batch:
        sources, targets = zip(*(_damaged(texts[row], vocabulary, rng) for row in rows), strict=True)
        return batch_of(rows, {"source": pad(sources), "target": pad(targets)})

    return replace(examples, lengths=np.array([[len(text)] * 2 for text in texts]), collate=collate)


def _damaged(text: Sequence[int], vocabulary: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
    count = len(text) - 1
    strangers = rng.integers(len(RESERVED), vocabulary, (2, count))
    target = np.where(rng.random(count) < SCRAMBLED, strangers[0], np.array(text[:-1], np.int64))
    kept = target[rng.random(count) >= DAMAGED]
    missing = count - len(kept)
    source = np.insert(kept, rng.integers(len(kept) + 1, size=missing), strangers[1, :missing])
    return np.append(source, END), np.append(target, END)
