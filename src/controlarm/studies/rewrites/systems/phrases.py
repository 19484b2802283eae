"""B1: phrase substitutions, applied to a rewrite."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import polars as pl

from controlarm.studies.rewrites.systems.tokens import TEXTS_A_BATCH, tokenise


def apply_phrases(texts: Sequence[str], rules: Mapping[str, str]) -> list[str]:
    """From left to right, the longest phrase first. A text of which nothing would be left stays as it is."""
    batches = (texts[start : start + TEXTS_A_BATCH] for start in range(0, len(texts), TEXTS_A_BATCH))
    changed = (text for batch in batches for text in _substitute(batch, rules))
    return [new or old for new, old in zip(changed, texts, strict=True)]


def _substitute(texts: Sequence[str], rules: Mapping[str, str]) -> list[str]:
    tokens, spelled = tokenise(pl.Series(texts, dtype=pl.String))
    found = tokens.find(pl.Series(list(rules), dtype=pl.String)).sort("start", "length", descending=[False, True])
    ends, written, free = tokens.bounds[tokens.texts_of(found["start"]) + 1].tolist(), spelled.to_list(), 0
    heir = None  # of a capital, which a deleted phrase hands on
    for (start, phrase, length), end in zip(found.iter_rows(), ends, strict=True):
        if start < free:
            continue
        token, piece, free = written[start].lstrip(), rules[phrase], start + length
        space = written[start].removesuffix(token)
        if piece[:1].isalnum() != token[0].isalnum():  # a word in place of a mark, or the other way round
            space = " " * piece[:1].isalnum()
        written[start:free] = [space + piece if piece else "", *[""] * (length - 1)]
        heir = (start if piece else free) if token.istitle() or start == heir else None
        if heir == end:
            heir = None
        elif heir is not None:
            word = written[heir].lstrip()
            written[heir] = written[heir].removesuffix(word) + word[0].upper() + word[1:]
    return ["".join(written[start:stop]).strip() for start, stop in pairwise(tokens.bounds)]
