"""Users' tables of pairs, as one table of text."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.tables.header import shown
from controlarm.tables.ids import comparison_keys
from controlarm.tables.read import read_table

TEXTS = ("original", "rewrite")
NAMES = {
    "pair_id": ("pair_id",),
    "document": ("doc_id", "document_id", "document"),
    "passage": ("passage_id", "passage"),
    "variant": ("variant",),
    "prompt": ("prompt",),
    "model": ("model",),
    "authors": ("authors", "author"),
    "discipline": ("discipline",),
    "year": ("year",),
    "role": ("section_role", "role"),
}
NOT_GIVEN = r"(?i)^(n/?a|#n/a|nan|none|null|unknown|n\.? ?d\.?|-+|\?)$"


def read_pairs(files: Sequence[Path]) -> pl.DataFrame:
    """TEXTS and the columns of NAMES, null where a file lacks them. Years are numbers."""
    pairs = pl.concat(map(_read_file, files))
    if pairs.is_empty():
        raise UserError(f"{files[0]} has no pairs under its header; add some")
    # One document spelt in two ways, as 101 and 101.0, would be split as two.
    return pairs.with_columns(pl.col("document").min().over(pl.coalesce("key", "document"))).drop("key")


def _read_file(path: Path) -> pl.DataFrame:
    table = read_table(path, TEXTS, [name for names in NAMES.values() for name in names], lists=NAMES["authors"])
    found = {column: next((name for name in names if name in table.columns), None) for column, names in NAMES.items()}
    if not found["document"]:
        raise UserError(f"{path} has no column named doc_id or document; add one, since the splits are by document")
    table = table.select(
        *TEXTS, **{column: pl.col(name) if name else pl.lit(None, pl.String) for column, name in found.items()}
    ).with_columns(pl.all().str.normalize("NFC"))
    for column in "discipline", "year", "role":
        table = table.with_columns(pl.when(~pl.col(column).str.contains(NOT_GIVEN)).then(column))
    years = table["year"].str.extract(r"(?:^|\D)([12],?\d{3})(?:\D|$)").str.replace(",", "").cast(pl.Int64)
    if len(unread := table["year"].filter(years.is_null()).drop_nulls()):
        raise UserError(
            f"{path} has {shown(unread.unique().sort())} as a year; write it with four digits, or leave it out"
        )
    return table.with_columns(years, key=comparison_keys(table["document"], f"the document column of {path}"))
