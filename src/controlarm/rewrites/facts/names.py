"""Names: capitalised words within a sentence, acronyms, and words with a digit such as GPT-3."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

from controlarm.rewrites.facts.quantities import OPENERS, Quantity
from controlarm.rewrites.facts.units import UNITS
from controlarm.rewrites.facts.words import Words
from controlarm.rewrites.metrics.lexicon import DISCOURSE_MARKERS, FUNCTION_WORDS, words_of

_STARTS = frozenset(["", ".", "?", "!", ":", '"', "\u201c", "*", "•"])
_TITLES = words_of("dr. mr. mrs. ms. prof. dr mr mrs ms professor doctor fig. figure table section eq. equation no.")
_COMMON = words_of(
    "many most much more certain several various other another after before over under now today here one"
)
_COMMON_ENDING = re.compile(r"(?:ly|ing|ed|[^aiu]s|ion|ment|ity|ness|ive|ful|al|ous|nce|age|ure|th|cy|ic)$")
_IRREGULAR = """france:french netherlands:dutch greece:greek wales:welsh switzerland:swiss norway:norwegian
    denmark:danish ireland:irish thailand:thai belgium:belgian"""
_PEOPLES = {one: other for pair in _IRREGULAR.split() for one, other in permutations(pair.split(":"))}
_DERIVED = re.compile(r"[a-z]?(?:|s|n|an|ian|ans|ians|ese|ish|i|ic|ern)")


@dataclass(frozen=True)
class Name:
    """A `loose` one is a lone word that opens a sentence, and may owe its capital to that."""

    start: int
    stop: int
    keys: tuple[str, ...]
    loose: bool


def key_of(word: str) -> str:
    return re.sub(r"'s$|[-.]", "", word.lower())


def names_in(words: Words, quantities: Sequence[Quantity]) -> list[Name]:
    """No part of a quantity is a name, as the B of 7B might seem."""
    found: list[Name] = []
    taken = {place for each in quantities for place in range(each.start, each.stop)}
    for place, word in enumerate(words.spelled):
        if place in taken or not word[0].isalpha() or (word.isalpha() and word.islower()):
            continue
        lower, marked = words.lower[place], any(letter.isupper() or letter.isdigit() for letter in word[1:])
        measured = place and (words.is_number[place - 1] or words.at(place - 1) in ("/", "°", "degrees", "per"))
        is_unit = measured and (word in UNITS or lower in UNITS or word in ("C", "F"))
        common = (
            lower.partition("'")[0] in FUNCTION_WORDS
            or lower in DISCOURSE_MARKERS
            or lower in OPENERS
            or lower in _COMMON
        )
        if is_unit or lower in _TITLES or not (marked or (word[0].isupper() and (not common or word == "May"))):
            continue
        opens = not marked and words.at(place - 1) in _STARTS
        if found and found[-1].stop == place and not found[-1].loose:
            found[-1] = Name(found[-1].start, place + 1, (*found[-1].keys, key_of(word)), False)
        elif not (opens and (_COMMON_ENDING.search(lower) or word == "May")):
            found.append(Name(place, place + 1, (key_of(word),), opens))
    return found


def absent_words(name: Name, other: Words) -> list[str]:
    """Those of the name that `other` lacks in any form: plural, adjective, acronym or spelt out."""
    if all(key in other.vocabulary for key in name.keys):
        return []
    keys = [key_of(word) for word in other.lower if word[0].isalnum()]
    present = {*keys, *map(str.__add__, keys, keys[1:])}
    initials = "".join(key[0] for key in keys if key not in FUNCTION_WORDS)
    acronym = "".join(key[0] for key in name.keys)
    if len(acronym) > 1 and any(key_of(word).startswith(acronym) for word in other.spelled if word.isupper()):
        return []
    return [
        key
        for key in name.keys
        if key not in present
        and not (1 < len(key) <= 6 and _is_spelt_out(key, initials, other))
        and _PEOPLES.get(key) not in present
        and not any(_akin(key, word) for word in present if word[:3] == key[:3])
    ]


def _is_spelt_out(key: str, initials: str, other: Words) -> bool:
    """Two initials in a row are common by chance, so they count only as capitals."""
    capitals = "".join(word[0] if word[0].isupper() else " " for word in other.spelled).lower()
    return key in capitals or (len(key) > 2 and key in initials)


def _akin(first: str, second: str) -> bool:
    short, long = sorted((first, second), key=len)
    derived = len(short) > 3 and len(long) > len(short) and long.startswith(short[:-1])
    if first.endswith(("ese", "ish")) != second.endswith(("ese", "ish")) and len(short) > 4:
        return first[:4] == second[:4] or any(word[3:] in ("ish", "nish") for word in (first, second))  # Spain, Spanish
    return long == f"{short}s" or bool(derived and _DERIVED.fullmatch(long[len(short) - 1 :]))
