"""Numbers as the reports print them. Each function is also a template filter."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, Self


class Numeral(str):
    """Text that a table aligns as a number. `values` are what it stands for: one number, or an interval's two."""

    values: tuple[float | None, ...]

    def __new__(cls, text: str, *values: float | None) -> Self:
        numeral = super().__new__(cls, text)
        numeral.values = values
        return numeral


ABSENT = Numeral("\N{EN DASH}")


def number(value: float | None, digits: int | None = None, sign: str = "") -> Numeral:
    """A count with separators, or a fraction with `digits` decimals: by default 4, and 6 where 4 would hide it."""
    if value is None or math.isnan(value):
        return ABSENT
    if digits is None:
        digits = _decimals([value])
    text = f"{value:{sign},}" if isinstance(value, Integral) else f"{value:{sign}z,.{digits}f}"
    return Numeral(text.replace("-", "\N{MINUS SIGN}").replace("inf", "\N{INFINITY}"), value)


def signed(value: float | None, digits: int | None = None) -> Numeral:
    return number(value, digits, "+")


def interval(bounds: tuple[float | None, float | None] | None, digits: int | None = None) -> Numeral:
    if bounds is None or None in bounds:
        return ABSENT
    digits = _decimals(bounds) if digits is None else digits
    while digits and digits < 6 and any(bound and not round(bound, digits) for bound in bounds):
        digits += 1  # which side of zero a bound is on must show
    return Numeral(f"{signed(bounds[0], digits)} to {signed(bounds[1], digits)}", *bounds)


def span(bounds: tuple[float | None, float | None], digits: int | None = None) -> Numeral:
    """From the least to the most of something that has no sign."""
    if None in bounds:
        return ABSENT
    digits = _decimals(bounds) if digits is None else digits
    return Numeral(f"{number(bounds[0], digits)} to {number(bounds[1], digits)}", *bounds)


def percent(share: float | None, digits: int = 1) -> Numeral:
    if share is None or math.isnan(share):
        return ABSENT
    least = 10 ** (-2 - digits)
    return Numeral(f"< {least:.{digits}%}" if 0 < share < least else f"{share:.{digits}%}", share)


def p_value(value: float | None) -> Numeral:
    return Numeral("< 0.0001", value) if value is not None and value < 0.0001 else number(value, 4)


def seed(value: int | None) -> Numeral:
    return ABSENT if value is None else Numeral(str(value), value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Iterable[str]) -> str:
    """As in a sentence: a, b and c."""
    *most, last = list(words) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def cell(value: Any) -> Any:
    """What a table shows for a value that no other filter has formatted."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return number(value) if value is None or isinstance(value, Real) else value  # type: ignore[arg-type]


def _decimals(values: Iterable[float | None]) -> int:
    return 6 if any(value and 5e-7 < abs(value) < 5e-4 for value in values) else 4


FILTERS = cell, counted, interval, listed, number, p_value, percent, seed, signed, span
