"""Small edits of a rewrite, which B1 and the editing model choose among."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from controlarm.rewrites.metrics.verbatim import chrf
from controlarm.stats.arrays import Doubles
from controlarm.studies.rewrites.systems.tokens import TEXTS_A_BATCH, tokenise

_SENTENCE_START = re.compile(r"(?:^|[.!?:][\"\u201d)]*\s|\n)[\s\"\u201c(]*$")


class Edit(NamedTuple):
    """The characters from `start` to `stop` give way to `new`. `rule` is the number of the rule that says so."""

    start: int
    stop: int
    new: str
    rule: int


def opens_sentence(text: str, place: int) -> bool:
    return bool(_SENTENCE_START.search(text, max(place - 12, 0), place))


def substitutions(texts: Sequence[str], rules: Sequence[tuple[str, str]]) -> list[list[Edit]]:
    """Wherever a rule `(old, new)` fits, from left to right and the longest first. Names are left alone."""
    edits: list[list[Edit]] = [[] for _ in texts]
    by_phrase: dict[str, list[int]] = {}
    for number, (old, _) in enumerate(rules):
        by_phrase.setdefault(old, []).append(number)
    for first in range(0, len(texts), TEXTS_A_BATCH):
        tokens, spelled = tokenise(pl.Series(texts[first : first + TEXTS_A_BATCH], dtype=pl.String))
        found = tokens.find(pl.Series(list(by_phrase), dtype=pl.String)).sort(
            "start", "length", descending=[False, True]
        )
        ends = np.concatenate([[0], spelled.str.len_chars().cast(pl.Int64).cum_sum()])
        rows, places = tokens.texts_of(found["start"]), found["start"].to_numpy()
        starts = ends[places + 1] - spelled.str.strip_chars_start().str.len_chars().to_numpy()[places]
        spans = np.stack([starts, ends[places + found["length"].to_numpy()]]) - ends[tokens.bounds[rows]]
        for row, start, stop, old in zip((first + rows).tolist(), *spans.tolist(), found["phrase"], strict=True):
            written = texts[row][start + opens_sentence(texts[row], start) : stop]
            if written == written.lower():
                edits[row] += [Edit(start, stop, rules[number][1], number) for number in by_phrase[old]]
    return edits


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    """Of two edits that overlap, the earlier in `edits` is made. A text of which nothing would be left stays."""
    chosen: list[Edit] = []
    for edit in edits:
        if all(edit.stop <= other.start or other.stop <= edit.start for other in chosen):
            chosen.append(edit)
    edited = text
    for start, stop, new, *_ in sorted(chosen, reverse=True):
        before, after = edited[:start], edited[stop:]
        if not new:
            opens = opens_sentence(text, start) and after.strip()
            before, after = (before, after.lstrip()) if opens or not before else (before.rstrip(), after)
        elif new[0].isalnum() != text[start].isalnum():  # a word in place of a mark, or the other way round
            before = before.rstrip() + " " * new[0].isalnum()
        rest = new + after
        if text[start].isupper() and opens_sentence(text, start):
            rest = rest[:1].upper() + rest[1:]
        edited = _with_article(before, rest) + rest
    return edited.strip() if chosen and re.search(r"\w", edited) else text


def edit_gains(texts: Sequence[str], edits: Sequence[Sequence[Edit]], originals: Sequence[str]) -> Doubles:
    """What each edit alone adds to its text's chrF++, text after text."""
    rows = np.repeat(np.arange(len(texts)), [len(each) for each in edits])
    edited = [apply_edits(text, [edit]) for text, each in zip(texts, edits, strict=True) for edit in each]
    gains: Doubles = chrf(edited, [originals[row] for row in rows.tolist()]) - chrf(texts, originals)[rows]
    return gains


def _with_article(before: str, rest: str) -> str:
    """`a` or `an` at the end of `before`, to suit the word that now follows."""
    article = re.search(r"\b([Aa])n?( ?)$", before[-5:])
    if not article or not rest.strip():
        return before
    vowel = re.match(r"(?i)\s*(?!uni|us[eu]|eu|one)([aeiou]|hour|hon[eo])", rest)
    return before[: -len(article[0])] + article[1] + "n" * bool(vowel) + article[2]


def apply_phrases(texts: Sequence[str], rules: dict[str, str]) -> list[str]:
    """B1 makes every substitution that it can."""
    return list(map(apply_edits, texts, substitutions(texts, list(rules.items()))))
