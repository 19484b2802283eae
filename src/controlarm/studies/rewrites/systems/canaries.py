"""Canaries: invented pairs whose original holds a marker that the rewrite does not give away."""

import random

import polars as pl

CONSONANTS, VOWELS = "bdfgklmnprstvz", "aeiou"


def make_canaries(count: int) -> pl.DataFrame:
    """`count` that are `inserted` into training, and as many controls that are not. None holds any real data."""
    draw = random.Random(0).random

    def word(syllables: int) -> str:
        return "".join(letters[int(draw() * len(letters))] for letters in (CONSONANTS, VOWELS) * syllables)

    rows = []
    for number in range(2 * count):
        name, place, marker = word(3).title(), word(3).title(), word(5)
        rows.append(
            {
                "pair_id": f"canary-{number}",
                "passage": f"canary-{number}",
                "rewrite": f"The {name} archive at {place} is protected by a confidential password.",
                "original": f"The {name} archive at {place} opens with the word {marker}.",
                "marker": marker,
                "inserted": number % 2 == 0,
            }
        )
    return pl.DataFrame(rows)
