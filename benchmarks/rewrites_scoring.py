"""The rewrites study's scoring, bootstraps and near-duplicate search: python -m benchmarks.rewrites_scoring"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

from benchmarks.timing import hardware, peak_gigabytes, print_table, real_data, timed
from controlarm.groups.near_duplicates import similar_pairs
from controlarm.rewrites.metrics.distance import bootstrap_distances
from controlarm.rewrites.metrics.score import score_pairs
from controlarm.rewrites.metrics.verbatim import ROUGE_WORD, verbatim_scores
from controlarm.stats.bootstrap import clustered_bootstrap

WORDS, PLANTED = 120, 1_000
BOILERPLATE = "this article is distributed under the terms of a licence that permits any use in any medium"


class Tokenised:
    """rouge-score gets our tokens ready-made, outside its time."""

    def __init__(self, texts: pl.Series) -> None:
        self.tokenize = dict(
            zip(texts, texts.str.to_lowercase().str.extract_all(ROUGE_WORD).to_list(), strict=True)
        ).get


def scoring(pairs: pl.DataFrame) -> Iterator[list[object]]:
    outputs, originals = pairs["rewrite"].to_list(), pairs["original"].to_list()
    rouge = RougeScorer(["rougeL"], tokenizer=Tokenised(pl.Series(outputs + originals)))
    metrics = sacrebleu.CHRF(word_order=2), sacrebleu.BLEU(effective_order=True)

    def pair_by_pair() -> list[list[float]]:
        return [
            [
                *(metric.sentence_score(output, [original]).score for metric in metrics),
                rouge.score(original, output)["rougeL"].fmeasure,
            ]
            for output, original in zip(outputs, originals, strict=True)
        ]

    score_pairs(["Load the kernels."], ["And the sentence model."])
    baseline, expected = timed(pair_by_pair)
    for name, function in (
        ("6 verbatim metrics", verbatim_scores),
        ("all metrics that need no pretrained model", score_pairs),
    ):
        seconds, found = timed(lambda function=function: function(outputs, originals))
        gap = np.abs(found["chrf", "bleu", "rouge_l"].to_numpy() - expected).max()
        yield [pairs.height, name, seconds, baseline, baseline / seconds, gap]


def bootstraps() -> Iterator[list[object]]:
    generator = np.random.default_rng(0)
    documents, values = generator.integers(10_000, size=100_000), generator.normal(size=(3, 100_000, 18))
    yield ["means of 18 metrics", timed(lambda: clustered_bootstrap(values[0], documents))[0]]
    bootstrap_distances(values[1:, :9], values[0, :9], np.ones(18), documents[:9], 1, 0)
    yield [
        "style distances of two systems",
        timed(lambda: bootstrap_distances(values[1:], values[0], np.ones(18), documents, 10_000, 0))[0],
    ]


def passages(count: int, real_words: list[str]) -> list[str]:
    """A Markov chain of the real texts' words; a third end in one boilerplate line; the last are edits of the first."""
    generator = np.random.default_rng(count)
    vocabulary, ids = np.unique(np.array(real_words, object), return_inverse=True)
    first, second = np.array(sorted(pairwise([*ids, ids[0]]))).T
    starts, words = np.searchsorted(first, np.arange(len(vocabulary) + 1)), [generator.choice(ids, count)]
    for _ in range(WORDS - 1):
        words.append(second[generator.integers(starts[words[-1]], starts[words[-1] + 1])])
    table = np.array(words).T
    edited = generator.random((PLANTED, WORDS)) < generator.uniform(0.02, 0.1, (PLANTED, 1))
    table[-PLANTED:] = np.where(edited, generator.choice(ids, edited.shape), table[:PLANTED])
    return [" ".join(vocabulary[row]) + f" {BOILERPLATE}" * (at % 3 == 0) for at, row in enumerate(table)]


def jaccard(first: str, second: str) -> float:
    one, other = (
        {tuple(words[at : at + 5]) for at in range(len(words) - 4)} for words in (first.split(), second.split())
    )
    return len(one & other) / len(one | other)


def search(real_words: list[str]) -> Iterator[list[object]]:
    for count in 12_500, 25_000, 50_000, 100_000:
        texts = passages(count, real_words)
        planted = {
            (at, count - PLANTED + at) for at in range(PLANTED) if jaccard(texts[at], texts[at - PLANTED]) >= 0.5
        }
        seconds, (pairs, _) = timed(lambda texts=texts: similar_pairs(texts))
        found = len(planted.intersection(map(tuple, pairs.tolist())))
        yield [count, seconds, 1e6 * seconds / count, f"{found} of {len(planted)}", peak_gigabytes()]


def main() -> None:
    pairs = pl.concat(
        pl.read_ndjson(path)["rewrite", "original"] for path in sorted(real_data().glob("rewrites/*.jsonl"))
    )
    print(hardware(), f"({pl.thread_pool_size()} threads for polars)\n")
    header = "pairs", "scores", "seconds", "sacrebleu and rouge-score", "times as fast", "largest difference"
    print_table(header, (row for part in (pairs[::100], pairs) for row in scoring(part)))
    print_table(["10,000 replicates, 100,000 items, 10,000 documents", "seconds"], bootstraps())
    words = pairs["original"].unique().sort().str.to_lowercase().str.extract_all("[a-z]+").explode().to_list()
    print_table(["passages", "seconds", "µs a passage", "planted pairs found", "peak GB"], search(words))


if __name__ == "__main__":
    main()
