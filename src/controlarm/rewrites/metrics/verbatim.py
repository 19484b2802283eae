"""Verbatim reconstruction: chrF and BLEU as sacreBLEU scores a sentence, ROUGE-L, and edit similarity."""

import re
import string
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl
from rapidfuzz.distance import LCSseq, Levenshtein
from rapidfuzz.process import cpdist
from sacrebleu import BLEU

from controlarm.rewrites.language import UNSPACED, bleu_tokenisers
from controlarm.rewrites.metrics.ngrams import Integers, Sequences, shared_ngrams
from controlarm.rewrites.placeholders import PLACEHOLDER
from controlarm.stats.arrays import Doubles

PAIRS_A_BATCH = 2_000
MOST_THREADS = 4  # a part of the work holds the interpreter's lock
CHARACTER_ORDERS, BLEU_ORDERS = 6, 4
_MARK = f"[{re.escape(string.punctuation)}]"
# chrF++ parts one mark from a word: the last character if that is one, or else the first.
CHRF_WORD = re.compile(rf"\S+(?={_MARK}(?!\S))|(?<!\S){_MARK}(?=\S)|\S+")
ROUGE_WORD = rf"(?i){PLACEHOLDER.pattern}|[{UNSPACED}]|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+"
SPACED_WORD = rf"[{UNSPACED}]|[^\s{UNSPACED}]+"


@dataclass(frozen=True)
class _Batch:
    """Each distinct text is tokenised once; a pair is two rows of `texts`."""

    texts: list[str]
    output: Integers
    original: Integers

    def counts(self, sequences: Sequences, orders: int) -> Integers:
        """By [3, pair, order]: the n-grams that are shared, that the output has, and that the original has."""
        totals = np.maximum(sequences.lengths[:, None] - np.arange(orders), 0)
        shared = shared_ngrams(sequences, self.output, self.original, orders)
        return np.stack([shared, totals[self.output], totals[self.original]])


def verbatim_scores(outputs: Sequence[str], originals: Sequence[str]) -> pl.DataFrame:
    """A row for each pair. `chrf` (which is chrF++) and `bleu` run to 100, and the similarities to 1."""
    with ThreadPoolExecutor(min(pl.thread_pool_size(), MOST_THREADS)) as pool:
        return pl.concat(pool.map(_verbatim, _batches(outputs, originals)))


def chrf(outputs: Sequence[str], originals: Sequence[str], word_orders: int = 2, beta: float = 2) -> Doubles:
    """chrF++ of each pair, or plain chrF with `word_orders=0`."""
    return np.concatenate([_chrf(batch, word_orders, beta) for batch in _batches(outputs, originals)])


def edit_similarity(first: Sequence[str], second: Sequence[str]) -> Doubles:
    """1 - Levenshtein distance / the longer length, whatever the case and spacing."""
    plain = ([" ".join(text.lower().split()) for text in texts] for texts in (first, second))
    similarity: Doubles = cpdist(*plain, scorer=Levenshtein.normalized_similarity, dtype=np.float64)
    return similarity


def _batches(outputs: Sequence[str], originals: Sequence[str]) -> list[_Batch]:
    pairs, batches = list(zip(outputs, originals, strict=True)), []
    for start in range(0, len(pairs) or 1, PAIRS_A_BATCH):
        rows: dict[str, int] = {}
        numbers = [rows.setdefault(text, len(rows)) for pair in pairs[start : start + PAIRS_A_BATCH] for text in pair]
        batches.append(_Batch(list(rows), np.array(numbers[::2], np.int64), np.array(numbers[1::2], np.int64)))
    return batches


def _verbatim(batch: _Batch) -> pl.DataFrame:
    plain = np.array([" ".join(text.split()) for text in batch.texts], object)
    words = pl.Series(batch.texts, dtype=pl.String).str.count_matches(SPACED_WORD).to_numpy()
    return pl.DataFrame(
        {
            "chrf": _chrf(batch, 2, 2),
            "edit_similarity": edit_similarity(plain[batch.output].tolist(), plain[batch.original].tolist()),
            "exact_match": (plain[batch.output] == plain[batch.original]).astype(float),
            "bleu": _bleu(batch),
            "rouge_l": _rouge_l(batch),
            "length_ratio": words[batch.output] / np.maximum(words[batch.original], 1),
        }
    )


def _chrf(batch: _Batch, word_orders: int, beta: float) -> Doubles:
    """The F-score of precision and recall, each averaged over the orders that both texts are long enough for."""
    counts = [batch.counts(Sequences.of_characters(["".join(text.split()) for text in batch.texts]), CHARACTER_ORDERS)]
    if word_orders:
        counts.append(batch.counts(Sequences.of_words([CHRF_WORD.findall(text) for text in batch.texts]), word_orders))
    shared, in_output, in_original = np.concatenate(counts, axis=2)
    orders = np.maximum(((in_output > 0) & (in_original > 0)).sum(axis=1), 1)
    precision, recall = ((shared / np.maximum(total, 1)).sum(axis=1) / orders for total in (in_output, in_original))
    score: Doubles = 100 * (1 + beta**2) * precision * recall / np.maximum(beta**2 * precision + recall, 1e-300)
    return score


def _bleu(batch: _Batch) -> Doubles:
    """sacreBLEU's tokens and score, with the effective order. The original's script chooses the tokeniser."""
    kinds, scores = bleu_tokenisers(batch.texts).to_numpy()[batch.original], np.zeros(len(batch.output))
    for kind in set(kinds):
        tokenise, rows = BLEU(tokenize=kind).tokenizer, np.flatnonzero(kinds == kind)
        words = Sequences.of_words([tokenise(text.rstrip()).split() for text in batch.texts])
        scores[rows] = [
            BLEU.compute_bleu(shared, in_output, in_output[0], in_original[0], "exp", effective_order=True).score
            for shared, in_output, in_original in batch.counts(words, BLEU_ORDERS).transpose(1, 0, 2)[rows].tolist()
        ]
    return scores


def _rouge_l(batch: _Batch) -> Doubles:
    """Words are those of rouge-score, except that letters of any script count and a placeholder is one word."""
    words = Sequences.of_lists(pl.Series(batch.texts, dtype=pl.String).str.to_lowercase().str.extract_all(ROUGE_WORD))
    lists = [part.tolist() for part in np.split(words.symbols >> 4 & (2**59 - 1), words.bounds[1:-1])]
    common = cpdist(
        [lists[row] for row in batch.output], [lists[row] for row in batch.original], scorer=LCSseq.similarity
    )
    score: Doubles = 2.0 * common / np.maximum(words.lengths[batch.output] + words.lengths[batch.original], 1)
    return score
