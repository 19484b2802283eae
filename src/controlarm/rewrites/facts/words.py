"""A passage as a row of words, each of which knows its sentence, its clause and its surroundings."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property, lru_cache

from controlarm.rewrites.metrics.factual import NUMBER
from controlarm.rewrites.metrics.lexicon import FUNCTION_WORDS, words_of
from controlarm.rewrites.placeholders import PLACEHOLDER

_LETTER = r"[^\W\d_]"
_TOKEN = re.compile(
    rf"{PLACEHOLDER.pattern}|(?:{_LETTER}\.){{2,}}|\b(?:Dr|Mrs?|Ms|Prof|St|Figs?|Eq|vs|al|approx|cf|No(?=\. ?\d))\."
    rf"|{_LETTER}+(?:(?:-?\d+(?:\.\d+)*{_LETTER}*)+|'{_LETTER}+)?|(?P<number>{NUMBER.pattern})|\S"
)
# "Mid-1980s" and "top-10" hold a number, where "GPT-3" is a name.
_NO_NAME = re.compile(r"(?i)\b(mid|pre|post|top|under|over|sub|to|and|day|week|year|early|late)-(?=\d)")
_ENDING = re.compile(r"(?<=...)(?:ations?|ions?|ments?|ing|ied|ies|ed|es|ly|(?<!s)s|e|y)$")
_CLAUSE_BREAKS = words_of(", ; : ( ) — and but while whereas although though because which who yet vs. versus")
_BLAND = words_of("the a an of and , . (")
REACH = 6


@lru_cache(2**16)
def stem(word: str) -> str:
    return re.sub(r"(.)\1$", r"\1", _ENDING.sub("", _ENDING.sub("", word.removesuffix("'s"))))


@dataclass(frozen=True)
class Words:
    """`spelled[i]` is the i-th word, number or mark. The other lists go with it."""

    text: str
    spans: list[tuple[int, int]]
    spelled: list[str]
    lower: list[str]
    is_number: list[bool]
    sentence: list[int]
    clause: list[int]

    @classmethod
    def of(cls, text: str) -> "Words":
        matches = list(_TOKEN.finditer(_NO_NAME.sub(r"\1 ", text.replace("’", "'"))))  # noqa: RUF001
        spelled = [match[0] for match in matches]
        lower, sentences, clauses, sentence, clause = [word.lower() for word in spelled], [], [], 0, 0
        for word in lower:
            clause += word in _CLAUSE_BREAKS
            sentences.append(sentence)
            clauses.append(clause)
            if word in (".", "?", "!"):
                sentence, clause = sentence + 1, clause + 1
        return cls(
            text,
            [match.span() for match in matches],
            spelled,
            lower,
            [bool(match["number"]) for match in matches],
            sentences,
            clauses,
        )

    def at(self, place: int) -> str:
        return self.lower[place] if 0 <= place < len(self.lower) else ""

    def phrase(self, start: int, stop: int) -> str:
        return " ".join(self.text[self.spans[max(start, 0)][0] : self.spans[stop - 1][1]].split())

    @cached_property
    def stems(self) -> list[str]:
        """Empty for all but content words."""
        return [stem(word) if word[0].isalpha() and word not in FUNCTION_WORDS else "" for word in self.lower]

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self.lower)

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """Of each stem."""
        found: dict[str, list[int]] = {}
        for place, word in enumerate(self.stems):
            found.setdefault(word, []).append(place)
        return found

    def clause_of(self, place: int) -> range:
        return range(bisect_left(self.clause, self.clause[place]), bisect_right(self.clause, self.clause[place]))

    def surroundings(self, start: int, stop: int, numbers: bool = False) -> dict[str, float]:
        """The content words near a stretch, weighted by nearness, and the very words before and after it."""
        before, after = self.at(start - 1), self.at(stop)
        near = {f"<{before}": 0.4 if before in _BLAND else 1.0, f">{after}": 0.2 if after in _BLAND else 0.5}
        for edge, step in (start, -1), (stop - 1, 1):
            for distance in range(1, REACH + 1):
                place = edge + step * distance
                if not self.at(place) or self.sentence[place] != self.sentence[edge]:
                    break
                if word := self.stems[place] or self.lower[place] * (numbers and self.is_number[place]):
                    weight = 1 / (1 + distance / 2 + 2 * abs(self.clause[place] - self.clause[edge]))
                    near[word] = max(near.get(word, 0), weight)
        return near


def likeness(first: dict[str, float], second: dict[str, float]) -> float:
    """Of two surroundings."""
    return sum(min(first[word], second[word]) for word in first.keys() & second.keys())
