"""The columns of users' tables of items and of their source map."""

from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.sources.identity import SPLITS
from controlarm.tables.header import column_key, shown
from controlarm.tables.read import read_table

ID_COLUMNS = ("item_id", "id", "source_id")
SECOND_NAMES = {"item_id": "id", "source_id": "source"}


def read_items(path: Path, strata: bool = False) -> pl.DataFrame:
    """item_id; source_id where the table has it; and with `strata`, category and length where it has those."""
    table = _read(path, ("category", "length", "text") if strata else ())
    if "item_id" not in table:
        if "source_id" not in table:
            raise UserError(f"{path} has no column named item_id; rename the column that holds the ids")
        table = table.with_columns(item_id="source_id")
    if "category" in table:
        table = table.with_columns(pl.col("category").str.normalize("NFKC").str.to_lowercase())
    if "length" in table:
        lengths = table["length"].cast(pl.Float64, strict=False)
        if len(wrong := table["length"].filter(~lengths.is_finite().fill_null(False)).drop_nulls()):
            raise UserError(
                f"{path}: the length {shown(wrong, 1)} is not a number; write it like 1250, or leave it empty"
            )
        table = table.with_columns(lengths)
    elif "text" in table:
        table = table.with_columns(length=pl.col("text").str.count_matches(r"\S+"))
    return table.drop("text", strict=False)


def read_source_map(path: Path) -> pl.DataFrame:
    """item_id, source_id and, where the map says whose items they are, split."""
    table = _read(path, ("split",))
    if missing := [name for name in SECOND_NAMES if name not in table]:
        raise UserError(f"{path} has no column named {missing[0]}; a source map needs item_id and source_id")
    if "split" not in table:
        return table
    splits = {column_key(split): split for split in SPLITS}
    meant = {name: splits.get(column_key(name)) for name in table["split"].fill_null("").unique(maintain_order=True)}
    if wrong := [name for name, split in meant.items() if split is None]:
        raise UserError(
            f"{path}: the split {shown(wrong, 1)} is none of {', '.join(SPLITS)}; correct it, or drop the column"
        )
    return table.with_columns(pl.col("split").replace(meant))


def _read(path: Path, others: tuple[str, ...]) -> pl.DataFrame:
    table = read_table(path, (), (*ID_COLUMNS, "source", *others))
    if table.is_empty():
        raise UserError(f"{path} has no rows below its header; list the items in it, one in each row")
    for name, second in SECOND_NAMES.items():
        if second in table:
            table = table.drop(second) if name in table else table.rename({second: name})
    return table
