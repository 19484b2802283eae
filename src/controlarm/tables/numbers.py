"""Numbers as people write them: 1200.5, 1,200.5 or 1.200,5."""

import polars as pl

from controlarm.errors import UserError
from controlarm.tables.header import shown

MISSING = "(?i)^(nan?|#?n/a|<na>|null|none)$"


def parse_numbers(texts: pl.Series, name: str, semicolons: bool = False) -> pl.Series:
    """Floats, read by one convention for the whole column. Files with `semicolons` may follow either."""
    texts = texts.str.normalize("NFKC").str.replace_all(r"[\s']", "")
    texts = texts.set(texts.str.contains(MISSING).fill_null(False), None)
    point, comma = _under(texts, ".", ","), _under(texts, ",", ".")
    fits = [numbers for numbers in (point, comma) if numbers.null_count() == texts.null_count()]
    if not fits:
        wrong = texts.filter(point.is_null()).drop_nulls()
        raise UserError(f"{name} {shown(wrong, 1)} is not a number; write it like 1250, or leave it empty")
    if len(fits) == 1 or point.equals(comma):
        return fits[0]
    marked = texts.filter(point != comma)
    # No program writes both 800 and 1.200 for 1.2.
    if len(marked) < texts.count() and marked.str.ends_with("0").any():
        return comma if "." in marked[0] else point
    if "." in marked[0] and not semicolons:
        return point
    raise UserError(f"{name} {shown(marked, 1)} may have decimals or thousands; write it like 1250, or like 1.25")


def _under(texts: pl.Series, decimal: str, thousands: str) -> pl.Series:
    grouped = texts.str.contains(rf"^-?[1-9][0-9]{{0,2}}(\{thousands}[0-9]{{3}})+(\{decimal}[0-9]*)?$")
    plain = texts.str.replace_all(thousands, "", literal=True).str.replace(decimal, ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False)
    fits = numbers.is_finite() & (grouped | ~texts.str.contains(thousands, literal=True))
    return numbers.set(~fits.fill_null(False), None)
