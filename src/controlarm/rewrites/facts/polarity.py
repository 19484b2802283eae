"""Statements that one passage makes and another denies, by a negation or by the opposite word."""

import re
from collections.abc import Iterator

from controlarm.rewrites.facts.words import Words, likeness, stem
from controlarm.rewrites.metrics.lexicon import NEGATIONS, words_of

Span = tuple[int, int]
Polar = tuple[int, int, dict[str, float]]  # a word's axis, its side of it, and its surroundings

_IMPLIED = re.compile(
    r"fail\w*|lack\w*|absen\w+|unable|free|rather|instead|rarely|seldom|barely|little|few|devoid|non|refus\w+|yet"
    r"|avoid\w*|prevent\w*|exclud\w+|except|only|less|limited|zero|ruled|regardless|irrespective|\w{4,}less|un(?!der|i)\w{4,}"
)
_IDIOMS = re.compile(
    r"(not?|without) (only|just|merely|more|less|fewer|greater|exceed\w*|doubt|until|matter|surprisingly)\b"
)
_BOUND = re.compile(r"^(at|or) (least|most|more|less|fewer)\b|^\S+ \w+ than \d")
_PREFIX = re.compile(r"(?:un|in|im|ir|il|non|dis|a(?=sym|typ)|ab(?=norm))(?!like$)(\w{4,})")
_OPPOSITES = """
increase rise rose risen raise grow grew grown growth gain higher highest high elevate boost enhance greater more
    larger largest large bigger big climb expand maximum maximise maximize most above upward exceed upregulate
    / decrease decline fall fell fallen reduce reduction drop lower lowest low diminish shrink shrank less fewer
    smaller smallest small lessen minimum minimise minimize least below downward cut loss downregulate
improve better best good superior benefit beneficial favourable favorable advantage outperform help helpful
    / worsen worse worst bad poor poorer inferior harm harmful impair deteriorate detrimental disadvantage underperform
before prior earlier early earliest precede / after later late latest subsequent
faster fast fastest quick quicker rapid accelerate / slow slower slowest delay decelerate
long longer longest lengthen prolong / short shorter shortest shorten brief
strong stronger strongest strengthen / weak weaker weakest weaken
old older oldest elderly / young younger youngest
positive / negative
succeed success successful / fail failure
accept approve confirm support / reject refute deny contradict oppose
allow permit enable promote stimulate activate / forbid prohibit prevent inhibit suppress block
include / exclude
present presence / absent absence
common frequent often always usually / rare seldom
majority / minority
safe / dangerous toxic risky
win won victory / lose lost
hot hotter warm warmer heat / cold colder cool cooler
wet wetter / dry drier
wide wider broad / narrow narrower
thick thicker / thin thinner
deep deeper / shallow shallower
heavy heavier / light lighter
easy easier simple simpler / difficult hard harder complex
cheap cheaper / expensive costly
same similar identical / different distinct
true correct / false wrong
male men boy / female women woman girl
north northern / south southern
east eastern / west western
left / right
internal inside inner / external outside outer
open / close shut
begin began start / end stop finish
acute / chronic
benign / malignant
mild / severe
survive alive / die dead
import / export
buy bought / sell sold
"""
_SIDES = {
    stem(word): (axis, side)
    for axis, line in enumerate(re.split(r"\n(?! )", _OPPOSITES.strip()))
    for side, words in enumerate(line.split("/"))
    for word in words_of(words)
}
LEAST_LIKENESS, LEAST_SUPPORT = 1.0, 0.6  # of surroundings: for an opposite, and for the very word that was negated


def denied(words: Words, other: Words) -> Iterator[tuple[Span, Span]]:
    """Each negation of `words` whose statement `other` makes without one, and where it does so."""
    for start, scope in _negations(words, other):
        wanted = {_base(words, place, other) for place in scope}
        around, head = words.surroundings(scope[0], scope[0] + 1), _base(words, scope[0], other)
        matches = []
        for place in other.places.get(head, ()):
            clause = other.clause_of(place)
            if wanted <= {other.stems[at] for at in clause}:
                negative = any(_is_negative(other, at, words) for at in clause)
                matches.append((likeness(around, other.surroundings(place, place + 1)) + negative / 2, negative, place))
        score, negative, place = max(matches, default=(0, True, 0))
        if not negative and (score >= LEAST_SUPPORT or words.sentence[-1] == other.sentence[-1] == 0):
            yield (start, scope[-1] + 1), (place - (other.clause[place - 1] == other.clause[place]), place + 1)


def reversed_words(words: Words, other: Words) -> Iterator[tuple[Span, Span]]:
    """Each word of `words` in whose surroundings `other` has its opposite."""
    ours, theirs = _polar_words(words), _polar_words(other)
    for place, word in ours.items():
        score, same, match = _counterpart(word, theirs)
        # Where the other text has this word too, its clauses may only have moved, and more is asked.
        least = LEAST_LIKENESS * (1 + (words.stems[place] in other.places))
        mutual = not same and score >= least and not _counterpart(theirs[match], ours)[1]
        if mutual and _is_negated(words, place) == _is_negated(other, match):
            yield (place, place + 1), (match, match + 1)


def _polar_words(words: Words) -> dict[int, Polar]:
    """By place. Those that bound a quantity are judged with it."""
    return {
        at: (*_SIDES[word], words.surroundings(at, at + 1, numbers=True))
        for at, word in enumerate(words.stems)
        if word in _SIDES and not _BOUND.search(" ".join(words.lower[max(at - 1, 0) : at + 3]))
    }


def _counterpart(word: Polar, others: dict[int, Polar]) -> tuple[float, bool, int]:
    """Of the word on the same axis in the likest surroundings: how like, whether on the same side, and its place."""
    axis, side, around = word
    found = ((likeness(around, near), way == side, at) for at, (line, way, near) in others.items() if line == axis)
    return max(found, default=(0, True, 0))


def _negations(words: Words, other: Words) -> Iterator[tuple[int, list[int]]]:
    """Where each starts, and the one or two content words that it governs."""
    for place, word in enumerate(words.lower):
        if _is_negation(words, place):
            following = range(place + 1, min(place + 6, len(words.lower)))
            scope = [at for at in following if words.stems[at] and words.clause[at] == words.clause[place]][:2]
            if scope and _base(words, scope[0], other) == words.stems[scope[0]]:  # "not unusual" denies nothing
                yield place, scope
        elif words.stems[place] and _base(words, place, other) != words.stems[place] and not _is_negated(words, place):
            yield place, [place]
        elif word == "non" and words.at(place + 1) == "-" and words.at(place + 2) and "non" not in other.vocabulary:
            yield place, [place + 2]


def _base(words: Words, place: int, other: Words) -> str:
    """The stem, without a negating prefix if `other` has the word only so."""
    prefixed = _PREFIX.fullmatch(words.lower[place])
    bare = prefixed and words.lower[place] not in other.vocabulary and prefixed[1] in other.vocabulary
    return stem(prefixed[1]) if prefixed and bare and prefixed[1] not in words.vocabulary else words.stems[place]


def _is_negation(words: Words, place: int) -> bool:
    word = words.at(place)
    if word not in NEGATIONS and not word.endswith("n't"):
        return False
    return words.at(place - 1) != "or" and not _IDIOMS.match(f"{word} {words.at(place + 1)}")


def _is_negated(words: Words, place: int) -> bool:
    return any(_is_negation(words, at) for at in range(place - 3, place))


def _is_negative(words: Words, place: int, other: Words) -> bool:
    """A negation, or a word that may stand in for one since `other` does not have it."""
    word = words.at(place)
    implied = word not in other.vocabulary and (
        _IMPLIED.fullmatch(word) or _base(words, place, other) != words.stems[place]
    )
    return _is_negation(words, place) or bool(implied)
