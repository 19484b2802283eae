"""Substitutions, learned by aligning each training rewrite with its original."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl
from rapidfuzz.distance import Indel

from controlarm.rewrites.facts.changes import changed_facts
from controlarm.rewrites.metrics.lexicon import DISCOURSE_MARKERS, FUNCTION_WORDS, NEGATIONS
from controlarm.rewrites.metrics.ngrams import Integers
from controlarm.studies.rewrites.systems.edits import Edit, edit_gains, substitutions
from controlarm.studies.rewrites.systems.settings import PhraseSettings
from controlarm.studies.rewrites.systems.tokens import TEXTS_A_BATCH, Tokens, tokenise

FACT = r"\d"  # which every placeholder has too
TRIALS = 40  # places at which a rule is tried, to measure its gain
LEAST_CERTAINTY = 2.0  # standard errors, over documents, by which a rule of B1 must gain


@dataclass(frozen=True)
class Aligned:
    """`changes` has the `row` and `document` of one of the `pairs`, and its `old` and `new` phrase."""

    pairs: pl.DataFrame
    changes: pl.DataFrame
    rewrites: list[Tokens]


def align_pairs(pairs: pl.DataFrame, longest: int) -> Aligned:
    """Changes to numbers, placeholders and names are left out, as are phrases of over `longest` tokens."""
    changes, rewrites = [], []
    for batch in pairs.select("document", "rewrite", "original").with_row_index("row").iter_slices(TEXTS_A_BATCH):
        (source, _), (target, spelled) = tokenise(batch["rewrite"]), tokenise(batch["original"])
        spans = _changes(source, target)
        rows, old, new, old_length, new_length = spans[spans[:, 3:].max(axis=1) <= longest].T
        opens = (
            np.isin(new, target.bounds)
            | target.keys.shift().is_in([*".!?:"]).fill_null(True).to_numpy()[new - (new == len(spelled))]
        )
        spelling = _joined(spelled, new, new_length, "").str.strip_chars()
        found = batch["row", "document"][rows].with_columns(
            old=_joined(source.keys, old, old_length, " "), new=spelling.str.to_lowercase()
        )
        names = spelling.str.slice(pl.Series(opens.astype(int))).str.contains(r"\p{Lu}")
        changes.append(found.filter(~names, ~pl.any_horizontal(pl.col("old", "new").str.contains(FACT))))
        rewrites.append(source)
    return Aligned(pairs, pl.concat(changes), rewrites)


def rule_table(aligned: Aligned, chosen: pl.Series, least_documents: int, least_precision: float) -> pl.DataFrame:
    """The harmless rules from `old` to `new` of the pairs for which `chosen` is true.

    `precision` is the share of a phrase's `count` occurrences at which the rule was right. `gain` is what it adds to
    chrF++ where it is tried, and `certainty` is that gain in standard errors over documents.
    """
    changes = aligned.changes.filter(chosen[aligned.changes["row"]])
    rules = changes.group_by("old", "new").agg(uses=pl.len(), documents=pl.col("document").n_unique())
    rules, counts = rules.filter(pl.col("documents") >= least_documents), []
    for batch, tokens in enumerate(aligned.rewrites):
        found = tokens.find(rules["old"].unique())
        counted = chosen[batch * TEXTS_A_BATCH + tokens.texts_of(found["start"])]
        counts.append(found.filter(counted).group_by(old="phrase").agg(count=pl.len()))
    rules = rules.join(pl.concat(counts).group_by("old").sum(), on="old").with_columns(
        precision=pl.col("uses") / pl.col("count")
    )
    rules = rules.filter(pl.col("precision") > least_precision).sort("old", "new")
    rules = rules.filter(pl.Series([_is_harmless(*rule) for rule in rules["old", "new"].rows()], dtype=pl.Boolean))
    return rules.hstack(tried(rules, aligned.pairs.filter(chosen)))


def tried(rules: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """Each rule's `gain` and `certainty` on the pairs. Both are 0 where its phrase does not occur."""
    texts, left = pairs["rewrite"].to_list(), [TRIALS] * rules.height
    found, edits = substitutions(texts, rules["old", "new"].rows()), dict[int, list[Edit]]()
    for row in np.random.default_rng(0).permutation(len(texts)).tolist():
        for edit in found[row]:
            if left[edit.rule]:
                left[edit.rule] -= 1
                edits.setdefault(row, []).append(edit)
    used = pairs[pl.Series(list(edits), dtype=pl.Int64)]
    trials = pl.DataFrame(
        [
            (document, edit.rule)
            for document, each in zip(used["document"], edits.values(), strict=True)
            for edit in each
        ],
        {"document": pl.String, "rule": pl.Int64},
        orient="row",
    ).with_columns(gain=edit_gains(used["rewrite"].to_list(), list(edits.values()), used["original"].to_list()))
    gain = pl.col("gain").sort()  # so that the sums do not depend on the order of the groups
    by_rule = trials.group_by("rule", "document").agg(gain.mean()).group_by("rule")
    table = by_rule.agg(gain.mean(), certainty=gain.mean() / (gain.std() + 1e-9) * pl.len().sqrt())
    numbers = pl.DataFrame({"rule": np.arange(rules.height)})
    return numbers.join(table, on="rule", how="left", maintain_order="left").drop("rule").fill_null(0.0)


def learn_phrases(
    aligned: Aligned, chosen: pl.Series, settings: PhraseSettings, validation: pl.DataFrame
) -> dict[str, str]:
    """B1: each phrase's best replacement, if it clearly gains on the chosen pairs and does not lose on val."""
    rules = rule_table(aligned, chosen, settings.least_documents, settings.least_precision)
    rules = (
        rules.filter(pl.col("certainty") > LEAST_CERTAINTY).sort("gain", "new").unique("old", keep="last").sort("old")
    )
    return dict(rules.filter(tried(rules, validation)["gain"] >= 0)["old", "new"].rows())


@lru_cache(2**16)
def _is_harmless(old: str, new: str) -> bool:
    """A rule may change no fact, drop no verb, and delete only an adverb with its comma."""
    before, after = (re.findall(r"[\w'\u2019-]+", phrase) for phrase in (old, new))
    if (
        len(
            {
                sum(word in NEGATIONS or word.endswith(("n't", "n\u2019t")) for word in words)
                for words in (before, after)
            }
        )
        > 1
    ):
        return False
    if not after and before:
        is_adverb = len(before) == 1 and (before[0].endswith("ly") or before[0] in DISCOURSE_MARKERS)
        return not new and is_adverb
    loses_verb = any(word.endswith(("ing", "ed")) for word in before) and set(after) <= FUNCTION_WORDS
    return bool(before) and not loses_verb and not changed_facts(f"it {new} so", f"it {old} so")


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
