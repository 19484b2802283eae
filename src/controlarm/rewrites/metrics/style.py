"""The 18 style features of a passage. Rates are per 100 words, and a placeholder is no word."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import nupunkt
import polars as pl

from controlarm.arrays.kernels import kernel
from controlarm.rewrites.metrics import lexicon
from controlarm.rewrites.metrics.names import FEATURES
from controlarm.rewrites.metrics.ngrams import Integers
from controlarm.rewrites.placeholders import PLACEHOLDER
from controlarm.stats.arrays import Doubles

Count = TypeVar("Count", float, pl.Expr)

COUNTS = ("negations", "hedges", "sentences")
_RUN = r"(?:\d(?:[.,]\d)+|[\p{L}\p{N}])+"
WORD = rf"{_RUN}(?:['-]{_RUN})*"
MTLD_THRESHOLD = 0.72
LONG_WORD = 7
TEXTS_A_BATCH = 4_000
MARKS = {"comma": ",", "semicolon": ";", "parenthesis": "("}


def style_features(texts: Sequence[str]) -> pl.DataFrame:
    """A row of FEATURES and COUNTS for each text. A text without words has zeros."""
    rows: dict[str, int] = {}
    numbers = np.array([rows.setdefault(text, len(rows)) for text in texts], np.int64)
    distinct, starts = list(rows), range(0, len(rows) or 1, TEXTS_A_BATCH)
    return pl.concat(_features(distinct[start : start + TEXTS_A_BATCH]) for start in starts)[numbers]


def feature_matrix(texts: pl.Series) -> Doubles:
    """By [text, feature]."""
    return style_features(texts.to_list())[FEATURES].to_numpy()


def flesch(words: Count, sentences: Count, syllables: Count) -> Count:
    return 206.835 - 1.015 * words / sentences - 84.6 * syllables / words


def syllables_of(word: pl.Expr) -> pl.Expr:
    """Groups of vowels, less a silent e."""
    ending = word.str.contains(r"[^aeiouy]e$|[^aeiouytd]ed$|[^aeiouyscgxzh]es$")
    silent = ending & ~word.str.contains(r"[^aeiouyl]le[sd]?$")
    return (word.str.count_matches("[aeiouy]+") - silent).clip(1)


def _traits(word: pl.Expr) -> dict[str, pl.Expr]:
    """What each word adds to the counts of its text."""
    return {
        "letter": word.str.len_chars(),
        "syllable": syllables_of(word),
        "long_word": word.str.len_chars() >= LONG_WORD,
        "discourse_marker": word.is_in(lexicon.DISCOURSE_MARKERS),
        "nominalisation": word.str.contains(lexicon.NOMINALISATION),
        "first_person": word.is_in(lexicon.FIRST_PERSON),
        "subordination": word.is_in(lexicon.SUBORDINATORS),
        "hedge": word.is_in(lexicon.HEDGES),
        "negation": word.is_in(lexicon.NEGATIONS) | word.str.ends_with("n't"),
        "digit": word.str.count_matches(r"[\d⁰¹²³⁴-⁹₀-₉]"),
    }


def _features(texts: list[str]) -> pl.DataFrame:
    counts, words = _counts(texts), pl.col("words")
    rates = {name: 100 * pl.col(name.removesuffix("_rate")) / words for name in FEATURES if name.endswith("_rate")}
    table = counts.with_columns(
        **rates,
        sentence_length_mean=words / pl.col("sentences"),
        type_token_ratio=pl.col("types") / words,
        word_length=pl.col("letter") / words,
        flesch_reading_ease=flesch(words, pl.col("sentences"), pl.col("syllable")),
        negations="negation",
        hedges="hedge",
    )
    return table.select(pl.when(words > 0).then(name).otherwise(0).cast(pl.Float64) for name in FEATURES + COUNTS)


def _counts(texts: list[str]) -> pl.DataFrame:
    """By text. Words are numbered, so that each distinct one is looked at once."""
    texts = [" ".join(text.replace("\u2019", "'").split()) for text in texts]
    split = [nupunkt.sent_tokenize(text) for text in texts]
    sentences = pl.Series([sentence for parts in split for sentence in parts], dtype=pl.String)
    sentences = sentences.str.replace_all(PLACEHOLDER.pattern, " ").str.to_lowercase().str.extract_all(WORD)
    lengths, text_of_sentence = sentences.list.len().to_numpy(), np.repeat(np.arange(len(texts)), list(map(len, split)))
    lengths, text_of_sentence = lengths[lengths > 0], text_of_sentence[lengths > 0]
    words, text_of_word = sentences.explode(empty_as_null=False), np.repeat(text_of_sentence, lengths)
    vocabulary = words.unique().to_frame("word")
    ids = words.cast(pl.Enum(vocabulary["word"])).to_physical().to_numpy().astype(np.int64)

    def by_text(owners: Integers, weights: Doubles | None = None) -> Doubles:
        return np.bincount(owners, weights, len(texts)).astype(float)

    traits = vocabulary.select(**_traits(pl.col("word"))).cast(pl.Float64)
    counts = {trait.name: by_text(text_of_word, trait.to_numpy()[ids]) for trait in traits}
    counts |= {"words": by_text(text_of_word), "sentences": by_text(text_of_sentence)}
    gaps = lengths - counts["words"][text_of_sentence] / counts["sentences"][text_of_sentence]
    counts["sentence_length_sd"] = np.sqrt(by_text(text_of_sentence, gaps**2) / np.maximum(counts["sentences"], 1))
    counts["passive"] = by_text(_passives(vocabulary["word"], ids, text_of_word))
    counts["types"], counts["mtld"] = np.zeros((2, len(texts)))
    bounds = np.searchsorted(text_of_word, np.arange(len(texts) + 1))
    _diversity(ids, bounds, np.zeros(len(vocabulary), np.int64), counts["types"], counts["mtld"])
    marks = pl.Series(texts, dtype=pl.String).str.replace_all(r"\d(?:,\d)+", "")  # the comma of 1,200 is no mark
    return pl.DataFrame(counts | {name: marks.str.count_matches(mark, literal=True) for name, mark in MARKS.items()})


def _passives(vocabulary: pl.Series, ids: Integers, text_of_word: Integers) -> Integers:
    """The text of each form of "be" that has a participle after it, with any adverbs between."""
    adverb = vocabulary.str.ends_with("ly") | vocabulary.is_in(["not", "also", "never", "often"])
    participle = vocabulary.str.ends_with("ed") | vocabulary.is_in(lexicon.IRREGULAR_PARTICIPLES)
    plain = ~adverb.to_numpy()[ids]
    ids, texts = ids[plain], text_of_word[plain]
    found = vocabulary.is_in(lexicon.FORMS_OF_BE).to_numpy()[ids[:-1]] & participle.to_numpy()[ids[1:]]
    owners: Integers = texts[1:][found & (texts[:-1] == texts[1:])]
    return owners


@kernel
def _diversity(ids: Integers, bounds: Integers, last_seen: Integers, types: Doubles, mtld: Doubles) -> None:
    """MTLD is the mean length of a stretch that keeps its type-token ratio above 0.72, forwards and backwards.

    Each stretch has a new number, and a word is new to it unless `last_seen` holds that number.
    """
    stretch = 0
    for text in range(len(types)):
        start, stop = bounds[text], bounds[text + 1]
        stretch += 1
        for at in range(start, stop):
            types[text] += last_seen[ids[at]] != stretch
            last_seen[ids[at]] = stretch
        for backwards in range(2):
            factors, length, distinct, stretch = 0.0, 0, 0, stretch + 1
            for step in range(stop - start):
                word = ids[stop - 1 - step if backwards else start + step]
                distinct, length = distinct + (last_seen[word] != stretch), length + 1
                last_seen[word] = stretch
                if distinct <= MTLD_THRESHOLD * length + 1e-9:
                    factors, length, distinct, stretch = factors + 1, 0, 0, stretch + 1
            if length:
                factors += (1 - distinct / length) / (1 - MTLD_THRESHOLD)
            mtld[text] += (stop - start) / (factors if factors else 1) / 2
