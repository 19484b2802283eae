"""Rule-made hard negatives: an English caption with one fact changed, and the objects that it names kept."""

import re
from collections.abc import Callable, Mapping

from controlarm.sources.vocabulary import CATEGORY_OF_WORD

COUNTS, ATTRIBUTES, SPATIAL, ROLES = "counts", "attributes", "spatial relations", "agent and patient"


def _both_ways(*pairs: tuple[str, str]) -> dict[str, str]:
    return dict(pairs) | {second: first for first, second in pairs}


# Each swap goes both ways, so that no word is always the wrong one. None changes "a" to "an", or a plural.
OTHER_COUNT = _both_ways(("two", "four"), ("three", "five"), ("six", "nine"), ("2", "4"), ("3", "5"))
OTHER_ATTRIBUTE = _both_ways(
    ("red", "blue"),
    ("green", "yellow"),
    ("white", "black"),
    ("brown", "gray"),
    ("pink", "purple"),
    ("large", "small"),
    ("big", "little"),
    ("wooden", "metal"),
    ("clean", "dirty"),
)
OTHER_PLACE = _both_ways(
    ("on the left", "on the right"),
    ("to the left", "to the right"),
    ("above", "below"),
    ("on top of", "underneath"),
    ("over", "under"),
    ("in front of", "behind"),
    ("inside", "outside"),
    ("next to", "far from"),
)
# With their order changed these still say the same.
ORDERLESS = r"black\W+(?:and\W+)?white"
ACTIONS = (
    "riding|holding|eating|carrying|chasing|feeding|petting|pulling|pushing|watching|throwing|using|flying|walking"
)

_THING = "|".join(sorted(CATEGORY_OF_WORD, key=len, reverse=True))
_ACTION = re.compile(
    rf"\b(?P<agent>{_THING}) (?:is )?(?:{ACTIONS}) (?:an?|the|his|her) (?:(?!(?:on|in|at|of|with|and)\b)\w+ )?"
    rf"(?P<patient>{_THING})\b(?! (?:{_THING})\b)"
)


def _replacing(others: Mapping[str, str]) -> Callable[[str], str | None]:
    pattern = re.compile(rf"{ORDERLESS}|\b({'|'.join(others)})\b", re.IGNORECASE)

    def change(caption: str) -> str | None:
        found = next((match for match in pattern.finditer(caption) if match[1]), None)
        if not found:
            return None
        other = others[found[1].casefold()]
        other = other.upper() if found[1].isupper() else other.capitalize() if found[1][0].isupper() else other
        return caption[: found.start()] + other + caption[found.end() :]

    return change


def _exchange_roles(caption: str) -> str | None:
    found = _ACTION.search(caption)
    if not found or CATEGORY_OF_WORD[found["agent"]] == CATEGORY_OF_WORD[found["patient"]]:
        return None
    before, between = caption[: found.start()], caption[found.end("agent") : found.start("patient")]
    return _lead(before, found["patient"]) + _lead(between, found["agent"]) + caption[found.end() :]


def _lead(words: str, noun: str) -> str:
    """`words` and then `noun`, with a last "a" or "an" made to suit it."""
    return re.sub(r"\b([Aa])n? $", r"\1n " if noun[0] in "aeiou" else r"\1 ", words) + noun


RULES: dict[str, Callable[[str], str | None]] = {
    COUNTS: _replacing(OTHER_COUNT),
    ATTRIBUTES: _replacing(OTHER_ATTRIBUTE),
    SPATIAL: _replacing(OTHER_PLACE),
    ROLES: _exchange_roles,
}
