"""B1's substitutions, learned by aligning each training rewrite with its original."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from rapidfuzz.distance import Indel

from controlarm.rewrites.metrics.ngrams import Integers
from controlarm.rewrites.systems.phrases import TOKEN
from controlarm.rewrites.systems.settings import PhraseSettings

PAIRS_A_BATCH = 4_000
FACT = r"\d"  # which every placeholder has too


@dataclass(frozen=True)
class Tokens:
    """Of some texts, end to end. Text i has those from `bounds[i]` to `bounds[i + 1]`. A key is bare and lower-case."""

    keys: pl.Series
    bounds: Integers


@dataclass(frozen=True)
class Aligned:
    """`changes` has the `row` and `document` of a pair, its `old` and `new` phrase, and the new one's `spelling`."""

    changes: pl.DataFrame
    rewrites: list[Tokens]


def align_pairs(pairs: pl.DataFrame, longest: int) -> Aligned:
    """A phrase is up to `longest` keys, joined by spaces. Changes to numbers and placeholders are left out."""
    changes, rewrites = [], []
    for batch in pairs.select("document", "rewrite", "original").with_row_index("row").iter_slices(PAIRS_A_BATCH):
        (source, _), (target, spelled) = _tokenise(batch["rewrite"]), _tokenise(batch["original"])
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
    found = pl.concat(
        _occurrences(tokens, chosen.slice(batch * PAIRS_A_BATCH, PAIRS_A_BATCH), rules["old"])
        for batch, tokens in enumerate(aligned.rewrites)
    )
    rules = rules.join(found.group_by("old").sum(), on="old").join(spellings, on="new")
    right = rules.filter(pl.col("uses") > settings.least_precision * pl.col("count"))
    return dict(right.sort("old").select("old", "spelling").rows())


def _tokenise(texts: pl.Series) -> tuple[Tokens, pl.Series]:
    """And each token as it was spelled."""
    lists = texts.str.extract_all(TOKEN)
    spelled, bounds = lists.explode(empty_as_null=False), np.concatenate([[0], np.cumsum(lists.list.len(), dtype=int)])
    return Tokens(spelled.str.strip_chars_start().str.to_lowercase(), bounds), spelled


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


def _occurrences(tokens: Tokens, chosen: pl.Series, phrases: pl.Series) -> pl.DataFrame:
    """The `count` of each `old` phrase in the chosen texts. A place is followed for as long as it begins a phrase."""
    lengths, words = np.diff(tokens.bounds), phrases.str.split(" ")
    starts = np.flatnonzero(np.repeat(chosen.to_numpy(), lengths))
    ends, so_far, found = np.repeat(tokens.bounds[1:], lengths), tokens.keys[starts], [phrases.clear()]
    for length in range(1, words.list.len().to_numpy().max(initial=0) + 1):
        found.append(so_far.filter(so_far.is_in(phrases.implode())))
        openings = words.filter(words.list.len() > length).list.head(length).list.join(" ")
        going = so_far.is_in(openings.implode()).to_numpy() & (starts + length < ends[starts])
        starts = starts[going]
        so_far = so_far.filter(going) + " " + tokens.keys[starts + length]
    return pl.concat(found).alias("old").value_counts()
