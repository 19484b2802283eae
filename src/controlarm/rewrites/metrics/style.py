"""The 18 style features of a passage. Rates are per 100 words, and a placeholder is no word."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
import nupunkt
import polars as pl

from controlarm.rewrites.corpus.placeholders import PLACEHOLDER
from controlarm.rewrites.metrics import lexicon
from controlarm.rewrites.metrics.names import FEATURES

COUNTS = ("negations", "hedges", "sentences")
WORD = re.compile(r"[^\W_]+(?:(?:['-]|(?<=\d)[.,](?=\d))[^\W_]+)*")
MTLD_THRESHOLD = 0.72
LONG_WORD = 7


def style_features(texts: Sequence[str]) -> pl.DataFrame:
    """A row of FEATURES and COUNTS for each text. A text without words has zeros."""
    rows = {text: _features(text) for text in dict.fromkeys(texts)}
    table = np.array([rows[text] for text in texts], float).reshape(-1, len(FEATURES + COUNTS))
    return pl.DataFrame(table, schema=list(FEATURES + COUNTS), orient="row")


def mtld(words: Sequence[str]) -> float:
    """The mean length of a stretch that keeps its type-token ratio above 0.72, forwards and backwards."""
    return (len(words) / _factors(words) + len(words) / _factors(reversed(words))) / 2


def flesch(words: int, sentences: int, syllables: int) -> float:
    return 206.835 - 1.015 * words / sentences - 84.6 * syllables / words


def count_syllables(word: str) -> int:
    """Groups of vowels, less a silent e."""
    silent = re.search(r"[^aeiouy]e$|[^aeiouytd]ed$|[^aeiouyscgxzh]es$", word) and not re.search(
        r"[^aeiouyl]le[sd]?$", word
    )
    return max(len(re.findall("[aeiouy]+", word)) - bool(silent), 1)


def _factors(words: Iterable[str]) -> float:
    factors, length, seen = 0, 0, set()
    for word in words:
        seen.add(word)
        length += 1
        if len(seen) <= MTLD_THRESHOLD * length + 1e-9:
            factors, length, seen = factors + 1, 0, set()
    return factors + ((1 - len(seen) / length) / (1 - MTLD_THRESHOLD) if length else 0) or 1


@lru_cache(maxsize=200_000)
def _traits(word: str) -> tuple[int, ...]:
    return (
        len(word),
        len(word) >= LONG_WORD,
        count_syllables(word),
        word in lexicon.DISCOURSE_MARKERS,
        bool(lexicon.NOMINALISATION.fullmatch(word)),
        word in lexicon.FIRST_PERSON,
        word in lexicon.SUBORDINATORS,
        word in lexicon.HEDGES,
        word in lexicon.NEGATIONS or word.endswith("n't"),
        sum(map(str.isdigit, word)),
    )


def _passives(words: Sequence[str]) -> int:
    """A form of "be" and a participle, with any adverbs between."""
    plain = [word for word in words if not word.endswith("ly") and word not in ("not", "also", "never", "often")]
    return sum(
        first in lexicon.FORMS_OF_BE and (second.endswith("ed") or second in lexicon.IRREGULAR_PARTICIPLES)
        for first, second in pairwise(plain)
    )


def _features(text: str) -> tuple[float, ...]:
    text = " ".join(text.replace("\u2019", "'").split())
    found = (WORD.findall(PLACEHOLDER.sub(" ", sentence).lower()) for sentence in nupunkt.sent_tokenize(text))
    sentences = [sentence for sentence in found if sentence]
    words = [word for sentence in sentences for word in sentence]
    if not words:
        return (0,) * len(FEATURES + COUNTS)
    totals = map(sum, zip(*map(_traits, words), strict=True))
    letters, long, syllables, markers, nominal, first_person, subordinate, hedges, negations, digits = totals
    mean, marks = len(words) / len(sentences), re.sub(r",(?<=\d,)\d", "", text)  # the comma of 1,200 is no mark
    counted = long, *map(marks.count, ",;("), markers, _passives(words), nominal, first_person, subordinate
    return (
        mean,
        (sum((len(sentence) - mean) ** 2 for sentence in sentences) / len(sentences)) ** 0.5,
        len(set(words)) / len(words),
        mtld(words),
        letters / len(words),
        *(100 * count / len(words) for count in (*counted, hedges, negations, digits)),
        flesch(len(words), len(sentences), syllables),
        negations,
        hedges,
        len(sentences),
    )
