"""The columns of users' tables of items and of their source map."""

import re
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.sources.identity import SPLITS
from controlarm.tables.header import column_key, shown
from controlarm.tables.read import read_table

ID_COLUMNS = ("item_id", "id", "source_id")
SECOND_NAMES = {"item_id": "id", "source_id": "source"}
FURTHER_COLUMNS = {"train_y": ("category", "length", "text"), "source_map": ("split",)}
# Names of columns that may say where an item came from, as `column_key` spells them.
ID_LIKE = (
    "^(?!category|class|label|licen[cs]e|lang|split|type|dataset|valid$).*"
    "(id|key|file|path|url|uri|hash|md5|sha1|sha256|image|img|photo|video|clip|audio|recording|speaker|scene|doc|"
    "document|article|patient|subject)(name|no|num|number|idx|index)?[xy]?$"
)
MOST_DATA_SETS = 10


def read_columns(path: Path, name: str) -> pl.DataFrame:
    """All that the identity table needs of the table called `name`."""
    wanted = (*ID_COLUMNS, "source", *FURTHER_COLUMNS.get(name, ()))
    return read_table(path, (), wanted, None if name == "source_map" else ID_LIKE)


def other_id_columns(table: pl.DataFrame) -> list[str]:
    return [name for name in table.columns if name not in SECOND_NAMES and re.search(ID_LIKE, column_key(name))]


def read_items(path: Path, split: str = "") -> pl.DataFrame:
    """item_id and, where the table has them, source_id, other columns of ids, and train_y's category and length."""
    table = _read(path, split)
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
    table = _read(path, "source_map")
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


def _read(path: Path, name: str) -> pl.DataFrame:
    table = read_columns(path, name)
    if table.is_empty():
        raise UserError(f"{path} has no rows below its header; list the items in it, one in each row")
    if "source" in table and "source_id" not in table:
        _refuse_data_set_names(table["source"].drop_nulls(), path)
    return table.rename({second: first for first, second in SECOND_NAMES.items() if first not in table}, strict=False)


def _refuse_data_set_names(sources: pl.Series, path: Path) -> None:
    if 0 < sources.n_unique() <= min(MOST_DATA_SETS, len(sources) // 5):
        raise UserError(
            f"{path}: the column source holds only {shown(sources.unique(maintain_order=True))}; rename it to dataset "
            "if it names data sets, or to source_id if it names the scene, speaker or document behind each item"
        )
