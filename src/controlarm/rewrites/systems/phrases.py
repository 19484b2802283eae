"""B1: phrase substitutions, learned by aligning each training rewrite with its original."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import polars as pl
from rapidfuzz.distance import Indel

from controlarm.rewrites.corpus.placeholders import PLACEHOLDER
from controlarm.rewrites.systems.settings import PhraseSettings

TOKEN = re.compile(rf"\s*(?:{PLACEHOLDER.pattern}|\w+(?:['\u2019.-]\w+)*|\S)")
FACT = re.compile(r"\d")  # which every placeholder has too

Phrase = tuple[str, ...]


def learn_phrases(pairs: pl.DataFrame, settings: PhraseSettings) -> dict[str, str]:
    """The replacement of each phrase, whose lower-case tokens are joined by spaces.

    A rule needs several documents behind it, and must have been right for most of its phrase's occurrences.
    Numbers and placeholders are never touched.
    """
    documents: defaultdict[tuple[Phrase, Phrase], set[str]] = defaultdict(set)
    uses: Counter[tuple[Phrase, Phrase]] = Counter()
    spellings: dict[Phrase, str] = {}
    rewrites = []
    for document, rewrite, original in pairs.select("document", "rewrite", "original").iter_rows():
        spelled = _tokens(original)
        source, target = _keys(_tokens(rewrite)), _keys(spelled)
        rewrites.append(source)
        for old, new in _changes(source, target):
            rule = source[old], target[new]
            if rule[0] and max(map(len, rule)) <= settings.longest and not FACT.search("".join(rule[0] + rule[1])):
                uses[rule] += 1
                documents[rule].add(document)
                # Lower case sorts last, and so wins over a spelling that opened a sentence.
                spellings[rule[1]] = max(spellings.get(rule[1], ""), "".join(spelled[new]).strip())
    best = {
        old: new
        for old, new in sorted(uses, key=lambda rule: (uses[rule], rule))
        if len(documents[old, new]) >= settings.least_documents
    }
    openings = {old[0] for old in best}
    occurrences = Counter(
        phrase
        for source in rewrites
        for start, token in enumerate(source)
        if token in openings
        for stop in range(start + 1, min(start + settings.longest, len(source)) + 1)
        if (phrase := source[start:stop]) in best
    )
    return {
        " ".join(old): spellings[new]
        for old, new in sorted(best.items())
        if uses[old, new] > settings.least_precision * occurrences[old]
    }


def apply_phrases(texts: Sequence[str], rules: Mapping[str, str]) -> list[str]:
    """From left to right, the longest phrase first."""
    table = {tuple(phrase.split(" ")): replacement for phrase, replacement in rules.items()}
    longest = {phrase[0]: len(phrase) for phrase in sorted(table, key=len)}
    return [_substitute(_tokens(text), table, longest) or text for text in texts]


def _substitute(tokens: list[str], table: Mapping[Phrase, str], longest: Mapping[str, int]) -> str:
    keys, written, at, capital_owed = _keys(tokens), [], 0, False
    while at < len(tokens):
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


def _tokens(text: str) -> list[str]:
    """Each with the space before it."""
    return [match[0] for match in TOKEN.finditer(text)]


def _keys(tokens: list[str]) -> Phrase:
    return tuple(token.lstrip().lower() for token in tokens)


def _changes(source: Phrase, target: Phrase) -> Iterator[tuple[slice, slice]]:
    """What lies between the stretches of a longest common subsequence; and word by word, where the lengths agree."""
    old, new = 0, 0
    for block in Indel.opcodes(source, target).as_matching_blocks():
        if block.a > old:
            yield slice(old, block.a), slice(new, block.b)
        if block.a - old == block.b - new > 1:
            yield from ((slice(old + at, old + at + 1), slice(new + at, new + at + 1)) for at in range(block.a - old))
        old, new = block.a + block.size, block.b + block.size
