"""The apostrophe that keeps a cell as text in a spreadsheet, put on and taken off by one rule."""

import polars as pl

FORMULA = r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]"
ALTERED_NUMBER = r"0[0-9]+|[0-9]{12,}|[0-9]+\.[0-9]*0|[0-9]+(\.[0-9]+)?[eE][+-]?[0-9]+"
DATE_OR_TIME = r"[0-9]{1,4}([-/:][0-9]{1,4}){1,2}"
# Text that already starts with apostrophes gets one more, so that taking one off always restores it.
AT_RISK = rf"'*({FORMULA}|({ALTERED_NUMBER}|{DATE_OR_TIME})\s*$)"


def guard(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^({AT_RISK})", "'${1}")


def unguard(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^'({AT_RISK})", "${1}")
