"""The facts of an original that an output changes, loses or adds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, zip_longest

from controlarm.rewrites.facts.names import Name, absent_words, names_in
from controlarm.rewrites.facts.polarity import denied, reversed_words
from controlarm.rewrites.facts.quantities import LINKS, Quantity, quantities_in
from controlarm.rewrites.facts.words import Words, likeness
from controlarm.rewrites.placeholders import PLACEHOLDER

Fact = Quantity | Name

SWAP_MARGIN = 0.5
LEAST_FOR_NAMES = 1.4  # likeness. Names move about far more than quantities, as in the passive voice
MOST_COMPARED = 60  # quantities or names of a passage whose order is checked, since every two are compared


@dataclass(frozen=True)
class Change:
    """`original` and `output` are the words on either side. One is empty where a fact was lost or added."""

    kind: str
    original: str
    output: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.original or '(none)'} -> {self.output or '(none)'}"


@dataclass(frozen=True)
class _Facts:
    words: Words
    quantities: list[Quantity]
    names: list[Name]

    def said(self, fact: Fact | None) -> str:
        return self.words.phrase(_opening(fact), fact.stop) if fact else ""


def changed_facts(output: str, original: str) -> list[Change]:
    """Of the kinds quantity, bound, order, name, reference, negation and opposite. The rules are for English."""
    if output == original:
        return []
    old, new = _facts_of(original), _facts_of(output)
    changes = [*_quantities(old, new), *_names(old, new), *_references(original, output)]
    polar = [("negation", was, now) for was, now in denied(old.words, new.words)]
    polar += [("negation", was, now) for now, was in denied(new.words, old.words)]
    polar += [("opposite", was, now) for was, now in reversed_words(old.words, new.words)]
    changes += [Change(kind, old.words.phrase(*was), new.words.phrase(*now)) for kind, was, now in polar]
    return list(dict.fromkeys(changes))


@lru_cache(256)
def _facts_of(text: str) -> _Facts:
    words = Words.of(text)
    quantities = quantities_in(words)
    return _Facts(words, quantities, names_in(words, quantities))


def _quantities(old: _Facts, new: _Facts) -> Iterator[Change]:
    """Saying a quantity once more, or once less, changes nothing."""
    lost, added = (
        [one for one in ours.quantities if not any(map(one.equals, theirs.quantities))]
        for ours, theirs in ((old, new), (new, old))
    )
    for was, now in _paired(old, new, lost, added):
        rebound = isinstance(was, Quantity) and isinstance(now, Quantity) and was.has_size_of(now)
        yield Change("bound" if rebound else "quantity", old.said(was), new.said(now))
    kept = [[other for other in new.quantities if one.has_size_of(other)] for one in old.quantities]
    yield from _swaps(old, new, [(one, same) for one, same in zip(old.quantities, kept, strict=True) if not one.loose])


def _names(old: _Facts, new: _Facts) -> Iterator[Change]:
    """A name may be shortened, as to a surname, but no part of it replaced."""
    absent = [
        {name: absent_words(name, theirs.words) for name in ours.names} for ours, theirs in ((old, new), (new, old))
    ]
    altered = [{key for name, keys in side.items() if keys for key in name.keys} for side in absent]
    lost, added = (
        [name for name, keys in side.items() if keys and (len(keys) == len(name.keys) or others & set(name.keys))]
        for side, others in zip(absent, reversed(altered), strict=True)
    )
    for was, now in _paired(old, new, lost, added):
        yield Change("name", old.said(was), new.said(now))
    yield from _swaps(old, new, [(one, [other for other in new.names if other.keys == one.keys]) for one in old.names])


def _references(original: str, output: str) -> Iterator[Change]:
    old, new = ({match[0] for match in PLACEHOLDER.finditer(text)} for text in (original, output))
    for was, now in zip_longest(sorted(old - new), sorted(new - old), fillvalue=""):
        yield Change("reference", was, now)


def _opening(fact: Fact) -> int:
    return fact.opening if isinstance(fact, Quantity) else fact.start


def _paired(
    old: _Facts, new: _Facts, lost: Sequence[Fact], added: Sequence[Fact]
) -> Iterator[tuple[Fact | None, Fact | None]]:
    """A fact that takes a lost one's place is one change with it. Loose facts count only so, before the same word."""
    left = {fact: new.words.surroundings(_opening(fact), fact.stop) for fact in added}
    for was in lost:
        around = old.words.surroundings(_opening(was), was.stop)
        now = max(left, key=lambda fact: likeness(around, left[fact]), default=None)
        if now and was.loose and now.loose:
            replaced = old.words.lower[was.stop : was.stop + 2] == new.words.lower[now.stop : now.stop + 2]
        else:
            replaced = bool(now and likeness(around, left[now]) >= 1)
        if now and replaced:
            del left[now]
            yield was, now
        elif not was.loose:
            yield was, None
    yield from ((None, fact) for fact in left if not fact.loose)


def _swaps(old: _Facts, new: _Facts, kept: Sequence[tuple[Fact, Sequence[Fact]]]) -> Iterator[Change]:
    """Two facts are swapped if each stands in the other's surroundings. Moving whole clauses takes these along."""
    around = [
        (
            one,
            old.words.surroundings(one.start, one.stop),
            [new.words.surroundings(each.start, each.stop) for each in same],
            same,
        )
        for one, same in kept[:MOST_COMPARED]
        if same
    ]
    for (first, here, now_first, places), (second, there, now_second, others) in combinations(around, 2):
        listed = set(old.words.lower[first.stop : second.start]) <= LINKS - {"to", "vs.", "versus"}
        if places == others or (listed and "respectively" not in old.words.vocabulary):
            continue
        if places[-1].start < others[0].start:
            continue
        stays, moves = (
            [max(likeness(ours, each) for each in theirs) for ours, theirs in zip((here, there), order, strict=True)]
            for order in ((now_first, now_second), (now_second, now_first))
        )
        least = LEAST_FOR_NAMES if isinstance(first, Name) else 0
        if sum(moves) > sum(stays) + SWAP_MARGIN and all(
            move > max(stay, least) for stay, move in zip(stays, moves, strict=True)
        ):
            one, other = old.said(first), old.said(second)
            yield Change("order", f"{one} ... {other}", f"{other} ... {one}")
