"""Synthetic pairs with every field, made by rules, with shared authors, near-duplicates and faulty pairs planted."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import polars as pl

from controlarm.studies.rewrites.corpus import demo_words as words
from controlarm.studies.rewrites.corpus.source import Demo

Item = TypeVar("Item")
Phrase = list[list[str]]

PASSAGES = 3
# The chance that a wording is replaced.
STRENGTHS = {"A": 0.35, "B": 0.55, "C": 0.75, "D": 0.95, "E": 0.65, "H1": 0.6, "H2": 0.9}
USUAL_MODEL, RARE_MODELS = "rules-1", ("rules-2", "rules-3")


@dataclass(frozen=True)
class Sentence:
    lead: Phrase
    claim: Phrase
    occasion: Phrase
    source: str


class _Writer:
    """Draws through `random()` alone, the one method whose sequence Python keeps from version to version."""

    def __init__(self, seed: int) -> None:
        self.draw = random.Random(seed).random

    def chance(self, probability: float) -> bool:
        return self.draw() < probability

    def one(self, options: Sequence[Item]) -> Item:
        return options[int(self.draw() * len(options))]

    def sentence(self, discipline: str) -> Sentence:
        def thing() -> Phrase:
            return [["the"], *map(self.one, (words.ADJECTIVES, words.SUBJECTS[discipline], words.NOUNS))]

        claim = [*thing(), *[self.one(words.HEDGES)] * self.chance(0.25), self.one(words.VERBS), *thing()]
        claim += [[f"by {self.one(range(2, 60))}%"]] * self.chance(0.3)
        occasion = [self.one(words.PLACES), [str(self.one(range(2, 40)))], self.one(words.OCCASIONS)]
        number = self.one(range(1, 60))
        sources = [
            f" [{number}]",
            f" [{number}, {number + 2}]",
            f" with $k = {number}$",
            f" at https://example.org/{number}",
        ]
        lead = [self.one(words.LEADS)] * self.chance(0.45)
        return Sentence(lead, claim, occasion * self.chance(0.6), self.one(sources) * self.chance(0.3))

    def text(self, sentences: Sequence[Sentence], strength: float = 0, rare: float = 0) -> str:
        """The original, or at a `strength` above zero a rewrite, in which a share of the wordings is `rare`."""

        def worded(phrase: Phrase) -> str:
            return " ".join(
                forms[1 + self.chance(rare)] if forms[1:] and self.chance(strength) else forms[0] for forms in phrase
            )

        written = []
        for sentence in sentences:
            lead, claim, occasion = map(worded, (sentence.lead, sentence.claim, sentence.occasion))
            if not lead and self.chance(strength / 2):
                lead = self.one(words.RARE_OPENERS if self.chance(rare) else words.OPENERS) + ","
            if self.chance(strength / 30):
                occasion = ""  # a number is lost
            parts = [lead, f"{occasion},", claim] if occasion and self.chance(strength / 2) else [lead, claim, occasion]
            line = " ".join(filter(None, parts))
            written.append(f"{line[0].upper()}{line[1:]}{sentence.source}.")
        return " ".join(written)

    def rewrites(self, sentences: Sequence[Sentence]) -> Iterator[tuple[str, str, str]]:
        """Variant, model and text. Variant E comes twice."""
        orders = [(variant, USUAL_MODEL, 0.1) for variant in "ABCD" if self.chance(0.6)]
        orders += [("E", USUAL_MODEL, 0.1)] * 2 * (self.chance(0.4) or not orders)
        orders += [(variant, USUAL_MODEL, 0.4) for variant in ("H1", "H2") if self.chance(0.3)]
        orders += [(self.one("ABCD"), model, 0.6) for model in RARE_MODELS if self.chance(0.3)]
        for variant, model, rare in orders:
            text = self.text(sentences, STRENGTHS[variant], rare)
            if self.chance(0.02):
                text = self.one([f"Sure! Here is the text: {text}", text[:30], f"{text[:-1]} [99].", ""])
            yield variant, model, text


def demo_pairs(demo: Demo) -> pl.DataFrame:
    """In the form of `read_pairs`."""
    writer, rows = _Writer(demo.seed), list[dict[str, Any]]()
    passages: list[list[Sentence]] = []
    team, discipline, year = 0, "", 0
    for document in range(demo.documents):
        if not document or writer.chance(0.65):
            team, discipline, year = team + 1, writer.one(list(words.SUBJECTS)), writer.one(range(1995, 2016))
        fields = {
            "document": f"doc-{document:05}",
            "authors": f"author-{team}-0; author-{team}-{writer.one(range(1, 4))}",
            "discipline": discipline,
            "year": year + writer.one(range(3)),
        }
        for passage in range(PASSAGES):
            sentences = [writer.sentence(discipline) for _ in range(demo.sentences)]
            if passages and writer.chance(0.012):
                *same, last = writer.one(passages)
                sentences = [*same, replace(last, occasion=sentences[-1].occasion)]
            passages.append(sentences)
            shared = fields | {
                "passage": str(passage),
                "role": writer.one(words.ROLES),
                "original": writer.text(sentences),
            }
            rows += [
                shared
                | {
                    "pair_id": f"doc-{document:05}-{passage}-{number}",
                    "variant": variant,
                    "model": model,
                    "rewrite": text,
                }
                for number, (variant, model, text) in enumerate(writer.rewrites(sentences))
            ]
    return pl.DataFrame(rows).with_columns(prompt="variant")
