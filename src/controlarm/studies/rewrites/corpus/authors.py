"""The names in cells of authors, in a form in which one person's spellings agree."""

import re
import unicodedata
from collections.abc import Iterable

NOBODY = {"", "others", "anonymous", "anon", "unknown", "none", "null", "nan", "na", "a n"}
NO_NAME = re.compile(r"\b(?:et al|Jr|Sr|II|III)\b\.?")
SEPARATOR = re.compile(r"[;|&\n]|\band\b|['\"], *['\"]")
INITIALS = re.compile(r"(?:[^\W\d_]\.[\s-]*)+|[A-Z]{1,2}")


def author_keys(cells: Iterable[str]) -> dict[str, list[str]]:
    """By cell. Case, accents and word order do not count.

    A comma may part two people, or a surname from a given name. Both readings count, since a link too many only
    keeps two documents together. But a lone word beside a comma is a name only if it also stands alone somewhere,
    or every Kim would be one person.
    """
    lists = {cell: [_parts(piece) for piece in SEPARATOR.split(NO_NAME.sub("", cell))] for cell in cells}
    alone = {_key(parts[0]) for pieces in lists.values() for parts in pieces if len(parts) == 1}
    keys = {}
    for cell, pieces in lists.items():
        names = set()
        for parts in pieces:
            pairable = len(parts) % 2 == 0 and not re.search(r"[\d@]", "".join(parts))
            names |= {key for key in map(_key, parts) if not pairable or " " in key or key in alone}
            if pairable:
                names |= {_key(f"{surname} {given}") for surname, given in zip(parts[::2], parts[1::2], strict=True)}
        keys[cell] = sorted(names - NOBODY)
    return keys


def _parts(piece: str) -> list[str]:
    """What stands between commas, with initials joined to the surname before them."""
    parts: list[str] = []
    for part in filter(None, map(str.strip, piece.split(","))):
        if parts and INITIALS.fullmatch(part):
            parts[-1] += f" {part}"
        else:
            parts.append(part)
    return parts


def _key(name: str) -> str:
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    words = re.findall(r"\w+", plain.casefold())
    return " ".join(words if re.search(r"\d", plain) else sorted(words))
