"""B1: phrase substitutions, applied to a rewrite."""

from collections.abc import Mapping, Sequence

import polars as pl

from controlarm.rewrites.corpus.placeholders import PLACEHOLDER

TOKEN = rf"\s*(?:{PLACEHOLDER.pattern}|\w+(?:['\u2019.-]\w+)*|\S)"  # with the space before it

Phrase = tuple[str, ...]


def apply_phrases(texts: Sequence[str], rules: Mapping[str, str]) -> list[str]:
    """From left to right, the longest phrase first."""
    table = {tuple(phrase.split(" ")): replacement for phrase, replacement in rules.items()}
    longest = {phrase[0]: len(phrase) for phrase in sorted(table, key=len)}
    tokens = pl.Series(texts, dtype=pl.String).str.extract_all(TOKEN)
    return [_substitute(own.to_list(), table, longest) or text for own, text in zip(tokens, texts, strict=True)]


def _substitute(tokens: list[str], table: Mapping[Phrase, str], longest: Mapping[str, int]) -> str:
    keys, written, at, capital_owed = tuple(token.lstrip().lower() for token in tokens), [], 0, False
    while at < len(tokens):
        if keys[at] not in longest and not capital_owed:
            written.append(tokens[at])
            at += 1
            continue
        lengths = range(longest.get(keys[at], 0), 0, -1)
        phrase = next((keys[at : at + length] for length in lengths if keys[at : at + length] in table), None)
        piece = token = tokens[at].lstrip()
        space = tokens[at].removesuffix(token)
        if phrase:
            piece, capital_owed = table[phrase], capital_owed or token.istitle()
            if piece[:1].isalnum() != token[0].isalnum():  # a word in place of a mark, or the other way round
                space = " " * piece[:1].isalnum()
        if piece:
            written.append(space + (piece[0].upper() + piece[1:] if capital_owed else piece))
            capital_owed = False
        at += len(phrase) if phrase else 1
    return "".join(written).strip()
