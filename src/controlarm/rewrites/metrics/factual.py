"""Factual integrity: the numbers and placeholders that an output keeps, loses or invents."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

import polars as pl

from controlarm.rewrites.placeholders import PLACEHOLDER

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺"
PLAIN = str.maketrans(SUPERSCRIPTS + "\u2212\u2013", "0123456789-+--", "{}")
BARE_POWER = re.compile(rf"(?<![\w.\u00d7*·])(?<![\u00d7x*·]\s)(?=10[\^{SUPERSCRIPTS}])")
NUMBER = re.compile(
    r"(?=[-\u2212\u2013.0-9])(?P<sign>(?<![^\s(\[=<>~:])[-\u2212\u2013])?"  # the hyphen of a range or a name is no sign
    r"(?P<digits>[0-9]{1,3}(?:[,\u2009\u202f][0-9]{3})+(?![0-9])(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?|(?<![\w.)\]%])\.[0-9]+)"
    r"(?:(?:[eE]|\s?[\u00d7x*·]\s?10\^)(?P<power>\{[-+\u2212\u2013]?[0-9]{1,3}\}|[-+\u2212\u2013]?[0-9]{1,3}(?![0-9]))"
    rf"|\s?[\u00d7x*·]\s?10(?P<raised>[⁻⁺]?[{SUPERSCRIPTS[:10]}]{{1,3}}))?"
    r"(?P<percent>\s?(?:%|per ?cent\b))?"
)
NAME_WITH_DIGITS = re.compile(r"\b(?!(?i:mid|pre|post|top|to|and|[ex]\d))[A-Za-z]+-?\d+(?:\.\d+)*\w*")


def numbers_in(text: str) -> Counter[tuple[Decimal, bool]]:
    """Each number's value, and whether it is a percentage. So 1,200 equals 1.2e3, and 5% differs from 5."""
    found: Counter[tuple[Decimal, bool]] = Counter()
    text = PLACEHOLDER.sub("_", text)
    for sign, digits, power, raised, percent in NUMBER.findall(BARE_POWER.sub("1x", text) if "10" in text else text):
        written = f"{sign}{re.sub('[^0-9.]', '', digits)}e{power or raised or 0}"
        found[Decimal(written.translate(PLAIN)), bool(percent)] += 1
    return found


def placeholders_in(text: str) -> Counter[str]:
    return Counter(match[0] for match in PLACEHOLDER.finditer(text))


def factual_scores(outputs: Sequence[str], originals: Sequence[str]) -> pl.DataFrame:
    """A row for each pair. A share of nothing is 1, except that `stated_number_recall` is then null.

    A stated number is one that is no part of a name such as GPT-3.
    """
    facts = {text: (numbers_in(text), placeholders_in(text)) for text in {*outputs, *originals}}
    stated = {text: numbers and numbers_in(NAME_WITH_DIGITS.sub("_", text)) for text, (numbers, _) in facts.items()}
    rows = []
    for output, original in zip(outputs, originals, strict=True):
        (numbers, placeholders), (true_numbers, true_placeholders) = facts[output], facts[original]
        kept = (numbers & true_numbers).total()
        rows.append(
            (
                _share(kept, true_numbers.total()),
                _share(kept, numbers.total()),
                float(placeholders == true_placeholders),
                _share((placeholders & true_placeholders).total(), true_placeholders.total()),
                (stated[output] & stated[original]).total() / stated[original].total() if stated[original] else None,
            )
        )
    names = "number_recall", "number_precision", "placeholder_exact", "placeholder_recall", "stated_number_recall"
    return pl.DataFrame(rows, schema=dict.fromkeys(names, pl.Float64), orient="row")


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 1.0
