"""Tables for spreadsheets and papers, in which users' text stays text."""

import math
import re
from collections.abc import Collection
from pathlib import Path

import polars as pl

from controlarm.provenance.atomic import write_bytes
from controlarm.tables.guard import guard

SIGNIFICANT_DIGITS = 4
SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"  # or columns fall off the page
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # these would be arguments of the \\ before them
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "\N{MINUS SIGN}": "$-$",  # pdfLaTeX stops at these
        "\N{INFINITY}": r"$\infty$",
        "\N{LESS-THAN OR EQUAL TO}": r"$\le$",
        "\N{GREATER-THAN OR EQUAL TO}": r"$\ge$",
    }
)


def write_csv(frame: pl.DataFrame, path: Path) -> None:
    write_bytes(path, csv_bytes(frame))


def csv_bytes(frame: pl.DataFrame) -> bytes:
    """Text that a spreadsheet would run or alter gets a leading apostrophe, which `read_table` takes off."""
    names = pl.select(guard(pl.lit(pl.Series(frame.columns, dtype=pl.String)))).to_series()
    guarded = frame.select(
        _cells(pl.nth(index), dtype).alias(name)
        for index, (name, dtype) in enumerate(zip(names, frame.dtypes, strict=True))
    )
    text = guarded.write_csv()
    # Excel needs the byte-order mark to read UTF-8; some other programs trip over it, so plain ASCII goes without.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def latex_bytes(frame: pl.DataFrame, caption: str | None = None, numerals: Collection[str] = ()) -> bytes:
    """A booktabs `tabular`, inside a `table` if it has a caption. Floats keep four significant digits.

    `numerals` are columns of numbers that are already text, which are aligned as numbers all the same.
    """
    alignment = "".join("r" if dtype.is_numeric() or name in numerals else "l" for name, dtype in frame.schema.items())
    header, *body = (" & ".join(map(_latex_cell, row)) + r" \\" for row in (frame.columns, *frame.iter_rows()))
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
    lines = [SHRINK_TO_FIT, *lines, r"\end{tabular}%", "}"]
    if caption:
        lines = [r"\begin{table}", r"\centering", rf"\caption{{{_latex_cell(caption)}}}", *lines, r"\end{table}"]
    return "\n".join([*lines, ""]).encode()


def _cells(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    return guard(column.cast(pl.String)) if dtype in (pl.String, pl.Categorical, pl.Enum) else column


def _latex_cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "--"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"${value}$"
    if isinstance(value, float):
        digits = 0 if 10**SIGNIFICANT_DIGITS <= abs(value) < 1e15 else SIGNIFICANT_DIGITS
        number = f"{value:.{digits}{'g' if digits else 'f'}}".replace("inf", r"\infty")
        return "$" + re.sub(r"e([+-]\d+)", lambda power: rf" \times 10^{{{int(power[1])}}}", number) + "$"
    words = re.sub(r"[\s\x00-\x1f\x7f]+", " ", str(value))
    return re.sub(r"([-',])(?=\1)", r"\1{}", words.translate(LATEX_ESCAPES))  # else -- would become a dash
