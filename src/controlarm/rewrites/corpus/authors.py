"""The names in a cell of authors, in a form in which one person's spellings agree."""

import re
import unicodedata

NOBODY = {"", "al et", "others", "anonymous", "anon", "unknown", "none", "null", "nan", "na", "a n", "jr", "sr"}
INITIALS = re.compile(r"(?:[^\W\d_]\.[\s-]*)+|[A-Z]{1,2}")


def author_keys(cell: str) -> list[str]:
    """Names are parted by `;`, `|`, `&`, `and` or commas. Case, accents and word order do not count."""
    cell = re.sub(r"\bet al\b\.?", "", cell)
    pieces = re.split(r"[;|&\n]|\band\b|['\"], *['\"]", cell)
    return sorted({_key(name) for piece in pieces for name in _names(piece)} - NOBODY)


def _names(piece: str) -> list[str]:
    """Tell "Lee, K., Roy, A." and "Lee, Kim" from "Kim Lee, Ann Roy" and "a1, a2"."""
    parts = [part.strip() for part in piece.split(",") if part.strip()]
    if len(parts) == 2 and " " not in parts[0] and not re.search(r"[\d@]", piece):
        return [piece]
    names: list[str] = []
    for part in parts:
        if names and INITIALS.fullmatch(part):
            names[-1] += f" {part}"
        else:
            names.append(part)
    return names


def _key(name: str) -> str:
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    words = re.findall(r"\w+", plain.casefold())
    return " ".join(words if re.search(r"\d", plain) else sorted(words))
