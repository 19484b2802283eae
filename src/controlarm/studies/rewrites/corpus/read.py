"""Users' tables of pairs, as one table of text."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.provenance.hashes import sha256_json
from controlarm.studies.rewrites.corpus.source import Columns
from controlarm.tables.header import column_key, shown
from controlarm.tables.ids import comparison_keys
from controlarm.tables.read import read_table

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


def read_pairs(files: Sequence[Path], columns: Columns | None = None) -> pl.DataFrame:
    """`original`, `rewrite` and the columns of NAMES, null where a file lacks them. Years are numbers."""
    pairs = pl.concat(_read_file(file, columns or Columns()) for file in files)
    if pairs.is_empty():
        raise UserError(f"{files[0]} has no pairs under its header; add some")
    # One document spelt in two ways, as 101 and 101.0, would be split as two.
    return pairs.with_columns(pl.col("document").min().over(pl.coalesce("key", "document"))).drop("key")


def _read_file(path: Path, columns: Columns) -> pl.DataFrame:
    given = {column: getattr(columns, names[0]) for column, names in NAMES.items()}
    required = list(dict.fromkeys([columns.original, *columns.rewrite, *filter(None, given.values())]))
    taken = set(map(column_key, required))
    usual = [name for column, names in NAMES.items() for name in names if not given[column]]
    usual = [name for name in usual if column_key(name) not in taken]
    try:
        table = read_table(path, required, usual, lists=[columns.authors] if columns.authors else NAMES["authors"])
    except UserError as error:
        advice = ", or name yours with --original and --rewrite" * str(error).endswith("rename the column")
        raise UserError(f"{error}{advice}") from error
    found = {
        column: given[column] or next((name for name in names if name in usual and name in table.columns), None)
        for column, names in NAMES.items()
    }
    if not found["document"]:
        raise UserError(
            f"{path} has no column named doc_id or document, and the splits are by document; name one with "
            f"--doc-id, or pass --doc-id {columns.original} if no two originals come from one document"
        )
    fields = {column: pl.col(name) if name else pl.lit(None, pl.String) for column, name in found.items()}
    if found["document"] == columns.original:  # messages and tables name documents, and must not quote a text
        names = {text: f"text-{sha256_json(text)[:16]}" for text in table[columns.original].drop_nulls().unique()}
        fields["document"] = fields["document"].replace(names)
    parts = [table.select(original=columns.original, rewrite=name, **fields) for name in columns.rewrite]
    if len(parts) > 1:
        parts = [
            part.drop_nulls("rewrite").with_columns(pl.col("pair_id") + f":{name}", prompt=pl.lit(name))
            for name, part in zip(columns.rewrite, parts, strict=True)
        ]
    table = pl.concat(parts).with_columns(pl.all().str.normalize("NFC"))
    for column in "discipline", "year", "role":
        table = table.with_columns(pl.when(~pl.col(column).str.contains(NOT_GIVEN)).then(column))
    years = table["year"].str.extract(r"(?:^|\D)([12],?\d{3})(?:\D|$)").str.replace(",", "").cast(pl.Int64)
    if len(unread := table["year"].filter(years.is_null()).drop_nulls()):
        raise UserError(
            f"{path} has {shown(unread.unique().sort())} as a year; write it with four digits, or leave it out"
        )
    return table.with_columns(years, key=comparison_keys(table["document"], f"the document column of {path}"))
