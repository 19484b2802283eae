"""Texts as runs of words, hashed to 64 bits. The hashes serve within one process and are never stored."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
WORD = rf"[{UNSPACED}]|[\w--[{UNSPACED}]]+"
MIXER = np.uint64(0x9E3779B97F4A7C15)
TEXTS_A_BATCH = 5_000

Hashes = NDArray[np.uint64]
Counts = NDArray[np.int64]


def hashed_words(texts: Sequence[str]) -> tuple[Hashes, Counts]:
    """The words of all texts in a row, whatever their case or Unicode form, and how many each text has."""
    words = pl.Series(texts, dtype=pl.String).str.normalize("NFKC").str.to_lowercase().str.extract_all(WORD)
    counts = words.list.len().to_numpy().astype(np.int64)
    return words.filter(counts > 0).explode().hash().to_numpy(), counts


def shingles(texts: Sequence[str], length: int) -> tuple[Hashes, Counts]:
    """Every run of `length` words, text after text, and how many each text has. A shorter text is one run."""
    starts = range(0, len(texts) or 1, TEXTS_A_BATCH)
    batches = [runs_of(*hashed_words(texts[at : at + TEXTS_A_BATCH]), length) for at in starts]
    return np.concatenate([hashes for hashes, _ in batches]), np.concatenate([counts for _, counts in batches])


def runs_of(words: Hashes, counts: Counts, length: int) -> tuple[Hashes, Counts]:
    """As `shingles`, from words that are hashed already."""
    ends = np.repeat(np.cumsum(counts), counts)
    words_left = ends - np.arange(len(words))
    starts = np.flatnonzero(words_left >= np.repeat(np.minimum(counts, length), counts))
    hashes, last = np.zeros(len(starts), np.uint64), ends[starts] - 1
    for offset in range(length):
        hashes = hashes * MIXER + words[np.minimum(starts + offset, last)] * (starts + offset <= last)
    return hashes, np.maximum(counts - length + 1, counts > 0)
