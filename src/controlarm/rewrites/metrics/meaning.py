"""Checks of meaning by pretrained English models: entailment in both directions, and BERTScore."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import nupunkt
import polars as pl

from controlarm.embeddings.encoders import Encoder, TextInput
from controlarm.provenance.hashes import sha256_json
from controlarm.rewrites.facts.words import Words
from controlarm.rewrites.language import is_english
from controlarm.rewrites.placeholders import restore

Pair = tuple[str, str]

FORMAT_VERSION = 1
MOST_PREMISES, LEAST_NEW_WORDS = 3, 2
UNSUPPORTED = 0.25  # a weakest entailment below this flags the pair
PAIRS_A_SAVE = 2_000
COLUMNS = ("bertscore", "entailed_by_original", "entails_original", "weakest_entailment")


def _pinned(name: str, model: str, revision: str) -> Encoder:
    return Encoder(name=name, model=model, revision=revision, pooling="mean", text=TextInput(max_tokens=510))


ENTAILMENT = _pinned("entailment", "cross-encoder/nli-deberta-v3-base", "6c749ce3425cd33b46d187e45b92bbf96ee12ec7")
BERTSCORE = _pinned("bertscore", "distilbert/distilroberta-base", "fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b")


@dataclass(frozen=True)
class Judges:
    """A model for natural language inference, and the encoder whose tokens BERTScore matches."""

    entailment: Encoder = ENTAILMENT
    bertscore: Encoder = BERTSCORE


def meaning_scores(
    outputs: Sequence[str], originals: Sequence[str], judges: Judges | None = None, store: Path | None = None
) -> pl.DataFrame:
    """A row for each pair, null where the original is not English. Answers are kept in the folder `store`.

    Each sentence is judged against the few sentences of the other text that share most of its words. The two
    directions are means over sentences, weighted by length, and `weakest_entailment` is the least of them all.
    """
    from controlarm.rewrites.metrics.judging import bertscores, entailment_chances  # they import torch

    judges, english = judges or Judges(), is_english(originals)
    pairs = [(restore(output, {}), restore(original, {})) for output, original in zip(outputs, originals, strict=True)]
    wanted = sorted(
        {pair for pair, applies in zip(pairs, english, strict=True) if applies}, key=lambda pair: pair[::-1]
    )
    claims = {pair: (_claims(pair[1], pair[0]), _claims(*pair)) for pair in wanted}
    _sentences.cache_clear()
    open_claims = sorted(
        {claim for sides in claims.values() for side in sides for claim in side if claim[0] != claim[1]}
    )
    chances = _remembered(entailment_chances, judges.entailment, [claim for claim in open_claims if all(claim)], store)
    matches = _remembered(bertscores, judges.bertscore, wanted, store)

    def row(pair: Pair) -> tuple[float, ...]:
        found = [[chances.get(claim, float(claim[0] == claim[1])) for claim in side] for side in claims[pair]]
        lengths = [[len(sentence) + 1 for _, sentence in side] for side in claims[pair]]
        means = (float(np.average(side, weights=weights)) for side, weights in zip(found, lengths, strict=True))
        return matches[pair], *means, min(map(min, found))

    rows = [row(pair) if applies else (None,) * len(COLUMNS) for pair, applies in zip(pairs, english, strict=True)]
    return pl.DataFrame(rows, schema=dict.fromkeys(COLUMNS, pl.Float64), orient="row")


@cache
def _sentences(text: str) -> dict[str, set[str]]:
    """Each with its content words and numbers."""
    parts = {sentence.strip(): Words.of(sentence) for sentence in nupunkt.sent_tokenize(" ".join(text.split())) or [""]}
    return {
        sentence: {
            stem or word for stem, word in zip(words.stems, words.lower, strict=True) if stem or word[0].isdigit()
        }
        for sentence, words in parts.items()
    }


def _claims(evidence: str, text: str) -> list[Pair]:
    """Each sentence of `text`, after the sentences of `evidence` that it should follow from."""
    known, claims = _sentences(evidence), []
    for sentence, words in _sentences(text).items():
        chosen, left = [sentence] * (sentence in known), set(words)
        while sentence not in known and len(chosen) < MOST_PREMISES:
            shared = {premise: len(known[premise] & left) for premise in known if premise not in chosen}
            best = max(shared, key=shared.__getitem__, default=None)
            enough = sum(len(known[premise]) for premise in chosen) >= len(words)
            if best is None or (chosen and shared[best] < LEAST_NEW_WORDS * enough):
                break
            chosen.append(best)
            left -= known[best]
        claims.append((" ".join(premise for premise in known if premise in chosen), sentence))
    return claims


def _remembered(
    judge: Callable[[Encoder, list[Pair]], list[float]], model: Encoder, pairs: list[Pair], store: Path | None
) -> dict[Pair, float]:
    """By pair, so that a system which mostly copies costs little, and a kill loses little."""
    if store:
        store.mkdir(parents=True, exist_ok=True)
    name = sha256_json([FORMAT_VERSION, judge.__name__, model.model_dump(exclude={"name"})])[:16]
    keys = {pair: sha256_json(pair)[:32] for pair in pairs}
    with closing(sqlite3.connect(store / f"{name}.sqlite" if store else ":memory:", timeout=60)) as answers:
        answers.execute("CREATE TABLE IF NOT EXISTS answers (pair TEXT PRIMARY KEY, score REAL)")
        known = dict(answers.execute("SELECT pair, score FROM answers"))
        pending = [pair for pair in pairs if keys[pair] not in known]
        for start in range(0, len(pending), PAIRS_A_SAVE):
            part = pending[start : start + PAIRS_A_SAVE]
            found = dict(zip(map(keys.get, part), judge(model, part), strict=True))
            with answers:
                answers.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?)", found.items())
            known |= found
    return {pair: known[key] for pair, key in keys.items()}
