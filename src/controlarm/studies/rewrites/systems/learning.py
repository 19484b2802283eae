"""B1's substitutions, learned by aligning each training rewrite with its original."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from rapidfuzz.distance import Indel

from controlarm.rewrites.metrics.ngrams import Integers
from controlarm.studies.rewrites.systems.settings import PhraseSettings
from controlarm.studies.rewrites.systems.tokens import TEXTS_A_BATCH, Tokens, tokenise

FACT = r"\d"  # which every placeholder has too


@dataclass(frozen=True)
class Aligned:
    """`changes` has the `row` and `document` of a pair, its `old` and `new` phrase, and the new one's `spelling`."""

    changes: pl.DataFrame
    rewrites: list[Tokens]


def align_pairs(pairs: pl.DataFrame, longest: int) -> Aligned:
    """Changes to numbers and placeholders are left out, as are phrases of over `longest` tokens."""
    changes, rewrites = [], []
    for batch in pairs.select("document", "rewrite", "original").with_row_index("row").iter_slices(TEXTS_A_BATCH):
        (source, _), (target, spelled) = tokenise(batch["rewrite"]), tokenise(batch["original"])
        spans = _changes(source, target)
        rows, old, new, old_length, new_length = spans[spans[:, 3:].max(axis=1) <= longest].T
        found = batch["row", "document"][rows].with_columns(
            old=_joined(source.keys, old, old_length, " "),
            new=_joined(target.keys, new, new_length, " "),
            spelling=_joined(spelled, new, new_length, "").str.strip_chars(),
        )
        changes.append(found.filter(~pl.any_horizontal(pl.col("old", "new").str.contains(FACT))))
        rewrites.append(source)
    return Aligned(pl.concat(changes), rewrites)


def learn_phrases(aligned: Aligned, chosen: pl.Series, settings: PhraseSettings) -> dict[str, str]:
    """The replacement of each phrase, from the pairs for which `chosen` is true.

    A rule needs several documents behind it, and must have been right for most of its phrase's occurrences.
    """
    changes = aligned.changes.filter(chosen[aligned.changes["row"]])
    rules = changes.group_by("old", "new").agg(uses=pl.len(), documents=pl.col("document").n_unique())
    rules = rules.filter(pl.col("documents") >= settings.least_documents).sort("uses", "new").unique("old", keep="last")
    # Lower case sorts last, and so wins over a spelling that opened a sentence.
    spellings = changes.join(rules, on="new", how="semi").group_by("new").agg(pl.col("spelling").max())
    counts = []
    for batch, tokens in enumerate(aligned.rewrites):
        found = tokens.find(rules["old"])
        counted = chosen[batch * TEXTS_A_BATCH + tokens.texts_of(found["start"])]
        counts.append(found.filter(counted).group_by(old="phrase").agg(count=pl.len()))
    rules = rules.join(pl.concat(counts).group_by("old").sum(), on="old").join(spellings, on="new")
    right = rules.filter(pl.col("uses") > settings.least_precision * pl.col("count"))
    return dict(right.sort("old").select("old", "spelling").rows())


def _changes(source: Tokens, target: Tokens) -> Integers:
    """What lies between the stretches of a longest common subsequence; and word by word, where the lengths agree.

    A row has a pair's number, where its change starts among the source's and the target's tokens, and both lengths.
    """
    old_texts, new_texts = (np.split(side.keys.hash().to_numpy() >> 5, side.bounds[1:-1]) for side in (source, target))
    spans = []
    for row, (first, second) in enumerate(zip(old_texts, new_texts, strict=True)):
        old, new = 0, 0
        for block in Indel.editops(first.tolist(), second.tolist()).as_matching_blocks():
            old_length, new_length = block.a - old, block.b - new
            if old_length:
                spans.append((row, old, new, old_length, new_length))
            if old_length == new_length > 1:
                spans += [(row, old + at, new + at, 1, 1) for at in range(old_length)]
            old, new = block.a + block.size, block.b + block.size
    table = np.array(spans, np.int64).reshape(-1, 5)
    table[:, 1] += source.bounds[table[:, 0]]
    table[:, 2] += target.bounds[table[:, 0]]
    return table


def _joined(tokens: pl.Series, starts: Integers, lengths: Integers, separator: str) -> pl.Series:
    parts = (
        tokens.gather(pl.Series(starts + at).set(pl.Series(lengths <= at), None))
        for at in range(lengths.max(initial=1))
    )
    return pl.select(pl.concat_str(map(pl.lit, parts), separator=separator, ignore_nulls=True)).to_series()
