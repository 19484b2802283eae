"""The columns of users' tables of items and of their source map."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.sources.identity import SPLITS
from controlarm.sources.settings import Reading
from controlarm.tables.header import ID_LIKE, column_key, shown
from controlarm.tables.ids import DISTINCT, comparison_keys, plain_keys
from controlarm.tables.numbers import parse_numbers
from controlarm.tables.read import has_semicolons, read_table, table_columns

ID_COLUMNS = ("item_id", "id", "source_id")
SECOND_NAMES = {"item_id": "id", "source_id": "source"}
FURTHER_COLUMNS = {"train_y": ("category", "length", "text"), "source_map": ("split",), "validation": ("x_item",)}
COLUMN_OF_MEANING = {"id": "item_id", "source": "source_id"}
# Usual names, for a table that has none of ours. The first that it has counts.
IMAGE_NAMES = ("image", "file_name", "image_name", "image_path", "image_file", "img", "file_path", "path", "file")
TEXT_NAMES = ("text", "caption", "captions", "comment", "sentence", "sentences", "paragraph", "description", "txt")
ID_NAMES = ("image_id", "img_id", "url", "key", *IMAGE_NAMES)
CAPTION_NUMBER = r"(?i)(\.(?:jpe?g|png|webp))#[0-9]+$"  # as in Flickr8k's x.jpg#0
USUAL = Reading()
MOST_DATA_SETS = 10
VALIDATION_SHARE, TRAIN_X_SHARE = 0.2, 0.4


def header_of(path: Path, reading: Reading) -> list[str]:
    named = [name for name in reading.columns.values() if not name.startswith("#")]
    return table_columns(path, (*ID_COLUMNS, "source", *named, *ID_NAMES, *TEXT_NAMES))


def named_column(path: Path, table: str, meaning: str, reading: Reading) -> str | None:
    """The column that --column gives this meaning: for this table, or for any table that has such a column."""
    if name := reading.columns.get(f"{table}.{meaning}"):
        return name
    name = reading.columns.get(meaning)
    return name if name and (name.startswith("#") or _first_of([name], header_of(path, reading))) else None


def column_for(path: Path, table: str, meanings: Sequence[str], usual: Sequence[str], reading: Reading) -> str | None:
    """The column named for one of the meanings, else the first that has a usual name."""
    named = (named_column(path, table, meaning, reading) for meaning in meanings)
    return next(filter(None, named), None) or _first_of(usual, header_of(path, reading))


def identity_columns(path: Path, table: str, reading: Reading) -> dict[str, str]:
    """By our name, each column of the identity table that this table has under another."""
    meanings = ("id", "source", *FURTHER_COLUMNS.get(table, ()))
    named = {COLUMN_OF_MEANING.get(each, each): named_column(path, table, each, reading) for each in meanings}
    if table == "validation" and reading.x_item:
        named["x_item"] = reading.x_item
    if reading.planted_overlap is not None:  # the items of a captions file are its images
        usual = ("image_id", "img_id", "file_name", *IMAGE_NAMES, *ID_NAMES, *ID_COLUMNS)
        named["item_id"] = column_for(path, table, ("image", "id"), usual, reading)
    elif table != "source_map" and not (named["item_id"] or named["source_id"] or _has_our_ids(path, reading)):
        named["item_id"] = column_for(path, table, ["image"], ID_NAMES, reading)
    return {ours: theirs for ours, theirs in named.items() if theirs}


def read_rows(path: Path, table: str, reading: Reading) -> pl.DataFrame:
    """For each row of the file, what the identity table needs, under our names."""
    named = identity_columns(path, table, reading)
    replaced = {*named, *(SECOND_NAMES.get(name) for name in named)}
    usual = [name for name in (*ID_COLUMNS, "source", *FURTHER_COLUMNS.get(table, ())) if name not in replaced]
    # A column is read once, though it may have two meanings.
    asked = {column_key(name): name for name in (*named.values(), *usual)}
    named = {ours: asked[column_key(theirs)] for ours, theirs in named.items()}
    required, further = [*{*named.values()}], None if table == "source_map" else ID_LIKE
    optional = [name for name in usual if name not in required]
    rows = read_table(path, sorted(required), optional, further, lists=[named.get("text", "text")])
    rows = rows.with_columns(**named).drop(name for name in {*required, "id"} & {*rows.columns} - {*named, *usual})
    if reading.planted_overlap is not None:
        images = rows["item_id"] if "item_id" in rows and rows["item_id"].count() else _row_numbers(rows)
        rows = rows.with_columns(item_id=images.str.replace(CAPTION_NUMBER, "${1}"), x_item=images)
        rows = rows.drop("source", *other_id_columns(rows), strict=False)
    if "x_item" in rows:
        rows = rows.with_columns(x_item=first_rows(rows["x_item"]))
    if "length" in rows:
        semicolons = has_semicolons(path, [named.get("length", "length")])
        rows = rows.with_columns(parse_numbers(rows["length"], f"{path}: the length", semicolons))
    return rows


def first_rows(items: pl.Series) -> pl.Series:
    """For each row, the first one that has its item. A row that names none stands alone."""
    keys = items.str.replace(CAPTION_NUMBER, "${1}").set(plain_keys(items).is_null(), None).to_frame("key")
    row = pl.int_range(pl.len())
    firsts = keys.with_columns(row=row).select(
        pl.when(pl.col("key").is_null()).then("row").otherwise(pl.col("row").min().over("key"))
    )
    return firsts.to_series()


def rows_of_split(rows: pl.DataFrame, split: str, reading: Reading) -> pl.DataFrame:
    """With a column `row`, those that belong to the split: all, unless one file of captions is shared out."""
    rows = rows.with_row_index("row")
    if reading.planted_overlap is None:
        return rows
    sources = comparison_keys(rows["source_id" if "source_id" in rows else "item_id"], split, reading.ids or DISTINCT)
    order = sorted(sources.drop_nulls().unique(), key=lambda source: hashlib.sha256(source.encode()).digest())
    ends = round(len(order) * VALIDATION_SHARE), round(len(order) * (VALIDATION_SHARE + TRAIN_X_SHARE))
    chosen = {"validation": order[: ends[0]], "train_x": order[ends[0] : ends[1]]}
    leaked = [source for part in chosen.values() for source in part[: round(len(part) * reading.planted_overlap)]]
    rows = rows.filter(sources.is_in(chosen.get(split, order[ends[1] :] + leaked)))
    if split == "train_x":
        rows = rows.unique("x_item", keep="first", maintain_order=True)
    return rows if split == "validation" else rows.drop("x_item")


def read_columns(path: Path, name: str, reading: Reading = USUAL) -> pl.DataFrame:
    """All that the identity table needs of the table called `name`. Read again, it needs no options but --ids."""
    return rows_of_split(read_rows(path, name, reading), name, reading).drop("row")


def other_id_columns(table: pl.DataFrame) -> list[str]:
    return [name for name in table.columns if name not in SECOND_NAMES and re.search(ID_LIKE, column_key(name))]


def read_items(path: Path, split: str = "", reading: Reading = USUAL) -> pl.DataFrame:
    """item_id and, where the table has them, source_id, other columns of ids, x_item, category and length."""
    table = with_item_ids(read_columns(path, split, reading), path)
    if "category" in table:
        table = table.with_columns(pl.col("category").str.normalize("NFKC").str.to_lowercase())
    if "length" not in table and "text" in table:
        table = table.with_columns(length=pl.col("text").str.count_matches(r"\S+"))
    return table.drop("text", strict=False)


def with_item_ids(table: pl.DataFrame, path: Path) -> pl.DataFrame:
    table = _under_first_names(table, path)
    if "item_id" not in table and "source_id" not in table:
        raise UserError(f"{path} has no column named item_id; name the one that holds the ids with --column id=NAME")
    return table if "item_id" in table else table.with_columns(item_id="source_id")


def read_source_map(path: Path, reading: Reading) -> pl.DataFrame:
    """item_id, source_id and, where the map says whose items they are, split."""
    table = _under_first_names(read_columns(path, "source_map", reading), path)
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


def _has_our_ids(path: Path, reading: Reading) -> bool:
    return bool(_first_of((*ID_COLUMNS, "source"), header_of(path, reading)))


def _first_of(names: Sequence[str], header: Sequence[str]) -> str | None:
    spelt = {column_key(name): name for name in header}
    return next((spelt[column_key(name)] for name in names if column_key(name) in spelt), None)


def _row_numbers(rows: pl.DataFrame) -> pl.Series:
    return pl.int_range(len(rows), eager=True).cast(pl.String)


def _under_first_names(table: pl.DataFrame, path: Path) -> pl.DataFrame:
    if table.is_empty():
        raise UserError(f"{path} has no rows below its header; list the items in it, one in each row")
    if "source" in table and "source_id" not in table:
        _refuse_data_set_names(table["source"].drop_nulls(), path)
    return table.rename({second: first for first, second in SECOND_NAMES.items() if first not in table}, strict=False)


def _refuse_data_set_names(sources: pl.Series, path: Path) -> None:
    if 0 < sources.n_unique() <= min(MOST_DATA_SETS, len(sources) // 5):
        raise UserError(
            f"{path}: the column source holds only {shown(sources.unique(maintain_order=True))}; give --column "
            "source=source if it names the scene or speaker behind each item, and otherwise name the column that does"
        )
