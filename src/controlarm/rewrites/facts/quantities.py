"""Quantities by value, in digits or words, with their unit and bound."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction

from controlarm.rewrites.facts.units import PERCENT, PERIODS, RATES, UNITS, Unit, raised
from controlarm.rewrites.facts.words import Words
from controlarm.rewrites.metrics.factual import numbers_in
from controlarm.rewrites.metrics.lexicon import words_of

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
CARDINALS = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
ORDINALS = {word: n for n, word in enumerate(_ORDINALS.split(), 1)}
MAGNITUDES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
ABBREVIATED = {
    word: 1000**power
    for power, words in enumerate(["k", "m mn mln", "b bn bln", "t tn trn"], 1)
    for word in words.split()
}
CURRENCIES = words_of("$ € £ ¥")
_NUMBERED = words_of("fig fig. figs. figure figures table section eq. equation stage phase type grade class room")
MULTIPLES = {"twice": 2, "doubled": 2, "thrice": 3, "tripled": 3, "quadrupled": 4} | {
    f"{word}fold": n for word, n in CARDINALS.items()
}
# These often state no quantity, so a text may gain or lose one. They can still answer to a number.
LOOSE = ORDINALS | {"single": 1, "once": 1, "both": 2, "pair": 2, "double": 2, "dual": 2, "triple": 3, "trio": 3}
VAGUE = {f"{word}s": n for word, n in (MAGNITUDES | {"ten": 10}).items()}
LOOSE |= VAGUE
PARTS = {"half": 2, "quarter": 4} | {word: n for word, n in ORDINALS.items() if n > 2}
OPENERS = frozenset([*CARDINALS, *MAGNITUDES, *MULTIPLES, *LOOSE, *PARTS, "decade", "century"])
LINKS = words_of("- \u2013 to and or , vs. versus ± through")
AT_MOST, AT_LEAST, ABOUT = "at most", "at least", "about"
_BEFORE = re.compile(
    r"(?:^| )(?:(?P<most>up to|at most|not? (?:more|greater|higher|longer|older) than|not exceed\w*"
    r"|as (?:many|much|high) as"
    r"|(?:less|fewer|lower|smaller|shorter|younger|lighter|thinner|shallower|narrower|cheaper|colder) than"
    r"(?: or equal to)?"
    r"|maximum(?: \w+)?(?: of)?|under|below|within|<|≤|< =)"
    r"|(?P<least>at least|not? (?:less|fewer) than|minimum(?: \w+)?(?: of)?|over|above|exceed\w*|excess of"
    r"|(?:more|(?!rather|other|better)\w+er) than(?: or equal to)?"
    r"|upwards? of|beyond|as (?:few|little|low) as|>|≥|> =)"
    r"|(?P<about>about|approximately|approx\.|roughly|around|nearly|almost|circa|close to|some|estimated|~|≈))"
    r"(?: (?:an?|the age of|age|us|[$€£¥]))*$"
)
_AFTER = re.compile(
    r"(?:of age |old |(?:of )?[a-z]+ (?=or ))?(?:(?:or|and) (?:"
    r"(?P<least>more|older|above|over|higher|greater|longer)"
    r"|(?P<most>less|fewer|younger|below|under|lower)|(?P<about>so))\b|(?P<limit>at (?:most|least))(?! \d))"
)


@dataclass(frozen=True)
class Size:
    """`value` times `unit`, divided by each of `per`."""

    value: Decimal
    unit: Unit | None
    per: tuple[Unit, ...] = ()

    def measure(self, per: Iterable[Unit] = ()) -> tuple[list[str], Fraction]:
        """Its dimensions and its exact amount, once divided by these units too."""
        (dimension, scale), below = self.unit or ("", 1), sorted({*self.per, *per})
        amount = Fraction(self.value) * Fraction(scale) / math.prod(Fraction(size) for _, size in below)
        return [dimension, *(name for name, _ in below)], amount


@dataclass(frozen=True)
class Quantity:
    """Words `start` to `stop`, or from `opening` with its bound. A `loose` one may be no quantity at all.

    `other_size` is a less likely reading, as ten molar is of 10M. `rates` are the units that its sentence may say it
    is per, as in "a daily dose of 5 mg".
    """

    opening: int
    start: int
    stop: int
    size: Size
    other_size: Size | None
    bound: str | None
    loose: bool
    loose_bound: bool
    rates: frozenset[Unit] = frozenset()

    def has_size_of(self, other: "Quantity") -> bool:
        """A unit that only one of the two states is taken as understood, but for a percentage. A rate is not."""
        ours, theirs = self.size, other.size
        if not (ours.unit and theirs.unit) and ours.value == theirs.value:
            return PERCENT not in (ours.unit, theirs.unit)
        return any(
            one == two or one.measure(self.rates & {*two.per}) == two.measure(other.rates & {*one.per})
            for one in filter(None, (ours, self.other_size))
            for two in filter(None, (theirs, other.other_size))
            if (one.unit and one.unit[0]) == (two.unit and two.unit[0]) and (one.unit or one == two)
        )

    def equals(self, other: "Quantity") -> bool:
        bounds, others = ({each.bound, None if each.loose_bound else each.bound} for each in (self, other))
        return self.has_size_of(other) and bool(bounds & others)


def quantities_in(words: Words) -> list[Quantity]:
    found: list[Quantity] = []
    for place, word in enumerate(words.lower):
        if (words.is_number[place] or word in OPENERS) and (not found or place >= found[-1].stop):
            found.append(_read(words, place))
    for at in reversed(range(len(found) - 1)):  # in "5 to 30 mg" and "2 or 3 million" the first is like the second
        first, second = found[at : at + 2]
        if second.start - first.stop == 1 and words.at(first.stop) in LINKS and not first.size.unit:
            value, is_bare = first.size.value, first.stop - first.start == 1
            scale = MAGNITUDES.get(words.at(second.start + 1)) or _abbreviated(words, second.start)[0]
            if not (1000 <= value <= 2100 and words.at(first.stop) in (",", "and")):  # a year
                size = replace(second.size, value=value * (scale if is_bare else 1))
                plain = replace(second.other_size or second.size, value=value)  # as in "from 500 to 2 million"
                found[at] = replace(first, size=size, other_size=plain if is_bare else first.other_size)
    rates = _rates_by_sentence(words, found)
    return [replace(each, rates=frozenset(rates[words.sentence[each.start]])) for each in found]


def _rates_by_sentence(words: Words, quantities: list[Quantity]) -> dict[int, set[Unit]]:
    """Units that belong to no quantity, and such stretches as "every 24 hours"."""
    rates, taken = defaultdict(set), {place for each in quantities for place in range(each.start, each.stop)}
    for place, word in enumerate(words.lower):
        inverse = UNITS.get(words.spelled[place].removesuffix("-1"))
        if place not in taken and (unit := PERIODS.get(word) or _unit(words, place)[0] or inverse):
            rates[words.sentence[place]].add(unit)
    for each in quantities:
        if (unit := each.size.unit) and words.at(each.start - 1) in ("every", "per", "/"):
            rates[words.sentence[each.start]].add((unit[0], unit[1] * each.size.value))
    return rates


def _abbreviated(words: Words, number: int) -> tuple[int, int]:
    """The likelier factor that a letter after the number stands for, and the other one. Either is 1 for none."""
    letter = words.spelled[number + 1] if words.is_number[number] and words.at(number + 1) else ""
    if letter.lower() not in ABBREVIATED or words.at(number - 1) in _NUMBERED:
        return 1, 1
    factor, touches = ABBREVIATED[letter.lower()], words.spans[number][1] == words.spans[number + 1][0]
    if len(letter) > 1 or letter == "k" or words.at(number - 1) in CURRENCIES or (touches and letter not in "mt"):
        return factor, 1
    return 1, factor if touches or letter.isupper() else 1


def _size(words: Words, start: int) -> tuple[Size, Size | None, int, bool]:
    """Its two readings, where it stops, and whether it is loose."""
    value, unit, stop, loose = _value(words, start)
    factor, other_factor = (1, 1) if unit else _abbreviated(words, start)
    other = Size(value * other_factor, None) if other_factor > 1 else None
    if factor > 1:
        literal = UNITS.get(words.spelled[stop])
        value, other, stop = value * factor, literal and Size(value, literal), stop + 1
    if words.at(start - 1) in CURRENCIES:
        unit = UNITS[words.at(start - 1)]
    per = []
    if not unit and (rate := RATES.get(words.at(joined := stop + (words.at(stop) == "-")))):
        unit, per, stop = rate[0], [rate[1]], joined + 1
    elif not unit and words.at(start) not in ORDINALS:
        unit, stop = _unit(words, stop)
    while unit and words.at(stop) in ("/", "per") and (below := _unit(words, stop + 1))[0]:
        per, stop = [*per, below[0]], below[1]
    return Size(value, unit, tuple(per)), other, stop, loose and not unit


def _read(words: Words, start: int) -> Quantity:
    size, other_size, stop, loose = _size(words, start)
    value, unit = size.value, size.unit
    before = _BEFORE.search(" ".join(words.lower[max(start - 7, 0) : start]))
    after = _AFTER.match(" ".join(words.lower[stop : stop + 5]))
    match = before or after
    bound = match and ({"most": AT_MOST, "least": AT_LEAST, "about": ABOUT}.get(str(match.lastgroup)) or match["limit"])
    # "Over 5 years" may mean during them, and "about two sisters" concerning them.
    during = words.at(start - 1) in ("over", "within") and words.at(start - 2) not in ("for", "of", "took", "lasted")
    in_time = during and bool(unit and unit[0] == "time")
    concerning = words.at(start - 1) == "about" and not unit and value < 5
    vague = in_time or concerning or words.at(start - 1) == "some" or words.at(start) in VAGUE
    opening = start - len(before[0].split()) if before else start
    return Quantity(opening, start, stop, size, other_size, bound, loose, vague)


def _value(words: Words, start: int) -> tuple[Decimal, Unit | None, int, bool]:
    """The value, a unit that is part of its spelling, where it stops, and whether it is loose."""
    word, stop = words.at(start), start + 1
    if word in MULTIPLES:
        return Decimal(MULTIPLES[word]), UNITS["times"], stop, False
    if word in ("decade", "century"):
        return Decimal(10 if word == "decade" else 100), None, stop, True
    if word in PARTS and (word == "half" or (words.at(start - 1) == "a" and _is_no_noun(words, stop))):
        if words.at(stop) == "a" and words.at(stop + 1) in MAGNITUDES:
            return Decimal(MAGNITUDES[words.at(stop + 1)]) / 2, None, stop + 2, False
        return _percent(1, PARTS[word]), PERCENT, stop, False
    if word in LOOSE or word in PARTS:
        return Decimal(LOOSE.get(word) or PARTS[word]), None, stop, True
    if words.is_number[start]:
        ((part, is_percentage), *_) = numbers_in(words.spelled[start])
        if is_percentage:
            return part, PERCENT, stop, False
        if words.at(stop) in ("st", "nd", "rd", "th") or (words.at(stop) == "s" and part >= 1000):
            return part, None, stop + 1, False
    else:
        part, stop = Decimal(CARDINALS.get(word, 1)), start + (word in CARDINALS)
    total = Decimal(0)
    while True:
        joined = words.at(stop) == "-" or (words.at(stop) == "and" and words.at(stop - 1) in MAGNITUDES)
        following = words.at(stop + joined)
        if words.lower[stop : stop + 3] == ["and", "a", "half"]:
            part, stop = part + Decimal("0.5"), stop + 2 - joined
        elif following in MAGNITUDES and words.at(stop) != "and":
            part = (part or Decimal(1)) * MAGNITUDES[following]
            total, part = (total + part, Decimal(0)) if MAGNITUDES[following] >= 1000 else (total, part)
        elif following in CARDINALS and not words.is_number[start] and _goes_on(total + part, following):
            part += CARDINALS[following]
        elif following.removesuffix("s") in PARTS and not words.is_number[start] and part < 10:
            return _percent(part, PARTS[following.removesuffix("s")]), PERCENT, stop + joined + 1, False
        else:
            return total + part, None, stop, word == "one" and stop == start + 1
        stop += joined + 1


def _is_no_noun(words: Words, place: int) -> bool:
    """So "a third of them" and "a third agreed" are shares, and "a third trial" is not."""
    return not any(words.stems[place : place + 1]) or words.at(place).endswith("ed")


def _goes_on(value: Decimal, word: str) -> bool:
    return value > 0 and value % (10 if CARDINALS[word] < 10 else 100) == 0


def _percent(part: Decimal | int, whole: int) -> Decimal:
    return Decimal(round(100 * part / whole))


def _unit(words: Words, place: int) -> tuple[Unit | None, int]:
    start = place + (words.at(place) == "-")
    word, following = words.at(start), words.at(start + 1)
    if (word, following) == ("per", "cent"):
        return PERCENT, start + 2
    if word == "percentage" and following.startswith("point"):
        return ("percentage points", Decimal(1)), start + 2
    if word in ("°", "degrees", "degree"):
        scale = {"c": "celsius", "f": "fahrenheit"}.get(following, following)
        return (UNITS[scale], start + 2) if scale in ("celsius", "fahrenheit") else (None, start + 1)
    if word in ("square", "cubic") and (length := _unit(words, start + 1))[0] and length[0][0] == "length":
        return raised(word, length[0]), length[1]
    unit = word and (UNITS.get(words.spelled[start]) or (len(word) > 3 and UNITS.get(word)))
    return (unit, start + 1) if unit else (None, place)
