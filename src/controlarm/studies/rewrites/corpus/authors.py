"""The names in cells of authors, as keys of which one person's spellings share at least one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

NOBODY = {"", "others", "anonymous", "anon", "unknown", "none", "null", "nan", "na", "a n"}
NO_NAME = re.compile(r"\b(?:et al|Jr|Sr|II|III)\b\.?")
SEPARATOR = re.compile(r"[;|&\n]|\band\b|['\"], *['\"]")
INITIALS = re.compile(r"(?:[^\W\d_]\.[\s-]*)+|[A-Z]{1,2}")
RUN_OF_INITIALS = re.compile(r"^[A-Z]{2}\b|\b[A-Z]{2,3}$")
IDENTIFIER = re.compile(r"[\d@]")

Pieces = list[list[str]]  # of a cell: what stands between separators, and within that between commas


def author_keys(cells: Iterable[str]) -> dict[str, list[str]]:
    """By cell. Case, accents, word order and middle names do not count.

    Where a cell has two readings both count, since a link too many only keeps two documents together. A name also
    gets the key of a shorter form, such as K. Lee, but only if that form occurs: Kim Lee is else not Karl Lee.
    """
    lists = {cell: [_parts(piece) for piece in SEPARATOR.split(NO_NAME.sub("", cell))] for cell in cells}
    surnames, doubtful = _surnames(lists)
    names = {cell: [*_names(pieces, surnames | doubtful)] for cell, pieces in lists.items()}
    short = {name: _short_keys(name) for each in names.values() for name, plain in each if plain}
    written = surnames.union(*(keys[:1] for keys in short.values()))
    return {
        cell: sorted(
            {key for name, _ in each for key in (_key(name), *written.intersection(short.get(name, ())))} - NOBODY
        )
        for cell, each in names.items()
    }


def _parts(piece: str) -> list[str]:
    """What stands between commas, with initials joined to the surname before them."""
    parts: list[str] = []
    for part in filter(None, map(str.strip, piece.split(","))):
        if parts and INITIALS.fullmatch(part):
            parts[-1] += f" {part}"
        else:
            parts.append(part)
    return parts


def _surnames(lists: dict[str, Pieces]) -> tuple[set[str], set[str]]:
    """The lone words that name a person, and those that may. Were all to count, every Kim would be one person.

    `Lee, Roy` is one person or two, and the other cells tell which: `Lee, Roy, Wu` lists surnames, and
    `Lee, Roy; Wu, Ann` does not. Where none tells, a word counts if it stands where either reading has a surname.
    """
    pieces = [[*map(_key, parts)] for each in lists.values() for parts in each]
    alone = {keys[0] for keys in pieces if len(keys) == 1 and " " not in keys[0]}
    votes = Counter(_lists_surnames(cell, each) for cell, each in lists.items())
    listing, inverting = votes[True], votes[False]
    lone = [keys for keys in pieces if not any(" " in key for key in keys)]
    if listing and listing >= inverting:
        return alone.union(*lone), set()
    return alone, set() if inverting else {key for keys in lone for key in keys[::2]}


def _lists_surnames(cell: str, pieces: Pieces) -> bool | None:
    """None if the cell does not show whether its commas part surnames, or a surname from a given name."""
    if "," not in cell or IDENTIFIER.search(cell):
        return None
    parts = [part for piece in pieces for part in piece]
    if any(" " in part for part in parts) or sum(len(piece) > 1 for piece in pieces) > 1:
        return False
    return True if len(parts) > 2 and len(parts) % 2 else None


def _names(pieces: Pieces, surnames: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Each reading, with the given name first, and whether it is plainly one person's name, which may be shortened."""
    for parts in pieces:
        pairable = len(parts) % 2 == 0 and not IDENTIFIER.search("".join(parts))
        for part in parts:
            if not pairable or " " in _key(part) or _key(part) in surnames:
                yield part, not IDENTIFIER.search(part)
        for surname, given in zip(parts[::2], parts[1::2], strict=True) if pairable else ():
            yield f"{given} {surname}", " " not in surname or " " not in given or surname[0].islower()


def _short_keys(name: str) -> list[str]:
    """First that without middle names. Then those with an initial, for either may be the surname, and with none."""
    words = _words(name if name.isupper() else RUN_OF_INITIALS.sub(lambda run: " ".join(run[0]), name))
    full = [at for at, word in enumerate(words) if len(word) > 1]
    if not full or len(words) == 1:
        return []
    first, last = (words[full[-1] + 1 :] or words)[0], words[full[-1]]  # initials may follow the surname
    return [_key(form) for form in (f"{first} {last}", f"{first[0]} {last}", f"{first} {last[0]}", last)]


def _words(name: str) -> list[str]:
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    return re.findall(r"\w+", plain.casefold())


def _key(name: str) -> str:
    words = _words(name)
    return " ".join(words if re.search(r"\d", "".join(words)) else sorted(words))
